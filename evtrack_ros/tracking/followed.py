"""One object that the tracker follows: a candidate at first, then a track."""

from __future__ import annotations

from collections import deque
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from evtrack_ros.detections import Detection
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking.life import Life
from evtrack_ros.tracking.motion import MODELS
from evtrack_ros.tracking.rotor import RotorEvidence
from evtrack_ros.tracking.shape import Shape
from evtrack_ros.tracks import Track

REMEMBERED = 120  # measurements: enough to look back past an object's slide behind a wall
RECENT = 45  # measurements over which its path is judged
CRUISE = 20  # measurements over which the velocity to coast with is taken
EVENT_SCATTER = 0.025  # the variance that one event's place adds, over the size squared
MIN_THIRD = 0.15  # of a steady path, covered in each third of its time
FADED_SIZE_SHARE = 0.65  # of its size, still there when most of its pixels are gone
FLAPPING = 0.06  # a bird's box wavers by this share of its size
DARTING_SIZES_PER_S = 30  # insects fly faster than this; birds and most drones do not
WHOLE_SHARE = 0.85  # of its usual pixels


class _Sighting(NamedTuple):
    t_us: int
    position: complex
    seen: Detection


class Followed:
    """An object's motion, shape, rotor evidence and life."""

    def __init__(self, seen: Detection, t_us: int, settings: TrackingSettings) -> None:
        self.first = self.latest = seen
        variance = 0.1 + (seen.width**2 + seen.height**2) / (24 * max(seen.pixels, 1))
        self.motion = MODELS[settings.motion_model](complex(seen.x, seen.y), variance, settings)
        self.shape = Shape(seen)
        self.rotor = RotorEvidence()
        self.life = Life(t_us, t_us)
        self.misfit_px = 0.0  # how far its detections lay from its predictions, as a candidate
        self.farthest_px = 0.0  # from where it was first seen
        self.swaying_id = 0  # its identity until it turned back, as a leaf does
        self.cruising = False
        self.shared_us = 0  # for how long it has been part of another track's detection
        self._sightings: deque[_Sighting] = deque(maxlen=REMEMBERED)

    @property
    def travel(self) -> complex:
        """From where it was first seen to where it is."""
        return self.motion.position - complex(self.first.x, self.first.y)

    def goes_steadily(self) -> bool:
        """Whether each third of its recent path took it a fair part of the way."""
        span = min(len(self._sightings) - 1, RECENT)
        points = [self._sightings[-1 - span * third // 3].position for third in range(4)]
        way = points[-1] - points[0]
        steps = [after - before for before, after in pairwise(points)]
        return abs(way) > 2 * self.misfit_px and all(
            (step / way).real > MIN_THIRD for step in steps
        )

    def residual(self, seen: Detection) -> complex:
        """From where it should have been at the detection's time to the detection."""
        motion = self.motion
        return complex(seen.x, seen.y) - motion.position + motion.velocity * (seen.age_us * 1e-6)

    def measure_point(self, seen: Detection, t_us: int, window_us: int) -> None:
        """Take a detection at face value."""
        self.shape = Shape(seen)
        self._take(seen, self.residual(seen), 0, t_us, window_us)

    def measure_box(self, seen: Detection, t_us: int, window_us: int) -> None:
        """Take a detection that may show only a part of the object, or more than it."""
        residual, doubt, hits = self.residual(seen), 0.0, self.life.hits
        by_chance = self.shape.size**2 * EVENT_SCATTER / (seen.events or 1)
        if self.shared_us and abs(residual) > self.shape.size / 2:  # a wrong guess, not a turn
            self.motion.restart(self.motion.position + residual, self.motion.velocity)
            residual = 0j
        if self.life.id:
            smear_px = abs(self.motion.velocity) * window_us * 1e-6
            residual, doubt = self.shape.discounted(residual, seen, smear_px)
        elif hits > 1:
            self.misfit_px += (abs(residual) - self.misfit_px) / min(hits - 1, 10)
        self.shape.learn(seen, hits)
        self._take(seen, residual, doubt + by_chance, t_us, window_us)
        self.farthest_px = max(self.farthest_px, abs(self.travel))
        self._sightings.append(_Sighting(t_us, self.motion.position, seen))

    def measure_shared(self, residual: complex, age_us: float, t_us: int, window_us: int) -> None:
        """Take the little that a detection of several objects says about this one."""
        if not self.shared_us:
            self.cruise(t_us)
            self._sightings.clear()
        self.shared_us += window_us
        self._correct(residual, age_us, 4 + (self.shape.size / 6) ** 2, t_us)

    def cruise(self, t_us: int) -> None:
        """Go on as it flew when last seen whole: the last glimpses of an object mislead."""
        if self.cruising or len(self._sightings) <= CRUISE:
            return
        self.cruising, sightings = True, list(self._sightings)
        usual = sorted(it.seen.pixels for it in sightings)[len(sightings) * 3 // 4]
        at = max(i for i, it in enumerate(sightings) if it.seen.pixels >= WHOLE_SHARE * usual)
        whole, last = sightings[at], sightings[-1]
        whole_shape = Shape(whole.seen)
        # Over a longer way if it is slow, so that its own wavering does not count.
        for steps in (CRUISE, 2 * CRUISE, 3 * CRUISE):
            before = sightings[max(at - steps, 0)]
            way = whole.position - before.position
            if abs(way) > whole_shape.size / 2:
                break
        if before is whole:
            return
        per_us = way / (whole.t_us - before.t_us) if abs(way) > self.shape.flutter else 0j
        if _faded([it.seen for it in sightings[at:]], usual, whole_shape.size):
            self.motion.restart(last.position, 0j)
        else:
            self.motion.restart(whole.position + per_us * (t_us - whole.t_us), per_us * 1e6)
            if at < len(sightings) - 3:
                self.shape = whole_shape

    def continue_from(self, earlier: Followed) -> None:
        """Take over the identity of a track that was lost, and what was known of it."""
        self.life.id, self.life.born_us = earlier.life.id, earlier.life.born_us
        self.farthest_px = earlier.farthest_px
        self.rotor = max(self.rotor, earlier.rotor, key=lambda rotor: rotor.confidence)

    def _take(
        self, seen: Detection, residual: complex, doubt: float, t_us: int, window_us: int
    ) -> None:
        self._correct(residual, seen.age_us, doubt, t_us)
        self.rotor.add(seen, window_us * 1e-6, self.motion.velocity)
        self.latest, self.shared_us = seen, 0

    def _correct(self, residual: complex, age_us: float, doubt: float, t_us: int) -> None:
        self.motion.correct(residual, age_us * 1e-6, doubt, (t_us - self.life.measured_us) * 1e-6)
        self.life.hit(t_us)
        self.cruising = False

    def _flaps(self) -> bool:
        shape = self.shape
        return (
            not (self.rotor.is_drone or self.cruising)
            and shape.flutter > FLAPPING * shape.size
            and self.rotor.flips > shape.events / 2
            and len(self._sightings) > CRUISE
            and abs(self.motion.velocity) < DARTING_SIZES_PER_S * shape.size
        )

    def _steady_velocity(self) -> complex:
        """Over its recent path. The filter follows each wingbeat, as matching needs it to."""
        before, last = self._sightings[-min(len(self._sightings), RECENT)], self._sightings[-1]
        return (last.position - before.position) / (last.t_us - before.t_us) * 1e6

    def as_track(self, t_us: int, primary: bool) -> Track:
        """What users are told of it."""
        motion, rotor, unmeasured_us = self.motion, self.rotor, t_us - self.life.measured_us
        velocity = self._steady_velocity() if self._flaps() else motion.velocity
        return Track(
            self.life.id, motion.position.real, motion.position.imag,
            velocity.real, velocity.imag, self.shape.width, self.shape.height,
            "drone" if rotor.is_drone else "unknown", primary,
            rotor.rate_hz if rotor.is_drone else None, rotor.confidence,
            unmeasured_us > 0, unmeasured_us, self.latest.events,
            motion.position_variance, motion.covariance, motion.velocity_variance,
        )  # fmt: skip


def _faded(glimpses: list[Detection], usual_pixels: int, size: float) -> bool:
    """A thing that slides behind a wall shrinks. One that dims as it halts keeps its size."""
    dim = [
        max(it.width, it.height)
        for it in glimpses
        if 0.15 * usual_pixels < it.pixels < usual_pixels / 2
    ]
    return len(dim) >= CRUISE / 2 and median(dim) > FADED_SIZE_SHARE * size
