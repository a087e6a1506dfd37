"""The words that describe a product of two stacks of matrices, of any strides, to a kernel.

Steps count elements. The result is C-ordered, so it needs none.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper

COUNT, HEIGHT, INNER, WIDTH, A_ROW, A_COLUMN, B_ROW, B_COLUMN = range(8)
# From here, for one leading axis or more, the last first: its size, and its step in a and in b.
AXES = 8


@helper
def matrix_starts(table: Any, number: int) -> tuple[int, int]:
    """Where the two matrices that give one of the result's lie, from their stacks' origins."""
    in_a = in_b = 0
    axis = AXES
    while axis + 3 < table.size:
        number, index = number // table[axis], number % table[axis]
        in_a, in_b = in_a + index * table[axis + 1], in_b + index * table[axis + 2]
        axis += 3
    return in_a + number * table[axis + 1], in_b + number * table[axis + 2]
