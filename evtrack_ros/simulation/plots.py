"""The scenes for one camera. Each function arranges one kind on a stage."""

from __future__ import annotations

import math

import numpy as np

from evtrack_ros.simulation.actors import TURN, Drone, Flash, Flyer, Foliage, Rain
from evtrack_ros.simulation.paths import added, line, paused, through, waves, wobble
from evtrack_ros.simulation.pixels import Floats
from evtrack_ros.simulation.sensor import Sensor
from evtrack_ros.simulation.stage import PLOT_S, Stage


def demo(stage: Stage) -> None:
    """A 30 px drone, seen as four sparse rotors, flies out, turns and comes back."""
    stage.sensor = Sensor(noise_hz=0.032, kept=0.197)
    loop = waves((230, 230), (0.42, 0.27), (-1.0, 2.0))
    path = added(line((650, 400)), loop, wobble(stage.rng, 4))
    stage.actors.append(Drone(path=path, size=line(30), contrast=-1.3, beat_hz=240))


def clean(stage: Stage) -> None:
    """One drone in a quiet sky."""
    stage.tune(noise_hz=0.01, hot_pixels=0)
    stage.drone(stage.roaming())


def noisy(stage: Stage) -> None:
    """One drone in heavy sensor noise, with many hot pixels."""
    stage.tune(noise_hz=stage.draw(0.4, 1.0), hot_pixels=60)
    stage.drone(stage.roaming())


def faint(stage: Stage) -> None:
    """A drone of low contrast whose rotors do not show, and two trees."""
    stage.tune(noise_hz=stage.draw(0.005, 0.03))
    path = stage.passing(stage.spot(0.3, 0.5), stage.velocity(55, 110))
    contrast = -stage.sensor.threshold * stage.rng.uniform(1.8, 3)
    stage.drone(path, stage.draw(26, 38), contrast=contrast, blade_contrast=0.45)
    stage.trees(contrast=0.5)


def sparse(stage: Stage) -> None:
    """A few per cent of a drone's events, mostly from its separate rotors."""
    stage.tune(kept=stage.draw(0.025, 0.06), noise_hz=stage.draw(0.001, 0.005), hot_pixels=0)
    stage.drone(stage.roaming(50, 150), stage.draw(30, 44))


def distant(stage: Stage) -> None:
    """Two drones about 10 px wide."""
    for height in (0.3, 0.6):
        point = stage.extent * (stage.rng.uniform(0.3, 0.7), height)
        path, contrast = stage.passing(point, stage.velocity(50, 130)), -stage.draw(0.5, 1.2)
        stage.drone(path, stage.draw(7, 12), contrast=contrast)


def hover(stage: Stage) -> None:
    """A drone stops in mid-air for two seconds; a lamp flickers."""
    start_s = stage.rng.uniform(0.7, 1.5)
    path = paused(line(stage.spot(), stage.velocity(100, 220), start_s), start_s, start_s + 2)
    stage.drone(added(path, wobble(stage.rng, stage.draw(0.05, 1))))
    stage.lamp()


def headon(stage: Stage) -> None:
    """A drone grows without moving."""
    far, near = stage.draw(13, 20), stage.draw(45, 90)
    stage.drone(
        added(line(stage.spot(0.25, 0.75)), wobble(stage.rng, 1.5)),
        lambda t_s: 1 / np.interp(t_s, [0, PLOT_S], [1 / far, 1 / near])[None],
    )


def close(stage: Stage) -> None:
    """A slow drone about 90 px wide."""
    stage.drone(stage.passing(stage.spot(), stage.velocity(10, 60)), stage.draw(70, 120))


def crossing(stage: Stage) -> None:
    """Three drones meet at one point."""
    point, heading = stage.spot(0.45, 0.55), stage.rng.uniform(0, TURN)
    for _ in range(3):
        heading += stage.rng.uniform(0.6, 2.4)
        stage.drone(stage.passing(point, stage.velocity(100, 170, heading)))


def occlusion(stage: Stage) -> None:
    """A drone is hidden behind a wall for up to 0.8 s."""
    path, size = stage.passing(stage.spot(), stage.velocity(130, 220)), stage.draw(22, 36)
    stage.drone(path, size)
    stage.wall(path, 1.6, 1.6 + stage.rng.uniform(0.3, 0.8), size)


def reentry(stage: Stage) -> None:
    """One drone leaves, and another enters at the same place."""
    side = int(stage.rng.integers(2))
    door = stage.extent * (side, stage.rng.uniform(0.3, 0.7))
    for at_s, outward in ((1.4, 1), (stage.rng.uniform(1.9, 2.4), 0)):
        heading = math.pi * (side != outward) + stage.rng.uniform(-0.1, 0.1)
        stage.drone(stage.passing(door, stage.velocity(200, 300, heading), at_s))


def clutter(stage: Stage) -> None:
    """One drone among birds, insects, trees and a lamp."""
    stage.drone(stage.roaming())
    stage.birds(2)
    stage.insects(0.6)
    empty(stage)


def canopy(stage: Stage) -> None:
    """A drone flies in front of a swaying tree."""
    point = stage.spot(0.45, 0.65)
    stage.drone(stage.passing(point, stage.velocity(120, 220)))
    stage.tree(point)


def flight(stage: Stage) -> None:
    """A piloted drone: hard turns, and a size that changes with its range."""
    times_s = np.arange(-1.2, stage.duration_s + 2.4, 1.2)
    path = through(times_s, [stage.spot(0.15, 0.85) for _ in times_s])
    log_size = through(times_s[::2], [[math.log(stage.draw(16, 65))] for _ in times_s[::2]])
    stage.drone(added(path, wobble(stage.rng, 4, 12)), lambda t_s: np.exp(log_size(t_s)))


