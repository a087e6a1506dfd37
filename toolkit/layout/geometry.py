"""The fields of an XLA layout, and all that follows from them: sizes, offsets and text."""

import functools
import itertools
import math
import reprlib
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Self, cast

from tensorsmith.core.checks import (
    MAX_SIZE,
    Shape,
    as_tuple,
    one_of,
    whole_number,
    whole_numbers,
)
from tensorsmith.layout.element_types import BITS, NOT_ARRAYS
from tensorsmith.layout.shape_text import MAX_TILES
from tensorsmith.layout.tiles import Tile, reach, tiled_bounds, tiled_offset

_MOST_ORDERS = 100_000


def _commas(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def checked_tile(tile: object) -> Tile:
    entries = as_tuple(tile, "a tile")
    if not entries or entries[-1] == "*":
        raise ValueError(f"tile ({_commas(entries)}) must end with a size")
    name = f"a size in tile ({_commas(entries)})"
    return tuple("*" if size == "*" else whole_number(size, name, 1, MAX_SIZE) for size in entries)


@dataclass(frozen=True, repr=False)
class Geometry:
    """The part of `Layout` that its tables and messages are made from."""

    element_type: str
    dims: tuple[int | None, ...] = ()
    _: KW_ONLY
    # By default the last dimension is the most minor.
    minor_to_major: Shape = cast(Shape, None)
    tiles: tuple[Tile, ...] = ()
    dynamic: tuple[bool, ...] = ()
    tail_alignment: int = 1
    element_size_in_bits: int = 0
    memory_space: int = 0
    index_type: str = ""
    pointer_type: str = ""
    splits: tuple[tuple[int, Shape], ...] = ()
    metadata_prefix_bytes: int = 0
    elements: tuple[Self, ...] = ()
    # What each dimension means, where that is known. It is no part of the text.
    semantics: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        one_of(self.element_type, "element_type", (*BITS, *NOT_ARRAYS))
        dims = as_tuple(self.dims, "dims")
        known = iter(whole_numbers([size for size in dims if size is not None], "dims", 0))
        dims, rank = tuple(None if size is None else next(known) for size in dims), len(dims)
        order = range(rank)[::-1] if self.minor_to_major is None else self.minor_to_major
        order = whole_numbers(order, "minor_to_major", 0)
        if sorted(order) != list(range(rank)):
            raise ValueError(
                f"order {{{_commas(order)}}} does not name each of {rank} dimensions once"
            )
        flags = zip(dims, self.dynamic or (False,) * rank, strict=True)
        vars(self).update(
            dims=dims,
            minor_to_major=order,
            tiles=tuple(map(checked_tile, as_tuple(self.tiles, "tiles"))),
            dynamic=tuple(size is None or bool(flag) for size, flag in flags),
            tail_alignment=whole_number(self.tail_alignment, "the alignment L", 1),
            element_size_in_bits=whole_number(self.element_size_in_bits, "the bits E", 0),
            elements=tuple(self.elements),
        )
        if not all(isinstance(element, Geometry) for element in self.elements):
            raise TypeError(f"elements is {reprlib.repr(self.elements)}, expected layouts")
        if len(self.tiles) > MAX_TILES:
            raise ValueError(f"there are {len(self.tiles)} tiles, more than {MAX_TILES}")
        if self.element_type in NOT_ARRAYS and (dims or self._attributes()):
            raise ValueError(f"a {self.element_type} has no dimensions and no layout")
        if any(dimension >= rank for dimension, _ in self.splits):
            raise ValueError(f"a split names a dimension that is not among {rank}")
        if (self.nbytes or 0) > MAX_SIZE:
            raise ValueError(f"the array has more than {MAX_SIZE} bytes")

    @property
    def leaves(self) -> tuple[Self, ...]:
        """All that are no tuples, in order."""
        if self.element_type != "tuple":
            return (self,)
        return tuple(leaf for element in self.elements for leaf in element.leaves)

    @functools.cached_property
    def size(self) -> int | None:
        """The number of elements. Here and below, None means unbounded."""
        if self.element_type in NOT_ARRAYS:
            return self._sum("size")
        return None if None in self.dims else math.prod(cast(Shape, self.dims))

    @functools.cached_property
    def padded_elements(self) -> int | None:
        if self.element_type in NOT_ARRAYS:
            return self._sum("padded_elements")
        return None if None in self.dims else self._elements_in(self.minor_to_major)

    @functools.cached_property
    def nbytes(self) -> int | None:
        """The bytes with padding."""
        if self.element_type in NOT_ARRAYS:
            return self._sum("nbytes")
        return self.padded_elements and -(-self.padded_elements * self._bits // 8)

    @functools.cached_property
    def padding_bytes(self) -> int | None:
        """The bytes that tiles and tail alignment add."""
        if self.element_type in NOT_ARRAYS:
            return self._sum("padding_bytes")
        return self.nbytes and self.nbytes + -(self.size or 0) * self._bits // 8

    @property
    def _bits(self) -> int:
        return self.element_size_in_bits or max(8, BITS[self.element_type])

    def _sum(self, name: str) -> int | None:
        parts = [getattr(element, name) for element in self.elements]
        return None if None in parts else sum(parts)

    def _bounds(self, order: Shape | None = None) -> Shape:
        """The physical dimensions, from major to minor."""
        if self.element_type in NOT_ARRAYS or None in self.dims:
            raise ValueError(f"{reprlib.repr(str(self))} is not one array of a bounded size")
        return cast(
            Shape, tuple(self.dims[axis] for axis in reversed(order or self.minor_to_major))
        )

    def _elements_in(self, order: Shape) -> int:
        count = math.prod(tiled_bounds(self._bounds(order), self.tiles))
        return count + -count % self.tail_alignment

    def offset(self, index: object) -> int:
        """Where the element at `index` lies, counted in elements."""
        bounds, logical = self._bounds(), whole_numbers(index, "index", 0, len(self.dims))
        physical = tuple(logical[axis] for axis in reversed(self.minor_to_major))
        if any(at >= bound for at, bound in zip(physical, bounds, strict=True)):
            raise ValueError(f"index {logical} is outside {self}")
        return tiled_offset(physical, bounds, self.tiles)

    def least_padded(self) -> Self:
        """The same array and tiles in the axis order that takes the fewest bytes."""
        self._bounds()
        order, count = self.minor_to_major, min(reach(self.tiles), len(self.dims))
        # Dimensions of one size are alike, so no more of them are tried than the tiles can touch.
        sizes = [self.dims[axis] for axis in order]
        axes = [axis for k, axis in enumerate(order) if sizes[:k].count(sizes[k]) < count]
        if math.perm(len(axes), count) > _MOST_ORDERS:
            raise ValueError(f"{self} has more than {_MOST_ORDERS} axis orders to compare")
        orders = (
            minor + tuple(axis for axis in order if axis not in minor)
            for minor in itertools.permutations(axes, count)
        )
        best = min(orders, key=self._elements_in)
        return self if best == order else replace(self, minor_to_major=best)

    def _attributes(self) -> str:
        parts = {
            "T": ")(".join(map(_commas, self.tiles)),
            "L": self.tail_alignment if self.tail_alignment > 1 else 0,
            "#": self.index_type,
            "*": self.pointer_type,
            "E": self.element_size_in_bits,
            "S": self.memory_space,
            "SC": ")(".join(f"{dimension}:{_commas(places)}" for dimension, places in self.splits),
            "M": self.metadata_prefix_bytes,
        }
        return "".join(f"{letter}({value})" for letter, value in parts.items() if value)

    @functools.cached_property
    def _text(self) -> str:
        if self.element_type == "tuple":
            marks = (f"/*index={k}*/" if k > 0 and k % 5 == 0 else "" for k in itertools.count())
            return f"({', '.join(map('{1}{0}'.format, self.elements, marks))})"
        dims = _commas(
            "?" if size is None else f"{'<=' if is_dynamic else ''}{size}"
            for size, is_dynamic in zip(self.dims, self.dynamic, strict=True)
        )
        layout = f"{_commas(self.minor_to_major)}:{self._attributes()}".removesuffix(":")
        return f"{self.element_type}[{dims}]{f'{{{layout}}}' if layout else ''}"

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Layout.parse({self._text!r})"
