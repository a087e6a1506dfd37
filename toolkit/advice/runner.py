"""Running the profiler's jobs and turning their samples into records."""

import contextlib
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tensorsmith.advice import contest
from tensorsmith.advice.config import BenchmarkConfig
from tensorsmith.advice.jobs import Calls, Job, nbytes
from tensorsmith.advice.measurement import PerformanceMeasurement, Skipped
from tensorsmith.core import timing
from tensorsmith.core.checks import UnsuitableError
from tensorsmith.display.progress import compile_with_progress, progress_bar
from tensorsmith.kernels.runtime import compiling, thread_count

# The jobs of a group are timed together while their operands stay under this.
_HELD_BYTES = 1 << 30
# A shorter call is made once more before each sample, to refill the caches after another's turn.
_REFILL_SECONDS = 0.02


class _Prepared(NamedTuple):
    job: Job
    calls: Calls
    operand_bytes: int
    result_bytes: int


class _Sampler:
    """One call's samples. They stop after one that is over the time limit."""

    def __init__(self, call: timing.Call, config: BenchmarkConfig, by_turns: bool) -> None:
        sample = timing.best_of_turns if by_turns else timing.sample_seconds
        self._source = sample(call, config.warmup_iterations, config.gc_between_iterations)
        self._refill, self._limit = None if by_turns else call, config.max_iteration_time
        self.samples: list[float] = []

    def take(self) -> None:
        last = self.samples[-1] if self.samples else None
        if last is None or last <= self._limit:
            if self._refill and last is not None and last < _REFILL_SECONDS:
                self._refill()
            self.samples.append(next(self._source))


def _samples_in_turns(samplers: Sequence[_Sampler], rounds: int) -> None:
    """Taken in turns, so that a change in the machine's load falls on all the calls alike."""
    for _ in range(rounds):
        for sampler in samplers:
            sampler.take()


def _race(ours: dict[Job, _Sampler], budget: float) -> None:
    """Go on with the formats that may yet win, until the winner is sure or the time is up."""
    running = {(job.format, job.title): sampler for job, sampler in ours.items()}
    times: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for (name, title), sampler in running.items():
        times[name][title] = sampler.samples
    deadline = time.perf_counter() + budget
    while time.perf_counter() < deadline and (
        wanted := contest.worth_sampling(times, set(running))
    ):
        running = {key: sampler for key, sampler in running.items() if key in wanted}
        _samples_in_turns(list(running.values()), 1)


def _metrics(
    prepared: _Prepared, samples: list[float], scipy_samples: list[float]
) -> dict[str, float]:
    median, moved = statistics.median(samples), prepared.operand_bytes + prepared.result_bytes
    metrics = {
        "median_time_ms": 1e3 * median,
        "min_time_ms": 1e3 * min(samples),
        "max_time_ms": 1e3 * max(samples),
        "std_dev_ms": 1e3 * statistics.pstdev(samples),
        "bytes": moved,
        "result_bytes": prepared.result_bytes,
        "bandwidth_share": moved / median / timing.bandwidth(),
        "threads": thread_count.get_num_threads(),
        **prepared.calls.metrics,
    }
    if scipy_samples:
        theirs = statistics.median(scipy_samples)
        metrics |= {"scipy_time_ms": 1e3 * theirs, "speedup_over_scipy": theirs / median}
    if prepared.calls.flops is not None:
        flops = prepared.calls.flops()
        metrics |= {"flops": flops, "gflops": flops / median / 1e9}
    return {key: float(value) for key, value in metrics.items()}


def _groups(jobs: Sequence[Job]) -> list[list[Job]]:
    """The jobs that are timed together: those that decide, a format at a time, or of one title."""
    groups: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        groups["" if job.decides else job.title].append(job)
    groups[""].sort(key=lambda job: contest.plainness(job.format))
    return list(groups.values())


def _held_bytes(held: list[_Prepared]) -> int:
    operands = {id(operand): operand for each in held for operand in each.calls.operands}
    return sum(map(nbytes, operands.values())) + sum(each.calls.other_bytes for each in held)


