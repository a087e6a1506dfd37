"""The tiles of `map_tiles`: a regular grid, with a halo around each tile."""

import math
import numbers
import reprlib
from fractions import Fraction
from typing import NamedTuple

from tensorsmith.core.checks import Shape, as_tuple, axis_numbers, for_each_axis, is_integer
from tensorsmith.tiling.shape import extents_of, spatial_axes

_LARGEST_SCALE = 2**20


class HaloAxis(NamedTuple):
    """An axis of `length`, cut every `tile` elements, with `halo` more on each side of a tile."""

    length: int
    tile: int
    halo: int = 0
    # None on an axis that is passed whole, and whose extent in the result is free.
    scale: Fraction | None = None

    @property
    def tiles(self) -> int:
        return -(-self.length // self.tile) if self.tile else 1

    def span(self, index: int, full_size: bool) -> slice:
        """What a tile covers, which may reach past the axis' ends."""
        start, end = index * self.tile, (index + 1) * self.tile
        return slice(start - self.halo, (end if full_size else min(end, self.length)) + self.halo)

    def in_result(self, free_extent: int) -> "HaloAxis":
        if self.scale is None:
            return HaloAxis(free_extent, free_extent)
        length, tile, halo = (math.ceil(extent * self.scale) for extent in self[:3])
        return HaloAxis(length, tile, halo)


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


def _on_tiled(values: object, name: str, least: int, shape: Shape, tiled: Shape) -> Shape:
    """An integer for each tiled axis. Entries for others are allowed if they change nothing."""
    if not isinstance(values, numbers.Number) and len(as_tuple(values, name)) == len(shape) > len(
        tiled
    ):
        entries = for_each_axis(values, name, least, len(shape))
        for axis in set(range(len(shape))) - set(tiled):
            if entries[axis] if name == "halo" else entries[axis] < shape[axis]:
                raise ValueError(f"{name} is {entries}, but axis {axis} of {shape} is not tiled")
        return tuple(entries[axis] for axis in tiled)
    return for_each_axis(values, name, least, len(tiled))


def halo_axes(
    shape: Shape,
    letters: str | None,
    tile_shape: object,
    halo: object,
    axes: object,
    scale: object,
    full_size: bool,
) -> list[HaloAxis]:
    """Every axis of a tensor, from the arguments of `map_tiles`."""
    tile_shape = extents_of(tile_shape)
    tiled = _tiled_axes(shape, letters, tile_shape, axes)
    tiles = _on_tiled(tile_shape, "tile_shape", 1, shape, tiled)
    halos = _on_tiled(halo, "halo", 0, shape, tiled)
    scales = (
        (scale,) * len(tiled) if isinstance(scale, numbers.Number) else as_tuple(scale, "scale")
    )
    if len(scales) != len(tiled):
        raise ValueError(f"scale is {scales}, expected {len(tiled)} entries")

    result = [HaloAxis(length, length) for length in shape]
    for axis, tile, width, factor in zip(tiled, tiles, halos, map(_fraction, scales), strict=True):
        length = shape[axis]
        extents = (tile, width) if full_size else (min(tile, length), width, length)
        if any(extent * factor % 1 for extent in extents):
            raise ValueError(
                f"scale {factor} leaves a fraction of an element on axis {axis}, "
                f"whose length is {length}, tile {tile} and halo {width}"
            )
        result[axis] = HaloAxis(length, extents[0] or tile, width, factor)
    return result
