"""Decides from a track's rotor evidence whether it is a drone."""

from __future__ import annotations

from collections import deque
from math import exp
from statistics import median_low

from evtrack_ros.detections import Detection

MEMORY_S = 0.15
MIN_PERIODS = 12  # steady ones, in memory; chance gives a few
MIN_STEADY_SHARE = 0.62  # of all periods; random flips reach about 0.45
MIN_COVERAGE = 0.035  # the share of its pixels that beat; on a bird a few do, where wing meets body
RATE_WINDOWS = 31  # the rate is their median, which ignores those that mistook two blades for one
GOOD_COVERAGE = 0.35
MAX_SYNCHRONY = 0.22  # rotors stay below this
FLICKER_SYNCHRONY = 0.5  # lamps and insects' wings are above this
MIN_SPAN_PX = 13  # insects are smaller, and rotors hardly show on a drone that is
AFTERGLOW = 1.7  # a streak may be this much longer than the way flown in its window
MAINS_HZ = (90, 132)  # 100 and 120, as roughly as a few pixels measure them

# How fast the confidence rises, fades without evidence, and falls against it.
RISE_S, FADE_S, FALL_S = 0.03, 3.0, 0.3
FADE_GROWTH = 8  # each second of evidence slows the fading by this many, up to FADE_S
LABEL_ON, LABEL_OFF = 0.6, 0.3  # confidence at which the label is given, and taken away


class RotorEvidence:
    """Sums of a track's pixel periods that fade with time, and the verdict on them."""

    def __init__(self) -> None:
        self.confidence = 0.0
        self.is_drone = False
        self.rate_hz = 0.0
        self.flips = 0.0
        self._fade_s = FALL_S
        self._recent_us: deque[float] = deque(maxlen=RATE_WINDOWS)
        self._periods = self._steady = self._steady_s = self._in_phase = 0.0
        self._pixel_s = self._span_px = self._best_coverage = 0.0

    @property
    def flickers(self) -> bool:
        """Whether it brightens and dims as a whole."""
        return self._steady > 4 * MIN_PERIODS and self._in_phase > FLICKER_SYNCHRONY * self._steady

    @property
    def is_lamp(self) -> bool:
        """Whether it flickers at the rate of mains lighting."""
        return (
            self._in_phase > 2 + FLICKER_SYNCHRONY * self._steady
            and MAINS_HZ[0] * self._steady_s < self._steady < MAINS_HZ[1] * self._steady_s
        )

    @property
    def ticks(self) -> bool:
        """Whether a few of its pixels keep a beat, though too few to call it a drone."""
        return self._steady > max(MIN_PERIODS / 3, MIN_STEADY_SHARE * self._periods, self.flips / 4)

    def add(self, seen: Detection, window_s: float, velocity: complex) -> None:
        """Take the evidence of a window in which the track was measured on its own."""
        if not (seen.flips or self.flips):
            return
        kept = exp(-window_s / MEMORY_S)
        steady = max(seen.steady_periods - 1, 0)  # a lone period agrees with itself
        smear = velocity * window_s * AFTERGLOW
        span_px = max(seen.width - abs(smear.real), seen.height - abs(smear.imag))
        self.flips = self.flips * kept + seen.flips
        self._periods = self._periods * kept + seen.periods
        self._pixel_s = self._pixel_s * kept + seen.pixels * window_s
        self._steady = self._steady * kept + steady
        self._steady_s = self._steady_s * kept + steady * seen.period_us * 1e-6
        self._in_phase = self._in_phase * kept + steady * seen.synchrony
        self._span_px = self._span_px * kept + steady * span_px

        if steady and seen.period_us > 0:
            self._recent_us.append(seen.period_us)

        if self._shows_rotors():
            self.confidence = 1 - (1 - self.confidence) * exp(-window_s / RISE_S)
            self._update_rate(window_s)
            self._fade_s = min(self._fade_s + FADE_GROWTH * window_s, FADE_S)
        elif self.confidence:
            self.confidence *= exp(-window_s / (FALL_S if self.flickers else self._fade_s))
        self.is_drone = self.confidence > (LABEL_OFF if self.is_drone else LABEL_ON)

    def _update_rate(self, window_s: float) -> None:
        """Speed leaves fewer pixels beating and skews their periods, so the best views count."""
        coverage = self._steady_s / self._pixel_s
        self._best_coverage = max(coverage, self._best_coverage * exp(-window_s / FADE_S))
        if coverage > min(GOOD_COVERAGE, 0.7 * self._best_coverage):
            self.rate_hz = 1e6 / median_low(self._recent_us)

    def _shows_rotors(self) -> bool:
        steady = self._steady
        return (
            steady >= MIN_PERIODS
            and steady >= MIN_STEADY_SHARE * self._periods
            and self._steady_s > MIN_COVERAGE * self._pixel_s > 0
            and self._in_phase < MAX_SYNCHRONY * steady
            and self._span_px >= MIN_SPAN_PX * steady
        )

    def mismatch(self, seen: Detection) -> float:
        """From 0 to 1: how much a detection's beat speaks against its being this drone."""
        if not self.is_drone or seen.steady_periods < MIN_PERIODS:
            return 0.0
        return min(2 * abs(seen.period_us * 1e-6 * self.rate_hz - 1) + max(seen.synchrony, 0), 1)


def is_beating(seen: Detection) -> bool:
    """Whether one detection has enough periods to be a rotor. Leaves have next to none."""
    return seen.periods >= 2 + seen.pixels / 20
