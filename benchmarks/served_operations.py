"""Each operation that the accelerator serves, with it and without it, on real matrices."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from inputs import DEFAULT_FOLDER, matrices
from race import ROUND_SECONDS, print_table

import tensorsmith as ts

_MOST_PRODUCTS = 30_000_000
# A call, and for one that works in place, what makes its operand anew before each.
Job = Callable[[], object] | tuple[Callable[[Any], object], Callable[[], Any]]


def _shuffled(a: Any, rng: Any, copies: int = 1) -> Any:
    """With each row in a random order, and each entry `copies` times."""
    rows = np.repeat(np.arange(a.shape[0]), np.diff(a.indptr) * copies)
    order = np.argsort(rows + rng.random(len(rows))) // copies
    return sp.csr_array((a.data[order], a.indices[order], a.indptr * copies), shape=a.shape)


def jobs(a: Any) -> dict[str, Job]:
    rng, (height, width) = np.random.default_rng(0), a.shape
    x, y, block = rng.random(width), rng.random(height), rng.random((width, 16))
    tall, csc, coo, old = rng.random((height, 16)), a.tocsc(), a.tocoo(), sp.csr_matrix(a)
    other, positive = a[np.roll(np.arange(height), 1)], abs(a)
    single = positive.astype(np.float32)
    unsorted, doubled = _shuffled(a, rng), _shuffled(a, rng, 2)
    mixed = rng.permutation(a.nnz)
    triplets = coo.data[mixed], (coo.row[mixed], coo.col[mixed])
    products = np.cumsum(np.diff(csc.indptr)[a.indices], dtype=np.int64)
    some = a[: max(1, np.searchsorted(a.indptr, np.searchsorted(products, _MOST_PRODUCTS)) - 1)]
    top = a[: max(1, 20_000_000 // width)]
    cells, rows, columns = top.toarray(), rng.integers(height, size=height), x < 0.5
    left, right, holed = sp.diags_array(y), sp.diags_array(x), a.copy()
    holed.data[rng.random(a.nnz) < 0.3] = 0
    square, waves, other_waves = a[:width, :height], (1 + 1j) * a, 1j * other
    swap = sp.csr_array([[0.0, 1], [1, 0]])
    return {
        "CSR @ vector": lambda: a @ x,
        "vector @ CSR": lambda: y @ a,
        "COO @ vector": lambda: coo @ x,
        "CSR @ 16 columns": lambda: a @ block,
        "CSC @ 16 columns": lambda: a.T @ tall,
        "CSR @ CSR": lambda: some @ csc.T,
        "diagonal @ CSR": lambda: left @ a,
        "CSR @ diagonal": lambda: a @ right,
        "tocsc": lambda: a.tocsc(),
        "tocoo": lambda: a.tocoo(copy=True),
        "toarray": lambda: top.toarray(),
        "from coordinates": lambda: sp.csr_array(triplets, shape=a.shape),
        "from dense": lambda: sp.csr_array(cells),
        "sort_indices": (lambda m: m.sort_indices(), unsorted.copy),
        "sum_duplicates": (lambda m: m.sum_duplicates(), doubled.copy),
        "eliminate_zeros": (lambda m: m.eliminate_zeros(), holed.copy),
        "rows by slice": lambda: a[height // 8 :],
        "rows by mask": lambda: a[y < 0.7],
        "rows by index": lambda: a[rows],
        "columns by slice": lambda: a[:, width // 4 :],
        "columns by mask": lambda: a[:, columns],
        "columns by index": lambda: a[:, rows % width],
        "diagonal": lambda: a.diagonal(),
        "a + b": lambda: a + other,
        "a - a": lambda: a - positive,
        "a + unsorted": lambda: other + unsorted,
        "multiply": lambda: a.multiply(other),
        "multiply by a row": lambda: a.multiply(x),
        "multiply by a column": lambda: a.multiply(y[:, None]),
        "maximum": lambda: a.maximum(other),
        "a != b": lambda: a != other,
        "a > 0": lambda: a > 0,
        "sum of rows": lambda: a.sum(axis=1),
        "sum of columns": lambda: a.sum(axis=0),
        "mean of rows": lambda: a.mean(axis=1),
        "mean of columns": lambda: a.mean(axis=0),
        "max of rows": lambda: a.max(axis=1),
        "max of columns": lambda: a.max(axis=0),
        "argmax of rows": lambda: a.argmax(axis=1),
        "getnnz of columns": lambda: old.getnnz(axis=0),
        "count_nonzero of rows": lambda: a.count_nonzero(axis=1),
        "count_nonzero of columns": lambda: a.count_nonzero(axis=0),
        "copy": lambda: a.copy(),
        "astype": lambda: a.astype(np.float32),
        "times a scalar": lambda: a * 2.0,
        "power": lambda: a.power(2),
        "log1p of float32": lambda: single.log1p(),
        "a + a.T": lambda: square + square.T,
        "complex a + b": lambda: waves + other_waves,
        "complex times a scalar": lambda: waves * 2j,
        "complex sum of rows": lambda: waves.sum(axis=1),
        "kron": lambda: sp.kron(a, swap, format="csr"),
        "vstack": lambda: sp.vstack([a, other]),
        "hstack": lambda: sp.hstack([a, other]),
    }


def seconds_of(job: Job) -> float:
    call, prepare = job if isinstance(job, tuple) else (lambda _: job(), int)
    samples, deadline = [], time.perf_counter() + ROUND_SECONDS / 4
    while not samples or time.perf_counter() < deadline:
        operand, start = prepare(), time.perf_counter()
        call(operand)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def gain_of(job: Job, rounds: int) -> float:
    plain, ours = [], []
    for _ in range(rounds + 1):
        plain.append(seconds_of(job))
        with ts.accelerate(wait=True):
            ours.append(seconds_of(job))
    return statistics.median(plain[1:]) / statistics.median(ours[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--only", nargs="*", default=[], help="words in the matrices' names")
    parser.add_argument("--jobs", nargs="*", default=[""], help="words in the operations' names")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="show each matrix's ratio")
    parser.add_argument("--threads", type=int, help="ours, by default one for each core")
    options = parser.parse_args()
    ts.set_num_threads(options.threads)
    gains: dict[str, dict[str, float]] = {}
    for matrix_name, matrix in matrices(options.folder, options.only):
        for name, job in jobs(matrix).items():
            if any(word in name for word in options.jobs):
                gains.setdefault(name, {})[matrix_name] = gain_of(job, options.rounds)
    rows, means = [], []
    for name, each in gains.items():
        means.append(statistics.geometric_mean(each.values()))
        lowest = min(each, key=each.__getitem__)
        rows.append([name, f"{means[-1]:.2f}", f"{each[lowest]:.2f} ({lowest})"])
        if options.each:
            rows[-1].append(" ".join(f"{gain:4.1f}" for gain in each.values()))
    rows.append(["All", f"{statistics.geometric_mean(means):.2f}"])
    headers = ["Operation", "Over SciPy", "Lowest"]
    if options.each:
        headers.append("Each")
    print_table(headers, rows)


if __name__ == "__main__":
    main()
