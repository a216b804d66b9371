"""Tells objects from clutter, and new objects from ones that are already known."""

from __future__ import annotations

from collections.abc import Sequence

from evtrack_ros.detections import Detection
from evtrack_ros.tracking.followed import Followed

CROWDED = 6.0


def may_start(detection: Detection) -> bool:
    """Among foliage only rotors and vivid things are worth following."""
    return (
        detection.crowd < CROWDED
        or detection.periods >= 3
        or detection.events >= 2.5 * detection.pixels >= 50
    )


def is_object(it: Followed, min_travel_px: float, window_us: int, settled: bool) -> bool:
    """Whether a candidate has shown rotors, or has travelled farther than its surroundings sway."""
    if it.rotor.is_drone:
        return True
    if not settled:
        return False
    life, motion = it.life, it.motion
    presence = life.hits * window_us / (life.seen_for_us + window_us)
    if presence < 0.5:
        return False
    if (
        it.crowd < 2
        and life.seen_for_us > 200_000
        and it.rotor.flips > 15
        and it.rotor.mixing > 0.15
        and it.size >= 8
    ):
        return True
    travel = motion.position - it.origin
    growth = (abs(it.width - it.first.width) + abs(it.height - it.first.height)) / 2
    needed = min_travel_px * (1 + min(max(it.crowd - 1, 0) * 3, 7)) + 0.15 * it.size + growth
    if abs(travel) < needed or it.events * life.hits < 25:
        return False
    onward = (motion.velocity * travel.conjugate()).real / abs(travel)
    return onward > 2 * motion.velocity_variance**0.5 or (life.seen_for_us > 500_000 and onward > 0)


def is_part_of(it: Followed, other: Followed) -> bool:
    """Whether it keeps so close to another, and so much in step, that they are one object."""
    apart = it.motion.position - other.motion.position
    reach = 4 + 0.3 * max(it.size, other.size)
    if (
        abs(apart.real) > (it.width + other.width) / 2 + reach
        or abs(apart.imag) > (it.height + other.height) / 2 + reach
    ):
        return False
    drift = abs(it.motion.velocity - other.motion.velocity)
    return drift < 20 + 0.3 * abs(other.motion.velocity) + 2 * it.motion.velocity_variance**0.5


def predecessor(it: Followed, tracks: Sequence[Followed], t_us: int) -> Followed | None:
    """The unmeasured track that a newly confirmed one most likely continues."""
    best, least = None, 1.0
    for track in tracks:
        hidden_s = (t_us - track.life.measured_us) * 1e-6
        if track.life.measured_us > it.life.born_us + it.life.seen_for_us / 2 or not hidden_s:
            continue
        speed = abs(track.motion.velocity)
        reach = 10 + max(track.size, it.size) + hidden_s * (40 + 0.6 * speed)
        miss = abs(it.motion.position - track.motion.position) / reach
        if (
            miss < least
            and it.size < 3 * track.size + 10
            and not (track.rotor.is_drone and it.events > 50 and not it.rotor.flips)
        ):
            best, least = track, miss
    return best
