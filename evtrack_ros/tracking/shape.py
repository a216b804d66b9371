"""What an object usually looks like."""

from __future__ import annotations

from evtrack_ros.detections import Detection

# Weights of a new detection. A thing is often seen in part, so its size is slow to shrink.
GROW_WEIGHT, SHRINK_WEIGHT, USUAL_WEIGHT = 0.25, 0.07, 0.1
FLUTTER_WEIGHT = 0.03
STREAK_PX = 3.0  # flying farther in a window, it draws a streak whose box turns with its heading
SETTLED_HITS, SWOLLEN_SHARE = 20, 0.05  # a settled shape believes this much of a sudden swelling
STILL_FLUTTER_PX = 2.0  # the pixel grid alone makes a box waver this much


class Shape:
    """Running means of an object's box, its events in a window, and its surroundings."""

    __slots__ = ("crowd", "events", "flutter", "height", "offset", "size", "width")

    def __init__(self, seen: Detection) -> None:
        self.width, self.height = seen.width, seen.height
        self.size = max(seen.width, seen.height)
        self.events, self.crowd = float(max(seen.events, 1)), seen.crowd
        self.offset = 0j  # from its position to the middle of its box
        self.flutter = 0.0  # by how much its box usually differs from this one: large for wings

    def learn(self, seen: Detection, hits: int) -> None:
        """Move towards a detection. Nothing grows by much in one window, except by a bad merge."""
        early = 1 / (hits + 1)  # a plain mean at first
        wider, taller = seen.width - self.width, seen.height - self.height
        change, most = max(abs(wider), abs(taller)), 4 + self.size / 3
        if hits > SETTLED_HITS and max(wider, taller) > 2 + most + self.flutter:
            wider, taller = wider * SWOLLEN_SHARE, taller * SWOLLEN_SHARE
        else:
            self.flutter += max(early, FLUTTER_WEIGHT) * (min(change, most) - self.flutter)
        self.width += min(wider, most) * max(early, GROW_WEIGHT if wider > 0 else SHRINK_WEIGHT)
        self.height += min(taller, most) * max(early, GROW_WEIGHT if taller > 0 else SHRINK_WEIGHT)
        self.size = max(self.width, self.height)
        weight = max(early, USUAL_WEIGHT)
        self.events += weight * min(seen.events - self.events, 10 + 2 * self.events)
        self.crowd += weight * (seen.crowd - self.crowd)
        self.offset += weight * (seen.middle - complex(seen.x, seen.y) - self.offset)

    def discounted(
        self, residual: complex, seen: Detection, smear_px: float
    ) -> tuple[complex, float]:
        """Return the part of a residual that is motion, and the variance that the shape adds.

        A box that is d shorter or longer than usual, because the object is partly hidden or has
        touched another, may be d/2 off centre with no motion at all.
        """
        slack_x, slack_y = abs(seen.width - self.width) / 2, abs(seen.height - self.height) / 2
        slack = max(slack_x, slack_y)
        doubt = (max(self.flutter - STILL_FLUTTER_PX - 0.03 * self.size, 0) / 2) ** 2
        if slack < STILL_FLUTTER_PX + 1.2 * self.flutter + 2 * max(smear_px - STREAK_PX, 0):
            return residual, doubt
        x, y = residual.real, residual.imag
        explained = complex(min(max(x, -slack_x), slack_x), min(max(y, -slack_y), slack_y))
        return residual - explained, doubt + slack * slack / 4
