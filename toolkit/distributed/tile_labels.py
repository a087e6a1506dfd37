"""`merge="labels"` on Dask: each chunk waits as runs until all objects have their numbers."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.tiling.boxes import Box, corner_of, shape_of, shifted
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis
from tensorsmith.tiling.mapping.labels.census import Census, Numbering
from tensorsmith.tiling.mapping.labels.runs import Runs


class LabelledChunk:
    """The tiles of one chunk, each with labels of its own."""

    def __init__(self, axes: Sequence[HaloAxis], form: Form, box: Box) -> None:
        """`form` is that of the finished result."""
        self._axes, self._form, self._box = axes, form, box
        self.census = Census(axes, form, form.dtype)
        self._tiles: list[tuple[Shape, Box, Runs]] = []

    def add(self, place: Shape, result: Array) -> None:
        """A tile of another chunk comes only for another output's sake."""
        cores = map(HaloAxis.core, self._axes, place, place)
        if all(
            own.start <= core.start < own.stop for core, own in zip(cores, self._box, strict=True)
        ):
            core, labels = self.census.add(place, result)
            self._tiles.append((place, core, Runs.of(labels)))

    def numbered(self, numbering: Numbering) -> Array:
        form = self._form
        chunk = memory.allocate(form.shape(shape_of(self._box)), form.dtype)
        for place, core, runs in self._tiles:
            ids = numbering.table(self._axes, place)[runs.values]
            within = map(shifted, core, corner_of(self._box))
            view_of(form.tiled_first(chunk), within)[...] = runs._replace(values=ids).expanded()
        return chunk

    def __sizeof__(self) -> int:
        """Dask goes by this size when it spills to disk."""
        held = [*self.census.waiting.values(), *(runs for _, _, runs in self._tiles)]
        return sum(runs.values.nbytes + runs.lengths.nbytes for runs in held)


def _tally(axes: Sequence[HaloAxis], form: Form, own: Census, later: list[Census]) -> list[Array]:
    """A chunk's sightings, and its links within itself and to the chunks after it."""
    across = Census(axes, form, form.dtype)
    for other in later:
        for seam in own.waiting.keys() & other.waiting.keys():
            across.link(seam, own.waiting[seam].expanded(), other.waiting[seam].expanded())
    return [np.asarray(own.sightings), np.append(own.links, across.links)]


def _numbering(form: Form, tallies: list[list[Array]]) -> Numbering:
    sightings, links = map(np.concatenate, zip(*tallies, strict=True))
    return Numbering.of(sightings, links, form.dtype)


def numbering_tasks(
    name: str, axes: Sequence[HaloAxis], form: Form, chunks: dict[Shape, Any]
) -> tuple[dict[Any, Any], dict[Shape, Any]]:
    """The tasks that number the objects, and the task that then finishes each chunk."""
    labelled, census, tally, numbering = (
        f"{step}-{name}" for step in ("labelled", "census", "tally", "numbering")
    )
    layer: dict[Any, Any] = {}
    for index, task in chunks.items():
        later = [(*index[:k], index[k] + 1, *index[k + 1 :]) for k in range(len(index))]
        layer[labelled, *index] = task
        layer[census, *index] = operator.attrgetter("census"), (labelled, *index)
        layer[tally, *index] = (
            functools.partial(_tally, axes, form),
            (census, *index),
            [(census, *each) for each in later if each in chunks],
        )
    layer[numbering] = functools.partial(_numbering, form), [(tally, *index) for index in chunks]
    return layer, {at: (LabelledChunk.numbered, (labelled, *at), numbering) for at in chunks}
