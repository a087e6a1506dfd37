"""Holding `fn` to the shapes and dtypes that it owes. Its first call shows what those are."""

import reprlib
from collections.abc import Sequence

from tensorsmith.core.checks import Array, Shape, is_integer
from tensorsmith.tiling.boxes import shape_of
from tensorsmith.tiling.mapping.axes import Form, axes_with
from tensorsmith.tiling.mapping.grid import HaloAxis, Tile
from tensorsmith.tiling.mapping.options import Mapping, Output
from tensorsmith.tiling.tensor import elements_of


def _extents(output: Output, tile: Tile) -> Shape:
    return shape_of(list(map(HaloAxis.span, output.axes, tile.place)))


class Results:
    def __init__(self, mapping: Mapping, forms: Sequence[Form] = ()) -> None:
        """`forms` are given where a lazy array has promised them already."""
        self._is_promised = bool(forms)
        self._mapping, self._is_batched = mapping, mapping.batch_size is not None
        # One for each output, once they are known.
        self.forms = list(forms)
        self._owed: dict[tuple[Shape, int], list[tuple[Shape, Shape]]] = {}

    def slots(self, batch: Sequence[Tile]) -> int:
        return (self._mapping.batch_size or 1) if self._mapping.pad_tiles else len(batch)

    def name(self, batch: Sequence[Tile]) -> str:
        position = self._mapping.grid.position(batch[0].place)
        return f"the batch from {position}" if self._is_batched else str(position)

    def explain_edge(self, error: Exception, batch: Sequence[Tile]) -> None:
        """Add a hint to an error on a short edge tile, in case `fn` takes only one shape."""
        pairs = zip(self._mapping.grid.axes, batch[0].place, batch[0].shape, strict=True)
        is_short = any(
            extent < shape_of([axis.core(index, index)])[0] + 2 * axis.halo
            for axis, index, extent in pairs
        )
        if is_short and self._mapping.is_clipped_unasked:
            error.add_note(
                f"this tile has extents {batch[0].shape}, since its halo stops at the edge of x: "
                "give boundary='reflect' for a halo on every side, and pad_tiles=True for one shape"
            )

    def _without_count(self, returned: object, number: int) -> object:
        """Drop the number of objects that `scipy.ndimage.label` also returns."""
        if self._mapping.outputs[number].merge.name == "labels" and isinstance(returned, tuple):
            return returned[0] if len(returned) == 2 and is_integer(returned[1]) else returned
        return returned

    def arrays_of(self, returned: object) -> list[Array]:
        if (count := self._mapping.returns) is None:
            returned = self._without_count(returned, 0)
            if isinstance(returned, list | tuple):
                self._refuse_several(returned)
            return [elements_of(returned, "fn's result")]
        if not isinstance(returned, list | tuple):
            raise TypeError(
                f"fn returned a {type(returned).__name__}, expected a tuple or list of {count}"
            )
        if len(returned) != count:
            raise ValueError(f"fn returned {len(returned)} results, but outputs is {count}")
        return [
            elements_of(self._without_count(each, k), f"fn's result[{k}]")
            for k, each in enumerate(returned)
        ]

    def _refuse_several(self, returned: Sequence[object]) -> None:
        """Refuse several results without `outputs`. A tile's rows or planes count as one array."""
        shapes = [tuple(each.shape) for each in returned if hasattr(each, "shape")]
        rank = len(self._mapping.grid.shape) + self._is_batched
        if len(set(shapes)) > 1 or any(len(shape) >= rank for shape in shapes):
            raise ValueError(
                f"fn returned arrays of shapes {reprlib.repr(shapes)}: "
                f"give outputs={len(returned)} to have each stitched"
            )

    def checked(self, batch: Sequence[Tile], results: list[Array]) -> list[Array]:
        """Views whose axes are the batch's, the tiled ones, and then the others."""
        if not self.forms:
            self.forms = [self._form(batch, *pair) for pair in enumerate(results)]
        if (key := (batch[0].shape, len(batch))) not in self._owed:
            self._owed[key] = [
                (
                    self._leading(batch) + form.shape(_extents(output, batch[0])),
                    (0, *[axis + 1 for axis in form.order]),
                )
                for form, output in zip(self.forms, self._mapping.outputs, strict=True)
            ]
        views = []
        for number, (shape, order) in enumerate(self._owed[key]):
            result, dtype = results[number], self.forms[number].dtype
            if self._is_promised and (result.shape, result.dtype) != (shape, dtype):
                why = (
                    f"and dtype {result.dtype} where the lazy array has {dtype} and needs {shape} "
                    "(with dtype=, the untiled axes must be those of x)"
                )
                raise self._wrong_shape(batch, number, result, why)
            if result.shape != shape:
                raise self._wrong_shape(batch, number, result, f"expected {shape}")
            if result.dtype != dtype:
                raise TypeError(
                    f"fn returned dtype {result.dtype}{self._which(number)} "
                    f"for {self.name(batch)}, but {dtype} before"
                )
            views.append((result if self._is_batched else result[None]).transpose(order))
        return views

    def _leading(self, batch: Sequence[Tile]) -> Shape:
        return (self.slots(batch),) if self._is_batched else ()

    def _which(self, number: int) -> str:
        return f" as output {number}" if self._mapping.returns else ""

    def _wrong_shape(
        self, batch: Sequence[Tile], number: int, result: Array, why: str
    ) -> ValueError:
        given = self._leading(batch) + self._mapping.inputs[0].form.shape(batch[0].shape)
        error = ValueError(
            f"fn returned shape {result.shape}{self._which(number)} "
            f"for {self.name(batch)} of shape {given}, {why}"
        )
        self.explain_edge(error, batch)
        return error

    def _form(self, batch: Sequence[Tile], number: int, result: Array) -> Form:
        output, shape = self._mapping.outputs[number], result.shape[self._is_batched :]
        extents, known = _extents(output, batch[0]), self._mapping.known_axes(output, len(shape))
        choices = axes_with(extents, shape, known)
        if len(choices) > 1:
            why = f"whose tiled axes may be {choices[0]} or {choices[1]}: give result_axes"
            raise self._wrong_shape(batch, number, result, why)
        if not choices:
            why = f"expected {len(extents)} axes of extents {extents}"
            why = why if known is None else f"expected {extents} on axes {known}"
            if self._is_batched:
                why += " after the batch's"
            hint = " (see scale, result_halo and result_axes)"
            raise self._wrong_shape(batch, number, result, why + hint)
        output.merge.check_dtype(result.dtype)
        return Form.of(shape, choices[0], result.dtype)
