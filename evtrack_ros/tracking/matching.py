"""Shares out a window's detections among the objects that are followed."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import log

from evtrack_ros.detections import Detection, DetectionFrame
from evtrack_ros.tracking.association import assign
from evtrack_ros.tracking.followed import Followed
from evtrack_ros.tracking.rotor import is_beating

MARGIN_PX, MARGIN_SIGMAS = 3.0, 3.0  # boxes may be this far apart and still match
LOST_US = 100_000  # unmeasured for longer, a track is choosy about what it takes
CROWDED = 3.0  # and among this many leaves too
MAX_UNLIKE = 1.2  # the log of the ratio of events that a choosy track accepts
DOMINANCE = 2  # an object this many times the size of the others hides them

Costs = dict[tuple[int, int], float]


class Matching:
    """One window's detections, and which of them are still free."""

    def __init__(self, frame: DetectionFrame, gate_px: float) -> None:
        self._detections = sorted(map(Detection._make, frame.detections.tolist()))  # by x
        self._xs = [seen.x for seen in self._detections]
        self._widest = max([seen.width for seen in self._detections], default=0.0)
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
            for column in self._near(it, self._gate_px)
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
            if column in sharers:
                self._share(self._detections[column], [followed[row], *sharers[column]])
            else:
                followed[row].measure_box(self._detections[column], self._t_us, self._window_us)

    def _near(self, it: Followed, reach_px: float) -> range:
        x = it.motion.position.real
        reach_px += abs(it.motion.velocity.real) * self._window_us * 1e-6
        return range(bisect_left(self._xs, x - reach_px), bisect_right(self._xs, x + reach_px))

    def _add_costs(self, costs: Costs, row: int, it: Followed) -> None:
        shape, lost = it.shape, self._disturbed or self._t_us - it.life.measured_us > LOST_US
        margin = min(MARGIN_PX + MARGIN_SIGMAS * it.motion.position_variance**0.5, self._gate_px)
        if lost or it.latest.crowd > CROWDED / 2:
            margin = min(margin, MARGIN_PX + shape.size / 2)
        y, reach_y = (
            it.motion.position.imag,
            shape.height / 2 + margin + abs(it.motion.velocity.imag) * self._window_us * 1e-6,
        )
        for column in self._near(it, shape.width / 2 + self._widest + margin):
            seen = self._detections[column]
            if abs(seen.y - y) > reach_y + seen.height or column in self._taken:
                continue
            residual = it.residual(seen)
            if not _overlaps(residual, seen, shape.width / 2 + margin, shape.height / 2 + margin):
                continue
            unlike = log((seen.events + 3) / (shape.events + 3))
            if seen.width + seen.height > 6 * shape.size + 60 or (
                (lost or seen.crowd > CROWDED) and not _convinces(it, seen, unlike, lost)
            ):
                continue
            if it.cruising and unlike < -2 * MAX_UNLIKE:
                continue
            distance = abs(residual) / (shape.size / 2 + margin)
            resized = log((seen.width + seen.height + 4) / (shape.width + shape.height + 4))
            looks = (abs(unlike) + abs(resized)) / 2 + it.rotor.mismatch(seen)
            costs[row, column] = distance + looks + lost

    def _settle_rest(
        self, costs: Costs, matched: dict[int, int], followed: Sequence[Followed]
    ) -> dict[int, list[Followed]]:
        """Join spare detections to the objects they lie in, and spare tracks to theirs."""
        sharers: dict[int, list[Followed]] = {}
        placed, owned = set(matched), set(matched.values())
        for row, column in sorted(costs, key=costs.__getitem__):
            it, seen = followed[row], self._detections[column]
            if row in matched and column not in self._taken and _is_piece(it, seen):
                self._detections[matched[row]] = self._detections[matched[row]].joined(seen)
                self._taken.add(column)
            elif (
                row not in placed
                and column in owned
                and it.life.id
                and self._t_us - it.life.measured_us <= LOST_US
                and _overlaps(it.residual(seen), seen, MARGIN_PX, MARGIN_PX)
            ):
                sharers.setdefault(column, []).append(it)
                placed.add(row)
        return sharers

    def _share(self, seen: Detection, sharers: list[Followed]) -> None:
        """Each edge of a box that covers several objects measures the one that lies outermost."""
        largest = max(sharers, key=lambda it: it.shape.size)
        if all(it is largest or DOMINANCE * it.shape.size < largest.shape.size for it in sharers):
            largest.measure_box(seen, self._t_us, self._window_us)
            return
        to_middle = seen.middle - complex(seen.x, seen.y)
        middles = [it.shape.offset - it.residual(seen) - to_middle for it in sharers]
        across = _pulls(seen.width, [at.real for at in middles], [it.shape.width for it in sharers])
        down = _pulls(seen.height, [at.imag for at in middles], [it.shape.height for it in sharers])
        for it, x, y in zip(sharers, across, down, strict=True):
            it.measure_shared(complex(x, y), seen.age_us, self._t_us, self._window_us)


def _pulls(length: float, middles: list[float], sizes: list[float]) -> list[float]:
    """How far each of several spans must move for them to fill a length that is centred on 0."""
    low_gaps = [(length - size) / 2 + at for at, size in zip(middles, sizes, strict=True)]
    high_gaps = [(length - size) / 2 - at for at, size in zip(middles, sizes, strict=True)]
    lowest, highest = max(min(low_gaps), 0), max(min(high_gaps), 0)
    pulls = []
    for low, high in zip(low_gaps, high_gaps, strict=True):
        edges = [-low] * (low <= lowest) + [high] * (high <= highest)
        pulls.append(sum(edges) / max(len(edges), 1))
    return pulls


def _overlaps(residual: complex, seen: Detection, reach_x: float, reach_y: float) -> bool:
    """Whether a detection's box comes within this reach of the prediction."""
    left, top = seen.left - seen.x + residual.real, seen.top - seen.y + residual.imag
    return -reach_x - seen.width < left < reach_x and -reach_y - seen.height < top < reach_y


def _convinces(it: Followed, seen: Detection, unlike: float, lost: bool) -> bool:
    if not lost:
        return -MAX_UNLIKE < unlike < 2 * MAX_UNLIKE or (it.rotor.is_drone and is_beating(seen))
    return abs(unlike) < MAX_UNLIKE and (
        seen.crowd <= CROWDED or (it.rotor.is_drone and is_beating(seen))
    )


def _is_piece(it: Followed, seen: Detection) -> bool:
    residual = it.residual(seen)
    return (
        abs(residual.real) < it.shape.width / 2 + MARGIN_PX
        and abs(residual.imag) < it.shape.height / 2 + MARGIN_PX
        and not (it.rotor.is_drone and seen.crowd > CROWDED and not seen.periods)
    )