def empty(stage: Stage) -> None:
    """Trees and a lamp: nothing to track."""
    stage.trees()
    stage.lamp()


def lamps(stage: Stage) -> None:
    """A drone passes among lamps of 100 and 120 Hz."""
    stage.drone(stage.roaming())
    for flicker_hz in (100, 120, 100, 120):
        stage.lamp(flicker_hz, height=stage.rng.uniform(0.2, 0.9))


def wildlife(stage: Stage) -> None:
    """Birds, and insects whose wings beat as fast as rotors turn: no drone."""
    stage.birds(3)
    stage.insects(2)


def swarm(stage: Stage, count: int | None = None) -> None:
    """Twenty drones, each circling in its own part of the picture."""
    width, height = stage.extent
    count = count or min(20, int(width * height) // 100**2)
    columns = math.ceil(math.sqrt(count * width / height))
    cell = stage.extent / (columns, math.ceil(count / columns))
    for number in range(count):
        centre = cell * (number % columns + 0.5, number // columns + 0.5)
        circling = waves(cell * 0.2, stage.rng.uniform(1, 3, 2), stage.rng.uniform(0, TURN, 2))
        stage.drone(added(line(centre), circling), stage.draw(20, 26))


def swarm200(stage: Stage) -> None:
    """Two hundred drones."""
    stage.tune(width=1280, height=720)
    swarm(stage, 200)


def rain(stage: Stage) -> None:
    """One drone in the rain."""
    stage.drone(stage.roaming())
    rng, (width, height) = stage.rng, stage.extent
    lean, count, shower_s = rng.uniform(-0.25, 0.25), round(stage.draw(2, 10) * width / 1280), 0.1
    for start_s in np.arange(-1, stage.duration_s, shower_s):
        speed = rng.uniform(2000, 6000, count)
        x, y = rng.uniform(0, width, count), -10 - speed * rng.uniform(0, shower_s, count)
        span_s = start_s, start_s + shower_s + height / 1800
        drops = np.array([x, y, speed])
        stage.actors.append(Rain(drops=drops, lean=lean, contrast=0.45, span_s=span_s))


def flyby(stage: Stage) -> None:
    """A drone passes close and fast, growing to as much as 300 px."""
    largest = stage.draw(180, 300) * stage.sensor.height / 720
    point, velocity = stage.spot(0.45, 0.55), stage.velocity(900, 1500)
    nearest_s = 0.3  # how long it stays near its largest

    def nearness(t_s: Floats) -> Floats:
        return 1 / np.hypot(1, (t_s - PLOT_S / 2) / nearest_s)[None]

    stage.drone(
        lambda t_s: point[:, None] + velocity[:, None] * (t_s - PLOT_S / 2) * nearness(t_s),
        lambda t_s: largest * nearness(t_s),
    )


def fast(stage: Stage) -> None:
    """A ball circles at over 10,000 px/s: one for the `fast` profile."""
    radius = stage.sensor.height * stage.rng.uniform(0.25, 0.35)
    circle = waves(radius, stage.draw(10_500, 16_000) / radius, (0, TURN / 4))
    path = added(line(stage.spot(0.45, 0.55)), circle)
    stage.actors.append(Flyer(path=path, size=line(stage.draw(10, 22)), contrast=1.0))
    if stage.seed:
        stage.tune(late_share=stage.rng.random(), latency_us=stage.draw(100, 10_000))
        stage.tune(noise_hz=stage.draw(0.05, 5))


def bump(stage: Stage) -> None:
    """The tripod is knocked, which sets a still landscape shaking behind a drone."""
    stage.drone(stage.roaming())
    rng, count = stage.rng, int(stage.extent.prod() / 900)
    x, y = (stage.extent * rng.uniform((0, stage.draw(0.02, 0.5)), 1, (count, 2))).T
    things = np.array([x, y, rng.uniform(3, 14, count), rng.random(count)])
    stage.actors.append(Foliage(leaves=things, contrast=-0.8, sway_px=0))
    at_s, lasts_s = rng.uniform(1, 2.5), stage.draw(0.2, 0.5)
    ringing = waves(rng.uniform(2, 8, 2), TURN * rng.uniform(8, 20, 2), 0)
    stage.shake = lambda t_s: (
        ringing(np.maximum(t_s - at_s, 0)) * np.clip(1 - (t_s - at_s) / lasts_s, 0, 1) ** 2
    )


def flash(stage: Stage) -> None:
    """A flash lights the whole picture while a drone flies."""
    stage.drone(stage.roaming())
    at_s = stage.rng.uniform(1, 2.5)
    span_s = at_s, at_s + stage.draw(0.01, 0.1)
    stage.actors.append(Flash(contrast=stage.rng.uniform(0.3, 0.6), span_s=span_s))


def pursuit(stage: Stage) -> None:
    """Drone 0 is hidden from 1 to 1.5 s, crosses drone 1 at 2.5 s and leaves at 4 s."""
    velocity = np.array([stage.sensor.width / 5, 0])
    leaving = stage.passing(stage.extent * (1, 0.5), velocity, 4.0)
    stage.drone(leaving, 30)
    stage.wall(leaving, 1.0, 1.5, 30)
    meeting = leaving(np.array([2.5]))[:, 0]
    stage.drone(stage.passing(meeting, stage.extent * (-0.03, 0.12), 2.5), 34)
