"""The direct solver under SciPy's own functions, against SuperLU, CHOLMOD and PARDISO.

CHOLMOD is conda-forge's scikit-sparse, and PARDISO is pypardiso, which has no complex numbers. One
that is not installed is left out. A peer is told whether a matrix is symmetric or definite.
"""

import argparse
import importlib.util
import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from race import print_table, race, started, watch_memory
from systems import DEFINITE, OTHERS, built

import tensorsmith as ts
from tensorsmith.solvers import analysis

Solve = Callable[[np.ndarray], np.ndarray]
OURS, SCIPY = "ours", "SuperLU"
# Enough for SuperLU's own factors to have moved to our kernels.
WARMING_SOLVES = 40


def _by_us(a: Any, _: bool) -> Callable[[], Solve]:
    def factor() -> Solve:
        analysis.kept.clear()
        return sla.splu(a).solve

    return factor


def _by_superlu(a: Any, _: bool) -> Callable[[], Solve]:
    return lambda: sla.splu(a).solve


def _by_cholmod(a: Any, is_definite: bool, ordering: str) -> Callable[[], Solve] | None:
    from sksparse.cholmod import cholesky

    return partial(cholesky, sp.csc_matrix(a), ordering_method=ordering) if is_definite else None


def _by_pardiso(a: Any, is_definite: bool) -> Callable[[], Solve] | None:
    from pypardiso import PyPardisoSolver

    if a.dtype.kind == "c":
        return None
    kind, rows = 11, a.tocsr()
    if abs(a - a.T).max() < 1e-12:
        # It wants the upper triangle, with the whole diagonal stored.
        kind, rows = 2 if is_definite else -2, sp.triu(a, format="csr")
        rows.setdiag(a.diagonal())
    rows.sort_indices()
    solver = PyPardisoSolver(mtype=kind)
    # Its threaded dissection, its usual perturbation, and scaling and matching unless definite.
    settings = {1: 1, 2: 3, 10: 13 if kind == 11 else 8, 11: kind != 2, 13: kind != 2, 21: 1}

    def run(phase: int, b: np.ndarray) -> np.ndarray:
        solver.set_phase(phase)
        return solver._call_pardiso(rows, np.asfortranarray(b))

    def factor() -> Solve:
        solver.free_memory(everything=True)
        for number, value in settings.items():
            solver.set_iparm(number, value)
        run(12, np.zeros(a.shape[0]))
        return partial(run, 33)

    return factor


SOLVERS: dict[str, Callable[[Any, bool], Callable[[], Solve] | None]] = {
    OURS: _by_us,
    SCIPY: _by_superlu,
}
if importlib.util.find_spec("sksparse"):
    SOLVERS["CHOLMOD"] = partial(_by_cholmod, ordering="default")
    SOLVERS["CHOLMOD, AMD"] = partial(_by_cholmod, ordering="amd")
if importlib.util.find_spec("pypardiso"):
    SOLVERS["PARDISO"] = _by_pardiso


