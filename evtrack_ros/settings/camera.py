"""Settings of the camera's geometry."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class CameraSettings(Group):
    """The lens and the mounting."""
