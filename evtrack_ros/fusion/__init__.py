"""Several cameras' tracks become 3D tracks in metres."""

from evtrack_ros.fusion.stage import Fusion, fuse
from evtrack_ros.fusion.tracks import Frame3D, Track3D

__all__ = ["Frame3D", "Fusion", "Track3D", "fuse"]
