"""Keeps one track to one object: merges the parts of one, and splits a track that covers two.

A track that starts beside an elder one is taken for a part of it. It gains `independence`, and with
that a claim on the pixels that both reach, only as it spends time alone.
"""

from __future__ import annotations

import cmath
import math

import numpy as np

from evtrack_ros.tracking import motion, score
from evtrack_ros.tracking.compiled import allocating, compiled, dot, norm, weight
from evtrack_ros.tracking.constants import (
    BRIEF_S,
    FEW_PIXELS,
    GAP_PX,
    LONG_S,
    LUMPINESS,
    MAX_EVIDENCE,
    MIN_COVERAGE,
    MIN_VARIANCE_PX2,
    QUICK_S,
    RECENT_S,
    SHAPE_PIXELS,
)
from evtrack_ros.tracking.extent import spread_along
from evtrack_ros.tracking.grid import find_around, grid_of
from evtrack_ros.tracking.rotor import coverage
from evtrack_ros.tracking.rows import Row, Rows

WIDTH_SIGMAS = 4


@compiled
def _widest_gap(spread: float) -> float:
    """Between two parts of this standard deviation."""
    return GAP_PX + WIDTH_SIGMAS * spread


@compiled
def _density(track: Row) -> float:
    return float(track.pixels_per_s / math.sqrt(track.xx * track.yy - track.xy**2))


@compiled
def _are_near(a: Row, b: Row) -> bool:
    apart = b.position - a.position
    distance = norm(apart) + 1e-9
    along_a, along_b = (
        spread_along(a, apart * (1 / distance)),
        spread_along(b, apart * (1 / distance)),
    )
    return distance - WIDTH_SIGMAS * (along_a + along_b) / 2 <= _widest_gap(min(along_a, along_b))


@compiled
def _could_be_part(part: Row, whole: Row) -> bool:
    """A part is not far denser than the whole, nor beats where that does not, nor outshines it."""
    return bool(
        _density(part) < LUMPINESS * _density(whole)
        and coverage(part) < LUMPINESS * coverage(whole) + 2 * MIN_COVERAGE
        and (whole.independence < 1 or part.pixels_per_s < 2 * whole.pixels_per_s)
    )


@compiled
def _are_alike(part: Row, whole: Row, step: Row) -> bool:
    """Whether they are about as dense and move as one, or are too young to tell but no noise."""
    if _density(whole) > LUMPINESS * _density(part):
        return False
    if (step.t_us - min(part.born_us, whole.born_us)) * 1e-6 < QUICK_S / 2:
        return bool(min(part.pixels_per_s, whole.pixels_per_s) * step.window_s >= FEW_PIXELS)
    is_in_step = score.of_same_velocity(part, whole.velocity, whole.vv) > MAX_EVIDENCE / 2
    return bool(part.confirmed and whole.confirmed and is_in_step)


@compiled
def _seniority(track: Row) -> tuple[float, bool, int]:
    return track.independence, track.id > 0, -track.born_us


@allocating
def merge(tracks: Rows, step: Row) -> None:
    """Let the elder of two parts take in the other, which then ends."""
    grid, near = grid_of(tracks, step.width, step.height), np.empty(len(tracks), np.int64)
    for i in range(len(tracks)):
        track = tracks[i]
        reach = 2 * _widest_gap(math.sqrt(max(track.xx, track.yy)))
        for at in range(0 if track.lost else find_around(grid, track.position, reach, reach, near)):
            other = tracks[near[at]]
            is_smaller = (other.xx + other.yy, near[at]) < (track.xx + track.yy, i)  # so, once each
            if is_smaller and not (other.lost or track.lost) and _are_near(track, other):
                if _seniority(track) >= _seniority(other):
                    _meet(other, track, step)
                else:
                    _meet(track, other, step)
    for i in range(len(tracks)):
        track = tracks[i]
        change = -RECENT_S / LONG_S if track.accompanied else 1.0 * track.confirmed
        track.alone_s = min(max(track.alone_s + change * step.window_s, 0.0), LONG_S)
        track.independence, track.accompanied = min(track.alone_s / BRIEF_S, 1.0), False


@compiled
def _meet(part: Row, whole: Row, step: Row) -> None:
    if not _could_be_part(part, whole):
        return
    are_alike = _are_alike(part, whole, step)
    part.accompanied |= whole.confirmed and (are_alike or part.independence < 1)
    is_minor = whole.independence < 1 or 3 * part.pixels_per_s < 2 * whole.pixels_per_s
    if are_alike and is_minor and part.independence < 1:  # an equal may be another object
        _absorb(whole, part)


@compiled
def _absorb(track: Row, part: Row) -> None:
    share = part.pixels_per_s / (part.pixels_per_s + track.pixels_per_s)
    apart = part.position - track.position
    x, y, between = apart.real, apart.imag, share * (1 - share)
    track.xx += share * (part.xx - track.xx) + between * x * x
    track.xy += share * (part.xy - track.xy) + between * x * y
    track.yy += share * (part.yy - track.yy) + between * y * y
    track.width = max(track.width, part.width, abs(x) + (track.width + part.width) / 2)
    track.height = max(track.height, part.height, abs(y) + (track.height + part.height) / 2)
    track.pixels_per_s += part.pixels_per_s
    track.shape_pixels += part.shape_pixels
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
    if 2 * seen.pixels < SHAPE_PIXELS or norm(lean) < MIN_VARIANCE_PX2:
        return
    axis = cmath.sqrt(lean * (1 / norm(lean)))
    count = m2 = m3 = m4 = 0.0
    for at in range(len(pairs)):
        piece = pieces[pairs[at].piece]
        w, u = pairs[at].share * piece.pixels, dot(pairs[at].offset - seen.offset, axis)
        own = piece.xx * axis.real**2 + piece.yy * axis.imag**2 + MIN_VARIANCE_PX2
        count, m2, m3 = count + w, m2 + w * (u * u + own), m3 + w * u * (u * u + 3 * own)
        m4 += w * (u**4 + 6 * u * u * own + 2 * own * own)
    sigma = math.sqrt(m2 / count)
    skewness, kurtosis = m3 / (count * sigma**3), m4 / (count * sigma**4)
    d = math.sqrt(skewness**2 + 4)
    spread = sigma * math.sqrt(max(kurtosis - skewness**2 - 1, 0)) / d
    rate = weight(window_s, 2 * QUICK_S) * seen.pixels / (seen.pixels + 2 * SHAPE_PIXELS)
    track.solidity += rate * (spread / sigma - track.solidity)
    gap_px = d * sigma - WIDTH_SIGMAS * spread - _widest_gap(spread) - GAP_PX  # past merging again
    track.gap_px += rate * (gap_px - track.gap_px)
    if min(track.gap_px, gap_px) > 0:
        brighter = (skewness - math.copysign(d, skewness)) / 2
        motion.shift(track, brighter * sigma * axis)
        vv = track.vv + (spread / QUICK_S) ** 2
        motion.start(track, track.position, track.velocity, spread**2, vv)
        track.xx = track.yy = spread**2 + MIN_VARIANCE_PX2
        track.width = track.height = track.xy = track.gap_px = track.flutter = 0
        track.pixels_per_s /= 1 + brighter**2
        track.shape_pixels = seen.pixels
