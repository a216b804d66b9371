"""Works out what the columns of a table or an array mean, or asks."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evtrack_ros.errors import EvtrackError
from evtrack_ros.events import MAX_SENSOR_PX
from evtrack_ros.settings.source import SourceSettings
from evtrack_ros.sources.decoding import MAX_TIME_US, runs_from_columns
from evtrack_ros.sources.reader import UTC_RANGE_US, Run

logger = logging.getLogger(__name__)

Column = NDArray[Any]
ROLES = "txyp"
NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
ASK_FOR_ORDER = "give the setting columns, as in --set columns=t,x,y,p"
_NAMES = {
    "t": ("t", "ts", "time", "times", "timestamp", "timestamps", "stamp"),
    "x": ("x", "xs", "col", "column"),
    "y": ("y", "ys", "row"),
    "p": ("p", "ps", "pol", "polarity", "polarities", "on", "sign", "is_increase"),
}
_UNITS = {
    "s": ("s", "sec", "secs", "second", "seconds"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "us": ("us", "μs", "usec", "micros", "microseconds"),
    "ns": ("ns", "nsec", "nanos", "nanoseconds"),
}
_CUSTOMARY_ORDERS = ("txyp", "xypt", "xytp")
_SORTED_SHARE = 0.95  # of steps that must not go back, for a column to be time
# Cameras give from noise alone to start-up bursts; a rate beyond that means another unit.
_PLAUSIBLE_EVENTS_PER_S = (100, 40e6)
_EVENTS_TO_JUDGE = 100


class BadRowError(ValueError):
    """A row cannot be an event. The arguments are its index and what is wrong."""


class Layout(NamedTuple):
    """Where t, x, y and p are among the columns, and the unit that the time's name gives."""

    indexes: tuple[int, ...]
    unit: str = ""


def named_layout(names: Sequence[str]) -> Layout | None:
    """Read column names such as `Timestamp (us)`, `x`, `t_s`; None unless all four are there."""
    found: dict[str, list[int]] = {role: [] for role in ROLES}
    unit = ""
    for index, name in enumerate(names):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
        words = re.findall(r"[^\W_]+", spaced.replace("time stamp", "timestamp"))
        first = next((word for word in words if word not in ("event", "events", "pixel")), "")
        for role, known in _NAMES.items():
            if first in known or "_".join(words) in known:
                found[role].append(index)
                if role == "t":
                    unit = next((u for u, spelt in _UNITS.items() if words[-1] in spelt), "")
    if any(len(indexes) != 1 for indexes in found.values()):
        return None
    return Layout(tuple(found[role][0] for role in ROLES), unit)


def given_layout(settings: SourceSettings, count: int) -> Layout | None:
    """Return the order that the setting `columns` gives, if any."""
    if not settings.columns:
        return None
    names = re.split(r"[,;\s]+", settings.columns.strip("[] "))
    layout = named_layout(names if len(names) > 1 else list(names[0]))
    if not layout or max(layout.indexes) >= count:
        raise EvtrackError(
            f"setting columns must name t, x, y and p once each among the {count} columns of "
            f"{settings.source}, as in x,y,p,t; not {settings.columns!r}"
        )
    return layout


def inferred_layout(sample: Sequence[Column], source: str) -> Layout:
    """Choose among the customary orders, where the values fit only one."""
    fitting = [order for order in _CUSTOMARY_ORDERS if len(sample) == 4 and _fits(order, sample)]
    if len(fitting) != 1:
        raise EvtrackError(
            f"{source} does not name its {len(sample)} columns, and their values do not settle "
            f"the order: {ASK_FOR_ORDER}"
        )
    logger.warning("%s does not name its columns: read them as %s", source, ",".join(fitting[0]))
    return Layout(tuple(fitting[0].index(role) for role in ROLES))


