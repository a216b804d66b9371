"""Decides from a track's rotor evidence whether it is a drone."""

from __future__ import annotations

from math import exp

from evtrack_ros.detections import Detection

MEMORY_S = 0.15
MIN_PERIODS = 12  # in memory; chance gives a few
MIN_STEADY_SHARE = 0.62  # random flips reach about 0.4
MIN_PERIODS_PER_FLIP = 0.12
MIN_MIXING = 0.45  # below this it flickers as a whole, like a lamp or an insect's wings
MIN_SPAN_PX = 10  # insects are smaller, and no rotor shows on a drone that is
RISE_S, FALL_S = 0.03, 2.0  # a drone does not stop being one when its rotors fade for a moment
LABEL_ON, LABEL_OFF = 0.6, 0.3


class RotorEvidence:
    """Sums of a track's pixel periods that fade with time, and the verdict on them."""

    def __init__(self) -> None:
        self.confidence = 0.0
        self.is_drone = False
        self.rate_hz = 0.0
        self.flips = self.mixing = 0.0
        self._periods = self._steady = self._total_us = 0.0

    def add(self, detection: Detection, elapsed_s: float) -> None:
        """Take the evidence of a window in which the track was measured on its own."""
        if not (detection.flips or self.flips):
            return
        kept = exp(-elapsed_s / MEMORY_S)
        self.flips = self.flips * kept + detection.flips
        if detection.flips:
            self.mixing += (detection.mixing - self.mixing) * detection.flips / self.flips
        self._periods = self._periods * kept + detection.periods
        # A lone period agrees with itself, which shows nothing.
        steady = max(detection.steady_periods - 1, 0)
        self._steady = self._steady * kept + steady
        self._total_us = self._total_us * kept + steady * detection.period_us
        if (
            self._steady
            >= max(MIN_PERIODS, MIN_STEADY_SHARE * self._periods, MIN_PERIODS_PER_FLIP * self.flips)
            and self._total_us > 0
            and self.mixing >= MIN_MIXING
            and max(detection.width, detection.height) >= MIN_SPAN_PX
        ):
            self.confidence = 1 - (1 - self.confidence) * exp(-elapsed_s / RISE_S)
            self.rate_hz = 1e6 * self._steady / self._total_us
        else:
            self.confidence *= exp(-elapsed_s / FALL_S)
        self.is_drone = self.confidence > (LABEL_OFF if self.is_drone else LABEL_ON)
