"""Choosing a plan: shortlist by bytes moved, then time the shortlist within the budget."""

import contextlib
import functools
import itertools
import operator
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.core.timing import sample_seconds
from tensorsmith.kernels.runtime.stopwatch import seconds_compiling
from tensorsmith.sparse.coding import Encoder
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import CANDIDATES
from tensorsmith.sparse.formats.survey import Survey
from tensorsmith.sparse.formats.symmetry import (
    may_be_symmetric,
    require_symmetric,
    rounding_tolerance,
)
from tensorsmith.tuning.plan import UNCHANGED, Plan, codings, fill, numbered_parts, plain_plan
from tensorsmith.tuning.race import Race
from tensorsmith.tuning.report import Choice, Trial

_SHORTLIST = 4
# What building and timing one candidate costs, in products; and the most that tuning tends to save.
_CANDIDATE_PRODUCTS = 16
_LIKELY_SAVING = 0.5
_BATCH_SECONDS = 2e-4
_ROUNDS, _ROUNDS_IF_LARGE, _LARGE = 8, 3, 1_000_000
# A single sample may have met a stall.
_LEAST_ROUNDS = 2
_CACHED_BYTES = 1 << 24
_RACE = Race(margin=1.02)

NEARLY_SYMMETRIC = (
    "The matrix is symmetric only to rounding. With symmetric=True, tune may read just its lower "
    "triangle, which changes results by as much as the triangles differ."
)


class Options(NamedTuple):
    format: str | None
    widths: tuple[int, ...]
    budget: float
    calls: int | None
    symmetric: bool
    # The asymmetry that `symmetric` allows. It follows the user's dtype, also in a wider copy.
    tolerance: float = 0.0

    @property
    def demands_symmetry(self) -> bool:
        return self.symmetric or bool(self.format and CANDIDATES[self.format].needs_symmetry)


def clock() -> float:
    """Seconds that do not pass while a kernel compiles."""
    return time.perf_counter() - seconds_compiling()


def _best_time(call: Callable[[], object], samples: int = 2) -> float:
    return min(itertools.islice(sample_seconds(call, batch_seconds=_BATCH_SECONDS), samples))


