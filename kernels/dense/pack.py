"""Repacking columns of a Fortran-ordered matrix in C order."""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.gathers import load_strided
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Items, ItemsOut
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import store

_LANES = 4
_BLOCK_ROWS = 64


@kernel
def pack_columns(task: int, columns: Items, packed: ItemsOut, rows: int, width: int) -> int:
    """packed[row, c] = columns[c, row], in blocks of rows that stay in the first cache."""
    chunk, chunks, _ = my_share(task)
    start, last = rows * chunk // chunks, rows * (chunk + 1) // chunks
    while start < last:
        end = start + _BLOCK_ROWS if start + _BLOCK_ROWS < last else last
        column = 0
        while column + _LANES <= width:
            for row in range(start, end):
                across = load_strided(columns, column * rows + row, rows, _LANES)
                store(packed, row * width + column, across)
            column += _LANES
        while column < width:
            for row in range(start, end):
                packed[row * width + column] = columns[column * rows + row]
            column += 1
        start = end
    return OK
