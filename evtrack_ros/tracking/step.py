"""One step of the tracker: a window's detections in, the tracks to report out."""

from __future__ import annotations

import numpy as np

from evtrack_ros.tracking import association, extent, history, identity, motion, parts, rotor, score
from evtrack_ros.tracking.compiled import compiled
from evtrack_ros.tracking.grid import Grid, grid_of
from evtrack_ros.tracking.rows import MEASUREMENT, MODES, Floats, Row, Rows

BIRTH_SPEED = 0.6
CENTRE_BIAS = 0.1  # in sizes: an object's events are not quite centred on it


@compiled
def advance(
    steps: Rows,
    table: Rows,
    detections: Rows,
    hidden: Floats,
    output: Floats,
    reports: Rows,
    t_us: int,
    elapsed_us: int,
    window_us: int,
    width: int,
    height: int,
    noise_hz: float,
) -> tuple[int, int]:
    """Bring the table to the end of a window. Fills `reports`.

    Returns how many they are, and how many newcomers found no room. The table's last row is scratch space.
    """
    step = steps[0]
    step.t_us, step.elapsed_s, step.window_s = t_us, elapsed_us * 1e-6, window_us * 1e-6
    step.width, step.height, step.noise_hz, step.refused = width, height, noise_hz, 0
    step.running_s += step.window_s
    tracks = table[: step.tracks]
    for i in range(len(tracks)):
        motion.predict(tracks[i], step.elapsed_s, step.agility_px_s2, table[-1])
    pieces = association.pieces_of(detections, step.noise_hz)
    _correct(tracks, pieces, detections, grid_of(pieces, step.width, step.height), step)
    _start_tracks(table, pieces, detections, step)
    parts.merge(table[: step.tracks], step)
    _drop_ended(table, step)

    tracks, features = table[: step.tracks], np.empty(len(hidden) - 1)
    for i in range(len(tracks)):
        if identity.is_due(tracks[i], step.t_us):
            history.describe(tracks[i], step, features)
            identity.judge(tracks[i], features, hidden, output, step.t_us)
    identity.find_again(tracks, step)
    count = 0
    for i in range(len(tracks)):
        identity.decide(tracks[i], step)
        if identity.is_shown(tracks[i], step):
            _report(tracks[i], reports[count], step.t_us)
            count += 1
    return count, step.refused


@compiled
def describe_all(steps: Rows, table: Rows, features: Floats) -> None:
    """Write each track's features."""
    for i in range(len(features)):
        history.describe(table[i], steps[0], features[i])


@compiled
def _correct(tracks: Rows, pieces: Rows, detections: Rows, grid: Grid, step: Row) -> None:
    window_s, seen, scratch = step.window_s, np.empty(1, MEASUREMENT)[0:1], np.empty(MODES)
    busy = grid_of(pieces[pieces["notable"] > 0], step.width, step.height)
    pairs, firsts = association.gate(tracks, pieces, grid, window_s)
    association.anchor(tracks, pieces, pairs, firsts, window_s)
    for i in range(len(tracks)):
        track, own, it = tracks[i], pairs[firsts[i] : firsts[i + 1]], seen[0]
        if track.lost:
            continue
        age_s, residual = (step.t_us - track.born_us) * 1e-6, 0j
        association.measure(track, own, pieces, detections, it)
        score.update(track, it, window_s, step.confirm_score)
        if it.pixels > 0:
            place = track.position - track.velocity * it.age_s + it.offset
            moved, variance = extent.innovation(track, it, window_s)
            motion.correct(track, it, moved, variance, window_s, scratch)
            residual = place - track.position + track.velocity * it.age_s
        extent.learn(track, it, residual, age_s, window_s)
        history.update(track, it, busy, age_s, step)
        if it.chance > 0.5 and it.ratio > 0.2 * min(track.pixels_per_s * window_s, 5):
            track.measured_us, track.events = step.t_us, round(it.events)
            if track.score >= step.confirm_score or not track.confirmed:
                track.sure_us = step.t_us
                track.last_position, track.last_velocity = track.position, track.course
            rotor.update(track, it, own, detections, window_s)
            parts.split(track, it, own, pieces, window_s)
    seen[0].pixels = 0


@compiled
def _start_tracks(table: Rows, pieces: Rows, detections: Rows, step: Row) -> None:
    for j in range(len(pieces)):
        piece, detection = pieces[j], detections[j]
        first_score = score.at_birth(piece, detection, step.window_s)
        if first_score < score.BIRTH_SCORE:
            continue
        if step.tracks >= step.max_tracks:
            step.refused += 1
            continue
        table[step.tracks : step.tracks + 1].view(np.uint8)[:] = 0
        track, step.tracks = table[step.tracks], step.tracks + 1
        track.born_us = track.measured_us = track.judged_us = step.t_us
        track.score = min(first_score, score.MAX_CHANGE)
        track.origin = track.home = track.last_position = piece.position
        track.gap_px = -parts.GAP_PX
        extent.start(track, piece, detection, step.window_s)
        # It cannot have flown farther in the window than its piece is long.
        speed = BIRTH_SPEED * max(detection.width, detection.height) / step.window_s
        motion.start(track, piece.position, 0j, extent.size(track) ** 2 / 2, speed**2)


@compiled
def _drop_ended(table: Rows, step: Row) -> None:
    for i in range(step.tracks - 1, -1, -1):
        if identity.is_over(table[i], step):
            step.tracks -= 1
            table[i] = table[step.tracks]


@compiled
def _report(track: Row, report: Row, t_us: int) -> None:
    report.id, report.x, report.y = track.id, track.position.real, track.position.imag
    report.vx, report.vy = track.velocity.real, track.velocity.imag
    report.width, report.height = extent.span(track)
    report.drone, report.rotor_hz, report.confidence = track.drone, track.rotor_hz, track.confidence
    report.unmeasured_us, report.events = t_us - track.measured_us, track.events
    report.pp = track.pp + (CENTRE_BIAS * extent.size(track)) ** 2
    report.pv, report.vv = track.pv, track.vv
    report.strength = track.strength
    report.kind = 0
    for kind in range(1, len(track.chances)):
        if track.chances[kind] > 0.6 * (1 - track.chances[0]):
            report.kind = kind
