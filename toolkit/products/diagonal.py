"""The plan for a product of two sparse matrices of which one is diagonal: a plain scaling."""

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.products.diagonal_scaling import scale_by_diagonal
from tensorsmith.kernels.status import BROKEN, DUPLICATES, NAN_SEEN, ZERO_SEEN
from tensorsmith.sparse import elementwise, reduce
from tensorsmith.sparse.arrays import mostly_unused, new_compressed
from tensorsmith.sparse.formats.csr import Csr


def may_be_diagonal(matrix: Csr) -> bool:
    """A free test by the size and the last entry, which rules out nearly all other matrices."""
    if not 0 < matrix.nnz <= matrix.shape[0] == matrix.shape[1]:
        return False
    last = matrix.indices.item(-1)
    return bool(0 <= last < matrix.shape[0] and matrix.indptr.item(last) == matrix.nnz - 1)


def _factors(matrix: Csr, other: Csr, may_have_gaps: bool) -> Array | None:
    """The diagonal of a matrix that has nothing else, and that does not dwarf the other."""
    size = matrix.shape[0]
    if not may_be_diagonal(matrix) or mostly_unused(size, other.nnz):
        return None
    if matrix.nnz < size and not may_have_gaps:
        return None
    values, is_all = reduce.diagonal(matrix, 0)
    return values if is_all else None


def scaled(a: Csr, b: Csr, index: DType, drop_zeros: bool) -> Csr | None:
    """As `spgemm`, or None where the product is more than a scaling.

    A gap in the diagonal is taken as a zero, so that needs `drop_zeros`.
    """
    for diagonal, matrix, by_row in (a, b, True), (b, a, False):
        factors = _factors(diagonal, matrix, may_have_gaps=drop_zeros)
        if factors is None:
            continue
        indptr, indices, data = new_compressed(matrix.shape, matrix.nnz, factors.dtype, index)
        source = *matrix.arrays(), matrix.shape[1], factors, by_row
        status = scale_by_diagonal(threads.split(matrix.work), *source, indices, data)
        if status & BROKEN:
            matrix.refuse()
        # Unlike a zero, a gap makes no NaN of an infinity.
        if status & DUPLICATES or (status & NAN_SEEN and diagonal.nnz < len(factors)):
            return None
        indptr[:] = matrix.indptr
        product = Csr(matrix.shape, indptr, indices, data)
        return elementwise.drop_zeros(product) if drop_zeros and status & ZERO_SEEN else product
    return None
