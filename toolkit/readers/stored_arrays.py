"""A sparse matrix from the arrays that a container holds, none of them believed unchecked."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.sparse.arrays import Shape
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import WRAPPERS


def checked_shape(stored: Any) -> Shape:
    shape = np.asarray(stored)
    if (
        shape.shape != (2,)
        or shape.dtype.kind not in "iu"
        or not 0 <= shape.min() <= shape.max() < 2**63 - 1
    ):
        shown = np.array2string(shape, threshold=8, max_line_width=200)
        raise ValueError(f"the sparse matrix's shape is {shown}, expected two sizes")
    return int(shape[0]), int(shape[1])


def checked_csr(format: str, shape: Shape, **arrays: Any) -> Csr:
    """`arrays` have the names that SciPy gives them in this format."""
    matrix = WRAPPERS[format](SimpleNamespace(shape=shape, **arrays)).to_csr()
    matrix.check()
    return matrix


def checked_dense(array: Array) -> Array:
    if array.dtype.kind not in "biufc":
        raise ValueError(f"it holds an array of dtype {array.dtype}, expected numbers")
    return array
