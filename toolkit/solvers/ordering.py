"""The order of elimination: nested dissection as far as it pays, and minimum degree within."""

import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.stoppable import launch_stoppable, new_stop_word
from tensorsmith.kernels.solvers.ordering.dissect import dissect_parts, dissection_room
from tensorsmith.kernels.solvers.ordering.minimum_degree import (
    minimum_degree_room,
    order_by_degree,
)
from tensorsmith.solvers.graph import Graph, inverse_of
from tensorsmith.sparse.arrays import INT32

# What an edge costs either method, in the units of `threads.GRAIN`.
_EDGE_WORK = 30
# A separator costs about its cube in arithmetic. Against the edges of the part that it came from,
# these figures say when the sides are cut again, and when the multilevel method is tried.
_CUT_AGAIN_ABOVE, _MULTILEVEL_ABOVE = 10.0, 1500.0
_FEWEST_TO_CUT, _FEWEST_TO_CUT_FIRST = 200, 1500
# A mesh in three dimensions has separators of about its weight to the power of 2/3.
_MESH_SEPARATOR, _MOST_UNEVEN = 4.0, 20
# A band is left in its order if that fills it by no more than this factor.
_BAND_FILL, _BAND_GROUP = 1.5, 4


class Ordering(NamedTuple):
    """Vertices by position, in groups that will each lie in one front."""

    order: Array
    group_starts: Array
    is_dissected: bool = False


class _Part(NamedTuple):
    """As `kernels/solvers/ordering/dissect.py` describes it."""

    first: int
    count: int  # type: ignore[assignment]
    edges: int
    weight: int


def band_ordering(indptr: Array, indices: Array) -> Ordering | None:
    """The order as it is, if that causes next to no fill. Rows must be sorted, and none empty.

    If it can, the second half runs backwards, so that two threads meet in the middle.
    """
    size, most = indptr.size - 1, _BAND_FILL * indices.size / 2
    order, half = np.arange(size, dtype=np.int32), size // (2 * _BAND_GROUP) * _BAND_GROUP
    if np.maximum(order - indices.take(indptr[:-1]), 0).sum(dtype=np.int64) > most:
        return None
    if np.maximum(indices[indptr[1:] - 1] - order, 0).sum(dtype=np.int64) <= most:
        order[half:] = order[half:][::-1].copy()
    return Ordering(order, np.append(np.arange(0, size, _BAND_GROUP), size).astype(np.int32))


def _team_for(parts: list[_Part], room_size: int) -> tuple[int, int, Array]:
    """The work, the task and the threads' workspaces, for a chunk for each part."""
    work = _EDGE_WORK * sum(part.edges for part in parts)
    team = min(threads.team_size(work), len(parts))
    return work, threads.job(team, len(parts)), memory.allocate((team * room_size,), INT32)


def _cut(
    graph: Graph, order: Array, positions: Array, parts: list[_Part], searches: int
) -> list[list[_Part]]:
    """The two sides and the separator of each part."""
    room_size = max(dissection_room(part.count, part.edges) for part in parts)
    (work, task, rooms), stop = _team_for(parts, room_size), new_stop_word()
    pieces = np.empty((len(parts), 3, len(_Part._fields)), np.int64)
    arguments = *graph[:3], order, positions, np.array(parts, np.int64), pieces, searches
    launch_stoppable(
        work, stop, dissect_parts, task, *arguments, _MULTILEVEL_ABOVE, rooms, room_size, stop
    )
    return [list(map(_Part._make, three)) for three in pieces.tolist()]


def _is_like_a_mesh(part: _Part, separator: _Part) -> bool:
    return bool(separator.count <= _MESH_SEPARATOR * part.count ** (2 / 3))


def _dissect(
    graph: Graph, order: Array, positions: Array, whole: _Part, any_graph: bool
) -> tuple[list[_Part], list[_Part]]:
    """The parts that were not cut, and the separators."""
    leaves, separators, parts = list[_Part](), list[_Part](), [whole]
    while parts:
        # A side is left in the order of a search, so its last vertex is a far one already.
        cuts = _cut(graph, order, positions, parts, 2 if separators else 3)
        uncut, parts = parts, []
        for part, (left, right, separator) in zip(uncut, cuts, strict=True):
            is_even = _MOST_UNEVEN * min(left.weight, right.weight) > part.weight
            if not is_even or not (any_graph or _is_like_a_mesh(part, separator)):
                leaves.append(part)
                continue
            separators.append(separator)
            # Components that fall apart tell nothing of the separators within them.
            pays = separator.weight**3 > _CUT_AGAIN_ABOVE * part.edges or not separator.weight
            fewest = _FEWEST_TO_CUT if separator.weight else max(whole.count // 16, _FEWEST_TO_CUT)
            for side in left, right:
                (parts if pays and side.count >= fewest else leaves).append(side)
    return leaves, separators


def order_vertices(graph: Graph, dissects: bool = True, any_graph: bool = False) -> Ordering:
    """Order a graph. Unless `any_graph`, only parts that separate like a mesh are dissected."""
    size, degrees = graph.weights.size, np.diff(graph.starts)
    order, begins_group = np.arange(size, dtype=np.int32), np.zeros(size + 1, np.uint8)
    whole = _Part(0, size, graph.neighbours.size, graph.vertices.size)
    # A dense row would be searched again at each step. Those go last, as one group.
    if (is_dense := degrees > max(16, 10 * math.sqrt(size))).any():
        order = np.argsort(is_dense, kind="stable").astype(np.int32)
        graph = graph._replace(weights=np.where(is_dense, 0, graph.weights))
        whole = whole._replace(count=size - int(is_dense.sum()), weight=int(graph.weights.sum()))
    positions = inverse_of(order)

    leaves, separators = [whole] if whole.count else [], list[_Part]()
    if dissects and whole.count >= (_FEWEST_TO_CUT if any_graph else _FEWEST_TO_CUT_FIRST):
        leaves, separators = _dissect(graph, order, positions, whole, any_graph)
    begins_group[[whole.count, size, *(separator.first for separator in separators)]] = 1
    if leaves:
        room_size = max(
            minimum_degree_room(part.count, part.edges, size, whole.weight) for part in leaves
        )
        (work, task, rooms), stop = _team_for(leaves, room_size), new_stop_word()
        arguments = *graph[:3], whole.weight, order, positions, begins_group
        parts = np.array(leaves, np.int64)
        launch_stoppable(
            4 * work, stop, order_by_degree, task, *arguments, parts, rooms, room_size, stop
        )
    group_starts = np.flatnonzero(begins_group.view(bool)).astype(np.int32)
    return Ordering(order, group_starts, bool(separators))
