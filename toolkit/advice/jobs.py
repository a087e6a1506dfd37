"""What the profiler runs: each job's call, SciPy's counterpart, and the work that it does."""

import contextlib
import functools
import operator
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from tensorsmith.advice.measurement import (
    CONVERSION,
    ON_THE_LEFT,
    ON_THE_RIGHT,
    TUNED,
    VECTOR_JOB,
    MatrixSummary,
)
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, UnsuitableError, plain_array, value_dtype
from tensorsmith.core.timing import Call
from tensorsmith.products.cost import multiply_adds
from tensorsmith.products.matmul import matmul
from tensorsmith.sparse.convert import convert, to_sparse
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import Format, formats, storage_of
from tensorsmith.tuning.operator import TunedOperator, tune

# SciPy takes seconds for each call beyond this, and a comparison makes many.
MOST_PRODUCTS = 250_000_000
# Tuning is repeated while that is quick.
_RETUNING_SECONDS = 0.5


class Calls(NamedTuple):
    ours: Call
    scipy: Call | None
    operands: tuple[Any, ...]
    flops: Callable[[], int] | None = None
    # What a tuned operator reads of its matrix.
    other_bytes: int = 0
    labels: Mapping[str, str] = MappingProxyType({})
    metrics: Mapping[str, float] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Job:
    """`prepare` makes the operands, so that only one job's are held at a time."""

    family: str
    operation: str
    title: str
    format: str
    prepare: Callable[[], Calls]
    # Its `role` in a comparison, and what that needs to know: the `origin` or the `columns`.
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def decides(self) -> bool:
        """Whether the verdict goes by it."""
        return self.labels.get("role") == ON_THE_LEFT

    def run(self) -> object:
        return self.prepare().ours()


def nbytes(operand: Any) -> int:
    storage = storage_of(operand)
    return plain_array(operand, "an operand").nbytes if storage is None else storage.nbytes


def format_name(operand: Any) -> str:
    return "dense" if storage_of(operand) is None else str(operand.format)


def _scipy_has(name: str) -> bool:
    return hasattr(scipy.sparse, f"{name}_array")


def scipy_labels(*names: str) -> dict[str, str]:
    """The labels that say if SciPy multiplies in CSR, because it lacks one of these formats."""
    has_all = all(name == "dense" or _scipy_has(name) for name in names)
    return {} if has_all else {"scipy_format": "csr"}


def _for_scipy(operand: Any) -> Any:
    """The operand as SciPy takes it, checked, since SciPy would crash on a bad index."""
    if (storage := storage_of(operand)) is None:
        dense = plain_array(operand, "an operand")
        return dense.astype(value_dtype(dense.dtype), copy=False)
    storage.check()
    exported = storage.export()
    return exported if scipy.sparse.issparse(exported) else exported.tocsr()


def _conversion_calls(source: Any, name: str) -> Calls:
    theirs = _for_scipy(source)

    def with_scipy() -> Any:
        # It warns of every matrix with over 100 diagonals.
        with (
            warnings.catch_warnings(action="ignore") if name == "dia" else contextlib.nullcontext()
        ):
            if scipy.sparse.issparse(theirs):
                return getattr(theirs, f"to{name}")()
            return getattr(scipy.sparse, f"{name}_array")(theirs)

    return Calls(
        functools.partial(convert, source, name),
        with_scipy if _scipy_has(name) else None,
        (source,),
    )


def conversions(matrix: Any) -> Iterator[Job]:
    """Into every format. The matrix's own is reached from another, since staying costs nothing."""
    own = format_name(matrix)
    for name in formats():
        origin = own if name != own else "csr" if own == "coo" else "coo"

        def prepare(name: Format = name, origin: Any = origin) -> Calls:
            return _conversion_calls(matrix if origin == own else convert(matrix, origin), name)

        operation = f"format_conversion_to_{name}"
        labels = {"role": CONVERSION, "origin": origin}
        yield Job("format_conversion", operation, f"from {origin} to", name, prepare, labels)


def thresholding(dense: Array, threshold: float) -> Job:
    def prepare() -> Calls:
        theirs = _for_scipy(dense)

        def with_scipy() -> Any:
            kept = np.where(np.abs(theirs) <= threshold, False, theirs) if threshold else theirs
            return scipy.sparse.csr_array(kept)

        return Calls(functools.partial(to_sparse, dense, threshold=threshold), with_scipy, (dense,))

    operation = f"dense_to_sparse_threshold_{threshold}"
    return Job("dense_to_sparse", operation, f"keep above {threshold}", "csr", prepare)


def _product_calls(left: Any, right: Any) -> Calls:
    theirs = functools.partial(operator.matmul, _for_scipy(left), _for_scipy(right))
    ours = functools.partial(matmul, left, right)
    return Calls(ours, theirs, (left, right), lambda: 2 * multiply_adds(left, right))


def _product_job(
    names: tuple[str, str], title: str, label: str, prepare: Callable[[], Calls]
) -> Job:
    operation = f"sparse_matmul_{names[0].capitalize()}x{names[1].capitalize()}"
    return Job("sparse_matmul", operation, title, label, prepare)


