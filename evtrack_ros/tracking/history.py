"""What a track has done so far, as running means, and the features that the model judges it by."""

from __future__ import annotations

import math

from evtrack_ros.tracking import rotor
from evtrack_ros.tracking.compiled import compiled, dot, norm, weight
from evtrack_ros.tracking.extent import size, spread_along
from evtrack_ros.tracking.grid import Grid, count_around
from evtrack_ros.tracking.rows import Floats, Row

RECENT_S = 0.25
LONG_S = 1.0
HOME_S = 2.0  # as long as the core remembers the background
ORIGIN_S = 8.0  # so that slow creep never adds up to a flight
AROUND_PX = 48.0
WAVER_S = 0.02, 0.08  # passes wingbeats of about 3 to 12 Hz


@compiled
def update(track: Row, seen: Row, grid: Grid, age_s: float, step: Row) -> None:
    """Add a window."""
    dt = step.window_s
    recent, long = weight(dt, min(RECENT_S, age_s)), weight(dt, min(LONG_S, age_s))
    track.presence += recent * (track.score / step.confirm_score - track.presence)
    reach = AROUND_PX + 2 * size(track)
    around = count_around(grid, track.position, reach, reach) / (2 * reach + 32) ** 2
    track.near_per_s += recent * (seen.near_pixels / dt - track.near_per_s)
    track.around_per_s += recent * (around / dt - track.around_per_s)
    everywhere = len(grid.order) / (step.width * step.height * dt)
    track.everywhere_hz += recent * (everywhere - track.everywhere_hz)
    track.strength += long * (seen.events / dt - track.strength)
    _follow_path(track, age_s, dt)

    track.pixels_seen += seen.pixels - recent * track.pixels_seen
    w = seen.pixels / (track.pixels_seen + 1e-9)
    track.familiarity += w * (seen.familiarity - track.familiarity)
    track.crowd += w * (seen.crowd - track.crowd)
    track.purity += w * (seen.purity - track.purity)
    track.shadow += w * (seen.shadow - track.shadow)

    x, y, sigma = seen.offset.real, seen.offset.imag, size(track)
    _waver(track.wavers[0], seen.pixels, age_s, dt)
    _waver(track.wavers[1], seen.pixels * x / sigma, age_s, dt)
    _waver(track.wavers[2], seen.pixels * y / sigma, age_s, dt)
    _waver(track.wavers[3], seen.pixels * (seen.yy + y * y - track.yy) / sigma**2, age_s, dt)
    usual = track.wavers[0, 1]
    track.mean_count += long * (usual - track.mean_count)
    track.mean_square += long * (usual * usual - track.mean_square)


@compiled
def _follow_path(track: Row, age_s: float, dt: float) -> None:
    """A new track's velocity is a guess, so its first windows count for little."""
    recent, long = weight(dt, min(RECENT_S, age_s / 2)), weight(dt, min(LONG_S, age_s / 2))
    speed, turned = norm(track.velocity), norm(track.velocity - track.course)
    track.swerve += long * (turned - track.swerve)
    track.course += recent * (track.velocity - track.course)
    track.speed += recent * (speed - track.speed)
    track.long_course += long * (track.velocity - track.long_course)
    track.long_speed += long * (speed - track.long_speed)

    forgotten = weight(dt, ORIGIN_S)
    track.origin += forgotten * (track.position - track.origin)
    track.farthest_px = max((1 - forgotten) * track.farthest_px, norm(track.position - track.origin))
    w, away = weight(dt, min(HOME_S, age_s / 2)), track.position - track.home
    track.home += w * away
    track.roam += w * (dot(away, away) - track.roam)
    variance = size(track) ** 2
    overlap = variance / (variance + (track.roam + dot(away, away)) / 4)
    track.dwell = overlap * age_s / (age_s + dt)


