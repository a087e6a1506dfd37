"""From one format to another, and from a dense array."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import sparray
from scipy.sparse._coo import _coo_base
from scipy.sparse._csr import _csr_base

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    blocks_of,
    compressed,
    coordinates,
    coordinates_of,
    require_dtype,
    require_matrix,
    require_plain_class,
    rows_of,
    rows_or_coordinates,
    storage_of,
    viewed,
)
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    PLAIN,
    QUICK,
    WITH_COO,
    entries,
    forms_for,
    methods,
    moves,
    runs,
)
from tensorsmith.core.checks import Array, BrokenIndexError
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse import arrays, threshold, values
    from tensorsmith.sparse.formats import coo
else:
    catalog = LazyModule("tensorsmith.catalog")
    arrays = LazyModule("tensorsmith.sparse.arrays")
    threshold = LazyModule("tensorsmith.sparse.threshold")
    values = LazyModule("tensorsmith.sparse.values")
    coo = LazyModule("tensorsmith.sparse.formats.coo")

_REGROUP = Gain(entries, PLAIN, PLAIN, 6)
# A larger result gets new pages, and the system's clearing of those takes most of the time.
_NEW_PAGES_BYTES = 1 << 25


@serves("tocsc", methods("tocsc", "csr"), _REGROUP, runs("regroup"), moves)
@serves("tocsr", methods("tocsr", "csc"), _REGROUP, runs("regroup"), moves)
def regroup(matrix: Any, copy: bool = False) -> Any:
    """CSR to CSC, or CSC to CSR."""
    rows = rows_of(matrix)
    kind = matrix._csc_container if matrix.format == "csr" else matrix._csr_container
    result = compressed(kind, rows.transpose(rows.indices.dtype))
    result.has_sorted_indices = True
    return result


@serves(
    "tocsr", methods("tocsr", "bsr"), Gain(entries, QUICK, QUICK, 2), runs("split blocks"), moves
)
def split_blocks(matrix: Any, copy: bool = False) -> Any:
    blocks = blocks_of(matrix)
    return compressed(matrix._csr_container, blocks.rows_as_csr(blocks.grid.indices.dtype))


@serves(
    "tocoo",
    methods("tocoo", *COMPRESSED),
    Gain(entries, QUICK, QUICK, 2),
    runs("expand rows"),
    moves,
)
def tocoo(matrix: Any, copy: bool | None = None) -> Any:
    # From SciPy 1.17 on, CSR has a method of its own, which shares and passes on its flag.
    is_own_method = matrix.format == "csr" and "tocoo" in vars(_csr_base)
    share = is_own_method if copy is None else not copy
    stored = coo.Coo.convert(storage_of(matrix), matrix.indices.dtype, share)
    result = coordinates(matrix._coo_container, stored)
    if is_own_method:
        result.has_canonical_format = matrix.has_canonical_format
    return result


def _entries_or_cells(matrix: Any, *_: Any, **__: Any) -> int:
    return int(max(matrix.data.size, math.prod(matrix.shape) // 256))


def _toarray_kernels(matrix: Any, *_: Any, **__: Any) -> Iterator["Form"]:
    return forms_for(matrix, "coo to dense" if matrix.format == "coo" else "csr to dense")


@serves(
    "toarray",
    methods("toarray", *WITH_COO),
    Gain(_entries_or_cells, PLAIN, NEVER, 3),
    _toarray_kernels,
    moves,
)
def toarray(matrix: Any, order: str | None = None, out: Any = None) -> Array:
    by_column = matrix.format == "csc"
    if out is not None or order not in (None, *("Ff" if by_column else "Cc")):
        raise Declined("`out` or another `order`")
    size = math.prod(matrix.shape)
    if size * matrix.data.itemsize >= _NEW_PAGES_BYTES and size > 8 * matrix.data.size:
        raise Declined("a large result that is mostly zeros")
    cells = rows_or_coordinates(matrix).to_dense()
    return cells.T if by_column else cells


@serves(
    "from coordinates",
    methods("_coo_to_compressed", "coo"),
    _REGROUP,
    runs("compress", "regroup"),
    lambda result, matrix, *_, **__: moves(None, matrix),
)
def compress(matrix: Any, swap: Callable[[Any], Any], copy: bool = False) -> tuple[Any, ...]:
    """Each row keeps its entries' order and its duplicates, which the caller then adds."""
    stored, transpose = coordinates_of(matrix), swap((False, True))[0]
    return *stored.grouped(transpose, stored.rows.dtype).arrays(), matrix.shape


def _size_of_construction(matrix: Any, arg1: Any, *_: Any, **__: Any) -> int | None:
    """The size of building a matrix from a dense array, or from coordinates that SciPy narrows."""
    if isinstance(arg1, np.ndarray):
        return arg1.size // 32
    if type(arg1) is tuple and not isinstance(matrix, sparray) and len(arg1) == 2:
        return len(arg1[0]) if getattr(arg1[1][0], "itemsize", 0) == 8 else None
    return None


def _construction_kernels(matrix: Any, arg1: Any, *_: Any, **__: Any) -> Iterator["Form"]:
    if type(arg1) is tuple:
        return catalog.forms("narrow coordinates")
    algorithms = "complex from dense" if arg1.dtype.kind == "c" else "from dense", "expand rows"
    if not arg1.flags.c_contiguous:
        return catalog.forms(*algorithms, "regroup", value=arg1.dtype, index="int32")
    return catalog.forms(*algorithms, value=arg1.dtype, index="int32")


def _cost_of_construction(_: None, matrix: Any, arg1: Any, *__: Any, **___: Any) -> Cost:
    return moves(matrix, matrix if type(arg1) is tuple else arg1)


def _narrowed(data: Any, coords: Any) -> tuple[Array, ...]:
    """64-bit coordinates in 32 bits, as a `coo_matrix` keeps them."""
    stored = viewed(coo.Coo.around((arrays.INT32_MAX, arrays.INT32_MAX), coords, data))
    try:
        stored.check()
    except BrokenIndexError:
        raise Declined("a coordinate is negative or needs 64 bits") from None
    return values.widened(stored.rows, arrays.INT32), values.widened(stored.columns, arrays.INT32)


@serves(
    "construction",
    methods("__init__", "coo"),
    Gain(_size_of_construction, PLAIN, PLAIN, 60),
    _construction_kernels,
    _cost_of_construction,
)
def construct(
    matrix: Any,
    arg1: Any,
    shape: Any = None,
    dtype: Any = None,
    copy: bool = False,
    *,
    maxprint: Any = None,
) -> None:
    require_plain_class(matrix)
    if type(arg1) is tuple:
        coords = _narrowed(*arg1)
        _coo_base.__init__(matrix, (arg1[0], coords), shape, dtype, copy, maxprint=maxprint)
        return
    dense = np.asarray(arg1)
    require_dtype(dense.dtype)
    if max(require_matrix(dense)) > arrays.INT32_MAX:
        raise Declined("a very large array")
    if shape is not None and not (type(shape) is tuple and shape == dense.shape):
        raise Declined("`shape` is not the array's")
    stored = coo.Coo.convert(threshold.keep_above(dense, 0).to_csr())
    coords = tuple(axis.astype(arrays.INT32, copy=False) for axis in stored.arrays()[:2])
    _coo_base.__init__(matrix, (stored.data, coords), dense.shape, dtype, maxprint=maxprint)
    matrix.has_canonical_format = True
