"""How the tracker's per-track code is compiled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def allocating(function: F) -> F:
    """Mark a function for Numba. A division by zero gives infinity, as in NumPy."""
    return cast(F, njit(error_model="numpy")(function))


def compiled(function: F) -> F:
    """The same for one that makes no array, and so need not count references to any."""
    options: dict[str, Any] = {"_nrt": False, "forceinline": True}
    return cast(F, njit(error_model="numpy", **options)(function))


@compiled
def weight(elapsed_s: float, memory_s: float) -> float:
    """The weight of a new value in a running mean."""
    return elapsed_s / (memory_s + elapsed_s)


@compiled
def dot(a: complex, b: complex) -> float:
    """The scalar product of two points x + iy."""
    return a.real * b.real + a.imag * b.imag


@compiled
def norm(a: complex) -> float:
    """The length of a point. `abs` guards against overflow, which takes five times as long."""
    return float(dot(a, a) ** 0.5)
