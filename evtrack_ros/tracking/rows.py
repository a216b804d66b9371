"""The arrays that the tracker works on. A point or a velocity in the picture is x + iy.

Evidence is counted in lit pixels: those that fired in a window, however often. Rates in Hz are for
one pixel, and rates per second for a whole object.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]
Row = Any  # one record of them, whose fields compiled code reads as attributes
Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]

MODES = 4  # halted, cruising, manoeuvring, darting
PERIOD_BINS = 40
WAVERS = 4  # the count of pixels, the centre along x and y, and the height
CLASSES, SCENERY, MACHINE = ("scenery", "machine", "bird", "insect"), 0, 1
# What the model judges a track by. history.py works them out, in this order.
FEATURES = (
    *("age", "experience", "evidence", "presence"),
    *("travel", "travel_in_sizes", "drift", "drift_in_sizes"),
    *("speed", "speed_in_sizes", "speed_in_sigmas", "fall", "swerve"),
    *("straightness", "long_straightness", "pixels_per_path"),
    *("familiarity", "crowd", "share", "purity", "independence"),
    *("near", "near_to_own", "around", "everywhere"),
    *("elongation", "hollow", "flutter"),
    *("rate_waver", "rate_waver_to_chance", "x_waver", "y_waver", "height_waver"),
    *("flips", "beats", "coverage", "steadiness", "synchrony"),
)
SETTINGS = ("max_tracks", "coast_us", "memory_us", "agility_px_s2", "confirm_score", "report_odds")


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


TRACK = np.dtype(
    [
        *_fields("i8", "id born_us measured_us sure_us judged_us events"),
        # motion.py: all modes together
        *_fields("c16", "position velocity innovation"),
        *_fields("f8", "pp pv vv scatter"),
        # extent.py
        *_fields("f8", "xx xy yy extent_pixels width height flutter"),
        *_fields("f8", "pixels_per_s events_per_pixel strength"),
        # score.py
        *_fields("f8", "score evidence belief"),
        *_fields("?", "confirmed accompanied lost reported drone"),
        # parts.py
        *_fields("f8", "alone_s gap_px"),
        # rotor.py
        *_fields("f8", "lit_s flips periods_s beats beats_s in_phase pairs"),
        *_fields("f8", "peak_us best_coverage steadiness rotor_hz confidence"),
        # history.py
        *_fields("c16", "origin home course long_course"),
        *_fields("f8", "farthest_px roam dwell speed long_speed swerve"),
        *_fields("f8", "pixels_seen familiarity crowd presence purity mean_count mean_square"),
        *_fields("f8", "near_per_s around_per_s everywhere_hz shadow hollow"),
        # identity.py
        *_fields("c16", "last_position last_velocity"),
        *_fields("f8", "odds kinship"),
        ("chances", "f8", 4),
        ("states", "c16", (MODES, 3)),
        ("covariances", "f8", (MODES, 6)),
        ("mode_chances", "f8", MODES),
        ("wavers", "f8", (WAVERS, 4)),
        ("beat_bins", "f8", PERIOD_BINS),
    ],
    align=True,
)

# A detection as the tracker sees it. `claimed_hz` is what all tracks together expect there.
PIECE = np.dtype(
    _fields("c16", "position")
    + _fields("f8", "age_s pixels xx yy ambient_hz background_hz claimed_hz sought_hz dwell notable")
)

# A track and a piece inside its gate: the track's intensity there, and its share of the piece.
PAIR = np.dtype(_fields("i8", "track piece") + _fields("f8", "hz share") + _fields("c16", "offset"))

# What one window says of one track: sums over its pairs, each weighted by its share.
MEASUREMENT = np.dtype(
    _fields("c16", "offset")
    + _fields("f8", "pixels events age_s xx xy yy width height chance purity ratio")
    + _fields("f8", "familiarity crowd near_pixels shadow")
)

# The window and the settings.
STEP = np.dtype(
    _fields("i8", "t_us width height max_tracks coast_us memory_us")
    + _fields("f8", "running_s elapsed_s window_s noise_hz agility_px_s2 confirm_score report_odds")
    + _fields("i8", "tracks last_id refused")
)

# What users are told of a track. `kind` is SCENERY where the model is not sure.
REPORT = np.dtype(
    _fields("i8", "id")
    + _fields("f8", "x y vx vy width height rotor_hz confidence strength pp pv vv")
    + _fields("i8", "drone kind unmeasured_us events")
)
