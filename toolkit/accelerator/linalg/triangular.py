"""`spsolve_triangular`, most of whose time in SciPy goes to copying and scaling the matrix."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorsmith.accelerator.linalg.records import (
    declining_doubts,
    require_floats,
    require_right_sides,
    solver_forms,
    solves,
)
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import rows_of
from tensorsmith.accelerator.sparse.records import COMPRESSED
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers import triangular
else:
    triangular = LazyModule("tensorsmith.solvers.triangular")

# SciPy takes over 100 microseconds for any matrix, but a short script should not load our kernels.
_LEAST_ENTRIES = 2000


def _entries(A: Any, b: Any, *_: Any, **__: Any) -> int:
    size: int = A.data.size
    return size


def _forms(A: Any, b: Any, *_: Any, **__: Any) -> Iterator["Form"]:
    return solver_forms("triangular solve", np.result_type(A.dtype, b), b, index=A.indices.dtype)


@serves(
    "spsolve_triangular",
    ["scipy.sparse.linalg:spsolve_triangular"],
    Gain(_entries, _LEAST_ENTRIES, _LEAST_ENTRIES, 15),
    _forms,
    lambda x, A, *_, **__: solves(A.data.size, x),
)
def spsolve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    if A.format not in COMPRESSED or A.shape[0] != A.shape[1]:
        raise Declined("not a square CSR or CSC matrix")
    lines, b = rows_of(A), require_right_sides(b, A.shape[0])
    dtype = require_floats(np.promote_types(require_floats(A.dtype), b.dtype))
    by_rows = A.format == "csr"
    triangle = triangular.Triangle(lines.astype(dtype), by_rows, bool(lower), bool(unit_diagonal))
    with declining_doubts():
        return triangle.solve(b)
