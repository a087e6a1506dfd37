import dask.array
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorsmith as ts
from support import generators
from tensorsmith import distributed
from tensorsmith.tiling.boundary import BOUNDARIES


@settings(max_examples=2 * settings().max_examples)
@given(
    st.data(),
    generators,
    st.sampled_from(BOUNDARIES),
    st.sampled_from(["crop", "average", "blend"]),
    st.booleans(),
)
def test_any_chunking_gives_what_the_local_function_gives(data, rng, boundary, merge, pad_tiles):
    def pair(low, high):
        return data.draw(st.tuples(st.integers(low, high), st.integers(low, high)))

    def fn(tiles):
        """Every result depends on the whole tile, so a tile cut otherwise would show."""
        mixed = tiles[..., :2] + tiles.mean((-3, -2, -1), keepdims=True)
        return mixed.repeat(2, -3).astype("f4")

    x, tile = (
        rng.random((data.draw(st.integers(0, 40)), data.draw(st.integers(1, 12)), 3)),
        pair(2, 4),
    )
    options = {
        "halo": pair(0, 4),
        "axes": (0, 1),
        "scale": (2, 1),
        "batch_size": data.draw(st.sampled_from([None, 3])),
    }
    options |= {"boundary": boundary, "merge": merge, "pad_tiles": pad_tiles}
    lazy = distributed.map_tiles(fn, dask.array.from_array(x, (*pair(1, 9), 2)), tile, **options)
    expected = ts.map_tiles(fn, x, tile, **options)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), expected, 1e-6, strict=True)


def test_nothing_is_computed_until_asked_and_then_only_what_is_needed():
    def chunk(block_id):
        read.append(block_id[0])
        return np.ones(1)

    read, shapes = [], []
    x = dask.array.map_blocks(chunk, chunks=((1,) * 100,), meta=np.empty(0))
    lazy = distributed.map_tiles(lambda t: shapes.append(t.shape) or t, x, 5, halo=3, dtype=float)
    assert not read and not shapes
    assert (
        lazy[:2].compute(scheduler="sync").tolist() == [1, 1]
        and shapes == [(11,)]
        and max(read) < 10
    )


def test_refusals():
    x = dask.array.ones(9, chunks=3)
    with pytest.raises(ValueError, match=r"float64 .* has float32"):
        distributed.map_tiles(np.abs, x, 3, dtype="f4").compute(scheduler="sync")
    with pytest.raises(ValueError, match="tile 2 "):
        distributed.map_tiles(lambda t: np.ones(4), x, 4).compute(scheduler="sync")
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        distributed.map_tiles(np.abs, x[x > 0], 3)
    with pytest.raises(TypeError, match="Dask array"):
        distributed.map_tiles(np.abs, np.ones(3), 3)
