"""Race `matmul` on dense operands, on stacks and with `top`. Ratios are their time over ours."""

import argparse
import functools
import importlib.util
import statistics
import tempfile
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from inputs import DEFAULT_FOLDER, matrices
from race import ONE_THREAD, print_table, race, started

import tensorsmith as ts

Call = Callable[[], Any]
Shape = tuple[int, ...]
# A case's name, and what gives a library's call.
Cases = Iterator[tuple[str, Callable[[str], Call]]]

MILLION = 10**6
MOST_PRODUCTS = 100_000_000


def _whole_numbers(shape: Shape, dtype: str) -> np.ndarray:
    """Small enough for their products to add up exactly, unless `dtype` starts with "any"."""
    if dtype.startswith("any "):
        name = dtype.removeprefix("any ")
        return np.random.default_rng(shape).integers(0, np.iinfo(name).max, shape, name)
    return np.random.default_rng(shape).integers(0, 3, shape, np.uint8).astype(dtype)


def _dense(left: Shape, right: Shape, dtype: str, library: str) -> Call:
    a, b = _whole_numbers(left, dtype), _whole_numbers(right, dtype)
    if library == "torch":
        import torch

        return functools.partial(torch.matmul, torch.from_numpy(a), torch.from_numpy(b))
    return functools.partial(np.matmul if library == "numpy" else ts.matmul, a, b)


def _dense_cases(pairs: list[tuple[Shape, Shape]], dtypes: list[str], *_: object) -> Cases:
    for dtype in dtypes:
        for left, right in pairs:
            yield f"{left} @ {right}, {dtype}", functools.partial(_dense, left, right, dtype)


def _stack(path: Path, count: int, columns: int, library: str) -> Call:
    a = sp.load_npz(path)
    x = np.random.default_rng(0).random((count, a.shape[1], columns), a.dtype)
    if library == "scipy":
        return lambda: [a @ each for each in x]
    return functools.partial(ts.matmul, a, x)


def _stack_cases(folder: Path, scratch: Path) -> Cases:
    only = ["dlmc", "bcsstk16", "cit_hepph", "mbeacxc", "mesh"]
    for name, a in matrices(folder, only):
        path = scratch / "a.npz"
        sp.save_npz(path, a.astype("f4" if "dlmc" in name else "f8"), compressed=False)
        for count, columns in (8, 64), (32, 4):
            yield f"{name}, {count} of {columns}", functools.partial(_stack, path, count, columns)


def _similarity_operands(path: Path) -> tuple[Any, Any]:
    """Rows of unit length, and as many of them on the left as `MOST_PRODUCTS` allows."""
    a = sp.load_npz(path)
    a.data *= 1 + np.random.default_rng(0).random(a.nnz)
    a = sp.csr_matrix(sp.diags_array((a.multiply(a).sum(axis=1) + 1e-30) ** -0.5) @ a)
    a.sort_indices()
    b = a.T.tocsr()
    products = np.cumsum(np.diff(b.indptr)[a.indices], dtype=np.int64)
    return a[: np.searchsorted(a.indptr, np.searchsorted(products, MOST_PRODUCTS))], b


def _top(path: Path, top: int, library: str) -> Call:
    a, b = _similarity_operands(path)
    if library == "sparse_dot_topn":
        from sparse_dot_topn import sp_matmul_topn

        return functools.partial(sp_matmul_topn, a, b, top, n_threads=ts.get_num_threads())
    return functools.partial(ts.matmul, a, b, top=top)


def _words(documents: int, vocabulary: int, length: int) -> Any:
    """Counts of words by Zipf's law, without the hundred most common."""
    rng, size = np.random.default_rng(0), documents * length
    words = (100 * (vocabulary / 100) ** rng.random(size)).astype(np.int32)
    rows = np.arange(documents, dtype=np.int32).repeat(length)
    return sp.coo_array((np.ones(size), (rows, words))).tocsr()


