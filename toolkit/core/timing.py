"""Timing a call, the memory it takes, and the machine's limits."""

import functools
import gc
import math
import platform
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.kernels.dense.bandwidth import STEP, sum_words
from tensorsmith.kernels.dense.peak import repeat_multiply_add
from tensorsmith.kernels.runtime import llvm, thread_count, threads
from tensorsmith.kernels.runtime.target import accumulator_bytes

Call = Callable[[], object]

# Shorter calls are timed in batches of about this long, so that the clock does not show.
_BATCH_SECONDS = 1e-3
# A turn outlasts the time slice of a rival process, and its first calls only refill the caches.
_TURN_SECONDS, _TURN_BATCHES, _LONG_TURN_SECONDS = 5e-3, 3, 30e-3
_TURN_BATCH_SECONDS = 5e-5
# Larger than any processor's caches.
_BANDWIDTH_BYTES = 1 << 29


def sample_seconds(
    call: Call,
    warmups: int = 1,
    collect_garbage: bool = False,
    batch_seconds: float = _BATCH_SECONDS,
) -> Iterator[float]:
    """Yield the time of one call, again and again. At least one untimed call compiles first."""
    for _ in range(max(1, warmups)):
        call()
    batch, settled = 1, False
    while True:
        if collect_garbage:
            gc.collect()
        start = time.perf_counter()
        for _ in range(batch):
            call()
        elapsed = time.perf_counter() - start
        if settled or elapsed >= batch_seconds / 2:
            settled = True
            yield elapsed / batch
        else:
            batch = math.ceil(batch * batch_seconds / max(elapsed, 1e-7))


def best_of_turns(call: Call, warmups: int = 1, collect_garbage: bool = False) -> Iterator[float]:
    """Yield the fastest call of a turn of some milliseconds, again and again.

    Other work only ever slows a call, and seldom every call of a turn.
    """
    samples = sample_seconds(call, warmups, batch_seconds=_TURN_BATCH_SECONDS)
    while True:
        if collect_garbage:
            gc.collect()
        start, turn = time.perf_counter(), [next(samples)]
        while time.perf_counter() - start < (
            _LONG_TURN_SECONDS if len(turn) < _TURN_BATCHES else _TURN_SECONDS
        ):
            turn.append(next(samples))
        yield min(turn)


class MemoryUse(NamedTuple):
    before: int
    after: int
    peak: int


def memory_use(call: Call) -> MemoryUse:
    """The process's size before a call, plus what the call keeps and what it holds at most.

    Kernels allocate nothing, so tracing NumPy's allocations sees their workspaces too.
    """
    import psutil

    before = psutil.Process().memory_info().rss
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        start, _ = tracemalloc.get_traced_memory()
        result = call()
        end, peak = tracemalloc.get_traced_memory()
        del result
    finally:
        if not was_tracing:
            tracemalloc.stop()
    return MemoryUse(before, before + end - start, before + peak - start)


def processor_name() -> str:
    return f"{platform.machine()} {llvm.host_cpu()}"


def bandwidth(team: int | None = None) -> float:
    """Bytes a second that our threads can read from main memory, measured once for each count."""
    return _measure_bandwidth(team or thread_count.get_num_threads())


def compile_bandwidth_probe() -> None:
    sum_words(threads.ALONE, np.empty(0, np.int64), np.empty(1, np.int64))


@functools.cache
def _measure_bandwidth(team: int) -> float:
    chunks = 4 * team
    totals = np.empty(chunks, np.int64)
    nbytes = min(_BANDWIDTH_BYTES, memory.available_bytes() // 4)
    words = np.ones(max(1, nbytes // (8 * STEP * chunks)) * STEP * chunks, np.int64)
    samples = sample_seconds(lambda: sum_words(threads.job(team, chunks), words, totals))
    return words.nbytes / min(next(samples) for _ in range(5))


@functools.cache
def peak_flops(team: int) -> float:
    """Operations on float64 a second that so many threads can do."""
    # Enough independent sums to hide the latency of a multiply-add, and few enough for registers.
    lanes, steps = accumulator_bytes() // 8, 1 << 20
    sums = np.ones(team * lanes)
    samples = sample_seconds(
        lambda: repeat_multiply_add(threads.job(team, team), sums, 0.0, steps, lanes)
    )
    return 2 * sums.size * steps / min(next(samples) for _ in range(5))
