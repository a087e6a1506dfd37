"""Exchanging two summed rows or columns of a front. The first is the lower number.

`labels` has the position in the analysis of each summed row, and on two sides of each column too.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import conjugate_if
from tensorsmith.kernels.solvers.numeric.front import column_at


@helper
def _exchange(first: Any, first_at: int, second: Any, second_at: int) -> None:
    first[first_at], second[second_at] = second[second_at], first[first_at]


@routine
def swap_lines(front: Any, labels: Any, side: int, first: int, second: int) -> None:
    """In an unsymmetric front, exchange two rows (side 0) or two columns (side 1)."""
    own, other = (front.upper, front.lower) if side else (front.lower, front.upper)
    first_at, second_at = column_at(first, front.rows), column_at(second, front.rows)
    for across in range(first):
        at = column_at(across, front.rows)
        _exchange(own, at + first, own, at + second)
    _exchange(front.lower, first_at + first, own, first_at + second)
    for across in range(first + 1, second):
        _exchange(other, first_at + across, own, column_at(across, front.rows) + second)
    _exchange(other, first_at + second, front.lower, second_at + second)
    for across in range(second + 1, front.rows):
        _exchange(other, first_at + across, other, second_at + across)
    _exchange(labels, side * front.summed + first, labels, side * front.summed + second)


@routine
def swap_symmetrically(front: Any, labels: Any, first: int, second: int) -> None:
    """Two rows and the same two columns, so that the diagonal stays the diagonal."""
    if first == second:
        return
    if front.sides == 2:
        for side in range(2):
            swap_lines(front, labels, side, first, second)
        return
    lower, rows, is_hermitian = front.lower, front.rows, front.is_hermitian
    first_at, second_at = column_at(first, rows), column_at(second, rows)
    for across in range(first):
        at = column_at(across, rows)
        _exchange(lower, at + first, lower, at + second)
    _exchange(lower, first_at + first, lower, second_at + second)
    for across in range(first + 1, second):
        here, there = first_at + across, column_at(across, rows) + second
        kept = conjugate_if(is_hermitian, lower[here])
        lower[here], lower[there] = conjugate_if(is_hermitian, lower[there]), kept
    lower[first_at + second] = conjugate_if(is_hermitian, lower[first_at + second])
    for across in range(second + 1, rows):
        _exchange(lower, first_at + across, lower, second_at + across)
    _exchange(labels, first, labels, second)
