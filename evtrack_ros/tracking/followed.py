"""One object that the tracker follows: a candidate at first, then a track."""

from __future__ import annotations

from evtrack_ros.detections import Detection
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking.life import Life
from evtrack_ros.tracking.motion import MODELS
from evtrack_ros.tracking.rotor import RotorEvidence
from evtrack_ros.tracks import Track

GROW_WEIGHT, SHRINK_WEIGHT = (
    0.25,
    0.04,
)  # a thing is often seen in part, but never as more than it is
APPEARANCE_WEIGHT = 0.1
SIZE_JITTER_PX, SIZE_JITTER_SHARE = 1.5, 0.08


class Followed:
    """Its motion, its life, and what it usually looks like."""

    def __init__(self, detection: Detection, t_us: int, settings: TrackingSettings) -> None:
        self.origin = complex(detection.x, detection.y)
        self.first = self.latest = detection
        self.width, self.height = detection.width, detection.height
        self.events = float(detection.events)
        self.crowd = detection.crowd
        variance = 0.1 + (self.width**2 + self.height**2) / (24 * max(detection.pixels, 1))
        self.motion = MODELS[settings.motion_model](self.origin, variance, settings)
        self.life = Life(t_us, t_us)
        self.rotor = RotorEvidence()
        self.box_offset = 0j  # from its position to the middle of its box
        self.shared_us = 0  # for how long it has been part of another track's detection
        self.use_extents = settings.use_extents

    @property
    def size(self) -> float:
        """Its longer side."""
        return max(self.width, self.height)

    def residual(self, detection: Detection) -> complex:
        """From where it should have been at the detection's time to the detection."""
        motion = self.motion
        return (
            complex(detection.x, detection.y)
            - motion.position
            + motion.velocity * (detection.age_us * 1e-6)
        )

    def measure(self, detection: Detection, t_us: int, window_us: int) -> None:
        """Take a detection that shows this object alone, though perhaps only a part of it."""
        residual, doubt = self.residual(detection), 0.0
        if self.use_extents:
            if self.life.id:
                residual, doubt = self._allowing_for_size(residual, detection)
            floor = 1 / (self.life.hits + 1)
            wider, taller = detection.width - self.width, detection.height - self.height
            self.width += wider * max(floor, GROW_WEIGHT if wider > 0 else SHRINK_WEIGHT)
            self.height += taller * max(floor, GROW_WEIGHT if taller > 0 else SHRINK_WEIGHT)
            weight = max(floor, APPEARANCE_WEIGHT)
            self.events += weight * (detection.events - self.events)
            self.crowd += weight * (detection.crowd - self.crowd)
            self.box_offset += weight * (
                detection.middle - complex(detection.x, detection.y) - self.box_offset
            )
        else:
            self.width, self.height, self.events = (
                detection.width,
                detection.height,
                detection.events,
            )
        self.rotor.add(detection, window_us * 1e-6)
        self.latest, self.shared_us = detection, 0
        self.correct(residual, detection.age_us, doubt, t_us)

    def correct(self, residual: complex, age_us: float, doubt: float, t_us: int) -> None:
        """Move it towards a measurement."""
        self.motion.correct(residual, age_us * 1e-6, doubt, (t_us - self.life.measured_us) * 1e-6)
        self.life.hit(t_us)

    def _allowing_for_size(self, residual: complex, detection: Detection) -> tuple[complex, float]:
        """A detection that is d too short or too long may be d/2 off centre with no motion at all."""
        jitter = SIZE_JITTER_PX + SIZE_JITTER_SHARE * self.size
        slack_x = abs(detection.width - self.width) / 2
        slack_y = abs(detection.height - self.height) / 2
        if slack_x < jitter and slack_y < jitter:
            return residual, 0.0
        x, y = residual.real, residual.imag
        explained = complex(min(max(x, -slack_x), slack_x), min(max(y, -slack_y), slack_y))
        return residual - explained, max(slack_x, slack_y) ** 2 / 4

    def as_track(self, t_us: int, primary: bool) -> Track:
        """What users are told of it."""
        motion, rotor, unmeasured_us = self.motion, self.rotor, t_us - self.life.measured_us
        return Track(
            self.life.id, motion.position.real, motion.position.imag,
            motion.velocity.real, motion.velocity.imag, self.width, self.height,
            "drone" if rotor.is_drone else "unknown", primary,
            rotor.rate_hz if rotor.is_drone else None, rotor.confidence,
            unmeasured_us > 0, unmeasured_us, self.latest.events,
            motion.position_variance, motion.covariance, motion.velocity_variance,
        )  # fmt: skip
