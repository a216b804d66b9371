"""Keeps one track to one object: merges the parts of one, and splits a track that covers two."""

from __future__ import annotations

import math

import numpy as np

from evtrack_ros.tracking import motion
from evtrack_ros.tracking.compiled import compiled, dot, norm, weight
from evtrack_ros.tracking.extent import MIN_VARIANCE_PX2, spread_along
from evtrack_ros.tracking.grid import find_around, grid_of
from evtrack_ros.tracking.rotor import MIN_COVERAGE, coverage
from evtrack_ros.tracking.rows import Row, Rows

GAP_PX = 6.0  # the parts of one object lie up to this far apart, plus their own width
DENSITY_RATIO = 6.0  # and are about as bright
NEWBORN_S = 0.025  # too young to have a velocity
SURE_PIXELS = 3.0
SPEED_SHARE = 0.1
USUAL_PX_S = 100.0
IN_STEP = 1.5
BASE_BELIEF = 0.01
OUTGROW = 1.5
BEAT_MARGIN = 2.0
APART_S = 0.1  # a track that was alone for longer is an object of its own
INSEPARABLE_S = 4.0  # until it has kept in step with another for this long
SPLIT_FACTOR = 1.4  # on the gap, so that what was merged stays so


@compiled
def _widest_gap(spread: float) -> float:
    """Between parts of this standard deviation, which is a quarter of their width."""
    return GAP_PX + 4 * spread


@compiled
def _density(track: Row) -> float:
    return float(track.pixels_per_s / math.sqrt(track.xx * track.yy - track.xy**2))


@compiled
def _are_near(a: Row, b: Row) -> bool:
    apart = b.position - a.position
    distance = norm(apart) + 1e-9
    along_a, along_b = spread_along(a, apart / distance), spread_along(b, apart / distance)
    return distance - 2 * (along_a + along_b) <= _widest_gap(min(along_a, along_b))


@compiled
def _could_be_part(part: Row, whole: Row) -> bool:
    """Whether a track is neither far denser than another, nor beats where that does not."""
    return (
        _density(part) < DENSITY_RATIO * _density(whole)
        and coverage(part) < DENSITY_RATIO * coverage(whole) + MIN_COVERAGE * BEAT_MARGIN
        and (whole.belief < 1 or part.pixels_per_s < OUTGROW * whole.pixels_per_s)
    )


@compiled
def _are_in_step(a: Row, b: Row, step: Row) -> bool:
    if (step.t_us - min(a.born_us, b.born_us)) * 1e-6 < NEWBORN_S:
        return bool(min(a.pixels_per_s, b.pixels_per_s) * step.window_s >= SURE_PIXELS)
    # The log-likelihood ratio of one velocity for both, against two.
    drift, speed_squared = a.velocity - b.velocity, dot(a.velocity, a.velocity)
    variance = a.vv + b.vv + SPEED_SHARE**2 * speed_squared
    ratio = math.log(1 + (USUAL_PX_S**2 + speed_squared) / variance) - dot(drift, drift) / (2 * variance)
    return bool(a.confirmed and b.confirmed and ratio > IN_STEP)


@compiled
def merge(tracks: Rows, step: Row) -> None:
    """Let the elder of two parts take in the other, which is then lost."""
    grid, near = grid_of(tracks, step.width, step.height), np.empty(len(tracks), np.int64)
    for i in range(len(tracks)):
        track = tracks[i]
        if track.lost:
            continue
        reach = 2 * _widest_gap(math.sqrt(max(track.xx, track.yy)))
        for at in range(find_around(grid, track.position, reach, reach, near)):
            other = tracks[near[at]]
            if other.lost or (other.xx + other.yy, near[at]) >= (track.xx + track.yy, i):
                continue  # each pair is the larger one's
            if not _are_near(track, other):
                continue
            is_elder = _seniority(track) >= _seniority(other)
            elder, part = (track, other) if is_elder else (other, track)
            if not _could_be_part(part, elder):
                continue
            alike = _density(elder) < DENSITY_RATIO * _density(part) and _are_in_step(elder, part, step)
            part.accompanied |= elder.confirmed and (alike or part.alone_s < APART_S)
            if alike and part.alone_s < APART_S:
                _absorb(elder, part, step.window_s)
                if track.lost:
                    break
    for i in range(len(tracks)):
        track = tracks[i]
        change = -1 / INSEPARABLE_S if track.accompanied else 1.0 * track.confirmed
        track.alone_s = min(max(track.alone_s + change * step.window_s, 0.0), 1.0)
        track.belief, track.accompanied = min(track.alone_s / APART_S + BASE_BELIEF * track.confirmed, 1.0), False


