"""Erosion and dilation of masks."""

import numpy as np

from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.windows.arrays import Padding, as_mask
from tensorsmith.windows.components import Components, connects
from tensorsmith.windows.grid import Window
from tensorsmith.windows.selection import MAXIMUM, MINIMUM, select_in_window

# SciPy's later rounds visit only what has changed, so it wins in the end.
_MOST_ROUNDS, _MOST_MASKED_ROUNDS = 50, 12


def erode_or_dilate(
    x: Array,
    dilates: bool,
    structure: Array,
    window: Window,
    border: bool,
    rounds: int,
    mask: Array | None,
) -> Array:
    """A new array of bool. Only pixels in the mask change. Rounds below 1 go on until none does."""
    is_centred = (
        window.befores == (1,) * x.ndim and connects(structure) and structure[window.befores]
    )
    spreads = rounds < 1 and dilates and is_centred
    if not spreads and not 1 <= rounds <= (_MOST_ROUNDS if mask is None else _MOST_MASKED_ROUNDS):
        raise UnsuitableError("too many iterations")
    x, mask = as_mask(x), None if mask is None else as_mask(mask)
    rank, padding = MAXIMUM if dilates else MINIMUM, Padding("constant", float(border))
    for _ in range(max(rounds, 1)):
        new = np.empty_like(x)
        select_in_window(x, rank, structure, window, padding, new)
        if mask is not None:
            new ^= x
            new &= mask
            new ^= x
        x = new
    if spreads:
        Components(np.ones_like(x) if mask is None else x | mask, structure).spread(x)
    return x.view(bool)