@compiled
def _waver(state: Floats, value: float, age_s: float, dt: float) -> None:
    """A low pass, two high passes, and the running mean of the square of what is left."""
    state[0] += weight(dt, min(WAVER_S[0], age_s - dt)) * (value - state[0])
    slow = weight(dt, min(WAVER_S[1], age_s - dt))
    state[1] += slow * (state[0] - state[1])
    state[2] += slow * (state[0] - state[1] - state[2])
    state[3] += weight(dt, min(LONG_S, age_s)) * ((state[0] - state[1] - state[2]) ** 2 - state[3])


@compiled
def _scaled(value: float, least: float, most: float) -> float:
    """The logarithm of a value from about `least` to about `most`, as a number from 0 to 1."""
    return math.log((1 + value / least) / (1 + value / most)) / math.log(most / least)


@compiled
def describe(track: Row, step: Row, out: Floats) -> None:
    """Write the FEATURES. None is the size or the brightness itself, which depend on the range."""
    age_s = (step.t_us - track.born_us) * 1e-6
    sigma, pace = size(track), norm(track.course) + 1e-9
    along, drift = spread_along(track, track.course / pace), math.sqrt(track.roam)
    across = spread_along(track, 1j * track.course / pace)
    lean = math.sqrt((track.xx - track.yy) ** 2 + 4 * track.xy**2) / (track.xx + track.yy)
    chance = track.mean_count * weight(step.window_s, WAVER_S[0]) / 4 + 1e-9
    square = track.mean_square + 1e-9
    values = (
        _scaled(age_s, 0.01, 1.0),
        min((step.running_s - age_s) / HOME_S, 1.0),  # how well the background was known at its birth
        _scaled(max(track.evidence, 0), 10, 200),
        track.presence / 2,
        _scaled(track.farthest_px, 2, 100),
        _scaled(track.farthest_px / max(along, sigma), 0.5, 30),
        _scaled(drift, 0.03, 10),
        _scaled(drift / sigma, 0.01, 3),
        _scaled(pace, 3, 3000),
        _scaled(pace / sigma, 1, 1000),
        _scaled(pace / math.sqrt(track.vv), 0.5, 30),
        max(track.course.imag / pace, 0) * pace / (pace + 1000),
        _scaled(track.swerve / (track.long_speed + 3), 0.05, 2),
        pace / (track.speed + 1e-9),
        norm(track.long_course) / (track.long_speed + 1e-9),
        _scaled(track.pixels_per_s / ((pace + 1) * across + 1e-9), 1, 300),
        min(track.familiarity / 5, 1.5),
        _scaled(max(track.crowd, 0), 0.5, 30),
        track.shadow,
        track.purity,
        track.belief,
        _scaled(track.near_per_s, 20, 5000),
        _scaled(track.near_per_s / (track.pixels_per_s + 1), 0.02, 10),
        _scaled(track.around_per_s, 0.005, 1),
        _scaled(track.everywhere_hz, 0.005, 0.5),
        lean * lean,
        track.hollow,
        _scaled(track.flutter / sigma**2, 0.003, 1),
        _scaled(max(track.wavers[0, 3] - chance, 0) / square, 0.002, 0.5),
        _scaled(track.wavers[0, 3] / chance, 0.3, 10),
        _scaled(max(track.wavers[1, 3] - chance, 0) / square, 0.002, 0.5),
        _scaled(max(track.wavers[2, 3] - chance, 0) / square, 0.002, 0.5),
        _scaled(max(track.wavers[3, 3] - 2 * chance, 0) / square, 0.002, 0.5),
        _scaled(track.flips * step.window_s / (track.lit_s + 1e-9), 0.1, 3),
        _scaled(track.beats, 2, 50),
        _scaled(rotor.coverage(track), 0.01, 1),
        track.steadiness * track.beats / (track.beats + 5),
        max(rotor.synchrony(track), 0),
    )
    for i in range(len(values)):
        out[i] = values[i]
