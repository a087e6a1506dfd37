"""A dense product by tiles that are summed in registers, from packed copies of its operands.

A unit of work is one block of the result. Packing gives every stride the same inner loop, and
widens the values to the dtype of the sums. Each sum takes its terms in order, as NumPy's does.
"""

from typing import Any

from tensorsmith.kernels.dense import stack_table as at
from tensorsmith.kernels.dense.stack_table import matrix_starts
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Region, SumsOut, ValuesOut, Words
from tensorsmith.kernels.simd import (
    add_outer,
    clear,
    items_of,
    load,
    load_rows,
    load_strided,
    resized,
    store,
    store_rows,
    window,
)
from tensorsmith.kernels.status import OK

TILE_ROWS = 6
_RUN = 8


@helper
def _copy(source: Any, place: Any, rows: int, columns: int, dest: Any, pitch: int) -> None:
    """`place` is the block's start in the source, and the steps of its rows and columns."""
    start, row_step, step = place
    for row in range(rows):
        origin, to, column = start + row * row_step, row * pitch, 0
        while step == 1 and column + _RUN <= columns:
            store(dest, to + column, resized(load(source, origin + column, _RUN), dest))
            column += _RUN
        while column + _RUN <= columns:
            run = load_strided(source, origin + column * step, step, _RUN)
            store(dest, to + column, resized(run, dest))
            column += _RUN
        for _ in range(_RUN - 1):
            if column == columns:
                break
            dest[to + column] = resized(source[origin + column * step], dest)
            column += 1


@helper
def _all_true(sums: Any, rows: int, columns: int, pitch: int) -> bool:
    for row in range(rows):
        found = True
        for column in range(columns):
            found &= sums[row * pitch + column] != 0
        if not found:
            return False
    return True


@kernel
def multiply_by_tiles(
    task: int,
    a_region: Region,
    b_region: Region,
    y: ValuesOut,
    table: Words,
    workspace: SumsOut,
    block_rows: int,
    block_columns: int,
    depth: int,
    is_bool: bool,
    lanes: Constant,
) -> int:
    """A block is whole tiles of `lanes` columns, and takes `depth` of the inner axis at a time.

    A slot's workspace holds a panel of b, the block's sums, and the block's rows of a.
    """
    chunk, chunks, slot = my_share(task)
    (a, a_origin), (b, b_origin) = items_of(a_region, y), items_of(b_region, y)
    height, inner, width = table[at.HEIGHT], table[at.INNER], table[at.WIDTH]
    a_row, a_column = table[at.A_ROW], table[at.A_COLUMN]
    b_row, b_column = table[at.B_ROW], table[at.B_COLUMN]
    sizes = depth * lanes, block_rows * block_columns, block_rows * depth
    own = slot * ((sizes[0] + sizes[1] + sizes[2]) // lanes + 2) * lanes
    panel, sums = window(workspace, own, sizes[0]), window(workspace, own + sizes[0], sizes[1])
    packed = window(workspace, own + sizes[0] + sizes[1], sizes[2])
    down, across = (height - 1) // block_rows + 1, (width - 1) // block_columns + 1
    first, last = even_share(table[at.COUNT] * down * across, chunk, chunks)
    for unit in range(first, last):
        number = unit // (down * across)
        top, left = unit // across % down * block_rows, unit % across * block_columns
        rows, columns = min(block_rows, height - top), min(block_columns, width - left)
        in_a, in_b = matrix_starts(table, number)
        in_a, in_b = a_origin + in_a + top * a_row, b_origin + in_b + left * b_column
        clear(sums)
        for done in range(0, inner, depth):
            if is_bool and done and _all_true(sums, rows, columns, block_columns):
                break
            terms = min(depth, inner - done)
            _copy(a, (in_a + done * a_column, a_row, a_column), rows, terms, packed, depth)
            for column in range(0, columns, lanes):
                place = in_b + done * b_row + column * b_column, b_row, b_column
                _copy(b, place, terms, min(lanes, columns - column), panel, lanes)
                for row in range(0, rows, TILE_ROWS):
                    corner = row * block_columns + column
                    tile = load_rows(sums, corner, block_columns, TILE_ROWS, lanes)
                    for term in range(terms):
                        factors = load(panel, term * lanes, lanes)
                        tile = add_outer(tile, packed, row * depth + term, depth, factors)
                    store_rows(sums, corner, block_columns, tile)
        block = window(y, (number * height + top) * width + left, (rows - 1) * width + columns)
        _copy(sums, (0, block_columns, 1), rows, columns, block, width)
    return OK
