import dask.array
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tensorsmith as ts
from models import calls
from support import assert_same, generators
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


@given(calls(longest=15), st.data(), st.integers(1, 2))
def test_every_option_gives_the_local_bits_and_runs_each_tile_once(call, data, workers):
    def counted(*tiles):
        positions = tiles[-1] if options["batch_size"] else tiles[-1:]
        numbers.extend({position.number for position in positions})
        return fn(*tiles)

    def chunked(array):
        return dask.array.from_array(array, data.draw(st.tuples(*[st.integers(2, 9)] * array.ndim)))

    (fn, image, mask, options), numbers = call, []
    expected = ts.map_tiles(counted, image, others=[mask], **options)
    every = sorted(numbers)
    lazy = distributed.map_tiles(
        counted, chunked(image), others=[chunked(mask)], workers=workers, **options
    )
    numbers.clear()
    results = dask.compute(*lazy, scheduler="sync")
    assert sorted(numbers) == every
    for promise, actual, wanted in zip(lazy, results, expected, strict=True):
        assert (promise.shape, promise.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(
            actual, wanted, 0, 1e-5 * (options["boundary"] == "mean"), strict=True
        )


@pytest.mark.parametrize("boundary", ["reflect", "wrap", "none", "mean"])
@pytest.mark.parametrize("merge", ["crop", "blend"])
def test_chunks_of_whole_tiles_stay_as_they_are(merge, boundary):
    x = dask.array.ones((4100, 1025), chunks=(1024, (256, 768, 1)))
    lazy = distributed.map_tiles(np.abs, x, 256, halo=16, merge=merge, boundary=boundary)
    assert lazy.chunks == ((1024, 1024, 1024, 1024, 4), (256, 768, 1))


def test_labels_from_zarr_to_zarr(tmp_path):
    classes = np.random.default_rng(0).random((3, 41, 30))
    x = dask.array.from_zarr(zarr.create_array(tmp_path / "x", data=classes, chunks=(1, 20, 10)))
    lazy = distributed.map_tiles(lambda tile: tile.argmax(0), x, 10, halo=2, axes=(1, 2))
    lazy.to_zarr(tmp_path / "y")
    stored = zarr.open(tmp_path / "y")
    assert stored.chunks == (20, 10)
    assert_same(stored[...], classes.argmax(0))


@pytest.mark.parametrize("merge", ["crop", "blend"])
@pytest.mark.parametrize("chunks", [(), ((2, 0, 3), 4), ((5,), (0,)), ((0,), 4)])
def test_scalars_and_empty_chunks(chunks, merge):
    x = dask.array.ones([sum(np.ravel(own)) for own in chunks], chunks=chunks)
    for axes in None, range(x.ndim)[:1]:
        lazy = distributed.map_tiles(np.negative, x, 2, halo=1, merge=merge, axes=axes)
        assert np.array_equal(lazy.compute(scheduler="sync"), -np.ones(x.shape))


def test_chunks_that_are_not_as_their_array_says():
    def chunks(*arrays):
        return dask.array.concatenate(
            [dask.array.from_delayed(dask.delayed(each), (3,), "f8") for each in arrays]
        )

    lazy = distributed.map_tiles(np.negative, chunks(np.ones(3), np.ones(3, "i2")), 3, halo=1)
    assert_same(lazy.compute(scheduler="sync"), -np.ones(6))
    with pytest.raises(ValueError, match=r"a chunk has shape \(2,\)"):
        distributed.map_tiles(np.negative, chunks(np.ones(3), np.ones(2)), 3).compute(
            scheduler="sync"
        )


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
        and shapes == [(8,)]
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
    with pytest.raises(ValueError, match="must be those of x"):
        distributed.map_tiles(lambda t: t[:, None], x, 3, dtype=float).compute(scheduler="sync")
    with pytest.raises(TypeError, match=r"others\[0\] is .* expected a Dask array"):
        distributed.map_tiles(np.add, x, 3, others=[np.ones(9)])
    with pytest.raises(TypeError, match="Dask array"):
        distributed.map_tiles(np.abs, np.ones(3), 3)


def test_by_default_the_result_is_the_whole_images():
    def gaussian(tile):
        return ndimage.gaussian_filter(tile, 2)

    x = np.random.default_rng(0).random((65, 50))
    lazy = distributed.map_tiles(gaussian, dask.array.from_array(x, 20), 16, halo=8)
    assert_same(lazy.compute(scheduler="sync"), gaussian(x))
