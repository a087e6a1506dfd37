"""The shape of a tensor: its extents, what its axes mean, and how its rows are padded."""

import math
import reprlib
from collections.abc import Iterator

from tensorsmith.core.checks import (
    MAX_SIZE,
    Shape,
    is_integer,
    whole_number,
    whole_numbers,
)
from tensorsmith.core.indexing import ravel, unravel

SPATIAL = "DHWT"
# SMAUG's label for a tensor whose axes have no meaning.
_UNLABELLED = "X"


class Index(tuple[int, ...]):
    """A tuple of coordinates that prints as `( 1 2 3 )`."""

    __slots__ = ()

    def __str__(self) -> str:
        return f"( {''.join(f'{coordinate} ' for coordinate in self)})"


def aligned(extent: int, alignment: int) -> int:
    return extent + -extent % (alignment or 1)


def checked_format(data_format: object, rank: int | None) -> str | None:
    """A letter for each axis, or None where `data_format` gives the axes no meaning."""
    if data_format is None:
        return None
    if not isinstance(data_format, str):
        raise TypeError(f"data_format is {reprlib.repr(data_format)}, expected text such as 'NHWC'")
    if data_format == _UNLABELLED:
        return None
    if len(set(data_format) & set("NC" + SPATIAL)) != len(data_format):
        raise ValueError(
            f"data_format is {reprlib.repr(data_format)}, expected different letters from "
            "N (batch), C (channel) and D, H, W, T (spatial)"
        )
    if rank is not None and len(data_format) != rank:
        raise ValueError(f"data_format {data_format!r} does not name each of {rank} axes")
    return data_format


def spatial_axes(letters: str) -> Shape:
    return tuple(axis for axis, letter in enumerate(letters) if letter not in "NC")


class TensorShape:
    """Extents, a letter for each axis, and the multiple that the last axis is stored in.

    Two shapes are equal when their extents and formats are, whatever their alignments.

    >>> shape = TensorShape((2, 3, 5), alignment=8)
    >>> print(shape, shape.size, shape.storage_size, shape.offset((1, 2, 3)))
    (2, 3, 5) 30 48 43
    """

    __slots__ = ("_alignment", "_data_format", "_dims")

    def __init__(self, dims: object, *, data_format: str | None = None, alignment: int = 0) -> None:
        self._dims = whole_numbers((dims,) if is_integer(dims) else extents_of(dims), "shape", 0)
        checked_format(data_format, len(self._dims))
        self._data_format = data_format
        self._alignment = whole_number(alignment, "alignment", 0, MAX_SIZE)
        if math.prod(filter(None, self.storage_dims)) > MAX_SIZE:
            raise ValueError(f"shape {self.storage_dims} has more than {MAX_SIZE} elements")

    @property
    def dims(self) -> Shape:
        return self._dims

    @property
    def data_format(self) -> str | None:
        return self._data_format

    @property
    def alignment(self) -> int:
        """The last axis is stored rounded up to a multiple of this. Zero means no rounding."""
        return self._alignment

    @property
    def size(self) -> int:
        return math.prod(self._dims)

    @property
    def storage_dims(self) -> Shape:
        """The extents with padding."""
        return self._dims[:-1] + tuple(aligned(last, self._alignment) for last in self._dims[-1:])

    @property
    def storage_size(self) -> int:
        return math.prod(self.storage_dims)

    def offset(self, index: object) -> int:
        """Where in the storage the element at `index` is."""
        coordinates = whole_numbers(index, "index", 0, len(self))
        if any(at >= extent for at, extent in zip(coordinates, self._dims, strict=True)):
            raise ValueError(f"index {tuple(coordinates)} is outside shape {self._dims}")
        return ravel(coordinates, self.storage_dims)

    def indices(self) -> Iterator[Index]:
        """Every index in row-major order. Each is a tuple that prints as `( 1 2 3 )`."""
        return (Index(unravel(position, self._dims)) for position in range(self.size))

    def __len__(self) -> int:
        return len(self._dims)

    def __iter__(self) -> Iterator[int]:
        return iter(self._dims)

    def __getitem__(self, axis: int) -> int:
        return self._dims[axis]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorShape):
            return NotImplemented
        return (self._dims, self._data_format) == (other._dims, other._data_format)

    def __hash__(self) -> int:
        return hash((self._dims, self._data_format))

    def __str__(self) -> str:
        return f"({', '.join(map(str, self._dims))})"

    def __repr__(self) -> str:
        options = f"data_format={self._data_format!r}, alignment={self._alignment}"
        return f"TensorShape({self._dims}, {options})"


def extents_of(shape: object) -> object:
    return shape.dims if isinstance(shape, TensorShape) else shape


def agreed_format(rank: int | None, *formats: object) -> str | None:
    """The one format among those of a call's arguments."""
    given = {checked_format(each, rank) for each in formats} - {None}
    if len(given) > 1:
        raise ValueError(f"the data formats {sorted(map(str, given))} disagree")
    return given.pop() if given else None
