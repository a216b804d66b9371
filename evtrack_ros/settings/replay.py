"""Settings of the driver node."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class ReplaySettings(Group):
    """How events are paced and published."""
