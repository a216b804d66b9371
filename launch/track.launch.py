"""Track the objects that one event camera sees. Any setting may be given as `name:=value` too."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_path, get_resources
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueCoroutine,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    TimerAction,
)
from launch.events import matches_action
from launch.events.process import ProcessExited, SignalProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from evtrack_ros.cli.options import settings_from
from evtrack_ros.errors import EvtrackError
from evtrack_ros.recording import Recording
from evtrack_ros.settings import PROFILES, ROS_PARAMETERS, Settings, read_yaml

CONFIG = get_package_share_path("evtrack_ros") / "config"
SCHEMA = Settings().schema()
# Name, default and help. An empty default leaves the value to params_file and the profile.
ARGUMENTS = [
    *((name, "", SCHEMA[name].help) for name in ("source", "rate", "loop", "calibration")),
    ("profile", "", f"One of {', '.join(PROFILES)}."),
    ("params_file", "", "A settings file or ROS parameter file, applied over the profile."),
    ("namespace", "", "The namespace of this camera's nodes and topics."),
    ("composed", "true", "Run driver, clustering and tracker in one process."),
    ("viewer", "true", "Run the node that draws `image` and `markers`."),
    ("rviz", "false", "Open RViz."),
    ("record", "", "Record the run as a bag in this folder."),
    ("use_sim_time", "false", "Take ROS time from /clock."),
]
PATHS = ("source", "calibration", "params_file", "record")
DRAIN_S = 1.0  # after the end of a recording, for the last messages to reach the recorder
DISK_CHECK_PERIOD_S = 0.1
log = get_logger("evtrack")


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments; what runs depends on their values."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, default, text in ARGUMENTS
    ]
    return LaunchDescription([*declared, *dds_profile(), OpaqueFunction(function=processes)])


def dds_profile() -> list[Action]:
    """Give Fast DDS room for large messages, unless the user has a profile of their own."""
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # old and new
    if any(name in os.environ for name in names):
        return []
    return [SetEnvironmentVariable(name, str(CONFIG / "fastdds.xml")) for name in names]


def processes(context: LaunchContext) -> list[Action]:
    """Check the arguments, and list what to start."""
    given = {name: text for name, text in context.launch_configurations.items() if text}
    # No shell expands a ~ that follows :=.
    given |= {name: os.path.expanduser(given[name]) for name in PATHS if name in given}  # noqa: PTH111
    composed, viewer, rviz = (flag(given, name) for name in ("composed", "viewer", "rviz"))
    if rviz and "rviz2" not in get_resources("packages"):
        raise EvtrackError("rviz:=true needs the ROS package rviz2, which is not installed")
    settings, parameters = read_settings(given)
    if settings.replay.rate == 0 and (not composed or "record" in given):
        raise EvtrackError(
            "rate:=0 would outrun other processes: it needs composed:=true, no record"
        )

    namespace = given.get("namespace", "")
    actions, consumers = (
        record(given["record"], namespace, settings) if "record" in given else ([], [])
    )
    drain_s = DRAIN_S if actions else 0.0
    if not composed:
        consumers += ["clustering", "tracker"]
    if consumers:
        parameters["wait_for"] = [*settings.replay.wait_for, *consumers]

    node = partial(Node, package="evtrack_ros", namespace=namespace or None, output="screen")
    node = partial(node, parameters=[parameters])
    # A camera has no end, so its driver was stopped by hand and may be started again.
    endless = settings.source.source.partition(":")[0] in ("camera", "topic")
    if composed or not endless or settings.source.end_s:
        on_source_exit = partial(end_with_source, drain_s=drain_s, alone=composed)
    else:
        on_source_exit = end_on_error
    actions.append(
        node(executable="pipeline" if composed else "driver_node", on_exit=on_source_exit)
    )
    if not composed:
        actions += [
            node(executable=f"{it}_node", on_exit=end_on_error) for it in ("clustering", "tracker")
        ]
    if viewer or rviz:
        actions.append(node(executable="viewer_node"))
    if rviz:
        options = ["-d", str(CONFIG / "track.rviz"), "-f", settings.replay.frame_id]
        clock = {"use_sim_time": parameters["use_sim_time"]}
        actions.append(
            node(package="rviz2", executable="rviz2", arguments=options, parameters=[clock])
        )
    return actions


def flag(given: dict[str, str], name: str) -> bool:
    """Read an argument that is true or false."""
    text = given.get(name, "")
    if text.lower() not in ("true", "false", "1", "0"):
        raise EvtrackError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")


def read_settings(given: dict[str, str]) -> tuple[Settings, dict[str, Any]]:
    """Check the settings once, here, and turn them into parameters for every node."""
    # A launch file that includes this one has arguments of its own, which are no misspellings.
    included = not any(Path(word).name == Path(__file__).name for word in sys.argv)
    ours = {name for name, _, _ in ARGUMENTS} | {"launch-prefix", "emulate_tty"}
    names = [name for name in given if name in SCHEMA or not (included or name in ours)]
    profile, params_file = given.get("profile"), given.get("params_file")
    assignments = [f"{name}={given[name]}" for name in names]
    settings = settings_from(Namespace(set=assignments, profile=profile, params=params_file))

    values = {name: settings.values()[name] for name in names}
    values |= {name: given[name] for name in ("profile", "params_file") if name in given}
    parameters = {"use_sim_time": False} | ros_parameters(
        read_yaml(params_file) if params_file else {}
    )
    parameters["use_sim_time"] |= flag(given, "use_sim_time")
    for name, value in values.items():  # without a type, launch would read text as YAML
        parameters[name] = (
            ParameterValue(value, value_type=str) if isinstance(value, str) else value
        )
    return settings, parameters


def ros_parameters(section: object) -> dict[str, Any]:
    """Pick out what a parameter file says to ROS itself. The nodes read the rest of it."""
    found: dict[str, Any] = {}
    for name, entry in section.items() if isinstance(section, dict) else ():
        for_ros = str(name).partition(".")[0] in ROS_PARAMETERS
        found |= flattened(name, entry) if for_ros else ros_parameters(entry)
    return found


def flattened(name: str, entry: object) -> dict[str, Any]:
    """Spell nested parameters with dots, so that those of several nodes can be merged."""
    if not isinstance(entry, dict):
        return {name: entry}
    return {k: v for key in entry for k, v in flattened(f"{name}.{key}", entry[key]).items()}


def end_on_error(event: ProcessExited, context: LaunchContext) -> None:
    """Fail the launch with a node that gives up. If one is killed, the others carry on."""
    if event.returncode > 0 and not context.is_shutdown:
        raise EvtrackError(f"{event.process_name} stopped: its message above says why")


def end_with_source(
    event: ProcessExited, context: LaunchContext, *, drain_s: float, alone: bool
) -> Action | None:
    """End the launch when the source has ended, or when nothing that tracks is left."""
    end_on_error(event, context)
    if context.is_shutdown:
        return None
    if event.returncode == 0:
        return TimerAction(period=drain_s, actions=[Shutdown(reason="the source has ended")])
    if alone:
        raise EvtrackError(f"{event.process_name} was killed")
    return None


def record(folder: str, namespace: str, settings: Settings) -> tuple[list[Action], list[str]]:
    """The actions that record, and the node to wait for. Neither, where recording cannot be."""
    try:
        if not shutil.which("ros2") or "rosbag2_storage_mcap" not in get_resources("packages"):
            raise EvtrackError("it needs the ROS packages ros2bag and rosbag2_storage_mcap")
        recording = Recording.prepare(Path(folder), namespace)
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", delete=False) as qos:
            qos.write(recording.qos_overrides())
    except (EvtrackError, OSError) as error:
        log.error(f"tracking without recording: {error}")
        return [], []

    def on_exit(_: ProcessExited, context: LaunchContext) -> None:
        Path(qos.name).unlink(missing_ok=True)
        if not context.is_shutdown:
            log.error("the recorder has stopped; tracking goes on")

    async def attend(context: LaunchContext) -> None:
        try:
            while not recording.folder.exists():  # rosbag2 insists on making the folder itself
                await asyncio.sleep(DISK_CHECK_PERIOD_S)
            recording.save_settings(settings)
            while recorder.return_code is None:
                recording.check_room()
                await asyncio.sleep(DISK_CHECK_PERIOD_S)
        except asyncio.CancelledError:
            pass  # the launch is ending; passing this on would make it abandon its processes
        except (EvtrackError, OSError) as error:
            log.error(f"closing the recording: {error}")
            stop = SignalProcess(
                signal_number=signal.SIGINT, process_matcher=matches_action(recorder)
            )
            await context.emit_event(stop)

    log.info(f"recording to {recording.folder}")
    command = recording.command(Path(qos.name))
    recorder = ExecuteProcess(cmd=command, name="recorder", output="screen", on_exit=on_exit)
    return [recorder, OpaqueCoroutine(coroutine=attend)], [recording.node_name]
