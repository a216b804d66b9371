"""Tells objects from clutter: which detections to follow, and which candidates to believe."""

from __future__ import annotations

from evtrack_ros.detections import Detection, DetectionFrame
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.rotor import is_beating

OPEN_SKY, FOLIAGE = 1.0, 4.0  # crowds

# What every candidate without rotors needs.
MIN_HITS, MIN_EVENTS = 5, 25
MIN_PRESENCE = 0.4  # the share of its windows in which it was seen
RIM_PX = 8  # at the picture's rim there is no telling what a thing is part of
RAIN_PX_S, RAIN_WIDTH_PX = 600, 15  # a raindrop falls faster than this, and is thinner
RAIN_STEEPNESS = 1.4  # and within 35 degrees of the vertical

# One that travels.
CLEAR_EVENTS_PER_S = 10_000  # this bright, it need go only half as far
EDGE_ASPECT = 4  # this thin, it may be a trembling edge along which events wander
SWAY_PX = 36.0  # the farthest that a leaf goes

# One that stays.
BLINKING_US, GLIMMER_US = 150_000, 250_000
GLIMMER_EVENTS_PER_S, GLIMMER_PX = 400, 8  # fainter and smaller than a lone leaf
SPARSE_FILL = 0.2  # events for each pixel of its box


class Specks:
    """Where specks were lately. Noise leaves some in most windows, but seldom in one place."""

    EVENTS, CELL_PX, MEMORY_US = 4, 24, 100_000

    def __init__(self) -> None:
        self._latest_us: dict[tuple[float, float], int] = {}

    def is_lone(self, seen: Detection, t_us: int) -> bool:
        """Whether this is a speck with no forerunner, and so not yet worth following."""
        if seen.events > self.EVENTS:
            return False
        cell = seen.x // self.CELL_PX, seen.y // self.CELL_PX
        before_us, self._latest_us[cell] = self._latest_us.get(cell), t_us
        return before_us is None or t_us - before_us > self.MEMORY_US


def may_start(seen: Detection, settled: bool) -> bool:
    """Among foliage, and while the camera shakes, only rotors are worth following."""
    return (settled and seen.crowd < FOLIAGE) or is_beating(seen)


def is_object(
    it: Followed, settings: TrackingSettings, frame: DetectionFrame, settled: bool
) -> bool:
    """Whether a candidate has shown rotors, blinks in open sky, or is going somewhere."""
    if it.rotor.is_drone:
        return True
    life, shape, window_us, at = it.life, it.shape, frame.window_us, it.motion.position
    if (
        not settled
        or life.hits < MIN_HITS
        or life.hits * shape.events < MIN_EVENTS
        or life.hits * window_us < MIN_PRESENCE * life.seen_for_us
        or shape.crowd > FOLIAGE
        or min(at.real, at.imag, frame.width - at.real, frame.height - at.imag) < RIM_PX
        or it.rotor.is_lamp
        or (settings.ignore_rain and _is_rain(it, window_us))
    ):
        return False
    return (
        _blinks(it) or _glimmers(it, window_us) or _travels(it, settings.min_travel_px, window_us)
    )


def has_turned_out_to_sway(it: Followed) -> bool:
    """Whether a track has turned back before it got farther than a leaf does."""
    if it.farthest_px > SWAY_PX:
        return False
    back_px = it.farthest_px - abs(it.travel)
    return (
        back_px > 3 + it.shape.flutter
        and it.shape.events > 4
        and it.rotor.flips < 1
        and not it.rotor.is_drone
    )


def _blinks(it: Followed) -> bool:
    """Rotors too faint for the label still tick, even on a drone that stands still."""
    return (
        it.shape.crowd < OPEN_SKY
        and it.life.seen_for_us > BLINKING_US
        and it.rotor.ticks
        and not it.rotor.flickers
    )


def _glimmers(it: Followed, window_us: int) -> bool:
    """A sparse or distant drone that comes head-on is a few events alone in an empty sky."""
    shape = it.shape
    if it.life.hits * window_us < GLIMMER_US or shape.crowd > OPEN_SKY / 2 or shape.size <= 2:
        return False
    dim = shape.events * 1e6 < GLIMMER_EVENTS_PER_S * window_us
    still = max(shape.size, it.farthest_px) < GLIMMER_PX
    sparse = shape.events < SPARSE_FILL * shape.width * shape.height  # as no lamp is
    return (dim and still) or (sparse and it.rotor.flips > 3 + shape.events / 2)


def _travels(it: Followed, min_travel_px: float, window_us: int) -> bool:
    shape, travel_px = it.shape, abs(it.travel)
    if shape.events * 1e6 > CLEAR_EVENTS_PER_S * window_us:
        min_travel_px /= 2
    elif shape.size > EDGE_ASPECT * min(shape.width, shape.height):
        min_travel_px = max(min_travel_px, shape.size)
    leafy = 1.0 if it.swaying_id else min(max(shape.crowd - OPEN_SKY / 2, 0) / 2, 1)
    growth_px = max(abs(shape.width - it.first.width), abs(shape.height - it.first.height))
    needed_px = min_travel_px + leafy * max(SWAY_PX - min_travel_px, 0) + growth_px / 3
    hops = it.misfit_px > min(1.5 + shape.size / 4, travel_px / 4)  # between unrelated things
    return travel_px > needed_px and not hops and it.goes_steadily()


def _is_rain(it: Followed, window_us: int) -> bool:
    sideways_px_s, down_px_s = abs(it.motion.velocity.real), it.motion.velocity.imag
    return (
        down_px_s > max(RAIN_PX_S, RAIN_STEEPNESS * sideways_px_s)
        and it.shape.width < RAIN_WIDTH_PX + (sideways_px_s + down_px_s / 2) * window_us * 1e-6
    )
