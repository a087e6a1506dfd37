"""From the lines of an edge list to its graph's matrix."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.pipeline import in_order
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.readers.edge_list import doubts
from tensorsmith.readers.edge_list.layout import Layout, read_layout
from tensorsmith.readers.edge_list.table import (
    BadLineError,
    Edges,
    edges_in,
    refuse_comment_like_an_edge,
)
from tensorsmith.readers.kinds import UnknownKindError
from tensorsmith.readers.lines import Lines, quote
from tensorsmith.readers.request import Labelled, Request
from tensorsmith.sparse.arrays import index_dtype
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr

# Long enough that starting pandas' parser, which takes the GIL, does not show.
_BLOCK_BYTES = 1 << 22
# What an edge is yet to take: in one array with all the others, and in CSR.
_BYTES_AN_EDGE = 48
# With `labels`, a larger id is taken for a key, and gets no row for each number below it.
_LARGEST_PLAIN_ID = 100_000_000
# So that a row and a column fit one integer.
_MOST_NODES = 2**32


def _blocks_of_edges(lines: Lines, layout: Layout) -> list[Edges]:
    parse, first_line = functools.partial(edges_in, layout=layout), lines.number
    parsed = in_order(parse, lines.blocks(_BLOCK_BYTES), thread_count.current(), "read")
    parts, count = [], 0
    try:
        for part in parsed:
            parts.append(part)
            count += len(part.sources)
            memory.require(count * _BYTES_AN_EDGE, f"a list of {count:,} edges or more")
    except BadLineError as error:
        # Without one good edge, it may be no edge list at all.
        kind = UnknownKindError if error.number == first_line else ValueError
        raise kind(str(error)) from None
    finally:
        parsed.close()
    return parts


def _column(parts: Sequence[Edges], name: str, default: object) -> Array | None:
    columns = [getattr(part, name) for part in parts]
    if all(column is None for column in columns):
        return None
    return np.concatenate(
        [
            np.full(len(part.sources), default) if column is None else column
            for part, column in zip(parts, columns, strict=True)
        ]
    )


def _joined(parts: list[Edges]) -> Edges:
    names = None
    if own := [part.names for part in parts if part.names is not None]:
        codes, names = import_late("pandas").factorize(np.concatenate(own))
        codes = codes.astype(index_dtype(len(names)))
        tables = np.split(codes, list(itertools.accumulate(map(len, own))))
        parts = [
            part._replace(sources=table[part.sources], targets=table[part.targets])
            for part, table in zip(parts, tables, strict=False)
        ]
    return Edges(
        np.concatenate([part.sources for part in parts]),
        np.concatenate([part.targets for part in parts]),
        _column(parts, "weights", 1.0),
        _column(parts, "is_undirected", False),
        names,
    )


def _numbered(edges: Edges, labels: bool) -> tuple[Edges, int]:
    """The edges between rows, and the number of rows."""
    if edges.names is not None:
        return edges, len(edges.names)
    largest = int(max(edges.sources.max(), edges.targets.max()))
    if labels and largest > _LARGEST_PLAIN_ID:
        ids, rows = np.unique([edges.sources, edges.targets], return_inverse=True)
        return edges._replace(sources=rows[0], targets=rows[1], names=ids.astype(np.int64)), len(
            ids
        )
    too_large = (
        f"the id {largest} is too large to be an index (labels=True gives rows only to the ids "
        "that occur)"
    )
    if largest >= _MOST_NODES:
        raise ValueError(too_large)
    memory.require(2 * largest * index_dtype(largest).itemsize, f"{too_large}: a row for each")
    return edges, largest + 1


def _matrix(size: int, rows: Array, columns: Array, weights: Array) -> Csr:
    index = index_dtype(size, len(rows))
    rows, columns = rows.astype(index, copy=False), columns.astype(index, copy=False)
    return Coo((size, size), rows, columns, weights).to_csr()


def _positions(entries: Coo) -> Array:
    return np.asarray(entries.rows.astype(np.uint64) << 32 | entries.columns.astype(np.uint64))


def _both_ways(listed: Csr, ids: Array | None) -> list[Array]:
    """The rows, columns and weights of each pair in both directions, once."""
    memory.require(listed.nnz * 2 * _BYTES_AN_EDGE, f"mirroring {listed.nnz:,} edges")
    forth, back = Coo.convert(listed), Coo.convert(listed.transpose())
    known, mirrored = _positions(forth), _positions(back)
    at = np.minimum(np.searchsorted(known, mirrored), len(known) - 1)
    is_listed, theirs = known[at] == mirrored, forth.data[at]
    differ = is_listed & (theirs != back.data) & ~(np.isnan(theirs) & np.isnan(back.data))
    if differ.any():
        k = differ.argmax()
        pair = np.array([back.rows[k], back.columns[k]])
        a, b = (pair if ids is None else ids[pair]).tolist()
        raise ValueError(
            f"the graph is undirected, but its edges from {quote(str(a))} to {quote(str(b))} weigh "
            f"{theirs[k]}, and those back {back.data[k]}: directed=True reads them as listed"
        )
    pairs = zip(forth.arrays(), back.arrays(), strict=True)
    return [np.append(own, mirror[~is_listed]) for own, mirror in pairs]


def _with_mirrors(edges: Edges, weights: Array, size: int, is_undirected: Array) -> Csr:
    arrays = edges.sources, edges.targets, weights
    if is_undirected.all():
        return _matrix(size, *_both_ways(_matrix(size, *arrays), edges.names))
    mirrored = _both_ways(_matrix(size, *(each[is_undirected] for each in arrays)), edges.names)
    return _matrix(size, *map(np.append, mirrored, (each[~is_undirected] for each in arrays)))


def _graph(edges: Edges, size: int, layout: Layout, directed: bool | None) -> Csr:
    weights = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    declared = layout.declared
    if directed is False and declared.is_bipartite:
        raise ValueError("directed is False, but the file's rows and columns are different nodes")
    is_undirected = np.asarray((declared.directed if directed is None else directed) is False)
    if directed is None and edges.is_undirected is not None and edges.is_undirected.any():
        is_undirected = edges.is_undirected
    if is_undirected.any():
        return _with_mirrors(edges, weights, size, is_undirected)
    matrix = _matrix(size, edges.sources, edges.targets, weights)
    if directed is None and declared.hint:
        pairs = zip(matrix.arrays(), matrix.transpose().arrays(), strict=True)
        if not all(itertools.starmap(np.array_equal, pairs)):
            raise ValueError(
                f"the comment {quote(declared.hint)} leaves open whether the graph is undirected: "
                "give directed=False to mirror its edges, or directed=True"
            )
    return matrix


def read_edge_list(lines: Lines, request: Request) -> Csr | Labelled:
    request.refuse_name("an edge list")
    layout = read_layout(lines, request.columns)
    for comment in layout.comments:
        refuse_comment_like_an_edge(comment, layout)
    edges = _joined(_blocks_of_edges(lines, layout))
    if not edges.sources.size:
        raise UnknownKindError("its lines hold separators, but no edge")
    if request.columns is None:
        doubts.refuse_second_readings(edges, layout)
    edges, size = _numbered(edges, request.labels)
    matrix = _graph(edges, size, layout, request.directed)
    if not request.labels:
        return matrix
    return Labelled(matrix, np.arange(size) if edges.names is None else edges.names)
