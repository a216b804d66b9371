"""Loads the package's C libraries. ctypes releases the GIL for the length of each call."""

import ctypes
from pathlib import Path

import numpy as np

from evtrack_ros.errors import EvtrackError


def load_library(name: str, beside: str) -> ctypes.CDLL:
    """Load the library that was built into the folder of the module file `beside`."""
    try:
        return np.ctypeslib.load_library(name, Path(beside).parent)
    except OSError as error:
        raise EvtrackError(f"{name} is not built: run `pip install .` or `colcon build`") from error
