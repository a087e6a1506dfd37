"""A Taylor series of the exponential times a vector, as Al-Mohy and Higham (2011) cut it short.

An iteration is the product of A with the last term, and `add_term`. A block of vectors is one long
vector here.
"""

import math
from typing import Any

from tensorsmith.kernels.runtime.board import FIELD
from tensorsmith.kernels.runtime.launcher import kernel, my_share, routine
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.simd import (
    add,
    highest_peak,
    lane_count,
    load_first,
    multiply_add,
    raise_peaks,
    registers_of,
    scaled,
    store_first,
    window,
)
from tensorsmith.kernels.solvers.krylov.basis import add_span
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, OWN
from tensorsmith.kernels.solvers.krylov.steps import combine_with, leave_sums, nothing, own_rows
from tensorsmith.kernels.status import FINISHED, OK

# Of `state`: the length of a step, the most terms of its series, and the steps that are left; the
# terms of this step so far, and the size of the last.
STEP, DEGREE, STEPS_LEFT, TERMS, LAST_SIZE = range(OWN, OWN + 5)
# Of `scalars`: what is taken off the diagonal, and the exponential of that for one step.
SHIFT, GROWTH, SCALARS = range(3)
_NEGLIGIBLE = 2.0**-53


@routine
def _next_term(
    task: int, sums: Any, factor: float, shift: Any, product: Any, term: Any, total: Any, kept: Any
) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(term.size, chunk, chunks)
    term_peaks = total_peaks = like = registers_of(term, 2)
    for at in range(start, end, lane_count(like)):
        count = min(end - at, lane_count(like))
        old = load_first(term, at, count, like)
        new = scaled(factor, multiply_add(load_first(product, at, count, like), -shift, old))
        summed = add(load_first(total, at, count, like), new)
        store_first(term, at, count, new)
        store_first(total, at, count, summed)
        if kept.size:
            store_first(kept, at, count, new)
        term_peaks, total_peaks = raise_peaks(term_peaks, new), raise_peaks(total_peaks, summed)
    leave_sums(sums, chunk, chunks, highest_peak(term_peaks), highest_peak(total_peaks))
    return OK


@kernel
def add_term(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    product: ValuesOut,
    term: ValuesOut,
    total: ValuesOut,
    terms: ValuesOut,
    stride: int,
) -> int:
    """Add the series' next term to `total`, and keep it in `terms` unless that is empty.

    At the end of a step, `total` and `term` both get the step's result.
    """
    my_share(task)
    none, number = nothing(term), int(state[TERMS])
    kept = window(terms, number * stride, term.size) if terms.size else none
    _next_term(shared, sums, state[STEP] / (number + 1), scalars[SHIFT], product, term, total, kept)
    term_size = total_size = 0.0
    for at in range(0, sums.size, sums.size // (shared & FIELD)):
        term_size, total_size = max(term_size, sums[at].real), max(total_size, sums[at + 1].real)
        if not sums[at + 1].real < math.inf:
            state[EXCESS] = math.nan
            return FINISHED
    state[ITERATIONS] += 1
    state[TERMS] += 1
    has_converged = number > 0 and state[LAST_SIZE] + term_size <= _NEGLIGIBLE * total_size
    state[LAST_SIZE] = term_size
    if not has_converged and state[TERMS] < state[DEGREE]:
        return OK
    grown = (scalars[GROWTH], total), (0, none), (0, none)
    combine_with((shared, sums), total, grown, none, term, none)
    state[STEPS_LEFT] -= 1
    if not state[STEPS_LEFT]:
        return FINISHED
    state[TERMS] = 0
    return OK


@kernel
def sum_series(
    shared: int,
    sums: ValuesOut,
    start: ValuesOut,
    terms: ValuesOut,
    stride: int,
    weights: ValuesOut,
    out: ValuesOut,
) -> int:
    """`weights` are for the vector that a step started from, and then for each of its terms."""
    team, none = (shared, sums), nothing(out)
    combine_with(team, out, ((weights[0], start), (0, none), (0, none)), none, none, none)
    add_span(team, terms, stride, window(weights, 1, weights.size - 1), out)
    return OK
