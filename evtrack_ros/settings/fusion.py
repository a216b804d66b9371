"""Settings of the fusion of several cameras."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group, setting


@dataclass(frozen=True)
class FusionSettings(Group):
    """How tracks become 3D tracks."""

    rig: str = setting("", "The rig file, which names the cameras and gives their poses.")
    fusion_clock: str = setting(
        "stamps",
        "What aligns the cameras: their ROS stamps, or their sensor clocks less the rig's "
        "clock_offset_s, for wired-together cameras and for the recordings that gave the rig.",
        choices=("stamps", "sensors"),
    )
    fusion_period_us: int = setting(
        20_000, "How often 3D tracks are made.", unit="us", low=1000, high=1_000_000
    )
    camera_wait_us: int = setting(
        200_000,
        "A live camera that is further behind than this is left out until it catches up.",
        unit="us",
        low=0,
        high=5_000_000,
        live=True,
    )
    pairing_us: int = setting(
        200_000,
        "How long two cameras' tracks must agree, with no rival, to start a 3D track. "
        "Four times as long unless both are labelled drone.",
        unit="us",
        low=0,
        high=10_000_000,
        live=True,
    )
    fusion_coast_us: int = setting(
        3_000_000,
        "A 3D track ends once fewer than two cameras have measured it for this long.",
        unit="us",
        low=0,
        high=60_000_000,
        live=True,
    )
    agility_m_s: float = setting(
        2.0,
        "How much a target's velocity changes in a second. Higher follows faster and shakes more.",
        unit="m/s",
        low=0.01,
        high=1000,
        live=True,
    )
    aim_error_px: float = setting(
        1.0,
        "How far the rig file and the lens may be out, one sigma, when views are matched.",
        unit="px",
        low=0.01,
        high=100,
        live=True,
    )
