"""Copies of all the tiles in one flat array, tile after tile in grid order.

Tiles of one shape are evenly spaced both there and in the tensor. So however many tiles there
are, a few strided copies move them all: one for each combination of the axes' runs.
"""

import itertools
import math
from collections.abc import Sequence

from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.copy_plan import plan_copy
from tensorsmith.core.copying import run_copy
from tensorsmith.tiling.cuts import Cuts
from tensorsmith.tiling.shape import aligned, row_major_strides


class TileStore:
    """Where each tile lies in the flat array, with its last axis padded to `alignment`."""

    def __init__(self, cuts: Sequence[Cuts], alignment: int) -> None:
        self._cuts = cuts
        self._multiples = [alignment * (axis == len(cuts) - 1) for axis in range(len(cuts))]
        totals = tuple(map(Cuts.stored_before, cuts, [c.count for c in cuts], self._multiples))
        self._later = row_major_strides(totals, 1)
        self.size = math.prod(totals)

    def find(self, place: Shape) -> tuple[int, Shape, Shape]:
        """A tile's offset, its padded shape, and how far on the next tile of each axis is."""
        offset, across, stored, steps = 0, 1, [], []
        for cuts, tile, multiple, later in zip(
            self._cuts, place, self._multiples, self._later, strict=True
        ):
            offset += across * cuts.stored_before(tile, multiple) * later
            stored.append(aligned(cuts.extent(tile), multiple))
            across *= stored[-1]
            steps.append(across * later)
        return offset, tuple(stored), tuple(steps)

    def _transfer(self, flat: Array, tensor: Array, *, into_store: bool) -> None:
        itemsize = flat.itemsize
        apart = tuple(c.step * stride for c, stride in zip(self._cuts, tensor.strides, strict=True))
        for runs in itertools.product(*(cuts.runs() for cuts in self._cuts)):
            place = tuple(run.first for run in runs)
            offset, stored, steps = self.find(place)
            in_flat = *(step * itemsize for step in steps), *row_major_strides(stored, itemsize)
            origin = map(Cuts.origin, self._cuts, place)
            corner = sum(at * stride for at, stride in zip(origin, tensor.strides, strict=True))
            extents = [run.extent if into_store else run.kept for run in runs]
            shape, in_tensor = (*(run.tiles for run in runs), *extents), apart + tensor.strides
            if into_store:
                plan = plan_copy(shape, itemsize, in_flat, in_tensor)
                run_copy(plan, flat, tensor, offset * itemsize, corner)
            else:
                plan = plan_copy(shape, itemsize, in_tensor, in_flat)
                run_copy(plan, tensor, flat, corner, offset * itemsize)

    def fill(self, flat: Array, tensor: Array) -> None:
        self._transfer(flat, tensor, into_store=True)

    def write_back(self, tensor: Array, flat: Array) -> None:
        """Where tiles overlap, the later one wins."""
        self._transfer(flat, tensor, into_store=False)
