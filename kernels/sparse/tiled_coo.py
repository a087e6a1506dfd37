"""COO in tiles, for a matrix whose rows reach over more of x than a core's cache holds.

Rows are cut into bands at `bands`, and columns into panels of PANEL. The tiles lie band by band
from `starts`, and an entry's position in its tile is one 32-bit word: the row above the column.
"""

from tensorsmith.kernels.codes import Codes, decode_one
from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    Indices,
    Items,
    ItemsOut,
    Offsets,
    OffsetsOut,
    Values,
    ValuesOut,
    Words,
    WordsOut,
    clear,
    prefetch,
    window,
)
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import multiply_add

_PANEL_BITS = 14
PANEL = 1 << _PANEL_BITS
TALLEST_BAND = 1 << (32 - _PANEL_BITS)
_STREAMS = 4


@kernel
def sort_into_tiles(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Items,
    bands: Words,
    cursors: WordsOut,
    positions: OffsetsOut,
    new_data: ItemsOut,
) -> int:
    """Move each entry to its tile's cursor, or with no `new_data` only count. A chunk is a band."""
    band, chunks, _ = my_share(task)
    panels = cursors.size // chunks
    own = window(cursors, band * panels, panels)
    for row in range(bands[band], bands[band + 1]):
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            place = own[column >> _PANEL_BITS]
            own[column >> _PANEL_BITS] = place + 1
            if new_data.size:
                positions[place] = (row - bands[band]) << _PANEL_BITS | column & (PANEL - 1)
                new_data[place] = data[at]
    return OK


@kernel
def tiles_times_vector(
    task: int,
    bands: Words,
    starts: Words,
    positions: Offsets,
    codes: Codes,
    table: Values,
    x: Values,
    y: ValuesOut,
) -> int:
    """y = A @ x. A chunk is a band."""
    band, chunks, _ = my_share(task)
    panels = (starts.size - 1) // chunks
    sums = window(y, bands[band], bands[band + 1] - bands[band])
    clear(sums)
    for panel in range(panels):
        near = window(x, panel * PANEL, x.size - panel * PANEL)
        at, end = starts[band * panels + panel], starts[band * panels + panel + 1]
        # Entries of one row wait for each other, so several stretches of the tile run at once.
        stretch = (end - at) // _STREAMS
        for step in range(stretch):
            # The next panel of x is fetched in order while this one is read at random.
            prefetch(near, PANEL + (2 * _STREAMS * step & (PANEL - 1)))
            for stream in range(_STREAMS):
                place = at + stream * stretch + step
                row, factor = positions[place] >> _PANEL_BITS, near[positions[place] & (PANEL - 1)]
                sums[row] = multiply_add(sums[row], decode_one(codes, table, place), factor)
        for place in range(at + _STREAMS * stretch, end):
            row, factor = positions[place] >> _PANEL_BITS, near[positions[place] & (PANEL - 1)]
            sums[row] = multiply_add(sums[row], decode_one(codes, table, place), factor)
    return OK
