"""Ranking arrays by the bytes that padding costs them."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tensorsmith.core.checks import is_integer
from tensorsmith.core.text import counted, format_bytes
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport
from tensorsmith.layout.element_types import NOT_ARRAYS
from tensorsmith.layout.geometry import Geometry, checked_tile
from tensorsmith.layout.tiles import Tile

_FIGURES = "Bytes", "Padding", "Share", "Then padding"
_HEADERS = "Array", "Layout", *_FIGURES[:3], "Best order", "Then padding", "op_name", "Source"


class Named(NamedTuple):
    name: str
    layout: Geometry
    op_name: str = ""
    source: str = ""


def _assumed(layout: Geometry, tile: Tile) -> Geometry:
    """An array of lower rank takes only the tile's last sizes, as it does on a TPU."""
    if layout.tiles or not tile:
        return layout
    return replace(layout, tiles=(tile[-max(1, len(layout.dims)) :],))


def _figures(layout: Geometry, tile: Tile) -> tuple[int, int, int, list[str]]:
    """The padding, the bytes and the least padding, and the cells that show them."""
    layout = _assumed(layout, tile)
    if layout.nbytes is None:
        return 0, 0, 0, [str(layout), "unbounded", "", "", "", ""]
    lost, best = layout.padding_bytes or 0, layout.least_padded()
    cells = [str(layout), f"{layout.nbytes:,}", f"{lost:,}", f"{lost / (layout.nbytes or 1):.0%}"]
    order = f"{{{','.join(map(str, best.minor_to_major))}}}"
    cells += [order, f"{best.padding_bytes:,}"] if lost else ["", ""]
    return lost, layout.nbytes, best.padding_bytes or 0, cells


def padding_report(title: str, arrays: Iterable[Named], tile: object = None) -> TableReport:
    """`tile` is assumed for each array that has none."""
    assumed = () if tile is None else checked_tile((tile,) if is_integer(tile) else tile)
    figures_of = functools.cache(functools.partial(_figures, tile=assumed))
    entries, tiled = [], 0
    for name, layout, op_name, source in arrays:
        for number, leaf in enumerate(layout.leaves):
            if leaf.element_type not in NOT_ARRAYS:
                *figures, cells = figures_of(leaf)
                shown = name if leaf is layout else f"{name}[{number}]"
                entries.append((figures, [shown, *cells, op_name, source]))
                tiled += bool(leaf.tiles)
    entries.sort(key=lambda entry: entry[0][:2], reverse=True)
    lost, total, least = (sum(figures[k] for figures, _ in entries) for k in range(3))

    count = counted(len(entries), "array")
    notes = [f"{count} of {format_bytes(total)}, of which {format_bytes(lost)} is padding."]
    if least < lost:
        notes[0] += f" The best axis orders would leave {format_bytes(least)}."
    if assumed and tiled < len(entries):
        sizes = ",".join(map(str, assumed))
        notes.append(
            f"This is an estimate: T({sizes}) is assumed for every array without a tile, and a "
            "TPU's compiler may choose other tiles, orders and fusions."
        )
    elif not tiled and entries:
        notes.append(
            "No array is tiled, as on a CPU. Give a tile, such as 8,128, to see a TPU's padding."
        )
    rows = [row for _, row in entries]
    labels = [f"{row[0]} {row[1]}" for row in rows]
    bars = Bars(labels, [figures[0] for figures, _ in entries], "padding", "B")
    return TableReport(title, notes, _HEADERS, rows, _FIGURES, bars)
