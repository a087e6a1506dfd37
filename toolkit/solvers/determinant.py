"""Determinants, as a sign and a logarithm."""

from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import Array


def _is_odd(permutation: Array) -> bool:
    """Whether a permutation is odd. Its cycles are counted by pointer doubling."""
    own = lowest = np.arange(permutation.size)
    for _ in range(permutation.size.bit_length()):
        lowest, permutation = np.minimum(lowest, lowest[permutation]), permutation[permutation]
    return bool(np.count_nonzero(lowest != own) % 2)


class Determinant(NamedTuple):
    sign: Any
    logarithm: float

    @classmethod
    def of_pivots(cls, pivots: Array, rows: Array, columns: Array) -> "Determinant":
        """The determinant for pivots that were taken from these rows and columns, in turn."""
        pivots = pivots.astype(np.result_type(pivots, np.float64))
        sizes, permutation = np.abs(pivots), np.empty_like(rows)
        permutation[rows] = columns
        sign = np.prod(pivots / sizes) * (-1 if _is_odd(permutation) else 1)
        return cls(sign / abs(sign), float(np.log(sizes).sum()))

    def times(self, other: "Determinant") -> "Determinant":
        return Determinant(self.sign * other.sign, self.logarithm + other.logarithm)
