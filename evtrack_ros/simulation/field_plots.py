"""Scenes like those of real recordings: small and faint targets, at untidy sites."""

from __future__ import annotations

import math

import numpy as np

from evtrack_ros.simulation import scenery
from evtrack_ros.simulation.actors import TURN, Bird, Insect
from evtrack_ros.simulation.paths import Path, added, line, paused, waves, wobble
from evtrack_ros.simulation.stage import PLOT_S, Stage


def specks(stage: Stage) -> None:
    """Up to four drones of 2 to 10 px fly curves, in uneven noise."""
    _far_drones(stage, halts=False)
    scenery.uneven_noise(stage)


def reversal(stage: Stage) -> None:
    """Far drones halt and turn back, and fire nothing as they do."""
    _far_drones(stage, halts=True)
    scenery.uneven_noise(stage)


def skyline(stage: Stage) -> None:
    """Far drones above a trembling skyline."""
    _far_drones(stage)
    scenery.uneven_noise(stage)
    scenery.skyline(stage)


def clouds(stage: Stage) -> None:
    """Far drones before a drifting cloud."""
    _far_drones(stage)
    scenery.clouds(stage)


def defects(stage: Stage) -> None:
    """Far drones, the sun's glare, twinkling lights, warm pixels and lines that fire at once."""
    _far_drones(stage)
    scenery.glare(stage)
    scenery.defects(stage)
    scenery.twinkles(stage)


def bushes(stage: Stage) -> None:
    """Far drones, and lone leaves and bushes in the wind."""
    _far_drones(stage)
    for _ in range(4):
        scenery.bush(stage)


def wires(stage: Stage) -> None:
    """A drone crosses one of two swaying wires."""
    point = stage.spot()
    velocity = stage.velocity(80, 250, stage.rng.uniform(0.5, 2.6) * stage.rng.choice([-1, 1]))
    _any_drone(stage, stage.passing(point, velocity))
    scenery.wire(stage, point)
    scenery.wire(stage)


def lights(stage: Stage) -> None:
    """A drone passes lamps that blink or flicker at 1 to 2,200 Hz."""
    point = stage.spot()
    _any_drone(stage, stage.passing(point, stage.velocity(120, 300)))
    scenery.light(stage, point + stage.rng.uniform(-25, 25, 2))
    for _ in range(3):
        scenery.light(stage)


def signs(stage: Stage) -> None:
    """A drone, and signs whose lights take turns, as the pixels under a rotor do."""
    _any_drone(stage, stage.roaming())
    for _ in range(2):
        scenery.sign(stage)


def fans(stage: Stage) -> None:
    """A drone hangs in the air near fans that are bolted down."""
    drift = line(stage.spot(0.2, 0.8), stage.rng.normal(0, 3, 2))
    stage.drone(added(drift, wobble(stage.rng, stage.draw(0.5, 3))), stage.draw(20, 100))
    for _ in range(2):
        scenery.fan(stage)


def dive(stage: Stage) -> None:
    """Small drones dive or dash through the picture, at up to 900 px/s."""
    for at_s in np.arange(0.7, stage.duration_s, 1.3):
        heading = stage.rng.normal(math.pi / 2, stage.rng.choice([0.2, 2]))
        velocity = stage.draw(300, 900) * np.array([math.cos(heading), math.sin(heading)])
        path = added(line(stage.spot(0.2, 0.8), velocity, at_s), wobble(stage.rng, 3))
        stage.drone(path, stage.draw(8, 30))


def halt(stage: Stage) -> None:
    """A drone with a flickering light stops dead for a second."""
    at_s = stage.rng.uniform(1, 2)
    path = paused(line(stage.spot(), stage.velocity(150, 400), at_s), at_s, at_s + 1, 0.01)
    stage.drone(added(path, wobble(stage.rng, 0.5)), beacon_hz=stage.draw(50, 1500))


def mingle(stage: Stage) -> None:
    """Eight drones fly through each other's paths."""
    for _ in range(8):
        stage.drone(stage.roaming(), stage.draw(18, 30))


def flock(stage: Stage) -> None:
    """Up to 30 small birds, or drones, fly in formation."""
    rng, size, velocity = stage.rng, stage.draw(4, 14), stage.velocity(100, 300)
    gap, middle, are_birds = size + stage.draw(15, 45), stage.spot(), rng.random() < 0.5
    places = np.mgrid[: rng.integers(2, 7), : rng.integers(2, 6)].reshape(2, -1).T
    for place in (places - places.mean(axis=0) + rng.normal(0, 0.1, places.shape)) * gap:
        path = added(line(middle + place, velocity, PLOT_S / 2), wobble(rng, 1))
        (_far_bird if are_birds else Stage.speck)(stage, path, size)


def birds(stage: Stage) -> None:
    """Birds of 4 to 20 px, in uneven noise: no drone."""
    for _ in range(3):
        _far_bird(stage, stage.piloted(stage.draw(20, 150), halts=False), stage.draw(4, 20))
    scenery.uneven_noise(stage)


