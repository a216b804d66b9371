"""What a detection that covers several objects says about each."""

from __future__ import annotations

from evtrack_ros.detections import Detection
from evtrack_ros.tracking.followed import Followed

DOMINANCE = 2  # an object this many times the size of the others hides them


def share(seen: Detection, sharers: list[Followed], t_us: int, window_us: int) -> None:
    """Let each edge of the box measure the object that lies outermost on its side."""
    largest = max(sharers, key=lambda it: it.shape.size)
    if all(it is largest or DOMINANCE * it.shape.size < largest.shape.size for it in sharers):
        largest.measure_box(seen, t_us, window_us)
        return
    to_middle = seen.middle - complex(seen.x, seen.y)
    middles = [it.shape.offset - it.residual(seen) - to_middle for it in sharers]
    across = _pulls(seen.width, [at.real for at in middles], [it.shape.width for it in sharers])
    down = _pulls(seen.height, [at.imag for at in middles], [it.shape.height for it in sharers])
    for it, x, y in zip(sharers, across, down, strict=True):
        it.measure_shared(complex(x, y), seen.age_us, t_us, window_us)


def _pulls(length: float, middles: list[float], sizes: list[float]) -> list[float]:
    """How far each of several spans must move for them to fill a length that is centred on 0."""
    low_gaps = [(length - size) / 2 + at for at, size in zip(middles, sizes, strict=True)]
    high_gaps = [(length - size) / 2 - at for at, size in zip(middles, sizes, strict=True)]
    lowest, highest = max(min(low_gaps), 0), max(min(high_gaps), 0)
    pulls = []
    for low, high in zip(low_gaps, high_gaps, strict=True):
        edges = [-low] * (low <= lowest) + [high] * (high <= highest)
        pulls.append(sum(edges) / max(len(edges), 1))
    return pulls
