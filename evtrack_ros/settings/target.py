"""Settings of the target."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group, setting


@dataclass(frozen=True)
class TargetSettings(Group):
    """Which track autonomy stacks are given, and what is known of its size."""

    drones_only: bool = setting(False, "Only a track labelled drone can be the target.", live=True)
    lock_required: bool = setting(
        False,
        "Only a locked track can be the target, so that the primary one never takes its place, "
        "even after the tracker is restarted.",
        live=True,
    )
    target_size_m: float = setting(
        0.0,
        "The target's width from rotor tip to rotor tip. With a lens and a mounting pose it gives "
        "target/pose. 0 means unknown.",
        unit="m",
        low=0,
        high=100,
        live=True,
    )
    target_size_tolerance: float = setting(
        0.2,
        "Standard deviation of the width that the camera sees, as a share of target_size_m. A "
        "quadcopter is 1.4 times as wide across its corners as across its sides.",
        low=0.01,
        high=1,
        live=True,
    )