class Search:
    """The facts about one sorted matrix, each found when first needed, and choices from them."""

    def __init__(self, csr: Csr, options: Options) -> None:
        self.csr, self.options, self.encoder = csr, options, Encoder(csr.data)
        self.notes: list[str] = []
        self.is_symmetric = options.demands_symmetry

    @functools.cached_property
    def survey(self) -> Survey:
        return Survey(self.csr)

    @functools.cached_property
    def why_not_symmetric(self) -> str | None:
        if self.is_symmetric:
            return None
        if not may_be_symmetric(self.survey):
            return "the matrix is not symmetric"
        try:
            self.is_symmetric = require_symmetric(self.csr, rounding_tolerance(self.csr.data.dtype))
        except UnsuitableError as error:
            return str(error)
        if self.is_symmetric:
            return None
        self.notes.append(NEARLY_SYMMETRIC)
        return "symmetric only to rounding"

    def _model(self, candidate: Candidate, width: int) -> int:
        return candidate.bytes_moved(self.csr, codings(candidate, self.encoder)[0].itemsize, width)

    def ranked(
        self, width: int, kinds: Mapping[str, type[Candidate]] = CANDIDATES
    ) -> tuple[list[Candidate], list[Trial]]:
        """The candidates, fewest bytes first, and the formats that do not suit."""
        suited, unsuited = [], []
        for name, kind in kinds.items():
            proposed = kind.propose(self.survey, for_vectors=width == 1)
            if kind.needs_symmetry:
                proposed = self.why_not_symmetric or proposed
            if isinstance(proposed, str):
                unsuited.append(Trial(name, name, note=proposed))
            elif proposed is not None:
                suited.append(proposed)
        return sorted(suited, key=lambda candidate: self._model(candidate, width)), unsuited

    def choose(self, width: int, deadline: float) -> tuple[Plan, Choice]:
        if self.options.format is not None:
            return self._pinned(self.options.format, width)
        calls = self.options.calls
        if not self.csr.nnz:
            return self._untimed(plain_plan(self.csr), width, "the matrix has no entries")
        if calls is not None and calls * _LIKELY_SAVING < 2 * _CANDIDATE_PRODUCTS:
            return self._untimed(
                plain_plan(self.csr), width, f"{calls} products could not repay tuning"
            )
        if clock() >= deadline:
            return self._untimed(
                plain_plan(self.csr), width, "the budget left no time to try others"
            )
        return self._race(width, deadline)

    def _trial(self, plan: Plan, width: int, seconds: float | None = None) -> Trial:
        slots = plan.candidate.slots or self.csr.nnz
        built = replace(plan.candidate, slots=slots, index_bytes=plan.nbytes)
        moved = built.bytes_moved(self.csr, 0, width)
        return Trial(plan.candidate.format, plan.describe(), moved, seconds)

    def _untimed(self, plan: Plan, width: int, reason: str) -> tuple[Plan, Choice]:
        trial = self._trial(plan, width)
        return plan, Choice(width, trial, reason, [trial])

    def _pinned(self, name: str, width: int) -> tuple[Plan, Choice]:
        """The plan for `format=`. Nothing is timed, so that every run gives the same bits."""
        kind, for_vectors = CANDIDATES[name], width == 1
        proposed = kind.propose(self.survey, for_vectors) if self.csr.nnz else None
        candidate = kind.demand(None if isinstance(proposed, str) else proposed, for_vectors)
        return self._untimed(self._likeliest_plan(candidate), width, "format= asked for it")

    def _likeliest_plan(self, candidate: Candidate, is_cached: bool = True) -> Plan:
        """Choose a candidate's coding without timing.

        A table pays if the matrix outgrows the cache.
        """
        if candidate == UNCHANGED:
            return plain_plan(self.csr)
        wants_table = candidate.prefers_table or not is_cached
        encoded = codings(candidate, self.encoder)[0 if wants_table else -1]
        return fill(candidate, numbered_parts(candidate, self.csr), encoded)

    def guess(self) -> Plan:
        """The plan for a vector that moves the fewest bytes, of those that are quick to make."""
        kinds = {name: kind for name, kind in CANDIDATES.items() if kind.is_safe_guess}
        is_cached = self.csr.nbytes < _CACHED_BYTES
        for candidate in self.ranked(1, kinds)[0]:
            with contextlib.suppress(UnsuitableError):
                return self._likeliest_plan(candidate, is_cached)
        return plain_plan(self.csr)

    def _operands(self, width: int) -> tuple[Array, Array]:
        (height, length), dtype = self.csr.shape, self.csr.data.dtype
        extra = () if width == 1 else (width,)
        x = memory.allocate((length, *extra), dtype)
        x.fill(1)
        return x, memory.allocate((height, *extra), dtype)

    def _samples(
        self, challenger: Plan, holder: Plan, x: Array, y: Array, deadline: float
    ) -> tuple[list[float], list[float]]:
        """Taken in turns, until it is clear which is faster or the rounds are used up."""
        calls = [functools.partial(plan.multiply, x, y, self.csr) for plan in (challenger, holder)]
        ours, theirs = list[float](), list[float]()
        for rounds in range(1, 1 + (_ROUNDS_IF_LARGE if self.csr.nnz > _LARGE else _ROUNDS)):
            ours.append(_best_time(calls[0]))
            theirs.append(_best_time(calls[1]))
            pair = {"": ours}, {"": theirs}
            if (rounds >= _LEAST_ROUNDS and not _RACE.is_open(*pair)) or clock() > deadline:
                break
        return ours, theirs

    def _race(self, width: int, deadline: float) -> tuple[Plan, Choice]:
        start, best = clock(), plain_plan(self.csr)
        try:
            x, y = self._operands(width)
        except UnsuitableError as error:
            return self._untimed(best, width, str(error))
        csr_seconds = _best_time(functools.partial(best.multiply, x, y, self.csr))
        winner = self._trial(best, width, csr_seconds)
        if self.options.calls is not None:
            deadline = min(deadline, start + self.options.calls * csr_seconds * _LIKELY_SAVING)
        scipy_call = functools.partial(operator.matmul, self.csr.export(), x)
        choice = Choice(width, winner, "the budget left no time to try others", [winner])
        if clock() + _CANDIDATE_PRODUCTS * csr_seconds > deadline:
            return best, choice
        choice.scipy_seconds = _best_time(scipy_call, 1)

        suited, unsuited = self.ranked(width)
        for rank, candidate in enumerate(suited):
            skipped = Trial(candidate.format, candidate.format, self._model(candidate, width))
            if rank >= _SHORTLIST and not (candidate.compressed and candidate.always_timed):
                skipped.note = "others move fewer bytes"
            elif clock() + _CANDIDATE_PRODUCTS * csr_seconds > deadline:
                skipped.note = "out of time"
            else:
                try:
                    numbered = numbered_parts(candidate, self.csr)
                except UnsuitableError as error:
                    skipped.note = str(error)
            if skipped.note:
                choice.trials.append(skipped)
                continue
            for encoded in codings(candidate, self.encoder):
                plan = fill(candidate, numbered, encoded)
                ours, theirs = self._samples(plan, best, x, y, deadline)
                # Other work only ever slows a call, so the fastest sample is the truest.
                trial = self._trial(plan, width, min(ours))
                choice.trials.append(trial)
                choice.winner.seconds = min(choice.winner.seconds or csr_seconds, *theirs)
                if _RACE.beats({"": ours}, {"": theirs}) and min(ours) < choice.winner.seconds:
                    best, choice.winner = plan, trial
                del plan
            del numbered
        if len(timed := [trial for trial in choice.trials if trial.seconds]) > 1:
            choice.reason = _why_it_won(choice.winner, timed)
        choice.trials += unsuited
        return best, choice


def _why_it_won(winner: Trial, timed: list[Trial]) -> str:
    csr = timed[0]
    if winner is csr:
        return f"none of the {len(timed) - 1} others timed was clearly faster"
    assert winner.seconds and csr.seconds and winner.bytes_moved and csr.bytes_moved
    return (
        f"the fastest of {len(timed)} timed, {csr.seconds / winner.seconds:.1f} times as fast as "
        f"plain csr while moving {winner.bytes_moved / csr.bytes_moved:.0%} of its bytes"
    )
