import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tensorsmith as ts
from models import MERGES
from support import assert_same, generators, peak_bytes, unchanged
from tensorsmith.tiling.boundary import BOUNDARIES


@st.composite
def grids(draw):
    rank = draw(st.integers(1, 3))
    ranges = (1, 12 if rank < 3 else 5), (1, 7), (0, 9 if rank == 1 else 3)
    return [draw(st.tuples(*[st.integers(*limits)] * rank)) for limits in ranges]


def boxes_of(shape, tile_shape, halo):
    """Each tile with its halo, in the coordinates of the padded array."""
    axes = zip(shape, tile_shape, halo, strict=True)
    return itertools.product(
        *([slice(at, min(at + t, n) + 2 * h) for at in range(0, n, t)] for n, t, h in axes)
    )


@settings(max_examples=settings().max_examples // 3)
@pytest.mark.parametrize("boundary", [name for name in BOUNDARIES if name != "empty"])
@given(grids(), generators, st.sampled_from(["f8", "u1"]))
def test_tiles_are_cut_from_what_numpy_pad_gives(boundary, grid, rng, dtype):
    shape, tile_shape, halo = grid
    x, seen = rng.integers(0, 200, shape).astype(dtype), []

    def remember_then_spoil(tile):
        seen.append(tile.copy())
        tile[...] = 0
        return seen[-1]

    with unchanged(x):
        assert_same(
            ts.map_tiles(remember_then_spoil, x, tile_shape, halo=halo, boundary=boundary), x
        )
    padded = np.pad(x, np.transpose([halo, halo]), boundary)
    for tile, box in zip(seen, boxes_of(*grid), strict=True):
        np.testing.assert_allclose(tile, padded[box], 1e-12, strict=True)


@given(
    grids(), generators, st.sampled_from([None, 1, 3]), st.booleans(), st.sampled_from(BOUNDARIES)
)
def test_a_filter_by_tiles_equals_the_whole(grid, rng, batch_size, pad_tiles, boundary):
    shape, tile_shape, halo = grid
    x, size, shapes = rng.random(shape), 2 * np.array(halo) + 1, set()

    def largest_nearby(tiles):
        shapes.add(tiles.shape)
        return ndimage.maximum_filter(tiles, size, axes=range(-x.ndim, 0)).astype("f4")

    padded = np.pad(x, np.transpose([halo, halo]), boundary.replace("empty", "constant"))
    expected = ndimage.maximum_filter(padded, size)[tuple(map(slice, halo, np.add(halo, shape)))]
    options = {"batch_size": batch_size, "pad_tiles": pad_tiles, "boundary": boundary}
    actual = ts.map_tiles(largest_nearby, x, tile_shape, halo=halo, **options)
    np.testing.assert_allclose(actual, expected.astype("f4"), 1e-6, strict=True)
    if pad_tiles:
        assert shapes == {(batch_size,) * bool(batch_size) + tuple(size - 1 + tile_shape)}


@given(
    grids(),
    generators,
    st.sampled_from(MERGES),
    st.sampled_from(["f4", "c8", "u1", "i8", "?"]),
    st.booleans(),
)
def test_weights_sum_to_one(grid, rng, merge, dtype, pad_tiles):
    shape, tile_shape, halo = grid
    x = (rng.random(shape) * 300 // 1 % 256 * (rng.random(shape) < 0.7)).astype(dtype)
    options = {"merge": merge, "pad_tiles": pad_tiles, "batch_size": 2}
    assert_same(ts.map_tiles(lambda tiles: tiles, x, tile_shape, halo=halo, **options), x)


@given(grids())
def test_average_is_the_mean_of_the_tiles_that_cover_an_element(grid):
    shape, tile_shape, halo = grid
    sums, counts = np.zeros((2, *np.add(shape, 2 * np.array(halo))))
    for number, box in enumerate(boxes_of(*grid)):
        sums[box] += number
        counts[box] += 1
    numbers = itertools.count(0.0)
    actual = ts.map_tiles(
        lambda t: np.full(t.shape, next(numbers)),
        np.ones(shape),
        tile_shape,
        halo=halo,
        merge="average",
    )
    np.testing.assert_allclose(
        actual, (sums / counts)[tuple(map(slice, halo, np.add(halo, shape)))]
    )


def test_a_blend_has_no_seam():
    numbers = itertools.count(0.0)
    steps = np.diff(
        ts.map_tiles(lambda t: t + next(numbers), np.zeros(200), 100, halo=20, merge="blend")
    )
    assert steps.sum() == pytest.approx(1) and steps.min() >= 0 and steps.max() < 0.04
    assert 0 < steps[80] < steps[100] / 10


@pytest.mark.parametrize("merge", MERGES)
def test_a_model_with_one_fixed_shape(merge):
    rng = np.random.default_rng(0)
    image, mixing = rng.random((3, 301, 257), "f4"), rng.random((5, 3), "f4")

    def upscale(batch):
        return np.einsum("oc,nchw->nohw", mixing, batch).repeat(2, 2).repeat(2, 3)

    def model(batch):
        assert batch.shape == (8, 3, 128, 128) and batch.flags.c_contiguous
        return upscale(batch)

    options = {"axes": (1, 2), "batch_size": 8, "pad_tiles": True, "scale": 2, "merge": merge}
    actual = ts.map_tiles(model, image, (112, 112), halo=8, **options)
    np.testing.assert_allclose(actual, upscale(image[None])[0], 1e-6, strict=True)


def test_scales_may_be_fractions_and_differ_by_axis():
    x = np.arange(70).reshape(10, 7)
    actual = ts.map_tiles(lambda t: t[::2].repeat(3, 1), x, (4, 3), halo=2, scale=(0.5, 3))
    assert_same(actual, x[::2].repeat(3, 1))
    assert_same(ts.map_tiles(lambda t: t[::3], x, 6, axes=0, scale=1 / 3, pad_tiles=True), x[::3])


def test_a_tensor_is_tiled_on_its_spatial_axes():
    x, shapes = ts.Tensor(np.ones((5, 6, 3)), name="image", data_format="HWC", alignment=4), set()
    y = ts.map_tiles(lambda t: shapes.add(t.shape) or t[..., :2], x, (5, 3), halo=1)
    assert shapes == {(5, 4, 3)} and (y.name, y.data_format, y.shape) == ("image", "HWC", (5, 6, 2))


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "constant"])
def test_by_default_the_result_is_the_whole_images(mode):
    def gaussian(tile):
        return ndimage.gaussian_filter(tile, 2, mode=mode)

    x = np.random.default_rng(0).random((129, 150))
    assert_same(ts.map_tiles(gaussian, x, 64, halo=8), gaussian(x))


