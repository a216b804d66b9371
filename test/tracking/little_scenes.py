"""Small simulated scenes, whose right answers are known by construction."""

from dataclasses import replace

import numpy as np

from evtrack_ros import Pipeline, load_settings
from evtrack_ros.simulation.actors import Drone, Speck
from evtrack_ros.simulation.paths import line
from evtrack_ros.simulation.scene import Scene
from evtrack_ros.simulation.sensor import Sensor


def drone(path, size=30, beat_hz=250, **look):
    return Drone(path=path, size=line(size), contrast=-1.2, beat_hz=beat_hz, **look)


def speck(path, size=8, contrast=-0.8, **look):
    return Speck(path=path, size=line(size), contrast=contrast, **look)


def scene(actors, seconds, walls=(), **sensor):
    return Scene(Sensor(640, 480, **sensor), actors, round(seconds * 1e6), 1, walls)


def frames_of(batches, **chosen):
    batches = batches.batches() if isinstance(batches, Scene) else batches
    pipeline = Pipeline(load_settings(**chosen))
    return [frame for batch in batches for frame in pipeline.process(batch) if frame.window_us]


def between(frames, start_s, end_s=np.inf):
    return [frame for frame in frames if start_s <= frame.t_us / 1e6 <= end_s]


def rows(frames):
    return [track for frame in frames for track in frame.tracks]


def ids(frames):
    return {track.id for track in rows(frames)}


def miss_px(track, path, t_us):
    x, y = path(np.array([t_us / 1e6]))[:, 0]
    return float(np.hypot(track.x - x, track.y - y))


def on(frames, path, within_px=10):
    return [it for f in frames for it in f.tracks if miss_px(it, path, f.t_us) < within_px]


def emptied(batches, is_lost):
    """The batches, without the events of those that start at a time in seconds that is lost."""
    return [
        replace(it, events=it.events[:0]) if is_lost(it.start_us / 1e6) else it for it in batches
    ]
