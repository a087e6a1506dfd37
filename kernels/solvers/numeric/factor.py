"""The factorization: jobs that take their fronts through stages, each of some pieces.

| Stage | A piece |
|---|---|
| OPENING | Allocates the front, now that its delayed rows are known |
| SUMMING | Assembles some summed columns |
| PIVOTING | Updates some of those with the last window's pivots. The first then takes the next. |
| HANDING_ON | Assembles and updates some columns of the border |

One thread runs all pieces of a job, unless the job is shared. No sum depends on which.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Ints,
    IntsOut,
    Reals,
    Values,
    ValuesOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.runtime.stoppable import STOP
from tensorsmith.kernels.simd import atomic_add, atomic_exchange, atomic_read, clear, window
from tensorsmith.kernels.solvers.numeric.assemble import Entries, Tree, assemble, update_of
from tensorsmith.kernels.solvers.numeric.front import (
    DONE,
    LABELS_AT,
    ROWS,
    SUMMED,
    VALUES_AT,
    front_of,
    side_size,
)
from tensorsmith.kernels.solvers.numeric.pivots import (
    ZERO_COLUMN,
    eliminate_window,
    invert_pivots,
    pivoting_in,
)
from tensorsmith.kernels.solvers.numeric.update import DEPTH, MOST_COLUMNS, subtract_product
from tensorsmith.kernels.solvers.ordering.graph import NONE
from tensorsmith.kernels.solvers.symbolic.tree import (
    BORDER,
    FIRST,
    FIRST_CHILD,
    PARENT,
    PIVOTS,
    SIBLING,
    record,
)
from tensorsmith.kernels.status import NO_ROOM, OK, SINGULAR
from tensorsmith.kernels.task_graph import NO_TASK, claim, complete, finishes_last, offer

_OPENING, _SUMMING, _PIVOTING, _HANDING_ON = range(4)
# A job's record: the front that it is at, its last, and whether threads share it.
NOW, LAST, IS_SHARED = range(3)
# Its stage has pieces of one width between two columns. Pivoting has one more before those, the
# window, and some pivots that are still to be taken from all of them.
_STAGE, _PIECES, _WIDTH, _START, _END, _WINDOW, _PENDING, _PENDING_END = range(3, 11)
# Records of jobs and of cursors lie a pair of cache lines apart.
JOB, CURSOR = 32, 24
# Values and labels are handed out in blocks of so many, so that threads seldom meet over them.
BLOCK = 1 << 15
_LEAST_WIDTH, _SHARED_PIECES = 48, 8


@helper
def _allocate(cursors: Any, slot: int, kind: int, size: int) -> int:
    """Reserve `size` items of one kind, and return their offset.

    The first record of `cursors` counts what is taken of each kind. The others hold each thread's
    current block.
    """
    own = window(cursors, CURSOR * (slot + 1) + 2 * kind, 2)
    if own[0] + size > own[1]:
        if size > BLOCK // 16:
            return int(atomic_add(cursors, kind, size))
        own[0] = atomic_add(cursors, kind, BLOCK)
        own[1] = own[0] + BLOCK
    own[0] += size
    return int(own[0] - size)


@helper
def _open(tree: Any, number: int, labels: Any, cursors: Any, slot: int) -> int:
    own, factored, sides = record(tree.fronts, number), record(tree.factored, number), tree.sides
    summed, child = own[PIVOTS], own[FIRST_CHILD]
    while child != NONE:
        summed += record(tree.factored, child)[SUMMED] - record(tree.factored, child)[DONE]
        child = record(tree.fronts, child)[SIBLING]
    size = sides * side_size(summed, summed + own[BORDER]) + summed
    at, to = _allocate(cursors, slot, 0, size), _allocate(cursors, slot, 1, sides * summed)
    if at + size > tree.values.size or to + sides * summed > labels.size:
        return NO_ROOM
    factored[ROWS], factored[SUMMED], factored[DONE] = summed + own[BORDER], summed, 0
    factored[VALUES_AT], factored[LABELS_AT] = at, to
    clear(window(tree.values, at + size - summed, summed))

    for side in range(sides):
        child = own[FIRST_CHILD]
        while child != NONE:
            below = record(tree.factored, child)
            for row in range(below[DONE], below[SUMMED]):
                labels[to] = labels[below[LABELS_AT] + side * below[SUMMED] + row]
                to += 1
            child = record(tree.fronts, child)[SIBLING]
        for pivot in range(own[PIVOTS]):
            labels[to + pivot] = own[FIRST] + pivot
        to += own[PIVOTS]
    return OK


@helper
def _run_piece(tree: Any, entries: Any, labels: Any, state: Any, job: Any, piece: int) -> int:
    number, stage = job[NOW], job[_STAGE]
    factored = record(tree.factored, number)
    front = front_of(tree.values, factored, tree.sides, tree.is_hermitian)
    is_window = stage == _PIVOTING and piece == 0
    start = job[_START] + job[_WIDTH] * (piece - (stage == _PIVOTING))
    columns = start, min(start + job[_WIDTH], job[_END])
    if is_window:
        columns = job[_WINDOW], job[_START]
    pivots = job[_PENDING], job[_PENDING_END]
    for side in range(tree.sides):
        target, origin = front.upper if side else front.lower, 0
        if stage == _HANDING_ON:
            target, origin = update_of(tree, number, side), -front.lower.size
        if stage != _PIVOTING:
            assemble(tree, entries, number, side, columns, target, origin)
        if pivots[0] < pivots[1]:
            subtract_product(front, side, pivots, columns, target, origin, state.room)
    if is_window:
        own_labels = window(labels, factored[LABELS_AT], tree.sides * front.summed)
        done = eliminate_window(front, own_labels, state, factored[DONE], columns[1])
        if done == ZERO_COLUMN:
            return SINGULAR
        factored[DONE] = done
    return OK


@helper
def _begin(job: Any, stage: int, start: int, end: int, pending: int, pending_end: int) -> None:
    width = MOST_COLUMNS
    if job[IS_SHARED]:
        width = min(max((end - start) // (8 * _SHARED_PIECES) * 8, _LEAST_WIDTH), width)
    job[_STAGE], job[_WIDTH], job[_START], job[_END] = stage, width, start, end
    job[_PENDING], job[_PENDING_END] = pending, pending_end
    job[_PIECES] = 1 if end - start <= width else -((start - end) // width)
    if stage == _PIVOTING:
        job[_PIECES] = 1 + job[_PIECES] * (start < end and pending < pending_end)


@helper
def _advance(tree: Any, job: Any) -> int:
    """Move a job to its next stage. Past the job's last front, that stage has no pieces."""
    factored, stage = record(tree.factored, job[NOW]), job[_STAGE]
    summed, done = factored[SUMMED], factored[DONE]
    if stage == _OPENING:
        _begin(job, _SUMMING, 0, summed, 0, 0)
    elif stage == _SUMMING or (stage == _PIVOTING and job[_START] < summed):
        start = job[_WINDOW] = job[_START]
        _begin(job, _PIVOTING, min(start + DEPTH, summed), summed, job[_PENDING_END], done)
    elif stage == _PIVOTING and summed < factored[ROWS]:
        _begin(job, _HANDING_ON, summed, factored[ROWS], 0, done)
    else:
        if done < summed and record(tree.fronts, job[NOW])[PARENT] == NONE:
            return SINGULAR
        invert_pivots(front_of(tree.values, factored, tree.sides, tree.is_hermitian), done)
        job[NOW] += 1
        job[_STAGE], job[_PIECES] = _OPENING, job[NOW] <= job[LAST]
    return OK


