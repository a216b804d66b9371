"""The tracker: one step for each window."""

from __future__ import annotations

from itertools import count

from evtrack_ros.detections import Detection, DetectionFrame
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.matching import Matching
from evtrack_ros.tracking.primary import Contender, PrimaryChooser
from evtrack_ros.tracking.validation import is_object, is_part_of, may_start, predecessor
from evtrack_ros.tracks import Track, TrackFrame

SETTLE_US = 100_000  # after a bump or a flash


class Tracker:
    """Follows objects from window to window. Identities start at 1 and are never used again."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self._settings = settings or TrackingSettings()
        self._ids = count(1)
        self._primary = PrimaryChooser(self._settings.primary_hold_us)
        self._tracks: list[Followed] = []
        self._candidates: list[Followed] = []
        self._previous: DetectionFrame | None = None
        self._settled_us = 0

    def configure(self, settings: TrackingSettings) -> None:
        """Use other settings from the next window on, keeping the tracks."""
        self._settings, self._primary.hold_us = settings, settings.primary_hold_us
        for it in self._tracks + self._candidates:
            it.motion.settings = settings

    def update(self, frame: DetectionFrame) -> TrackFrame:
        """Take a window's detections and return the confirmed tracks at its end."""
        tracks = []
        if frame.window_us:
            self._predict(frame)
            unmatched = self._match(frame)
            self._retire(frame)
            self._start(unmatched, frame)
            self._confirm(frame)
            tracks = self._report(frame.t_us)
        self._previous = frame
        return TrackFrame(frame.t_us, frame.window_us, tracks, *frame[3:])

    def _predict(self, frame: DetectionFrame) -> None:
        before = self._previous
        if (
            not before
            or before.last
            or before.epoch != frame.epoch
            or before[3:5] != frame[3:5]
            or before.t_us >= frame.t_us
        ):
            self._tracks, self._candidates, self._settled_us = [], [], frame.t_us
            return
        if frame.t_us - before.t_us > self._settings.coast_us + frame.window_us:
            self._tracks, self._candidates = [], []
        elapsed_s = (frame.t_us - before.t_us) * 1e-6
        for it in self._tracks + self._candidates:
            it.motion.predict(elapsed_s)

    def _match(self, frame: DetectionFrame) -> list[Detection]:
        detections = list(map(Detection._make, frame.detections.tolist()))
        if frame.disturbed:
            self._settled_us = frame.t_us + SETTLE_US
        matching = Matching(detections, frame.t_us, frame.window_us, self._settings)
        if self._settings.use_extents:
            matching.match_boxes(self._tracks)
            matching.match_boxes(self._candidates)
        else:
            matching.match_points(self._tracks + self._candidates)
        return matching.free()

    def _retire(self, frame: DetectionFrame) -> None:
        limits = frame.t_us, self._settings.coast_us, self._settings.candidate_coast_us
        self._candidates = [it for it in self._candidates if not it.life.is_over(*limits)]
        self._tracks = [
            it
            for it in self._tracks
            if not it.life.is_over(*limits)
            and not (self._settings.use_extents and self._is_gone(it, frame))
        ]

    def _is_gone(self, it: Followed, frame: DetectionFrame) -> bool:
        unmeasured_us = frame.t_us - it.life.measured_us
        if it.shared_us:
            return any(
                other.life.id < it.life.id
                and other.shared_us
                and is_part_of(it, other)
                and (it.shared_us > min(it.life.seen_for_us / 3, 1_000_000))
                for other in self._tracks
            )
        if not unmeasured_us:
            return False
        x, y = it.motion.position.real, it.motion.position.imag
        return (
            not (0 <= x < frame.width and 0 <= y < frame.height)
            or unmeasured_us > 2 * it.life.seen_for_us
        )

    def _start(self, detections: list[Detection], frame: DetectionFrame) -> None:
        settings = self._settings
        if settings.min_travel_px:
            settled = frame.t_us >= self._settled_us
            detections = [it for it in detections if may_start(it) and (settled or it.periods >= 3)]
        room = settings.max_tracks - len(self._tracks) - len(self._candidates)
        if len(detections) > room:
            detections = sorted(detections, key=lambda it: -it.events)[: max(room, 0)]
        self._candidates += [Followed(it, frame.t_us, settings) for it in detections]

    def _confirm(self, frame: DetectionFrame) -> None:
        settings, t_us = self._settings, frame.t_us
        ready = [
            it
            for it in self._candidates
            if it.life.measured_us == t_us
            and it.life.hits >= settings.confirm_hits
            and (
                not settings.min_travel_px
                or is_object(it, settings.min_travel_px, frame.window_us, t_us >= self._settled_us)
            )
        ]
        for it in sorted(ready, key=lambda it: -it.events):
            if settings.use_extents:
                if earlier := predecessor(it, self._tracks, t_us):
                    self._tracks.remove(earlier)
                    it.life.id, it.life.born_us = earlier.life.id, earlier.life.born_us
                    if earlier.rotor.confidence > it.rotor.confidence:
                        it.rotor = earlier.rotor
                elif any(
                    track.life.measured_us == t_us and is_part_of(it, track)
                    for track in self._tracks
                ):
                    continue
            it.life.id = it.life.id or next(self._ids)
            self._candidates.remove(it)
            self._tracks.append(it)

    def _report(self, t_us: int) -> list[Track]:
        contenders = [
            Contender(it.life.id, it.rotor.is_drone, it.events, it.life.measured_us < t_us)
            for it in self._tracks
        ]
        primary = self._primary.choose(contenders, t_us)
        return [it.as_track(t_us, it.life.id == primary) for it in self._tracks]
