"""Shares out a window's detections among the objects that are followed."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from evtrack_ros.detections import Detection, DetectionFrame
from evtrack_ros.tracking import likeness
from evtrack_ros.tracking.association import assign
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.sharing import share

LOST_US = 100_000  # unmeasured for longer, a track is choosy about what it takes

Costs = dict[tuple[int, int], float]


class Matching:
    """One window's detections, and which of them are still free."""

    def __init__(self, frame: DetectionFrame, gate_px: float) -> None:
        self._detections = sorted(map(Detection._make, frame.detections.tolist()))  # by x
        self._xs = [seen.x for seen in self._detections]
        self._widest_px = max([seen.width for seen in self._detections])
        self._taken: set[int] = set()
        self._disturbed = frame.disturbed
        self._t_us, self._window_us, self._gate_px = frame.t_us, frame.window_us, gate_px

    def free(self) -> list[Detection]:
        """The detections that nothing has taken."""
        return [seen for at, seen in enumerate(self._detections) if at not in self._taken]

    def match_points(self, followed: Sequence[Followed]) -> None:
        """Give each object at most one detection, by distance alone."""
        costs = {
            (row, column): distance
            for row, it in enumerate(followed)
            for column in self._near(
                it, self._gate_px + abs(it.motion.velocity) * self._window_us * 1e-6
            )
            if (distance := abs(it.residual(self._detections[column]))) < self._gate_px
        }
        for row, column in assign(costs).items():
            followed[row].measure_point(self._detections[column], self._t_us, self._window_us)
            self._taken.add(column)

    def match_boxes(self, followed: Sequence[Followed]) -> None:
        """Match by overlap and likeness. An object may come in pieces, or share a detection."""
        if not followed or len(self._taken) == len(self._detections):
            return
        costs: Costs = {}
        for row, it in enumerate(followed):
            self._add_costs(costs, row, it)
        matched = assign(costs)
        self._taken.update(matched.values())
        sharers = self._settle_rest(costs, matched, followed) if len(costs) > len(matched) else {}
        for row, column in matched.items():
            seen = self._detections[column]
            if column in sharers:
                share(seen, [followed[row], *sharers[column]], self._t_us, self._window_us)
            else:
                followed[row].measure_box(seen, self._t_us, self._window_us)

    def _near(self, it: Followed, reach_px: float) -> range:
        x = it.motion.position.real
        return range(bisect_left(self._xs, x - reach_px), bisect_right(self._xs, x + reach_px))

    def _add_costs(self, costs: Costs, row: int, it: Followed) -> None:
        choosy = self._disturbed or self._is_lost(it)
        margin = min(likeness.margin_px(it, choosy), self._gate_px)
        x, y = it.motion.position.real, it.motion.position.imag
        flown_px = abs(it.motion.velocity) * self._window_us * 1e-6
        reach_px = it.shape.size / 2 + margin + flown_px
        for column in self._near(it, reach_px + self._widest_px):
            seen = self._detections[column]
            if (
                abs(seen.y - y) < reach_px + seen.height
                and abs(seen.x - x) < reach_px + seen.width
                and column not in self._taken
            ):
                cost = likeness.cost(it, seen, margin, choosy)
                if cost is not None:
                    costs[row, column] = cost

    def _is_lost(self, it: Followed) -> bool:
        return self._t_us - it.life.measured_us > LOST_US

    def _settle_rest(
        self, costs: Costs, matched: dict[int, int], followed: Sequence[Followed]
    ) -> dict[int, list[Followed]]:
        """Join spare detections to the objects they lie in, and spare tracks to theirs."""
        sharers: dict[int, list[Followed]] = {}
        placed, owned = set(matched), set(matched.values())
        for row, column in sorted(costs, key=costs.__getitem__):
            it, seen = followed[row], self._detections[column]
            if row in matched and column not in self._taken and likeness.is_piece(it, seen):
                self._detections[matched[row]] = self._detections[matched[row]].joined(seen)
                self._taken.add(column)
            elif (
                row not in placed
                and column in owned
                and it.life.id
                and not self._is_lost(it)
                and likeness.lies_in(it, seen)
            ):
                sharers.setdefault(column, []).append(it)
                placed.add(row)
        return sharers
