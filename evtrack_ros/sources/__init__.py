"""Reads events from files, bags, cameras and the simulator, without ROS.

A reader decodes one format into runs of events (reader.py), the timeline puts their times in order
(timeline.py), and a Source hands them on as batches (source.py). Readers that need a library are
imported only when they are used.
"""

from __future__ import annotations

from pathlib import Path

from evtrack_ros.errors import EvtrackError
from evtrack_ros.settings.source import SourceSettings
from evtrack_ros.sources import recordings
from evtrack_ros.sources.reader import Counts, Reader
from evtrack_ros.sources.source import Source

__all__ = ["Counts", "Source", "open_source"]


def open_source(settings: SourceSettings) -> Source:
    """Open what `settings.source` names: a file, a bag, camera[:SERIAL] or sim[:SCENE]."""
    kind, _, name = settings.source.partition(":")
    if kind == "topic":
        raise EvtrackError(
            f"a topic needs ROS: run `ros2 launch evtrack_ros track.launch.py source:=topic:{name}`"
        )
    if kind == "sim":
        from evtrack_ros.sources.scene import SimulatedScene

        return Source(SimulatedScene(name), settings)
    if not settings.source:
        raise EvtrackError(
            "the source is empty: give a file, a bag, camera[:SERIAL] or sim[:SCENE]"
        )
    try:
        return Source(_file_reader(Path(settings.source).expanduser(), settings), settings)
    except OSError as error:
        raise EvtrackError(f"cannot read {settings.source}: {error.strerror or error}") from error


def _file_reader(path: Path, settings: SourceSettings) -> Reader:
    """Choose a reader by what the file holds, whatever it is called."""
    with path.open("rb") as file:
        head = file.read(recordings.MAX_HEADER_BYTES)
    if not head:
        raise EvtrackError(f"{path} is empty")
    if head.startswith(b"Event Stream"):
        return recordings.open_event_stream(path, head)
    if head.startswith(b"#!AER-DAT"):
        return recordings.AedatFile(path, head)
    if head.startswith(b"%"):
        return recordings.open_prophesee(path, head)
    raise EvtrackError(f"{path} is not an event recording")
