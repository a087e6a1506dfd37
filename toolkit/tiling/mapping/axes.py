"""Which axes of an input or a result are the tiled ones."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from tensorsmith.core.checks import Array, DType, Shape

Entry = TypeVar("Entry")


class Form(NamedTuple):
    """An array apart from the extents of its tiled axes."""

    # Its axes, the tiled ones first.
    order: Shape
    untiled: Shape
    dtype: DType

    @classmethod
    def of(cls, shape: Shape, tiled: Shape, dtype: DType) -> "Form":
        others = [axis for axis in range(len(shape)) if axis not in tiled]
        return cls((*tiled, *others), tuple(shape[axis] for axis in others), dtype)

    @property
    def tiled(self) -> Shape:
        return self.order[: len(self.order) - len(self.untiled)]

    def arranged(self, tiled: Sequence[Entry], untiled: Sequence[Entry]) -> tuple[Entry, ...]:
        """An entry for each axis, in the array's own order."""
        entries = dict(zip(self.order, (*tiled, *untiled), strict=True))
        return tuple([entries[axis] for axis in range(len(entries))])

    def shape(self, extents: Shape) -> Shape:
        return self.arranged(extents, self.untiled)

    def tiled_first(self, array: Array) -> Array:
        return array.transpose(self.order)

    def own_order(self, array: Array) -> Array:
        """Undoes `tiled_first`."""
        return array.transpose(self.arranged(range(len(self.order)), ()))


def _in_order(shape: Shape, extents: Shape, first: int) -> Iterator[Shape]:
    remaining = iter(shape[first:])
    if not extents:
        yield ()
    elif all(extent in remaining for extent in extents):
        for axis in range(first, len(shape)):
            if shape[axis] == extents[0]:
                yield from ((axis, *rest) for rest in _in_order(shape, extents[1:], axis + 1))


def axes_with(extents: Shape, shape: Shape, known: Shape | None) -> list[Shape]:
    """Axes of `shape` that have `extents`: the `known` ones, or up to two choices in order."""
    if known is None:
        return list(itertools.islice(_in_order(shape, extents, 0), 2))
    if not all(-len(shape) <= axis < len(shape) for axis in known):
        return []
    axes = tuple(axis % len(shape) for axis in known)
    fits = len(set(axes)) == len(axes) and tuple(shape[axis] for axis in axes) == extents
    return [axes] if fits else []