class Comparison:
    """The outcome of some jobs on one matrix. With `may_skip`, an unsuitable job is no error.

    With a `budget`, the jobs that decide get up to so many seconds of further samples.
    """

    def __init__(
        self, config: BenchmarkConfig, matrix: str, may_skip: bool, budget: float | None = None
    ) -> None:
        self.config, self.matrix, self.may_skip, self.budget = config, matrix, may_skip, budget
        self.done: list[tuple[Job, PerformanceMeasurement]] = []
        self.skipped: list[Skipped] = []

    def perform(self, jobs: Sequence[Job], progress: bool) -> None:
        with progress_bar(len(jobs), progress) as show:
            steps = itertools.count()
            for group in _groups(jobs):
                held, measured = list[_Prepared](), 0
                for count, job in enumerate(group, 1):
                    step = next(steps)
                    show(step, f"{self.matrix}: {job.title} {job.format}")
                    held += self._prepare(job)
                    if held and (count == len(group) or _held_bytes(held) > _HELD_BYTES):
                        titles = dict.fromkeys(each.job.title for each in held)
                        show(step, f"{self.matrix}: timing {', '.join(titles)}")
                        self._measure(held, (count - measured) / len(group))
                        held, measured = [], count
        self.done.sort(key=lambda pair: jobs.index(pair[0]))

    def _prepare(self, job: Job) -> list[_Prepared]:
        try:
            calls = job.prepare()
            operand_bytes = calls.other_bytes + sum(map(nbytes, calls.operands))
            return [_Prepared(job, calls, operand_bytes, nbytes(calls.ours()))]
        except (UnsuitableError, MemoryError) as error:
            if not self.may_skip:
                raise
            reason = str(error) or "out of memory"
            self.skipped.append(Skipped(self.matrix, job.title, job.format, reason))
            return []

    def _measure(self, rivals: list[_Prepared], share: float) -> None:
        sampler = partial(_Sampler, config=self.config, by_turns=self.budget is not None)
        ours = {each.job: sampler(each.calls.ours) for each in rivals}
        theirs = {call: sampler(call) for each in rivals if (call := each.calls.scipy)}
        # Ours follow one another, so that those which are compared are close in time.
        by_title = sorted(ours, key=lambda job: job.title)
        _samples_in_turns(
            [*(ours[job] for job in by_title), *theirs.values()], self.config.measured_iterations
        )
        if self.budget:
            twins = {each.job for each in rivals if "same_as" in each.calls.labels}
            racing = {job: ours[job] for job in by_title if job.decides and job not in twins}
            _race(racing, share * self.budget)
        for prepared in rivals:
            job, samples = prepared.job, ours[prepared.job].samples
            if samples[-1] > self.config.max_iteration_time:
                raise ValueError(
                    f"{job.operation} took {samples[-1]:.3g} s, "
                    f"but max_iteration_time is {self.config.max_iteration_time} s"
                )
            call = prepared.calls.scipy
            scipy_samples = theirs[call].samples if call else []
            labels = {"matrix": self.matrix, "job": job.title, "format": job.format}
            record = PerformanceMeasurement(
                job.operation,
                duration=statistics.fmean(samples),
                samples=samples,
                metrics=_metrics(prepared, samples, scipy_samples),
                labels={**labels, **job.labels, **prepared.calls.labels},
            )
            if self.config.collect_memory:
                use = timing.memory_use(prepared.calls.ours)
                record.memory_before, record.memory_after, record.peak_memory = use
            self.done.append((job, record))


def _attempt(call: Callable[[], object]) -> None:
    with contextlib.suppress(ValueError, TypeError, MemoryError):  # the run itself reports these
        call()


def compiling_together(
    calls: Callable[[], list[Callable[[], object]]], progress: bool
) -> contextlib.AbstractContextManager[None]:
    """If the block misses a kernel, first compile all that the `calls` need, several at once."""
    untried = [calls]

    def compile_all(_: compiling.Form) -> None:
        if untried:
            compile_with_progress([partial(_attempt, call) for call in untried.pop()()], progress)

    return compiling.handling_missing(compile_all)