def _fits(order: str, sample: Sequence[Column]) -> bool:
    t, x, y, p = (sample[order.index(role)] for role in ROLES)
    is_sorted = len(t) < 2 or np.mean(t[1:] >= t[:-1]) >= _SORTED_SHARE
    is_place = all(((it >= 0) & (it < MAX_SENSOR_PX)).all() for it in (x, y))
    return bool(is_sorted and is_place and np.isin(p, (-1, 0, 1)).all())


def time_unit(t: Column, stated: str, source: str) -> str:
    """Return the unit of a sample of times, and refuse one that is reversed or shuffled."""
    t = t[np.isfinite(t)]
    falls, rises = np.count_nonzero(t[1:] < t[:-1]), np.count_nonzero(t[1:] > t[:-1])
    if falls > max(1, rises / 2) and np.ptp(t) / 2 < (np.maximum.accumulate(t) - t).max():
        raise EvtrackError(f"{source} is not in the order of time: sort it by t")
    return stated or _inferred_unit(t, source)


def _inferred_unit(t: Column, source: str) -> str:
    """Take whole numbers as microseconds and fractions as seconds, unless the values object."""
    if not len(t):
        return "us"
    unit = "s" if (t % 1).any() else "us"
    dated = [name for name, ns in NS_PER_UNIT.items() if int(t[0]) * ns // 1000 in UTC_RANGE_US]
    if dated and dated != ["s"]:  # whole numbers near 1.6e9 may be 27 minutes in microseconds
        unit = dated[0]
    if unit not in dated and len(t) >= _EVENTS_TO_JUDGE and not _is_plausible(t, unit):
        raise EvtrackError(
            f"{source} does not state its time unit, and its values do not settle it: "
            "give the setting time_unit (s, ms, us or ns), as in --set time_unit=us"
        )
    logger.warning("%s does not state its time unit: read it as %s", source, unit)
    return unit


def _is_plausible(t: Column, unit: str) -> bool:
    t_us = np.rint(t.astype(float) * NS_PER_UNIT[unit] / 1000)
    steps_us = np.diff(np.unique(t_us))
    if not len(steps_us):
        return True
    # Whole milliseconds, unless evenly spaced as a simulator's frames are, suggest a finer unit.
    is_coarse = (
        len(steps_us) >= _EVENTS_TO_JUDGE and not (steps_us % 1000).any() and np.ptp(steps_us)
    )
    span_us = np.ptp(np.percentile(t_us, [10, 90])) / 0.8  # unmoved by a stray time
    slowest, fastest = _PLAUSIBLE_EVENTS_PER_S
    return bool(not is_coarse and slowest * span_us <= len(t) * 1e6 <= fastest * span_us)


def checked_runs(columns: Sequence[Column], unit: str, offset_us: int = 0) -> Iterator[Run]:
    """Turn the columns t, x, y, p into runs, refusing values that no event has."""
    t, x, y, p = columns = [np.ascontiguousarray(it) for it in columns]
    if not len(t):
        return iter(())
    latest = MAX_TIME_US // 2 * 1000 // NS_PER_UNIT[unit]
    limits = ((-latest, latest), (0, MAX_SENSOR_PX - 1), (0, MAX_SENSOR_PX - 1), (-1, 1))
    for role, values, (low, high) in zip(ROLES, columns, limits, strict=True):
        if not low <= values.min().item() <= values.max().item() <= high:
            row = int(np.argmin((values.astype(float) >= low) & (values.astype(float) <= high)))
            wanted = "a time" if role == "t" else f"from {low} to {high}"
            raise BadRowError(row, f"{role} is {values[row]:g}, which is not {wanted}")
    if t.dtype.kind == "f":
        t = np.rint(t.astype(float) * (NS_PER_UNIT[unit] / 1000))
    elif unit != "us":
        t = t.astype(np.int64)
        t = t // 1000 if unit == "ns" else t * (NS_PER_UNIT[unit] // 1000)
    x, y = (np.rint(it) if it.dtype.kind == "f" else it for it in (x, y))
    runs = runs_from_columns(t, x, y, p > 0)
    return (run._replace(start_us=run.start_us + offset_us) for run in runs)
