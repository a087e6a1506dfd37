"""Changes to an array's axes that move no data."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.broadcast.dimension import Values
from tensorsmith.broadcast.shapes import (
    Size,
    SymbolicShape,
    as_shape,
    evaluated,
    never_equal,
    product,
    shown,
)
from tensorsmith.core.checks import MAX_RANK, Array, movable_array, one_of, whole_number
from tensorsmith.core.indexing import view_of


@dataclass(frozen=True, repr=False)
class AxisOp:
    """One of tract's axis changes, made by `add`, `remove`, `move` or `reshape`.

    All but a move replace the sizes `old`, from `axis` on, with `new`.

    >>> change = AxisOp.reshape(1, ("H*8",), ("H", 8))
    >>> change.change_shape((2, "8*H")), change(np.zeros((2, 24)), {"H": 3}).shape
    ((2, dim('H'), 8), (2, 3, 8))
    """

    kind: str
    axis: int
    destination: int = 0
    old: SymbolicShape = ()
    new: SymbolicShape = ()

    def __post_init__(self) -> None:
        one_of(self.kind, "kind", ("add", "remove", "move", "reshape"))
        for name in ("axis", "destination"):
            vars(self)[name] = whole_number(getattr(self, name), name, 0, MAX_RANK)
        vars(self).update(old=as_shape(self.old, "old"), new=as_shape(self.new, "new"))
        if product(self.old) != product(self.new):
            raise ValueError(f"{shown(self.old)} and {shown(self.new)} differ in their products")

    @classmethod
    def add(cls, axis: int) -> "AxisOp":
        """Insert an axis of size 1."""
        return cls("add", axis, new=(1,))

    @classmethod
    def remove(cls, axis: int) -> "AxisOp":
        """Remove an axis of size 1."""
        return cls("remove", axis, old=(1,))

    @classmethod
    def move(cls, axis: int, destination: int) -> "AxisOp":
        """Take an axis out and put it back elsewhere, as `numpy.moveaxis` does."""
        return cls("move", axis, destination)

    @classmethod
    def reshape(cls, axis: int, old: Any, new: Any) -> "AxisOp":
        """Replace the run of sizes `old` that starts at `axis` with `new`, of equal product."""
        return cls("reshape", axis, old=old, new=new)

    def inverse(self) -> "AxisOp":
        if self.kind == "move":
            return AxisOp.move(self.destination, self.axis)
        kind = {"add": "remove", "remove": "add"}.get(self.kind, self.kind)
        return AxisOp(kind, self.axis, old=self.new, new=self.old)

    def change_shape(self, shape: object) -> SymbolicShape:
        """The shape after the change. It is an error if the change surely does not fit."""
        given = as_shape(shape)
        sizes = list(given)
        moving = self.kind == "move"
        if (max(self.axis, self.destination) + 1 if moving else self.axis + len(self.old)) > len(
            sizes
        ):
            raise ValueError(f"{self!r} needs more axes than shape {shown(given)} has")
        if moving:
            sizes.insert(self.destination, sizes.pop(self.axis))
        for axis, size in enumerate(self.old, self.axis):
            if never_equal(size, sizes[axis]):
                raise ValueError(f"{self!r} needs size {size} on axis {axis} of {shown(given)}")
        sizes[self.axis : self.axis + len(self.old)] = self.new
        return as_shape(sizes)

    def __call__(self, x: object, values: Values | None = None) -> Array:
        """The changed array, which is a view wherever NumPy's `reshape` gives one."""
        array = movable_array(x, "x")
        bound = replace(self, old=evaluated(self.old, values), new=evaluated(self.new, values))
        shape = tuple(map(int, bound.change_shape(array.shape)))
        if self.kind == "move":
            return np.moveaxis(array, self.axis, self.destination)
        return array.reshape(shape)

    def __repr__(self) -> str:
        more = {"move": f", {self.destination}", "reshape": f", {self.old}, {self.new}"}
        return f"AxisOp.{self.kind}({self.axis}{more.get(self.kind, '')})"


class InputSlice(NamedTuple):
    """The part of an input that a slice of the output needs."""

    axis: int
    start: Size
    end: Size

    def __call__(self, x: object, values: Values | None = None) -> Array:
        """A view of that part. An axis that turns out to have size 1 is stretched, so it stays."""
        array = movable_array(x, "x")
        start, end = evaluated((self.start, self.end), values)
        if self.axis < array.ndim and array.shape[self.axis] == 1:
            return array
        if self.axis >= array.ndim or not start <= end <= array.shape[self.axis]:
            raise ValueError(f"{start} to {end} on axis {self.axis} is outside shape {array.shape}")
        return view_of(array, [*[slice(None)] * self.axis, slice(start, end)])
