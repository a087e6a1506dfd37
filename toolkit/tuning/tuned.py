"""A tuned matrix: a private copy as sorted CSR, and a plan for each width of dense operand."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorsmith.core.checks import Array, DType, UnsuitableError
from tensorsmith.core.events import Described
from tensorsmith.products.arguments import Operator
from tensorsmith.sparse.coding import Encoder
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.symmetry import require_symmetric
from tensorsmith.sparse.numbering import numbers_like, take
from tensorsmith.tuning.plan import UNCHANGED, Plan, fill, numbered_parts, plain_plan
from tensorsmith.tuning.report import TuningReport
from tensorsmith.tuning.search import Options, Search, clock


class TunedMatrix:
    """Its values never change: `updated` gives a new one.

    Its relatives (the transpose, and the matrix in another dtype) are tuned when first used. Where
    two threads make one at once, both use the first that was stored, so that bits repeat.
    """

    def __init__(
        self, csr: Csr, options: Options, borrowed: bool = False, start: float | None = None
    ) -> None:
        """`borrowed` arrays are the user's: they are copied once the losing plans are gone."""
        start = clock() if start is None else start
        self.options, self.shape = options, csr.shape
        if options.demands_symmetry:
            require_symmetric(csr, options.tolerance)
        search, choices, self.plans = Search(csr, options), [], {}
        for done, width in enumerate(options.widths):
            now = clock()
            deadline = now + (start + options.budget - now) / (len(options.widths) - done)
            self.plans[width], choice = search.choose(width, deadline)
            choices.append(choice)
        # None after an update, until a transposed product needs to know.
        self.is_symmetric: bool | None = search.is_symmetric
        notes = search.notes
        del search
        self._adopt(csr.copy() if borrowed else csr)
        self.report = TuningReport(choices, clock() - start, notes)
        self._relatives: dict[Any, TunedMatrix] = {}
        self._outdated: dict[Any, TunedMatrix] = {}
        # Kept from the first update on, which is the first time that they are needed.
        self._numbered: dict[Candidate, list[Part]] = {}
        self._mirror: list[Array] = []

    def _adopt(self, csr: Csr) -> None:
        self.csr, self.data, self._plain = csr, csr.data, plain_plan(csr)
        self.plans = {
            width: self._plain if plan.candidate == UNCHANGED else plan
            for width, plan in self.plans.items()
        }

    def _relative(self, key: Any) -> "TunedMatrix":
        if (relative := self._relatives.get(key)) is None:
            csr = self.csr.to_csr(transpose=True) if key is None else self.csr.astype(key)
            earlier = self._outdated.get(key)
            relative = earlier.updated(csr.data) if earlier else self._tune_relative(csr)
            relative = self._relatives.setdefault(key, relative)
            self._outdated.pop(key, None)
        return relative

    def _tune_relative(self, csr: Csr) -> "TunedMatrix":
        """Tune a related matrix, such as the transpose.

        It gets CSR if a pinned format does not suit.
        """
        try:
            return TunedMatrix(csr, self.options)
        except UnsuitableError as error:
            if self.options.format is None or self.options.demands_symmetry:
                raise
            note = f"This is csr in place of the format asked for: {error}."
        relative = TunedMatrix(csr, self.options._replace(format="csr"))
        relative.report.notes.append(note)
        return relative

    def held_arrays(self) -> Iterator[Array]:
        """All that it and its relatives keep, some more than once."""
        plans = [plan.parts for plan in self.plans.values()]
        for part in itertools.chain([self.csr], *plans, *self._numbered.values()):
            yield from part.arrays()
        yield from self._mirror
        for relative in *self._relatives.values(), *self._outdated.values():
            yield from relative.held_arrays()

    def astype(self, dtype: DType) -> "TunedMatrix":
        return self if dtype == self.data.dtype else self._relative(dtype)

    def transposed(self) -> "TunedMatrix":
        if self.is_symmetric is None:
            self.is_symmetric = self._stays_symmetric(self.csr)
        return self if self.is_symmetric else self._relative(None)

    def plan_for(self, width: int) -> Plan:
        """The plan for the nearest tuned width. Plain CSR serves blocks when none was tuned for."""
        if width == 1:
            return self.plans.get(1, self._plain)
        if blocks := [tuned for tuned in self.plans if tuned > 1]:
            return self.plans[min(blocks, key=lambda tuned: max(tuned / width, width / tuned))]
        return self._plain

    def spmv(self, x: Array) -> Array:
        """Multiply by a contiguous vector of the right length and dtype."""
        y = np.empty(self.shape[0], x.dtype)
        if len(y):
            self.plan_for(1).multiply(x, y, self.csr)
        return y

    def _stays_symmetric(self, csr: Csr) -> bool:
        """Whether new values are still symmetric.

        If not, it raises where symmetry was asked for.
        """
        if not self._mirror and not self.options.symmetric:
            self._mirror.append(csr.with_data(numbers_like(csr.data)).to_csr(transpose=True).data)
        if self._mirror and np.array_equal(take(self._mirror[0], csr.data), csr.data):
            return True
        try:
            require_symmetric(csr, self.options.tolerance)
        except UnsuitableError:
            if self.options.demands_symmetry:
                raise
            return False
        return True

    def updated(self, values: Array) -> "TunedMatrix":
        """The same plans around new values in CSR order, which the result takes over."""
        csr, twin = self.csr.with_data(values), copy.copy(self)
        if self.options.symmetric or any(p.candidate.needs_symmetry for p in self.plans.values()):
            twin.is_symmetric = self._stays_symmetric(csr)
        elif self.is_symmetric:
            twin.is_symmetric = None
        encoder, twin.plans = Encoder(values), {}
        for width, (candidate, coding, _) in self.plans.items():
            if candidate.needs_symmetry and not twin.is_symmetric:
                return TunedMatrix(csr, self.options)
            if candidate == UNCHANGED:
                twin.plans[width] = self._plain
                continue
            if candidate not in self._numbered:
                self._numbered[candidate] = numbered_parts(candidate, csr)
            encoded = encoder.first_of(coding, "float32")
            twin.plans[width] = fill(candidate, self._numbered[candidate], encoded)
        twin._adopt(csr)
        twin._relatives, twin._outdated = {}, self._outdated | self._relatives
        return twin


