"""Settings of the tracker."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group, setting

LONGEST_US = 10_000_000


@dataclass(frozen=True)
class TrackingSettings(Group):
    """How detections become tracks."""

    tracker: str = setting(
        "score",
        "Follow spots of events by one track score, or points as the published method does.",
        choices=("score", "baseline"),
    )
    model: str = setting(
        "", "score: a file from `evtrack train`, to tell objects from scenery. Empty: our own."
    )
    confirm_score: float = setting(
        10.0,
        "score: the log-likelihood ratio that confirms a track. Lower is sooner, and takes longer.",
        low=1,
        high=1000,
        live=True,
    )
    report_chance: float = setting(
        0.7,
        "score: a track is reported once it is this likely to be no scenery. 0: every track.",
        low=0,
        high=0.999_999,
        live=True,
    )
    agility_px_s2: float = setting(
        60.0,
        "score: a calm target's acceleration. Higher follows sooner and shakes more.",
        unit="px/s^2",
        low=0.1,
        high=1e9,
        live=True,
    )
    memory_us: int = setting(
        5_000_000,
        "score: an object that is seen again within this time gets its identity back.",
        unit="us",
        low=0,
        high=60_000_000,
        live=True,
    )
    velocity_blend: float = setting(
        0.3, "baseline: the share of each new estimate in the velocity.", low=0, high=1, live=True
    )
    gate_px: float = setting(
        100.0,
        "baseline: a detection this far from a track's prediction is never matched to it.",
        unit="px",
        low=1,
        high=10_000,
        live=True,
    )
    confirm_hits: int = setting(
        3, "baseline: detections that confirm a track.", low=1, high=1000, live=True
    )
    coast_us: int = setting(
        1_300_000,
        "A track is not reported once it has gone unmeasured for longer than this.",
        unit="us",
        low=0,
        high=LONGEST_US,
        live=True,
    )
    primary_hold_us: int = setting(
        1_000_000,
        "How long a rival must be twice as strong to become primary; half that if four times. "
        "0: the strongest of each window.",
        unit="us",
        low=0,
        high=3_600_000_000,
        live=True,
    )
    max_tracks: int = setting(
        1024,
        "All that is followed, scenery too. Beyond it the weakest wait, and are counted.",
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
