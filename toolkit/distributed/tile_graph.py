"""The Dask graph of `map_tiles`, in which each chunk of a result is a block of whole tiles."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import dask.array
from dask.array.chunk import getitem
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from tensorsmith.core.checks import Array, Shape, movable_array
from tensorsmith.distributed.tile_labels import numbering_tasks
from tensorsmith.distributed.tile_tasks import Tasks
from tensorsmith.tiling.boxes import common, shape_of, shifted, touching
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis
from tensorsmith.tiling.mapping.reading import stretches_for


def blocks_for(axis: HaloAxis, chunks: Shape) -> list[range]:
    """The tiles of each chunk: the chunks as they are if they are whole tiles, or else about so."""
    edges = sorted(set(itertools.accumulate(chunks, initial=0)))[:-1]
    if any(edge % axis.tile for edge in edges):
        size = max(axis.halo // axis.tile + 1, round(max(chunks) / axis.tile))
        firsts = list(range(0, axis.tiles, size))
    else:
        firsts = [edge // axis.tile for edge in edges if edge < axis.length]
    return list(itertools.starmap(range, itertools.pairwise([*firsts, axis.tiles])))


def chunks_of(axes: Sequence[HaloAxis], blocks: list[list[range]], form: Form) -> tuple[Shape, ...]:
    cores = [[axis.core(b[0], b[-1]) for b in own] for axis, own in zip(axes, blocks, strict=True)]
    tiled = [tuple(core.stop - core.start for core in own) for own in cores]
    return form.arranged(tiled, [(extent,) for extent in form.untiled])


def _piece(key: tuple[slice, ...], chunk: object) -> Array:
    """A piece of a chunk. Dask's `getitem` copies a small one, so that the chunk can be freed."""
    array = movable_array(chunk, "a chunk")
    piece: Array = getitem(array, (*key, ...))
    if piece.shape != shape_of(key):
        raise ValueError(f"a chunk has shape {array.shape}, unlike what its Dask array says")
    return piece


class Graph:
    def __init__(self, tasks: Tasks, arrays: list[Any], blocks: list[list[range]]) -> None:
        """`arrays` have the same chunks on their tiled axes, and one on each other axis."""
        self._tasks, self._mapping = tasks, tasks.mapping
        self._arrays, self._blocks = arrays, blocks
        self._name = f"map_tiles-{tokenize(tasks, arrays, blocks)}"
        self._chunks = [
            list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(own, initial=0))))
            for own in (arrays[0].chunks[axis] for axis in self._mapping.grid.tiled)
        ]
        self._layer: dict[Any, Any] = {}
        for index in self._indices():
            self._add_block(index)

    def _indices(self) -> list[Shape]:
        return list(itertools.product(*[range(len(own)) for own in self._blocks]))

    def _block(self, index: Shape) -> list[range]:
        return [own[k] for own, k in zip(self._blocks, index, strict=True)]

    def _add_pieces(self, index: Shape) -> tuple[list[list[slice]], list[list[Any]]]:
        """Cut what a block reads from the chunks, where they are. Return its stretches and keys."""
        cuts = [
            [
                (k, common(chunks[k], stretch))
                for stretch in stretches
                for k in touching(chunks, stretch)
                if chunks[k].start < chunks[k].stop
            ]
            for chunks, stretches in zip(
                self._chunks, stretches_for(self._mapping, self._block(index)), strict=True
            )
        ]
        keys: list[list[Any]] = [[] for _ in self._arrays]
        for number, piece in enumerate(itertools.product(*cuts)):
            box = [
                shifted(span, own[k].start)
                for own, (k, span) in zip(self._chunks, piece, strict=True)
            ]
            for which, (array, given) in enumerate(
                zip(self._arrays, self._mapping.inputs, strict=True)
            ):
                form, key = given.form, (f"piece-{self._name}", *index, which, number)
                chunk = array.name, *form.arranged([k for k, _ in piece], [0] * len(form.untiled))
                within = form.arranged(box, [slice(0, extent) for extent in form.untiled])
                self._layer[key] = functools.partial(_piece, within), chunk
                keys[which].append(key)
        return [[span for _, span in own] for own in cuts], keys

    def _neighbours(self, index: Shape) -> list[Shape]:
        """The blocks that this one's results reach into, and whose results reach into it."""
        nearby = []
        for number, (own, k) in enumerate(zip(self._blocks, index, strict=True)):
            reach = max(each.reach_in_tiles(number, 1) for each in self._mapping.outputs)
            nearby.append(touching(own, slice(own[k].start - reach, own[k].stop + reach)))
        return list(itertools.product(*nearby))

    def _add_block(self, index: Shape) -> None:
        tasks, block, neighbours = self._tasks, self._block(index), self._neighbours(index)
        (stretches, pieces), key = self._add_pieces(index), (self._name, *index)
        if neighbours == [index]:
            self._layer[key] = functools.partial(tasks.run_and_stitch, block, stretches), pieces
            return
        run, share = (f"run-{self._name}", *index), f"share-{self._name}"
        blocks = list(map(self._block, neighbours))
        self._layer[run] = functools.partial(tasks.run_and_share, block, blocks, stretches), pieces
        for number, neighbour in enumerate(neighbours):
            self._layer[share, *index, *neighbour] = operator.itemgetter(number), run
        shares = [(share, *neighbour, *index) for neighbour in neighbours]
        self._layer[key] = functools.partial(tasks.stitch, block), shares

    def results(self) -> list[Any]:
        common_part = HighLevelGraph.from_collections(self._name, self._layer, self._arrays)
        results = []
        for number, (output, form) in enumerate(
            zip(self._mapping.outputs, self._tasks.forms, strict=True)
        ):
            name, zeros = f"output{number}-{self._name}", [0] * len(form.untiled)
            form = output.merge.merged(form)
            layer: dict[Any, Any] = {}
            tasks = {at: (operator.itemgetter(number), (self._name, *at)) for at in self._indices()}
            if output.merge.name == "labels":
                layer, tasks = numbering_tasks(name, output.axes, form, tasks)
            layer |= {(name, *form.arranged(at, zeros)): task for at, task in tasks.items()}
            graph = HighLevelGraph(
                {**common_part.layers, name: layer},
                {**common_part.dependencies, name: {self._name}},
            )
            chunks = chunks_of(output.axes, self._blocks, form)
            results.append(dask.array.Array(graph, name, chunks, dtype=form.dtype))
        return results
