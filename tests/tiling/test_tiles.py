import itertools
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.lib.stride_tricks import sliding_window_view

import tensorsmith as ts
from support import (
    ANY_DTYPES,
    assert_same,
    assert_same_bytes,
    forced_threads,
    generators,
    peak_bytes,
    strided_views,
    teams,
    unchanged,
)
from tensorsmith.testing import tilings

NAMED = ["valid", "same", "same_lower", "same_smaug"]


def pads_of(padding, length, field, stride):
    if not isinstance(padding, str):
        return padding
    total = max((math.ceil(length / stride) - 1) * stride + field - length, 0)
    return {
        "valid": (0, 0),
        "same": (total // 2, math.ceil(total / 2)),
        "same_lower": (math.ceil(total / 2), total // 2),
        "same_smaug": (math.ceil((field - 1) / 2), (field - 1) // 2),
    }[padding]


def convolve(x, pads, weights, strides):
    x = np.pad(x, pads)
    if any(np.less(x.shape, weights.shape)):
        counts = np.maximum((np.subtract(x.shape, weights.shape)) // strides + 1, 0)
        return np.zeros(counts, x.dtype)
    windows = sliding_window_view(x, weights.shape)[tuple(slice(None, None, s) for s in strides)]
    return np.tensordot(windows, weights, x.ndim)


def convolve_by_tiles(tiles, weights, strides):
    parts = np.empty(len(tiles), object)
    for number, (tile, pads) in enumerate(zip(tiles, tiles.pads, strict=True)):
        parts[number] = convolve(np.asarray(tile), pads, weights, strides)
    return np.block(parts.reshape(tiles.grid).tolist())


def test_tiled_convolution_is_exact_for_every_setting_on_one_axis():
    paddings = [*NAMED, (0, 7), (6, 0), (2, 3)]
    for length, field, stride in itertools.product(
        (1, 2, 5, 8, 11, 12), (1, 2, 3, 4), (1, 2, 3, 5)
    ):
        x, weights = np.arange(1, length + 1), 100 ** np.arange(field)
        for limit, padding in itertools.product(range(field, 8), paddings):
            tiles = ts.to_tiles(x, (limit,), field=field, stride=stride, padding=padding, axes=0)
            whole = convolve(x, pads_of(padding, length, field, stride), weights, [stride])
            assert convolve_by_tiles(tiles, weights, [stride]).tolist() == whole.tolist()
            assert all(1 <= extent <= limit for (extent,) in tiles.shapes)
            assert tiles.output_shape == whole.shape


def on_every_axis(x, options, name):
    sizes = np.ones(len(x.shape), int)
    sizes[list(options["axes"])] = options[name]
    return sizes


@pytest.mark.kernels
@given(tilings(array_shapes(max_dims=3, max_side=14), int), generators, st.booleans())
def test_a_convolution_run_tile_by_tile_equals_the_whole(tiling, rng, copy):
    x, tile_shape, options = tiling
    weights = rng.integers(1, 99, on_every_axis(x, options, "field"))
    strides, padding = on_every_axis(x, options, "stride"), options["padding"]
    pads = [(0, 0)] * x.ndim
    for k, axis in enumerate(options["axes"]):
        own = padding if isinstance(padding, str) else padding[k]
        pads[axis] = pads_of(own, x.shape[axis], weights.shape[axis], strides[axis])
    tiles = ts.to_tiles(x, tile_shape, copy=copy, **options)
    assert_same(convolve_by_tiles(tiles, weights, strides), convolve(x, pads, weights, strides))


@pytest.mark.kernels
@settings(max_examples=2 * settings().max_examples)
@given(st.data(), tilings(), st.sampled_from(ANY_DTYPES), st.sampled_from([None, 0, 3, 8]), teams)
def test_tiles_hold_their_boxes_and_untile_undoes_to_tiles(data, tiling, dtype, alignment, team):
    model, tile_shape, options = tiling
    array, _ = data.draw(strided_views(model.shape, dtype))
    x = array if alignment is None else ts.Tensor(array, alignment=alignment)
    options = data.draw(st.sampled_from([options, {}]))
    with forced_threads(team), unchanged(array):
        tiles = ts.to_tiles(x, tile_shape, copy=data.draw(st.booleans()), **options)
        boxes = [array[box] for box in tiles.slices]
        for tile, box in zip(tiles, boxes, strict=True):
            assert type(tile) is type(x)
            assert_same_bytes(np.asarray(tile), box)
        whole = tiles.untile()
        assert type(whole) is type(x) and not np.shares_memory(whole, x)
        assert_same_bytes(np.asarray(whole), array)
        flat = ts.flatten_tiles(tiles, np.empty(sum(box.size for box in boxes), dtype))
        assert flat.tobytes() == b"".join(box.tobytes() for box in boxes)
        assert_same_bytes(np.asarray(ts.to_tiles_per_batch(x, tile_shape).untile()), array)


@given(tilings())
def test_untile_writes_in_grid_order_so_the_later_tile_wins(tiling):
    expected, tile_shape, options = tiling
    tiles = ts.to_tiles(expected.copy(), tile_shape, copy=True, **options)
    for number, box in enumerate(tiles.slices):
        tiles[number] = expected[box] = number
    assert_same(tiles.untile(), expected)


@pytest.mark.parametrize(
    ("length", "limit", "field", "stride", "padding", "origins"),
    [
        pytest.param(16, 6, 3, 2, "valid", [0, 4, 8, 12], id="middle tiles stay on the stride"),
        pytest.param(8, 3, 3, 2, "same_smaug", [0, 1, 3, 5], id="a first tile of one window"),
        pytest.param(9, 4, 2, 2, "valid", [0, 4, 8], id="a last tile without a window"),
        pytest.param(8, 3, 1, 2, "valid", [0, 4], id="a stride that skips the end"),
    ],
)
def test_origins_follow_the_corrected_rule(length, limit, field, stride, padding, origins):
    plan = ts.plan_tiles(
        (2, length), (1, limit), field=field, stride=stride, padding=padding, axes=1
    )
    assert plan.origins == list(itertools.product([0, 1], origins))


@pytest.mark.parametrize("extent", [0, 1, 2, 4])
def test_a_tile_too_small_for_its_field_names_the_axis(extent):
    with pytest.raises(ValueError, match="axis 2 of tile_shape"):
        ts.to_tiles(np.ones((1, 9, 9, 1)), (1, 5, extent, 1), field=5, data_format="NHWC")


@pytest.mark.parametrize("x", [np.ones((4, 4, 4, 4)), ts.Tensor(np.ones((4, 4)), data_format="NC")])
def test_spatial_axes_are_never_guessed(x):
    with pytest.raises(ValueError, match="no spatial axes"):
        ts.to_tiles(x, (3,) * x.ndim, field=2)


@pytest.mark.parametrize("copy", [False, True])
def test_contents_do_not_depend_on_the_tiles_alignment(copy):
    x = ts.Tensor(np.arange(30).reshape(3, 10), name="act", alignment=8)
    tiles = ts.to_tiles(
        x, ts.TensorShape((2, 4), data_format="NC", alignment=3), copy=copy, name="relu"
    )
    tile = tiles[0, 1]
    assert (tile.name, tile.data_format, tile.alignment) == ("relu:act/tile:1", "NC", 3)
    assert tile.storage.tolist() == [4, 5, 6, 7, 0, 0, 14, 15, 16, 17, 0, 0]
    assert [tile.format_element(offset) for offset in (3, 4, 6)] == ["7", "0", "14"]
    assert tiles.untile().storage.tolist() == x.storage.tolist()


def test_a_lone_copied_tile_is_written_back():
    x = np.zeros((2, 3))
    for tiles in ts.to_tiles_per_batch(x, (1, 99)), ts.to_tiles(x, (9, 9), copy=True):
        (tile,) = tiles
        tile[...] = 7
        assert (tiles.untile() == 7).all() and not x.any()
    assert tiles.untile(out=x) is x and (x == 7).all()


def test_views_of_a_fortran_array_write_through():
    x = np.zeros((4, 6), order="F")
    ts.to_tiles(x, (2, 3))[-1][...] = 1
    assert x.sum() == x[2:, 3:].sum() == 6


def test_flatten_leaves_out_padding_and_checks_the_size_first():
    x = ts.Tensor(np.arange(1, 7).reshape(2, 3), alignment=8)
    for tiles in ts.to_tiles_per_batch(x, (1, 3)), ts.to_tiles(x, (1, 3), copy=True), [x[0], x[1]]:
        assert ts.flatten_tiles(tiles, np.zeros(6, int)).tolist() == [1, 2, 3, 4, 5, 6]
        with unchanged(out := np.zeros(5, int)), pytest.raises(ValueError, match="6 elements"):
            ts.flatten_tiles(tiles, out)


def test_a_plan_costs_memory_by_the_axis():
    def plan():
        return ts.plan_tiles((10**9, 10**9), (4, 4), field=3, padding="same", axes=(0, 1))

    assert (
        peak_bytes(lambda: (plan().origins[-1], next(iter(plan().pads)), repr(plan().shapes)))
        < 20_000
    )
    assert len(plan()) == (5 * 10**8 - 1) ** 2 and plan().output_shape == (10**9, 10**9)
    assert plan().origins[-1] == plan().origins[-1, -1] == (10**9 - 4,) * 2
    with pytest.raises(IndexError, match="no tile"):
        plan().origins[len(plan())]


def _reads_and_tiles(plan, options):
    halos = np.maximum(
        on_every_axis(plan, options, "field") - on_every_axis(plan, options, "stride"), 0
    )
    return math.prod(plan.shape + halos * np.subtract(plan.grid, 1)), len(plan)


@given(
    tilings(
        array_shapes(max_dims=2, max_side=14) | array_shapes(min_dims=3, max_dims=3, max_side=8)
    ),
    st.integers(0, 200),
)
def test_a_budget_gives_the_best_of_all_tile_shapes(tiling, spare):
    x, _, options = tiling
    shape, items = x.shape, math.prod(options["field"]) + spare
    fields = on_every_axis(x, options, "field")
    ranges = [range(f, max(f, n) + 1) for f, n in zip(fields, shape, strict=True)]
    fitting = [
        each for each in itertools.product(*ranges) if np.minimum(each, shape).prod() <= items
    ]
    best = min(_reads_and_tiles(ts.plan_tiles(shape, each, **options), options) for each in fitting)
    plan = ts.plan_tiles(shape, max_bytes=4 * items, dtype="f4", **options)
    assert plan.tile_shape in fitting and _reads_and_tiles(plan, options) == best


def test_a_budget_keeps_fixed_extents_counts_padding_and_takes_huge_shapes():
    shape = ts.TensorShape((4, 900, 900, 3), data_format="NHWC", alignment=8)
    batch, rows, columns, channels = ts.plan_tiles(
        shape, (2, None, None, 3), field=3, max_bytes=2**16, dtype="u1"
    ).tile_shape
    assert (batch, channels) == (2, 3) and 3600 < rows * columns <= 2**16 // 16
    huge = ts.plan_tiles((10**6,) * 3, field=5, axes=(0, 1, 2), max_bytes=10**9, dtype="u1")
    assert all(900 < extent < 1100 for extent in huge.tile_shape)
    with pytest.raises(ValueError, match=re.escape("(1, 3, 3, 1), takes 72")):
        ts.plan_tiles(shape, field=3, max_bytes=71, dtype="u1")


def test_tiles_and_plans_pickle():
    tiles = ts.to_tiles(ts.Tensor(np.arange(6), alignment=4), (4,), copy=True)
    tiles[1] = 9
    assert np.asarray(pickle.loads(pickle.dumps(tiles)).untile()).tolist() == [0, 1, 2, 3, 9, 9]
    assert pickle.loads(pickle.dumps(ts.plan_tiles((6,), (4,)))).shapes == [(4,), (2,)]
    assert pickle.loads(pickle.dumps(tiles.origins))[1] == (4,)


@pytest.mark.parametrize(
    ("error", "message", "tile_shape", "options"),
    [
        (ValueError, "an extent for each axis", (2,), {}),
        (TypeError, "2.0", (2.0, 2), {}),
        (TypeError, "tile_shape is None", None, {}),
        (ValueError, "need a field", (2, 2), {"stride": 2}),
        (ValueError, "stride is 0", (2, 2), {"field": 1, "stride": 0, "axes": 0}),
        (ValueError, "'full'", (2, 2), {"field": 1, "padding": "full", "axes": 0}),
        (ValueError, "-1", (2, 2), {"field": 1, "padding": (-1, 0), "axes": 0}),
        (ValueError, "expected 2 entries", (2, 2), {"field": (1, 1, 1), "axes": (0, 1)}),
        (ValueError, "twice", (2, 2), {"field": 1, "axes": (1, -1)}),
        (ValueError, "there are 2 axes", (2, 2), {"field": 1, "axes": 2}),
        (ValueError, "each of 2 axes", (2, 2), {"data_format": "NHWC"}),
        (ValueError, "'HH'", (2, 2), {"data_format": "HH"}),
        (ValueError, "disagree", ts.TensorShape((2, 2), data_format="NC"), {"data_format": "HW"}),
    ],
)
def test_bad_arguments(error, message, tile_shape, options):
    with pytest.raises(error, match=re.escape(message)):
        ts.to_tiles(np.ones((4, 4)), tile_shape, **options)


def test_one_integer_is_for_each_axis_that_map_tiles_would_cut():
    assert ts.plan_tiles((10, 9, 3), 4).grid == (3, 3, 1)
    assert ts.plan_tiles((10, 9, 30), 4, axes=(0, 1)).tile_shape == (4, 4, 30)
    assert ts.to_tiles(np.ones((8, 9, 10)), 4, data_format="CHW").grid == (1, 3, 3)
