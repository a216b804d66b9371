"""Fuse several cameras into 3D tracks. With no rig, two cameras and three drones are simulated.

Any setting may be given as `name:=value` too.
"""

from __future__ import annotations

import atexit
import os
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path, get_resources
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown, TimerAction
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from evtrack_ros.cli.options import settings_from
from evtrack_ros.errors import EvtrackError
from evtrack_ros.geometry.rig import Rig, RigCamera, read_rig, write_rig
from evtrack_ros.settings import Settings
from evtrack_ros.sources import open_source

ARGUMENTS = [
    ("rig", "", "The rig file. Without one, a simulated flight is shown."),
    ("sources", "", "One source for each camera, between commas, to run them on this machine."),
    ("profile", "", "The cameras' profile."),
    ("params_file", "", "A settings file, applied over the profile."),
    ("namespace", "", "The namespace of the fusion node, and so the one above the cameras'."),
    ("rviz", "false", "Open RViz."),
    ("use_sim_time", "false", "Take ROS time from /clock."),
]
DEMO_S = 30
START_S = 4.0  # for the processes to come up, so that recordings begin together
DRAIN_S = 1.0  # after the recordings' end, for the last tracks to be fused


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments; what runs depends on their values."""
    declared = [
        DeclareLaunchArgument(name, default_value=it, description=text)
        for name, it, text in ARGUMENTS
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])


def processes(context: LaunchContext) -> list[Action]:
    """Check the arguments, and list what to start."""
    given = {name: text for name, text in context.launch_configurations.items() if text}
    for name in given.keys() & {"rig", "params_file"}:  # no shell expands a ~ that follows :=
        given[name] = str(Path(given[name]).expanduser())
    rviz, use_sim_time = (flag(given, name) for name in ("rviz", "use_sim_time"))
    if rviz and "rviz2" not in get_resources("packages"):
        raise EvtrackError("rviz:=true needs the ROS package rviz2, which is not installed")
    names = given.keys() & Settings().schema()
    files = {name: given[name] for name in ("profile", "params_file") if name in given}
    assignments = [f"{name}={given[name]}" for name in names]
    settings = settings_from(
        Namespace(set=assignments, profile=files.get("profile"), params=files.get("params_file"))
    )
    values = (
        files | {name: settings.values()[name] for name in names} | {"use_sim_time": use_sim_time}
    )
    sources = [os.path.expanduser(it.strip()) for it in given.get("sources", "").split(",") if it]  # noqa: PTH111
    if not settings.fusion.rig and sources:
        raise EvtrackError("sources needs a rig: `evtrack calibrate` makes one")
    values["rig"], sources = (settings.fusion.rig, sources) if settings.fusion.rig else demo()
    rig, namespace = read_rig(values["rig"]), given.get("namespace", "").strip("/")

    actions = [node("fusion_node", namespace, values, on_exit=end_on_error)]
    if sources:
        actions += cameras(rig, sources, namespace, settings, values)
    if rviz:
        layout = get_package_share_path("evtrack_ros") / "config" / "fusion.rviz"
        options = {"package": "rviz2", "arguments": ["-d", str(layout), "-f", rig.frame_id]}
        actions.append(node("rviz2", namespace, {"use_sim_time": use_sim_time}, **options))
    return actions


def demo() -> tuple[str, list[str]]:
    """Return a simulated flight's rig file and sources."""
    from evtrack_ros.simulation import open_flight

    rig = open_flight("stereo").rig
    handle, path = tempfile.mkstemp(suffix=".rig.yaml")
    os.close(handle)
    atexit.register(Path(path).unlink)
    write_rig(rig, path)
    return path, [f"sim:stereo-{camera.name}:0:{DEMO_S}" for camera in rig.cameras]


def cameras(
    rig: Rig, sources: list[str], namespace: str, settings: Settings, values: dict[str, Any]
) -> list[Action]:
    """One pipeline for each camera. The launch ends when all their sources have."""
    if len(sources) != len(rig.cameras):
        names = ", ".join(camera.name for camera in rig.cameras)
        raise EvtrackError(f"sources must list one for each of {names}")
    if not settings.replay.rate:
        raise EvtrackError("rate:=0 would outrun the fusion node")
    running = [len(sources)]

    def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
        end_on_error(event, context)
        running[0] -= 1
        if running[0] or context.is_shutdown:
            return None
        return TimerAction(period=DRAIN_S, actions=[Shutdown(reason="the sources have ended")])

    begins_s = [0.0] * len(sources)
    if settings.fusion.fusion_clock == "sensors":
        begins_s = [first_s(settings, *it) for it in zip(rig.cameras, sources, strict=True)]
    start_s, actions = time.time() + START_S - min(begins_s), []
    for camera, source, begin_s in zip(rig.cameras, sources, begins_s, strict=True):
        own = {"source": source, "frame_id": camera.frame_id, "wait_for": ["fusion"]}
        own |= {name: it for name in ("fov_deg", "calibration") if (it := getattr(camera, name))}
        if not values["use_sim_time"]:
            own["start_time_s"] = start_s + begin_s
        actions.append(
            node("pipeline", f"{namespace}/{camera.name}", values | own, on_exit=on_exit)
        )
    return actions


def first_s(settings: Settings, camera: RigCamera, source: str) -> float:
    """When a recording begins, on the rig's clock."""
    if source.partition(":")[0] in ("camera", "topic"):
        return 0.0
    with open_source(settings.updated({"source": source}).source) as batches:
        return next(iter(batches)).start_us / 1e6 - camera.clock_offset_s


def node(executable: str, namespace: str, values: dict[str, Any], **options: Any) -> Action:
    """Describe a process. Text needs its type stated, or launch would read it as YAML."""
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in values.items()
    }
    options = {"package": "evtrack_ros", "output": "screen", "parameters": [parameters]} | options
    return Node(executable=executable, namespace=namespace.strip("/") or None, **options)


def flag(given: dict[str, str], name: str) -> bool:
    """Read an argument that is true or false."""
    text = given.get(name, "")
    if text.lower() not in ("true", "false", "1", "0"):
        raise EvtrackError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")


def end_on_error(event: ProcessExited, context: LaunchContext) -> None:
    """Fail the launch with a node that gives up. If one is killed, the others carry on."""
    if event.returncode > 0 and not context.is_shutdown:
        raise EvtrackError(f"{event.process_name} stopped: its message above says why")
