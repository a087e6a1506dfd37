"""Connected components."""

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.graphs.components import join_along_edges, number_components
from tensorsmith.kernels.runtime import threads
from tensorsmith.sparse.arrays import INT32
from tensorsmith.sparse.formats.csr import Csr


def weak_components(graph: Csr) -> Array:
    """Each vertex's label, for under 2^31 of them. Every entry is an edge, in both directions."""
    size = graph.shape[0]
    # Merging another forest costs about what three edges for each vertex do.
    parts = min(threads.team_size(2 * graph.work), max(1, graph.nnz // (3 * size)))
    forests, labels = memory.allocate((parts, size), INT32), memory.allocate((size,), INT32)
    if join_along_edges(threads.job(parts, parts), graph.indptr, graph.indices, forests):
        graph.refuse()
    number_components(forests, labels)
    return labels
