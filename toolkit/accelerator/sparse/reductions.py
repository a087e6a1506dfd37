"""Sums, means, extremes and counts along an axis."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import sparray
from scipy.sparse._sputils import get_sum_dtype

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    finite,
    require_quiet_underflow,
    require_usual,
    rows_of,
    rows_or_coordinates,
)
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    PLAIN,
    QUICK,
    SCIPY_VERSION,
    SLOW,
    WITH_COO,
    computes,
    entries,
    forms_for,
    mean_length,
    methods,
    moves,
)
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.operators import ENTRIES, MAXIMUM, MINIMUM, NONZEROS, VALUES

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse import reduce
    from tensorsmith.sparse.formats.csr import Csr
else:
    reduce = LazyModule("tensorsmith.sparse.reduce")

# From 1.18 on, a `sum` with a `dtype` casts first, and adds up its operand's duplicates in place.
_SUM_CASTS_FIRST = SCIPY_VERSION >= (1, 18)
_INT64 = np.dtype(np.int64)
_FLOAT64 = np.dtype(np.float64)
_OPERATORS = {np.maximum: MAXIMUM, np.argmax: MAXIMUM, np.minimum: MINIMUM, np.argmin: MINIMUM}


def _axis(axis: Any) -> int | None:
    if axis is None:
        return None
    if type(axis) is bool or not isinstance(axis, int | np.integer) or not -2 <= axis < 2:
        raise Declined("an unusual `axis`")
    return int(axis) % 2


def _runs_along_rows(matrix: Any, axis: int) -> bool:
    """Whether each result comes from neighbouring entries."""
    return bool(matrix.format == ("csr" if axis else "csc"))


def _sums(matrix: Any, axis: int | None, dtype: DType, terms: int) -> Array:
    data = rows_or_coordinates(matrix, real=terms != VALUES).data
    if axis is None:
        return finite(reduce.total(data, dtype, terms))
    if matrix.format == "coo":
        keys = matrix.coords[1 - axis]
    elif _runs_along_rows(matrix, axis):
        return finite(reduce.row_sums(rows_of(matrix), dtype, terms))
    else:
        rows_of(matrix).check_indptr()
        keys = matrix.indices
    return finite(reduce.key_sums(keys, data, matrix.shape[1 - axis], dtype, terms))


def _sums_kernels(matrix: Any, axis: Any, dtype: DType, terms: int) -> Iterator["Form"]:
    axis = _axis(axis)
    if axis is not None and _runs_along_rows(matrix, axis):
        return forms_for(matrix, "sum rows", sum=dtype, terms=terms)
    algorithm = "sum all" if axis is None else "sum by key"
    return forms_for(matrix, algorithm, sum=reduce.wide_dtype(dtype), terms=terms)


def _shaped(matrix: Any, results: Array, axis: int | None) -> Any:
    if axis is None or isinstance(matrix, sparray):
        return results[0] if axis is None else results
    return matrix._ascontainer(results.reshape((-1, 1) if axis else (1, -1)))


def _result_dtype(natural: DType, dtype: Any, out: Any = None) -> DType:
    """The dtype of a sum. It declines a `dtype` that does more than add precision.

    SciPy's versions differ over whether they cast before or after adding.
    """
    if out is not None or not (
        dtype is None or (natural.kind == "f" and dtype in (natural, _FLOAT64))
    ):
        raise Declined("`out`, or an unusual `dtype`")
    return natural if dtype is None else np.dtype(dtype)


def _sum_dtype(matrix: Any, dtype: Any, out: Any = None) -> DType:
    return _result_dtype(np.dtype(get_sum_dtype(matrix.dtype)), dtype, out)


def _least_for_sums(matrix: Any, axis: Any = None, *_: Any, **__: Any) -> float:
    is_across = (
        matrix.format in COMPRESSED and axis is not None and not _runs_along_rows(matrix, axis % 2)
    )
    return NEVER if is_across and mean_length(matrix) > 32 else 2 * PLAIN


def _sum_kernels(matrix: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _sums_kernels(matrix, axis, _sum_dtype(matrix, dtype), VALUES)


@serves(
    "sum",
    methods("sum", *WITH_COO),
    Gain(entries, 2 * PLAIN, _least_for_sums, 1),
    _sum_kernels,
    computes,
)
def sum_along(matrix: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    require_usual(matrix)
    axis, wanted = _axis(axis), _sum_dtype(matrix, dtype, out)
    is_tidied = _SUM_CASTS_FIRST and dtype is not None
    if axis is None:
        is_tidied = is_tidied or matrix.nnz > 0
    elif _runs_along_rows(matrix, axis):
        is_tidied = False
    if is_tidied:
        matrix.sum_duplicates()
    sums = _sums(matrix, axis, wanted, VALUES)
    is_widened = matrix.dtype == np.float32 and wanted == _FLOAT64
    if is_widened and np.abs(sums).max() > np.finfo(np.float32).max:
        raise Declined("a result overflows float32, in which SciPy may add")
    return _shaped(matrix, sums, axis)


def _mean_dtype(matrix: Any, dtype: Any, out: Any = None) -> DType:
    return _result_dtype(matrix.dtype if matrix.dtype.kind in "fc" else _FLOAT64, dtype, out)


def _mean_kernels(matrix: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _sums_kernels(matrix, axis, _mean_dtype(matrix, dtype), VALUES)


@serves("mean", methods("mean", *WITH_COO), Gain(entries, SLOW, SLOW, 4), _mean_kernels, computes)
def mean(matrix: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    axis = _axis(axis)
    require_quiet_underflow()
    means = _sums(matrix, axis, _mean_dtype(matrix, dtype, out), VALUES)
    means *= 1.0 / (matrix.shape[0] * matrix.shape[1] if axis is None else matrix.shape[axis])
    return _shaped(matrix, means, axis)


def _size_of_getnnz(matrix: Any, axis: Any = None) -> int | None:
    if axis is None:
        return None
    return len(matrix.indptr) // 4 if _runs_along_rows(matrix, axis % 2) else entries(matrix)


def _count_dtype(matrix: Any, axis: Any) -> DType:
    axis = _axis(axis)
    return matrix.indptr.dtype if axis is not None and _runs_along_rows(matrix, axis) else _INT64


def _getnnz_kernels(matrix: Any, axis: Any = None) -> Iterator["Form"]:
    return _sums_kernels(matrix, axis, _count_dtype(matrix, axis), ENTRIES)


@serves(
    "getnnz",
    ["scipy.sparse:csr_matrix.getnnz", "scipy.sparse:csc_matrix.getnnz"],
    Gain(_size_of_getnnz, PLAIN, PLAIN, 3),
    _getnnz_kernels,
    moves,
)
def getnnz(matrix: Any, axis: Any = None) -> Array:
    return _sums(matrix, _axis(axis), _count_dtype(matrix, axis), ENTRIES)


def _count_nonzero_kernels(matrix: Any, axis: Any = None) -> Iterator["Form"]:
    yield from _sums_kernels(matrix, axis, _INT64, NONZEROS)
    if axis is not None and _runs_along_rows(matrix, _axis(axis) or 0):
        yield from forms_for(matrix, "count nonzeros")
        yield from _getnnz_kernels(matrix, axis)


@serves(
    "count_nonzero",
    methods("count_nonzero", *COMPRESSED),
    Gain(entries, QUICK, QUICK, 3),
    _count_nonzero_kernels,
    moves,
)
def count_nonzero(matrix: Any, axis: Any = None) -> Any:
    axis = _axis(axis)
    require_usual(matrix, real=True)
    matrix.sum_duplicates()
    if axis is None:
        return _sums(matrix, axis, _INT64, NONZEROS)[0]
    if _runs_along_rows(matrix, axis) and reduce.count_nonzero(rows_of(matrix).data) == matrix.nnz:
        return getnnz(matrix, axis)
    return _sums(matrix, axis, _INT64, NONZEROS)


def _canonical_lines(matrix: Any, axis: int) -> "Csr":
    """The matrix with one row for each result, and without duplicates.

    As in SciPy, a matrix that is in that format already is tidied in place.
    """
    lines = matrix.tocsr() if axis else matrix.tocsc()
    lines.sum_duplicates()
    return rows_of(lines)


def _operator(matrix: Any, function: Any) -> int:
    require_usual(matrix, real=True)
    if function not in _OPERATORS:
        raise Declined("it is to ignore NaN")
    return _OPERATORS[function]


def _least_for_extremes(matrix: Any, axis: int, *_: Any, **__: Any) -> float:
    """The least size that gains on one thread. Along long lines NumPy's vector code always wins."""
    return NEVER if _runs_along_rows(matrix, axis) and mean_length(matrix) > 48 else 2 * PLAIN