def product(left: Any, right: Any) -> Job:
    names = format_name(left), format_name(right)
    job = _product_job(names, "A @ B", " @ ".join(names), lambda: _product_calls(left, right))
    return replace(job, labels=scipy_labels(*names))


def _dense_operand(shape: tuple[int, ...], dtype: DType, result_items: int) -> Array:
    memory.require(
        (int(np.prod(shape, dtype=object)) + result_items) * dtype.itemsize, "this product"
    )
    return np.resize(np.arange(1, 8).astype(dtype), shape)


def product_dtype(dtype: DType) -> DType:
    """The dtype to time products in: float64 for counts and flags, as users multiply them."""
    return value_dtype(dtype) if dtype.kind in "fc" else np.dtype(np.float64)


def _for_products(matrix: Any, name: Format) -> Any:
    if matrix.dtype.kind not in "fc":
        csr = Csr.wrap(convert(matrix, "csr"))
        matrix = csr.astype(product_dtype(matrix.dtype)).export()
    return convert(matrix, name)


def _least_disturbed(a: Any, columns: int, attempts: int) -> TunedOperator:
    """Tune a few times and keep the quickest tuning, which other programs disturbed least."""
    best = tune(a, columns=columns)
    for _ in range(attempts - 1):
        if best.report.seconds < _RETUNING_SECONDS:
            best = min(best, tune(a, columns=columns), key=lambda op: op.report.seconds)
    return best


def _tuned_calls(a: Any, x: Array, theirs: Call, attempts: int) -> Calls:
    columns = 1 if x.ndim == 1 else x.shape[1]
    op = _least_disturbed(a, columns, attempts)
    plan = op._side().plan_for(columns)
    return Calls(
        functools.partial(operator.matmul, op, x),
        theirs,
        (x,),
        other_bytes=plan.nbytes,
        labels={"plan": plan.describe(), "remarks": " ".join(op.report.notes)},
        metrics={"tuning_time_ms": 1e3 * op.report.seconds},
    )


def dense_products(
    matrix: Any, summary: MatrixSummary, columns: int, tunings: int
) -> Iterator[Job]:
    """A vector on each side and a block of columns, in every format and, if asked, tuned."""
    height, width = matrix.shape
    # Jobs that are held together share their operands.
    held: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()

    def shared(key: object, make: Callable[..., Any], *arguments: Any) -> Any:
        if (operand := held.get(key)) is None:
            operand = held[key] = make(*arguments)
        return operand

    def stored(name: str) -> Any:
        return shared(name, _for_products, matrix, name)

    def prepare(name: str, count: int, dense_first: bool) -> Calls:
        a = stored("csr" if name == TUNED else name)
        inner, outer = (height, width) if dense_first else (width, height)
        shape = (inner,) if count == 1 else (inner, count)
        x = shared((shape, dense_first), _dense_operand, shape, a.dtype, outer * count)
        order = -1 if dense_first else 1
        # The formats that SciPy lacks share its call in CSR, which is then timed once.
        known = a if scipy.sparse.issparse(a) else stored("csr")
        key, operands = (known.format, count, dense_first), (a, x)[::order]
        theirs = shared(key, functools.partial, operator.matmul, *(known, x)[::order])
        if name == TUNED:
            calls = _tuned_calls(a, x, theirs, tunings)
        else:
            calls = Calls(functools.partial(matmul, *operands), theirs, operands)
        if getattr(a, "blocksize", None) == (1, 1):
            calls = calls._replace(labels={"same_as": "csr"})
        # The zeros that fill a format do no useful work.
        return calls._replace(flops=lambda: 2 * summary.entries * count)

    kinds = [(VECTOR_JOB, 1, False), ("x @ A", 1, True), (f"A @ {columns} columns", columns, False)]
    for title, count, dense_first in kinds[: 2 + (columns > 1)]:
        for name in (*formats(), TUNED) if tunings and not dense_first else formats():
            names = ("dense", name) if dense_first else (name, "dense")
            calls = functools.partial(prepare, name, count, dense_first)
            role = ON_THE_RIGHT if dense_first else ON_THE_LEFT
            labels = {"role": role, "columns": str(count), **scipy_labels(name)}
            yield replace(_product_job(names, title, name, calls), labels=labels)


def sparse_square(matrix: Any) -> Job:
    """A @ A, or the smaller Gram matrix. Only in CSR: the other formats convert to it."""
    height, width = matrix.shape

    def prepare() -> Calls:
        left = right = convert(matrix, "csr")
        if height < width:
            right = convert(left.T, "csr")
        elif height > width:
            left = convert(right.T, "csr")
        products, side = multiply_adds(left, right), min(height, width)
        # SciPy's workspace and the result's indptr take about three words for each row.
        entry_bytes = left.dtype.itemsize + (4 if products < 2**31 else 8)
        memory.require(min(products, side**2) * entry_bytes + 24 * side, "at most, this product")
        if products > MOST_PRODUCTS:
            raise UnsuitableError(
                f"its {products:,} multiplications are over the limit of {MOST_PRODUCTS:,} for "
                "a comparison; benchmark_sparse_matmul has none"
            )
        return _product_calls(left, right)._replace(flops=lambda: 2 * products)

    title = "A @ A" if height == width else "A @ A.T" if height < width else "A.T @ A"
    return _product_job(("csr", "csr"), title, "csr", prepare)
