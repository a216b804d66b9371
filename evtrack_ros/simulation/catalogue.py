"""The scenes by name."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable

import numpy as np

from evtrack_ros.errors import EvtrackError
from evtrack_ros.simulation import plots
from evtrack_ros.simulation.scene import Scene
from evtrack_ros.simulation.stage import PLOT_S, Stage

SCENES: dict[str, Callable[[Stage], None]] = {
    name: plot
    for name, plot in vars(plots).items()
    if getattr(plot, "__module__", None) == plots.__name__
}
DURATIONS_S = {"demo": 10.0, "pursuit": 5.5, "fast": 1.0}
LONGEST_S = 100_000


def open_scene(name: str = "demo", duration_s: float | None = None) -> Scene:
    """Make the scene `NAME[:SEED[:SECONDS]]`."""
    parts = re.fullmatch(r"([^:]*)(?::(\d+)(?::(\d+\.?\d*))?)?", name)
    if not parts:
        raise EvtrackError(f"a scene is NAME, NAME:SEED or NAME:SEED:SECONDS, not {name!r}")
    kind, seed = parts[1] or "demo", int(parts[2] or 0)
    if kind not in SCENES:
        raise EvtrackError(f"unknown scene {kind!r}: choose from {', '.join(SCENES)}")
    if duration_s is None:
        duration_s = float(parts[3] or DURATIONS_S.get(kind, PLOT_S))
    if not 0.001 <= duration_s <= LONGEST_S:
        raise EvtrackError(f"a scene lasts from 0.001 to {LONGEST_S} s, not {duration_s:g}")
    stage = Stage(np.random.default_rng([zlib.crc32(kind.encode()), seed]), seed, duration_s)
    SCENES[kind](stage)
    return stage.scene()
