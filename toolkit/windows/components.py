"""Connected components of a mask of two or three dimensions."""

import math

import numpy as np

from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.windows import runs
from tensorsmith.windows.arrays import filling

_PIXELS_IN_A_UNIT = 4


def connects(structure: Array) -> bool:
    """Whether a structure says which neighbours are connected."""
    return structure.shape in ((3, 3), (3, 3, 3)) and np.array_equal(structure, np.flip(structure))


def _links_of(cube: Array) -> Array:
    is_joined, steps = cube[1, 1, 0], np.argwhere(cube) - 1
    earlier = [step for step in steps.tolist() if step[:2] < [0, 0]]
    links = [(z, y, x, bool(x and is_joined and cube[z + 1, y + 1, 1])) for z, y, x in earlier]
    return np.array(links, np.int64).reshape(-1, runs.LINK)


class Components:
    """`count` is how many there are."""

    def __init__(self, mask: Array, structure: Array) -> None:
        """`mask` is bytes in C order, and `structure` one that `connects`."""
        if mask.size >= 2**31 - 2:
            raise UnsuitableError("over 2^31 pixels")
        cube = (
            structure if structure.ndim == 3 else np.pad(structure[None], [(1, 1), (0, 0), (0, 0)])
        )
        self._is_joined = bool(cube[1, 1, 0])
        self._words, self._work = math.ceil(mask.shape[-1] / 64), mask.size // _PIXELS_IN_A_UNIT
        self._bits, counts = self._packed(mask)
        self._ends = np.cumsum(counts, out=counts)
        self._groups = np.empty(self._ends[-1], np.int32)

        parts = min(threads.team_size(self._work), len(self._bits) // self._words)
        rows = self._bits, self._ends, mask.shape[-2], self._words, _links_of(cube), self._is_joined
        runs.join_runs(threads.job(parts, parts), *rows, parts, self._groups)
        if parts > 1:
            runs.join_runs(threads.ALONE, *rows, parts, self._groups)
        self.count = runs.number_groups(self._groups)

    def _packed(self, mask: Array) -> tuple[Array, Array]:
        width = mask.shape[-1]
        bits = np.empty(mask.size // width * self._words, np.int64)
        counts = np.empty(len(bits), np.int32)
        runs.pack_rows(threads.split(self._work // 8), mask, width, self._is_joined, bits, counts)
        return bits, counts

    def _paint(self, colours: Array, out: Array) -> None:
        rows = self._bits, self._ends, out.shape[-1], self._is_joined
        with filling(out, self._bits) as target:
            runs.paint_runs(threads.split(self._work), *rows, colours, target)

    def label(self, out: Array) -> None:
        """Number them from 1, in the order of their first pixels."""
        self._paint(self._groups, out)

    def spread(self, seeds: Array) -> None:
        """Turn some pixels of the mask into the whole components that they are in."""
        marks, packed = np.zeros(self.count + 1, np.int32), self._packed(seeds)[0]
        rows = self._bits, self._ends, packed, self._words, self._is_joined
        runs.mark_seeded(*rows, self._groups, marks)
        self._paint(marks.take(self._groups), seeds)
