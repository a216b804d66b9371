"""Two cameras' tracks of three drones, fused into 3D tracks."""

from __future__ import annotations

from collections import deque

from benchmarks import inputs
from benchmarks.harness import best_seconds, print_table
from evtrack_ros.fusion import fuse
from evtrack_ros.simulation import open_flight
from evtrack_ros.simulation.oracle import oracle_tracks


def fusing(seconds: int) -> dict[str, object]:
    """No peer does this, so the ratio is to real time."""
    flight = open_flight(f"stereo:{inputs.seed()}:{seconds}")
    streams = {name: oracle_tracks(scene) for name, scene in flight.scenes.items()}
    ours_s = best_seconds(lambda: deque(fuse(flight.rig, streams), maxlen=0))
    windows = max(map(len, streams.values()))
    return {"s": seconds, "us a window": 1e6 * ours_s / windows, "x real time": seconds / ours_s}


def main() -> None:
    """Print the table."""
    print_table("Fusion", map(fusing, (3, 30)))
