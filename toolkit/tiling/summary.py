"""A tile plan as a table of its axes and a picture of two of them."""

import itertools
import math
from collections.abc import Sequence

from tensorsmith.core.text import counted
from tensorsmith.display.pictures import BLUE, GREY, ORANGE, Box, Drawing, Layer
from tensorsmith.display.table_report import TableReport
from tensorsmith.tiling.cuts import Cuts
from tensorsmith.tiling.windows import Window

_HEADERS = "Axis", "Length", "Tiles", "Sizes", "Overlap", "Field", "Stride", "Pads"
_DRAWN_TILES = 32

Interval = tuple[int, int]


def _row(axis: int, cuts: Cuts) -> list[str]:
    window, sizes = cuts.window, []
    for extent, groups in itertools.groupby(cuts.groups(), lambda group: group.extent):
        count = sum(group.tiles for group in groups)
        sizes.append(f"{count} of {extent}" if 1 < count < cuts.count else str(extent))
    slides = [str(cuts.halo), str(window.field), str(window.stride), str(window[2:4])]
    cells = slides if window != Window() else [""] * len(slides)
    return [str(axis), f"{cuts.length:,}", f"{cuts.count:,}", ", ".join(sizes), *cells]


def _intervals(cuts: Cuts) -> tuple[int, list[Interval], list[Interval], list[Interval]]:
    """The length that is drawn, and the start and size of its tiles, overlaps and gaps."""
    tiles = [(cuts.origin(k), cuts.extent(k)) for k in range(min(cuts.count, _DRAWN_TILES))]
    length = cuts.length if len(tiles) == cuts.count else sum(tiles[-1])
    starts = [*(start for start, _ in tiles[1:]), length]
    ends_and_starts = [(sum(tile), start) for tile, start in zip(tiles, starts, strict=True)]
    overlaps = [(start, end - start) for end, start in ends_and_starts if end > start]
    gaps = [(end, start - end) for end, start in ends_and_starts if end < start]
    return length, tiles, overlaps, gaps


def _drawing(cuts: Sequence[Cuts]) -> Drawing:
    """The two axes with the most tiles, and of those the longest."""
    ranked = sorted(range(len(cuts)), key=lambda axis: (cuts[axis].count, cuts[axis].length))
    axes = sorted(ranked[-2:])
    drawn = [Cuts(1, 1, Window())] * (2 - len(axes)) + [cuts[axis] for axis in axes]
    (height, *down), (width, *across) = map(_intervals, drawn)
    tiles, overlaps, gaps = (
        list[Box]([(0, y, width, h) for y, h in rows] + [(x, 0, w, height) for x, w in columns])
        for rows, columns in zip(down, across, strict=True)
    )
    layers = [
        Layer([(0, 0, width, height)], BLUE, 0.12),
        Layer(overlaps, ORANGE, 0.5),
        Layer(gaps, GREY, 0.7),
        Layer(tiles, BLUE),
    ]
    counts = " x ".join(f"{min(each.count, _DRAWN_TILES)}" for each in drawn[-len(axes) :])
    is_cut = any(each.count > _DRAWN_TILES for each in drawn)
    caption = [f"The first {counts} tiles." if is_cut else f"{counts} tiles."]
    if overlaps:
        caption.append("Orange is in two or more.")
    if gaps:
        caption.append("Grey is in none.")
    names = [""] * (2 - len(axes)) + [f"axis {axis}" for axis in axes]
    return Drawing(height, width, names[0], names[1], layers, caption=" ".join(caption))


def summary_of(cuts: Sequence[Cuts]) -> TableReport:
    count, shape = math.prod(each.count for each in cuts), tuple(each.length for each in cuts)
    notes = []
    if count and (held := math.prod(c.stored_before(c.count, 0) / c.length for c in cuts)) != 1:
        notes.append(f"Together they hold {held:.3g} times the tensor's elements.")
    return TableReport(
        f"{counted(count, 'tile')} of a tensor of shape {shape}",
        notes,
        _HEADERS,
        [_row(axis, each) for axis, each in enumerate(cuts)],
        _HEADERS[1:],
        _drawing=_drawing(cuts) if count and cuts else None,
    )
