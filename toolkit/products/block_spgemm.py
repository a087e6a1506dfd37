"""The plan for a product of two BSR matrices."""

from tensorsmith.core.checks import DType
from tensorsmith.products.spgemm import multiply_sound, spgemm
from tensorsmith.sparse.arrays import INT32, mostly_unused
from tensorsmith.sparse.formats.bsr import Bsr
from tensorsmith.sparse.formats.csr import one_index_width

# Each shape of block is compiled apart, with its loops unrolled.
LARGEST_BLOCK = 8


def has_small_blocks(a: Bsr, b: Bsr) -> bool:
    """Whether `block_spgemm` takes them."""
    sizes_fit = a.block[1] == b.block[0] and max(*a.block, *b.block) <= LARGEST_BLOCK
    return sizes_fit and not mostly_unused(b.grid.shape[1], b.nnz)


def block_spgemm(a: Bsr, b: Bsr, index: DType = INT32, drop_zeros: bool = False) -> Bsr:
    """As `spgemm`, a block at a time. As in SciPy, only blocks of one value are ever dropped."""
    left, right = one_index_width(a.grid.with_data(a.data), b.grid.with_data(b.data))
    if a.block == b.block == (1, 1):
        left, right = (each.with_data(each.data.reshape(-1)) for each in (left, right))
        product = spgemm(left, right, index, drop_zeros)
    else:
        left.check()
        right.check()
        product = multiply_sound(left, right, index)
    blocks = product.data.reshape(-1, a.block[0], b.block[1])
    return Bsr((a.shape[0], b.shape[1]), product.with_data(product.indices), blocks)
