"""A simulated sensor: uneven thresholds, refractory time, jitter, noise and hot pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evtrack_ros.events import EVENT, ON_BIT
from evtrack_ros.simulation.pixels import KNOT_US, Floats, expose

Box = tuple[float, float, float, float]  # left, top, right, bottom
SLOWEST_HOT_HZ, HOT_RANGE = 20.0, 50.0  # hot pixels fire from 20 to 1,000 times a second


@dataclass(frozen=True)
class Sensor:
    """What a camera is like."""

    width: int = 1280
    height: int = 720
    threshold: float = 0.2  # in log brightness
    threshold_spread: float = 0.15  # relative, from pixel to pixel
    refractory_us: int = 100
    jitter_us: float = 30.0  # mean of an event's random delay
    noise_hz: float = 0.05  # per pixel
    hot_pixels: int = 0
    kept: float = 1.0  # share of the threshold crossings that are read out


class Readout:
    """A running sensor. Pixels behind a wall see no change, but have their noise."""

    def __init__(self, sensor: Sensor, walls: Sequence[Box], rng: np.random.Generator) -> None:
        self._sensor, self._rng = sensor, rng
        shape = sensor.height, sensor.width
        spread = sensor.threshold_spread * rng.standard_normal((*shape, 2), np.float32)
        self._thresholds = sensor.threshold * np.exp(spread)
        for wall in walls:
            left, top, right, bottom = (max(round(edge), 0) for edge in wall)
            self._thresholds[top:bottom, left:right] = np.finfo(np.float32).max
        self._change, self._shade = np.zeros((2, *shape), np.float32)
        self._fired_us = np.full(shape, -sensor.refractory_us, np.int64)
        self._hot = self._random_pixels(sensor.hot_pixels)
        self._hot_hz = SLOWEST_HOT_HZ * HOT_RANGE ** rng.random(sensor.hot_pixels)
        self._delayed = np.empty(0, np.int64)

    def read(self, blots: Floats, start_us: int) -> NDArray[np.void]:
        """Return the events, in time order, from the blots' first knot until their last."""
        sensor, rng = self._sensor, self._rng
        span_us = (blots.shape[1] - 1) * KNOT_US
        state = self._thresholds, self._change, self._fired_us, self._shade
        seen = expose(np.ascontiguousarray(blots), start_us, *state, sensor.refractory_us)
        seen = seen[rng.random(len(seen)) < sensor.kept]
        seen += rng.exponential(sensor.jitter_us, len(seen)).astype(np.int64) << 32
        ordered = np.sort(np.concatenate([self._delayed, seen, self._noise(span_us)]))
        due, late = np.split(ordered, [np.searchsorted(ordered, span_us << 32)])
        self._delayed = late - (span_us << 32)
        events = np.empty(len(due), EVENT)
        events["offset_us"], events["y_on"], events["x"] = due >> 32, due >> 16, due
        return events

    def _noise(self, span_us: int) -> NDArray[np.int64]:
        sensor, rng, span_s = self._sensor, self._rng, span_us * 1e-6
        count = rng.poisson(sensor.noise_hz * sensor.width * sensor.height * span_s)
        hot = np.repeat(self._hot, rng.poisson(self._hot_hz * span_s))
        pixels = np.concatenate([self._random_pixels(count), hot])
        return pixels | rng.integers(span_us, size=len(pixels)) << 32

    def _random_pixels(self, count: int) -> NDArray[np.int64]:
        x, y, on = (
            self._rng.integers(end, size=count)
            for end in (self._sensor.width, self._sensor.height, 2)
        )
        return (y | on * ON_BIT) << 16 | x
