"""Settings of the clustering stage."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group


@dataclass(frozen=True)
class ClusteringSettings(Group):
    """How events become detections."""
