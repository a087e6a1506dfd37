"""The adapter for `scipy.sparse.csgraph`. Its algorithms are imported on first use.

SciPy's functions are compiled whole, so only their public names can be served.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.csgraph._validation import validate_graph

from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import require_dtype, require_plain_class, rows_of
from tensorsmith.accelerator.sparse.records import COMPRESSED, PLAIN, described, index_of
from tensorsmith.core.checks import Array
from tensorsmith.core.events import UNKNOWN, Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.graphs import components, paths
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse.formats.csr import Csr
else:
    catalog = LazyModule("tensorsmith.catalog")
    components = LazyModule("tensorsmith.graphs.components")
    paths = LazyModule("tensorsmith.graphs.paths")

_PACKAGE = "scipy.sparse.csgraph"
_LEAST_VISITS = 50_000


def _edges_and_vertices(csgraph: Any, *_: Any, **__: Any) -> int:
    edges = csgraph.nnz if issparse(csgraph) else csgraph.size // 16
    return int(edges + csgraph.shape[0])


def _visits(csgraph: Any, indices: Any, min_only: Any = False) -> int:
    searches = 1 if min_only else csgraph.shape[0] if indices is None else np.size(indices)
    return _edges_and_vertices(csgraph) * int(searches)


def _visits_of_dijkstra(
    csgraph: Any, directed: Any = True, indices: Any = None, *rest: Any, **named: Any
) -> int:
    return _visits(csgraph, indices, rest[3] if len(rest) > 3 else named.get("min_only"))


def _visits_of_shortest_path(csgraph: Any, *rest: Any, **named: Any) -> int:
    return _visits(csgraph, rest[5] if len(rest) > 5 else named.get("indices"))


def _index_of(csgraph: Any) -> Any:
    return index_of(csgraph) if issparse(csgraph) else "int32"


def _path_kernels(csgraph: Any, directed: Any = True, *rest: Any, **named: Any) -> Iterator["Form"]:
    is_unweighted = rest[2] if len(rest) > 2 else named.get("unweighted")
    search = "unweighted paths" if is_unweighted else "weighted paths"
    yield from catalog.forms(search, index=_index_of(csgraph))
    if not directed:
        yield from catalog.forms("both directions", "regroup", value="float64", index="int32")


def _kernels_of_shortest_path(
    csgraph: Any, method: Any = "auto", directed: Any = True, *rest: Any, **named: Any
) -> Iterator["Form"]:
    return _path_kernels(csgraph, directed, None, *rest[:2], **named)


def _cost(result: Any, csgraph: Any, *_: Any, **__: Any) -> Cost:
    arrays = [each for each in (result if type(result) is tuple else [result]) if np.ndim(each)]
    return Cost([described(csgraph)], np.asarray(arrays[0] if arrays else result), UNKNOWN, UNKNOWN)


def _require_usual(csgraph: Any) -> None:
    """Decline a graph that SciPy's own check might warn of or refuse."""
    if issparse(csgraph):
        require_plain_class(csgraph)
    elif type(csgraph) is not np.ndarray:
        raise Declined(f"a graph of type {type(csgraph).__name__}")
    require_dtype(csgraph.dtype, real=True)
    if csgraph.ndim != 2 or csgraph.shape[0] != csgraph.shape[1]:
        raise Declined("not square")


def _rows(csgraph: Any, directed: Any) -> "Csr":
    _require_usual(csgraph)
    return rows_of(validate_graph(csgraph, directed, dense_output=False))


def _origins(indices: Any, size: int) -> Array:
    given = np.arange(size) if indices is None else np.asarray(indices)
    if given.dtype.kind not in "iu" or not given.size or not -size <= int(given.min()):
        raise Declined("no origin, or an unusual one")
    if int(given.max()) >= size:
        raise Declined("an origin is out of range")
    return np.asarray(given.astype(np.int32) % size)


@serves(
    "dijkstra",
    [f"{_PACKAGE}:dijkstra"],
    Gain(_visits_of_dijkstra, _LEAST_VISITS, _LEAST_VISITS, 40),
    _path_kernels,
    _cost,
)
def dijkstra(
    csgraph: Any,
    directed: Any = True,
    indices: Any = None,
    return_predecessors: Any = False,
    unweighted: Any = False,
    limit: Any = math.inf,
    min_only: Any = False,
) -> Any:
    if not limit >= 0:
        raise Declined("`limit` is negative or NaN")
    rows, is_traced = _rows(csgraph, directed), bool(return_predecessors)
    origins = _origins(indices, rows.shape[0])
    searcher = paths.Searcher(rows, bool(directed), not unweighted)
    if min_only:
        tables = searcher.from_nearest(origins, float(limit), is_traced)
    else:
        tables = searcher.from_each(origins, float(limit), is_traced)
        tables = tuple(each.reshape(*origins.shape, each.shape[1]) for each in tables)
    return tables if is_traced else tables[0]


def _looks_sparse(csgraph: Any) -> bool:
    """SciPy's test for Dijkstra's method against that of Floyd and Warshall."""
    edges = csgraph.nnz if issparse(csgraph) else np.count_nonzero(csgraph[np.isfinite(csgraph)])
    return bool(edges < csgraph.shape[0] ** 2 / 4)


@serves(
    "shortest_path",
    [f"{_PACKAGE}:shortest_path"],
    Gain(_visits_of_shortest_path, _LEAST_VISITS, _LEAST_VISITS, 40),
    _kernels_of_shortest_path,
    _cost,
)
def shortest_path(
    csgraph: Any,
    method: Any = "auto",
    directed: Any = True,
    return_predecessors: Any = False,
    unweighted: Any = False,
    overwrite: Any = False,
    indices: Any = None,
) -> Any:
    _require_usual(csgraph)
    if method != "D" and not (method == "auto" and (indices is not None or _looks_sparse(csgraph))):
        raise Declined("another method than Dijkstra's")
    # An entry may be negative, and so call for Johnson's method, though the sum of its cell is not.
    if issparse(csgraph) and (csgraph.format, csgraph.dtype) != ("csr", np.float64):
        listed = csgraph if csgraph.format in COMPRESSED else csgraph.tocoo()
        if (listed.data < 0).any():
            raise Declined("a weight is negative")
    return dijkstra(csgraph, directed, indices, return_predecessors, unweighted)


@serves(
    "connected_components",
    [f"{_PACKAGE}:connected_components"],
    Gain(_edges_and_vertices, PLAIN, PLAIN, 15),
    lambda csgraph, *_, **__: catalog.forms("weak components", index=_index_of(csgraph)),
    _cost,
)
def connected_components(
    csgraph: Any, directed: Any = True, connection: Any = "weak", return_labels: Any = True
) -> Any:
    if connection != "weak" and (directed or connection != "strong"):
        raise Declined("strong components")
    _require_usual(csgraph)
    is_compressed = issparse(csgraph) and csgraph.format in COMPRESSED
    rows = rows_of(csgraph) if is_compressed else _rows(csgraph, False)
    if max(rows.nnz, rows.shape[0]) > np.iinfo(np.int32).max:
        raise Declined("a very large graph")
    labels = components.weak_components(rows)
    count = int(labels.max()) + 1
    return (count, labels) if return_labels else count