class Side(Operator):
    """A tuned matrix, transposed and conjugated as asked, with nothing copied."""

    def __init__(self, matrix: TunedMatrix, transpose: bool, conjugate: bool) -> None:
        self._matrix, self._is_transposed, self.data = matrix, transpose, matrix.data
        self._is_conjugated = conjugate and matrix.data.dtype.kind == "c"
        self.shape = matrix.shape[::-1] if transpose else matrix.shape

    def astype(self, dtype: DType) -> "Side":
        return Side(self._matrix.astype(dtype), self._is_transposed, self._is_conjugated)

    def arrays(self) -> tuple[Array, ...]:
        return self._matrix.csr.arrays()

    def check(self) -> None:
        """The copy was checked when it was made."""

    def tuned_matrix(self) -> TunedMatrix | None:
        """The one whose products are this side's. None if they need conjugates."""
        if self._is_conjugated:
            return None
        return self._matrix.transposed() if self._is_transposed else self._matrix

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        matrix = self._matrix if transpose == self._is_transposed else self._matrix.transposed()
        plan = matrix.plan_for(1 if x.ndim == 1 else x.shape[1])
        status = plan.multiply(x.conj() if self._is_conjugated else x, y, matrix.csr)
        if self._is_conjugated:
            np.conjugate(y, out=y)
        return status

    def storage(self) -> Storage:
        csr = self._matrix.csr
        csr = csr.with_data(csr.data.conj()) if self._is_conjugated else csr
        return Csc(csr) if self._is_transposed else csr

    def described(self) -> Described:
        plan = next(iter(self._matrix.plans.values()))
        return Described(self.data.dtype, self.shape, f"tuned {plan.candidate.format}", plan.nbytes)