def _top_cases(folder: Path, scratch: Path) -> Cases:
    graphs = matrices(folder, ["visium", "cit_hepph", "twitter", "slashdot", "power_law"])
    for name, a in ("words", _words(20_000, 50_000, 60)), *graphs:
        path = scratch / "a.npz"
        sp.save_npz(path, a, compressed=False)
        for top in 5, 50:
            yield f"{name}, top {top}", functools.partial(_top, path, top)


_SQUARES = [((500, 500), (500, 500)), ((480, 530), (530, 511))]
_TINY = [((MILLION, n, n), right) for n in (2, 3, 4) for right in ((MILLION, n, n), (n,))]
_BY_BLAS = [((n, n), (n, n)) for n in (64, 256, 1000)]
_BY_BLAS += [((2000, 2000), (2000,)), ((100, 32, 32), (100, 32, 32))]
_FLOATS = ["float32", "float64"]
JOBS: dict[str, tuple[Callable[[Path, Path], Cases], list[str]]] = {
    "integers": (
        functools.partial(_dense_cases, _SQUARES, ["int32", "int64", "uint8", "float16"]),
        ["numpy", "torch"],
    ),
    "large_integers": (
        functools.partial(_dense_cases, _SQUARES, ["any int32", "any int64"]),
        ["numpy", "torch"],
    ),
    "tiny": (functools.partial(_dense_cases, _TINY, _FLOATS), ["numpy"]),
    "blas": (functools.partial(_dense_cases, _BY_BLAS, _FLOATS), ["numpy"]),
    "stack": (_stack_cases, ["scipy"]),
    "top": (_top_cases, ["sparse_dot_topn"]),
}


def prepare(make: Callable[[str], Call], library: str) -> tuple[Call, Any]:
    """The call, the sum of its result, and a sparse result's peak memory over its own bytes."""
    if library == ONE_THREAD:
        ts.set_num_threads(1)
    call = make(library)
    result = call()
    if not sp.issparse(result):
        return call, (float(np.asarray(result).sum(dtype=np.float64)), None)
    tracemalloc.start()
    call()
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    nbytes = result.data.nbytes + result.indices.nbytes + result.indptr.nbytes
    return call, (float(result.sum()), peak / nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = []
    for job in options.jobs:
        cases, peers = JOBS[job]
        peers = [peer for peer in peers if importlib.util.find_spec(peer)]
        names = ["tensorsmith", *peers]
        # BLAS and the peer of `top` have threads of their own.
        if job not in ("blas", "top"):
            names.append(ONE_THREAD)
        ratios: dict[str, dict[str, float]] = defaultdict(dict)
        with started(names) as contenders, tempfile.TemporaryDirectory() as scratch:
            for case, make in cases(options.folder, Path(scratch)):
                answers = [contenders[n].ask(functools.partial(prepare, make, n)) for n in names]
                np.testing.assert_allclose([total for total, _ in answers], answers[0][0], 1e-5)
                times = race(contenders, names, options.rounds)
                ours = times.pop("tensorsmith")
                if ONE_THREAD in times:
                    ratios[ONE_THREAD][case] = times[peers[0]] / times.pop(ONE_THREAD)
                for peer, time in times.items():
                    ratios[peer][case] = time / ours
                line = "  ".join(f"{name} {each[case]:5.2f}" for name, each in ratios.items())
                peak = f"  peak over result {answers[0][1]:.2f}" if answers[0][1] else ""
                print(f"{case:46} {ours * 1e3:9.3f} ms  {line}{peak}", flush=True)
        means = {name: f"{statistics.geometric_mean(r.values()):.2f}" for name, r in ratios.items()}
        for peer in peers:
            worst = min(ratios[peer], key=ratios[peer].__getitem__)
            alone = means.get(ONE_THREAD, "") if peer == peers[0] else ""
            rows.append([job, peer, means[peer], f"{ratios[peer][worst]:.2f}: {worst}", alone])
    print_table(["Job", "Peer", "Over the peer", "Lowest", "On one thread"], rows)


if __name__ == "__main__":
    main()
