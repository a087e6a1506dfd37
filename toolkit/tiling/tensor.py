"""A named array whose rows may be padded, and how functions take and return one."""

import os
import reprlib
from typing import Any, TextIO

import numpy as np

from tensorsmith.copying.engine import copy_into
from tensorsmith.core import files, memory
from tensorsmith.core.checks import (
    Array,
    DType,
    PathLike,
    Shape,
    as_path,
    movable_array,
    output_array,
    whole_number,
    writable_array,
)
from tensorsmith.core.indexing import unravel
from tensorsmith.tiling.printing import element_formatter, tensor_text
from tensorsmith.tiling.shape import TensorShape


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"name is {reprlib.repr(name)}, expected a str")
    return name


class Tensor:
    """A copy of an array, with a name, a meaning for each axis, and padded rows.

    `np.asarray(tensor)` is a writable view of its elements. `str` gives them all.

    >>> tensor = Tensor(np.arange(6).reshape(2, 3), name="x", data_format="NC", alignment=4)
    >>> tensor.storage
    array([0, 1, 2, 0, 3, 4, 5, 0])
    >>> str(tensor)
    'x, shape = (2, 3)\\n( 0 0 )\\n[ 0 1 2 \\n  3 4 5  ]\\n'
    """

    _name: str
    _tensor_shape: TensorShape
    _elements: Array
    # None for a tile that is a view, whose elements are not laid out as its shape says.
    _storage: Array | None

    def __init__(
        self, array: object, *, name: str = "x", data_format: str | None = None, alignment: int = 0
    ) -> None:
        source = movable_array(array, "array")
        shape = TensorShape(source.shape, data_format=data_format, alignment=alignment)
        vars(self).update(vars(new_tensor(checked_name(name), shape, source.dtype)))
        copy_into(self._elements, source)

    @property
    def name(self) -> str:
        return self._name

    @property
    def tensor_shape(self) -> TensorShape:
        return self._tensor_shape

    @property
    def shape(self) -> Shape:
        return self._tensor_shape.dims

    @property
    def ndim(self) -> int:
        return len(self._tensor_shape)

    @property
    def size(self) -> int:
        return self._tensor_shape.size

    @property
    def dtype(self) -> DType:
        return self._elements.dtype

    @property
    def data_format(self) -> str | None:
        return self._tensor_shape.data_format

    @property
    def alignment(self) -> int:
        return self._tensor_shape.alignment

    @property
    def storage(self) -> Array:
        """The flat memory, padding included. For a tile that is a view, a read-only copy."""
        if self._storage is not None:
            return self._storage.view()
        storage = owned_copy(self).storage
        storage.flags.writeable = False
        return storage

    def format_element(self, offset: int) -> str:
        """The text of the storage's slot at `offset`."""
        shape = self._tensor_shape
        at = whole_number(offset, "offset", 0, shape.storage_size - 1)
        if self._storage is not None:
            return element_formatter(self.dtype)(self._storage[at])
        index = unravel(at, shape.storage_dims)
        is_padding = index[-1:] >= self.shape[-1:] and self.ndim > 0
        value = np.zeros((), self.dtype)[()] if is_padding else self._elements[index]
        return element_formatter(self.dtype)(value)

    def write(self, file: TextIO | PathLike) -> None:
        """Write `str(self)` to an open text file, or whole to a path, without holding it all."""
        pieces = tensor_text(self._name, self._elements)
        if isinstance(file, str | os.PathLike):
            files.write_text(as_path(file), pieces)
        elif hasattr(file, "write"):
            for piece in pieces:
                file.write(piece)
        else:
            raise TypeError(f"file is {reprlib.repr(file)}, expected a path or an open text file")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._elements.view(), dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return self._elements[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._elements[key] = value

    def __sizeof__(self) -> int:
        """It includes the elements and their padding, even where they are shared."""
        held = self._elements if self._storage is None else self._storage
        return object.__sizeof__(self) + held.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        storage = owned_copy(self).storage if self._storage is None else self._storage
        return stored_in, (storage, self._name, self._tensor_shape)

    def __str__(self) -> str:
        return "".join(tensor_text(self._name, self._elements))

    def __repr__(self) -> str:
        return (
            f"<Tensor {reprlib.repr(self._name)} of shape {self.shape}, {self.dtype.name}, "
            f"data_format={self.data_format!r}, alignment={self.alignment}>"
        )


def viewing(elements: Array, name: str, shape: TensorShape, storage: Array | None = None) -> Tensor:
    """A tensor that shares the memory of `elements`."""
    tensor = Tensor.__new__(Tensor)
    tensor._name, tensor._tensor_shape, tensor._elements = name, shape, elements
    if storage is None and shape.storage_dims == shape.dims and elements.flags.c_contiguous:
        storage = elements.reshape(-1)
    tensor._storage = storage
    return tensor


def stored_in(storage: Array, name: str, shape: TensorShape) -> Tensor:
    """A tensor that uses a flat array as its storage."""
    padded = storage.reshape(shape.storage_dims)
    return viewing(padded[..., : shape[-1]] if len(shape) else padded, name, shape, storage)


def new_tensor(name: str, shape: TensorShape, dtype: DType) -> Tensor:
    """A tensor whose padding is zero and whose elements are not set."""
    padded = memory.allocate(shape.storage_dims, dtype, zeroed=shape.storage_dims != shape.dims)
    return stored_in(padded.reshape(-1), name, shape)


def owned_copy(tensor: Tensor) -> Tensor:
    copy = new_tensor(tensor.name, tensor.tensor_shape, tensor.dtype)
    copy_into(copy._elements, tensor._elements)
    return copy


def refuse_path(value: object, name: str) -> None:
    """Refuse a path in place of an array, which NumPy would take for an array of rank 0."""
    if type(value) is str or isinstance(value, os.PathLike):
        raise TypeError(
            f"{name} is the path {reprlib.repr(os.fspath(value))}, expected an array: open it "
            "first, as with zarr.open, h5py.File or numpy.load"
        )


def elements_of(value: object, name: str) -> Array:
    """The plain array of an argument that is only read."""
    refuse_path(value, name)
    return value._elements if isinstance(value, Tensor) else movable_array(value, name)


def writable_elements(value: object, name: str) -> Array:
    return writable_array(value._elements if isinstance(value, Tensor) else value, name)


def format_of(value: object) -> str | None:
    return value.data_format if isinstance(value, Tensor | TensorShape) else None


def result_like(
    model: object,
    shape: Shape,
    dtype: DType,
    out: Any = None,
    *,
    data_format: str | None = None,
    name: str | None = None,
) -> tuple[Any, Array]:
    """What to return, and its elements to fill: `out`, or a new result of `model`'s kind."""
    if out is not None:
        return out, output_array(writable_elements(out, "out"), shape, dtype)
    if not isinstance(model, Tensor):
        array = memory.allocate(shape, dtype)
        return array, array
    tensor_shape = TensorShape(shape, data_format=data_format, alignment=model.alignment)
    tensor = new_tensor(model.name if name is None else name, tensor_shape, dtype)
    return tensor, tensor._elements
