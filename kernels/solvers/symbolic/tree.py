"""The table of fronts that the analysis makes, and the jobs that they are run in.

A front is a dense matrix, whose rows are its pivots and then its border. Children come before
their parent, and a subtree's fronts are consecutive.
"""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Reals, RealsOut, Words, WordsOut
from tensorsmith.kernels.simd import clear, window
from tensorsmith.kernels.solvers.ordering.graph import NONE, fill
from tensorsmith.kernels.status import OK

# Its first pivot's position and how many it has, where its border is listed and how long that is,
# its relatives, and where its update lies in the workspace.
FIRST, PIVOTS, BORDER_AT, BORDER, PARENT, FIRST_CHILD, SIBLING, UPDATE_AT = range(8)
FRONT = 8


@helper
def record(table: Any, front: int) -> Any:
    return window(table, FRONT * front, FRONT)


@kernel
def link_children(fronts: WordsOut) -> int:
    count = fronts.size // FRONT
    for front in range(count):
        record(fronts, front)[FIRST_CHILD] = record(fronts, front)[SIBLING] = NONE
    for front in range(count - 1, -1, -1):
        child = record(fronts, front)
        if child[PARENT] != NONE:
            parent = record(fronts, child[PARENT])
            child[SIBLING], parent[FIRST_CHILD] = parent[FIRST_CHILD], front
    return OK


@kernel
def cut_jobs(
    fronts: Words, work: Reals, most: float, large: float, jobs: IntsOut, subtrees: RealsOut
) -> int:
    """Give each front its job: a run of fronts that one thread takes. Returns the number of jobs.

    A job is either whole subtrees of one parent with at most `most` work, or a chain of fronts
    above those. A front of `large` work is a job of its own there, which threads may share.
    """
    count = jobs.size
    clear(subtrees)
    for front in range(count):
        subtrees[front] += work[front]
        if record(fronts, front)[PARENT] != NONE:
            subtrees[record(fronts, front)[PARENT]] += subtrees[front]

    job, load, start, last_parent = -1, 0.0, 0, NONE
    for front in range(count):
        own = record(fronts, front)
        if subtrees[front] > most:
            is_chained = own[FIRST_CHILD] == front - 1 != NONE
            if not is_chained or max(work[front], work[front - 1]) > large:
                job += 1
            load = 2 * most
        elif own[PARENT] == NONE or subtrees[own[PARENT]] > most:
            if job < 0 or own[PARENT] != last_parent or load + subtrees[front] > most:
                job, load = job + 1, 0.0
            load += subtrees[front]
        else:
            continue
        fill(window(jobs, start, front + 1 - start), job)
        start, last_parent = front + 1, own[PARENT]
    return job + 1


@kernel
def place_updates(fronts: Words, jobs: Ints, sizes: Words, places: WordsOut, room: WordsOut) -> int:
    """Place in a workspace what each front hands to its parent. Returns the workspace's size.

    There are two stacks. A front and its children are on different ones, and it may overwrite its
    grandchildren. Fronts that different jobs may run at once never overlap. `room` has five items
    for each front, and for the forest's root.
    """
    count = jobs.size
    clear(room)
    # Of a subtree, on its root's stack and on the other: the room it needs, and where that starts.
    own_needs, room = carve(room, count + 1)
    other_needs, room = carve(room, count + 1)
    other_starts, room = carve(room, count + 1)
    # Where a front's next child may start, on the children's stack, if it is of the same job.
    tops, last_children = carve(room, count + 1)
    fill(last_children, NONE)
    for front in range(count):
        parent = record(fronts, front)[PARENT]
        parent = count if parent == NONE else parent
        elder = last_children[parent]
        if elder != NONE and jobs[elder] == jobs[front]:
            places[front], other_starts[front] = tops[parent], other_starts[elder]
        else:
            places[front], other_starts[front] = other_needs[parent], own_needs[parent]
        need = max(own_needs[front], sizes[front])
        other_needs[parent] = max(other_needs[parent], places[front] + need)
        own_needs[parent] = max(own_needs[parent], other_starts[front] + other_needs[front])
        tops[parent], last_children[parent] = places[front] + sizes[front], front

    for front in range(count - 1, -1, -1):
        parent = record(fronts, front)[PARENT]
        if parent == NONE:
            other_starts[front] += other_needs[count]
        else:
            places[front] += other_starts[parent]
            other_starts[front] += places[parent]
    return int(own_needs[count] + other_needs[count])
