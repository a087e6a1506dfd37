"""A layout as a table of its dimensions and a picture of the two most minor."""

import contextlib
from typing import cast

from tensorsmith.core.checks import Shape
from tensorsmith.core.text import format_bytes
from tensorsmith.display.pictures import BLUE, GREY, Box, Drawing, Layer
from tensorsmith.display.table_report import SHOWN_ROWS, TableReport
from tensorsmith.layout.geometry import Geometry
from tensorsmith.layout.padding import Named, padding_report

_HEADERS = "Dimension", "Meaning", "Size", "Tile", "Padded to"
_DRAWN_TILES, _LABELLED_CELLS = 32, 16


def _first_tile(layout: Geometry) -> dict[int, int]:
    """Its size on each dimension. One that joins dimensions has no such sizes."""
    tile = layout.tiles[0] if layout.tiles and "*" not in layout.tiles[0] else ()
    return dict(zip(layout.minor_to_major, cast(Shape, tile)[::-1], strict=False))


def _drawing(layout: Geometry, tile: dict[int, int]) -> Drawing:
    dims, minor = cast(Shape, layout.dims), layout.minor_to_major[:2]
    columns, rows = [*(dims[axis] for axis in minor), 1][:2]
    wide, high = [*(tile.get(axis, 1) for axis in minor), 1][:2]
    width, height = columns + -columns % wide, rows + -rows % high
    layers = [Layer([(0, 0, columns, rows)], BLUE, 0.45)]
    caption = ["Blue is data."]
    if (width, height) != (columns, rows):
        padding = [(columns, 0, width - columns, height), (0, rows, columns, height - rows)]
        layers.append(Layer(padding, GREY, 0.2))
        caption.append("Grey is padding.")
    if tile and max(width // wide, height // high) <= _DRAWN_TILES:
        edges: list[Box] = [(x, 0, wide, height) for x in range(0, width, wide)]
        layers.append(Layer(edges + [(0, y, width, high) for y in range(0, height, high)], BLUE))
        caption.append("Boxes are tiles.")
    labels = []
    if max(width, height) <= _LABELLED_CELLS:
        for place in range(rows * columns):
            y, x = divmod(place, columns)
            index = dict(zip(minor, (x, y), strict=False))
            offset = layout.offset([index.get(axis, 0) for axis in range(len(dims))])
            labels.append((x + 0.5, y + 0.5, str(offset)))
        caption.append("Numbers are offsets.")
    if len(dims) > 2:
        caption.append("Other indices are 0.")
    across, down = [*(f"dimension {axis}" for axis in minor), ""][:2]
    return Drawing(height, width, down, across, layers, labels, " ".join(caption))


def _notes(layout: Geometry) -> list[str]:
    if layout.nbytes is None:
        return ["Its size is unbounded."]
    if not (lost := layout.padding_bytes):
        return [f"{format_bytes(layout.nbytes)}, with no padding."]
    share = f"{format_bytes(lost)} ({lost / layout.nbytes:.0%})"
    notes = [f"{format_bytes(layout.nbytes)}, of which {share} is padding."]
    # There may be too many orders to compare.
    with contextlib.suppress(ValueError):
        if (best := layout.least_padded()) is not layout:
            notes.append(f"As {best} it would take {format_bytes(best.nbytes or 0)}.")
    return notes


def summary_of(layout: Geometry) -> TableReport:
    if layout.element_type == "tuple":
        leaves = layout.leaves
        cut = f", the first {SHOWN_ROWS}" if len(leaves) > SHOWN_ROWS else ""
        title = f"A tuple of {len(leaves):,}{cut}"
        return padding_report(title, [Named("", Geometry("tuple", elements=leaves[:SHOWN_ROWS]))])
    tile, rows = _first_tile(layout), []
    for axis in reversed(layout.minor_to_major):
        size, step = layout.dims[axis], tile.get(axis)
        rows.append(
            [
                f"{axis} (fastest)" if axis == layout.minor_to_major[0] else str(axis),
                layout.semantics[axis] if axis < len(layout.semantics) else "",
                "?" if size is None else f"{size:,}",
                f"{step:,}" if step else "",
                f"{size + -size % step:,}" if step and size else "",
            ]
        )
    drawing = _drawing(layout, tile) if layout.size and layout.dims else None
    return TableReport(str(layout), _notes(layout), _HEADERS, rows, _HEADERS[2:], _drawing=drawing)
