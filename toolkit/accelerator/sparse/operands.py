"""From SciPy's objects to our storage and back, for calls that are exactly as usual."""

import functools
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from scipy.sparse import sparray

from tensorsmith.accelerator.operation import Declined
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.sparse import arrays, scipy_adapter
    from tensorsmith.sparse.formats import bsr, coo, csc, csr, dia
else:
    arrays = LazyModule("tensorsmith.sparse.arrays")
    scipy_adapter = LazyModule("tensorsmith.sparse.scipy_adapter")
    bsr = LazyModule("tensorsmith.sparse.formats.bsr")
    coo = LazyModule("tensorsmith.sparse.formats.coo")
    csc = LazyModule("tensorsmith.sparse.formats.csc")
    csr = LazyModule("tensorsmith.sparse.formats.csr")
    dia = LazyModule("tensorsmith.sparse.formats.dia")

Stored = TypeVar("Stored")

_REAL = frozenset(map(np.dtype, "?bBhHiIqQfd"))
_NUMBERS = _REAL | {np.dtype(np.complex64), np.dtype(np.complex128)}
# No method that we serve calls these in SciPy. AnnData's views have the last three.
_HARMLESS_OVERRIDES = {
    *("__init__", "__repr__", "__str__", "__dict__", "__weakref__"),
    *("__deepcopy__", "__setitem__", "copy"),
}
UNUSUAL = "its arrays are strided, unpruned or otherwise unusual"


def require_dtype(dtype: DType, real: bool = False) -> DType:
    if dtype not in (_REAL if real else _NUMBERS):
        raise Declined(f"dtype {dtype}")
    return dtype


def require_matrix(matrix: Any) -> tuple[int, int]:
    shape: tuple[int, int] = matrix.shape
    if len(shape) != 2 or 0 in shape:
        raise Declined("not 2-D" if len(shape) != 2 else "empty")
    return shape


@functools.lru_cache(maxsize=256)
def _overrides_scipy(kind: type) -> bool:
    """Whether a class has its own version of a method that SciPy's might have called."""
    theirs = [base for base in kind.__mro__ if base.__module__.startswith("scipy.sparse._")]
    return any(
        hasattr(member, "__get__") and any(name in vars(base) for base in theirs)
        for own in kind.__mro__[:-1]
        if own not in theirs and not own.__module__.startswith("scipy._lib")
        for name, member in vars(own).items()
        if name not in _HARMLESS_OVERRIDES
    )


def require_plain_class(matrix: Any) -> None:
    kind: type = type(matrix)
    if _overrides_scipy(kind):
        raise Declined("a subclass has methods of its own")


def require_usual(matrix: Any, real: bool = False) -> None:
    """Decline a matrix whose class, rank or dtype we do not serve."""
    require_plain_class(matrix)
    require_matrix(matrix)
    require_dtype(matrix.data.dtype, real)


def viewed(storage: Stored | None) -> Stored:
    """The storage that a format's `view` has given. If it gave none, decline the call."""
    if storage is None:
        raise Declined(UNUSUAL)
    return storage


def rows_of(matrix: Any, real: bool = False) -> "csr.Csr":
    """A CSR matrix, or the transpose of a CSC one. Nothing is copied."""
    require_usual(matrix, real)
    return viewed(csr.Csr.view(matrix, matrix.format == "csc"))


def coordinates_of(matrix: Any, real: bool = False) -> "coo.Coo":
    require_usual(matrix, real)
    return viewed(coo.Coo.view(matrix))


def blocks_of(matrix: Any) -> "bsr.Bsr":
    require_usual(matrix)
    return viewed(bsr.Bsr.view(matrix))


def rows_or_coordinates(matrix: Any, real: bool = False) -> "csr.Csr | coo.Coo":
    return coordinates_of(matrix, real) if matrix.format == "coo" else rows_of(matrix, real)


def storage_of(matrix: Any) -> "csr.Storage":
    """A matrix's storage in its own format. Unlike the registry, this imports no other format."""
    format = matrix.format
    if format == "csr":
        return rows_of(matrix)
    if format == "csc":
        return csc.Csc(rows_of(matrix))
    if format == "coo":
        return coordinates_of(matrix)
    if format == "bsr":
        return blocks_of(matrix)
    require_usual(matrix)
    return viewed(dia.Dia.view(matrix))


def require_writable(*own_arrays: Array) -> None:
    """Decline an operation in place on arrays that are read-only or overlap each other."""
    first, second, third = own_arrays
    pairs = (first, second), (first, third), (second, third)
    is_writable = all(array.flags.writeable for array in own_arrays)
    if not is_writable or any(np.may_share_memory(*pair) for pair in pairs):
        raise Declined("its arrays are read-only or overlap")


def require_quiet_underflow() -> None:
    """Decline if NumPy is set to report underflow, which unlike overflow shows in no result."""
    if np.geterr()["under"] != "ignore":
        raise Declined("NumPy is set to report underflow")


def scalar_for(dtype: DType, scalar: Any) -> Array:
    """A scalar operand as an array of one, in the dtype that NumPy would compute in."""
    if not isinstance(scalar, int | float | complex | np.number | np.bool_):
        raise Declined(f"a scalar of type {type(scalar).__name__}")
    try:
        with np.errstate(all="raise"):
            return np.array([scalar], require_dtype(np.result_type(dtype, scalar)))
    except ArithmeticError:
        raise Declined(f"a scalar that dtype {dtype} cannot hold") from None


def finite(result: Array | None) -> Array:
    """Decline a result that is not finite (None), since NumPy may have a warning to give."""
    if result is None:
        raise Declined("a result is infinite or NaN")
    return result


def _is_as_built(kind: type, index: Array, shape: tuple[int, int]) -> bool:
    """Whether a class's constructor would keep sound arrays as they are, and add nothing."""
    if not kind.__module__.startswith("scipy.sparse._"):
        return False
    if index.dtype == arrays.INT64:
        return issubclass(kind, sparray)
    return max(shape) <= arrays.INT32_MAX


def compressed(kind: Any, rows: "csr.Csr") -> Any:
    """Rows as `rows_of` gives them, as an object of a CSR or CSC class that has no flags yet.

    SciPy's constructor takes as long as a kernel does on 50,000 entries.
    """
    shape, (indptr, indices, data) = kind._swap(rows.shape), rows.arrays()
    if not _is_as_built(kind, indices, shape):
        return kind((data, indices, indptr), shape=shape)
    plain = scipy_adapter.scipy_array("csr", shape, indptr=indptr, indices=indices, data=data)
    return scipy_adapter.as_class(kind, plain)


def like(matrix: Any, rows: "csr.Csr") -> Any:
    return compressed(type(matrix), rows)


def coordinates(kind: Any, stored: "coo.Coo") -> Any:
    """Sound entries as an object of a COO class."""
    if not _is_as_built(kind, stored.rows, stored.shape):
        return kind((stored.data, (stored.rows, stored.columns)), shape=stored.shape)
    return scipy_adapter.as_class(kind, stored.export(), has_canonical_format=False)
