"""How well a detection fits an object that has an extent."""

from __future__ import annotations

from math import log

from evtrack_ros.detections import Detection
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.rotor import is_beating

MARGIN_PX, MARGIN_SIGMAS = 3.0, 3.0  # boxes may be this far apart and still match
CROWDED = 3.0  # among this many leaves, a detection must look like the track
UNLIKE = 1.2  # the log of the ratio of events at which it no longer does
ENGULFED_FACTOR, ENGULFED_PX = 6, 60  # a detection so much larger says nothing about the track


def margin_px(it: Followed, choosy: bool) -> float:
    """How far beyond its own box an object is looked for."""
    margin: float = MARGIN_PX + MARGIN_SIGMAS * it.motion.position_variance**0.5
    if it.shared_us:  # it may come out on either side
        return margin + it.shape.size
    if choosy or it.latest.crowd > CROWDED / 2:
        return min(margin, MARGIN_PX + it.shape.size / 2)
    return margin


def cost(it: Followed, seen: Detection, margin: float, choosy: bool) -> float | None:
    """The cost of a match, from distance and looks, or None for a pair outside the gate.

    A track is choosy once it has been lost for a while, and while the camera shakes.
    """
    shape, residual = it.shape, it.residual(seen)
    if not _overlaps(residual, seen, shape.width / 2 + margin, shape.height / 2 + margin):
        return None
    if seen.width + seen.height > ENGULFED_FACTOR * shape.size + ENGULFED_PX:
        return None
    # The small constants keep the ratios calm for specks.
    brighter = log((seen.events + 3) / (shape.events + 3))
    larger = log((seen.width + seen.height + 4) / (shape.width + shape.height + 4))
    if not _is_credible(it, seen, brighter, choosy):
        return None
    looks = (abs(brighter) + abs(larger)) / 2 + it.rotor.mismatch(seen)
    return abs(residual) / (shape.size / 2 + margin) + looks + choosy


def is_piece(it: Followed, seen: Detection) -> bool:
    """Whether a spare detection is a further part of the object, and no leaf behind it."""
    residual = it.residual(seen)
    return (
        abs(residual.real) < it.shape.width / 2 + MARGIN_PX
        and abs(residual.imag) < it.shape.height / 2 + MARGIN_PX
        and not (it.rotor.is_drone and seen.crowd > CROWDED and not seen.periods)
    )


def lies_in(it: Followed, seen: Detection) -> bool:
    """Whether the object's middle should be inside a detection's box."""
    return _overlaps(it.residual(seen), seen, MARGIN_PX, MARGIN_PX)


def _overlaps(residual: complex, seen: Detection, reach_x: float, reach_y: float) -> bool:
    left, top = seen.left - seen.x + residual.real, seen.top - seen.y + residual.imag
    return -reach_x - seen.width < left < reach_x and -reach_y - seen.height < top < reach_y


def _is_credible(it: Followed, seen: Detection, brighter: float, choosy: bool) -> bool:
    if (it.cruising or it.shared_us) and brighter < -2 * UNLIKE:  # an afterglow, or a speck
        return False
    in_the_open = seen.crowd <= CROWDED
    if in_the_open and not choosy:
        return True
    has_its_rotors = it.rotor.is_drone and is_beating(seen)
    if choosy:
        return abs(brighter) < UNLIKE and (in_the_open or has_its_rotors)
    return -UNLIKE < brighter < 2 * UNLIKE or has_its_rotors