@kernel
def factor_fronts(
    task: int,
    graph: WordsOut,
    jobs: WordsOut,
    fronts: Words,
    borders: Ints,
    parent_rows: Ints,
    entry_starts: Ints,
    entry_places: Ints,
    entry_rows: Ints,
    mirrors: Ints,
    data: Values,
    row_scales: Reals,
    column_scales: Reals,
    sides: int,
    is_hermitian: bool,
    threshold: float,
    negligible: float,
    factored: WordsOut,
    values: ValuesOut,
    labels: IntsOut,
    pivots: ValuesOut,
    cursors: WordsOut,
    updates: ValuesOut,
    rooms: ValuesOut,
) -> int:
    """Each chunk has its share of `rooms`. `cursors` and the jobs' stages start as zeros."""
    slot, chunks, _ = my_share(task)
    room = window(rooms, slot * (rooms.size // chunks), rooms.size // chunks)
    state = pivoting_in(room, threshold, negligible, pivots)
    tree = Tree(fronts, borders, parent_rows, factored, values, updates, sides, is_hermitian)
    entries = Entries(
        entry_starts, entry_places, entry_rows, mirrors, data, row_scales, column_scales
    )
    while True:
        number, piece = claim(graph)
        if number == NO_TASK:
            return OK
        job = window(jobs, JOB * number, JOB)
        while not atomic_read(graph, STOP):
            if job[_STAGE] == _OPENING:
                status = _open(tree, job[NOW], labels, cursors, slot)
            else:
                status = _run_piece(tree, entries, labels, state, job, piece)
            piece += 1
            if status == OK:
                if job[IS_SHARED]:
                    if not finishes_last(graph, number):
                        break
                elif piece < job[_PIECES]:
                    continue
                status, piece = _advance(tree, job), 0
            if status != OK:
                atomic_exchange(graph, STOP, status)
                return status
            if job[_PIECES] == 0:
                complete(graph, number)
                break
            if job[IS_SHARED]:
                offer(graph, number, job[_PIECES])
                break
