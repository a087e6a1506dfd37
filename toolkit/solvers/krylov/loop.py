"""Repeating a method's iteration: natively, but for callbacks and a rare look at its progress."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.replay import Recording
from tensorsmith.kernels.solvers.krylov.progress import EXCESS
from tensorsmith.kernels.status import BROKEN
from tensorsmith.solvers.errors import NotFiniteError
from tensorsmith.solvers.krylov.operators import Operator, call_back
from tensorsmith.solvers.krylov.workspace import Workspace

# Python sees Ctrl-C only between replays, so one lasts some hundredths of a second at most.
_LONGEST_WORK = 50_000_000
_FIRST_REVIEW, _MOST_REPLAYS = 4, 8


class Loop:
    """`iteration` launches one, with a product for each of `operators`. `most` may be needed.

    It must be no method of the loop's owner, or the vectors would wait for the garbage collector.

    A NaN or an infinity is a NotFiniteError. Once a callback has seen the solve, NumPy reports it
    instead, and the method goes on.
    """

    def __init__(
        self,
        space: Workspace,
        iteration: Callable[[], object],
        operators: Iterable[Operator],
        most: int,
    ) -> None:
        self._space, self._iteration, self.most = space, iteration, most
        self._products = Counter(operators)
        work = space.work + sum(each.work * count for each, count in self._products.items())
        self._longest = 1 + _LONGEST_WORK // work
        self._recording = self._record()
        self._next_review = self._gap = _FIRST_REVIEW
        self._last_excess = 0.0
        self.was_seen = self._has_reported = False

    def _record(self) -> Recording:
        return Recording(self._iteration, threads.team_of(self._space.task))

    def run(self, until: int, callback: Callable[[], object] | None = None) -> bool:
        """Iterate until `until` iterations are complete in all. True if the method has stopped."""
        while (done := self._space.iterations) < until:
            if done >= self._next_review:
                self._review(done)
            count = 1 if callback else min(until - done, self._next_review - done, self._longest)
            status = self._recording.play(count)
            if status & BROKEN:
                for operator in self._products:
                    operator.check()
            if not math.isfinite(self._space.state[EXCESS]):
                self._report_breakdown()
            if callback and self._space.iterations > done:
                self.was_seen = True
                callback()
            if status:
                return True
        return False

    def _report_breakdown(self) -> None:
        if not self.was_seen:
            raise NotFiniteError("the iteration has reached NaN or infinity")
        if not self._has_reported:
            self._has_reported = True
            # NumPy then warns or raises, as its settings say.
            call_back(np.float64(0).__truediv__, 0)

    def _review(self, done: int) -> None:
        """Tune the matrices, if enough iterations are left at the pace since the last review."""
        excess, left = float(self._space.state[EXCESS]), float(self.most - done)
        if 0 < excess < self._last_excess < math.inf:
            left = min(left, self._gap * math.log(excess) / math.log(self._last_excess / excess))
        elif excess and not self._last_excess:  # no pace is known yet
            left = 0
        # Soon enough to find the kernels that the last try has started to compile.
        self._gap = min(done, _MOST_REPLAYS * self._longest)
        self._next_review, self._last_excess = done + self._gap, excess
        tuned = [each.tune_if_it_pays(n * done, n * left) for each, n in self._products.items()]
        if any(tuned):
            self._recording = self._record()
