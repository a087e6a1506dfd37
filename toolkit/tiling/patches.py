"""How an image and the matrix of its windows correspond, from shapes alone."""

import math
import reprlib
from typing import NamedTuple

from tensorsmith.core.caching import remembered
from tensorsmith.core.checks import Array, Shape, as_tuple, is_integer
from tensorsmith.core.indexing import row_major_strides
from tensorsmith.tiling.shape import spatial_axes
from tensorsmith.tiling.windows import Window, windows_on

# Products of two such numbers stay within a kernel's 64 bits.
_LARGEST = 2**31 - 1


def spatial_count(field: object) -> int | None:
    """The number of spatial axes, if `field` tells."""
    return (
        None
        if isinstance(field, int | float) or is_integer(field)
        else len(as_tuple(field, "field"))
    )


def default_letters(shape: Shape, field: object) -> str:
    """Channels first, as in PyTorch: a batch axis is optional, and two spatial axes are usual."""
    count = spatial_count(field)
    count = max(2, len(shape) - 2) if count is None else count
    if not count or len(shape) - count not in (1, 2):
        raise ValueError(
            f"shape {shape} is not (batch,) channels and {count} spatial axes, as field "
            f"{reprlib.repr(field)} needs: give a data_format such as 'HW'"
        )
    return ("NC" + "S" * count)[-len(shape) :]


class Patches(NamedTuple):
    """An image's shape, a letter for each of its axes, and a window for each spatial one."""

    shape: Shape
    letters: str
    windows: tuple[Window, ...]

    def _size(self, letter: str) -> int:
        return self.shape[self.letters.index(letter)] if letter in self.letters else 1

    @property
    def batch(self) -> int:
        return self._size("N")

    @property
    def channels(self) -> int:
        return self._size("C")

    @property
    def channels_last(self) -> bool:
        return self.letters.endswith("C")

    @property
    def lengths(self) -> Shape:
        return tuple(self.shape[axis] for axis in spatial_axes(self.letters))

    @property
    def fields(self) -> Shape:
        return tuple(window.field for window in self.windows)

    @property
    def positions(self) -> Shape:
        return tuple(map(Window.positions, self.windows, self.lengths))

    @property
    def matrix_format(self) -> str:
        return ("N" if "N" in self.letters else "") + ("TC" if self.channels_last else "CT")

    @property
    def matrix_shape(self) -> Shape:
        sizes = {
            "N": self.batch,
            "C": self.channels * math.prod(self.fields),
            "T": math.prod(self.positions),
        }
        return tuple(sizes[letter] for letter in self.matrix_format)

    def matrix_order(self, batch: int, channel: int, field: Shape, position: Shape) -> Shape:
        """One value for each of the matrix's axes before they are merged, in their order."""
        if self.channels_last:
            return batch, *position, *field, channel
        return batch, channel, *field, *position

    def standard_view(self, image: Array) -> Array:
        """A view with the batch axis first, and the channel axis next or last as it is given."""
        letters = self.letters
        for absent in set("NC") - set(letters):
            image, letters = image[..., None], letters + absent
        order = self.matrix_order(letters.index("N"), letters.index("C"), (), spatial_axes(letters))
        return image.transpose(order)

    def strided_box(self, matrix: Array, image: Array) -> tuple[Shape, Shape, Shape]:
        """The matrix's unmerged shape, with strides in it and in a padded `standard_view`."""
        batch, *spatial = image.strides
        channel = spatial.pop(-1 if self.channels_last else 0)
        pairs = list(zip(self.windows, spatial, strict=True))
        within = tuple(window.dilation * stride for window, stride in pairs)
        between = tuple(window.stride * stride for window, stride in pairs)
        shape = self.matrix_order(self.batch, self.channels, self.fields, self.positions)
        # A tensor's rows may be padded, so the axes that count rows start from their own stride.
        split = 1 + len(pairs) + (not self.channels_last)
        in_matrix = (
            matrix.strides[0] * (matrix.ndim == 3),
            *row_major_strides(shape[1:split], matrix.strides[-2]),
            *row_major_strides(shape[split:], matrix.strides[-1]),
        )
        return shape, in_matrix, self.matrix_order(batch, channel, within, between)


@remembered
def patches_of(
    shape: Shape, letters: str, field: object, stride: object, padding: object, dilation: object
) -> Patches:
    axes = spatial_axes(letters)
    if not axes:
        raise ValueError(f"data_format {letters!r} has no spatial axis for a window to slide on")
    windows = windows_on(tuple(shape[axis] for axis in axes), field, stride, padding, dilation)
    for axis, window in zip(axes, windows, strict=True):
        if max(window) > _LARGEST:
            raise ValueError(
                f"a field, stride, padding or dilation on axis {axis} is {max(window)}, "
                f"expected at most {_LARGEST}"
            )
        if not window.positions(shape[axis]):
            raise ValueError(
                f"no window fits on axis {axis} of shape {shape}: the field spans {window.span} "
                f"and the padding is {(window.before, window.after)}"
            )
    return Patches(shape, letters, tuple(windows))
