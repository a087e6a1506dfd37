"""Checking the arguments of `map_tiles` that say what to compute."""

import math
import numbers
import operator
import reprlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import (
    MAX_RANK,
    Array,
    Shape,
    as_tuple,
    axis_numbers,
    for_each_axis,
    is_integer,
    one_of,
    whole_number,
    whole_numbers,
)
from tensorsmith.kernels.runtime.thread_count import MAX_THREADS
from tensorsmith.tiling.boundary import BOUNDARIES
from tensorsmith.tiling.casting import fill_value, is_default
from tensorsmith.tiling.mapping.axes import Form, axes_with
from tensorsmith.tiling.mapping.grid import Grid, HaloAxis
from tensorsmith.tiling.mapping.keywords import Options
from tensorsmith.tiling.mapping.weights import Merge
from tensorsmith.tiling.shape import extents_of, spatial_axes

_LARGEST_SCALE = 2**20
_MOST_OUTPUTS = 1024


class Input(NamedTuple):
    form: Form
    fill: Array


class Output(NamedTuple):
    """What is known of one of `fn`'s results before it has run."""

    axes: list[HaloAxis]
    merge: Merge
    # Where its tiled axes are, if the caller has said so.
    tiled: Shape | None

    @property
    def lengths(self) -> Shape:
        return tuple([axis.length for axis in self.axes])

    def reach_in_tiles(self, number: int, halos: int) -> int:
        """How many tiles of an axis so many of the halos that are merged reach across."""
        axis = self.axes[number]
        return -(-halos * self.merge.reach(axis) // axis.tile)


class Mapping(NamedTuple):
    """The checked arguments of `map_tiles`, apart from its data."""

    fn: Callable[..., object]
    grid: Grid
    boundary: str
    inputs: list[Input]
    outputs: list[Output]
    # How many results `fn` returns in a sequence. None if it returns one by itself.
    returns: int | None
    batch_size: int | None
    pad_tiles: bool
    with_position: bool
    workers: int
    is_clipped_unasked: bool

    def known_axes(self, output: Output, rank: int) -> Shape | None:
        """A result of the input's rank has its tiled axes in the same places, unless told."""
        is_alike = output.tiled is None and rank == len(self.grid.shape)
        return self.grid.tiled if is_alike else output.tiled

    def stand_in(self, output: Output) -> Form:
        """The form of a result that no tile has shown."""
        form = self.inputs[0].form
        return form._replace(dtype=np.dtype(np.int32)) if output.merge.name == "labels" else form

    def name_of(self, what: str, number: int) -> str:
        return f"{what}[{number}]" if self.returns else what

    def returned(self, results: list[Any]) -> Any:
        return tuple(results) if self.returns else results[0]


def one_for_each(values: object, name: str, count: int | None, of: str = "outputs") -> list[Any]:
    """A list of `count` values, from as many or from one that stands for all."""
    if count is None or not isinstance(values, list | tuple):
        return [values] * (count or 1)
    if len(values) != count:
        raise ValueError(f"{name} is {reprlib.repr(values)}, expected an entry for {count} {of}")
    return list(values)


def named_inputs(x: object, others: object) -> dict[str, Any]:
    if not isinstance(others, list | tuple):
        raise TypeError(f"others is a {type(others).__name__}, expected a list or tuple of arrays")
    return {"x": x} | {f"others[{number}]": each for number, each in enumerate(others)}


def _fraction(scale: object) -> Fraction:
    if isinstance(scale, bool) or not isinstance(scale, numbers.Real):
        raise TypeError(f"scale is {reprlib.repr(scale)}, expected a number")
    if not scale <= _LARGEST_SCALE or float(scale) * _LARGEST_SCALE < 1:
        raise ValueError(f"scale is {scale}, expected 1/{_LARGEST_SCALE} to {_LARGEST_SCALE}")
    return Fraction(float(scale)).limit_denominator(_LARGEST_SCALE)


def _tiled_axes(shape: Shape, letters: str | None, tile_shape: object, axes: object) -> Shape:
    if axes is not None:
        return axis_numbers(axes, len(shape))
    count = None if is_integer(tile_shape) else len(as_tuple(tile_shape, "tile_shape"))
    if (spatial := spatial_axes(letters or "")) and count in (None, len(spatial)):
        return spatial
    if count not in (None, len(shape)):
        raise ValueError(
            f"tile_shape is {tile_shape} and x has shape {shape}: "
            "give an extent for every axis, or say with axes which are tiled"
        )
    return tuple(range(len(shape)))


class _PerAxis(NamedTuple):
    """Reads arguments that follow the order of `axes` into the order of the tensor's own."""

    shape: Shape
    given: Shape

    def sorted(self, entries: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([entry for _, entry in sorted(zip(self.given, entries, strict=True))])

    def extents(self, values: object, name: str, least: int) -> Shape:
        """Entries for untiled axes are allowed if they change nothing."""
        shape, given = self
        is_for_all = not isinstance(values, numbers.Number) and len(as_tuple(values, name)) == len(
            shape
        )
        if not is_for_all or len(shape) == len(given):
            return self.sorted(for_each_axis(values, name, least, len(given)))
        entries = for_each_axis(values, name, least, len(shape))
        for axis in set(range(len(shape))) - set(given):
            if entries[axis] < shape[axis] if least else entries[axis]:
                raise ValueError(f"{name} is {entries}, but axis {axis} of {shape} is not tiled")
        return tuple(entries[axis] for axis in sorted(given))

    def scales(self, scale: object) -> tuple[Fraction, ...]:
        if isinstance(scale, numbers.Number):
            return (_fraction(scale),) * len(self.given) if self.given else ()
        if len(scales := as_tuple(scale, "scale")) != len(self.given):
            raise ValueError(f"scale is {scales}, expected {len(self.given)} entries")
        return self.sorted(list(map(_fraction, scales)))

    def result_axes(self, axes: object) -> Shape | None:
        if axes is None:
            return None
        entries = (axes,) if is_integer(axes) else axes
        return self.sorted(whole_numbers(entries, "result_axes", -MAX_RANK, len(self.given)))


def _input_axis(
    number: int,
    length: int,
    tile: int,
    halo: int,
    kept: set[int],
    is_padded: bool,
    is_clipped: bool,
) -> HaloAxis:
    """`kept` has the halo that each result still has."""
    if max(kept) > halo:
        raise ValueError(f"result_halo is {max(kept)} on axis {number}, but halo is only {halo}")
    margin = halo - max(kept) if is_clipped and length else 0
    if is_clipped and len(kept) > 1:
        raise ValueError(
            f"result_halo is {sorted(kept)} on axis {number}, "
            "but boundary='none' needs the same for all outputs"
        )
    least = tile + 2 * halo if is_padded else 2 * margin + 1
    if is_clipped and 0 < length < least:
        raise ValueError(
            f"axis {number} has length {length}, but with boundary='none' and "
            f"{'pad_tiles' if is_padded else 'this result_halo'} it needs at least {least}"
        )
    length -= 2 * margin
    tile = tile if is_padded else min(tile, length) or tile
    return HaloAxis(length, tile, halo - margin, is_padded, is_clipped, margin)


def _result_axis(number: int, axis: HaloAxis, scale: Fraction, halo: int) -> HaloAxis:
    if scale == 1:
        return HaloAxis(axis.length, axis.tile, halo, axis.is_padded, axis.is_clipped)
    length = 0 if axis.is_padded and not axis.is_clipped else axis.length
    tile = axis.tile if axis.length or axis.is_padded else 0
    if any(extent % scale.denominator for extent in (length, tile, halo)):
        raise ValueError(
            f"scale {scale} leaves a fraction of an element on axis {number}, "
            f"whose length is {axis.length}, tile {axis.tile} and halo {halo}"
        )
    return axis.in_result(scale, halo)


def _input(name: str, array: Any, fill: object, grid: Grid, boundary: str) -> Input:
    shape = tuple(array.shape)
    choices = axes_with(grid.lengths, shape, grid.tiled if len(shape) == len(grid.shape) else None)
    if len(choices) != 1:
        expected = "only one choice of axes" if choices else "axes"
        raise ValueError(
            f"{name} has shape {shape}, but x has shape {grid.shape} and is tiled on axes "
            f"{grid.tiled}: expected {expected} of those lengths"
        )
    if boundary != "constant" and not is_default(fill):
        raise ValueError(f"fill is {reprlib.repr(fill)}, which needs boundary='constant'")
    form = Form.of(shape, choices[0], array.dtype)
    return Input(form, fill_value(fill, form.dtype))


def _require_first_batch(mapping: Mapping) -> None:
    """Refuse a vast halo or batch before anything is planned for it."""
    grid, count = mapping.grid, (mapping.batch_size or 1) if mapping.pad_tiles else 1
    for form, _ in mapping.inputs:
        size = math.prod([count, *form.untiled, *[axis.full_extent for axis in grid.axes]])
        if size > memory.FEW_ITEMS and all(grid.counts):
            shape = form.shape(grid.tile((0,) * len(grid.axes)).shape)
            memory.require_array((count, *shape) if count > 1 else shape, form.dtype)


def _boundary(options: Options) -> str:
    if options.boundary is not None:
        return one_of(options.boundary, "boundary", (*BOUNDARIES, "none"))
    # These speak of a function that needs its halo on every side.
    is_padded = options.pad_tiles or options.result_halo is not None or options.fill is not None
    return "reflect" if is_padded else "none"


def _merges(merge: object, count: int | None) -> list[Any]:
    """Names may be one for each output. Any other sequence is a window."""
    are_names = isinstance(merge, list | tuple) and any(isinstance(each, str) for each in merge)
    return one_for_each(merge, "merge", count) if are_names else [merge] * (count or 1)


def checked_mapping(
    fn: object, arrays: dict[str, Any], letters: str | None, tile_shape: object, options: Options
) -> Mapping:
    """`arrays` are the `named_inputs`, of which only `shape` and `dtype` are used."""
    if not callable(fn):
        raise TypeError(f"fn is {reprlib.repr(fn)}, expected a function")
    shape, tile_shape = tuple(arrays["x"].shape), extents_of(tile_shape)
    each = _PerAxis(shape, _tiled_axes(shape, letters, tile_shape, options.axes))
    tiled = tuple(sorted(each.given))
    tiles, halos = each.extents(tile_shape, "tile_shape", 1), each.extents(options.halo, "halo", 0)
    mode, pad_tiles = _boundary(options), bool(options.pad_tiles)
    outputs, batch_size = options.outputs, options.batch_size
    count = None if outputs is None else whole_number(outputs, "outputs", 1, _MOST_OUTPUTS)
    kept = [
        halos if entry is None else each.extents(entry, "result_halo", 0)
        for entry in one_for_each(options.result_halo, "result_halo", count)
    ]
    cuts = [
        _input_axis(at, shape[at], tile, width, set(left), pad_tiles, mode == "none")
        for at, tile, width, *left in zip(tiled, tiles, halos, *kept, strict=True)
    ]
    grid, results = Grid(shape, tiled, cuts), []
    scales = one_for_each(options.scale, "scale", count)
    places = one_for_each(options.result_axes, "result_axes", count)
    merges = _merges(options.merge, count)
    for factors, widths, place, merge in zip(scales, kept, places, merges, strict=True):
        fractions = each.scales(factors)
        scaled = list(map(_result_axis, tiled, cuts, fractions, widths))
        as_given = map(math.ceil, map(operator.mul, tiles, fractions))
        rule = Merge.of(merge, scaled, as_given, tuple(map(tiled.index, each.given)))
        results.append(Output(scaled, rule, each.result_axes(place)))
    fill = 0 if options.fill is None else options.fill
    fills = one_for_each(fill, "fill", len(arrays) if len(arrays) > 1 else None, "inputs")
    mapping = Mapping(
        fn,
        grid,
        mode,
        [_input(*pair, own, grid, mode) for pair, own in zip(arrays.items(), fills, strict=True)],
        results,
        count,
        None if batch_size is None else whole_number(batch_size, "batch_size", 1),
        pad_tiles,
        bool(options.with_position),
        whole_number(options.workers, "workers", 1, MAX_THREADS),
        is_clipped_unasked=options.boundary is None and mode == "none",
    )
    _require_first_batch(mapping)
    return mapping