def _right_sides(a: Any, *columns: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((a.shape[0], *columns)).astype(a.dtype)


def _backward_error(a: Any, x: np.ndarray, b: np.ndarray) -> float:
    return abs(a @ x - b).max() / (abs(a).sum(axis=1).max() * abs(x).max() + abs(b).max())


def _prepare(who: str, job: str, a: Any, is_definite: bool, threads: int | None) -> Any:
    """A call, and its answer's backward error. That is None if the solver cannot take the job."""
    if who == OURS:
        ts.set_num_threads(threads or ts.get_num_threads())  # else a pool's worker takes one
        ts.accelerate(wait=True)
    b = _right_sides(a, 32) if job == "32 right sides" else _right_sides(a)
    if job == "spsolve_triangular":
        a = sp.tril(a, format="csr") + abs(a).max() * 8 * sp.eye_array(a.shape[0])
        call = partial(sla.spsolve_triangular, a, b)
    elif job == "spilu's solve":
        call = partial(sla.spilu(a).solve, b)
        for _ in range(WARMING_SOLVES):
            call()
        return call, 0.0
    elif (factor := SOLVERS[who](a, is_definite)) is None:
        return int, None
    elif job == "factor and solve":
        return lambda: factor()(b), _backward_error(a, factor()(b), b)
    else:
        call = partial(factor(), b)
    return call, _backward_error(a, call(), b)


def _race_row(contenders: Any, job: str, name: str, options: Any) -> list[Any]:
    a, peers = built(name, options.scale), job in ("factor and solve", "further solve")
    errors = {
        who: contender.ask(partial(_prepare, who, job, a, name in DEFINITE, options.threads))
        for who, contender in contenders.items()
        if peers or who in (OURS, SCIPY)
    }
    assert errors[OURS] < 1e-14, errors
    times = race(contenders, [who for who in errors if errors[who] is not None], options.rounds)
    ours, scipys = times.pop(OURS), times.pop(SCIPY, None)
    peer = min(times, key=times.__getitem__, default=None)
    ratios = scipys and scipys / ours, peer and times[peer] / ours
    described = f"{peer}, error {errors[peer]:.0e}" if peer else ""
    return [name, f"{1e3 * ours:.3g}", *ratios, f"{errors[OURS]:.0e}", described]


def _print_with_means(headers: list[str], rows: list[list[Any]]) -> None:
    for group, title in (DEFINITE, "Definite"), (OTHERS, "Others"):
        columns = zip(*(row[1:] for row in rows if row[0] in group), strict=True)
        ratios = [[each for each in column if isinstance(each, float)] for column in columns]
        means = [statistics.geometric_mean(each) if each else "" for each in ratios]
        rows += [[f"{title}, mean", *means]] if ratios else []
    texts = [[f"{x:.2f}" if isinstance(x, float) else x or "" for x in row] for row in rows]
    print_table(headers, texts)


def _added_megabytes(is_ours: bool, a: Any) -> float:
    """At the peak, in a new process on Linux."""
    factor = ts.factorize if is_ours else sla.splu
    factor(sp.csc_array(built("Poisson 2-D, 4k"), dtype=a.dtype)).solve(np.ones(3969))
    added_megabytes = watch_memory()
    factor(a).solve(_right_sides(a))
    return added_megabytes()


def _memory_row(name: str, scale: float) -> list[Any]:
    a, added = built(name, scale), []
    for is_ours in True, False:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            added.append(pool.submit(_added_megabytes, is_ours, a).result())
    analysed = ts.factorize(a)._system.core.analysis
    critical = analysed.critical_work / analysed.work
    return [name, f"{added[0]:.0f}", added[0] / added[1], critical]


JOBS = "factor and solve", "further solve", "32 right sides", "spsolve_triangular", "spilu's solve"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=[""], help=f"parts of {JOBS} or 'memory'")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of systems' names")
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of unknowns")
    parser.add_argument("--threads", type=int, help="ours")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without", nargs="+", default=[], choices=SOLVERS)
    options = parser.parse_args()
    names = [name for name in DEFINITE | OTHERS if any(part in name for part in options.only)]
    jobs = [job for job in (*JOBS, "memory") if any(part in job for part in options.jobs)]
    with started([who for who in SOLVERS if who not in options.without]) as contenders:
        for job in jobs:
            if job == "memory":
                headers = ["Added memory", "MB", "Of SuperLU's", "Critical path, of the work"]
                rows = [_memory_row(name, options.scale) for name in names]
            else:
                headers = [job, "ms", "Over SciPy", "Over the peer", "Our error", "Fastest peer"]
                # An incomplete factorization breaks down on an indefinite matrix.
                is_incomplete, stable = "spilu" in job, ("Convection", "Tridiagonal", *DEFINITE)
                suited = [name for name in names if not is_incomplete or name.startswith(stable)]
                rows = [_race_row(contenders, job, name, options) for name in suited]
            _print_with_means(headers, rows)


if __name__ == "__main__":
    main()
