"""Settings files as people write them, and the page that lists the settings."""

from pathlib import Path

import pytest

from evtrack_ros import EvtrackError, load_settings
from evtrack_ros.settings.reference import as_markdown


@pytest.mark.parametrize(
    "content",
    [
        b"window_us: 20000\ngate_px: 50\n",
        b"\xef\xbb\xbfwindow_us: 2e4\r\ngate_px: 50.0  # px\r\n",
        "window_us: 20000\ngate_px: 50\n".encode("utf-16"),
        b"/**:\n  ros__parameters: {window_us: 20000, gate_px: 50.0, use_sim_time: true}\n",
        b"/tracker: {ros__parameters: {profile: '', params_file: a.yaml, window_us: 20000,"
        b" gate_px: '50', qos_overrides: {/tracks: {publisher: {depth: 9}}}}}",
        b"clustering: {ros__parameters: {window_us: 20000}}\n"
        b"tracker: {ros__parameters: {gate_px: 50}}",
    ],
)
def test_each_spelling_of_a_file_gives_the_same_settings(tmp_path, content):
    (tmp_path / "p.yaml").write_bytes(content)
    settings = load_settings(params=tmp_path / "p.yaml")
    assert (settings.clustering.window_us, settings.tracking.gate_px) == (20_000, 50)


def test_overrides_beat_the_file_which_beats_its_profile(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "profile: baseline\nmin_events: 400\ngate_px: 60\npolarity: off"
    )
    values = load_settings(params=tmp_path / "p.yaml", gate_px=70).values()
    chosen = [values[name] for name in ("window_us", "min_events", "gate_px", "polarity")]
    assert chosen == [50_000, 400, 70, "off"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("gate_px: wide", "gate_px must be a number"),
        ("min_events: 2.5", "min_events must be a whole number"),
        ("min_events: true", "min_events must be a whole number"),
        ("region: [10, 10, 5, 20]", "region must list left, top, right, bottom"),
        ("a: {gate_px: 1}\nb: {gate_px: 2}", "gives gate_px two values"),
        ("gate_px: [", "not valid YAML"),
        ("gate_px = 3", "must hold 'name: value' lines"),
    ],
)
def test_a_wrong_file_gives_its_cause(tmp_path, content, cause):
    (tmp_path / "p.yaml").write_text(content)
    with pytest.raises(EvtrackError, match=cause):
        load_settings(params=tmp_path / "p.yaml")


def test_no_two_stages_share_a_name():
    settings = load_settings()
    assert len(settings.schema()) == sum(
        len(group.schema()) for group in settings.groups().values()
    )


def test_the_settings_page_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text() == as_markdown(), "run python -m evtrack_ros.settings.reference"
