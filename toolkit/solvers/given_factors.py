"""Solves with triangular factors that were made elsewhere."""

from typing import Any

import numpy as np
import scipy.sparse

from tensorsmith.core.checks import Array, DType
from tensorsmith.solvers.graph import inverse_of
from tensorsmith.solvers.right_sides import solve_in_blocks
from tensorsmith.solvers.triangular import Triangle, finite_solution
from tensorsmith.sparse.formats.csr import Csr


class GivenFactors:
    def __init__(self, lower: Any, upper: Any, row_places: Array, column_places: Array) -> None:
        """Copy CSC factors, and the places that they give to the matrix's rows and columns."""
        lower, upper = (Csr.wrap(each, transposed=True).transpose() for each in (lower, upper))
        self._lower, self._upper = (
            Triangle(lower, True, True, True),
            Triangle(upper, True, False, False),
        )
        self._places = row_places.astype(np.intp), column_places.astype(np.intp)
        self._orders = tuple(inverse_of(places).astype(np.intp) for places in self._places)

    def _solve_block(self, b: Array, is_transposed: bool) -> Array:
        x = b.take(self._orders[is_transposed], axis=0)
        if is_transposed:
            self._lower.transposed().substitute(self._upper.transposed().substitute(x))
        else:
            self._upper.substitute(self._lower.substitute(x))
        return finite_solution(x).take(self._places[not is_transposed], axis=0)

    def solve(self, b: Array, trans: str) -> Array:
        dtype = self._lower.lines.data.dtype
        if trans == "H" and dtype.kind == "c":
            return self.solve(b.conj(), "T").conj()
        return solve_in_blocks(lambda block: self._solve_block(block, trans != "N"), b, dtype)


def load_kernels(dtype: DType) -> None:
    """Load the kernels for copying factors and solving, by solving a system of one unknown."""
    one, place = scipy.sparse.eye_array(1, dtype=dtype, format="csc"), np.zeros(1, np.intp)
    GivenFactors(one, one, place, place).solve(np.ones(1, dtype), "N")
