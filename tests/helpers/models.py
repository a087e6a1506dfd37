"""Functions that stand in for models, and whole calls of `map_tiles` drawn around them."""

import numpy as np
from hypothesis import strategies as st

from support import generators
from tensorsmith.tiling.boundary import BOUNDARIES


def hann(length):
    """Zero at both ends."""
    return np.hanning(length) if length > 2 else np.ones(length)


MERGES = ["crop", "average", "blend", "gaussian", hann]


class Failing:
    """`fn`, until the tile of some number. The call needs `with_position`."""

    def __init__(self, fn, number, error=ZeroDivisionError):
        self.fn, self.number, self.error = fn, number, error

    def __call__(self, *arguments):
        positions = arguments[-1] if isinstance(arguments[-1], list) else arguments[-1:]
        if self.number in [position.number for position in positions]:
            raise self.error
        return self.fn(*arguments)


def telling(image, mask, position, lost):
    """Each result depends on all of its tile and on its place, so any other cut would show."""
    if isinstance(position, list):
        each = [telling(*tile, lost) for tile in zip(image, mask, position, strict=True)]
        return [np.stack(results) for results in zip(*each, strict=True)]
    mixed = image[..., 0] * mask + np.sin(image.max() + image.min() + position.number)
    mixed = mixed[tuple(slice(k, n - k) for k, n in zip(lost, mixed.shape, strict=True))]
    return [np.stack([mixed, -mixed]), mixed.repeat(2, 0).astype("f4")]


@st.composite
def calls(draw, longest=24):
    """`fn`, its two inputs, and options that take every road at once."""
    rank = draw(st.sampled_from([2, 2, 1, 3]))

    def per_axis(low, high):
        return draw(st.tuples(*[st.integers(low, high)] * rank))

    tile, halo = per_axis(3, 6), per_axis(0, 7 if rank == 1 else 5 - rank)
    lost = [draw(st.integers(0, width)) for width in halo] if draw(st.booleans()) else [0] * rank
    boundary, pad_tiles = draw(st.sampled_from(["none", *BOUNDARIES, "none"])), draw(st.booleans())
    shape = per_axis(1, longest // (1 + 2 * (rank == 3)))
    if boundary == "none":
        shape = np.maximum(shape, np.multiply(halo, 2) + (tile if pad_tiles else 1)).tolist()
    rng = draw(generators)
    options = {
        "tile_shape": tile,
        "halo": halo,
        "axes": tuple(range(rank)),
        "boundary": boundary,
        "fill": (-2.5, 7) if boundary == "constant" else 0,
        "merge": draw(st.sampled_from(MERGES)),
        "pad_tiles": pad_tiles,
        "batch_size": draw(st.sampled_from([None, None, 3])),
        "outputs": 2,
        "scale": [1, (2, 1, 1)[:rank]],
        "result_halo": [tuple(np.subtract(halo, lost).tolist())] * 2,
        "result_axes": [range(1, rank + 1), None],
        "with_position": True,
    }
    image, mask = rng.random((*shape, 2)), rng.integers(0, 9, shape, "i2")
    return lambda *tiles: telling(*tiles, lost), image, mask, options
