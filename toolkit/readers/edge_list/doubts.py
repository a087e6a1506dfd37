"""Edge lists that have a second reading, which is refused and not guessed at."""

import re

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.readers.edge_list.columns import SAY_COLUMNS
from tensorsmith.readers.edge_list.comments import PUT_BACK
from tensorsmith.readers.edge_list.layout import Layout
from tensorsmith.readers.edge_list.table import Edges
from tensorsmith.readers.lines import quote

# Unix seconds from 1979 to 2103, and what they are in milli-, micro- and nanoseconds.
_EARLIEST, _LATEST = 3e8, 4.2e9
_UNITS = 1, 1e3, 1e6, 1e9


def _are_times(values: Array) -> bool:
    unit = next((unit for unit in _UNITS if _EARLIEST <= values[0] / unit < _LATEST), None)
    return unit is not None and _EARLIEST <= values.min() / unit <= values.max() / unit < _LATEST


def _refuse_times(edges: Edges) -> None:
    if edges.weights is not None and _are_times(edges.weights):
        raise ValueError(
            f"its third column holds only what may be Unix times, such as {edges.weights[0]:.0f}: "
            "give columns=(0, 1) to leave it out, or columns=(0, 1, 2) to add it up as weights"
        )
    is_wide = edges.weights is not None and edges.names is None
    if is_wide and _are_times(edges.sources) and edges.targets.max() < _EARLIEST:
        raise ValueError(
            f"its first column holds only what may be Unix times, such as {edges.sources[0]}: "
            f"{SAY_COLUMNS}"
        )


def _refuse_header_among_names(edges: Edges, header: list[str]) -> None:
    """Refuse an edge that looks like a header, as under a title or where files were joined.

    `header` has the names of the two id columns.
    """
    names = [] if edges.names is None else edges.names.tolist()
    for pair in header, ["source", "target"], ["Source", "Target"]:
        if len(pair) == 2 and all(name in names for name in pair):
            source, target = map(names.index, pair)
            if np.any((edges.sources == source) & (edges.targets == target)):
                raise ValueError(
                    f"it has an edge from {pair[0]!r} to {pair[1]!r}, which may be a header that "
                    "is not on top: delete that line, or give columns= to keep it"
                )


def _refuse_size_line(first: str, edges: Edges) -> None:
    """Refuse Matrix Market text without its banner, whose size line would be read as an edge."""
    if not re.fullmatch(r"\s*+(\+?[0-9]++\s++){3}", f"{first} ") or edges.weights is None:
        return
    stated, count = edges.weights[0], len(edges.weights) - 1
    # The lines of a pattern have no third number, which shows even if some of them are lost.
    is_pattern = stated > count > 0 and (edges.weights[1:] == 1).all()
    axes = edges.sources, edges.targets
    if (stated == count or is_pattern) and all(
        np.all((ids[1:] >= 1) & (ids[1:] <= ids[0])) for ids in axes
    ):
        raise ValueError(
            f"it starts with {quote(first)}, like Matrix Market text that lost its banner: put "
            f"back {PUT_BACK}, or for an edge list give columns=(0, 1, 2)"
        )


def refuse_second_readings(edges: Edges, layout: Layout) -> None:
    """Refuse a file that has another likely meaning. A caller who gives `columns` skips this."""
    header = layout.header
    _refuse_header_among_names(edges, [header[place] for place in layout.columns.ids if header])
    if not header:
        if not layout.declared.is_konect:
            _refuse_size_line(layout.first_edge, edges)
        _refuse_times(edges)
