"""Merging vertices that have the same neighbours, as the unknowns of one mesh node do."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Words, WordsOut
from tensorsmith.kernels.simd import window
from tensorsmith.kernels.solvers.ordering.graph import NONE, Graph, contract
from tensorsmith.kernels.status import OK

_ODD = 0x5851F42D4C957F2D


@kernel
def hash_neighbours(task: int, starts: Ints, neighbours: Ints, hashes: WordsOut) -> int:
    """Hash each vertex together with its neighbours. A collision only costs some fill."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    for vertex in range(first, last):
        mixed = (vertex + 1) * _ODD
        total = mixed ^ (mixed >> 29)
        for at in range(starts[vertex], starts[vertex + 1]):
            mixed = (neighbours[at] + 1) * _ODD
            total += (mixed ^ (mixed >> 29)) * (neighbours[at] != vertex)
        hashes[vertex] = total
    return OK


@kernel
def group_twins(
    starts: Ints, neighbours: Ints, hashes: Words, groups: IntsOut, next_members: IntsOut
) -> int:
    """Number the groups as `contract` takes them, and return how many. Rows must be sorted."""
    count = 0
    for vertex in range(groups.size):
        groups[vertex], next_members[vertex] = count, NONE
        for at in range(starts[vertex], starts[vertex + 1]):
            other = neighbours[at]
            if other >= vertex:
                break
            if hashes[other] == hashes[vertex]:
                groups[vertex], next_members[vertex] = groups[other], next_members[other]
                next_members[other] = vertex
                break
        count += groups[vertex] == count
    return count


@kernel
def contract_groups(
    starts: IntsOut,
    neighbours: IntsOut,
    weights: IntsOut,
    groups: Ints,
    next_members: Ints,
    new_starts: IntsOut,
    new_neighbours: IntsOut,
    new_weights: IntsOut,
    room: IntsOut,
) -> int:
    """`room` has an item for each edge and each group."""
    fine = Graph(starts, neighbours, weights, window(room, 0, 0))
    coarse = Graph(new_starts, new_neighbours, new_weights, window(room, 0, neighbours.size))
    places = window(room, neighbours.size, new_weights.size)
    return contract(fine, groups, next_members, coarse, places)
