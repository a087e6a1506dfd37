"""Time whole jobs end to end. Ratios are the other way's time over ours."""

import argparse
import contextlib
import functools
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import scipy.sparse as sp
from inputs import DEFAULT_FOLDER
from race import median_seconds, print_table, race, started

import tensorsmith as ts

Call = Callable[[], Any]


def _peak_bytes(call: Call) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _gram(way: str, folder: Path) -> tuple[Call, Any]:
    counts = ts.read(folder / "visium_counts.mtx.gz")
    genes = counts[np.argsort(-np.diff(counts.indptr), kind="stable")[:2000]].astype(float)
    call = {
        "tensorsmith": lambda: ts.matmul(genes, genes.T, format="dense"),
        "SciPy's sparse product": lambda: genes @ genes.T,
        "toarray() and BLAS": lambda: (dense := genes.toarray()) @ dense.T,
    }[way]
    return call, (float(call().sum()), _peak_bytes(call))


def _triangles(way: str, folder: Path) -> tuple[Call, Any]:
    lower = sp.tril(ts.read(folder / "ego_twitter.mtx.gz"), -1, "csr").astype(float)
    if way == "tensorsmith":
        call = lambda: ts.matmul(lower, lower, mask=lower).data.sum()  # noqa: E731
    else:
        import graphblas as gb

        graph = gb.io.from_scipy_sparse(lower)
        other = graph.T if "dots" in way else graph
        semiring = gb.semiring.plus_pair if "pair" in way else gb.semiring.plus_times
        call = lambda: graph.mxm(other, semiring).new(mask=graph.S).reduce_scalar().value  # noqa: E731
    assert call() == 13_082_506
    return call, (float(call()), _peak_bytes(call) if way == "tensorsmith" else 0)


def _side_by_side(prepare: Callable[..., Any], others: Sequence[str], folder: Path) -> None:
    ways = ["tensorsmith", *others]
    with started(ways) as contenders:
        answers = {
            way: contenders[way].ask(functools.partial(prepare, way, folder)) for way in ways
        }
        times = race(contenders, ways, rounds=5)
    assert len({answer for answer, _ in answers.values()}) == 1, answers
    rows = [
        [
            way,
            f"{time * 1e3:.0f} ms",
            f"{time / times['tensorsmith']:.2f}",
            f"{peak / 1e6:.0f} MB" if (peak := answers[way][1]) else "",
        ]
        for way, time in times.items()
    ]
    print_table([prepare.__name__[1:], "Time", "Ratio", "Peak"], rows)


def gram(folder: Path) -> None:
    _side_by_side(_gram, ["SciPy's sparse product", "toarray() and BLAS"], folder)


def triangles(folder: Path) -> None:
    ways = "GraphBLAS", "GraphBLAS, dots", "GraphBLAS, plus_pair", "GraphBLAS, dots, plus_pair"
    _side_by_side(_triangles, ways, folder)


def svd(folder: Path) -> None:
    from sklearn.decomposition import TruncatedSVD

    plain = ts.read(folder / "visium_counts.mtx.gz").T.tocsr().astype(float)
    dispatch, spent = sp.csr_array._matmul_dispatch, [0.0]

    def timed(matrix: Any, other: Any) -> Any:
        start = time.perf_counter()
        product = dispatch(matrix, other)
        spent[0] += time.perf_counter() - start
        return product

    def fit(prepare: Call) -> tuple[float, float]:
        spent[0], start = 0.0, time.perf_counter()
        values.append(TruncatedSVD(50, random_state=0).fit(prepare()).singular_values_)
        return spent[0], time.perf_counter() - start

    tuned, values = ts.tune(plain).as_scipy(), []
    ways = {
        "SciPy": lambda: plain,
        "as_scipy()": lambda: tuned,
        "with the tuning": lambda: ts.tune(plain).as_scipy(),
    }
    with contextlib.ExitStack() as stack:
        for kind in sp.csr_array, sp.csc_array:
            stack.enter_context(mock.patch.object(kind, "_matmul_dispatch", timed))
        times = np.median([list(map(fit, ways.values())) for _ in range(6)][1:], axis=0)
    np.testing.assert_allclose(values, [values[0]] * len(values), 1e-8)
    rows = [
        [
            way,
            *(f"{t * 1e3:.0f} ms ({base / t:.2f})" for t, base in zip(own, times[0], strict=True)),
        ]
        for way, own in zip(ways, times, strict=True)
    ]
    print_table(["TruncatedSVD", "In products", "The whole fit"], rows)


def _block_file(path: Path, rows: int, columns: int, per_row: int) -> Path:
    rng = np.random.default_rng(len(list(path.parent.iterdir())))
    gaps = rng.integers(1, 2 * columns // per_row - 1, (rows, per_row), np.int32)
    indices = (
        np.cumsum(gaps, 1, np.int32) + rng.integers(columns, size=(rows, 1), dtype=np.int32)
    ) % columns
    indices.sort()
    arrays = (
        rng.random(indices.size),
        indices.ravel(),
        np.arange(rows + 1, dtype=np.int32) * per_row,
    )
    sp.save_npz(path, sp.csr_array(arrays, (rows, columns)), compressed=False)
    return path


def cluster(_: Path) -> None:
    import dask
    import dask.array
    from distributed import Client, LocalCluster, wait

    from tensorsmith.distributed import distribute

    dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"})
    rows = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as local,
        Client(local) as client,
    ):
        for size, per_row in (100, 5), (500_000, 1), (10_000, 500), (100_000, 500), (500_000, 100):
            with tempfile.TemporaryDirectory() as folder:
                paths = [
                    _block_file(Path(folder) / f"{k}.npz", size // 2, size, per_row)
                    for k in range(2)
                ]
                x = np.random.default_rng(0).random((size, 32))
                meta = sp.csr_array((0, 0))
                parts = [
                    dask.array.from_delayed(
                        dask.delayed(sp.load_npz)(path), (size // 2, size), meta=meta
                    )
                    for path in paths
                ]
                blocks = dask.array.concatenate(parts).persist()
                wait(blocks)

                def blockwise(blocks: Any = blocks, x: np.ndarray = x) -> Any:
                    sent = dask.array.from_delayed(
                        dask.delayed(client.scatter(x, broadcast=True, direct=True, hash=False)),
                        x.shape,
                        x.dtype,
                    )
                    return dask.array.blockwise(
                        lambda a, b: a[0] @ b[0], "ik", blocks, "ij", sent, "jk", meta=x[:0, :0]
                    ).compute()

                with distribute(paths, client, columns=32) as op:
                    ours = functools.partial(op.__matmul__, x)
                    np.testing.assert_allclose(ours(), blockwise())
                    pairs = [(median_seconds(ours), median_seconds(blockwise)) for _ in range(5)]
                    own, theirs = map(statistics.median, zip(*pairs, strict=True))
                    cells = f"{own * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / own:.2f}"
                    rows.append(
                        [
                            f"{size * per_row:,}",
                            f"{size:,}",
                            *cells,
                            f"{_peak_bytes(ours) / x.nbytes:.1f}",
                        ]
                    )
                del blocks, blockwise
    print_table(
        [
            "Entries",
            "Rows",
            "distribute",
            "Dask's blockwise",
            "Ratio",
            "Client's peak, in operands",
        ],
        rows,
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (svd, gram, triangles, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    options = parser.parse_args()
    for name in options.jobs:
        jobs[name](options.folder)
