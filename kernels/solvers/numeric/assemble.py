"""Summing a front's columns, from the matrix's entries and from what its children hand on."""

from typing import Any, NamedTuple

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import (
    add,
    clear,
    conjugate_if,
    lane_count,
    load_like,
    registers_of,
    store,
    window,
)
from tensorsmith.kernels.solvers.numeric.front import (
    DONE,
    SUMMED,
    column_at,
    front_of,
    side_size,
)
from tensorsmith.kernels.solvers.ordering.graph import NONE
from tensorsmith.kernels.solvers.symbolic.tree import (
    BORDER,
    BORDER_AT,
    FIRST,
    FIRST_CHILD,
    PIVOTS,
    SIBLING,
    UPDATE_AT,
    record,
)

# A column of so many rows is searched for rows that stay adjacent in the parent.
_LONG = 24


class Entries(NamedTuple):
    """The matrix's lower entries, as `find_rows` lists them. The scales are by position."""

    starts: Any
    places: Any
    rows: Any
    mirrors: Any
    data: Any
    row_scales: Any
    column_scales: Any


class Tree(NamedTuple):
    fronts: Any
    borders: Any
    parent_rows: Any
    factored: Any
    values: Any
    updates: Any
    sides: int
    is_hermitian: bool


@helper
def update_of(tree: Any, number: int, side: int) -> Any:
    """What a front hands on for its border: a packed triangle."""
    own = record(tree.fronts, number)
    size = side_size(own[BORDER], own[BORDER])
    return window(tree.updates, tree.sides * own[UPDATE_AT] + side * size, size)


@helper
def _add_column(target: Any, to: int, rows: Any, first: int, source: Any, at: int) -> None:
    like = registers_of(source, 1)
    lanes, row = lane_count(like), first
    while rows.size - first >= _LONG and row + lanes <= rows.size:
        place = to + rows[row]
        if rows[row + lanes - 1] - rows[row] == lanes - 1:
            total = add(load_like(target, place, like), load_like(source, at + row, like))
            store(target, place, total)
            row += lanes
        else:
            target[place] += source[at + row]
            row += 1
    while row < rows.size:
        target[to + rows[row]] += source[at + row]
        row += 1


@helper
def _add_entries(
    tree: Any, entries: Any, own: Any, front: Any, side: int, columns: Any, target: Any
) -> None:
    delayed = front.summed - own[PIVOTS]
    along = entries.column_scales if side else entries.row_scales
    across = entries.row_scales if side else entries.column_scales
    for column in range(max(columns[0], delayed), min(columns[1], front.summed)):
        position, to = own[FIRST] + column - delayed, column_at(column, front.rows) + delayed
        for entry in range(entries.starts[position + 1], entries.starts[position]):
            row, place = entries.rows[entry], entries.places[entry]
            other = own[FIRST] + row
            if row >= own[PIVOTS]:
                other = tree.borders[own[BORDER_AT] + row - own[PIVOTS]]
            # The entry was found in a row, so it is U's.
            if side < tree.sides - 1:
                place = entries.mirrors[place]
            value = conjugate_if(tree.is_hermitian, entries.data[place])
            target[to + row] = value * along[other] * across[position]


@helper
def assemble(
    tree: Any, entries: Any, number: int, side: int, columns: Any, target: Any, origin: int
) -> None:
    """One side's columns, all summed or all of the border. They lie as for `subtract_product`."""
    own = record(tree.fronts, number)
    front = front_of(tree.values, record(tree.factored, number), tree.sides, tree.is_hermitian)
    rows, delayed = front.rows, front.summed - own[PIVOTS]
    start = side_size(columns[0], rows)
    clear(window(target, origin + start, side_size(columns[1], rows) - start))
    _add_entries(tree, entries, own, front, side, columns, target)

    child, next_delayed = own[FIRST_CHILD], 0
    while child != NONE:
        planned, factored = record(tree.fronts, child), record(tree.factored, child)
        places = window(tree.parent_rows, planned[BORDER_AT], planned[BORDER])
        for failed in range(factored[DONE], factored[SUMMED]):
            if columns[0] <= next_delayed < columns[1]:
                below = front_of(tree.values, factored, tree.sides, tree.is_hermitian)
                source, at = below.upper if side else below.lower, column_at(failed, below.rows)
                to = column_at(next_delayed, rows)
                for row in range(failed, below.summed):
                    target[to + next_delayed + row - failed] = source[at + row]
                for row in range(places.size):
                    target[to + delayed + places[row]] = source[at + below.summed + row]
            next_delayed += 1

        update = update_of(tree, child, side)
        for member in range(places.size):
            column = delayed + places[member]
            if column >= columns[1]:
                break
            if column >= columns[0]:
                to = origin + column_at(column, rows) + delayed
                _add_column(target, to, places, member, update, column_at(member, places.size))
        child = planned[SIBLING]
