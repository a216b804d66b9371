"""What the film and the report share: a file that is completed however the run ends."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from evtrack_ros.events import EventBatch
from evtrack_ros.outputs import replacing
from evtrack_ros.tracks import TrackFrame

Self = TypeVar("Self", bound="RunOutput")


class RunOutput(ABC):
    """A context manager. Ctrl-C ends the run like its last batch; an error keeps the old file."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        self._closing = ExitStack()

    def __enter__(self: Self) -> Self:
        self._partial = self._closing.enter_context(replacing(self._path))
        self._closing.callback(self._finish)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._closing.close()
        else:
            self._closing.__exit__(kind, error, traceback)

    @abstractmethod
    def add(self, batch: EventBatch, frames: list[TrackFrame]) -> None:
        """Take a batch and the frames whose windows it closed."""

    @abstractmethod
    def _finish(self) -> None:
        """Complete the file at `self._partial`."""
