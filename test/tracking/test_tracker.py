"""The tracker on hand-made detections, whose right answers follow from arithmetic."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evtrack_ros import load_settings
from evtrack_ros.detections import DETECTION, Detection, DetectionFrame
from evtrack_ros.tracking.association import assign
from evtrack_ros.tracking.primary import Contender, PrimaryChooser
from evtrack_ros.tracking.tracker import Tracker

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def run(windows, profile="default", **frame_fields):
    chosen = load_settings(profile)
    tracker, window_us = Tracker(chosen.tracking), chosen.clustering.window_us
    return [
        tracker.update(
            DetectionFrame(
                step * window_us, window_us, np.array(seen, DETECTION), 1280, 720, **frame_fields
            )
        ).tracks
        for step, seen in enumerate(windows, 1)
    ]


def point(x, y=100, events=20):
    return Detection(x, y, events=events)


def blob(x, y=300, width=30, **fields):
    box = {"left": x - (width - 1) / 2, "top": y - 5.5, "width": width, "height": 12}
    return Detection(x, y, **box, events=20 * width, pixels=5 * width)._replace(**fields)


def drone(x, y=300, width=30, **fields):
    return blob(x, y, width, flips=200, periods=150, steady_periods=140, period_us=4000, **fields)


def ids(frames):
    return [[track.id for track in tracks] for tracks in frames]


@SEEDED
@given(st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 3)), st.floats(0, 100)))
def test_assignment_equals_trying_every_pairing(costs):
    def merit(pairs):
        return len(pairs), -sum(costs[pair] for pair in pairs)

    best = max(
        merit([pair for pair in enumerate(columns) if pair in costs])
        for columns in permutations(range(4))
    )
    assert merit(list(assign(costs).items())) == pytest.approx(best)


def test_baseline_confirms_on_the_third_detection_and_ends_on_the_fourth_miss():
    frames = run([[point(100)]] * 3 + [[]] * 4, "baseline")
    assert ids(frames) == [[], [], [1], [1], [1], [1], []]
    assert [tracks[0].primary for tracks in frames[2:6]] == [True, False, False, False]


def test_baseline_blends_velocity_over_the_time_that_really_passed():
    frames = run([[point(100)], [point(110)], [point(120)], [], [point(140)]], "baseline")
    after_two = 0.3 * 200 + 0.7 * (0.3 * 200)
    assert frames[2][0].vx == pytest.approx(after_two)
    assert frames[4][0].vx == pytest.approx(0.3 * 200 + 0.7 * after_two)


@pytest.mark.parametrize(("step_px", "matched"), [(99.5, True), (100, False)])
def test_baseline_accepts_only_pairs_closer_than_the_gate(step_px, matched):
    (track,) = run([[point(100)]] * 3 + [[point(100 + step_px)]], "baseline")[-1]
    assert track.coasting != matched


def test_baseline_lets_no_hopeless_pair_displace_a_good_one():
    frames = run([[point(500), point(620)]] * 3 + [[point(510), point(-2000, 1000)]], "baseline")
    assert {track.x: track.coasting for track in frames[-1]} == {510: False, 620: True}


def test_baseline_gives_the_primary_to_the_most_events_of_each_window():
    frames = run(
        [[point(100, events=n), point(600, events=30)] for n in (40, 40, 40, 20)], "baseline"
    )
    assert [next(t.x for t in tracks if t.primary) for tracks in frames[2:]] == [100, 600]


def test_a_hovering_drone_is_labelled_within_a_tenth_of_a_second():
    (track,) = run([[drone(400)]] * 10)[-1]
    assert (track.label, track.rotor_hz, track.primary) == ("drone", pytest.approx(250), True)


def test_a_clear_mover_without_rotors_is_tracked_within_a_tenth_of_a_second_as_unknown():
    (track,) = run([[blob(400 + 2 * step)] for step in range(10)])[-1]
    assert (track.label, track.rotor_hz) == ("unknown", None)
    assert track.vx == pytest.approx(200, abs=2)


def test_wings_that_beat_like_rotors_get_no_label():
    frames = run([[drone(400 + 3 * step, synchrony=0.8)] for step in range(100)])
    assert {track.label for tracks in frames for track in tracks} == {"unknown"}


def test_a_swaying_leaf_gets_no_track():
    sway = 400 + 8 * np.sin(np.arange(400) / 20)
    assert not any(run([[blob(x, width=10, events=15, crowd=2.5)] for x in sway]))


def test_nothing_starts_while_the_camera_shakes():
    assert not any(run([[blob(400 + 2 * step)] for step in range(50)], disturbed=True))


def test_a_second_behind_a_wall_is_coasted_through_at_the_true_speed():
    def visible(x):  # the wall covers 500 to 730
        left, right = (x - 15, min(x + 15, 500)) if x < 600 else (max(x - 15, 730), x + 15)
        return [drone((left + right) / 2, width=round(right - left))] if right > left else []

    path = np.arange(300, 900, 2)
    frames = run([visible(x) for x in path])
    assert {tuple(frame) for frame in ids(frames[10:])} == {(1,)}
    hidden = [(x, tracks[0]) for x, tracks in zip(path, frames, strict=True) if 530 < x < 715]
    assert all(track.coasting and abs(track.x - x) < 10 for x, track in hidden)


def test_one_that_enters_where_another_left_is_another():
    leaving = [[drone(x)] for x in range(1150, 1280, 3)]
    frames = run(leaving + [[]] * 20 + leaving[::-1])
    assert ids(frames)[len(leaving) - 1] == [1]
    assert ids(frames)[-1] == [2]


def test_two_that_cross_as_one_detection_keep_their_identities():
    def seen(step):
        apart = abs(200 - 2 * step)
        return (
            [drone(400, width=30 + apart)] if apart < 40 else [drone(300 + step), drone(500 - step)]
        )

    frames = run([seen(step) for step in range(200)])
    rightward = next(track.id for track in frames[20] if track.vx > 0)
    assert {track.id: round(track.x) for track in frames[-1]} == {
        rightward: 499,
        3 - rightward: 301,
    }


def test_the_covariance_matches_the_errors():
    rng, x = np.random.default_rng(0), 200 + 1.5 * np.arange(600)
    frames = run([[drone(at + rng.normal(0, 0.5))] for at in x])[50:]
    squared = [
        (t.x - at) ** 2 / t.position_variance for (t,), at in zip(frames, x[50:], strict=True)
    ]
    assert 0.25 < np.mean(squared) < 1.5


def test_the_primary_prefers_a_drone_and_does_not_flit():
    chooser = PrimaryChooser(hold_us=1_000_000)
    bird, weak, strong = (
        Contender(1, False, 9000, False),
        Contender(2, True, 100, False),
        Contender(3, True, 900, False),
    )
    assert chooser.choose([bird], 0) == 1
    assert chooser.choose([bird, weak], 10_000) == 2
    assert chooser.choose([bird, weak._replace(coasting=True), strong], 900_000) == 2
    assert chooser.choose([bird, weak, strong], 1_100_000) == 3


@SEEDED
@given(st.integers(0, 2**32), st.sampled_from(["default", "baseline", "fast"]))
def test_any_detections_give_finite_tracks_with_distinct_identities(seed, profile):
    rng = np.random.default_rng(seed)

    def anything():
        make, (x, y) = rng.choice([blob, drone]), rng.normal(300, rng.choice([1, 20, 100]), 2)
        return make(
            x,
            y,
            int(rng.choice([1, 30, 400])),
            age_us=rng.uniform(0, 1000),
            crowd=rng.choice([0, 5]),
        )

    for tracks in run([[anything() for _ in range(rng.integers(5))] for _ in range(80)], profile):
        assert len({track.id for track in tracks}) == len(tracks)
        assert sum(track.primary for track in tracks) <= 1
        assert all(
            np.isfinite(track[1:7]).all() and track.position_variance >= 0 for track in tracks
        )


def test_a_drone_that_stops_and_fades_is_expected_where_it_stopped():
    speeds = np.clip(1.5 - np.arange(-60, 60) / 30, 0, 1.5)
    path = 300 + np.cumsum(speeds)
    fading = [
        [drone(x, pixels=int(5 + 95 * v), events=int(5 + 390 * v))]
        for x, v in zip(path, speeds, strict=True)
    ]
    (track,) = run(fading + [[]] * 80)[-1]
    assert (track.coasting, track.x) == (True, pytest.approx(path[-1], abs=3))


def test_a_birds_velocity_is_that_of_its_flight_not_of_its_wings():
    wings = np.sin(np.arange(200) * 2 * np.pi / 15)
    bird = [
        blob(300 + 2 * step, 300 + 6 * lift, round(36 + 8 * lift), flips=150)
        for step, lift in enumerate(wings)
    ]
    errors = [
        abs(complex(track.vx, track.vy) - 200) for (track,) in run([[it] for it in bird])[60:]
    ]
    assert np.median(errors) < 20
