"""Connected components, whatever the direction of the edges, by `dense/union_find.py`."""

from tensorsmith.kernels.dense.union_find import join, root_of
from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, IntsOut
from tensorsmith.kernels.simd import checked, checked_end, window
from tensorsmith.kernels.status import OK


@kernel
def join_along_edges(task: int, indptr: Indices, indices: Indices, forests: IntsOut) -> int:
    """Each chunk makes a forest of its own, from its share of the edges, which it checks."""
    chunk, chunks, _ = my_share(task)
    size = indptr.size - 1
    parents = window(forests, chunk * size, size)
    for vertex in range(size):
        parents[vertex] = vertex
    first, last = rows_of_chunk(indptr, chunk, chunks)
    for vertex in range(first, last):
        start, root = indptr[vertex], root_of(parents, vertex)
        for edge in range(start, checked_end(indptr[vertex + 1], start, indices.size)):
            neighbour = checked(indices[edge], size)
            # Most edges lead into the same group, and then close to its root.
            if parents[parents[neighbour]] != root:
                other = root_of(parents, neighbour)
                parents[max(root, other)] = parents[neighbour] = min(root, other)
                root = min(root, other)
    return OK


@kernel
def number_components(forests: IntsOut, labels: IntsOut) -> int:
    """Merge the chunks' forests, and number the components by their lowest vertices."""
    size, count = labels.size, 0
    parents = window(forests, 0, size)
    for start in range(size, forests.size, size):
        for vertex in range(size):
            parent = forests[start + vertex]
            if parents[parent] != parents[vertex]:
                join(parents, vertex, parent)
    for vertex in range(size):
        if parents[vertex] == vertex:
            labels[vertex], count = count, count + 1
        else:
            labels[vertex] = labels[parents[vertex]]
    return OK
