"""The edges of a graph and of its transpose, as one graph for `search.py`."""

from typing import Any

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Reals, RealsOut
from tensorsmith.kernels.simd import window, within
from tensorsmith.kernels.status import OK


@helper
def _add_edges(rows: Any, vertex: int, start: int, end: int, joined: Any, places: Any) -> int:
    (indptr, indices, data), (heads, weights) = rows, joined
    for edge in range(indptr[vertex], indptr[vertex + 1]):
        head, weight = indices[edge], data[edge]
        place = places[head] - 1
        if not within(place - start, end - start):
            heads[end], weights[end], places[head] = head, weight, end + 1
            end += 1
        elif weight < weights[place] or weights[place] != weights[place]:
            weights[place] = weight
    return end


@kernel
def join_directions(
    task: int,
    indptr: Ints,
    indices: Ints,
    data: Reals,
    transposed_indptr: Ints,
    transposed_indices: Ints,
    transposed_data: Reals,
    starts: Ints,
    ends: IntsOut,
    heads: IntsOut,
    weights: RealsOut,
    workspace: IntsOut,
) -> int:
    """It keeps the lightest edge to each neighbour. `starts` is the sum of both `indptr`.

    A slot has a zero in `workspace` for each vertex.
    """
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    places, joined = window(workspace, slot * ends.size, ends.size), (heads, weights)
    transposed = transposed_indptr, transposed_indices, transposed_data
    for vertex in range(first, last):
        start = starts[vertex]
        end = _add_edges((indptr, indices, data), vertex, start, start, joined, places)
        ends[vertex] = _add_edges(transposed, vertex, start, end, joined, places)
    return OK
