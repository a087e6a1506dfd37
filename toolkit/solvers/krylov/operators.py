"""What a method multiplies by: a sparse matrix, a tuned one, or a function of the caller's."""

import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorsmith.core.checks import Array, CallersError, UnsuitableError
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import compiling, replay
from tensorsmith.sparse.formats.csr import Storage

if TYPE_CHECKING:
    from tensorsmith.tuning import search
    from tensorsmith.tuning.tuned import TunedMatrix
else:
    search = LazyModule("tensorsmith.tuning.search")

# What tuning costs in plain products, with or without a transposition, and its planning in work.
_TUNING_PRODUCTS, _TRANSPOSING_PRODUCTS, _PLANNING_WORK = 10, 6, 1_500_000
# The share of a plain product that tuning tends to save, and that a scattering one takes more.
_TUNED_SAVING, _SCATTERING = 0.45, 0.25


class Operator(ABC):
    """`work` is that of one product, as far as it is known."""

    work = 0

    @abstractmethod
    def multiply(self, x: Array, y: Array) -> None:
        """Set `y` to the product with `x`, in a way that `replay` can record."""

    def check(self) -> None:  # noqa: B027  # most have no index that could be broken
        """Raise if a product can have met a broken index."""

    def tune_if_it_pays(self, done: int, to_come: float) -> bool:
        """Tune the matrix if the products done and to come repay that. True if it did."""
        return False


class SparseOperator(Operator):
    def __init__(self, storage: Storage, transposed: bool = False) -> None:
        self._storage, self._is_transposed = storage, transposed
        self._product: Callable[[Array, Array], object] = functools.partial(
            storage.multiply, transpose=transposed
        )
        self._may_tune = storage.name in ("csr", "csc", "coo")
        self.work = storage.data.size + ROW_COST * storage.shape[transposed]

    def multiply(self, x: Array, y: Array) -> None:
        self._may_tune &= x.ndim == 1
        self._product(x, y)

    def check(self) -> None:
        self._storage.check()

    def tune_if_it_pays(self, done: int, to_come: float) -> bool:
        """It times nothing, so that every run gives the same bits."""
        cost, saving = _TUNING_PRODUCTS + _PLANNING_WORK / self.work, _TUNED_SAVING
        if self._storage.name != ("csc" if self._is_transposed else "csr"):
            cost, saving = cost + _TRANSPOSING_PRODUCTS, saving + _SCATTERING
        # Each product so far has saved about two of ours, against SciPy's and its vector work.
        if not self._may_tune or 2 * done < cost or to_come * saving < cost:
            return False
        self._may_tune = False
        # A caller who would not wait for a kernel has less reason to wait for this one.
        handler = compiling.on_missing.get() and compiling.start_and_refuse
        with contextlib.suppress(UnsuitableError, MemoryError, OSError, compiling.CompilerError):
            try:
                with compiling.handling_missing(handler):
                    self._product = self._tuned_product()
                return True
            except compiling.NotReadyError:
                self._may_tune = True
        return False

    def _tuned_product(self) -> Callable[[Array, Array], object]:
        csr = self._storage.to_csr(self._is_transposed).sorted_and_summed()
        if not csr.nnz:
            return self._product
        plan = search.Search(csr, search.Options(None, (1,), 0, None, False)).guess()
        product = functools.partial(plan.multiply, exact=csr)
        # Recording loads its kernels, and touches no vector.
        x, y = (np.empty(size, csr.data.dtype) for size in csr.shape[::-1])
        replay.Recording(functools.partial(product, x, y))
        return product


class TunedOperator(Operator):
    def __init__(self, matrix: "TunedMatrix") -> None:
        self._matrix, self.work = matrix, matrix.csr.work

    def multiply(self, x: Array, y: Array) -> None:
        self._matrix.plan_for(1).multiply(x, y, self._matrix.csr)


def call_back(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a function of the caller's, whose exceptions are the caller's to see."""
    try:
        return function(argument)
    except Exception as error:
        raise CallersError from error


class CalledOperator(Operator):
    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function = function

    def multiply(self, x: Array, y: Array) -> None:
        def product(vector: Array) -> None:
            np.copyto(y, self._function(vector), "same_kind")

        replay.defer(functools.partial(call_back, product, x))


class Preconditioner:
    """A `diagonal`, which is fused into the passes; or an `operator`; or neither."""

    def __init__(self, diagonal: Array, operator: Operator | None = None) -> None:
        self.diagonal, self.operator = diagonal, operator
        self.is_identity = operator is None and not len(diagonal)
        self.operators = [] if operator is None else [operator]

    def multiply_unless_fused(self, x: Array, y: Array) -> None:
        if self.operator is not None:
            self.operator.multiply(x, y)
