"""Settings of the target."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class TargetSettings(Group):
    """Which track autonomy stacks are given."""
