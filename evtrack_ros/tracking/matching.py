"""Shares out a window's detections among the objects that are followed."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import log

from evtrack_ros.detections import Detection
from evtrack_ros.settings.tracking import TrackingSettings
from evtrack_ros.tracking.association import assign
from evtrack_ros.tracking.followed import Followed

MARGIN_PX = 3.0
GATE_SIGMAS = 3.0
LOST_US = 100_000  # after this a track takes only detections that look like it
CROWDED = 4.0


class Matching:
    """One window's detections, and which of them are still free."""

    def __init__(
        self, detections: list[Detection], t_us: int, window_us: int, settings: TrackingSettings
    ) -> None:
        self._detections = sorted(detections)  # by x
        self._xs = [it.x for it in self._detections]
        self._widest = max((it.width for it in detections), default=0.0)
        self._taken: set[int] = set()
        self._t_us, self._window_us, self._settings = t_us, window_us, settings

    def free(self) -> list[Detection]:
        """The detections that nothing has taken."""
        return [it for at, it in enumerate(self._detections) if at not in self._taken]

    def match_points(self, followed: Sequence[Followed]) -> None:
        """Give each object at most one detection, by distance alone."""
        gate_px, costs = self._settings.gate_px, {}
        for row, it in enumerate(followed):
            for column, detection in self._near(
                it, gate_px + abs(it.motion.velocity) * self._window_us * 1e-6
            ):
                if (distance := abs(it.residual(detection))) < gate_px:
                    costs[row, column] = distance
        for row, column in assign(costs).items():
            followed[row].measure(self._detections[column], self._t_us, self._window_us)
            self._taken.add(column)

    def match_boxes(self, followed: Sequence[Followed]) -> None:
        """Match by overlap and likeness. An object may come in pieces, or share a detection."""
        costs: dict[tuple[int, int], float] = {}
        for row, it in enumerate(followed):
            self._add_costs(costs, row, it)
        if not costs:
            return
        matched = assign(costs)
        owner = {column: row for row, column in matched.items()}
        self._taken.update(owner)
        pieces: dict[int, Detection] = {}
        sharers: dict[int, list[Followed]] = {}
        if len(costs) > len(matched):
            for row, column in sorted(costs, key=costs.__getitem__):
                it, detection = followed[row], self._detections[column]
                if row in matched and column not in self._taken and _is_piece(it, detection):
                    whole = pieces.get(row) or self._detections[matched[row]]
                    pieces[row] = whole.joined(detection)
                    self._taken.add(column)
                elif (
                    row not in matched
                    and it.life.id
                    and column in owner
                    and _lies_in(it, detection)
                ):
                    sharers.setdefault(column, [followed[owner[column]]]).append(it)
                    matched[row] = -1
        for column, row in owner.items():
            detection = pieces.get(row) or self._detections[column]
            if column in sharers:
                self._share(detection, sharers[column])
            else:
                followed[row].measure(detection, self._t_us, self._window_us)

    def _near(self, it: Followed, reach_px: float) -> Iterator[tuple[int, Detection]]:
        x = it.motion.position.real
        for at in range(bisect_left(self._xs, x - reach_px), bisect_right(self._xs, x + reach_px)):
            if at not in self._taken:
                yield at, self._detections[at]

    def _add_costs(self, costs: dict[tuple[int, int], float], row: int, it: Followed) -> None:
        margin = min(
            MARGIN_PX + GATE_SIGMAS * it.motion.position_variance**0.5, self._settings.gate_px
        )
        lost = self._t_us - it.life.measured_us > LOST_US
        if lost:
            margin = min(margin, MARGIN_PX + it.size / 2)
        flown = abs(it.motion.velocity) * self._window_us * 1e-6
        for column, detection in self._near(it, it.width / 2 + self._widest + margin + flown):
            residual = it.residual(detection)
            apart = residual + detection.middle - complex(detection.x, detection.y)
            if (
                abs(apart.imag) > (it.height + detection.height) / 2 + margin
                or abs(apart.real) > (it.width + detection.width) / 2 + margin
            ):
                continue
            unlike = log((detection.events + 3) / (it.events + 3))
            if (lost or detection.crowd > CROWDED) and (
                abs(unlike) > 1.2 and not (unlike > 0 and _lies_in(it, detection) and not lost)
            ):
                continue
            if lost and detection.crowd > CROWDED and not (it.rotor.is_drone and detection.periods):
                continue
            costs[row, column] = abs(residual) / (it.size / 2 + margin) + 0.5 * abs(unlike) + lost

    def _share(self, detection: Detection, sharers: list[Followed]) -> None:
        """Each edge of a box that covers several objects measures the one that lies outermost."""
        age_s = detection.age_us * 1e-6
        middles = [
            it.motion.position - it.motion.velocity * age_s + it.box_offset for it in sharers
        ]
        across = _edge_residuals(
            detection.middle.real,
            detection.width,
            [(at.real, it.width) for at, it in zip(middles, sharers, strict=True)],
        )
        down = _edge_residuals(
            detection.middle.imag,
            detection.height,
            [(at.imag, it.height) for at, it in zip(middles, sharers, strict=True)],
        )
        for it, x, y in zip(sharers, across, down, strict=True):
            it.shared_us += self._window_us
            it.correct(complex(x, y), detection.age_us, 4 + (it.size / 6) ** 2, self._t_us)


def _edge_residuals(middle: float, length: float, spans: list[tuple[float, float]]) -> list[float]:
    """How far each span, a middle and a length, must move for them to fill the given one."""
    lows = [at - size / 2 - (middle - length / 2) for at, size in spans]
    highs = [middle + length / 2 - (at + size / 2) for at, size in spans]
    lowest, highest = min(lows), min(highs)
    residuals = []
    for low, high in zip(lows, highs, strict=True):
        pulls = [-low] * (low <= max(lowest, 0)) + [high] * (high <= max(highest, 0))
        residuals.append(sum(pulls) / len(pulls) if pulls else 0.0)
    return residuals


def _is_piece(it: Followed, detection: Detection) -> bool:
    residual = it.residual(detection)
    return (
        abs(residual.real) < it.width / 2 + MARGIN_PX
        and abs(residual.imag) < it.height / 2 + MARGIN_PX
        and not (it.rotor.is_drone and detection.crowd > CROWDED and not detection.periods)
    )


def _lies_in(it: Followed, detection: Detection) -> bool:
    apart = it.residual(detection) + detection.middle - complex(detection.x, detection.y)
    return (
        abs(apart.real) < detection.width / 2 + MARGIN_PX
        and abs(apart.imag) < detection.height / 2 + MARGIN_PX
    )
