"""The tracker: one step for each window."""

from __future__ import annotations

from itertools import count

from evtrack_ros.detections import Detection, DetectionFrame
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking import identity, validation
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.matching import Matching
from evtrack_ros.tracking.primary import Contender, PrimaryChooser
from evtrack_ros.tracks import Track, TrackFrame

SETTLE_US = 100_000  # after a bump or a flash
VANISHED_WINDOWS = 3  # fewer missed ones are a faint target's usual gaps
MAX_CANDIDATE_PATIENCE = 8  # an old candidate may be missed this many times as long as a new one


class Tracker:
    """Follows objects from window to window. Identities start at 1 and are never used again."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self._settings = settings or TrackingSettings()
        self._ids = count(1)
        self._primary = PrimaryChooser(self._settings.primary_hold_us)
        self._tracks: list[Followed] = []
        self._candidates: list[Followed] = []
        self._specks = validation.Specks()
        self._stream: tuple[int, int, int] | None = None
        self._t_us = self._settled_us = 0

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
            if unmatched:
                self._start(unmatched, frame)
            if self._candidates:
                self._confirm(frame)
            tracks = self._report(frame.t_us)
        if frame.last:
            self._stream = None
        return TrackFrame(frame.t_us, frame.window_us, tracks, *frame[3:])

    def _predict(self, frame: DetectionFrame) -> None:
        stream, elapsed_us = (frame.epoch, frame.width, frame.height), frame.t_us - self._t_us
        follows_on = 0 < elapsed_us <= self._settings.coast_us + frame.window_us
        if stream != self._stream or not follows_on:
            self._tracks, self._candidates, self._settled_us = [], [], frame.t_us
            self._specks = validation.Specks()
        self._stream, self._t_us = stream, frame.t_us
        if frame.disturbed:
            self._settled_us = frame.t_us + SETTLE_US
        for it in self._tracks + self._candidates:
            it.motion.predict(elapsed_us * 1e-6)

    def _match(self, frame: DetectionFrame) -> list[Detection]:
        if not len(frame.detections):
            return []
        matching = Matching(frame, self._settings.gate_px)
        if self._settings.use_extents:
            matching.match_boxes(self._tracks)
            matching.match_boxes(self._candidates)
        else:
            matching.match_points(self._tracks + self._candidates)
        return matching.free()

    def _retire(self, frame: DetectionFrame) -> None:
        self._tracks = [it for it in self._tracks if self._lives_on(it, frame)]
        self._candidates = [it for it in self._candidates if not self._is_over(it, frame.t_us)]

    def _is_over(self, it: Followed, t_us: int) -> bool:
        patience_us = self._settings.candidate_coast_us
        if self._settings.min_travel_px:
            most_us = MAX_CANDIDATE_PATIENCE * patience_us
            patience_us = min(max(it.life.seen_for_us, patience_us), most_us)
        return it.life.is_over(t_us, self._settings.coast_us, patience_us)

    def _lives_on(self, it: Followed, frame: DetectionFrame) -> bool:
        unmeasured_us, settings = frame.t_us - it.life.measured_us, self._settings
        if unmeasured_us:
            if settings.use_extents and unmeasured_us >= VANISHED_WINDOWS * frame.window_us:
                it.cruise(frame.t_us)
                if identity.is_gone(it, frame):
                    return False
            return not self._is_over(it, frame.t_us)
        if it.shared_us:
            return not identity.is_duplicate(it, self._tracks)
        if settings.min_travel_px and validation.has_turned_out_to_sway(it):
            it.life.id, it.swaying_id = 0, it.life.id
            self._candidates.append(it)
            return False
        return True

    def _start(self, detections: list[Detection], frame: DetectionFrame) -> None:
        settings, settled = self._settings, frame.t_us >= self._settled_us
        if settings.min_travel_px:
            detections = [
                seen
                for seen in detections
                if validation.may_start(seen, settled)
                and not self._specks.is_lone(seen, frame.t_us)
            ]
        room = max(settings.max_tracks - len(self._tracks) - len(self._candidates), 0)
        if len(detections) > room:
            detections = sorted(detections, key=lambda seen: -seen.events)[:room]
        self._candidates += [Followed(seen, frame.t_us, settings) for seen in detections]

    def _confirm(self, frame: DetectionFrame) -> None:
        settings, t_us, settled = self._settings, frame.t_us, frame.t_us >= self._settled_us
        ready = [
            it
            for it in self._candidates
            if it.life.measured_us == t_us
            and it.life.hits >= settings.confirm_hits
            and (not settings.min_travel_px or validation.is_object(it, settings, frame, settled))
        ]
        for it in sorted(ready, key=lambda it: -it.shape.events):
            if settings.use_extents and (earlier := identity.predecessor(it, self._tracks, t_us)):
                self._tracks.remove(earlier)
                it.continue_from(earlier)
            elif settings.use_extents and any(
                track.life.measured_us == t_us and identity.is_part_of(it, track)
                for track in self._tracks
            ):
                continue
            else:
                it.life.id = it.swaying_id or next(self._ids)
            self._candidates.remove(it)
            self._tracks.append(it)

    def _report(self, t_us: int) -> list[Track]:
        shown = self._tracks
        if self._settings.use_extents:
            shown = [it for it in shown if it.life.measured_us == t_us or identity.is_placeable(it)]
        contenders = [
            Contender(it.life.id, it.rotor.is_drone, it.shape.events, it.life.measured_us < t_us)
            for it in shown
        ]
        primary = self._primary.choose(contenders, t_us)
        return [it.as_track(t_us, it.life.id == primary) for it in shown]
