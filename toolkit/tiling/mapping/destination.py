"""What `map_tiles` returns for one output: the caller's `out`, or a new array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorsmith.copying.engine import overwrite
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape
from tensorsmith.tiling.casting import can_cast
from tensorsmith.tiling.mapping.aliasing import shares_storage
from tensorsmith.tiling.mapping.axes import Form, axes_with
from tensorsmith.tiling.mapping.labels.renumbering import LabelStitcher
from tensorsmith.tiling.mapping.options import Mapping
from tensorsmith.tiling.mapping.route import Route, Traffic
from tensorsmith.tiling.mapping.stitch import Stitcher
from tensorsmith.tiling.mapping.stores import Background, Store, is_sliceable
from tensorsmith.tiling.mapping.writing import ArrayWriter, StoreWriter, traffic_of_writing
from tensorsmith.tiling.shape import checked_format
from tensorsmith.tiling.tensor import format_of, refuse_path, result_like, writable_elements


def _storage(value: Array | Store) -> Any:
    return value.array if isinstance(value, Store) else value


class Destination:
    def __init__(
        self, mapping: Mapping, number: int, out: Any, inputs: dict[str, Array | Store]
    ) -> None:
        self._mapping, self.name = mapping, mapping.name_of("out", number)
        self.output, self.result = mapping.outputs[number], out
        self.target: Array | Store | None = None
        self.store_writer: StoreWriter | None = None
        # The input that `out` overlaps. The result is then built in a buffer first.
        self.overlapped: str | None = None
        self._buffer: Array | None = None
        self._labels: LabelStitcher | None = None
        if out is None:
            return
        name = self.name
        refuse_path(out, name)
        self.target = Store(out, name, True) if is_sliceable(out) else writable_elements(out, name)
        self._form = self._locate_axes(self.target)
        self.overlapped = next((key for key in inputs if self.shares(inputs[key])), None)
        if self.overlapped and isinstance(self.target, Store):
            raise ValueError(
                f"{name} is stored where {self.overlapped} is, and tiles would read what others "
                "have written: write to another array"
            )

    def _locate_axes(self, target: Array | Store) -> Form:
        shape, lengths = target.shape, self.output.lengths
        known = self._mapping.known_axes(self.output, len(shape))
        choices = axes_with(lengths, shape, known)
        if not choices:
            raise ValueError(
                f"{self.name} has shape {shape}, but the result has extents {lengths} on "
                + ("its tiled axes" if known is None else f"axes {known}")
            )
        if len(choices) == 1:
            self.output = self.output._replace(tiled=choices[0])
        return Form.of(shape, choices[0], target.dtype)

    def shares(self, other: Array | Store | None) -> bool:
        if self.target is None or other is None:
            return False
        return shares_storage(_storage(self.target), _storage(other))

    def traffic(self) -> list[Traffic]:
        if not isinstance(self.target, Store):
            return []
        return [traffic_of_writing(self.output, self._form, self.target)]

    def open(
        self,
        x: object,
        form: Form,
        route: Route,
        background: Background | None,
        is_due: Callable[[Shape], bool] | None = None,
    ) -> Stitcher | LabelStitcher:
        """Make room for the whole of results of `form`, and return what takes them."""
        axes, merge = self.output.axes, self.output.merge
        form = merge.merged(form)
        target = self._room_for(x, form)
        if isinstance(target, Store):
            self.store_writer = StoreWriter(target, form, self.output, route, background)
            write = self.store_writer.write
        else:
            write = ArrayWriter(target, form).write
        if merge.name != "labels":
            return Stitcher(write, axes, merge, None, is_due)
        merge.check_dtype(target.dtype)
        self._labels = LabelStitcher(write, axes, form, target)
        return self._labels

    def _room_for(self, x: object, form: Form) -> Array | Store:
        shape, target = form.shape(self.output.lengths), self.target
        if target is None:
            labels = self._data_format(x, form)
            self.result, target = result_like(x, shape, form.dtype, data_format=labels)
        elif not can_cast(form.dtype, target.dtype):
            raise TypeError(
                f"{self.name} has dtype {target.dtype}, "
                f"to which the result's {form.dtype} does not cast"
            )
        elif target.shape != shape:
            raise ValueError(f"{self.name} has shape {target.shape}, but the result has {shape}")
        if self.overlapped:
            target = self._buffer = memory.allocate(shape, target.dtype)
        return target

    def _data_format(self, x: object, form: Form) -> str | None:
        """The input's letters, as far as they are sure to hold for the result."""
        grid, letters = self._mapping.grid, checked_format(format_of(x), None)
        if letters is None or (form.tiled, len(form.order)) == (grid.tiled, len(grid.shape)):
            return format_of(x)
        return (
            None if form.untiled else "".join(form.arranged([letters[k] for k in grid.tiled], ()))
        )

    def finish(self) -> Any:
        if self.store_writer:
            self.store_writer.flush()
        if self._labels:
            self._labels.renumber(self._mapping.workers)
        if self._buffer is not None:
            assert isinstance(self.target, np.ndarray)
            overwrite(self.target, self._buffer)
        return self.result