@compiled
def _seniority(track: Row) -> tuple[float, bool, int]:
    return min(track.alone_s, APART_S), track.id > 0, -track.born_us


@compiled
def _absorb(track: Row, part: Row, window_s: float) -> None:
    share = part.pixels_per_s / (part.pixels_per_s + track.pixels_per_s)
    apart = part.position - track.position
    x, y, between = apart.real, apart.imag, share * (1 - share)
    track.xx += share * (part.xx - track.xx) + between * x * x
    track.xy += share * (part.xy - track.xy) + between * x * y
    track.yy += share * (part.yy - track.yy) + between * y * y
    track.width = max(track.width, part.width, abs(x) + (track.width + part.width) / 2)
    track.height = max(track.height, part.height, abs(y) + (track.height + part.height) / 2)
    track.pixels_per_s += part.pixels_per_s
    track.extent_pixels += part.extent_pixels
    track.events += part.events
    motion.shift(track, share * apart)
    part.lost, part.id = True, 0


@compiled
def split(track: Row, seen: Row, pairs: Rows, pieces: Rows, window_s: float) -> None:
    """Keep the brighter of two lumps that have drawn apart. The other will start a track.

    For two lumps of standard deviation s, a distance d apart along the longer axis, the variance v,
    skewness g and kurtosis k give d^2 = v (g^2 + 4) and s^2 = v (k - g^2 - 1) / (g^2 + 4).
    """
    lean = complex(seen.xx - seen.yy, 2 * seen.xy)
    if seen.pixels < 8 or seen.xx + seen.yy < GAP_PX or norm(lean) < 1e-6:
        return
    axis = np.sqrt(lean / norm(lean))
    count = m1 = m2 = m3 = m4 = 0.0
    for at in range(len(pairs)):
        piece = pieces[pairs[at].piece]
        w, u = pairs[at].share * piece.pixels, dot(pairs[at].offset - seen.offset, axis)
        own = piece.xx * axis.real**2 + piece.yy * axis.imag**2 + MIN_VARIANCE_PX2
        count, m1, m2 = count + w, m1 + w * u, m2 + w * (u * u + own)
        m3, m4 = m3 + w * u * (u * u + 3 * own), m4 + w * (u**4 + 6 * u * u * own + 2 * own * own)
    variance = m2 / count
    sigma = math.sqrt(variance)
    skewness, kurtosis = m3 / (count * variance * sigma), m4 / (count * variance**2)
    d = math.sqrt(skewness**2 + 4)
    spread = sigma * math.sqrt(max(kurtosis - skewness**2 - 1, 0)) / d
    rate = weight(window_s, 2 * NEWBORN_S) * seen.pixels / (seen.pixels + 30)
    track.hollow += rate * (spread / sigma - track.hollow)
    gap_px = d * sigma - 4 * spread - SPLIT_FACTOR * _widest_gap(spread)
    track.gap_px += rate * (gap_px - track.gap_px)
    if min(track.gap_px, gap_px) > 0:
        nearer = (skewness - math.copysign(d, skewness)) / 2
        motion.shift(track, nearer * sigma * axis)
        pp, vv = spread**2, track.vv + (spread / NEWBORN_S) ** 2
        motion.start(track, track.position, track.velocity, pp, vv)
        track.xx = track.yy = spread**2 + MIN_VARIANCE_PX2
        track.width = track.height = 3 * spread
        track.xy = track.gap_px = track.flutter = 0
        track.pixels_per_s /= 1 + nearer**2
        track.extent_pixels = seen.pixels
