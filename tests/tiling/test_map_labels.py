"""`map_tiles(..., merge="labels")`, on arrays, stores and Dask."""

import dask.array
import h5py
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tensorsmith as ts
from support import assert_same, generators, peak_bytes
from tensorsmith import distributed

BLOBS = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(70, 90)), 1.5) > 0.1
IDS = ndimage.label(BLOBS)[0]
LABELS = {"halo": 1, "merge": "labels"}


def on_dask(fn, x, *arguments, chunks=20, **options):
    lazy = distributed.map_tiles(fn, dask.array.from_array(x, chunks), *arguments, **options)
    (result,) = dask.compute(lazy, scheduler="sync")
    assert isinstance(lazy, tuple) or lazy.dtype == result.dtype
    return result


@pytest.mark.kernels
@settings(max_examples=2 * settings().max_examples)
@given(st.data(), generators, st.integers(1, 3), st.floats(0.1, 0.7), st.booleans())
def test_scipys_label_gives_the_whole_images_ids(data, rng, rank, density, is_lazy):
    def per_axis(low, high):
        return data.draw(st.tuples(*[st.integers(low, high)] * rank))

    x = rng.random(per_axis(1, 18 if rank < 3 else 7)) < density
    structure = ndimage.generate_binary_structure(rank, data.draw(st.integers(1, rank)))
    axes = data.draw(st.lists(st.integers(0, rank - 1), min_size=1, unique=True))
    tile, halo = per_axis(2, 6)[: len(axes)], per_axis(1, 3)[: len(axes)]
    options = {"halo": halo, "axes": axes, "merge": "labels"}
    options |= {"chunks": per_axis(3, 9)} if is_lazy else {"workers": data.draw(st.integers(1, 2))}
    mapper = on_dask if is_lazy else ts.map_tiles
    ids = mapper(lambda each: ndimage.label(each, structure), x, tile, **options)
    assert_same(ids, ndimage.label(x, structure)[0])


@pytest.mark.parametrize(
    "options",
    [{"boundary": "constant"}, {"boundary": "none", "pad_tiles": True}, {"batch_size": 3}],
)
def test_other_cuts_of_the_tiles(options):
    def label(tiles):
        return (
            [ndimage.label(each)[0] for each in tiles] if tiles.ndim > 2 else ndimage.label(tiles)
        )

    assert_same(ts.map_tiles(label, BLOBS, 16, **LABELS | options), IDS)


def partition(labels):
    """Ids in order of first appearance."""
    distinct, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(np.where(distinct, firsts, -1)))[inverse]


def test_touching_cells_stay_apart_where_tiles_draw_their_borders_otherwise():
    rng = np.random.default_rng(1)
    rows, columns = np.indices((96, 96))
    cells = 1 + (rows + 3) // 11 * 10 + (columns + 5) // 12

    def segment(tile):
        grown = ndimage.grey_dilation(names := rng.permutation(2000)[tile] + 1, footprint=cross)
        return np.where(rng.random(tile.shape) < 0.3, grown, names).astype("u2")

    cross = ndimage.generate_binary_structure(2, 1)
    ids = ts.map_tiles(segment, cells, 24, halo=8, merge="labels")
    inner = ndimage.minimum_filter(cells, 3) == ndimage.maximum_filter(cells, 3)
    assert ids.dtype == np.int32
    assert_same(partition(ids * inner), partition(cells * inner))


def test_a_filter_before_the_labelling_spoils_only_the_far_halo():
    def label(tile):
        return ndimage.label(ndimage.uniform_filter(tile, 5) > 0.55)[0]

    x = np.random.default_rng(0).random((80, 80))
    assert_same(ts.map_tiles(label, x, 20, halo=10, merge="labels"), label(x))


@pytest.mark.parametrize("factor", [np.uint64(2**55), np.uint8(1)])
def test_a_tiles_labels_may_be_any_numbers(factor):
    ids = ts.map_tiles(
        lambda t: ndimage.label(t)[0].astype(factor.dtype) * factor, BLOBS, 9, **LABELS
    )
    assert np.array_equal(ids, IDS)


@pytest.mark.parametrize("mapper", [ts.map_tiles, on_dask])
def test_labels_beside_another_output(mapper):
    def model(tile):
        return ndimage.label(tile), tile * 2.0

    ids, scores = mapper(model, BLOBS, 10, halo=2, outputs=2, merge=["labels", "blend"])
    assert_same(ids, IDS)
    np.testing.assert_allclose(scores, 2.0 * BLOBS)
    assert mapper(ndimage.label, BLOBS[:0], 4, **LABELS).dtype == np.int32


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("kind", ["zarr", "hdf5"])
def test_from_store_to_a_store_that_only_just_holds_the_ids(kind, workers, tmp_path):
    """The tiles have more labels between them than uint8 has values."""
    x = zarr.create_array({}, data=BLOBS, chunks=(16, 20))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        make = file.create_dataset if kind == "hdf5" else lambda _, **k: zarr.create_array({}, **k)
        out = make("ids", shape=IDS.shape, dtype="u1", chunks=(25, 32))
        ts.map_tiles(ndimage.label, x, 6, out=out, workers=workers, **LABELS)
        assert np.array_equal(out[...], IDS)


def test_in_place():
    x = BLOBS.astype("i4")
    assert_same(ts.map_tiles(ndimage.label, x, 16, out=x, **LABELS), IDS)


def test_memory_does_not_grow_with_the_pixels(tmp_path):
    def peak(side):
        with h5py.File(tmp_path / f"{side}.h5", "w") as file:
            x = file.create_dataset("x", (side, side), "?", chunks=(128, 128))
            x[100:400] = True
            out = file.create_dataset("ids", x.shape, "i4", chunks=(128, 128))
            return peak_bytes(lambda: ts.map_tiles(ndimage.label, x, 128, out=out, **LABELS))

    assert peak(2048) < 1.5 * peak(768)


@pytest.mark.parametrize(
    ("error", "message", "fn", "options"),
    [
        (ValueError, r"halo is \(0, 0\)", ndimage.label, {"halo": 0}),
        (ValueError, r"halo is \(1, 0\)", ndimage.label, {"halo": (1, 0)}),
        (ValueError, r"halo is \(0, 0\)", ndimage.label, {"result_halo": 0}),
        (TypeError, "needs integers", np.copy, {}),
        (TypeError, "needs integers", ndimage.label, {"out": np.empty(IDS.shape)}),
        (ValueError, "the label -1", lambda tile: -tile.astype(int), {}),
        (ValueError, "only at the end", ndimage.label, {"out": IDS.copy(), "start": 1}),
    ],
)
def test_refusals(error, message, fn, options):
    with pytest.raises(error, match=message):
        ts.map_tiles(fn, BLOBS, 16, **LABELS | options)


def test_more_objects_than_out_can_number():
    dots = np.arange(600) % 2
    with pytest.raises(ValueError, match="300 objects, more than uint8"):
        ts.map_tiles(ndimage.label, dots, 16, out=np.empty(600, "u1"), **LABELS)
