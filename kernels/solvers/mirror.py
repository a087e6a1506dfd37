"""Comparing a square matrix with its transpose. Its rows are sorted and free of duplicates."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Reals, Values
from tensorsmith.kernels.simd import copy_items
from tensorsmith.kernels.solvers.numeric.front import magnitude
from tensorsmith.kernels.solvers.ordering.graph import NONE
from tensorsmith.kernels.status import NOT_HERMITIAN, NOT_SYMMETRIC


@kernel
def find_mirrors(
    indptr: Ints, indices: Ints, mirrors: IntsOut, diagonal: IntsOut, cursors: IntsOut
) -> int:
    """Give each entry the place of its mirror image, and each row that of its diagonal, or NONE.

    Returns how many entries have no image.
    """
    copy_items(indptr, cursors)
    pairs = diagonals = 0
    for row in range(diagonal.size):
        diagonal[row] = NONE
        for at in range(indptr[row], indptr[row + 1]):
            column, mirrors[at] = indices[at], NONE
            if column == row:
                diagonal[row] = mirrors[at] = at
                diagonals += 1
            elif column < row:
                image, end = cursors[column], indptr[column + 1]
                while image < end and indices[image] < row:
                    image += 1
                cursors[column] = image
                if image < end and indices[image] == row:
                    mirrors[at], mirrors[image] = image, at
                    pairs += 1
    return int(indices.size - diagonals - 2 * pairs)


@kernel
def compare_mirrors(
    task: int, indptr: Ints, indices: Ints, data: Values, mirrors: Ints, roots: Reals, noise: float
) -> int:
    """Every entry has an image. They may differ by `noise` times their size, or times the product
    of the `roots` of their row and column.
    """
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    status = 0
    for row in range(first, last):
        for at in range(indptr[row], indptr[row + 1]):
            value, image = data[at], data[mirrors[at]]
            if value != image or value.imag != 0:
                allowed = noise * max(magnitude(value), roots[row] * roots[indices[at]])
                status |= NOT_SYMMETRIC * (magnitude(value - image) > allowed)
                status |= NOT_HERMITIAN * (magnitude(value - image.conjugate()) > allowed)
        if status == NOT_SYMMETRIC | NOT_HERMITIAN:
            break
    return status
