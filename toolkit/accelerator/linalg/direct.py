"""SuperLU's entries: `gssv` under `spsolve`, and `gstrf` under `splu`, `factorized` and `spilu`."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.linalg._dsolve import _superlu

from tensorsmith.accelerator import dispatch, tally
from tensorsmith.accelerator.linalg.records import (
    declining_doubts,
    require_floats,
    require_right_sides,
    solver_forms,
)
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import viewed
from tensorsmith.core.checks import Array
from tensorsmith.core.events import Cost, Described
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.accelerator.linalg import factors
    from tensorsmith.kernels.runtime import compiling
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers import right_sides, system
    from tensorsmith.sparse.formats import csr
else:
    factors = LazyModule("tensorsmith.accelerator.linalg.factors")
    compiling = LazyModule("tensorsmith.kernels.runtime.compiling")
    right_sides = LazyModule("tensorsmith.solvers.right_sides")
    system = LazyModule("tensorsmith.solvers.system")
    csr = LazyModule("tensorsmith.sparse.formats.csr")

_SUPERLU = "scipy.sparse.linalg._dsolve._superlu"
_scipys_gstrf = getattr(_superlu.gstrf, "__wrapped__", _superlu.gstrf)
# These only tune SuperLU's speed. Any other option asks for its own factors.
_IDLE_OPTIONS = "PanelSize", "Relax"
_LEAST_SIZE = 3000
# A full band has no fill, so checking an answer costs as much as finding it. Up to so many
# diagonals, a few solves would lose what our factorization gains.
_THIN_BAND = 128


def _band_width(size: int, indices: Array, indptr: Array) -> int | None:
    """The width of the middle line if the matrix looks like a band, or else None."""
    start, end = indptr.item(size // 2), indptr.item(size // 2 + 1)
    is_band = start == end or indices.item(end - 1) - indices.item(start) < 2 * (end - start)
    return end - start if is_band else None


def _size(
    size: int, nnz: int, data: Array, indices: Array, indptr: Array, *_: Any, **__: Any
) -> int:
    """The size for `Gain`. Near its threshold, that is about twice SuperLU's microseconds."""
    if nnz < _LEAST_SIZE or _band_width(size, indices, indptr) is not None:
        return min(size // 20 + nnz // 40, 4 * size)
    return min(max(nnz - 3 * size, size // 5), 4 * size)


def _nanoseconds(size: int, nnz: int, *_: Any, ilu: bool = False, **__: Any) -> float:
    """Estimate SuperLU's time. That fits a 2-D mesh, and is too low for a 3-D one."""
    return 0 if ilu else float(nnz**1.5)


_GAIN = Gain(_size, _LEAST_SIZE, _LEAST_SIZE, _nanoseconds)


def _forms(size: int, nnz: int, data: Array, *arguments: Any, **__: Any) -> Iterator["Form"]:
    yield from solver_forms("factorize", data.dtype)
    yield from solver_forms("solve with fronts", data.dtype, *arguments[2:3])
    yield from solver_forms("csr @ vector", np.dtype(np.float64))
    # An unsymmetric pattern is rearranged, with the numbers of its entries for values.
    for algorithm in "check order", "regroup", "take rows", "keep columns", "csr @ vector":
        yield from solver_forms(algorithm, data.dtype)
    for algorithm in "take rows", "expand rows", "compress", "regroup", "sort", "sum duplicates":
        yield from solver_forms(algorithm, np.dtype(np.int32))


def _cost(
    result: Any, size: int, nnz: int, data: Array, indices: Array, *_: Any, **__: Any
) -> Cost:
    matrix = Described(data.dtype, (size, size), "csc", data.nbytes + indices.nbytes)
    return Cost([matrix], result[0] if isinstance(result, tuple) else matrix._replace(form="lu"))


def _sets_options(options: dict[str, Any]) -> bool:
    given = {name: value for name, value in options.items() if value is not None}
    return any(name not in _IDLE_OPTIONS or type(value) is not int for name, value in given.items())


def _system_of(size: int, data: Array, indices: Array, indptr: Array) -> "system.System":
    """The system of a copy of the matrix, which takes the given compressed lines as its rows."""
    require_floats(data.dtype)
    lines = viewed(csr.Csr.around((size, size), indptr, indices, data))
    if not size or not lines.is_sorted():
        raise Declined("empty, or with unsorted indices")
    return system.System(lines.copy())


@serves("spsolve", [f"{_SUPERLU}:gssv"], _GAIN, _forms, _cost)
def spsolve(
    size: int,
    nnz: int,
    data: Array,
    indices: Array,
    indptr: Array,
    b: Array,
    is_csc: int,
    *,
    options: dict[str, Any],
) -> tuple[Array, int]:
    if _sets_options(options):
        raise Declined("it sets SuperLU's ordering")
    if require_right_sides(b, size).dtype != data.dtype:
        raise Declined("unusual right sides")
    with declining_doubts():
        solve = _system_of(size, data, indices, indptr).solve
        solve = functools.partial(solve, trans="T" if is_csc else "N")
        return right_sides.solve_in_blocks(solve, b, data.dtype), 0


def _forms_for_factoring(size: int, nnz: int, data: Array, *_: Any, **keywords: Any) -> Any:
    """While ours compile, SuperLU factors. The few kernels that solve with its factors go first."""
    yield from factors.forms_for_superlus(data.dtype, np.empty(0))
    if not _keeps_superlu(keywords):
        yield from _forms(size, nnz, data)


def _keeps_superlu(keywords: dict[str, Any]) -> bool:
    return bool(keywords["ilu"] or _sets_options(keywords["options"]))


@serves("splu", [f"{_SUPERLU}:gstrf"], _GAIN, _forms_for_factoring, _cost)
def splu(size: int, nnz: int, data: Array, indices: Array, indptr: Array, **keywords: Any) -> Any:
    dtype = require_floats(data.dtype)
    width = _band_width(size, indices, indptr) if size >= _LEAST_SIZE else None
    is_thin = width is not None and max(width, nnz / size) <= _THIN_BAND
    solving_faster = functools.partial(
        factors.SuperLusFactors, dtype=dtype, mode=dispatch.mode_of_call.get()
    )
    if is_thin or _keeps_superlu(keywords):
        reason = "a thin band" if is_thin else "it asks for SuperLU's own factors"
        raise Declined(reason, then=solving_faster)
    try:
        with declining_doubts():
            own = _system_of(size, data, indices, indptr)
    except compiling.NotReadyError:
        raise Declined(tally.COMPILING, then=solving_faster) from None
    copies = own.matrix.data, own.matrix.indices, own.matrix.indptr
    return factors.OwnFactors(own, functools.partial(_scipys_gstrf, size, nnz, *copies, **keywords))
