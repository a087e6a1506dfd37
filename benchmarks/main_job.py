"""Whether `tensorsmith profile` repeats its verdict, and how fast `ts.read` is."""

import argparse
import contextlib
import dataclasses
import gzip
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
from inputs import DEFAULT_FOLDER
from race import busy_core, median_seconds, print_table

import tensorsmith as ts
from tensorsmith.advice import jobs
from tensorsmith.advice.measurement import MatrixSummary
from tensorsmith.advice.runner import Comparison
from tensorsmith.advice.timings import timing_of
from tensorsmith.advice.verdict import Verdict, verdict_of
from tensorsmith.cli import profile
from tensorsmith.cli.sample import sample_matrix

DEFAULT_MATRIX = "default"
READ_ROUNDS = 7
EDGE_LIST_BYTES, NODES = 100_000_000, 1_000_000


def _by_command(path: Path | None) -> Verdict | None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "report.json")
        command = [sys.executable, "-m", "tensorsmith", "profile", "--output", saved]
        if path:
            command.append(path)
        subprocess.run(command, check=True, capture_output=True)
        return ts.SparseProfiler.load_report(saved)._sections()[0].verdict


def _without_scipy(prepare: Callable[[], jobs.Calls]) -> jobs.Calls:
    return prepare()._replace(scipy=None)


def _by_race(matrix: Any) -> Verdict | None:
    """The command's sampling of the jobs that choose the format, on a new copy of the matrix."""
    summary = MatrixSummary("", *matrix.shape, matrix.nnz, "", [])
    deciding = [
        dataclasses.replace(job, prepare=partial(_without_scipy, job.prepare))
        for job in jobs.dense_products(matrix.copy(), summary, 32, tunings=0)
        if job.decides
    ]
    config = ts.BenchmarkConfig(
        warmup_iterations=1, measured_iterations=profile.ROUNDS, collect_memory=False
    )
    run = Comparison(config, "", may_skip=True, budget=profile.BUDGET)
    run.perform(deciding, progress=False)
    return verdict_of([timing_of(record) for _, record in run.done], {})


def _verdicts_row(name: str, path: Path | None, options: argparse.Namespace) -> list[str]:
    run = partial(_by_command, path)
    if options.race_only:
        run = partial(_by_race, ts.read(path) if path else sample_matrix())
    start = time.perf_counter()
    with busy_core() if options.busy else contextlib.nullcontext():
        verdicts = [verdict for _ in range(options.runs) if (verdict := run())]
    counts = Counter(verdict.format for verdict in verdicts).most_common()
    return [
        name,
        ", ".join(f"{format} {count}" for format, count in counts),
        str(sum(bool(verdict.doubt) for verdict in verdicts)),
        f"{(time.perf_counter() - start) / options.runs:.1f}",
    ]


def _times_of_reading(path: Path) -> list[str]:
    calls = partial(ts.read, path, progress=False), lambda: scipy.io.mmread(path).tocsr()
    ours, theirs = (call() for call in calls)
    assert (ours != theirs).nnz == 0
    rounds = [[median_seconds(call, 0.02) for call in calls] for _ in range(READ_ROUNDS)]
    seconds = statistics.median(own for own, _ in rounds)
    return [f"{1e3 * seconds:.0f}", f"{statistics.median(a / b for a, b in rounds):.2f}"]


def _reading_row(name: str, path: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain.mtx")
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        size = f"{plain.stat().st_size / 1e6:.1f}"
        return [name, size, *_times_of_reading(plain), *_times_of_reading(path)]


def _by_pandas(path: Path, separator: str) -> scipy.sparse.csr_array:
    table = pd.read_csv(path, sep=separator)
    ids, size = table[["source", "target"]].to_numpy().T, NODES
    if ids.dtype.kind != "i":
        codes, names = pd.factorize(ids.ravel("F"))
        ids, size = codes.reshape(-1, 2).T, len(names)
    weights = table["weight"].to_numpy() if "weight" in table else np.ones(len(table))
    return scipy.sparse.csr_array((weights, ids), shape=(size, size))


def _edge_list_row(kind: str, separator: str, bytes_a_line: int) -> list[str]:
    rng, lines = np.random.default_rng(0), EDGE_LIST_BYTES // bytes_a_line
    table = pd.DataFrame(rng.integers(NODES, size=(lines, 2)), columns=["source", "target"])
    if kind == "names":
        table = "user" + table.astype(str)
    elif kind == "numbers and weights":
        table["weight"] = rng.random(lines).round(6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        table.to_csv(path, sep=separator, index=False)
        calls = (
            partial(ts.read, path, progress=False, labels=kind == "names"),
            partial(_by_pandas, path, separator),
            partial(pd.read_csv, path, sep=separator),
        )
        rounds = np.array([[median_seconds(call, 0) for call in calls] for _ in range(READ_ROUNDS)])
    ratios = np.median(rounds[:, :1] / rounds[:, 1:], axis=0)
    return [kind, f"{np.median(rounds[:, 0]):.2f}", *(f"{ratio:.2f}" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["verdicts", "reading", "edges"])
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of matrix names")
    parser.add_argument("--runs", type=int, default=10, help="verdicts for each matrix")
    parser.add_argument("--busy", action="store_true", help="beside a process that takes a core")
    parser.add_argument(
        "--race-only", action="store_true", help="time just the jobs that choose the format"
    )
    options = parser.parse_args()
    files = {path.name.split(".")[0]: path for path in sorted(options.folder.glob("*.mtx.gz"))}
    names = [name for name in (DEFAULT_MATRIX, *files) if any(w in name for w in options.only)]
    if options.table == "verdicts":
        headers = ["Matrix", "Verdicts", "Called too noisy", "Seconds a run"]
        print_table(headers, [_verdicts_row(name, files.get(name), options) for name in names])
    elif options.table == "edges":
        kinds = ("numbers", "\t", 14), ("numbers and weights", ",", 23), ("names", ",", 22)
        headers = ["Lines of", "Seconds", "Over read_csv and csr_array", "Over read_csv alone"]
        print_table(headers, [_edge_list_row(*kind) for kind in kinds])
    else:
        headers = ["Matrix", "MB", "Plain, ms", "Over SciPy", "gzip, ms", "Over SciPy"]
        print_table(headers, [_reading_row(name, files[name]) for name in names if name in files])


if __name__ == "__main__":
    main()
