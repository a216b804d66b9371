"""What a real site puts before a camera besides things that fly. Each function adds one kind."""

from __future__ import annotations

import math

import numpy as np

from evtrack_ros.simulation.actors import TURN, Fan, Foliage, Lamp, Texture
from evtrack_ros.simulation.paths import Path, added, line, waves, wobble
from evtrack_ros.simulation.pixels import Floats
from evtrack_ros.simulation.sensor import NoisePatch
from evtrack_ros.simulation.stage import Stage


def uneven_noise(stage: Stage) -> None:
    """Broad patches that are up to ten times as noisy as the rest, and slow and warm pixels."""
    for _ in range(stage.rng.integers(1, 4)):
        sigmas = stage.extent * (stage.draw(0.1, 0.5), stage.draw(0.03, 0.4))
        _add_patch(stage, sigmas, stage.sensor.noise_hz * stage.draw(1, 10))
    stage.tune(late_share=stage.rng.uniform(0, 0.3), latency_us=stage.draw(1000, 30_000))
    if stage.rng.random() < 0.5:
        warm_pixels = round(stage.extent.prod() * stage.draw(0.0005, 0.02))
        stage.tune(warm_pixels=warm_pixels, echo_share=stage.rng.uniform(0, 0.9))


def glare(stage: Stage) -> None:
    """The sun, or its glint: a spot that keeps firing, inside a halo."""
    sigma, peak_hz = stage.draw(1, 12), stage.draw(3, 60)
    centre, on_share = stage.spot(0.05, 0.95), stage.rng.choice([0.5, 0.9, 1.0])
    for wider, dimmer in ((1, 1), (4, 50)):
        _add_patch(stage, np.full(2, sigma * wider), peak_hz / dimmer, centre, on_share)


def defects(stage: Stage) -> None:
    """Clusters of warm pixels, and rows or columns that fire at once."""
    for _ in range(stage.rng.integers(1, 6)):
        sigmas = np.array([stage.draw(0.4, 2), stage.draw(0.4, 2)])
        _add_patch(stage, sigmas, stage.draw(3, 100), on_share=stage.rng.uniform(0.2, 1))
    stage.tune(line_bursts_hz=stage.draw(1, 80) * stage.rng.integers(2))


def skyline(stage: Stage) -> None:
    """A band of roofs, masts and distant trees, which shimmers and trembles in gusts."""
    rng, (width, height) = stage.rng, stage.extent
    count, top = round(width * stage.draw(0.1, 0.5)), height * rng.uniform(0.65, 0.9)
    x, y = rng.uniform(0, width, count), top + rng.exponential(stage.draw(3, 25), count)
    radii = np.exp(rng.uniform(0, (2.8, 1.2), (count, 2))).T
    tilt = rng.choice([0, 0, 0, math.pi / 2], count) + rng.normal(0, 0.1, count)
    patches = np.array([x, y, *radii, tilt, rng.uniform(0.3, 1, count)])
    stage.actors.append(Texture(patches=patches, path=_trembling(stage), contrast=-1.2))
    leaves = np.array([x[::-1], y - 4, rng.uniform(1, 3, count), rng.random(count)])
    sway_px, sway_hz = stage.draw(0.3, 3), stage.draw(0.3, 2)
    stage.actors.append(Foliage(leaves=leaves, contrast=-0.8, sway_px=sway_px, sway_hz=sway_hz))


def clouds(stage: Stage) -> None:
    """A ragged cloud that drifts."""
    rng, count = stage.rng, 40
    x, y = rng.normal(stage.spot(0.2, 0.8), stage.extent * (0.2, 0.08), (count, 2)).T
    radii = rng.uniform((8, 4), (30, 12), (count, 2)).T
    patches = np.array([x, y, *radii, rng.normal(0, 0.4, count), rng.uniform(0.3, 1, count)])
    drift = line((0, 0), (stage.draw(1, 8) * rng.choice([-1, 1]), rng.uniform(-1, 1)))
    stage.actors.append(Texture(patches=patches, path=drift, contrast=stage.draw(0.15, 0.5)))


def wire(stage: Stage, point: Floats | None = None) -> None:
    """A wire across the picture, which sways."""
    rng, length = stage.rng, 24
    middle_x, middle_y = stage.spot(0.2, 0.9) if point is None else point
    x, slope = np.arange(0, stage.sensor.width + length, length), rng.uniform(-0.25, 0.25)
    y, radius = middle_y + slope * (x - middle_x), stage.draw(0.6, 1.5)
    patches = np.array(np.broadcast_arrays(x, y, 0.6 * length, radius, math.atan(slope), 1))
    sway = waves((0, stage.draw(0.5, 4)), TURN * stage.draw(0.4, 2), rng.uniform(0, TURN))
    stage.actors.append(Texture(patches=patches, path=sway, contrast=-stage.draw(0.5, 1.2)))


