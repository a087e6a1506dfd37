"""How many threads an operation may use, by the conventions of NumPy's neighbours."""

import contextlib
import contextvars
import math
import os
import time
from collections.abc import Iterator

from tensorsmith.kernels.runtime.cgroups import cpu_quota

MAX_THREADS = 1024
# Asking the system takes as long as a small threaded product, so its answer is kept a while.
_KEPT_SECONDS = 0.05

_chosen: int | None = None
_pool_limit: int | None = None
_own = contextvars.ContextVar("threads of this context", default=0)
_recent, _recent_until = 1, 0.0


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota(), MAX_THREADS))


def configured(*, by_openmp: bool = True) -> int:
    """The process's count, outside any `threadpool_limits`."""
    if _chosen is not None:
        return _chosen
    if text := os.environ.get("NUMBA_NUM_THREADS"):
        if not text.strip().isdecimal() or int(text) < 1:
            raise ValueError(f"NUMBA_NUM_THREADS is {text!r}, expected a positive integer")
        return min(int(text), MAX_THREADS)
    # It may list a count for each level of nesting. OpenMP's own runtimes ignore a bad value.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if by_openmp and outermost.isdecimal() and int(outermost):
        return min(int(outermost), MAX_THREADS)
    return usable_cores()


def get_num_threads() -> int:
    """Return how many threads a large operation uses, the caller's included.

    The first of these that is set counts: `threadpoolctl.threadpool_limits`, `set_num_threads`,
    `NUMBA_NUM_THREADS`, `OMP_NUM_THREADS`, and the cores and CPU quota that this process has.

    >>> get_num_threads() >= 1
    True
    """
    global _recent_until
    _recent_until = 0.0
    return current()


def current() -> int:
    """As `get_num_threads`, but it may take a moment to see a new variable or affinity."""
    global _recent, _recent_until
    if count := _own.get() or _pool_limit or _chosen:
        return count
    if (now := time.monotonic()) >= _recent_until:
        _recent, _recent_until = configured(), now + _KEPT_SECONDS
    return _recent


def is_stated() -> bool:
    """Whether anyone has set the count, or it only follows the machine."""
    variables = "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"
    return bool(_own.get() or _pool_limit or _chosen or any(map(os.environ.get, variables)))


def choose(count: int | None) -> int | None:
    """Fix the number of threads, or with None follow the machine. Return the previous choice."""
    global _chosen, _pool_limit
    previous, _chosen, _pool_limit = _chosen, count, None
    return previous


@contextlib.contextmanager
def using(count: int) -> Iterator[None]:
    """Give this thread's operations `count` threads, whatever the process has."""
    token = _own.set(count)
    try:
        yield
    finally:
        _own.reset(token)


def under_pool_limit() -> int:
    return _pool_limit or configured()


def set_pool_limit(count: int) -> None:
    global _pool_limit
    # A block ends by setting the count that it found, which must not pin that count.
    is_usual = count < 1 or count == configured()
    _pool_limit = None if is_usual else min(int(count), MAX_THREADS)
