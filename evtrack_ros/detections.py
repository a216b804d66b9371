"""What the clustering stage hands to the tracker: one frame for each window."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ROTOR_BINS = 40

# One group of events. msg/Detection.msg explains the fields; clustering/core.h is the layout for C.
DETECTION = np.dtype(
    [
        ("x", "<f4"),
        ("y", "<f4"),
        ("vx", "<f4"),
        ("vy", "<f4"),
        ("width", "<f4"),
        ("height", "<f4"),
        ("age_us", "<f4"),
        ("events", "<u4"),
        ("on_bins", "<u2", ROTOR_BINS),
        ("off_bins", "<u2", ROTOR_BINS),
    ]
)


class StageCounts(NamedTuple):
    """How many of a window's events were left after each filter stage."""

    received: int = 0
    selected: int = 0  # on the sensor, of a wanted polarity and in a wanted region
    supported: int = 0  # neither noise nor from a hot pixel
    detected: int = 0  # part of a detection


class DetectionFrame(NamedTuple):
    """The detections of the window that ends at `t_us`.

    A stream ends with a frame whose `last` is set. Where the stream ends exactly on a window's
    end, that frame covers no time: its `window_us` is 0.
    """

    t_us: int
    window_us: int
    detections: NDArray[np.void]
    width: int
    height: int
    counts: StageCounts = StageCounts()
    disturbed: bool = False  # the whole picture fired at once: a bumped camera or a flash
    epoch: int = 0
    last: bool = False
