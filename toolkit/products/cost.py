"""What a product costs."""

import math
from typing import Any

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.core.events import UNKNOWN, Cost, Described
from tensorsmith.products.arguments import Operator, operand_of
from tensorsmith.products.shapes import product_shape
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.registry import storage_of


def _stored(value: Any) -> Storage | Array:
    operand = operand_of(value, "an operand")
    return operand.storage() if isinstance(operand, Operator) else operand


def multiply_adds(left: Any, right: Any) -> int:
    a, b = _stored(left), _stored(right)
    if isinstance(a, np.ndarray):
        if isinstance(b, np.ndarray):
            return math.prod(product_shape(a.shape, b.shape), start=a.shape[-1])
        return b.nnz * a.size // max(1, b.shape[0])
    if isinstance(b, np.ndarray):
        return a.nnz * b.size // max(1, a.shape[1])
    if isinstance(a, Csr) and isinstance(b, Csr) and b.shape[0] <= a.nnz:
        return int(np.diff(b.indptr).take(a.indices[: a.nnz], mode="clip").sum(dtype=np.int64))
    first, second = (m if isinstance(m, Coo) else Coo.convert(m) for m in (a, b))
    (inner_a, in_a), (inner_b, in_b) = (
        np.unique(indices, return_counts=True) for indices in (first.columns, second.rows)
    )
    _, at_a, at_b = np.intersect1d(inner_a, inner_b, assume_unique=True, return_indices=True)
    return int(in_a[at_a] @ in_b[at_b])


def cost_of_product(result: Any, a: Any, b: Any, mask: Any = None, **_: object) -> Cost:
    left, right = operand_of(a, "a"), operand_of(b, "b")
    pairs = (a, left), (b, right)
    shown = [each.described() if isinstance(each, Operator) else given for given, each in pairs]
    if not (isinstance(left, np.ndarray) and isinstance(right, np.ndarray)):
        if mask is None:
            return Cost(shown, result, 2 * multiply_adds(a, b))
        return Cost([*shown, mask], result, UNKNOWN)
    if mask is not None:
        return Cost([a, b, mask], result, 2 * int(mask.nnz) * len(right))

    from tensorsmith.products.dense import goes_to_numpy

    if goes_to_numpy(left.shape, right.shape, result.dtype):
        form = "by NumPy" if result.dtype.char in "gG" else "by NumPy's BLAS"
        nbytes = (storage_of(result) or result).nbytes
        result = Described(result.dtype, result.shape, form, nbytes)
    return Cost(shown, result, 2 * multiply_adds(left, right))
