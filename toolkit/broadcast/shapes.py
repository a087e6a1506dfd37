"""Shapes whose sizes are integers or dimensions, and the rules that broadcast them."""

import math
from typing import Any

from tensorsmith.broadcast import forms
from tensorsmith.broadcast.dimension import Dim, Values, by_name, dim, form_from
from tensorsmith.core.checks import MAX_SIZE, Shape, as_tuple, is_integer

Size = int | Dim
SymbolicShape = tuple[Size, ...]


def shown(shape: SymbolicShape) -> str:
    return f"({', '.join(map(str, shape))}{',' if len(shape) == 1 else ''})"


def as_size(value: object, name: str) -> Size:
    """A dimension, or a plain int where it is constant."""
    if type(value) is int and abs(value) <= MAX_SIZE:
        return value
    form = form_from(value, name)
    return Dim(form) if form.symbols else form.offset


def as_shape(shape: object, name: str = "shape") -> SymbolicShape:
    """A shape from integers, text and dimensions, or from just one."""
    lone = not isinstance(shape, tuple) and (isinstance(shape, str | Dim) or is_integer(shape))
    if hasattr(shape, "dims"):
        shape = shape.dims
    entries = (shape,) if lone else as_tuple(shape, name)
    sizes = tuple([as_size(entry, f"a size in {name}") for entry in entries])
    for axis, size in enumerate(sizes):
        if isinstance(size, int) and not 0 <= size <= MAX_SIZE:
            problem = "negative" if size < 0 else "too large"
            raise ValueError(f"axis {axis} of {name} {shown(sizes)} is {size}, which is {problem}")
    return sizes


def _explained(shape: SymbolicShape, values: Values | None, each: Any) -> SymbolicShape:
    given, sizes = by_name(values), []
    for axis, size in enumerate(shape):
        try:
            sizes.append(size if isinstance(size, int) else as_size(each(size, given), "a size"))
            if isinstance(sizes[-1], int) and not 0 <= sizes[-1] <= MAX_SIZE:
                used = {name: given[name] for name in sorted(dim(size).symbols & given.keys())}
                problem = "negative" if sizes[-1] < 0 else "too large"
                raise ValueError(f"size {sizes[-1]} with {used} is {problem}")
        except ValueError as error:
            raise ValueError(f"{error}, on axis {axis} of shape {shown(shape)}") from None
    return tuple(sizes)


def substituted(shape: SymbolicShape, values: Values | None) -> SymbolicShape:
    return _explained(shape, values, Dim.substitute)


def evaluated(shape: SymbolicShape, values: Values | None) -> Shape:
    return tuple(map(int, _explained(shape, values, Dim.eval)))


def product(shape: SymbolicShape) -> Size:
    return as_size(math.prod(map(dim, shape), start=dim(1)), "the product")


def never_equal(left: Size, right: Size) -> bool:
    if isinstance(left, int) and isinstance(right, int):
        return left != right
    return forms.never_equal(form_from(left, "a size"), form_from(right, "a size"))


def both_ways(left: Size, right: Size) -> Size | None:
    """The size that two broadcast to, or None where they surely clash."""
    if left == right or right == 1:
        return left
    if left == 1:
        return right
    if never_equal(left, right) and never_equal(left, 1) and never_equal(right, 1):
        return None
    try:
        return Dim(forms.call("broadcast", [form_from(size, "a size") for size in (left, right)]))
    except forms.ClashError:
        return None


def padded(shape: SymbolicShape, rank: int) -> SymbolicShape:
    return (1,) * (rank - len(shape)) + shape


def check_one_way(source: SymbolicShape, target: SymbolicShape) -> None:
    """Raise if no values let `source` stretch to `target`."""
    start = "cannot broadcast shape {} to {}"
    if len(source) > len(target):
        raise ValueError(f"{start.format(shown(source), shown(target))}, which has fewer axes")
    for axis, (size, wanted) in enumerate(zip(padded(source, len(target)), target, strict=True)):
        if never_equal(size, 1) and never_equal(size, wanted):
            raise ValueError(
                f"{start.format(shown(source), shown(target))}: on axis {axis} of the latter, "
                f"{size} is neither 1 nor {wanted}"
            )


def broadcast_shapes(*shapes: object) -> SymbolicShape:
    """Return the shape that all broadcast to. Sizes may be integers, text or dimensions.

    Two sizes that may or may not agree give `broadcast(a, b)`, which is checked once it has values.

    >>> broadcast_shapes(("B", 1, 8), ("T", 1)), broadcast_shapes(["N"], [3])
    ((dim('B'), dim('T'), 8), (dim('broadcast(N,3)'),))
    """
    given = [as_shape(shape) for shape in shapes]
    rank = max(map(len, given), default=0)
    result: list[Size] = [1] * rank
    for number, shape in enumerate(given):
        for axis, size in enumerate(shape, rank - len(shape)):
            if (joint := both_ways(result[axis], size)) is None:
                earlier = (
                    each
                    for each in given[:number]
                    if both_ways(padded(each, rank)[axis], size) is None
                )
                other = next(earlier, tuple(result))
                raise ValueError(
                    f"cannot broadcast shapes {shown(other)} and {shown(shape)}: on axis {axis} of "
                    f"the result, {padded(other, rank)[axis]} and {size} differ and neither is 1"
                )
            result[axis] = joint
    return tuple(result)
