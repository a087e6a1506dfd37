"""Operations entry by entry with a second operand: sparse, a scalar, or a dense row or column."""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    finite,
    like,
    require_dtype,
    require_quiet_underflow,
    require_usual,
    rows_of,
    scalar_for,
)
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    QUICK,
    SLOW,
    computes,
    described,
    entries,
    entries_of_both,
    forms_for,
    forms_for_both,
    methods,
)
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels import operators

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse import elementwise as entrywise
    from tensorsmith.sparse import values
else:
    entrywise = LazyModule("tensorsmith.sparse.elementwise")
    values = LazyModule("tensorsmith.sparse.values")

_ROUTINES = {
    "_plus_": operators.ADD,
    "_minus_": operators.SUBTRACT,
    "_elmul_": operators.MULTIPLY,
    "_maximum_": operators.LARGER,
    "_minimum_": operators.SMALLER,
    "_ne_": operators.NOT_EQUAL,
    "_lt_": operators.LESS,
    "_gt_": operators.GREATER,
}
_FUNCTIONS = {
    np.maximum: operators.MAXIMUM,
    np.minimum: operators.MINIMUM,
    operator.eq: operators.EQUAL,
    operator.ne: operators.NOT_EQUAL,
    operator.lt: operators.LESS,
    operator.le: operators.LESS_EQUAL,
    operator.gt: operators.GREATER,
    operator.ge: operators.GREATER_EQUAL,
}


def _cost_of_two(result: Any, matrix: Any, other: Any, *_: Any, **__: Any) -> Cost:
    return Cost([described(matrix), described(other)], described(result), result.nnz)


def _elementwise_kernels(matrix: Any, other: Any, op: str) -> Iterator["Form"]:
    algorithms = ["combine", "multiply by lookup"] if op == "_elmul_" else ["combine"]
    return forms_for_both(matrix, other, *algorithms, operator=_ROUTINES[op])


@serves(
    "elementwise",
    methods("_binopt", *COMPRESSED),
    Gain(entries_of_both, 2 * QUICK, NEVER, 4),
    _elementwise_kernels,
    _cost_of_two,
)
def elementwise(matrix: Any, other: Any, op: str) -> Any:
    if op not in _ROUTINES:
        raise Declined("division" if op == "_eldiv_" else "an unusual operator")
    is_for_reals = _ROUTINES[op] not in operators.OF_COMPLEX
    a = rows_of(matrix, is_for_reals)
    require_dtype(other.dtype, is_for_reals)
    b = rows_of(type(matrix)(other))
    if a.shape != b.shape:
        raise Declined("the shapes differ")
    dtype = np.result_type(a.data, b.data)
    a, b = (each.with_data(values.widened(each.data, dtype)) for each in (a, b))
    if (result := entrywise.combine(a, b, _ROUTINES[op])) is None:
        raise Declined("unsorted, and nearly all columns are empty")
    return like(matrix, result)


def _compare_kernels(matrix: Any, other: Any, op: Any) -> Iterator["Form"]:
    code, dtype = _FUNCTIONS[op], np.result_type(matrix.dtype, other)
    yield from forms_for(matrix, "map", result=dtype, operator=code)
    yield from forms_for(matrix, "drop zeros", "copy", value=values.result_dtype(code, dtype))


@serves(
    "elementwise with a scalar",
    methods("_scalar_binopt", *COMPRESSED),
    Gain(entries, QUICK, NEVER, 4),
    _compare_kernels,
    computes,
)
def compare(matrix: Any, other: Any, op: Any) -> Any:
    """A comparison with a scalar, or the `maximum` or `minimum` with one."""
    if op not in _FUNCTIONS:
        raise Declined("an unusual operator")
    require_usual(matrix, real=True)
    scalar = scalar_for(matrix.dtype, other)
    require_dtype(scalar.dtype, real=True)
    if scalar.dtype.kind == "f" and "f" not in (matrix.dtype.kind, np.asarray(other).dtype.kind):
        raise Declined("signed and unsigned integers")  # NumPy compares those exactly
    matrix.sum_duplicates()
    rows = rows_of(matrix)
    results = finite(values.mapped(rows.data, _FUNCTIONS[op], scalar.dtype, scalar[0]))
    return like(matrix, entrywise.with_nonzeros(rows, results))


def _entries_if_dense(matrix: Any, other: Any) -> int | None:
    return None if issparse(other) else entries(matrix)


def _multiply_kernels(matrix: Any, other: Any) -> Iterator["Form"]:
    return forms_for(matrix, "scale", result=np.result_type(matrix.dtype, other.dtype))


@serves(
    "multiply by a row or column",
    methods("_multiply_2d_with_broadcasting", *COMPRESSED),
    Gain(_entries_if_dense, SLOW, SLOW, 6),
    _multiply_kernels,
    _cost_of_two,
)
def multiply(matrix: Any, other: Any) -> Any:
    rows = rows_of(matrix)
    if type(other) not in (np.ndarray, np.matrix) or 1 in matrix.shape:
        raise Declined("not a matrix times a plain array")
    height, width = matrix.shape
    if other.shape not in ((width,), (1, width), (height, 1)):
        raise Declined("the dense operand is no row or column")
    require_quiet_underflow()
    dtype = np.result_type(rows.data, require_dtype(other.dtype))
    factors, axis = np.ascontiguousarray(other, dtype).reshape(-1), int(other.shape != (height, 1))
    if axis == (matrix.format == "csc"):
        products = finite(entrywise.times_by_row(rows, factors))
    else:
        products = finite(entrywise.times_by_key(rows.data, rows.indices, factors))
    result = matrix.tocoo()
    result.data = products
    return result
