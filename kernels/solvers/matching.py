"""A row for each column at the least total cost, by shortest augmenting paths.

Rows and columns have prices that no entry's cost is below the sum of, and that a matched entry's
equals. So Dijkstra's search applies to the costs less the prices.
"""

import math
from typing import Any, NamedTuple

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Reals, RealsOut, Words
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_read
from tensorsmith.kernels.solvers.ordering.graph import NONE, fill
from tensorsmith.kernels.status import OK, SINGULAR

_UNSEEN, _SETTLED = -1, -2


class _Search(NamedTuple):
    # By column: how far it is, the row that it was reached from, and its place in the heap.
    distances: Any
    sources: Any
    places: Any
    heap: Any
    # The columns that were reached.
    reached: Any


class _Matching(NamedTuple):
    rows: Any
    columns: Any
    row_prices: Any
    column_prices: Any


@helper
def _rise(search: Any, column: int, place: int) -> None:
    while place and search.distances[search.heap[(place - 1) >> 1]] > search.distances[column]:
        above = search.heap[place] = search.heap[(place - 1) >> 1]
        search.places[above], place = place, (place - 1) >> 1
    search.heap[place], search.places[column] = column, place


@helper
def _take_nearest(search: Any, size: int) -> int:
    """Pop the nearest column from the heap, which is then left with `size` columns."""
    heap, nearest, place = search.heap, search.heap[0], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and search.distances[heap[child + 1]] < search.distances[heap[child]]:
            child += 1
        heap[place], search.places[heap[child]] = heap[child], place
        place = child
    _rise(search, heap[size], place)
    search.places[nearest] = _SETTLED
    return int(nearest)


@helper
def _augment(indptr: Any, indices: Any, costs: Any, matching: Any, search: Any, root: int) -> bool:
    """Match one more row, if that can be done."""
    row, distance, size, count, free, shortest = root, 0.0, 0, 0, NONE, math.inf
    while True:
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            slack = costs[at] - matching.row_prices[row] - matching.column_prices[column]
            length, place = distance + max(slack, 0.0), search.places[column]
            if length >= shortest or place == _SETTLED:
                continue
            if matching.rows[column] == NONE:
                free, shortest, search.sources[column] = column, length, row
            elif place == _UNSEEN or length < search.distances[column]:
                if place == _UNSEEN:
                    search.reached[count], place = column, size
                    count, size = count + 1, size + 1
                search.distances[column], search.sources[column] = length, row
                _rise(search, column, place)
        if size == 0 or search.distances[search.heap[0]] >= shortest:
            break
        size -= 1
        column = _take_nearest(search, size)
        row, distance = matching.rows[column], search.distances[column]
    if free == NONE:
        return False

    matching.row_prices[root] += shortest
    for at in range(count):
        column = search.reached[at]
        if search.places[column] == _SETTLED:
            matching.column_prices[column] -= shortest - search.distances[column]
            matching.row_prices[matching.rows[column]] += shortest - search.distances[column]
        search.places[column] = _UNSEEN
    while free != NONE:
        row = matching.rows[free] = search.sources[free]
        matching.columns[row], free = free, matching.columns[row]
    return True


@kernel
def match_rows(
    indptr: Ints,
    indices: Ints,
    costs: Reals,
    rows: IntsOut,
    room: IntsOut,
    real_room: RealsOut,
    stop: Words,
) -> int:
    """A zero costs infinity. `room` has five items for each row, and `real_room` three."""
    count = rows.size
    columns, room = carve(room, count)
    sources, room = carve(room, count)
    places, room = carve(room, count)
    heap, reached = carve(room, count)
    row_prices, real_room = carve(real_room, count)
    column_prices, distances = carve(real_room, count)
    for column in range(count):
        rows[column] = columns[column] = NONE
        column_prices[column] = math.inf
    fill(places, _UNSEEN)
    for at in range(indices.size):
        column_prices[indices[at]] = min(column_prices[indices[at]], costs[at])
    for column in range(count):
        if column_prices[column] == math.inf:
            return SINGULAR

    for row in range(count):
        least, chosen = math.inf, NONE
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            price = costs[at] - column_prices[column]
            if price < least:
                least, chosen = price, NONE
            if price == least and rows[column] == NONE and (chosen == NONE or column == row):
                chosen = column
        if least == math.inf:
            return SINGULAR
        row_prices[row] = least
        if chosen != NONE:
            rows[chosen], columns[row] = row, chosen

    matching = _Matching(rows, columns, row_prices, column_prices)
    search = _Search(distances, sources, places, heap, reached)
    for row in range(count):
        if columns[row] != NONE:
            continue
        if atomic_read(stop, STOP) or not _augment(indptr, indices, costs, matching, search, row):
            return SINGULAR
    return OK
