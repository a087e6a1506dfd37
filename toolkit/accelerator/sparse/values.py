"""A matrix with the same pattern, and its values copied, cast or mapped."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    UNUSUAL,
    finite,
    like,
    require_dtype,
    require_quiet_underflow,
    require_usual,
    rows_of,
    rows_or_coordinates,
    scalar_for,
)
from tensorsmith.accelerator.sparse.records import (
    QUICK,
    WITH_COO,
    computes,
    entries,
    forms_for,
    methods,
    moves,
    runs,
)
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels import operators

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse import values
    from tensorsmith.sparse.formats import csr
else:
    values = LazyModule("tensorsmith.sparse.values")
    csr = LazyModule("tensorsmith.sparse.formats.csr")


class _Map(NamedTuple):
    """`operator(value, scalar)` in `dtype`, for each value or with `summed` each cell."""

    operator: int
    dtype: DType
    scalar: Any = 0
    summed: bool = False

    def kernels(self, matrix: Any) -> Iterator["Form"]:
        return forms_for(matrix, "map", "copy", result=self.dtype, operator=self.operator)

    def applied_to(self, matrix: Any) -> Any:
        is_complex = self.dtype.kind == "c" and self.operator in operators.OF_COMPLEX
        require_usual(matrix, real=not is_complex)
        require_dtype(self.dtype, real=not is_complex)
        require_quiet_underflow()
        if self.summed:
            matrix.sum_duplicates()
        data = rows_or_coordinates(matrix).data
        return with_data(
            matrix, finite(values.mapped(data, self.operator, self.dtype, self.scalar))
        )


def _entries_if_copied(matrix: Any, data: Any, copy: bool = True) -> int | None:
    return entries(matrix) if copy else None


@serves(
    "copy",
    methods("_with_data", *WITH_COO),
    Gain(_entries_if_copied, 2 * QUICK, NEVER, 0.5),
    runs("copy"),
    moves,
)
def with_data(matrix: Any, data: Array, copy: bool = True) -> Any:
    stored = rows_or_coordinates(matrix)
    if type(data) is not np.ndarray or data.shape != stored.data.shape:
        raise Declined(UNUSUAL)
    require_dtype(data.dtype)
    first, second = map(values.copied, stored.arrays()[:2])
    if matrix.format == "coo":
        return type(matrix)((data, (first, second)), shape=matrix.shape)
    return like(matrix, csr.Csr(stored.shape, first, second, data))


@serves("copy", methods("copy", *WITH_COO), Gain(entries, QUICK, NEVER, 1.5), runs("copy"), moves)
def copy(matrix: Any) -> Any:
    return with_data(matrix, values.copied(rows_or_coordinates(matrix).data))


def _entries_if_cast(matrix: Any, dtype: Any, *_: Any, **__: Any) -> int | None:
    return None if matrix.dtype == dtype else entries(matrix)


def _astype_kernels(matrix: Any, dtype: Any, *_: Any, **__: Any) -> Iterator["Form"]:
    return _Map(operators.IDENTITY, np.dtype(dtype)).kernels(matrix)


@serves(
    "astype",
    methods("astype", *WITH_COO),
    Gain(_entries_if_cast, QUICK, NEVER, 2),
    _astype_kernels,
    moves,
)
def astype(matrix: Any, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Any:
    dtype = np.dtype(dtype)
    # Another rule, such as "same_value", depends on more than the dtypes.
    is_by_dtype = casting in ("unsafe", "same_kind", "safe")
    if not is_by_dtype or not np.can_cast(matrix.dtype, dtype, casting):
        raise Declined("`casting` may forbid it")
    if matrix.dtype.kind == "f" and dtype.kind in "iu":
        raise Declined("floats to integers")  # what does not fit differs between processors
    cast = _Map(operators.IDENTITY, dtype).applied_to(matrix)
    cast.sum_duplicates()
    # As SciPy's, the result keeps no flags.
    return cast._with_data(cast.data, False) if cast.format == "coo" else like(cast, rows_of(cast))


def _serves_by_map(
    name: str, method: str, least_alone: float = NEVER, size: Callable[..., Any] = entries
) -> Callable[[Callable[..., _Map]], None]:
    """Serve a method by the `_Map` that a function makes of its arguments."""

    def register(map_for: Callable[..., _Map]) -> None:
        def kernels(matrix: Any, *arguments: Any, **keywords: Any) -> Iterator["Form"]:
            return map_for(matrix, *arguments, **keywords).kernels(matrix)

        gain = Gain(size, QUICK, least_alone, 2)

        @serves(name, methods(method, *WITH_COO), gain, kernels, computes)
        @functools.wraps(map_for)
        def served(matrix: Any, *arguments: Any, **keywords: Any) -> Any:
            return map_for(matrix, *arguments, **keywords).applied_to(matrix)

    return register


@_serves_by_map("times a scalar", "_mul_scalar")
def scale(matrix: Any, other: Any) -> _Map:
    factor = scalar_for(matrix.dtype, other)
    return _Map(operators.MULTIPLY, factor.dtype, factor[0])


@_serves_by_map("power", "power")
def power(matrix: Any, n: Any, dtype: Any = None) -> _Map:
    if dtype is not None or type(n) not in (int, float) or n not in (2, 0.5):
        raise Declined("`dtype`, or a power other than 2 and 0.5")
    operator = operators.SQUARE if n == 2 else operators.SQRT
    return _Map(operator, (matrix.data[:0] ** n).dtype, summed=True)


@_serves_by_map("negative", "__neg__")
def negative(matrix: Any) -> _Map:
    if matrix.dtype.kind == "b":
        raise Declined("dtype bool")
    return _Map(operators.NEGATIVE, matrix.dtype)


def _entries_if_complex(matrix: Any, copy: bool = True) -> int | None:
    return entries(matrix) if copy and matrix.dtype.kind == "c" else None


@_serves_by_map("conjugate", "conjugate", size=_entries_if_complex)
def conjugate(matrix: Any, copy: bool = True) -> _Map:
    return _Map(operators.CONJUGATE, matrix.dtype)


@_serves_by_map("abs", "__abs__")
def absolute(matrix: Any) -> _Map:
    return _Map(operators.ABSOLUTE, matrix.dtype, summed=True)


@_serves_by_map("sqrt", "sqrt")
def sqrt(matrix: Any) -> _Map:
    return _Map(operators.SQRT, np.sqrt(matrix.data[:0]).dtype, summed=True)


@_serves_by_map("log1p", "log1p", least_alone=QUICK)
def log1p(matrix: Any) -> _Map:
    if matrix.dtype != np.float32:  # SciPy's tests hold float64 to NumPy's last bit
        raise Declined(f"dtype {matrix.dtype}")
    return _Map(operators.LOG1P, matrix.dtype, summed=True)
