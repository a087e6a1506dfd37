"""Calling `fn` on batches of tiles, on one thread or several, with the results in order."""

import collections
import contextlib
import contextvars
from collections.abc import Generator, Iterable, Iterator, Sequence

from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.pipeline import in_order
from tensorsmith.tiling.mapping.grid import Tile
from tensorsmith.tiling.mapping.options import Mapping
from tensorsmith.tiling.mapping.reading import Reader, StoreReader
from tensorsmith.tiling.mapping.results import Results

Batch = list[Tile]
# How many batches may begin behind one that is not full, before it goes as it is. A tile from a
# store waits with its elements, and any other with only its place.
_PATIENCE, _PATIENCE_WITH_STORES = 1024, 4


def _batches(tiles: Iterable[Tile], size: int, patience: int) -> Iterator[Batch]:
    """Tiles of one shape, in the order of each batch's first.

    So when a batch fails, every tile before its first is done, and a run can go on from there.
    """
    filling: dict[Shape, Batch] = {}
    begun = collections.deque[Batch]()
    for tile in tiles:
        if (batch := filling.get(tile.shape)) is None:
            batch = filling.setdefault(tile.shape, [])
            begun.append(batch)
        batch.append(tile)
        if len(batch) == size:
            del filling[tile.shape]
        while begun and (len(begun[0]) == size or len(begun) > patience):
            if len(batch := begun.popleft()) < size:
                del filling[batch[0].shape]
            yield batch
    yield from begun


class Runner:
    """Only `fn` runs on the workers. Tiles are cut and results checked on the caller's thread."""

    def __init__(self, mapping: Mapping, readers: Sequence[Reader], results: Results) -> None:
        self._mapping, self._readers, self._results = mapping, readers, results
        self._streams = [reader for reader in readers if isinstance(reader, StoreReader)]
        # It holds the caller's `numpy.errstate` and count of threads, which bits may depend on.
        self._context = contextvars.copy_context()

    def run(self, places: Iterable[Shape]) -> Generator[tuple[Batch, list[Array]], None, None]:
        """Each batch, and for each output its tiles' results along a first axis."""
        mapping = self._mapping
        tiles = map(self._visited if self._streams else mapping.grid.tile, places)
        patience = _PATIENCE_WITH_STORES if self._streams else _PATIENCE
        batches = _batches(tiles, mapping.batch_size or 1, patience)
        jobs = ((batch, self._stacks(batch)) for batch in batches)
        with contextlib.closing(in_order(self._work, jobs, mapping.workers, "map_tiles")) as done:
            for batch, results in done:
                yield batch, self._results.checked(batch, results)

    def _visited(self, place: Shape) -> Tile:
        tile = self._mapping.grid.tile(place)
        for reader in self._streams:
            reader.visit(tile)
        return tile

    def _stacks(self, batch: Batch) -> list[Array]:
        count = self._results.slots(batch)
        return [reader.stack(batch, count) for reader in self._readers]

    def _call(self, batch: Batch, stacks: list[Array]) -> list[Array]:
        mapping, is_batched = self._mapping, self._mapping.batch_size is not None
        arguments: list[object] = [stack if is_batched else stack[0, ...] for stack in stacks]
        if mapping.with_position:
            positions = [mapping.grid.position(tile.place) for tile in batch]
            positions += positions[:1] * (len(stacks[0]) - len(batch))
            arguments.append(positions if is_batched else positions[0])
        try:
            return self._results.arrays_of(mapping.fn(*arguments))
        except Exception as error:
            error.add_note(f"while mapping {self._results.name(batch)}")
            self._results.explain_edge(error, batch)
            raise

    def _work(self, job: tuple[Batch, list[Array]]) -> tuple[Batch, list[Array]]:
        if self._mapping.workers == 1:
            return job[0], self._call(*job)
        results = self._context.copy().run(self._call, *job)
        # A model may return a buffer that it fills again on this thread's next call.
        return job[0], [result.copy("K") for result in results]
