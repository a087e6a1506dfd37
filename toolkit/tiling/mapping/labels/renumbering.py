"""The second pass of `merge="labels"`, which turns each tile's own labels into the image's ids."""

import contextlib
import itertools
from collections.abc import Callable

import numpy as np

from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.core.pipeline import in_order
from tensorsmith.tiling.boxes import Box, common, corner_of, cut, shifted
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis, places_in
from tensorsmith.tiling.mapping.labels.census import Census, Numbering
from tensorsmith.tiling.mapping.stores import Store


class LabelStitcher:
    """Writes each tile's own labels at first, since an object's id depends on tiles to come."""

    def __init__(
        self,
        write: Callable[[Box, Array], None],
        axes: list[HaloAxis],
        form: Form,
        target: Array | Store,
    ) -> None:
        self._write, self._axes, self._form, self._target = write, axes, form, target
        self._census = Census(axes, form, target.dtype)

    def add(self, place: Shape, result: Array) -> None:
        self._write(*self._census.add(place, result))

    def renumber(self, workers: int) -> None:
        """Replace the labels with ids, once all tiles are written.

        A store is read and written again, in boxes of whole chunks.
        """
        target, form, census = self._target, self._form, self._census
        numbering = Numbering.of(
            np.asarray(census.sightings), np.asarray(census.links), target.dtype
        )
        steps = [axis.tile for axis in self._axes]
        if isinstance(target, Store):
            workers = workers if target.is_thread_safe else 1
            chunks = [target.chunks[axis] for axis in form.tiled] if target.chunks else steps
            steps = [
                chunk * max(1, tile // chunk) for chunk, tile in zip(chunks, steps, strict=True)
            ]

        def renumber_box(box: Box) -> None:
            if not isinstance(target, Store):
                self._replace(view_of(form.tiled_first(target), box), box, numbering)
                return
            labels = target.read(form, box).copy("K")
            self._replace(labels, box, numbering)
            target.write(form, box, form.own_order(labels))

        spans = [
            cut([slice(0, axis.length)], step) for axis, step in zip(self._axes, steps, strict=True)
        ]
        boxes = itertools.product(*spans)
        with contextlib.closing(in_order(renumber_box, boxes, workers, "map_tiles")) as done:
            for _ in done:
                pass

    def _replace(self, labels: Array, box: Box, numbering: Numbering) -> None:
        tiles = [
            range(span.start // axis.tile, -(-span.stop // axis.tile))
            for axis, span in zip(self._axes, box, strict=True)
        ]
        for place in places_in(tiles):
            shared = map(common, map(HaloAxis.core, self._axes, place, place), box)
            part = view_of(labels, map(shifted, shared, corner_of(box)))
            part[...] = numbering.table(self._axes, place).take(part.astype(np.intp))