def midges(stage: Stage) -> None:
    """A drone whose rotors do not show, among small insects that dance and dart."""
    stage.speck(stage.piloted(stage.draw(100, 500), halts=False), stage.draw(12, 45))
    _midges(stage)


def dash(stage: Stage) -> None:
    """Near drones dash past trees and insects, before a camera too slow to show their rotors."""
    rng, step_us, is_framed = stage.rng, round(stage.draw(8000, 40_000)), stage.rng.random() < 0.5
    if is_framed:
        stage.tune(time_step_us=step_us, dithered=True, refractory_us=step_us // 2)
    for at_s in np.arange(0.5, stage.duration_s, 1.5):
        velocity, size = stage.velocity(200, 1200, rng.uniform(0, TURN)), stage.draw(15, 70)
        course = added(line((0, 0), velocity), wobble(rng, stage.draw(10, 100), stage.draw(0.7, 2)))
        path = stage.entering(course, at_s)
        if is_framed:
            stage.drone(path, size, slant=rng.uniform(0.15, 0.6))
        else:
            stage.speck(path, size)
    stage.tune(late_share=rng.random(), latency_us=stage.draw(1000, 15_000))
    stage.tune(recovery=stage.draw(1, 10), kept=stage.draw(0.3, 1))
    scenery.trees(stage)
    _midges(stage)


def crippled(stage: Stage) -> None:
    """A drone, hovering or not, before a camera with a coarse clock or with ON events only."""
    if stage.rng.random() < 0.5:
        stage.tune(time_step_us=round(stage.draw(1000, 33_000)))
    else:
        stage.tune(on_only=True)
    stage.drone(stage.piloted(stage.draw(2, 100), halts=False))
    scenery.light(stage)
    scenery.fan(stage)


def site(stage: Stage) -> None:
    """A random mixture of flyers and scenery, before a sensor that may be slow or lose events."""
    rng = stage.rng
    stage.tune(kept=min(stage.draw(0.1, 3), 1))
    for _ in range(rng.integers(1, 4)):
        path = stage.piloted(stage.draw(20, 0.6 * stage.sensor.width), halts=rng.random() < 0.3)
        from_s = round(rng.uniform(-3, 3), 1)
        if from_s > 0 and rng.random() < 0.5:
            path, from_s = stage.entering(path, from_s), -math.inf
        if rng.random() < 0.25:
            stage.drone(path, stage.draw(12, 70), span_s=(from_s, math.inf))
        else:
            stage.speck(path, stage.draw(3, 70), from_s)
    if rng.random() < 0.3:
        _far_bird(stage, stage.piloted(stage.draw(30, 250), halts=False), stage.draw(5, 40))
    if rng.random() < 0.4:
        _midges(stage)
    for add in scenery.COMMON:
        if rng.random() < 0.3:
            add(stage)
    if rng.random() < 0.5:
        stage.tune(late_share=stage.draw(0.03, 1), latency_us=stage.draw(3000, 60_000))


def _midges(stage: Stage) -> None:
    rng = stage.rng
    for at_s in rng.uniform(0, stage.duration_s, math.ceil(2 * stage.duration_s)).round(1):
        velocity, stay_s = rng.normal(0, stage.draw(40, 900), 2), round(stage.draw(0.1, 1.5), 1)
        dances = (wobble(rng, stage.draw(3, 30), stage.draw(*it)) for it in ((3, 8), (8, 20)))
        insect = Insect(
            path=added(line(stage.spot(0.1, 0.9), velocity, at_s), *dances),
            size=line(stage.draw(1.5, 7)),
            contrast=stage.draw(0.4, 1.2) * rng.choice([-1, 1]),
            beat_hz=stage.draw(30, 600) * rng.integers(2),
            span_s=(at_s - stay_s, at_s + stay_s),
        )
        stage.actors.append(insect)


def _far_drones(stage: Stage, halts: bool | None = None) -> None:
    stage.tune(noise_hz=stage.draw(0.006, 0.15), kept=stage.draw(0.06, 0.8))
    for number in range(stage.rng.integers(2, 5)):
        stops = bool(stage.rng.integers(2)) if halts is None else halts
        from_s = round(stage.rng.uniform(0, 0.8 * stage.duration_s), 1) if number else -math.inf
        stage.speck(stage.piloted(stage.draw(15, 110), stops), from_s=from_s)


def _any_drone(stage: Stage, path: Path) -> None:
    if stage.rng.random() < 0.6:
        stage.drone(path)
    else:
        stage.speck(path, stage.draw(5, 20))


def _far_bird(stage: Stage, path: Path, size: float) -> None:
    rng, beat_hz = stage.rng, stage.draw(3, 12)
    bobbing = waves((0, size * rng.uniform(0, 0.1)), TURN * beat_hz, rng.uniform(0, TURN))
    bird = Bird(
        path=added(path, bobbing),
        size=line(size),
        contrast=-stage.draw(0.6, 1.5),
        beat_hz=beat_hz,
    )
    stage.actors.append(bird)
