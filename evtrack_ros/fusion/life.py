"""How long a track has been seen, and how long it has not."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(slots=True)
class Life:
    """The record of one track's measurements. `id` is 0 until the track is confirmed."""

    born_us: int
    measured_us: int
    hits: int = 1
    id: int = 0

    def hit(self, t_us: int) -> None:
        """Note a measurement."""
        self.measured_us = t_us
        self.hits += 1

    @property
    def seen_for_us(self) -> int:
        """From the first measurement to the latest."""
        return self.measured_us - self.born_us

    def is_over(self, t_us: int, coast_us: int, candidate_coast_us: int) -> bool:
        """Whether it has gone unmeasured for longer than a track, or a candidate, may."""
        return t_us - self.measured_us > (coast_us if self.id else candidate_coast_us)