def _extreme_kernels(matrix: Any, axis: int, function: Any, *_: Any, **__: Any) -> Iterator["Form"]:
    return forms_for(matrix, "extremes", operator=_OPERATORS[function])


@serves(
    "max, min",
    methods("_min_or_max_axis", *WITH_COO),
    Gain(entries, 2 * PLAIN, _least_for_extremes, 6),
    _extreme_kernels,
    computes,
)
def extreme(matrix: Any, axis: int, min_or_max: Any, explicit: bool) -> Any:
    operator, size = _operator(matrix, min_or_max), matrix.shape[1 - axis]
    if size > max(matrix.nnz, QUICK):  # SciPy needs less memory for those
        raise Declined("most rows or columns are empty")
    if _runs_along_rows(matrix, 1 - axis) and (rows := rows_of(matrix)).rows_rise():
        values = reduce.extremes_of_columns(rows, operator, bool(explicit))
    else:
        values = reduce.extremes_of_rows(_canonical_lines(matrix, axis), operator, bool(explicit))
    index, is_kept = matrix._get_index_dtype(maxval=size), values != 0
    if is_kept.all():
        where = np.arange(size, dtype=index)
    else:
        where = np.flatnonzero(is_kept)
        values, where = values.take(where), where.astype(index, copy=False)
    if isinstance(matrix, sparray):
        return matrix._coo_container((values, (where,)), shape=(size,))
    step = 1 if axis else -1
    coords = (where, np.zeros_like(where))[::step]
    return matrix._coo_container((values, coords), shape=(size, 1)[::step])


def _least_for_argextremes(matrix: Any, axis: int, *_: Any, **__: Any) -> float:
    return NEVER if _runs_along_rows(matrix, axis) and mean_length(matrix) > 8192 else SLOW


def _time_of_argextreme(matrix: Any, axis: int, *_: Any, **__: Any) -> float:
    """Estimate SciPy's time, which goes to a loop over the rows in Python."""
    return float(3000 * min(matrix.shape[1 - axis], matrix.data.size))


@serves(
    "argmax, argmin",
    methods("_argminmax_axis", *WITH_COO),
    Gain(entries, SLOW, _least_for_argextremes, _time_of_argextreme),
    _extreme_kernels,
    computes,
)
def argextreme(matrix: Any, axis: int, argminmax: Any, compare: Any, explicit: bool) -> Any:
    operator = _operator(matrix, argminmax)
    columns = reduce.columns_of_extremes(_canonical_lines(matrix, axis), operator, bool(explicit))
    return _shaped(matrix, finite(columns), axis)
