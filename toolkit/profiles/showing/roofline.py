"""Where the parts of a roofline go, on logarithmic axes of flops a byte and GFLOP/s."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.profiles.model import Op, finite

WIDTH, HEIGHT = 600, 340
_MOST_POINTS, _NAMED, _LINE_HEIGHT, _MOST_TICKS = 300, 10, 33, 10
# Fewer flops a call are a loop's counter, which would only stretch the axes.
_LEAST_FLOPS = 8


class Dot(NamedTuple):
    op: Op
    x: float
    y: float
    radius: float
    # The height of its name beside the picture, if it is one of the slowest.
    name_y: float | None


class Roofline(NamedTuple):
    dots: list[Dot]
    roof: str
    # Bytes and flops a second. Where the machine's are unknown, they are the best of any op.
    bandwidth: float
    peak_flops: float
    is_machines: bool
    # The places and the labels of the grid's lines.
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]


def _spread(heights: list[float]) -> list[float]:
    """Rising heights, moved apart so that a name fits at each, and kept within the picture."""
    placed: list[float] = []
    for rank, height in enumerate(heights):
        lowest = HEIGHT - (len(heights) - rank - 0.5) * _LINE_HEIGHT
        highest = placed[-1] + _LINE_HEIGHT if placed else _LINE_HEIGHT / 2
        placed.append(min(max(height, highest), lowest))
    return placed


def _ticks(low: int, high: int) -> list[tuple[int, str]]:
    powers = range(low, high + 1, 1 + (high - low) // _MOST_TICKS)
    return [
        (k, f"{10**k:,}" if 0 <= k < 7 else f"{10.0**k:g}" if abs(k) < 5 else f"1e{k}")
        for k in powers
    ]


def roofline_of(ops: Sequence[Op], bandwidth: float, peak_flops: float) -> Roofline | None:
    """None if no op has flops, bytes and a time. A limit of 0 is unknown."""
    timed = [op for op in ops if op.seconds and op.nbytes > 0]
    working = (op for op in timed if op.flops >= _LEAST_FLOPS * max(1, op.calls))
    shown = sorted(working, key=lambda op: -op.seconds)
    if not (shown := shown[:_MOST_POINTS]):
        return None
    if not (is_machines := bool(finite(bandwidth))):
        bandwidth = max(op.nbytes / op.seconds for op in shown)
        peak_flops = max(op.flops / op.seconds for op in shown)
    points = [
        (math.log10(op.flops / op.nbytes), math.log10(op.flops / op.seconds / 1e9)) for op in shown
    ]
    slope, xs = math.log10(bandwidth / 1e9), [x for x, _ in points]
    ridges = [math.log10(peak_flops / 1e9) - slope] if finite(peak_flops) else []
    left, right = math.floor(min(xs + ridges) - 0.2), math.ceil(max(xs + ridges) + 0.2)
    corner = min([*ridges, right])
    roof = [(left, left + slope), (corner, corner + slope), (right, corner + slope)]
    heights = [y for _, y in points + roof]
    bottom, top = math.floor(min(heights) - 0.1), math.ceil(max(heights) + 0.1)

    def place(x: float, y: float) -> tuple[float, float]:
        across, down = (x - left) / (right - left), (top - y) / (top - bottom)
        return round(across * WIDTH, 1), round(down * HEIGHT, 1)

    places = [place(*point) for point in points]
    named = sorted(range(len(shown))[:_NAMED], key=lambda rank: places[rank][1])
    name_ys = dict(zip(named, _spread([places[rank][1] for rank in named]), strict=True))
    radii = [round(3 + 7 * math.sqrt(op.seconds / shown[0].seconds), 1) for op in shown]
    return Roofline(
        [Dot(op, *places[rank], radii[rank], name_ys.get(rank)) for rank, op in enumerate(shown)],
        " ".join("{},{}".format(*place(*point)) for point in roof),
        bandwidth,
        finite(peak_flops),
        is_machines,
        [(place(power, top)[0], label) for power, label in _ticks(left, right)],
        [(place(left, power)[1], label) for power, label in _ticks(bottom, top)],
    )
