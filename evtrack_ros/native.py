"""Loads the package's C libraries. ctypes releases the GIL for the length of each call."""

import ctypes
from contextlib import suppress
from pathlib import Path

import numpy as np

import evtrack_ros
from evtrack_ros.errors import EvtrackError


def load_library(name: str, beside: str) -> ctypes.CDLL:
    """Load the library that was built into the subpackage of the module file `beside`."""
    for package in evtrack_ros.__path__:
        with suppress(OSError):
            return np.ctypeslib.load_library(name, Path(package, Path(beside).parent.name))
    raise EvtrackError(f"{name} is not built: run `pip install .` or `colcon build`")
