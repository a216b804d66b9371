"""How a setting is declared and checked."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, get_args, get_type_hints

from evtrack_ros.errors import EvtrackError

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Setting:
    """One setting's description. A list's range applies to each of its items."""

    name: str
    kind: type
    is_list: bool
    default: Any
    help: str
    unit: str
    low: float
    high: float
    choices: tuple[str, ...]
    live: bool  # may change while a node runs

    def checked(self, value: object) -> Any:
        """Return the value as this setting's type, or raise an error that names the setting."""
        if not self.is_list:
            return self._checked_item(value)
        if not isinstance(value, list | tuple):
            raise EvtrackError(f"setting {self.name} must be a list, not {value!r}")
        return tuple(self._checked_item(item) for item in value)

    def _checked_item(self, value: Any) -> Any:
        if self.kind in (int, float) and isinstance(value, str):
            with suppress(ValueError):  # YAML takes 1e6 for text
                value = float(value)
        if self.kind is str and isinstance(value, bool) and "on" in self.choices:
            value = "on" if value else "off"  # YAML takes these words for true and false
        elif self.kind is float and type(value) is int:
            value = float(value)
        elif self.kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, self.kind) or isinstance(value, bool) != (self.kind is bool):
            wanted = _KIND_NAMES[self.kind]
        elif self.choices and value not in self.choices:
            wanted = "one of " + ", ".join(map(repr, self.choices))
        elif isinstance(value, int | float) and not self.low <= value <= self.high:
            wanted = f"from {self.low:.10g} to {self.high:.10g} {self.unit}".rstrip()
        else:
            return value
        raise EvtrackError(f"setting {self.name} must be {wanted}, not {value!r}")


def setting(
    default: Any,
    help: str,
    *,
    unit: str = "",
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    """Declare a field of a `Group`: a bool, int, float or str, or a tuple of one of them."""
    about = {"help": help, "unit": unit, "low": low, "high": high, "choices": choices, "live": live}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Group:
    """The settings of one stage, checked when they are made. Names are unique across groups."""

    def __post_init__(self) -> None:
        for name, described in self.schema().items():
            object.__setattr__(self, name, described.checked(getattr(self, name)))

    @classmethod
    @cache
    def schema(cls) -> dict[str, Setting]:
        """Describe each setting, by name."""
        hints, described = get_type_hints(cls), {}
        for item in fields(cls):
            inner = get_args(hints[item.name])
            kind = inner[0] if inner else hints[item.name]
            described[item.name] = Setting(
                item.name, kind, bool(inner), item.default, **item.metadata
            )
        return described
