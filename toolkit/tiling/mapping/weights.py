"""How much each tile counts where several overlap."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, dense_array, one_of
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis

MERGES = "crop", "average", "blend", "gaussian", "labels"
# A tile with its halo is this many standard deviations wide.
_SIGMAS = 8


def _window(values: object, shapes: Sequence[Shape]) -> Array:
    window = dense_array(values, "merge's window")
    if window.dtype.kind == "c" or not window.ndim:
        raise TypeError(
            f"merge gives {reprlib.repr(values)}, expected an array of real weights, "
            f"a function that makes one, or one of {', '.join(MERGES)}"
        )
    if window.shape not in shapes:
        raise ValueError(
            f"merge's window has shape {window.shape}, expected {shapes[0]}, "
            "as a tile's result has with its halo"
        )
    window = window.astype(np.float64)
    largest = window.max()
    # The ends of `numpy.blackman` are below zero by a rounding error.
    if not 0 < largest < np.inf or window.min() < -1e-12 * largest:
        raise ValueError(
            f"merge's window has weights from {window.min()} to {largest}, "
            "expected finite ones, none negative and not all zero"
        )
    return np.asarray(np.maximum(window / largest, 0))


def _require_overlaps(axes: Sequence[HaloAxis]) -> None:
    halos = tuple([axis.halo for axis in axes])
    if not any(halos) or any(axis.tiles > 1 and not axis.halo for axis in axes):
        raise ValueError(
            f"the result's halo is {halos}, but merge='labels' joins objects where tiles overlap: "
            "give a halo of 1 or more on each axis that is cut"
        )


def _share(own: Array, total: Array, tiles: int) -> Array:
    """A tile's weight over the total. Where the total is zero, all tiles count alike."""
    return np.asarray(np.divide(own, total, out=np.full(own.shape, 1 / tiles), where=total > 0))


class Merge(NamedTuple):
    """A named rule, or else the user's window: a profile for each axis, or one whole array."""

    name: str
    profiles: Sequence[Array] = ()
    window: Array | None = None

    @classmethod
    def of(
        cls, merge: object, axes: Sequence[HaloAxis], tiles: Iterable[int], order: Shape
    ) -> "Merge":
        """An array is for `tiles`, even if the image is smaller, and has its axes in `order`."""
        if isinstance(merge, str) or merge is None:
            if merge == "labels":
                _require_overlaps(axes)
            return cls(one_of(merge, "merge", MERGES))
        if callable(merge):
            extents = [axis.full_extent for axis in axes]
            memory.require(8 * sum(extents), "merge's window")
            return cls("window", [_window(merge(extent), [(extent,)]) for extent in extents])
        extents = [tile + 2 * axis.halo for tile, axis in zip(tiles, axes, strict=True)]
        shape = tuple(extents[axis] for axis in order)
        window = _window(merge, [shape, shape[:1]] if len(set(shape)) == 1 else [shape])
        if window.ndim == 1:
            return cls("window", [window] * len(axes))
        return cls("window", window=window.transpose(np.argsort(order)))

    def check_dtype(self, dtype: DType) -> None:
        if self.name == "labels" and dtype.kind not in "iu":
            raise TypeError(
                f"merge='labels' needs integers, with 0 for the background, not {dtype}"
            )
        if self.name != "crop" and not np.can_cast(dtype, np.complex128):
            raise TypeError(f"fn returns dtype {dtype}, which merge={self.name!r} cannot weigh")

    def merged(self, form: Form) -> Form:
        """The form of the whole result.

        Labels widen, since an image has more objects than a tile.
        """
        is_narrow = self.name == "labels" and form.dtype.itemsize < 4
        return form._replace(dtype=np.dtype(np.int32)) if is_narrow else form

    def reach(self, axis: HaloAxis) -> int:
        """How much of a result's halo goes into the whole."""
        return 0 if self.name in ("crop", "labels") else axis.halo

    def _profile(self, number: int, axis: HaloAxis, at: Array) -> Array:
        if self.profiles:
            return np.asarray(self.profiles[number][at])
        extent = axis.full_extent
        if self.name == "gaussian":
            return np.asarray(np.exp(-0.5 * ((at + 0.5 - extent / 2) * _SIGMAS / extent) ** 2))
        # It rises like a cosine across each overlap, and is nowhere zero.
        depth = np.minimum(at + 0.5, extent - at - 0.5) / (2 * axis.halo)
        return np.asarray(np.sin(np.pi / 2 * np.minimum(depth, 1)) ** 2)

    def on_axis(self, number: int, axis: HaloAxis, own: slice, every: Sequence[slice]) -> Array:
        """A tile's share of a stretch that lies at `own` in its window, and at `every` in each."""
        if len(every) == 1 or self.name == "average" or self.window is not None:
            return np.array([1 / len(every)])
        first, *weights = (
            self._profile(number, axis, np.arange(each.start, each.stop)) for each in (own, *every)
        )
        return _share(first, sum(weights[1:], weights[0]), len(every))

    def in_box(self, own: tuple[slice, ...], every: Sequence[tuple[slice, ...]]) -> Array:
        """As `on_axis`, for a window that is no product of profiles."""
        assert self.window is not None
        weights = [self.window[box] for box in every]
        return _share(self.window[own], sum(weights[1:], weights[0]), len(every))
