"""What can be in view, each as blots for the pixel model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evtrack_ros.simulation.paths import Path
from evtrack_ros.simulation.pixels import Floats, blot

TURN = 2 * math.pi


@dataclass(frozen=True, kw_only=True)
class Actor:
    """Something in view."""

    contrast: float  # log brightness against the sky
    span_s: tuple[float, float] = (-math.inf, math.inf)  # it is out of view at all other times

    def blots(self, t_s: Floats) -> Floats:
        """Its look at these times, as (blot, instant, field)."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Flyer(Actor):
    """An object that the truth lists. This plain one is a ball."""

    kind: ClassVar[str] = "ball"
    required: ClassVar[bool] = True  # a tracker is expected to follow it

    path: Path
    size: Path  # its width in pixels
    beat_hz: float = 0.0  # blade passes or wingbeats
    silent_below_px_s: float = 0.0  # slower, it fires too few events to be required

    def blots(self, t_s: Floats) -> Floats:
        (x, y), radius = self.path(t_s), self.size(t_s) / 2
        return blot(x, y, radius, radius, self.contrast)


@dataclass(frozen=True, kw_only=True)
class Drone(Flyer):
    """A body amid rotors, seen from below at a slant. The rotors turn at slightly unequal rates."""

    kind = "drone"

    blades: int = 2
    rotor_rates: tuple[float, ...] = (1.02, -0.99, 0.98, -1.01)  # of beat_hz, one for each rotor
    yaw: float = 0.9
    slant: float = 0.5  # height of a rotor's disc in the picture, over its width
    blade_contrast: float = 0.6  # of the body's
    beacon_hz: float = 0.0  # the flicker of a light on its body

    def blots(self, t_s: Floats) -> Floats:
        (x, y), size = self.path(t_s), self.size(t_s)
        rates = np.array(self.rotor_rates)[:, None]
        arms = self.yaw + TURN * np.arange(len(rates))[:, None] / len(rates)
        radius = 0.7 / len(rates)
        reach = size * (0.5 - radius) / np.abs(np.cos(arms)).max()
        rotors = blot(
            x + reach * np.cos(arms),
            y + reach * np.sin(arms) * self.slant * 0.8,
            radius * size,
            radius * size * self.slant,
            self.contrast * self.blade_contrast,
            phase=TURN * self.beat_hz * rates * t_s + 5 * arms**2,
            blades=self.blades,
            pulse=1.0,
        )
        parts = [rotors, blot(x, y, 0.16 * size, 0.09 * size, self.contrast)]
        if self.beacon_hz:
            phase = TURN * self.beacon_hz * t_s
            parts.append(blot(x, y, 0.08 * size, 0.08 * size, 0.8, phase=phase, pulse=1.0))
        return np.concatenate(parts)


@dataclass(frozen=True, kw_only=True)
class Speck(Flyer):
    """A drone too far away for its rotors to show."""

    kind = "drone"

    aspect: float = 0.5  # its height over its width

    def blots(self, t_s: Floats) -> Floats:
        (x, y), radius = self.path(t_s), self.size(t_s) / 2
        return blot(x, y, radius, radius * self.aspect, self.contrast)


@dataclass(frozen=True, kw_only=True)
class Bird(Flyer):
    """A body between two flapping wings."""

    kind = "bird"

    def blots(self, t_s: Floats) -> Floats:
        (x, y), size = self.path(t_s), self.size(t_s)
        side = np.array([[-1.0], [1.0]])
        lift = 0.7 * np.sin(TURN * self.beat_hz * t_s)
        wing_x, wing_y = x + side * size / 4 * np.cos(lift), y + size / 4 * np.sin(lift)
        wings = blot(wing_x, wing_y, size / 4, size / 16, self.contrast, tilt=side * lift)
        return np.concatenate([wings, blot(x, y, size / 7, size / 10, self.contrast)])


@dataclass(frozen=True, kw_only=True)
class Insect(Flyer):
    """A speck near the lens that pulses with its wingbeat."""

    kind = "insect"
    required = False

    def blots(self, t_s: Floats) -> Floats:
        (x, y), radius = self.path(t_s), self.size(t_s) / 2
        return blot(x, y, radius, radius, self.contrast, phase=TURN * self.beat_hz * t_s, pulse=0.6)


@dataclass(frozen=True, kw_only=True)
class Lamp(Actor):
    """A light that flickers as a whole."""

    x: float
    y: float
    radius: float
    flicker_hz: float
    phase: float = 0.0

    def blots(self, t_s: Floats) -> Floats:
        phase = TURN * self.flicker_hz * t_s + self.phase
        return blot(self.x, self.y, self.radius, self.radius, self.contrast, phase=phase, pulse=1.0)


@dataclass(frozen=True, kw_only=True)
class Fan(Actor):
    """A rotor that is bolted down."""

    x: float
    y: float
    radius: float
    slant: float
    blades: int
    beat_hz: float

    def blots(self, t_s: Floats) -> Floats:
        radii, phase = (self.radius, self.radius * self.slant), TURN * self.beat_hz * t_s
        return blot(
            self.x, self.y, *radii, self.contrast, phase=phase, blades=self.blades, pulse=1.0
        )


@dataclass(frozen=True, kw_only=True)
class Texture(Actor):
    """Patches that move as one: a cloud, a wire, or a skyline seen through shimmering air."""

    patches: Floats  # rows of x, y, the two radii, tilt, and a factor on the contrast
    path: Path

    def blots(self, t_s: Floats) -> Floats:
        x, y, radius_x, radius_y, tilt, factor = self.patches[:, :, None]
        moved_x, moved_y = self.path(t_s)
        return blot(x + moved_x, y + moved_y, radius_x, radius_y, self.contrast * factor, tilt=tilt)


@dataclass(frozen=True, kw_only=True)
class Foliage(Actor):
    """Leaves that sway together in the wind, and each on its own."""

    leaves: Floats  # rows of x, y, radius and a number from 0 to 1 that sets the leaf apart
    sway_px: float
    sway_hz: float = 0.7

    def blots(self, t_s: Floats) -> Floats:
        x, y, radius, own = self.leaves[:, :, None]
        wind = np.sin(TURN * self.sway_hz * t_s + x / 150 + 2 * own)
        flutter = np.sin(TURN * self.sway_hz * (1 + 2 * own) * t_s + 100 * own)
        x, y = x + self.sway_px * (0.7 * wind + 0.4 * flutter), y + 0.3 * self.sway_px * flutter
        return blot(x, y, radius, radius * 0.75, self.contrast * (0.6 + 0.6 * own), tilt=40 * own)


@dataclass(frozen=True, kw_only=True)
class Rain(Actor):
    """Short streaks that fall across the picture."""

    drops: Floats  # rows of x and y at the span's start, and speed in px/s
    lean: float  # radians from the vertical

    def blots(self, t_s: Floats) -> Floats:
        x, y, speed = self.drops[:, :, None]
        fallen = speed * (t_s - self.span_s[0])
        x, y = x + fallen * math.sin(self.lean), y + fallen * math.cos(self.lean)
        return blot(x, y, speed / 4000, speed / 1000, self.contrast, tilt=-self.lean)


@dataclass(frozen=True, kw_only=True)
class Flash(Actor):
    """A light over the whole picture, which comes within 2 ms and fades until the span ends."""

    def blots(self, t_s: Floats) -> Floats:
        start_s, end_s = self.span_s
        strength = np.interp(t_s, [start_s, start_s + 0.002, end_s], [0, 1, 0])
        return blot(0, 0, 1e5, 1e5, self.contrast * strength)
