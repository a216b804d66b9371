"""What the clustering stage makes of events whose meaning is known by construction."""

import numpy as np
import pytest

from evtrack_ros import EventBatch, EvtrackError, load_settings
from evtrack_ros.clustering import Clusterer

SIZE = {"width": 640, "height": 480}


def batch_of(*parts, last=True):
    t_us, x, y, on = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(t_us, kind="stable")
    return EventBatch.from_arrays(t_us[order], x[order], y[order], on[order], **SIZE, last=last)


def process(*parts, **chosen):
    return Clusterer(load_settings(**chosen).clustering).process(batch_of(*parts))


def points(*events):
    return tuple(np.array(column) for column in zip(*events, strict=True))


def disc(x, y, radius, rate_hz, blades=2, seconds=0.2):
    """Each pixel goes dark and then bright once a period: in turn, or with no blades at once."""
    dx, dy = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    dx, dy = dx[np.hypot(dx, dy) <= radius], dy[np.hypot(dx, dy) <= radius]
    phase = blades * np.arctan2(dy, dx) / (2 * np.pi) % 1
    dark = (np.arange(int(seconds * rate_hz) - 1)[:, None] + phase).ravel()
    t_us = (np.concatenate([dark, dark + 0.3]) / rate_hz * 1e6).astype(int)
    on = np.arange(len(t_us)) >= len(dark)
    return t_us, np.resize(x + dx, len(t_us)), np.resize(y + dy, len(t_us)), on


def noise(rate_hz, seconds=0.5):
    rng, count = np.random.default_rng(1), int(rate_hz * 640 * 480 * seconds)
    return tuple(rng.integers(0, high, count) for high in (int(seconds * 1e6), 640, 480, 2))


def test_windows_end_on_multiples_of_their_length_and_empty_ones_are_reported():
    frames = process(points((123_456, 5, 5, 1), (150_000, 5, 5, 1)))
    assert [(frame.t_us, frame.counts.received, frame.last) for frame in frames] == [
        (130_000, 1, False),
        (140_000, 0, False),
        (150_000, 0, False),
        (160_000, 1, True),
    ]


def test_a_silence_of_an_hour_is_skipped_after_ten_seconds():
    frames = process(points((0, 5, 5, 1), (3_600_000_000, 5, 5, 1)))
    assert [frame.t_us for frame in frames[-2:]] == [10_020_000, 3_600_010_000]


def test_the_region_includes_its_edges_and_ignored_boxes_do_too():
    columns = (99, 100, 149, 150, 160, 161, 200, 201)
    (frame,) = process(
        points(*((0, x, 50, 1) for x in columns)),
        profile="baseline",
        min_events=1,
        group_radius_px=1,
        region=[100, 50, 200, 50],
        ignore_regions=[150, 0, 160, 50],
    )
    assert frame.detections["x"].tolist() == [100, 149, 161, 200]


def test_a_region_off_the_sensor_is_refused():
    with pytest.raises(EvtrackError, match="region lies outside the 640x480 sensor"):
        process(points((0, 1, 1, 1)), region=[700, 0, 800, 100])


def test_a_group_has_the_velocity_of_its_events():
    line = points(*((1000 * step, 100 + step, 300 - 2 * step, 1) for step in range(12)))
    (found,) = process(line, profile="baseline")[0].detections
    assert found[["vx", "vy", "age_us"]].tolist() == pytest.approx((1000, -2000, 50_000 - 5500))


@pytest.mark.parametrize("rate_hz", [0.01, 0.1, 1, 5])
def test_noise_of_any_level_is_dropped_and_a_rotor_in_it_is_kept(rate_hz):
    frames = process(noise(rate_hz), disc(300, 200, 6, 250, seconds=0.5))[5:-2]
    for frame in frames:
        largest = frame.detections[frame.detections["events"].argmax()]
        assert np.hypot(largest["x"] - 300, largest["y"] - 200) < 2
    assert np.mean([len(frame.detections) for frame in frames]) < 3


def test_hot_pixels_give_no_detection():
    hot = [disc(x, y, 0, 1000) for x, y in ((50, 50), (51, 50), (400, 300))]
    assert not any(len(frame.detections) for frame in process(*hot))


@pytest.mark.parametrize(("span", "radius"), [(8, 4), (25, 16), (100, 50)])
def test_four_separate_rotors_are_one_detection_with_their_period(span, radius):
    corners = [(320 + dx, 240 + dy) for dx in (-span, span) for dy in (-radius - 2, radius + 2)]
    (found,) = process(*(disc(x, y, radius, 220, seconds=0.06) for x, y in corners))[3].detections
    assert (found["x"], found["y"]) == pytest.approx((320, 240), abs=1)
    assert found["period_us"] == pytest.approx(1e6 / 220, rel=0.01)
    assert found["synchrony"] < 0.1


@pytest.mark.parametrize("rate_hz", [100, 120])
def test_a_mains_lamp_is_dropped_but_a_rotor_of_its_rate_is_not(rate_hz):
    frames = process(disc(100, 100, 8, rate_hz, blades=0), disc(400, 300, 6, rate_hz))[10:-3]
    assert {round(x, -2) for frame in frames for x in frame.detections["x"].tolist()} == {400}
    assert all(len(frame.detections) for frame in frames)


def test_a_rotor_that_misses_most_blades_still_gives_its_period():
    events = disc(300, 200, 12, 260)
    kept = np.random.default_rng(0).random(len(events[0])) < 0.35
    found = np.concatenate(
        [frame.detections for frame in process([it[kept] for it in events])[3:-2]]
    )
    assert np.median(found["period_us"]) == pytest.approx(1e6 / 260, rel=0.02)


def test_a_thing_that_flickers_as_a_whole_is_synchronous():
    (found,) = process(disc(100, 100, 5, 300, blades=0))[5].detections
    assert found["synchrony"] > 0.8


@pytest.mark.parametrize(
    ("profile", "limit_bytes"), [("baseline", 600_000), ("default", 1_300_000)]
)
def test_the_state_is_small_and_does_not_grow(profile, limit_bytes):
    clusterer, sizes = Clusterer(load_settings(profile).clustering), set()
    t_us, x, y, on = noise(0.2)
    for second in range(3):
        times = np.sort(t_us) + second * 1_000_000
        clusterer.process(EventBatch.from_arrays(times, 2 * x, y, on, width=1280, height=720))
        sizes.add(clusterer.state_bytes)
    assert len(sizes) == 1
    assert 0 < sizes.pop() < limit_bytes
