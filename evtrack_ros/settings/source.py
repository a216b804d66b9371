"""Settings of the event source."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class SourceSettings(Group):
    """What to read, and how."""
