"""What the records of `scipy.sparse`'s operations are put together from."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy
from scipy.sparse import issparse

from tensorsmith.core.checks import DType
from tensorsmith.core.events import Cost, Described
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.operators import IDENTITY

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime.compiling import Form
else:
    catalog = LazyModule("tensorsmith.catalog")

SCIPY_VERSION = tuple(map(int, scipy.__version__.split(".")[:2]))
COMPRESSED = "csr", "csc"
WITH_COO = *COMPRESSED, "coo"
# The least entries that gain, by what SciPy spends on one: a search or a scattered write, a simple
# loop, or a vector one.
SLOW, PLAIN, QUICK = 20_000, 40_000, 150_000


def methods(name: str, *formats: str) -> list[str]:
    """A method's places on the classes that users see.

    SciPy's own methods then stay in their base classes, where pickle looks for them.
    """
    return [
        f"scipy.sparse:{each}_{kind}.{name}" for each in formats for kind in ("array", "matrix")
    ]


def entries(matrix: Any, *_: Any, **__: Any) -> int:
    size: int = matrix.data.size
    return size


def entries_of_both(matrix: Any, other: Any, op: str = "") -> int:
    size: int = matrix.data.size + other.nnz
    return size


def mean_length(matrix: Any) -> float:
    """The mean length of CSR's rows or CSC's columns, which decides what gains on one thread."""
    return float(matrix.data.size / len(matrix.indptr))


def index_of(matrix: Any) -> DType:
    indices = matrix.coords[0] if matrix.format == "coo" else getattr(matrix, "indices", None)
    return np.dtype(np.int32) if indices is None else indices.dtype


def forms_for(matrix: Any, *algorithms: str, **variables: Any) -> Iterator["Form"]:
    """The catalog's forms of some algorithms, in a matrix's dtypes unless `variables` differ."""
    return catalog.forms(
        *algorithms, **{"value": matrix.dtype, "index": index_of(matrix), **variables}
    )


def forms_for_both(matrix: Any, other: Any, *algorithms: str, **variables: Any) -> Iterator["Form"]:
    """The same for two operands, which are first cast to the dtypes of the result."""
    pairs = [("value", [matrix.dtype, other.dtype])]
    if issparse(other):
        pairs.append(("index", [index_of(matrix), index_of(other)]))
    for name, dtypes in pairs:
        variables[name] = common = np.result_type(*dtypes)
        for dtype in set(dtypes) - {common} if common.kind != "c" else ():
            yield from catalog.forms("map", value=dtype, result=common, operator=IDENTITY)
    yield from forms_for(matrix, *algorithms, **variables)


def _forms_for_first(algorithms: tuple[str, ...], matrix: Any, /, *_: Any, **__: Any) -> Any:
    return forms_for(matrix, *algorithms)


def runs(*algorithms: str) -> Callable[..., Iterator["Form"]]:
    """The kernels of a method that depend on nothing but its matrix's dtypes."""
    return functools.partial(_forms_for_first, algorithms)


def described(value: Any) -> object:
    """An operand or a result, for the recorder."""
    if not issparse(value):
        return np.asarray(value)
    arrays = [getattr(value, name, None) for name in ("data", "indices", "indptr", "offsets")]
    arrays += getattr(value, "coords", ())
    nbytes = sum(getattr(array, "nbytes", 0) for array in arrays)
    return Described(value.dtype, value.shape, value.format, nbytes)


def moves(result: Any, matrix: Any, *_: Any, **__: Any) -> Cost:
    """The cost of moving a matrix's entries, to the result or else within the matrix."""
    return Cost([described(matrix)], described(matrix if result is None else result))


def computes(result: Any, matrix: Any, *_: Any, **__: Any) -> Cost:
    """The same with an operation on each entry."""
    return moves(result, matrix)._replace(flops=matrix.data.size)
