"""Settings of the tracker."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class TrackingSettings(Group):
    """How detections become tracks."""
