"""SciPy's iterative functions, with the accelerator and without it, as whole calls."""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as linalg
from inputs import power_law
from race import print_table
from served_operations import gain_of
from systems import elasticity, mesh, poisson, shifted

import tensorsmith as ts


def _varying(a: Any) -> Any:
    scale = sp.diags_array(1 + np.random.default_rng(0).random(a.shape[0]))
    return scale @ a @ scale


def _laplacian(entries: int) -> Any:
    graph = power_law(entries // 2)
    return shifted(sp.csgraph.laplacian(graph + graph.T), -1e-3)


SYSTEMS: dict[str, Callable[[], Any]] = {
    "Grid 2-D, 10k": lambda: poisson(10_000, 2),
    "Grid 2-D, 250k": lambda: poisson(250_000, 2),
    "Varying 3-D, 500k": lambda: _varying(poisson(500_000, 3)),
    "Mesh 2-D, 100k": lambda: mesh(100_000, 2),
    "Elasticity 3-D, 40k": lambda: _varying(elasticity(40_000, 3)),
    "Power law, 50k": lambda: _laplacian(1_000_000),
}


def jobs(a: Any, count: int) -> dict[str, Callable[[], Any]]:
    """Each makes about `count` iterations, since no tolerance stops it."""
    b, jacobi = np.random.default_rng(0).random(a.shape[0]), sp.diags_array(1 / a.diagonal())
    exact = {"atol": 0, "btol": 0, "conlim": 0}
    # A series takes about four terms for each unit of the norm.
    hamiltonian, state = -1j * count / 2 / linalg.norm(a, 1) * a, b.astype(complex)
    return {
        "cg": lambda: linalg.cg(a, b, rtol=1e-100, maxiter=count),
        "cg, diagonal": lambda: linalg.cg(a, b, rtol=1e-100, maxiter=count, M=jacobi),
        "bicgstab": lambda: linalg.bicgstab(a, b, rtol=1e-100, maxiter=count),
        "gmres": lambda: linalg.gmres(a, b, rtol=1e-100, restart=25, maxiter=count // 25),
        "minres": lambda: linalg.minres(a, b, rtol=0, maxiter=count),
        "lsqr": lambda: linalg.lsqr(a, b, iter_lim=count, **exact),
        "lsmr": lambda: linalg.lsmr(a, b, maxiter=count, **exact),
        "expm_multiply": lambda: linalg.expm_multiply(hamiltonian, state),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="words in the systems' names")
    parser.add_argument("--jobs", nargs="*", default=[""], help="words in the methods' names")
    parser.add_argument("--iterations", nargs="*", type=int, default=[25, 150, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="show each system's ratios")
    parser.add_argument("--threads", type=int, help="ours, by default one for each core")
    options = parser.parse_args()
    ts.set_num_threads(options.threads)
    gains: dict[str, dict[tuple[str, int], float]] = {}
    for system, make in SYSTEMS.items():
        if any(word in system for word in options.only):
            a = sp.csr_array(make())
            for count in options.iterations:
                for name, job in jobs(a, count).items():
                    if any(word in name for word in options.jobs):
                        gains.setdefault(name, {})[system, count] = gain_of(job, options.rounds)
    rows, mean = [], statistics.geometric_mean
    gains["All"] = {(f"{n}, {s}", c): g for n, each in gains.items() for (s, c), g in each.items()}
    for name, each in gains.items():
        means = [mean(g for (_, c), g in each.items() if c == n) for n in options.iterations]
        lowest = min(each, key=each.__getitem__)
        figures = [f"{figure:.2f}" for figure in (*means, mean(each.values()))]
        rows.append([name, *figures, f"{each[lowest]:.2f} ({lowest[0]}; {lowest[1]})"])
        if options.each and name != "All":
            rows[-1].append(" ".join(f"{gain:4.1f}" for gain in each.values()))
    counts = [f"{count:,} iterations" for count in options.iterations]
    print_table(["Method", *counts, "All", "Lowest", *(["Each"] if options.each else [])], rows)


if __name__ == "__main__":
    main()
