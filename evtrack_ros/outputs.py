"""Writes results without putting an existing file at risk."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evtrack_ros.errors import EvtrackError


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once the block has succeeded.

    After a failure `path` is as it was. What had been written stays beside it, and the error says
    where. A device or a pipe is written to directly.
    """
    path = Path(path)
    if path.is_dir():
        raise EvtrackError(f"cannot write {path}: it is a folder")
    if path.exists() and not path.is_file():
        yield path
        return
    final = path.resolve()
    partial = final.with_name(f"{final.stem}.partial-{os.getpid()}{final.suffix}")
    try:
        partial.touch()
    except OSError as error:
        raise EvtrackError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield partial
    except BaseException as error:
        if not partial.exists() or not partial.stat().st_size:
            partial.unlink(missing_ok=True)
        elif isinstance(error, OSError | EvtrackError):
            raise EvtrackError(f"{error}; what was written of {path} is in {partial}") from error
        raise
    partial.replace(final)
