"""The default profile on real drones and on the traps, by the scorers that come with that data."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest

from evtrack_ros import TrackTable, track
from evtrack_ros.cli import main


def test_an_evuav_clip_is_read_as_it_is(shared, capsys):
    clip = shared("evuav/train_054.npz")
    events = np.load(clip)["ev"]
    assert main(["info", str(clip), "--json"]) == 0
    out, err = capsys.readouterr()
    about = json.loads(out)
    assert (about["width"], about["height"], about["events"], err) == (346, 260, len(events), "")
    assert about["last_t_us"] == round(events["t"][-1] * 1000)


def test_the_evuav_val_clips_keep_their_scores(shared, tmp_path):
    clips = sorted(shared("evuav").glob("val_*.npz"))
    for clip in clips:
        with (tmp_path / f"{clip.stem}.csv").open("w") as file:
            TrackTable(file).add(track(clip))
    scores = runpy.run_path(shared("score_evuav.py"))["score"](tmp_path, clips)
    assert scores["found"] >= 0.96
    assert scores["held"] >= 0.92
    assert scores["primary"] >= 0.97
    assert scores["machine"] >= 0.7
    assert max(scores["false_tracks"], scores["stale_tracks"]) <= 0.05
    assert scores["velocity_px_s"] <= 14


def test_every_trap_is_passed(shared):
    traps = runpy.run_path(shared("traps.py"))
    shares = {name: traps["run"](name, 0) for name in traps["TRAPS"]}
    assert min(shares.values()) >= 0.9, shares


def test_a_drone_is_one_track_with_every_second_packet_lost(shared):
    pytest.importorskip("rosbags")
    frames = list(track(shared("files/every_second_packet_lost")))
    assert {it.id for frame in frames for it in frame.tracks} == {1}
    assert all(frame.tracks for frame in frames[20:])
    assert (frames[-2].primary.y, frames[-2].primary.vx) == pytest.approx((240, 150), abs=15)


def test_freds_drone_is_one_identity_and_primary_among_insects_and_before_trees(shared, tmp_path):
    script, film = shared("videos/gif_events.py"), shared("videos/fred_day.gif")
    subprocess.run([sys.executable, script, film, tmp_path / "day.raw"], check=True)
    frames = {it.t_us: it for it in track(tmp_path / "day.raw") if it.t_us >= 2_000_000}
    assert len({frame.primary and frame.primary.id for frame in frames.values()}) == 1
    # Model-labelled from the film's frames.
    places = {2: (955, 236), 3.5: (285, 313), 4.5: (505, 188), 5.5: (595, 122), 9: (555, 187),
              9.6: (788, 156), 11: (820, 380), 13: (283, 321), 14.5: (667, 370)}  # fmt: skip
    for t_s, place in places.items():
        primary = frames[round(t_s * 1e6) + 20_000].primary
        assert (primary.x, primary.y) == pytest.approx(place, abs=25)


def test_stray_periods_keep_no_second_track_alive_on_a_drone_with_a_light(shared):
    assert runpy.run_path(shared("traps.py"))["run"]("carries_a_light", 4) >= 0.9
