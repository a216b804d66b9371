"""The error that users are meant to read."""

import importlib
from typing import Any


class EvtrackError(Exception):
    """Bad input or set-up. The message is one line that names the cause, and the fix if any."""


def require(module: str, extra: str) -> Any:
    """Import an optional library, or say which of our extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = f'run `pip install ".[{extra}]"` in the evtrack_ros folder'
        raise EvtrackError(f"this needs the library {module} ({error}): {fix}") from error
