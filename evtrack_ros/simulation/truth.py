"""Where the objects really are: the truth table."""

from __future__ import annotations

import numpy as np

TICK_US = 50_000  # truth is listed, and tracks are scored, this often

# `required` is 0 where a tracker may follow the object or not: an insect, or anything that is
# hidden, at the picture's edge or only just back in view.
TRUTH = np.dtype(
    [
        ("t_us", "i8"),
        ("id", "i8"),
        ("class", "U16"),
        ("x", "f8"),
        ("y", "f8"),
        ("vx", "f8"),
        ("vy", "f8"),
        ("size", "f8"),
        ("rotor_hz", "f8"),
        ("required", "i1"),
    ]
)