@pytest.mark.parametrize("option", [{"pad_tiles": True}, {"result_halo": 2}, {"fill": 0}])
def test_options_for_a_model_keep_a_halo_on_every_side(option):
    def fn(tile):
        return tile + tile.sum()

    x, options = np.arange(63).reshape(7, 9), {"halo": 2} | option
    padded = ts.map_tiles(fn, x, 4, boundary="reflect", **options)
    assert_same(ts.map_tiles(fn, x, 4, **options), padded)
    assert not np.array_equal(ts.map_tiles(fn, x, 4, halo=2), padded)


@pytest.mark.parametrize("fn", [lambda tile: tile.reshape(6), lambda _: np.ones(6)])
def test_an_error_on_an_edge_tile_names_the_boundary(fn):
    def notes(**options):
        with pytest.raises(ValueError) as raised:
            ts.map_tiles(fn, np.ones(12), 4, **options)
        return " ".join(getattr(raised.value, "__notes__", []))

    assert "boundary='reflect'" in notes(halo=1)
    assert "boundary" not in notes(halo=1, boundary="none") + notes()


@pytest.mark.parametrize("path", ["image.zarr", Path("image.zarr")])
def test_a_path_is_no_array(path):
    x = np.ones((4, 4))
    for name, options in {"x": {"x": path}, "out": {"out": path}, "0]": {"others": [path]}}.items():
        with pytest.raises(TypeError, match=re.escape(f"{name} is the path 'image.zarr'")):
            ts.map_tiles(np.add, **{"x": x, "tile_shape": 2} | options)


def test_an_unknown_option():
    with pytest.raises(
        TypeError, match=r"map_tiles\(\) got an unexpected keyword argument 'hallo'"
    ):
        ts.map_tiles(np.abs, np.ones(4), 2, hallo=1)


def test_entries_for_whole_axes_may_be_spelled_out():
    x = np.arange(90).reshape(5, 6, 3)
    assert_same(ts.map_tiles(np.negative, x, (2, 2, 3), halo=(1, 1, 0), axes=(0, 1)), -x)


