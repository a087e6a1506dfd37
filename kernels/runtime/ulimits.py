"""The limits that `ulimit` puts on this process."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator

if sys.platform != "win32":
    import resource

# The fields of /proc/self/statm that `ulimit -v` and `ulimit -d` apply to.
_ALL_PAGES, _DATA_PAGES = 0, 5


def _used(field: int) -> int:
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[field]) * os.sysconf("SC_PAGE_SIZE")


def free_memory() -> float:
    """The bytes of address space that may still be mapped."""
    free = math.inf
    if sys.platform == "linux":
        for kind, field in (resource.RLIMIT_AS, _ALL_PAGES), (resource.RLIMIT_DATA, _DATA_PAGES):
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                free = min(free, max(0, limit - _used(field)))
    return free


@contextlib.contextmanager
def at_most(nbytes: int) -> Iterator[None]:
    """Limit a child's memory: on Linux, allocating more within the block is a MemoryError."""
    if sys.platform != "linux" or free_memory() <= nbytes:
        yield
        return
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (_used(_DATA_PAGES) + nbytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def require_memory(megabytes: int, purpose: str) -> None:
    """LLVM ends the process when an allocation fails, so it is not called without room."""
    if free_memory() < megabytes << 20:
        raise MemoryError(f"{purpose} needs {megabytes} MiB, which `ulimit` does not leave")


def most_files() -> float:
    """One more than the highest file descriptor that may be opened."""
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if limit != resource.RLIM_INFINITY:
            return limit
    return math.inf
