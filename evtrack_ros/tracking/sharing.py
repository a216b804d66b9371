"""What a detection that covers several objects says about each."""

from __future__ import annotations

from operator import mul

from evtrack_ros.detections import Detection
from evtrack_ros.tracking.followed import Followed

DOMINANCE = 2  # an object this many times the size of the others hides them
CENTRE_WEIGHT = 6  # outweighs the predictions when one object is twice as bright as the other
FILLS_PX = 1.5


def share(seen: Detection, sharers: list[Followed], t_us: int, window_us: int) -> None:
    """Let each edge of the box measure the object that lies outermost on its side."""
    largest = max(sharers, key=lambda it: it.shape.size)
    if all(it is largest or DOMINANCE * it.shape.size < largest.shape.size for it in sharers):
        largest.measure_box(seen, t_us, window_us)
        return
    to_middle = seen.middle - complex(seen.x, seen.y)
    middles = [it.shape.offset - it.residual(seen) - to_middle for it in sharers]
    steady = all(it.rotor.is_drone for it in sharers)  # a bird's events come and go with its wings
    events = sum(it.shape.events for it in sharers)
    weights = [steady * it.shape.events / events for it in sharers]
    widths, heights = [it.shape.width for it in sharers], [it.shape.height for it in sharers]
    across = _pulls(seen.width, -to_middle.real, [at.real for at in middles], widths, weights)
    down = _pulls(seen.height, -to_middle.imag, [at.imag for at in middles], heights, weights)
    for it, x, y in zip(sharers, across, down, strict=True):
        it.measure_shared(complex(x, y), seen.age_us, t_us, window_us)


def _pulls(
    length: float, centre: float, middles: list[float], sizes: list[float], weights: list[float]
) -> list[float]:
    """How far each object must move, along one axis, for them to fill a box that is centred on 0.

    Who lies at which end follows from the predictions and, as the brighter object draws the
    events' centre towards itself, from that centre.
    """
    rooms = [max(length - size, 0) / 2 for size in sizes]
    inside = [min(max(at, -room), room) for at, room in zip(middles, rooms, strict=True)]

    def layout(low: int, high: int) -> list[float]:
        places = inside.copy()
        places[low], places[high] = -rooms[low], rooms[high]
        return places

    def cost(places: list[float]) -> float:
        moved = sum(abs(place - at) for place, at in zip(places, middles, strict=True))
        return moved + CENTRE_WEIGHT * abs(sum(map(mul, places, weights)) - centre)

    by_place = sorted(range(len(middles)), key=inside.__getitem__)
    layouts = [layout(low, high) for low in by_place[:2] for high in by_place[-2:] if low != high]
    if min(rooms) < FILLS_PX:  # one object alone may account for both ends
        layouts.append(inside)
    return [place - at for place, at in zip(min(layouts, key=cost), middles, strict=True)]
