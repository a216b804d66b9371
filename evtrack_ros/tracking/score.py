"""The track score (Sittler, 1964): the log-likelihood ratio of an object against none.

A piece that the background and the tracks do not explain starts a score. Each window adds
sum(log(1 + intensity / rival intensity)) over the lit pixels, less the count that was expected.
A track is confirmed at `confirm_score`, and lost at 0.
"""

from __future__ import annotations

import math

from evtrack_ros.tracking.association import LUMPINESS
from evtrack_ros.tracking.compiled import compiled, dot
from evtrack_ros.tracking.extent import size
from evtrack_ros.tracking.rotor import MAX_SYNCHRONY, MIN_COVERAGE, coverage, synchrony
from evtrack_ros.tracking.rows import Row

BIRTH_SCORE = 4.0
MAX_CHANGE = 4.0  # in one window: its pixels are not independent, however many they are
MAX_LOSS_PER_S = 150.0  # even a bright object may go dark for a moment
DIMMED = 0.15
HEADROOM = 2.0  # the score stays below this many times `confirm_score`, so that it falls in time
SUPPORT_PX, SUPPORT_S = 64, 0.15  # over which a detection's support was counted

# Finding a lost object again.
NEWCOMER_PX = 300.0  # a new object is as likely anywhere in a square of this side
NEWCOMER_PX_S = 150.0
WAITING_CHANCE = 0.3  # that it halted where it was last seen, and so fired nothing
WAITING_PX_S = 12.0  # how it drifts meanwhile
STRAY_PX_S = 20.0
STRAY_SHARE = 0.35
BRAKING_S = 0.15
SIZE_SIGMA = 0.5  # of the logarithm
ROTOR_SIGMA = 0.2
SAME_ROTORS = 3.0
OTHER_ROTORS = -9.0  # for a thing without rotors, where a drone was lost


@compiled
def _excess(count: float, expected: float) -> float:
    """The log-likelihood ratio of a Poisson count at its own mean against the expected one."""
    return count * math.log(count / expected) - count + expected if count > expected else 0.0


@compiled
def at_birth(piece: Row, detection: Row, window_s: float) -> float:
    """The score of a new object at a piece: by its own pixels, or by those lately around it."""
    rival_hz = piece.background_hz + LUMPINESS * piece.sought_hz
    area = max(detection.width * detection.height, SUPPORT_PX / 4)
    now = _excess(piece.pixels - 1, rival_hz * area * window_s)
    lately = _excess(detection.support_hz * SUPPORT_S, rival_hz * SUPPORT_PX * SUPPORT_S)
    return max(now, lately)


@compiled
def update(track: Row, seen: Row, window_s: float, confirm_score: float) -> None:
    """Add one window."""
    expected = track.pixels_per_s * window_s
    expected = min(expected, max(DIMMED * expected, 2 * seen.pixels, MAX_CHANGE))
    change = min(max(seen.ratio - expected, -min(MAX_LOSS_PER_S * window_s, MAX_CHANGE)), MAX_CHANGE)
    track.score = min(track.score + change, HEADROOM * confirm_score)
    track.evidence += change
    track.confirmed |= track.score >= confirm_score
    track.lost = track.score <= 0


@compiled
def _density(offset: complex, variance: float) -> float:
    """Of a round Student's t of 4 degrees of freedom."""
    return 1 / (2 * math.pi * variance * (1 + dot(offset, offset) / (4 * variance)) ** 3)


@compiled
def of_same_object(lost: Row, found: Row, t_us: int) -> float:
    """The score of a new track's being a lost one's object, against its being another."""
    hidden_s, spread = (t_us - lost.sure_us) * 1e-6, size(lost) ** 2 + size(found) ** 2
    velocity = lost.last_velocity
    speed_squared = dot(velocity, velocity)
    stray = STRAY_PX_S**2 + STRAY_SHARE**2 * speed_squared
    fresh = _density(found.velocity, NEWCOMER_PX_S**2 + found.vv + speed_squared)
    pace = _density(found.velocity - velocity, stray * (1 + hidden_s) + found.vv) / fresh
    expected = lost.last_position + velocity * hidden_s
    flew_on = pace * _density(found.position - expected, spread + stray * hidden_s**2)
    braking = speed_squared * BRAKING_S**2
    waited = _density(
        found.origin - lost.last_position, spread + braking + (WAITING_PX_S * hidden_s) ** 2
    )
    chance = WAITING_CHANCE / (1 + braking / (spread + WAITING_PX_S**2))
    score = math.log(((1 - chance) * flew_on + chance * waited) * NEWCOMER_PX**2 + 1e-30)
    score -= math.log(1 + (math.log(size(found) / size(lost)) / SIZE_SIGMA) ** 2)
    if lost.drone and coverage(found) > MIN_COVERAGE and synchrony(found) < 2 * MAX_SYNCHRONY:
        detuning = math.log(found.beats / (found.beats_s * lost.rotor_hz)) / ROTOR_SIGMA
        score += SAME_ROTORS - 2 * math.log(1 + detuning**2)
    elif lost.drone:
        score += OTHER_ROTORS
    return score
