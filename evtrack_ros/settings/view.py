"""Settings of the pictures."""

from dataclasses import dataclass

from evtrack_ros.settings.schema import Group, setting


@dataclass(frozen=True)
class ViewSettings(Group):
    """What the viewer and the film draw."""

    picture_rate_hz: float = setting(
        25.0,
        "Pictures a second, from the viewer and in a film.",
        unit="Hz",
        low=1,
        high=120,
        live=True,
    )
    picture_span_us: int = setting(
        50_000,
        "How long an event stays in the picture. Raise it to see a faint scene.",
        unit="us",
        low=100,
        high=10_000_000,
        live=True,
    )
    picture_events: int = setting(
        50_000,
        "A picture shows at most this many events, the latest.",
        low=100,
        high=2_000_000,
        live=True,
    )
    trail_s: float = setting(
        2.0, "How far back a track's trail reaches.", unit="s", low=0, high=60, live=True
    )
    jpeg_quality: int = setting(
        60, "Quality of image/compressed. Lower it for a slow link.", low=1, high=95, live=True
    )
    video_speed: float = setting(
        1.0, "Seconds of the run in one second of film. Below 1 is slow motion.", low=1e-4, high=1e4
    )
