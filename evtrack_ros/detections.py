"""What the clustering stage hands to the tracker: one frame for each window."""

from __future__ import annotations

from typing import NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray


class Detection(NamedTuple):
    """One object in one window. msg/Detection.msg explains the fields."""

    x: float
    y: float
    vx: float = 0.0
    vy: float = 0.0
    left: float = 0.0
    top: float = 0.0
    width: float = 1.0
    height: float = 1.0
    age_us: float = 0.0
    events: int = 1
    pixels: int = 1
    flips: int = 0
    periods: int = 0
    steady_periods: int = 0
    period_us: float = 0.0
    synchrony: float = 0.0
    crowd: float = 0.0

    @property
    def middle(self) -> complex:
        """The middle of its box, as x + iy."""
        return complex(self.left + (self.width - 1) / 2, self.top + (self.height - 1) / 2)

    def joined(self, piece: Detection) -> Detection:
        """This detection with a further piece of the same object."""
        share = piece.pixels / max(self.pixels + piece.pixels, 1)
        left, top = min(self.left, piece.left), min(self.top, piece.top)
        return max(self, piece, key=lambda it: it.periods)._replace(
            x=self.x + share * (piece.x - self.x),
            y=self.y + share * (piece.y - self.y),
            left=left,
            top=top,
            width=max(self.left + self.width, piece.left + piece.width) - left,
            height=max(self.top + self.height, piece.top + piece.height) - top,
            age_us=self.age_us + share * (piece.age_us - self.age_us),
            events=self.events + piece.events,
            pixels=self.pixels + piece.pixels,
        )


# A window's detections travel as one array of these; clustering/core.h is the same layout for C.
DETECTION = np.dtype(
    [(name, "<u4" if kind is int else "<f4") for name, kind in get_type_hints(Detection).items()]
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
