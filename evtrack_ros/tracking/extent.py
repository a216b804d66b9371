"""An object's spot: the spread of its pixels, and how many it lights."""

from __future__ import annotations

import math

from evtrack_ros.tracking.compiled import compiled, weight
from evtrack_ros.tracking.rows import Row

MIN_VARIANCE_PX2 = 0.7  # of the optics and the pixel grid
FAINT_PIXELS_PER_S = 35.0  # no object is taken to light fewer
SHAPE_S = 0.3
SHAPE_PIXELS = 15.0  # a faint object's shape is remembered for at least this many
POINT_PIXELS = 3.0  # the weight of the prior that it is a point
RESIDUAL_CAP = 3.0
KEPT_CAP = 1.0
RATE_S = 0.12
CENTRE_NOISE = 0.7  # pixels on an outline place its centre better than independent ones would
CHANGE_SIGMAS = 1.0
COMMON_BELOW = 1.0
COMMON_SHARE = 0.4
SLACK = 1.7
SHARED_NOISE = 4.0
FLUTTER_NOISE = 0.7  # errors from a changing shape last for several windows


@compiled
def start(track: Row, piece: Row, detection: Row, window_s: float) -> None:
    """Take the object for this one piece."""
    least = MIN_VARIANCE_PX2 * (1 + 2 / piece.pixels)
    track.xx, track.yy, track.extent_pixels = piece.xx + least, piece.yy + least, piece.pixels + 2
    track.width, track.height = detection.width, detection.height
    track.pixels_per_s = FAINT_PIXELS_PER_S + (piece.pixels - 1) / window_s
    track.events, track.events_per_pixel = detection.events, detection.events / piece.pixels


@compiled
def size(track: Row) -> float:
    """The root mean square distance of its pixels from its centre, along one axis."""
    return math.sqrt((track.xx + track.yy) / 2)


@compiled
def span(track: Row) -> tuple[float, float]:
    """Its width and height. A faint object's box in one window is too small, so its spread counts."""
    return max(track.width, 3 * math.sqrt(track.xx)), max(track.height, 3 * math.sqrt(track.yy))


@compiled
def spread_along(track: Row, direction: complex) -> float:
    """The standard deviation of its pixels along a unit vector."""
    x, y = direction.real, direction.imag
    return math.sqrt(max(track.xx * x * x + 2 * track.xy * x * y + track.yy * y * y, 0) + 1e-9)


@compiled
def _beyond(value: float, slack: float) -> float:
    return value - min(max(value, -slack), slack)


@compiled
def innovation(track: Row, seen: Row, window_s: float) -> tuple[complex, float]:
    """Return how much of the offset of what was seen is motion, and its variance along one axis.

    An object that is partly hidden, beats its wings or shares pixels with another shifts its centre
    without moving: by up to sqrt(3) times the change in its standard deviation.
    """
    variance = (track.xx + track.yy) / 2
    count = min(max(seen.pixels / seen.chance, 1), 3 + 3 * track.pixels_per_s * window_s)
    sigma_x, sigma_y = math.sqrt(track.xx), math.sqrt(track.yy)
    by_chance = CHANGE_SIGMAS / math.sqrt(max(count, track.pixels_per_s * window_s))
    scale_x = math.sqrt(seen.xx + MIN_VARIANCE_PX2) / sigma_x
    scale_y = math.sqrt(seen.yy + MIN_VARIANCE_PX2) / sigma_y
    common = min(max(scale_x, scale_y), 1) if scale_x * scale_y < 1 else max(min(scale_x, scale_y), 1)
    if by_chance > COMMON_BELOW or seen.pixels < COMMON_SHARE * track.pixels_per_s * window_s:
        common = 1.0
    narrower = SLACK * sigma_x * _beyond(common - scale_x, by_chance)
    flatter = SLACK * sigma_y * _beyond(common - scale_y, by_chance)
    change, slack_x, slack_y = narrower**2 + flatter**2, max(narrower, 0), max(flatter, 0)
    track.flutter += weight(window_s, SHAPE_S) * (change - track.flutter)
    lasting = FLUTTER_NOISE * max(change, track.flutter) + SHARED_NOISE * variance * (1 - seen.purity) ** 2
    moved = complex(_beyond(seen.offset.real, slack_x), _beyond(seen.offset.imag, slack_y))
    return moved, CENTRE_NOISE * variance / count + lasting


@compiled
def learn(track: Row, seen: Row, residual: complex, age_s: float, window_s: float) -> None:
    """Move towards what was seen, whose centre lay `residual` from the corrected position.

    Little is learnt from pixels that another track claims too.
    """
    trust = seen.purity**4 if seen.pixels > 1 else 1.0
    rate = weight(window_s, min(RATE_S, age_s + RATE_S / (1 + track.pixels_per_s * window_s)))
    track.pixels_per_s += trust * rate * (seen.pixels / window_s - track.pixels_per_s)
    track.pixels_per_s = max(track.pixels_per_s, FAINT_PIXELS_PER_S)
    if seen.pixels <= 0:
        return
    kept = track.extent_pixels * (1 - weight(window_s, min(SHAPE_S, age_s)))
    kept = min(kept, KEPT_CAP * track.pixels_per_s * SHAPE_S)
    kept = max(kept, min(track.extent_pixels, SHAPE_PIXELS))
    track.extent_pixels = kept + trust * seen.pixels
    w, x, y = trust * seen.pixels / track.extent_pixels, residual.real, residual.imag
    # Few pixels understate the spread by the scatter of their own centre. More than that is lag.
    most = RESIDUAL_CAP * (track.xx + track.yy) / max(seen.pixels, 1)
    scale = math.sqrt(min(most / (x * x + y * y + 1e-9), 1))
    x, y = x * scale, y * scale
    shrink = track.extent_pixels / (track.extent_pixels + POINT_PIXELS)
    track.xx += w * (shrink * (seen.xx + x * x) + MIN_VARIANCE_PX2 - track.xx)
    track.yy += w * (shrink * (seen.yy + y * y) + MIN_VARIANCE_PX2 - track.yy)
    track.xy += w * (shrink * (seen.xy + x * y) - track.xy)
    track.width += w * (seen.width - track.width)
    track.height += w * (seen.height - track.height)
    track.events_per_pixel += w * (seen.events / seen.pixels - track.events_per_pixel)
