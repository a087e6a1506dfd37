"""Timing contenders side by side, each in its own process.

Only the process being timed runs: the others are suspended, since their idle threads spin.
"""

import contextlib
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp
from contenders import CONTENDERS, fingerprint
from jobs import JOBS
from rich import box
from rich.console import Console
from rich.table import Table

ROUND_SECONDS = 0.08


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    """As Markdown, ready for docs/benchmarks.md."""
    table = Table(*headers, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    Console(width=200, markup=False).print(table)


def median_seconds(call: Callable[[], Any], seconds: float = ROUND_SECONDS) -> float:
    """The median time of calls repeated for a while. Each includes freeing its result."""
    samples, deadline = [], time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def _serve(name: str, pipe: Any) -> None:
    call: Callable[[], Any] = int
    while True:
        if request := pipe.recv():
            path, job = request[0], JOBS[request[1]]
            del call
            call = CONTENDERS[name](job.operation, *job.operands(sp.load_npz(path)))
            pipe.send(fingerprint(call()))
        else:
            pipe.send(median_seconds(call))


class Contender:
    def __init__(self, name: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.child = context.Process(target=_serve, args=(name, far_end), daemon=True)
        self.child.start()
        far_end.close()

    def ask(self, request: Any = None) -> Any:
        process = psutil.Process(self.child.pid)
        process.resume()
        self.pipe.send(request)
        answer = self.pipe.recv()
        process.suspend()
        return answer


class Track:
    """The contenders' processes, and the matrix that they are racing on."""

    def __init__(self, contenders: dict[str, Contender], folder: Path) -> None:
        self.contenders, self.path = contenders, folder / "matrix.npz"

    def load(self, matrix: Any) -> None:
        sp.save_npz(self.path, matrix, compressed=False)

    def race(self, job: str, names: list[str], rounds: int) -> dict[str, float]:
        """Check each answer against SciPy's, then take medians over alternating rounds."""
        answers = {name: self.contenders[name].ask((self.path, job)) for name in names}
        expected = answers["scipy"]
        tolerance = JOBS[job].tolerance or np.sqrt(np.finfo(expected.dtype).eps)
        for name, answer in answers.items():
            floor = tolerance * np.abs(expected).max() / 10
            np.testing.assert_allclose(answer, expected, tolerance, floor, err_msg=f"{name}, {job}")
        times = [[self.contenders[name].ask() for name in names] for _ in range(rounds)]
        return dict(zip(names, np.median(times, axis=0).tolist(), strict=True))


@contextlib.contextmanager
def open_track(names: list[str]) -> Iterator[Track]:
    with contextlib.ExitStack() as stack:
        contenders = {name: Contender(name) for name in names}
        for contender in contenders.values():
            stack.callback(contender.child.kill)
        yield Track(contenders, Path(stack.enter_context(tempfile.TemporaryDirectory())))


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
