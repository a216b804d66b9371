"""Decides when two followed objects are one, and when a track's object is gone."""

from __future__ import annotations

from collections.abc import Sequence

from evtrack_ros.detections import DetectionFrame
from evtrack_ros.tracking.followed import DARTING_SIZES_PER_S, Followed

WAKE_S = 0.2  # pixels that a bright object has passed still fire faintly for this long
YOUNG_US = 200_000  # a track that merges with an older one this soon was a part of it
INSEPARABLE_US = 4_000_000  # and so was one that stays merged for this long

# A hidden object may stray from its course by this speed, plus this share of its own.
STRAY_PX_S, STRAY_SHARE = 40.0, 0.6


def is_part_of(it: Followed, other: Followed) -> bool:
    """Whether it keeps so close to another, and so much in step, that they are one object."""
    apart, a, b = it.motion.position - other.motion.position, it.shape, other.shape
    wake_px = WAKE_S * abs(other.motion.velocity) if a.events < b.events / 10 else 0
    if abs(apart) > 2 * (a.size + b.size + wake_px) + 6:  # as nearly all pairs are
        return False
    reach_px = 4 + 0.3 * max(a.size, b.size) + wake_px
    drift_px_s = abs(it.motion.velocity - other.motion.velocity)
    return (
        abs(apart.real) < (a.width + b.width) / 2 + reach_px
        and abs(apart.imag) < (a.height + b.height) / 2 + reach_px
        and drift_px_s
        < 20 + 0.3 * abs(other.motion.velocity) + 2 * it.motion.velocity_variance**0.5
    )


def is_duplicate(it: Followed, tracks: Sequence[Followed]) -> bool:
    """Whether a track that shares its detection is a second one on an older track's object."""
    alone_us = it.life.seen_for_us - it.shared_us
    return (alone_us < YOUNG_US or it.shared_us > INSEPARABLE_US) and any(
        other.life.id < it.life.id and is_part_of(it, other) for other in tracks
    )


def is_gone(it: Followed, frame: DetectionFrame) -> bool:
    """Whether an unmeasured track has left the picture, or was too brief to coast this long."""
    position = it.motion.position
    inside = 0 <= position.real < frame.width and 0 <= position.imag < frame.height
    return not inside or frame.t_us - it.life.measured_us > 3 * it.life.seen_for_us


def is_placeable(it: Followed) -> bool:
    """Whether a coasting track is worth showing. Nobody can say where an erratic insect went."""
    darting_px_s = DARTING_SIZES_PER_S * max(it.shape.size, 10)
    return it.rotor.is_drone or abs(it.motion.velocity) < darting_px_s


def predecessor(it: Followed, tracks: Sequence[Followed], t_us: int) -> Followed | None:
    """The coasting track that a newly confirmed candidate most likely continues."""
    best, least = None, 1.0
    for track in tracks:
        if track.life.measured_us > it.life.born_us + it.life.seen_for_us / 2:
            continue  # both were seen at once
        hidden_s = (t_us - track.life.measured_us) * 1e-6
        stray_px_s = STRAY_PX_S + STRAY_SHARE * abs(track.motion.velocity)
        reach_px = 10 + max(track.shape.size, it.shape.size) + hidden_s * stray_px_s
        miss = abs(it.motion.position - track.motion.position) / reach_px
        if miss < least and _resembles(it, track):
            best, least = track, miss
    return best


def _resembles(it: Followed, track: Followed) -> bool:
    """A thing that comes out of hiding may look smaller than it is, but not much larger."""
    was_drone_is_insect = (
        track.rotor.is_drone
        and it.rotor.flickers
        and abs(it.motion.velocity - track.motion.velocity) > 200
    )
    return it.shape.size < 3 * track.shape.size + 10 and not was_drone_is_insect
