"""Settings of the fusion of several cameras."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class FusionSettings(Group):
    """How tracks become 3D tracks."""
