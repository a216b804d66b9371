"""Ways to move. A path gives one row per coordinate and one column per instant."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from evtrack_ros.simulation.pixels import Floats

Path = Callable[[Floats], Floats]


def line(point: ArrayLike, velocity: ArrayLike = 0.0, at_s: float = 0.0) -> Path:
    """Pass a point at a given time, at constant velocity."""
    return lambda t_s: _column(point) + _column(velocity) * (t_s - at_s)


def waves(amplitude: ArrayLike, rad_s: ArrayLike, phase: ArrayLike) -> Path:
    """Swing about zero, with a sine wave for each coordinate."""
    return lambda t_s: _column(amplitude) * np.sin(_column(rad_s) * t_s + _column(phase))


def wobble(rng: np.random.Generator, px: float, rad_s: float = 3.0) -> Path:
    """Drift about zero, as in gusts."""
    return waves(
        px * rng.uniform(0.5, 1, 2), rad_s * rng.uniform(0.6, 1.4, 2), rng.uniform(0, 7, 2)
    )


def through(times_s: ArrayLike, points: ArrayLike) -> Path:
    """Pass smoothly through the points."""
    spline = CubicSpline(np.asarray(times_s, float), np.asarray(points, float), bc_type="natural")
    return lambda t_s: np.asarray(spline(t_s).T)


def stopping_at(times_s: ArrayLike, points: ArrayLike) -> Path:
    """Fly straight from each point to the next, and come to rest at each."""
    places = np.asarray(points, float)
    spline = CubicHermiteSpline(np.asarray(times_s, float), places, np.zeros_like(places))
    return lambda t_s: np.asarray(spline(t_s).T)


def paused(path: Path, start_s: float, end_s: float, braking_s: float = 0.15) -> Path:
    """Follow a path, but stand still on it between two times."""

    def since(t_s: Floats, moment_s: float) -> Floats:
        return braking_s * np.logaddexp(0, (t_s - moment_s) / braking_s)

    return lambda t_s: path(t_s - since(t_s, start_s) + since(t_s, end_s))


def added(*paths: Path) -> Path:
    """Make all these movements at once."""
    return lambda t_s: sum((path(t_s) for path in paths), np.zeros(1))


def _column(values: ArrayLike) -> Floats:
    return np.asarray(values, float).reshape(-1, 1)
