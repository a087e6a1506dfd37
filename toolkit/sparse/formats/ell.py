"""ELL: every row padded to the longest, in their own order. It runs on sliced ELL's kernels."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.sparse.formats.sell import Sell


class Ell(Sell):
    __slots__ = ()

    name = "ell"
    sorts_rows = False

    @classmethod
    def room_of_slices(cls, steps: Array) -> Array:
        return np.full_like(steps, steps.max(initial=0))
