"""What `splu` and `spilu` return: objects that pass for SciPy's `SuperLU`, and solve faster."""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import scipy.sparse.linalg

from tensorsmith.accelerator import dispatch, tally, versions
from tensorsmith.accelerator.linalg.records import (
    declining_doubts,
    require_right_sides,
    solver_forms,
    solves,
)
from tensorsmith.accelerator.operation import Declined, Gain, Operation
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers import given_factors, right_sides
    from tensorsmith.solvers.system import System
else:
    given_factors = LazyModule("tensorsmith.solvers.given_factors")
    right_sides = LazyModule("tensorsmith.solvers.right_sides")

# Copying SuperLU's factors takes about as long as it takes for so many solves.
_SOLVES_BEFORE_COPYING = 16


def solve_by_columns(system: "System", b: Array, trans: str) -> Array:
    """Solve with the transpose of the matrix of `system`, which took CSC's columns as rows."""
    dtype = system.matrix.data.dtype
    solve = functools.partial(system.solve, trans="T" if trans == "N" else "N")
    if trans == "H" and dtype.kind == "c":
        return right_sides.solve_in_blocks(solve, b.conj(), dtype).conj()
    return right_sides.solve_in_blocks(solve, b, dtype)


class _Factors:
    """All but `solve` and `shape` is SuperLU's own, which factors the matrix when first asked."""

    # A value of TENSORSMITH. The factors stay fast after the accelerator has stopped.
    _mode: str

    def __init__(self, size: int, dtype: DType, entries: int, superlu: Callable[[], Any]) -> None:
        self._size, self._dtype, self._entries = size, dtype, entries
        self._superlu = functools.cache(superlu)

    L = property(lambda self: self._superlu().L)
    U = property(lambda self: self._superlu().U)
    perm_r = property(lambda self: self._view_of(self._superlu().perm_r))
    perm_c = property(lambda self: self._view_of(self._superlu().perm_c))
    nnz = property(lambda self: self._superlu().nnz)
    shape = property(lambda self: (self._size, self._size))
    # SuperLU cannot be subclassed, and `isinstance` accepts this in its place.
    __class__ = property(lambda _: scipy.sparse.linalg.SuperLU)

    def _view_of(self, permutation: Array) -> Array:
        """A view of a permutation that keeps the factors alive, as SuperLU's own does."""
        interface = permutation.__array_interface__
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self))

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("cannot pickle 'SuperLU' object")

    def __repr__(self) -> str:
        return f"<SuperLU object of shape {self.shape} under tensorsmith>"

    def _solve(self, b: Array, trans: str) -> Array:
        raise NotImplementedError

    def solve(self, rhs: Any, trans: str = "N") -> Array:
        """Solve for one right side or several, as `scipy.sparse.linalg.SuperLU.solve` does."""
        start = tally.clock()
        x, reason = dispatch.attempt(_SOLVE, self._entries, self._mode, (self, rhs, trans), {})
        try:
            solution: Array = x if reason == tally.SERVED else self._superlu().solve(rhs, trans)
            return solution
        finally:
            tally.count(_SOLVE.name, reason, start)

    def _answers_alike(self, solve: Callable[[Array], Array], superlu: Any) -> bool:
        b = np.cos(np.arange(self._size)).astype(self._dtype)
        return versions.are_alike(solve(b), superlu.solve(b))

    def is_like(self, superlu: Any) -> bool:
        """Whether it solves as SuperLU's factors do, for the trial under an untested SciPy."""
        return self._answers_alike(self.solve, superlu)


class OwnFactors(_Factors):
    def __init__(self, system: "System", superlu: Callable[[], Any]) -> None:
        matrix = system.matrix
        super().__init__(matrix.shape[0], matrix.data.dtype, system.solve_flops // 2, superlu)
        self._system = system
        # Waiting for a kernel is quicker than letting SuperLU factor the matrix.
        self._mode = "wait"

    def _solve(self, b: Array, trans: str) -> Array:
        return solve_by_columns(self._system, b, trans)


class SuperLusFactors(_Factors):
    def __init__(self, superlu: Any, dtype: DType, mode: str) -> None:
        super().__init__(superlu.shape[0], dtype, superlu.nnz, lambda: superlu)
        self._mode = mode
        self._solves_left = 0 if mode == "always" else _SOLVES_BEFORE_COPYING
        self._copy: given_factors.GivenFactors | None = None
        self._is_faithful = True

    def _solve(self, b: Array, trans: str) -> Array:
        if self._copy is None and self._is_faithful:
            self._solves_left -= b.size // self._size
            if self._solves_left >= 0:
                raise Declined("too few solves yet to repay a copy of SuperLU's factors")
            given_factors.load_kernels(self._dtype)  # a missing one must not waste the copy
            superlu = self._superlu()
            copy = given_factors.GivenFactors(superlu.L, superlu.U, superlu.perm_r, superlu.perm_c)
            # The program may have edited these attributes, which SuperLU itself does not read.
            self._is_faithful = self._answers_alike(lambda b: copy.solve(b, "N"), superlu)
            self._copy = copy if self._is_faithful else None
        if self._copy is None:
            raise Declined("its L and U do not give its own answers")
        return self._copy.solve(b, trans)


def solve(factors: _Factors, rhs: Any, trans: Any) -> Array:
    b = require_right_sides(rhs, factors._size)
    if trans not in ("N", "T", "H", "n", "t", "h") or not np.can_cast(b.dtype, factors._dtype):
        raise Declined("unusual right sides")
    with declining_doubts():
        return factors._solve(b, trans.upper())


def forms_for_superlus(dtype: DType, rhs: Any) -> Iterator["Form"]:
    yield from solver_forms("regroup", dtype, bucketed=0)
    yield from solver_forms("triangular solve", dtype, rhs)


def _forms(factors: _Factors, rhs: Any, _: str) -> Iterator["Form"]:
    if isinstance(factors, SuperLusFactors):
        return forms_for_superlus(factors._dtype, rhs)
    return solver_forms("solve with fronts", factors._dtype)


_SOLVE = Operation(
    "SuperLU.solve",
    [],
    Gain(lambda factors, *_: factors._entries, 0, 0, 1),
    _forms,
    lambda x, factors, *_: solves(factors._entries, x),
    solve,
)
