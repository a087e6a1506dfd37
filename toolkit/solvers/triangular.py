"""Solves with a sparse triangle as it is stored."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.solvers.triangular import substitute_columns, substitute_rows
from tensorsmith.kernels.status import BROKEN, SINGULAR
from tensorsmith.solvers.errors import NotFiniteError, NotTriangularError, SingularError
from tensorsmith.solvers.right_sides import solve_in_blocks
from tensorsmith.sparse.formats.csr import Csr


def finite_solution(x: Array) -> Array:
    if not np.isfinite(x).all():
        raise NotFiniteError(f"the solution is beyond the range of {x.dtype}")
    return x


class Triangle(NamedTuple):
    """`lines` are its rows, or else its columns. With `is_unit`, its diagonal counts as ones."""

    lines: Csr
    by_rows: bool
    is_lower: bool
    is_unit: bool

    def transposed(self) -> "Triangle":
        return self._replace(by_rows=not self.by_rows, is_lower=not self.is_lower)

    def substitute(self, x: Array) -> Array:
        """Turn a block of right sides into the solutions."""
        kernel = substitute_rows if self.by_rows else substitute_columns
        status = kernel(*self.lines.arrays(), self.is_lower, self.is_unit, x, x.shape[1])
        if status == BROKEN:
            self.lines.refuse()
        if status == SINGULAR:
            raise SingularError("the matrix is singular: its diagonal has a zero")
        if status:
            raise NotTriangularError("the matrix has entries on both sides of its diagonal")
        return x

    def solve(self, b: Array) -> Array:
        """Solve for a vector or a matrix."""
        x = solve_in_blocks(lambda block: self.substitute(block.copy()), b, self.lines.data.dtype)
        return finite_solution(x)
