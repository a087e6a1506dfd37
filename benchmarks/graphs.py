"""`scipy.sparse.csgraph` under the accelerator, against SciPy itself and fastscipy.

fastscipy is left out unless installed. It needs Python 3.12 and SciPy 1.18.
"""

import argparse
import importlib.util
import statistics
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from inputs import power_law, stencil
from race import print_table, race, started
from scipy.sparse import csgraph
from scipy.spatial import Delaunay, KDTree

OURS, SCIPY, RIVAL = "ours", "SciPy", "fastscipy"
_NEIGHBOURS = 10


def _with_weights(pattern: Any, whole: bool = False) -> Any:
    graph, rng = sp.csr_array(pattern), np.random.default_rng(0)
    graph.data = rng.integers(1, 5, graph.nnz).astype(float) if whole else rng.random(graph.nnz)
    return graph


def neighbours(vertices: int) -> Any:
    points = np.random.default_rng(0).random((vertices, 3))
    distances, nearest = KDTree(points).query(points, range(2, _NEIGHBOURS + 2))
    indptr = np.arange(vertices + 1, dtype=np.int32) * _NEIGHBOURS
    return sp.csr_array((distances.ravel(), nearest.ravel().astype(np.int32), indptr))


def roads(vertices: int) -> Any:
    """Some edges of a triangulation, each stored once."""
    rng = np.random.default_rng(0)
    points = rng.random((vertices, 2))
    corners = np.sort(Delaunay(points).simplices)
    ends = np.unique(np.concatenate([corners[:, :2], corners[:, 1:], corners[:, ::2]]), axis=0)
    ends = ends[rng.random(len(ends)) < 0.6]
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    return sp.csr_array((lengths, ends.T), shape=(vertices, vertices))


# Each with whether it is directed.
GRAPHS: dict[str, tuple[Callable[[], Any], bool]] = {
    "Neighbours, 1k": (partial(neighbours, 1_000), False),
    "Neighbours, 20k": (partial(neighbours, 20_000), False),
    "Grid with ties, 90k": (lambda: _with_weights(stencil(450_000), whole=True), True),
    "Power law, 50k": (lambda: _with_weights(power_law(500_000)), True),
    "Roads, 200k": (partial(roads, 200_000), False),
}


def _from(count: int, **options: Any) -> Callable[[Any, bool], Any]:
    def search(graph: Any, directed: bool) -> Any:
        origins = np.argsort(-np.diff(graph.indptr), kind="stable")[:count]
        return partial(csgraph.dijkstra, graph, directed, origins, **options)

    return search


JOBS: dict[str, Callable[[Any, bool], Any]] = {
    "Dijkstra from 24": _from(24),
    "With predecessors": _from(24, return_predecessors=True),
    "Unweighted": _from(24, unweighted=True),
    "From one vertex": _from(1, return_predecessors=True),
    "From the nearest of 24": _from(24, min_only=True),
    "Weak components": lambda graph, directed: partial(csgraph.connected_components, graph),
}


@cache
def _graph(name: str) -> Any:
    return GRAPHS[name][0]()


def _prepare(who: str, job: str, graph: str, threads: int) -> tuple[Callable[[], Any], Any]:
    """A call, and checksums of its answer."""
    if who == OURS:
        ts = importlib.import_module("tensorsmith")
        ts.set_num_threads(threads)
        ts.accelerate(wait=True)
    elif who == RIVAL:
        rival = importlib.import_module(RIVAL)
        rival.patch()
        rival.set_num_threads(threads)
    call = JOBS[job](_graph(graph), GRAPHS[graph][1])
    answer = call()
    parts = answer if isinstance(answer, tuple) else [answer]
    return call, [zlib.crc32(np.asarray(part)) for part in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2, help="ours and the peer's")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    others = [SCIPY, *([RIVAL] if importlib.util.find_spec(RIVAL) else [])]
    gains: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    with started([OURS, *others]) as contenders:
        for graph in GRAPHS:
            for job in JOBS:
                prepare = partial(_prepare, job=job, graph=graph, threads=options.threads)
                sums = {who: each.ask(partial(prepare, who)) for who, each in contenders.items()}
                assert sums[OURS] == sums[SCIPY], (job, graph)
                times = race(contenders, list(contenders), options.rounds)
                for who in others:
                    gains[job][who][graph] = times[who] / times[OURS]
    rows = []
    for job, own in gains.items():
        rows.append([job])
        for each in own.values():
            lowest = min(each, key=each.__getitem__)
            mean = statistics.geometric_mean(each.values())
            rows[-1] += f"{mean:.2f}", f"{each[lowest]:.2f} ({lowest})"
    rows.append(["All"])
    for who in others:
        ratios = [ratio for own in gains.values() for ratio in own[who].values()]
        rows[-1] += f"{statistics.geometric_mean(ratios):.2f}", ""
    print_table(["Job", *(title for who in others for title in (f"Over {who}", "Lowest"))], rows)


if __name__ == "__main__":
    main()
