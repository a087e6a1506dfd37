"""What tiles are cut from: a whole array, or the pieces of one that are at hand."""

import itertools
from typing import NamedTuple

from tensorsmith.copying.engine import copy_into
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.tiling.boxes import Box, common, corner_of, overlapping, shape_of, shifted


class Whole(NamedTuple):
    array: Array

    @property
    def dtype(self) -> DType:
        return self.array.dtype

    def read(self, box: Box) -> Array:
        return view_of(self.array, box)

    def read_into(self, dest: Array, box: Box) -> None:
        copy_into(dest, view_of(self.array, box))


class Mosaic:
    """Sorted `stretches` of each axis, and for each box that they form a piece, by its corner."""

    def __init__(self, stretches: list[list[slice]], pieces: dict[Shape, Array]) -> None:
        self._stretches, self._pieces = stretches, pieces

    def _piece(self, box: Box) -> Array:
        return self._pieces[corner_of(box)]

    def _sample(self) -> Array:
        return self._piece([own[0] for own in self._stretches])

    @property
    def dtype(self) -> DType:
        return self._sample().dtype

    def read(self, box: Box) -> Array:
        sample = self._sample()
        dest = memory.allocate((*shape_of(box), *sample.shape[len(box) :]), sample.dtype)
        self.read_into(dest, box)
        return dest

    def read_into(self, dest: Array, box: Box) -> None:
        for piece in itertools.product(*map(overlapping, self._stretches, box)):
            shared = list(map(common, piece, box))
            values = view_of(self._piece(piece), map(shifted, shared, corner_of(piece)))
            copy_into(view_of(dest, map(shifted, shared, corner_of(box))), values)