def light(stage: Stage, point: Floats | None = None) -> None:
    """A lamp that blinks or flickers at any rate."""
    x, y = stage.spot(0.05, 0.95) if point is None else point
    rate_hz = stage.rng.choice([100, 120, stage.draw(1, 60), *(stage.draw(60, 2200),) * 2])
    radius, contrast = stage.draw(1, 11), stage.draw(0.3, 1.2)
    stage.actors.append(Lamp(x=x, y=y, radius=radius, flicker_hz=rate_hz, contrast=contrast))


def twinkles(stage: Stage) -> None:
    """Far lights that shimmering air makes dance and twinkle."""
    for _ in range(stage.rng.integers(1, 8)):
        x, y, radius = *stage.spot(0.02, 0.98), stage.draw(0.6, 2.5)
        dance = added(*(wobble(stage.rng, stage.draw(0.1, 0.8), stage.draw(3, 90)) for _ in "abc"))
        patch = np.array([x, y, radius, radius, 0, 1])[:, None]
        stage.actors.append(Texture(patches=patch, path=dance, contrast=stage.draw(0.5, 3)))


def trees(stage: Stage) -> None:
    """A tree or two of any contrast, anywhere."""
    for _ in range(stage.rng.integers(1, 3)):
        stage.tree(stage.spot(0.1, 0.9), stage.draw(0.25, 1))


def sign(stage: Stage) -> None:
    """A panel of lights that are scanned, chase each other, or flicker each on its own."""
    rng, pitch = stage.rng, stage.draw(2.5, 9)
    column, row = np.mgrid[: rng.integers(2, 9), : rng.integers(1, 6)].reshape(2, -1)
    x, y = stage.spot(0.1, 0.8)[:, None] + pitch * np.array([column, row])
    phases = (column * rng.uniform(0.3, 2), row * TURN / (row.max() + 1), TURN * rng.random(len(x)))
    rates_hz = stage.draw(30, 900) * rng.normal(1, rng.choice([0, 0, 0.03]), len(x))
    radius, contrast = pitch * rng.uniform(0.25, 0.55), stage.draw(0.4, 1.2)
    stage.actors += [
        Lamp(x=at_x, y=at_y, radius=radius, flicker_hz=rate_hz, phase=phase, contrast=contrast)
        for at_x, at_y, rate_hz, phase in zip(x, y, rates_hz, phases[rng.integers(3)], strict=True)
    ]


def fan(stage: Stage) -> None:
    """A fan on a roof, or two side by side."""
    rng, (x, y), radius = stage.rng, stage.spot(0.1, 0.9), stage.draw(4, 22)
    slant, blades, beat_hz = rng.uniform(0.4, 1), int(rng.integers(2, 8)), stage.draw(40, 400)
    stage.actors += [
        Fan(
            x=x + 2.3 * radius * number,
            y=y,
            radius=radius,
            slant=slant,
            blades=blades,
            beat_hz=beat_hz * rng.uniform(0.97, 1.03),
            contrast=-stage.draw(0.5, 1.2),
        )
        for number in range(rng.choice([1, 1, 2]))
    ]


def bush(stage: Stage) -> None:
    """A few leaves on their own."""
    rng, count = stage.rng, round(stage.draw(1, 30))
    x, y = rng.normal(stage.spot(0.05, 0.95), 4 * math.sqrt(count), (count, 2)).T
    leaves = np.array([x, y, rng.uniform(1.5, 6, count), rng.random(count)])
    sway_px, sway_hz = stage.draw(1, 8), stage.draw(0.4, 1.5)
    stage.actors.append(Foliage(leaves=leaves, contrast=-0.8, sway_px=sway_px, sway_hz=sway_hz))


COMMON = uneven_noise, glare, defects, skyline, wire, light, twinkles, trees, trees, sign, fan, bush


def _trembling(stage: Stage) -> Path:
    shaking = wobble(stage.rng, stage.draw(0.2, 1.5), stage.draw(5, 60))
    gust = waves(1, stage.draw(0.4, 1.5), stage.rng.uniform(0, TURN))
    return added(lambda t_s: shaking(t_s) * gust(t_s) ** 8, wobble(stage.rng, stage.draw(0.1, 0.6)))


def _add_patch(
    stage: Stage,
    sigmas: Floats,
    peak_hz: float,
    centre: Floats | None = None,
    on_share: float = 0.5,
) -> None:
    x, y = stage.spot(0.05, 0.95) if centre is None else centre
    patch = NoisePatch(x, y, sigmas[0], sigmas[1], peak_hz * TURN * sigmas.prod(), on_share)
    stage.tune(patches=(*stage.sensor.patches, patch))
