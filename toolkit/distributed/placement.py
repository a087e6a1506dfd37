"""The blocks of a matrix on a cluster's workers, kept there through the loss of any worker."""

import contextlib
import itertools
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

import numpy as np
from distributed import wait

from tensorsmith.copying.engine import copy_into
from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.distributed.blocks import extent_of, multiply
from tensorsmith.distributed.sources import Source, is_direct, send

Result = TypeVar("Result")

_ATTEMPTS, _PAUSE_SECONDS, _POLL_SECONDS, _NO_WORKER_SECONDS = 8, 0.05, 5, 60
# A smaller vector travels inside its task, which saves a round trip.
_INLINE_BYTES = 1 << 16
# How Dask tells of scattered data that is gone, or of a worker that cannot be reached.
_LOSSES = CancelledError, OSError
_FAILED = "cancelled", "error"


class NoWorkersError(TimeoutError):
    """A cluster stayed without workers."""


def workers_of(client: Any) -> list[str]:
    if not (addresses := client.nthreads()):
        try:
            client.wait_for_workers(1, timeout=_NO_WORKER_SECONDS)
        except TimeoutError:
            raise NoWorkersError(
                f"the cluster has had no worker for {_NO_WORKER_SECONDS} s"
            ) from None
        addresses = client.nthreads()
    return sorted(addresses)


class Placement:
    def __init__(self, client: Any, sources: Sequence[Source], options: dict[str, Any]) -> None:
        self._client, self._sources, self._options = client, list(sources), options
        self._futures: list[Any] = [None] * len(sources)
        self._lock, self._addresses = threading.Lock(), list[str]()
        try:
            self.extents = self._despite_losses(
                lambda _: self._gather(
                    [client.submit(extent_of, each, pure=False) for each in self._futures]
                )
            )
            for source, extent in zip(sources, self.extents, strict=True):
                if extent.columns != self.extents[0].columns:
                    raise ValueError(
                        f"{source.name} has {extent.columns} columns, "
                        f"but {sources[0].name} has {self.extents[0].columns}"
                    )
        except BaseException:
            self.close()
            raise
        self._tops = [0, *itertools.accumulate(extent.rows for extent in self.extents)]
        self.shape = self._tops[-1], self.extents[0].columns
        self.dtype = np.result_type(*{extent.dtype for extent in self.extents})

    def close(self) -> None:
        with self._lock:
            futures, self._futures, self._sources = self._futures, [], []
        for future in futures:
            if future is not None:
                future.release()

    def _finish(self, futures: list[Any]) -> None:
        """Wait for futures, but fail if no worker is left, where Dask would wait for ever."""
        while True:
            try:
                wait(futures, timeout=_POLL_SECONDS)
                return
            except TimeoutError:
                workers_of(self._client)

    def _gather(self, futures: list[Any]) -> list[Any]:
        self._finish(futures)
        return list(self._client.gather(futures, direct=is_direct(self._client)))

    def _remake(self, holders: dict[str, Sequence[str]]) -> None:
        """Start on the blocks that no worker has and Dask cannot make, where the fewest are."""
        load = Counter(held[0] for held in holders.values() if held)
        for number, (source, future) in enumerate(zip(self._sources, self._futures, strict=True)):
            is_missing = future is None or not holders.get(future.key)
            if is_missing and (future is None or source.is_scattered or future.status in _FAILED):
                address = min(self._addresses, key=load.__getitem__)
                load[address] += 1
                arguments = address, self._options, self._addresses
                self._futures[number] = source.submit(self._client, *arguments)

    def _restore(self) -> dict[str, list[int]]:
        """See that every block exists, and return the numbers of those on each worker."""
        with self._lock:
            if not self._sources:
                raise ValueError("the distributed operator is closed")
            self._addresses = workers_of(self._client)
            made = [
                future for future in self._futures if future is not None and not future.cancelled()
            ]
            holders = self._client.who_has(made) if made else {}
            if sum(map(bool, holders.values())) < len(self._sources):
                self._remake(holders)
                self._finish(self._futures)
                for future in self._futures:
                    if future.status == "error":
                        future.result()
                holders = self._client.who_has(self._futures)
            groups = defaultdict(list)
            for number, future in enumerate(self._futures):
                if not (held := holders.get(future.key)):
                    raise CancelledError(f"{self._sources[number].name} was lost")
                groups[min(held)].append(number)
            return groups

    def _despite_losses(self, step: Callable[[dict[str, list[int]]], Result]) -> Result:
        attempt = 0
        while True:
            attempt += 1
            try:
                return step(self._restore())
            except _LOSSES as error:
                # Trying again brings back neither a file nor a cluster with no workers.
                is_final = getattr(error, "filename", None) or isinstance(error, NoWorkersError)
                if is_final or attempt == _ATTEMPTS:
                    raise
                time.sleep(_PAUSE_SECONDS * 2**attempt)

    def multiply(self, x: Array, transpose: bool) -> Array:
        """The matrix or its transpose times `x`, which has the result's dtype."""
        return self._despite_losses(lambda groups: self._multiply(groups, x, transpose))

    def _submit(self, address: str, numbers: list[int], part: Array, transpose: bool) -> Any:
        blocks = [self._futures[number] for number in numbers]
        extents = [self.extents[number] for number in numbers]
        with contextlib.ExitStack() as releases:
            given: Any = part
            if part.nbytes > _INLINE_BYTES:
                given = send(self._client, part, address)
                releases.callback(given.release)
            arguments = blocks, extents, given, transpose, self._addresses
            where = {"workers": [address], "allow_other_workers": True}
            return self._client.submit(multiply, *arguments, pure=False, **where)

    def _multiply(self, groups: dict[str, list[int]], x: Array, transpose: bool) -> Array:
        y = memory.allocate((self.shape[transpose], *x.shape[1:]), x.dtype, zeroed=transpose)
        # The traceback of a loss would otherwise keep the vectors on the workers.
        with contextlib.ExitStack() as releases:
            tasks = []
            for address, numbers in groups.items():
                extents = [self.extents[number] for number in numbers]
                rows = [slice(self._tops[number], self._tops[number + 1]) for number in numbers]
                columns = [slice(min(e.left for e in extents), max(e.right for e in extents))]
                first, *more = (x[place] for place in (rows if transpose else columns))
                part = np.concatenate([first, *more]) if more else np.ascontiguousarray(first)
                task = self._submit(address, numbers, part, transpose)
                releases.callback(task.release)
                tasks.append((task, columns if transpose else rows))
            # One worker's answer at a time, so that the client never holds them all.
            for task, places in tasks:
                for place, part in zip(places, *self._gather([task]), strict=True):
                    if transpose:
                        y[place] += part
                    else:
                        copy_into(y[place], part)
        return y
