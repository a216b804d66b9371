"""Loads what was compiled at installation. ctypes releases the GIL for the length of each call."""

import ctypes
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

import evtrack_ros
from evtrack_ros.errors import EvtrackError

REBUILD = "run `pip install .` or `colcon build`"


def _find(name: str, beside: str) -> ModuleSpec:
    folders = [str(Path(package, Path(beside).parent.name)) for package in evtrack_ros.__path__]
    if spec := PathFinder.find_spec(name, folders):
        return spec
    raise EvtrackError(f"{name} is not built: {REBUILD}")


def load_library(name: str, beside: str) -> ctypes.CDLL:
    """Load the C library that was built into the subpackage of the module file `beside`."""
    return ctypes.CDLL(_find(name, beside).origin)


def load_module(name: str, beside: str) -> ModuleType:
    """The same for an extension module."""
    return module_from_spec(_find(name, beside))
