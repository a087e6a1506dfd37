"""Timing contenders side by side, each in its own process.

Only the process being timed runs: the others are suspended, since their idle threads spin.
"""

import contextlib
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from rich import box
from rich.console import Console
from rich.table import Table

ROUND_SECONDS = 0.08
ONE_THREAD = "one thread"
# NumPy asks for huge pages, which clear much faster. PyTorch does only if told.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    """As Markdown, ready for docs/benchmarks.md."""
    table = Table(*headers, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    Console(width=200, markup=False).print(table)


@contextlib.contextmanager
def empty_cache() -> Iterator[dict[str, str]]:
    """Variables under which a process finds no kernel cached, in any of the cache's places."""
    from tensorsmith.kernels.runtime import target

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # A comma changes every entry's name, and nothing else.
        yield {"NUMBA_CACHE_DIR": folder, "NUMBA_CPU_FEATURES": f"{target.host().features},"}
        # A compiler that outlives the run would disturb the next.
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("NUMBA_CACHE_DIR") == folder:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def watch_memory() -> Callable[[], float]:
    """Gives a function for the most megabytes that were added since, as Linux reports them."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _megabytes("VmRSS")
    return lambda: _megabytes("VmHWM") - before


def median_seconds(call: Callable[[], Any], seconds: float = ROUND_SECONDS) -> float:
    """The median time of calls repeated for a while. Each includes freeing its result."""
    samples, deadline = [], time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def _serve(pipe: Any) -> None:
    call: Callable[[], Any] = int
    while True:
        if prepare := pipe.recv():
            del call
            call, answer = prepare()
            pipe.send(answer)
        else:
            pipe.send(median_seconds(call))


class Contender:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.child = context.Process(target=_serve, args=(far_end,), daemon=True)
        self.child.start()
        far_end.close()

    def ask(self, prepare: Callable[[], tuple[Callable[[], Any], Any]] | None = None) -> Any:
        """Have `prepare` make a call and its answer, or else time the call that it made."""
        process = psutil.Process(self.child.pid)
        process.resume()
        self.pipe.send(prepare)
        answer = self.pipe.recv()
        process.suspend()
        return answer


def race(contenders: dict[str, Contender], names: list[str], rounds: int) -> dict[str, float]:
    """The median time of each one's prepared call, over alternating rounds."""
    times = [[contenders[name].ask() for name in names] for _ in range(rounds)]
    return dict(zip(names, np.median(times, axis=0).tolist(), strict=True))


@contextlib.contextmanager
def started(names: list[str]) -> Iterator[dict[str, Contender]]:
    with contextlib.ExitStack() as stack:
        contenders = {name: Contender() for name in names}
        for contender in contenders.values():
            stack.callback(contender.child.kill)
        yield contenders


def _spin() -> None:
    while True:
        pass


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    """Keep one core occupied by another process."""
    child = multiprocessing.get_context("spawn").Process(target=_spin, daemon=True)
    child.start()
    try:
        yield
    finally:
        child.kill()
