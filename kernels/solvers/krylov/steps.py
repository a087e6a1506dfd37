"""The threaded passes over vectors that the methods are made of.

`team` is a task and room for its chunks' sums. Each chunk takes the same rows in every pass, and
its sums are added in order, so the bits do not depend on which thread ran what. A *term* is a
factor and a vector. An empty vector stands for none.
"""

from typing import Any

from tensorsmith.kernels.operators import SQRT
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.board import FIELD
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share, routine
from tensorsmith.kernels.runtime.signature import ValuesOut
from tensorsmith.kernels.simd import (
    apply,
    conjugate_if,
    converted,
    lane_count,
    load_first,
    multiply_add,
    registers_of,
    store_first,
    sum_lanes,
    window,
    zero,
)
from tensorsmith.kernels.status import OK

# Chunks start at a multiple of this many items, and each has as many for its sums. So no two share
# a cache line.
APART = 32


@helper
def root(value: Any) -> Any:
    return apply(SQRT, value, value)


@helper
def nothing(like: Any) -> Any:
    return window(like, 0, 0)


@helper
def own_rows(size: int, chunk: int, chunks: int) -> tuple[int, int]:
    first, last = even_share((size + APART - 1) // APART, chunk, chunks)
    return first * APART, min(last * APART, size)


@helper
def total_of(team: Any, which: int) -> Any:
    """One of the sums that each chunk has left in its share of the room."""
    task, sums = team
    chunks = task & FIELD
    total, step = zero(sums), sums.size // chunks
    for chunk in range(chunks):
        total += sums[chunk * step + which]
    return total


@helper
def leave_sums(sums: Any, chunk: int, chunks: int, first: Any, second: Any) -> None:
    at = sums.size // chunks * chunk
    sums[at], sums[at + 1] = first, second


@helper
def add_inner(total: Any, left: Any, right: Any) -> Any:
    return multiply_add(total, conjugate_if(True, left), right)


@routine
def _inner_products(task: int, sums: Any, left: Any, right: Any) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(left.size, chunk, chunks)
    squares = inner = like = registers_of(left, 4)
    for at in range(start, end, lane_count(like)):
        count = min(end - at, lane_count(like))
        values = load_first(left, at, count, like)
        squares = add_inner(squares, values, values)
        inner = add_inner(inner, values, load_first(right, at, count, like))
    leave_sums(sums, chunk, chunks, sum_lanes(squares), sum_lanes(inner))
    return OK


@helper
def inner_products(team: Any, left: Any, right: Any) -> tuple[float, Any]:
    """The squared norm of `left`, and its inner product with `right`."""
    _inner_products(team[0], team[1], left, right)
    return float(total_of(team, 0).real), total_of(team, 1)


@routine
def _combine(
    task: int, sums: Any, out: Any, terms: Any, diagonal: Any, image: Any, partner: Any
) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(out.size, chunk, chunks)
    (a, x), (b, y), (c, z) = terms
    squares = inner = like = registers_of(out, 2)
    for at in range(start, end, lane_count(like)):
        count = min(end - at, lane_count(like))
        values = multiply_add(like, a, load_first(x, at, count, like))
        if y.size:
            values = multiply_add(values, b, load_first(y, at, count, like))
        if z.size:
            values = multiply_add(values, c, load_first(z, at, count, like))
        store_first(out, at, count, values)
        squares = add_inner(squares, values, values)
        other = values
        if diagonal.size:
            other = multiply_add(like, load_first(diagonal, at, count, like), values)
        if image.size:
            store_first(image, at, count, other)
        if partner.size:
            other = load_first(partner, at, count, like)
        inner = add_inner(inner, values, other)
    leave_sums(sums, chunk, chunks, sum_lanes(squares), sum_lanes(inner))
    return OK


@helper
def _typed(term: Any) -> Any:
    """A term with its factor in its vector's dtype, so that a kernel holds the pass only once."""
    return converted(term[0], term[1]), term[1]


@helper
def combine_with(
    team: Any, out: Any, terms: Any, diagonal: Any, image: Any, partner: Any
) -> tuple[float, Any]:
    """Set `out` to the sum of three terms, and `image` to `diagonal` times that, or to a copy.

    Gives the squared norm of `out`, and its inner product with `partner` or else with that image.
    """
    typed = _typed(terms[0]), _typed(terms[1]), _typed(terms[2])
    _combine(team[0], team[1], out, typed, diagonal, image, partner)
    return float(total_of(team, 0).real), total_of(team, 1)


@helper
def combine(team: Any, out: Any, first: Any, second: Any) -> float:
    """Set `out` to the sum of two terms, and give its squared norm."""
    none = nothing(out)
    return combine_with(team, out, (first, second, (0, none)), none, none, none)[0]


@routine
def _advance_and_turn(task: int, sums: Any, x: Any, move: Any, new: Any, kept: Any) -> int:
    chunk, chunks, _ = my_share(task)
    start, end = own_rows(x.size, chunk, chunks)
    (step, direction), (factor, vector) = move, new
    squares = lengths = like = registers_of(x, 2)
    for at in range(start, end, lane_count(like)):
        count = min(end - at, lane_count(like))
        old = load_first(direction, at, count, like)
        moved = multiply_add(load_first(x, at, count, like), step, old)
        turned = multiply_add(like, factor, load_first(vector, at, count, like))
        turned = multiply_add(turned, kept, old)
        store_first(x, at, count, moved)
        store_first(direction, at, count, turned)
        squares, lengths = add_inner(squares, moved, moved), add_inner(lengths, turned, turned)
    leave_sums(sums, chunk, chunks, sum_lanes(squares), sum_lanes(lengths))
    return OK


@helper
def advance_and_turn(team: Any, x: Any, move: Any, new: Any, kept: Any) -> tuple[float, float]:
    """Add the term `move` to `x`. Then set its vector to `kept` times itself plus the term `new`.

    Gives the squared norms of both.
    """
    _advance_and_turn(team[0], team[1], x, _typed(move), _typed(new), converted(kept, x))
    return float(total_of(team, 0).real), float(total_of(team, 1).real)


@kernel
def combine_vectors(
    shared: int,
    sums: ValuesOut,
    factors: ValuesOut,
    out: ValuesOut,
    x: ValuesOut,
    y: ValuesOut,
    diagonal: ValuesOut,
    image: ValuesOut,
    partner: ValuesOut,
) -> int:
    """`combine_with` for the start of a method. Its results are left in `sums[:2]`."""
    terms = (factors[0], x), (factors[1], y), (0, nothing(out))
    sums[0], sums[1] = combine_with((shared, sums), out, terms, diagonal, image, partner)
    return OK
