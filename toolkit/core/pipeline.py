"""Running a function over a stream of items on threads, with few items under way at once."""

import collections
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tensorsmith.core import events

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, name: str
) -> Generator[Result, None, None]:
    """As `map`. Unlike `Executor.map`, it takes only two items ahead for each worker.

    Close the generator, so that its threads end with an error of the caller's too.
    """
    if workers == 1:
        # Not `map`, which would take a StopIteration from the function for the end.
        yield from (function(item) for item in items)
        return
    started = collections.deque[Future[Result]]()
    pool = ThreadPoolExecutor(workers, name, events.join_operation)
    try:
        for item in items:
            started.append(pool.submit(function, item))
            while started and (len(started) >= 2 * workers or started[0].done()):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
