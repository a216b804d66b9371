"""Settings of the tracker."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group, setting

LONGEST_US = 10_000_000


@dataclass(frozen=True)
class TrackingSettings(Group):
    """How detections become tracks."""

    motion_model: str = setting(
        "kalman",
        "A Kalman filter that adapts to turns, or a smoothed difference of positions.",
        choices=("kalman", "smoothed"),
    )
    agility_px_s2: float = setting(
        60.0,
        "kalman: a calm target's acceleration. Higher follows sooner and shakes more.",
        unit="px/s^2",
        low=0.1,
        high=1e9,
        live=True,
    )
    max_speed_px_s: float = setting(
        2000.0,
        "kalman: the speed at which a point-like newcomer is still picked up.",
        unit="px/s",
        low=1,
        high=1e6,
        live=True,
    )
    velocity_blend: float = setting(
        0.3, "smoothed: the share of each new estimate in the velocity.", low=0, high=1, live=True
    )
    gate_px: float = setting(
        100.0,
        "A detection farther than this from a track's prediction is never matched to it.",
        unit="px",
        low=1,
        high=10_000,
        live=True,
    )
    use_extents: bool = setting(
        True,
        "Treat objects as boxes that can split, overlap, hide and leave, rather than as points.",
    )
    confirm_hits: int = setting(
        3, "Detections that a candidate needs to become a track.", low=1, high=1000, live=True
    )
    ignore_rain: bool = setting(
        True, "Start no tracks on thin streaks that fall fast and steeply.", live=True
    )
    min_travel_px: float = setting(
        12.0,
        "How far a candidate without rotors must travel in open sky; more among clutter. "
        "0: confirm everything.",
        unit="px",
        low=0,
        high=1000,
        live=True,
    )
    coast_us: int = setting(
        1_300_000,
        "A track ends once it has gone unmeasured for longer than this.",
        unit="us",
        low=0,
        high=LONGEST_US,
        live=True,
    )
    candidate_coast_us: int = setting(
        40_000,
        "The same for a new candidate; an old one gets longer.",
        unit="us",
        low=0,
        high=LONGEST_US,
        live=True,
    )
    primary_hold_us: int = setting(
        1_000_000,
        "How long a rival must be clearly stronger to become primary. "
        "0: the strongest of each window.",
        unit="us",
        low=0,
        high=3_600_000_000,
        live=True,
    )
    max_tracks: int = setting(
        512,
        "Tracks and candidates together. When it is reached the weakest newcomers wait.",
        low=1,
        high=10_000,
        live=True,
    )
    publish_period_us: int = setting(
        0,
        "Publish `tracks` at most once in this much sensor time. 0: every window.",
        unit="us",
        low=0,
        high=LONGEST_US,
        live=True,
    )
