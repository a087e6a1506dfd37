"""What runs on the workers for `map_tiles`: the tiles of one chunk, and stitching one chunk.

With a weighted merge these are two tasks. The first hands each neighbour its share of the results,
so that no tile runs twice.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.distributed.tile_labels import LabelledChunk
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.tiling.boxes import Box, common, corner_of, shape_of, shifted
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import places_in
from tensorsmith.tiling.mapping.options import Mapping, Output
from tensorsmith.tiling.mapping.reading import Reader
from tensorsmith.tiling.mapping.results import Results
from tensorsmith.tiling.mapping.running import Runner
from tensorsmith.tiling.mapping.sources import Mosaic
from tensorsmith.tiling.mapping.stitch import Stitcher
from tensorsmith.tiling.mapping.writing import ArrayWriter

# A tile's place, and for each output the part of its result that lies in one chunk.
Share = tuple[Shape, list[Array]]


def _box(output: Output, block: Sequence[range]) -> list[slice]:
    return [axis.core(tiles[0], tiles[-1]) for axis, tiles in zip(output.axes, block, strict=True)]


def _cut(output: Output, place: Shape, result: Array, box: Box) -> Array:
    if output.merge.name == "labels":  # which are joined by their halos
        return result
    spans = [axis.span(index) for axis, index in zip(output.axes, place, strict=True)]
    shared = [slice(each.start, max(each.start, each.stop)) for each in map(common, spans, box)]
    return view_of(result, map(shifted, shared, corner_of(spans)))


def _alike(pieces: list[Array]) -> list[Array]:
    """The pieces in one dtype, since Dask does not hold its chunks to one."""
    if len(dtypes := {piece.dtype for piece in pieces}) == 1:
        return pieces
    return [piece.astype(np.result_type(*dtypes), copy=False) for piece in pieces]


@dataclass(frozen=True)
class Tasks:
    """A `block` has the tiles of one chunk on each axis."""

    mapping: Mapping
    forms: list[Form]

    def _results(
        self, block: Sequence[range], stretches: list[list[slice]], pieces: list[list[Array]]
    ) -> Iterator[Share]:
        mapping, corners = self.mapping, list(map(corner_of, itertools.product(*stretches)))
        readers, bounds = [], [slice(own[0].start, own[-1].stop) for own in stretches]
        for given, own in zip(mapping.inputs, pieces, strict=True):
            by_corner = dict(zip(corners, map(given.form.tiled_first, _alike(own)), strict=True))
            readers.append(Reader(mapping, given, Mosaic(stretches, by_corner), bounds))
        results = Results(mapping, self.forms)
        for batch, stacks in Runner(mapping, readers, results).run(places_in(block)):
            for slot, tile in enumerate(batch):
                yield tile.place, [stack[slot, ...] for stack in stacks]

    def _share(self, place: Shape, results: list[Array], block: Sequence[range]) -> list[Array]:
        pairs = zip(self.mapping.outputs, results, strict=True)
        return [_cut(output, place, result, _box(output, block)) for output, result in pairs]

    def _stitched(self, block: Sequence[range], shares: Iterable[Share]) -> list[Any]:
        """An array for each output, or a `LabelledChunk`."""
        chunks, stitchers = list[Any](), list[Stitcher | LabelledChunk]()
        for output, form in zip(self.mapping.outputs, self.forms, strict=True):
            output.merge.check_dtype(form.dtype)
            box = _box(output, block)
            if output.merge.name == "labels":
                chunks.append(LabelledChunk(output.axes, output.merge.merged(form), box))
                stitchers.append(chunks[-1])
                continue
            chunk = memory.allocate(form.shape(shape_of(box)), form.dtype)
            chunks.append(chunk)
            stitchers.append(
                Stitcher(ArrayWriter(chunk, form).write, output.axes, output.merge, box)
            )
        for place, parts in shares:
            for stitcher, part in zip(stitchers, parts, strict=True):
                stitcher.add(place, part)
        return chunks

    # Dask already runs a task on each core.
    @thread_count.using(1)
    def run_and_stitch(
        self, block: Sequence[range], stretches: list[list[slice]], pieces: list[list[Array]]
    ) -> list[Array]:
        results = self._results(block, stretches, pieces)
        return self._stitched(block, ((at, self._share(at, each, block)) for at, each in results))

    @thread_count.using(1)
    def run_and_share(
        self,
        block: Sequence[range],
        neighbours: Sequence[Sequence[range]],
        stretches: list[list[slice]],
        pieces: list[list[Array]],
    ) -> list[list[Share]]:
        """Run a block's tiles, and give each of `neighbours` the parts that reach into it.

        The block itself is among its neighbours.
        """
        shares: list[list[Share]] = [[] for _ in neighbours]
        for place, results in self._results(block, stretches, pieces):
            for own, neighbour in zip(shares, neighbours, strict=True):
                parts = self._share(place, results, neighbour)
                if any(part.size for part in parts):
                    own.append((place, [part.copy("K") for part in parts]))
        return shares

    @thread_count.using(1)
    def stitch(self, block: Sequence[range], shares: list[list[Share]]) -> list[Array]:
        return self._stitched(block, sorted(itertools.chain(*shares), key=lambda share: share[0]))
