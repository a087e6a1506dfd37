"""Vertices by a small whole key, with the newest first among equals."""

from typing import Any, NamedTuple

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import window


class Buckets(NamedTuple):
    """Rings of links. The vertices come first, and then a head for each key."""

    after: Any
    before: Any
    vertices: int


@helper
def empty_buckets(room: Any, vertices: int, keys: int) -> Buckets:
    """Set up empty buckets in the first `2 * (vertices + keys)` items of `room`."""
    after, rest = carve(room, vertices + keys)
    before = window(rest, 0, vertices + keys)
    for head in range(vertices, vertices + keys):
        after[head] = before[head] = head
    return Buckets(after, before, vertices)


@helper
def insert(buckets: Any, vertex: int, key: int) -> None:
    head = buckets.vertices + key
    second = buckets.after[head]
    buckets.after[vertex], buckets.before[vertex] = second, head
    buckets.after[head] = buckets.before[second] = vertex


@helper
def remove(buckets: Any, vertex: int) -> None:
    earlier, later = buckets.before[vertex], buckets.after[vertex]
    buckets.after[earlier], buckets.before[later] = later, earlier


@helper
def least_key(buckets: Any, key: int) -> int:
    """The first from `key` on that has a vertex, or else the number of keys."""
    head = buckets.vertices + key
    while head < buckets.after.size and buckets.after[head] == head:
        head += 1
    return int(head - buckets.vertices)


@helper
def pop(buckets: Any, key: int) -> int:
    vertex: int = buckets.after[buckets.vertices + key]
    remove(buckets, vertex)
    return vertex
