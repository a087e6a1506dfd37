"""Noting each tile's objects and their links to its neighbours', and numbering them at the end.

A *key* is a tile's number and one of its labels in one integer.
"""

import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType, Shape
from tensorsmith.core.indexing import ravel, view_of
from tensorsmith.kernels.dense.union_find import join_pairs
from tensorsmith.tiling.boxes import Box, common, corner_of, shape_of, shifted
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis
from tensorsmith.tiling.mapping.labels.agreement import LABEL_BITS, same_objects
from tensorsmith.tiling.mapping.labels.runs import Runs, run_starts

_NOWHERE = np.iinfo(np.int64).max
# The earlier of two tiles, and the axis on which the other follows it.
Seam = tuple[Shape, int]


def _first_key(axes: Sequence[HaloAxis], place: Shape) -> int:
    return ravel(place, tuple([axis.tiles for axis in axes])) << LABEL_BITS


def _after(place: Shape, axis: int, step: int = 1) -> Shape:
    return (*place[:axis], place[axis] + step, *place[axis + 1 :])


def _within(box: Iterable[slice], outer: Box) -> list[slice]:
    return list(map(shifted, box, corner_of(outer)))


def _small_labels(result: Array, largest: int) -> Array:
    """The same objects with labels of at most `largest`, if there are no more of them."""
    if result.size and result.dtype.kind == "i" and (least := result.min()) < 0:
        raise ValueError(f"fn returned the label {least}, expected 0 for the background or more")
    if not result.size or result.max() <= largest:
        return result
    distinct, ranks = np.unique(result, return_inverse=True)
    return np.asarray(ranks + (distinct[0] != 0))


class Census:
    """Results have their tiled axes first. Only overlaps that wait for a neighbour are held."""

    def __init__(self, axes: Sequence[HaloAxis], form: Form, dtype: DType) -> None:
        """The tiles' own labels must fit `dtype` until they are replaced."""
        self._axes, self._form, self._largest = axes, form, np.iinfo(dtype).max
        self._shape = form.shape(tuple([axis.length for axis in axes]))
        self.waiting: dict[Seam, Runs] = {}
        # Each key that is in the result and its first place there; and keys of one object.
        self.sightings, self.links = array.array("q"), array.array("q")

    def _span(self, place: Shape) -> list[slice]:
        return list(map(HaloAxis.span, self._axes, place))

    def _core(self, place: Shape) -> list[slice]:
        return list(map(HaloAxis.core, self._axes, place, place))

    def _overlap(self, seam: Seam) -> list[slice]:
        shared = map(common, self._span(seam[0]), self._span(_after(*seam)))
        return list(map(common, shared, [slice(0, axis.length) for axis in self._axes]))

    def add(self, place: Shape, result: Array) -> tuple[Box, Array]:
        """Where the tile without its halo goes, and the labels that stand in for its ids."""
        labels = _small_labels(result, min(result.size, self._largest, (1 << LABEL_BITS) - 1))
        span, core = self._span(place), self._core(place)
        for number, axis in enumerate(self._axes):
            for seam in (_after(place, number, -1), number), (place, number):
                if 0 <= seam[0][number] < axis.tiles - 1:
                    overlap = view_of(labels, _within(self._overlap(seam), span))
                    if (other := self.waiting.pop(seam, None)) is None:
                        self.waiting[seam] = Runs.of(overlap)
                    else:
                        pair = overlap, other.expanded()
                        self.link(seam, *(pair if seam[0] == place else pair[::-1]))
        own = view_of(labels, _within(core, span))
        self._note_objects(place, core, own)
        return core, own

    def link(self, seam: Seam, earlier: Array, later: Array) -> None:
        (place, number), overlap = seam, self._overlap(seam)
        # One element to each side, and one beyond the corners, so as to see diagonal neighbours.
        around = [slice(span.start - 1, span.stop + 1) for span in self._core(place)]
        around[number] = slice(around[number].stop - 2, around[number].stop)
        if earlier.any() and later.any():
            pairs = same_objects(earlier, later, _within(map(common, around, overlap), overlap))
            firsts = [_first_key(self._axes, each) for each in (place, _after(*seam))]
            self.links.frombytes((np.column_stack(pairs) + firsts).tobytes())

    def _note_objects(self, place: Shape, core: Box, labels: Array) -> None:
        form = self._form
        flat = form.own_order(labels).ravel()
        starts = run_starts(flat)
        values = flat[starts].astype(np.intp)
        firsts = np.full(values.max(initial=0) + 1, _NOWHERE)
        np.minimum.at(firsts, values, starts)
        if (present := np.flatnonzero(firsts[1:] != _NOWHERE) + 1).size:
            corner = form.arranged(corner_of(core), [0] * len(form.untiled))
            index = np.unravel_index(firsts[present], form.shape(shape_of(core)))
            in_whole = np.ravel_multi_index(tuple(map(np.add, index, corner)), self._shape)
            keys = present + _first_key(self._axes, place)
            self.sightings.frombytes(np.column_stack([keys, in_whole]).tobytes())


class Numbering(NamedTuple):
    """The id of each key that is in the result. The keys are sorted."""

    keys: Array
    ids: Array

    @classmethod
    def of(cls, sightings: Array, links: Array, dtype: DType) -> "Numbering":
        """Objects count from 1, in the order in which a scan of the whole result meets them."""
        keys, places = sightings.reshape(-1, 2).T
        # Each group's root is then the member that is met first. Those only in a halo come last.
        keys = keys[np.argsort(places)]
        members = np.append(keys, np.setdiff1d(links, keys))
        order = np.argsort(members)
        roots = np.arange(len(members), dtype=np.int64)
        join_pairs(order[np.searchsorted(members, links, sorter=order)], roots)
        counted = np.cumsum(roots[: len(keys)] == np.arange(len(keys)))
        if len(keys) and counted[-1] > np.iinfo(dtype).max:
            raise ValueError(f"there are {counted[-1]:,} objects, more than {dtype} can number")
        order = order[order < len(keys)]
        return cls(keys[order], counted[roots[order]].astype(dtype))

    def _of_tile(self, axes: Sequence[HaloAxis], place: Shape) -> slice:
        first = _first_key(axes, place)
        return slice(*np.searchsorted(self.keys, [first, first + (1 << LABEL_BITS)]))

    def table(self, axes: Sequence[HaloAxis], place: Shape) -> Array:
        """The id of each of a tile's labels."""
        own = self._of_tile(axes, place)
        labels = self.keys[own] - _first_key(axes, place)
        table = np.zeros(labels.max(initial=0) + 1, self.ids.dtype)
        table[labels] = self.ids[own]
        return table
