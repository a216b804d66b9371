"""Which tracks are reported, and under which identity."""

from __future__ import annotations

import math

import numpy as np

from evtrack_ros.tracking import score
from evtrack_ros.tracking.assignment import best_matches
from evtrack_ros.tracking.compiled import compiled, weight
from evtrack_ros.tracking.extent import size, span
from evtrack_ros.tracking.rows import SCENERY, Floats, Row, Rows

JUDGING_S = 0.04  # the model is asked this often, and more often about a young track
VERDICT_S = 0.03  # its answers are averaged over this
WITHDRAWAL = 3.0  # in log odds below those that got a track reported
MAX_KINSHIP = 4.0  # the log odds that continuing a lost object can add
LATE_S = 0.4
OVERLAP_S = 0.1  # a lost track may have lingered this long beside its successor
USEFUL_SHARE = 0.4  # a coasting track is of use while its error is under this share of its width


@compiled
def is_due(track: Row, t_us: int) -> bool:
    """Whether the model should judge a track in this window."""
    waited_s, age_s = (t_us - track.judged_us) * 1e-6, (t_us - track.born_us) * 1e-6
    return bool(track.confirmed and track.measured_us == t_us and waited_s >= min(JUDGING_S, age_s / 8))


@compiled
def judge(track: Row, features: Floats, hidden: Floats, output: Floats, t_us: int) -> None:
    """Run the network, whose layers' last rows are their biases, and average its verdicts."""
    units, logits = hidden[-1].copy(), output[-1].copy()
    for i in range(len(features)):
        for unit in range(len(units)):
            units[unit] += features[i] * hidden[i, unit]
    for unit in range(len(units)):
        for kind in range(len(logits)):
            logits[kind] += max(units[unit], 0) * output[unit, kind]
    total = 0.0
    for kind in range(len(logits)):
        logits[kind] = math.exp(min(max(logits[kind], -300), 300))
        total += logits[kind] * (kind != SCENERY)
    waited_s, age_s = (t_us - track.judged_us) * 1e-6, (t_us - track.born_us) * 1e-6
    w = weight(waited_s, min(VERDICT_S, age_s - waited_s))
    track.odds += w * (math.log(total / logits[SCENERY]) - track.odds)
    total += logits[SCENERY]
    for kind in range(len(logits)):
        track.chances[kind] += w * (logits[kind] / total - track.chances[kind])
    track.judged_us = t_us


@compiled
def find_again(tracks: Rows, step: Row) -> None:
    """Pass the identities of objects that are no longer seen to the new tracks that continue them."""
    missing, count = np.empty(len(tracks), np.int64), 0
    for i in range(len(tracks)):
        if tracks[i].id and tracks[i].lost:
            missing[count], count = i, count + 1
    if not count:
        return
    rows, columns, gains = [0 for _ in range(0)], [0 for _ in range(0)], [0.0 for _ in range(0)]
    for i in range(len(tracks)):
        found = tracks[i]
        if (found.id and (found.kinship or step.t_us - found.born_us > LATE_S * 1e6)) or found.lost or found.judged_us != step.t_us or found.odds + MAX_KINSHIP < step.report_odds:
            continue
        for at in range(count):
            lost = tracks[missing[at]]
            if lost.sure_us > found.born_us + OVERLAP_S * 1e6:
                continue
            gain = score.of_same_object(lost, found, step.t_us)
            if gain > 0 and found.odds + gain > step.report_odds:
                rows.append(i)
                columns.append(missing[at])
                gains.append(gain)
    if not rows:
        return
    chosen = best_matches(np.array(rows), np.array(columns), np.array(gains), len(tracks))
    for i in range(len(tracks)):
        if chosen[i] >= 0:
            found, lost = tracks[i], tracks[columns[chosen[i]]]
            found.id, found.kinship = lost.id, min(gains[chosen[i]], MAX_KINSHIP)
            lost.id = 0


@compiled
def decide(track: Row, step: Row) -> None:
    """Report a track while it is probably no scenery. The first time, it gets an identity."""
    if track.judged_us == step.t_us and track.confirmed:
        needed = step.report_odds - WITHDRAWAL * track.reported
        track.reported = track.odds + track.kinship > needed
        if track.reported and not track.id:
            step.last_id += 1
            track.id = step.last_id


@compiled
def is_shown(track: Row, step: Row) -> bool:
    """Whether a reported track's place is known well enough to be of use."""
    unmeasured_us = step.t_us - track.measured_us
    is_placed = unmeasured_us <= step.coast_us and track.pp < (USEFUL_SHARE * max(span(track))) ** 2
    return bool(track.id and track.reported and (is_placed or not unmeasured_us))


@compiled
def is_over(track: Row, step: Row) -> bool:
    """Whether nothing more is to be expected of it. What flew out of the picture is forgotten."""
    if not track.lost:
        return False
    ahead = track.last_position + track.last_velocity * OVERLAP_S
    margin = size(track)
    inside = margin < ahead.real < step.width - margin and margin < ahead.imag < step.height - margin
    return not (track.id and inside and step.t_us - track.measured_us <= step.memory_us)