@pytest.mark.parametrize("shape", [(), (0, 4), (4, 0)])
@pytest.mark.parametrize("merge", MERGES)
def test_scalars_and_empty_tensors(shape, merge):
    for axes in None, range(len(shape))[:1]:
        x = np.ones(shape)
        assert_same(ts.map_tiles(np.abs, x, 2, halo=1, axes=axes, merge=merge), x)


@pytest.mark.parametrize("merge", MERGES)
def test_files_stream_through_little_memory(merge, tmp_path):
    x, out = (np.lib.format.open_memmap(tmp_path / name, "w+", "f4", (2000, 1000)) for name in "xy")
    x[...] = np.arange(1000)
    peak = peak_bytes(
        lambda: ts.map_tiles(np.negative, x, (128, 128), halo=4, merge=merge, out=out)
    )
    assert peak < 8 * 136 * 136 * 4 and np.array_equal(out, -x)


def test_out_may_be_the_input():
    x = np.random.default_rng(0).random((20, 20))
    expected = ndimage.maximum_filter(x, 3, mode="reflect")
    ts.map_tiles(lambda t: ndimage.maximum_filter(t, 3), x, 4, halo=1, boundary="symmetric", out=x)
    assert_same(x, expected)


def test_progress_goes_to_standard_error(capsys):
    ts.map_tiles(np.abs, np.ones(9), 2, progress=True)
    printed = capsys.readouterr()
    assert not printed.out and "100%" in printed.err


def test_an_error_in_the_function_names_the_tile():
    with pytest.raises(ZeroDivisionError) as raised:
        ts.map_tiles(lambda t: t * (1 / (len(t) - 1)), np.ones(5), 2)
    assert raised.value.__notes__ == ["while mapping tile 2 (at (2,) in the grid)"]


@pytest.mark.parametrize(
    ("error", "message", "fn", "options"),
    [
        (ValueError, "(4, 4) for tile 2 (at (0, 2)", lambda t: np.ones((4, 4)), {}),
        (
            ValueError,
            "tile 0 (at (0, 0) in the grid) of shape (4, 4), expected 2 axes",
            np.ravel,
            {},
        ),
        (ValueError, "expected (8, 8)", np.abs, {"scale": 2}),
        (ValueError, "the batch from tile 0", lambda t: t[:1], {"batch_size": 2}),
        (ValueError, "tile 1 ", lambda t: t[:, : len(t)], {"axes": 0, "tile_shape": 4}),
        (TypeError, "int64 for tile 2", lambda t: t.astype("f8" if t.size > 4 else "i8"), {}),
        (TypeError, "fn's result is a NoneType", lambda t: None, {}),
        (TypeError, "cannot weigh", lambda t: t.astype("S3"), {"merge": "blend"}),
        (ValueError, "too large", lambda t: t.astype(int) << 60, {"merge": "blend", "halo": 1}),
        (TypeError, "out has dtype int32", np.abs, {"out": np.ones((6, 9), "i4")}),
        (ValueError, "out has shape (6, 8)", np.abs, {"out": np.ones((6, 8))}),
        (ValueError, "'nearest'", np.abs, {"boundary": "nearest"}),
        (ValueError, "'max'", np.abs, {"merge": "max"}),
        (ValueError, "axis 1 of tile_shape", np.abs, {"tile_shape": (4, 0)}),
        (ValueError, "say with axes", np.abs, {"tile_shape": (4,)}),
        (ValueError, "axis 1 of (6, 9) is not tiled", np.abs, {"axes": 0}),
        (ValueError, "halo is -1", np.abs, {"halo": -1}),
        (ValueError, "of memory", np.abs, {"halo": 10**9, "boundary": "edge"}),
        (ValueError, "on axis 1", np.abs, {"scale": 0.5}),
        (ValueError, "scale is nan", np.abs, {"scale": np.nan}),
        (ValueError, "batch_size is 0", np.abs, {"batch_size": 0}),
        (TypeError, "fn is 3", 3, {}),
    ],
)
def test_refusals(error, message, fn, options):
    with pytest.raises(error, match=re.escape(message)):
        ts.map_tiles(fn, np.ones((6, 9)), **{"tile_shape": (4, 4)} | options)
