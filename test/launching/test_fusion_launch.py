import math

import pytest

from evtrack_ros.cli import main
from evtrack_ros.simulation import open_flight


def test_recordings_are_fused_and_the_launch_ends(ros2, watcher, tmp_path):
    from evtrack_ros.msg import Track3DArray

    assert main(["simulate", "stereo:0:2", "--output", str(tmp_path / "a.raw")]) == 0
    arrays = []
    watcher.node.create_subscription(Track3DArray, "tracks3d", arrays.append, 1000)
    arguments = ["rig:=a.rig.yaml", "sources:=a-left.raw,a-right.raw", "fusion_clock:=sensors"]
    arguments += [f"namespace:={watcher.namespace}"]
    command = ros2("launch", "evtrack_ros", "fusion.launch.py", *arguments)
    watcher.until(lambda: arrays and arrays[-1].last)
    assert command.finish() == 0
    array = arrays[-10]
    found = sorted((it.position.x, it.position.y, it.position.z) for it in array.tracks)
    true = sorted(row[2:5] for row in open_flight("stereo").truth([array.t_us]).tolist())
    assert list(map(math.dist, found, true)) == pytest.approx([0, 0, 0], abs=0.6)
