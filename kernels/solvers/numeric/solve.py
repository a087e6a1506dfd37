"""A solve with the factor: up the tree of fronts with L and D, and down again with U.

Each front has a vector of its own. Going up it adds in those of its children, and going down it
fills theirs, so no two threads write one place.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Ints,
    Reals,
    Values,
    ValuesOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.simd import (
    add,
    clear,
    conjugate_if,
    lane_count,
    load_like,
    multiply_add,
    scaled,
    store,
    window,
    zeros,
)
from tensorsmith.kernels.solvers.numeric.front import (
    DONE,
    DONE_BEFORE,
    PLACES_AT,
    ROWS,
    VECTOR_AT,
    column_at,
    front_of,
)
from tensorsmith.kernels.solvers.numeric.substitute import backward, forward
from tensorsmith.kernels.solvers.ordering.graph import NONE
from tensorsmith.kernels.solvers.symbolic.tree import FIRST_CHILD, SIBLING, record
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.task_graph import NO_TASK, claim, complete


@helper
def _vector_of(vectors: Any, factored: Any, first_row: int, like: Any) -> Any:
    lanes, rows = lane_count(like), factored[ROWS] - first_row
    return window(vectors, (factored[VECTOR_AT] + first_row) * lanes, rows * lanes)


@helper
def _divide_by_pivots(front: Any, done: int, x: Any, out: Any, like: Any) -> None:
    """The result is conjugated for a Hermitian matrix, whose U is then L's plain transpose."""
    lanes, couplings = lane_count(like), front.couplings
    for pivot in range(done):
        inverse = front.lower[column_at(pivot, front.rows) + pivot]
        total = multiply_add(like, inverse, load_like(x, pivot * lanes, like))
        if couplings[pivot] != 0:
            above = conjugate_if(front.is_hermitian, couplings[pivot])
            total = multiply_add(total, above, load_like(x, (pivot + 1) * lanes, like))
        elif pivot > 0 and couplings[pivot - 1] != 0:
            before = load_like(x, (pivot - 1) * lanes, like)
            total = multiply_add(total, couplings[pivot - 1], before)
        store(out, pivot * lanes, conjugate_if(front.is_hermitian, total))


@kernel
def solve_fronts(
    task: int,
    graph: WordsOut,
    job_starts: Words,
    fronts: Words,
    factored: Words,
    values: Values,
    sides: int,
    is_hermitian: bool,
    is_transposed: bool,
    equations: Ints,
    equation_scales: Reals,
    places_up: Ints,
    unknowns: Ints,
    unknown_scales: Reals,
    places_down: Ints,
    b: Values,
    x: ValuesOut,
    halfway: ValuesOut,
    vectors: ValuesOut,
    lanes: Constant,
) -> int:
    """Solve for `lanes` right sides. The graph's tasks are the jobs going up, then going down.

    Equations and unknowns are listed with their scales in the order of their elimination.
    """
    my_share(task)
    like, jobs = zeros(b, lanes), job_starts.size - 1
    while True:
        claimed, _ = claim(graph)
        if claimed == NO_TASK:
            return OK
        is_going_up = claimed < jobs
        job = claimed if is_going_up else claimed - jobs
        for step in range(job_starts[job + 1] - job_starts[job]):
            number = job_starts[job] + step if is_going_up else job_starts[job + 1] - 1 - step
            own = record(factored, number)
            front = front_of(values, own, sides, is_hermitian)
            done, first, vector = own[DONE], own[DONE_BEFORE], _vector_of(vectors, own, 0, like)
            kept = window(halfway, first * lanes, done * lanes)
            side = front.lower if is_going_up != is_transposed else front.upper
            if is_going_up:
                for row in range(done):
                    given = load_like(b, equations[first + row] * lanes, like)
                    store(vector, row * lanes, scaled(equation_scales[first + row], given))
                clear(_vector_of(vectors, own, done, like))
            else:
                for row in range(done):
                    store(vector, row * lanes, load_like(kept, row * lanes, like))
                backward(side, front.rows, done, vector, like)
                for row in range(done):
                    found = conjugate_if(is_hermitian, load_like(vector, row * lanes, like))
                    to = unknowns[first + row] * lanes
                    store(x, to, scaled(unknown_scales[first + row], found))

            child = record(fronts, number)[FIRST_CHILD]
            while child != NONE:
                below = record(factored, child)
                rest, at = _vector_of(vectors, below, below[DONE], like), below[PLACES_AT]
                if is_going_up:
                    for row in range(below[ROWS] - below[DONE]):
                        to, part = places_up[at + row] * lanes, load_like(rest, row * lanes, like)
                        store(vector, to, add(load_like(vector, to, like), part))
                else:
                    for row in range(below[ROWS] - below[DONE]):
                        known = load_like(vector, places_down[at + row] * lanes, like)
                        store(rest, row * lanes, known)
                child = record(fronts, child)[SIBLING]

            if is_going_up:
                forward(side, front.rows, done, vector, like)
                _divide_by_pivots(front, done, vector, kept, like)
        complete(graph, claimed)
