"""Checking and restoring the order of a matrix's entries, in its own arrays as SciPy does."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    UNUSUAL,
    coordinates_of,
    require_plain_class,
    require_writable,
    rows_of,
    viewed,
)
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    PLAIN,
    QUICK,
    SLOW,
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
    from tensorsmith.products import operands
    from tensorsmith.sparse import arrays, elementwise, regroup
    from tensorsmith.sparse.formats import coo, csr
else:
    catalog = LazyModule("tensorsmith.catalog")
    operands = LazyModule("tensorsmith.products.operands")
    arrays = LazyModule("tensorsmith.sparse.arrays")
    elementwise = LazyModule("tensorsmith.sparse.elementwise")
    regroup = LazyModule("tensorsmith.sparse.regroup")
    coo = LazyModule("tensorsmith.sparse.formats.coo")
    csr = LazyModule("tensorsmith.sparse.formats.csr")

_ROUTINES = "scipy.sparse._compressed"


def _least_for_a_check(rows: int, indptr: Array, indices: Array) -> float:
    return NEVER if len(indices) < 4 * rows else 2 * PLAIN


_CHECK = Gain(lambda rows, indptr, indices: len(indices), 2 * PLAIN, _least_for_a_check, 0.5)


def _check_kernels(rows: int, indptr: Array, indices: Array) -> Iterator["Form"]:
    return catalog.forms("check order", index=indices.dtype)


def _reads_pattern(result: int, rows: int, indptr: Array, indices: Array) -> Cost:
    return Cost([indptr, indices], result)


def _rises(rows: int, indptr: Array, indices: Array, strictly: bool) -> int:
    """0 or 1, as SciPy's routines answer."""
    try:
        return int(viewed(csr.Csr.around((rows, 0), indptr, indices, indices)).rows_rise(strictly))
    except BrokenIndexError:  # SciPy only answers no
        raise Declined(UNUSUAL) from None


@serves(
    "check of order",
    [f"{_ROUTINES}:csr_has_canonical_format"],
    _CHECK,
    _check_kernels,
    _reads_pattern,
)
def is_canonical(rows: int, indptr: Array, indices: Array) -> int:
    return _rises(rows, indptr, indices, strictly=True)


@serves(
    "check of order",
    [f"{_ROUTINES}:csr_has_sorted_indices"],
    _CHECK,
    _check_kernels,
    _reads_pattern,
)
def is_sorted(rows: int, indptr: Array, indices: Array) -> int:
    return _rises(rows, indptr, indices, strictly=False)


@serves(
    "check of coordinates",
    methods("_check", "coo"),
    Gain(entries, QUICK, QUICK, 0.5),
    runs("check coordinates"),
    lambda _, matrix: Cost(matrix.coords, True),
)
def check_coordinates(matrix: Any) -> None:
    try:
        coordinates_of(matrix).check()
    except BrokenIndexError:
        raise Declined("a coordinate is out of range") from None
    matrix.coords = tuple(matrix.coords)


def _unless_sorted(matrix: Any) -> int | None:
    return None if vars(matrix).get("_has_sorted_indices") else entries(matrix)


@serves(
    "sort_indices",
    methods("sort_indices", *COMPRESSED),
    Gain(_unless_sorted, SLOW, SLOW, 15),
    runs("sort"),
    moves,
)
def sort_indices(matrix: Any) -> None:
    rows = rows_of(matrix)
    if not matrix.has_sorted_indices:
        require_writable(*rows.arrays())
        rows.check()
        if regroup.sort_finds_duplicates(*rows.arrays(), stop_there=True):
            raise Declined("duplicates, which SciPy's sort leaves in an order of its own")
        matrix.has_sorted_indices = True


def _unless_canonical(matrix: Any) -> int | None:
    state = vars(matrix)
    is_canonical = state.get("has_canonical_format") or state.get("_has_canonical_format")
    return None if is_canonical and state.get("_has_sorted_indices", True) else entries(matrix)


@serves(
    "sum_duplicates",
    methods("sum_duplicates", *COMPRESSED),
    Gain(_unless_canonical, PLAIN, PLAIN, 15),
    runs("sort", "sum duplicates"),
    moves,
)
def sum_duplicates(matrix: Any) -> None:
    require_plain_class(matrix)
    if not matrix.has_canonical_format:
        rows = rows_of(matrix)
        require_writable(*rows.arrays())
        rows.check()
        regroup.sum_duplicates(rows.shape, *rows.arrays())
        matrix.prune()
        matrix.has_canonical_format = True


def _sum_coordinates_kernels(matrix: Any) -> Iterator["Form"]:
    return forms_for(matrix, "compress", "regroup", "sort", "sum duplicates", "expand rows")


@serves(
    "sum_duplicates",
    methods("sum_duplicates", "coo"),
    Gain(_unless_canonical, SLOW, SLOW, 150),
    _sum_coordinates_kernels,
    moves,
)
def sum_coordinates(matrix: Any) -> None:
    """`sum_duplicates` of COO, which gets new arrays."""
    stored = coordinates_of(matrix)
    if not stored.nnz or arrays.mostly_unused(stored.shape[0], stored.nnz):
        raise Declined("nearly all rows are empty")
    index = stored.rows.dtype
    summed = coo.Coo.convert(stored.to_csr(index=index), index)
    # SciPy adds with NumPy here, which may have a warning to give.
    if summed.nnz < stored.nnz and not operands.all_finite(summed.data):
        raise Declined("a result is infinite or NaN")
    matrix.coords, matrix.data = (summed.rows, summed.columns), summed.data
    matrix.has_canonical_format = True


@serves(
    "eliminate_zeros",
    methods("eliminate_zeros", *COMPRESSED),
    Gain(entries, QUICK, NEVER, 2),
    runs("drop zeros"),
    moves,
)
def eliminate_zeros(matrix: Any) -> None:
    rows = rows_of(matrix)
    require_writable(*rows.arrays())
    elementwise.drop_zeros(rows)
    matrix.prune()
