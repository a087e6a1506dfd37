"""Laying every window of an image out in a matrix (im2col)."""

from typing import Any

from tensorsmith.copying.engine import copy_into, run_copy, writing
from tensorsmith.copying.plan import plan_copy
from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.events import moves_x, recorded
from tensorsmith.core.indexing import view_of
from tensorsmith.tiling.casting import fill_value
from tensorsmith.tiling.patches import Patches, default_letters, patches_of
from tensorsmith.tiling.shape import agreed_format
from tensorsmith.tiling.tensor import elements_of, format_of, result_like


def _padded(image: Array, patches: Patches, fill: Array) -> Array:
    pairs = list(zip(patches.windows, patches.lengths, strict=True))
    if not any(window.before or window.after for window, _ in pairs):
        return image
    lengths = tuple(window.before + length + window.after for window, length in pairs)
    shape = patches.matrix_order(patches.batch, patches.channels, (), lengths)
    is_zero = not any(fill.tobytes())
    padded = memory.allocate(shape, image.dtype, zeroed=is_zero)
    inside = [slice(None)] * (1 if patches.channels_last else 2)
    for window, length in pairs:
        if not is_zero:
            padded[*inside, : window.before] = padded[*inside, window.before + length :] = fill
        inside.append(slice(window.before, window.before + length))
    copy_into(view_of(padded, inside), image)
    return padded


@recorded(moves_x)
def unfold(
    x: object,
    field: object,
    *,
    stride: object = 1,
    padding: object = "valid",
    dilation: object = 1,
    data_format: str | None = None,
    out: Any = None,
    fill: object = 0,
) -> Any:
    """Return every window of `x` in a matrix, with `fill` for the padding.

    NCHW, the default, gives PyTorch's `(N, C * field, windows)`. NHWC gives
    `(N, windows, field * C)`.

    >>> import numpy as np
    >>> unfold(np.arange(6).reshape(1, 1, 2, 3), 2)[0].T
    array([[0, 1, 3, 4],
           [1, 2, 4, 5]])
    """
    image = elements_of(x, "x")
    letters = agreed_format(image.ndim, data_format, format_of(x))
    letters = letters or default_letters(image.shape, field)
    patches = patches_of(image.shape, letters, field, stride, padding, dilation)
    value = fill_value(fill, image.dtype)
    result, matrix = result_like(
        x, patches.matrix_shape, image.dtype, out, data_format=patches.matrix_format
    )
    if matrix.size:
        with writing(matrix, image) as buffer:
            image = _padded(patches.standard_view(image), patches, value)
            shape, in_matrix, in_image = patches.strided_box(buffer, image)
            run_copy(plan_copy(shape, image.itemsize, in_matrix, in_image), buffer, image)
    return result
