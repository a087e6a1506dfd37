"""`map_tiles` from store to store, on real Zarr and HDF5 files."""

import itertools
import math
import os
import threading
from collections import Counter

import dask.array
import h5py
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tensorsmith as ts
from models import Failing, calls
from support import assert_same, assert_same_bytes, peak_bytes

IMAGE = np.random.default_rng(0).random((45, 52), "f4")
OPTIONS = {"halo": 2, "boundary": "none"}


def smooth(tile, *_):
    return ndimage.median_filter(tile, 5)


EXPECTED = smooth(IMAGE)


class Counting:
    """The least that a store has. It counts the uses of each chunk, and notes their threads."""

    def __init__(self, array, chunks):
        self._array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.reads, self.writes, self.threads = Counter(), Counter(), set()

    def _touched(self, key):
        self.threads.add(threading.current_thread())
        assert all(0 <= s.start <= s.stop <= n for s, n in zip(key, self.shape, strict=True))
        pairs = zip(key, self.chunks, strict=True)
        return itertools.product(*(range(s.start // c, -(-s.stop // c)) for s, c in pairs))

    def __getitem__(self, key):
        self.reads.update(self._touched(key))
        return self._array[key].copy()

    def __setitem__(self, key, values):
        self.writes.update(self._touched(key))
        self._array[key] = values


class ThreadSafe(Counting):
    """Passes for a Zarr array, and so is read ahead and written behind."""

    path = ""

    def __init__(self, array, chunks):
        super().__init__(array, chunks)
        self.store = object()


def in_zarr(path, values, chunks=(16, 10), **options):
    return zarr.create_array(path, data=values, chunks=chunks, **options)


def in_group(path, **arrays):
    group = zarr.open_group(path)
    names = {"chunks": (16, 10), "dimension_names": ["row", "column"]}
    return [group.create_array(name, data=values, **names) for name, values in arrays.items()]


def lazy_xarray(path, name, **options):
    return xarray.open_zarr(path, consolidated=False, **options)[name]


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "file.h5", "w") as file:
        yield file


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    "kind", ["zarr", "zarr 2", "shards", "hdf5", "contiguous", "xarray", "dask"]
)
def test_from_store_to_store(kind, workers, tmp_path, hdf5):
    if kind in ("hdf5", "contiguous"):
        options = {"chunks": (16, 10), "compression": "gzip"} if kind == "hdf5" else {}
        x, out = (hdf5.create_dataset(name, data=IMAGE, **options) for name in "xy")
    elif kind in ("xarray", "dask"):
        _, out = in_group(tmp_path / "group", x=IMAGE, y=IMAGE)
        x = lazy_xarray(tmp_path / "group", "x", chunks={} if kind == "dask" else None)
    else:
        options = {"zarr 2": {"zarr_format": 2, "order": "F"}, "shards": {"shards": (32, 20)}}
        x, out = (in_zarr(tmp_path / name, IMAGE, **options.get(kind, {})) for name in "xy")
    assert ts.map_tiles(smooth, x, (12, 20), out=out, workers=workers, **OPTIONS) is out
    assert_same(out[...], EXPECTED)
    assert_same(np.asarray(x), IMAGE)


def chunks_for(data, array):
    return data.draw(st.tuples(*[st.integers(1, 12)] * array.ndim))


@settings(max_examples=2 * settings().max_examples)
@given(calls(), st.data(), st.sampled_from([Counting, ThreadSafe]), st.integers(1, 2))
def test_any_chunks_give_the_bits_of_arrays_even_through_a_failure(call, data, kind, workers):
    fn, image, mask, options = call
    numbers = []
    expected = ts.map_tiles(
        lambda *tiles: numbers.append(tiles[-1].number) or fn(*tiles),
        image,
        others=[mask],
        **options | {"batch_size": None},
    )
    results = [np.full_like(each, np.nan) for each in expected]
    stores = [kind(each, chunks_for(data, each)) for each in (image, mask, *results)]
    options |= {"others": stores[1:2], "out": stores[2:], "workers": workers}
    if data.draw(st.booleans()):
        with pytest.raises(ZeroDivisionError) as raised:
            ts.map_tiles(Failing(fn, data.draw(st.sampled_from(numbers))), stores[0], **options)
        options["start"] = raised.value.start_tile
    ts.map_tiles(fn, stores[0], **options)
    for pair in zip(results, expected, strict=True):
        # A mean's last bit depends on the strips that it is taken in.
        np.testing.assert_allclose(*pair, 0, 1e-5 * (options["boundary"] == "mean"))
    assert kind is ThreadSafe or all(
        each.threads == {threading.current_thread()} for each in stores
    )


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("broken", ["__getitem__", "__setitem__"])
def test_a_run_goes_on_after_a_store_has_failed(broken, workers):
    def fail_later(self, *arguments):
        if next(uses) >= 9:
            raise OSError("the disk is gone")
        return getattr(Counting, broken)(self, *arguments)

    uses, result = itertools.count(), np.zeros_like(IMAGE)
    options = {"halo": 3, "merge": "blend", "workers": workers}
    failing = type("Failing", (ThreadSafe,), {broken: fail_later})
    with pytest.raises(OSError, match="gone") as raised:
        ts.map_tiles(smooth, failing(IMAGE, (9, 9)), 6, out=failing(result, (9, 9)), **options)
    x, out, start = ThreadSafe(IMAGE, (9, 9)), ThreadSafe(result, (9, 9)), raised.value.start_tile
    ts.map_tiles(smooth, x, 6, out=out, start=start, **options)
    assert start > 0
    assert_same_bytes(result, ts.map_tiles(smooth, IMAGE, 6, **options))


def test_a_run_goes_on_in_files_opened_again(tmp_path, hdf5):
    in_zarr(tmp_path / "y", np.zeros_like(IMAGE))
    x, options = (
        hdf5.create_dataset("x", data=IMAGE, chunks=(20, 20)),
        {"halo": 3, "merge": "gaussian"},
    )
    options |= {"with_position": True, "workers": 2}
    with pytest.raises(ZeroDivisionError, match="mapping tile 9 "):
        ts.map_tiles(Failing(smooth, 9), x, 12, out=zarr.open(tmp_path / "y"), **options)
    out = ts.map_tiles(smooth, x, 12, out=zarr.open(tmp_path / "y"), start=9, **options)
    assert_same_bytes(out[...], ts.map_tiles(smooth, IMAGE, 12, **options))


@pytest.mark.parametrize(
    ("shape", "chunks", "tile", "options"),
    [
        ((96, 640), (16, 16), 16, {}),
        ((96, 640), (16, 16), 16, {"merge": "blend", "workers": 2}),
        ((64, 1280), (64, 64), 8, {"batch_size": 5}),
        ((64, 64), (32, 32), 4, {"boundary": "wrap"}),
        ((200, 600), (23, 17), (10, 31), {"merge": "blend", "halo": 9}),
        ((96, 640), (4, 4), 32, {}),
        ((96, 2000), (1, 2000), 32, {}),
        ((640, 96), (640, 1), 32, {}),
        ((96, 320), (32, 32), 8, {"boundary": "median"}),
        ((64, 64, 64), (8, 8, 8), 8, {}),
        ((32, 128, 128), (1, 64, 64), 16, {}),
    ],
)
def test_a_chunk_is_read_and_written_at_most_four_times(shape, chunks, tile, options):
    x, out = (ThreadSafe(np.zeros(shape, "f4"), chunks) for _ in "xy")
    ts.map_tiles(np.negative, x, tile, out=out, **{"halo": 2} | options)
    count = math.prod(-(-n // chunk) for n, chunk in zip(shape, chunks, strict=True))
    assert len(x.reads) == len(out.writes) == count and not out.reads
    assert max(x.reads.total(), out.writes.total()) <= 4 * count


class Endless:
    """Holds nothing, so that all memory in use is that of `map_tiles`."""

    dtype, chunks = np.dtype("f8"), (128, 128)

    def __init__(self, *shape):
        self.shape = shape

    def __getitem__(self, key):
        return np.ones([span.stop - span.start for span in key])

    def __setitem__(self, key, values):
        assert values.flat[0] == -1


@pytest.mark.parametrize(("tile", "workers"), [(128, 1), (64, 1), (100, 2)])
def test_memory_is_a_few_chunks_however_wide_the_image(tile, workers):
    x, out = Endless(640, 6400), Endless(640, 6400)
    peak = peak_bytes(lambda: ts.map_tiles(np.negative, x, tile, halo=4, out=out, workers=workers))
    assert peak < 28 * 128 * 128 * 8


def test_a_lazy_xarray_is_read_by_its_chunks_and_stays_lazy(tmp_path, monkeypatch):
    in_group(tmp_path, x=IMAGE)
    x, sizes, read = lazy_xarray(tmp_path, "x", chunks=None), [], zarr.Array.__getitem__
    monkeypatch.setattr(
        zarr.Array, "__getitem__", lambda *a: sizes.append((r := read(*a)).size) or r
    )
    with ts.profile() as run:
        assert_same(ts.map_tiles(smooth, x, 4, **OPTIONS), EXPECTED)
    assert max(sizes) <= 16 * 10 and len(sizes) <= 2 * 18
    (info,) = run.printer_data.computation_infos[-1].instruction_infos
    assert info.bytes_accessed == 2 * IMAGE.nbytes


class Reopening:
    __slots__ = ("name", "path")
    shape, dtype = IMAGE.shape, IMAGE.dtype

    def __init__(self, path, name=None):
        self.path, self.name = path, name

    def __getitem__(self, key):
        if self.name is None:
            return zarr.open(self.path)[key]
        with h5py.File(self.path, "r+") as file:
            return file[self.name][key]


def test_a_wrapper_of_another_array_in_the_same_file(hdf5):
    _, out = (hdf5.create_dataset(name, data=IMAGE) for name in "xy")
    ts.map_tiles(smooth, Reopening(hdf5.filename, "x"), 20, out=out, **OPTIONS)
    assert_same(out[...], EXPECTED)


UNEVEN = (10, 20, 15), (2, 50)


class Rectilinear(ThreadSafe):
    """As Zarr from version 3.2 on shows a grid of uneven chunks."""

    read_chunk_sizes = write_chunk_sizes = UNEVEN

    def __init__(self, array):
        self._array, self.shape, self.dtype, self.store = array, array.shape, array.dtype, object()
        self.reads, self.writes, self.threads = Counter(), Counter(), set()

    def _touched(self, _):
        self.threads.add(threading.current_thread())

    @property
    def chunks(self):
        raise NotImplementedError


def test_uneven_chunks_are_written_by_one_thread():
    x, out = Rectilinear(IMAGE), Rectilinear(np.zeros_like(IMAGE))
    ts.map_tiles(smooth, x, 8, out=out, workers=3, **OPTIONS)
    assert out.threads == {threading.current_thread()}
    assert_same(out[...], EXPECTED)


@pytest.mark.skipif(not hasattr(zarr.Array, "read_chunk_sizes"), reason="needs Zarr 3.2")
@pytest.mark.parametrize("grid", [{"chunks": UNEVEN}, {"chunks": (5, 2), "shards": UNEVEN}])
def test_zarrs_rectilinear_chunks(grid):
    with zarr.config.set({"array.rectilinear_chunks": True}):
        x, out = (zarr.create_array({}, shape=IMAGE.shape, dtype="f4", **grid) for _ in "xy")
        x[...] = IMAGE
        ts.map_tiles(smooth, x, 8, out=out, workers=3, **OPTIONS)
        assert_same(out[...], EXPECTED)


def test_the_inputs_own_store_is_refused_by_any_name(tmp_path, hdf5, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (stored,), dataset = in_group(tmp_path / "group", x=IMAGE), hdf5.create_dataset("x", data=IMAGE)
    hdf5["link"], in_memory = dataset, in_zarr({}, IMAGE)
    layout = h5py.VirtualLayout(IMAGE.shape, IMAGE.dtype)
    layout[...] = h5py.VirtualSource(dataset)
    hdf5.create_virtual_dataset("virtual", layout)
    pairs = [
        (stored, stored),
        (zarr.open("group/../group/x", mode="r"), stored),
        (zarr.open(zarr.storage.WrapperStore(stored.store), path="x"), stored),
        (zarr.open(in_memory.store, mode="r"), in_memory),
        (lazy_xarray("group", "x", chunks=None)[::-1], stored),
        (lazy_xarray("group", "x") + 1, stored),
        (dask.array.from_zarr("group", "x"), stored),
        (dask.array.from_array(stored, inline_array=True), stored),
        (Counting(stored, (5, 5)), stored),
        (hdf5["link"], dataset),
        (h5py.File(os.path.relpath(hdf5.filename), "r+")["x"], dataset),
        (dask.array.from_array(hdf5["x"]), dataset),
        (hdf5["virtual"], dataset),
        (dataset, hdf5["virtual"]),
        (Reopening(tmp_path / "group" / "x"), stored),
        (Reopening(hdf5.filename, "x"), dataset),
        (dask.array.map_blocks(np.add, dask.array.ones(IMAGE.shape), stored, dtype="f4"), stored),
        (values := IMAGE.copy(), Counting(values, (5, 5))),
    ]
    for x, out in pairs:
        with pytest.raises(ValueError, match="out is stored where x is"):
            ts.map_tiles(smooth, x, 8, out=out, **OPTIONS)
    with pytest.raises(ValueError, match=r"where others\[0\] is"):
        ts.map_tiles(smooth, IMAGE, 8, others=[stored], out=stored)
    assert_same(stored[...], IMAGE)


def test_equal_stores_are_not_the_same_one():
    x, out = in_zarr({}, IMAGE), in_zarr({}, IMAGE)
    assert_same(ts.map_tiles(smooth, x, 32, out=out, **OPTIONS)[...], EXPECTED)


@pytest.mark.parametrize("wrap", [xarray.DataArray, lambda values: Counting(values, (5, 5))])
def test_an_array_may_be_out_although_x_wraps_it(wrap):
    values = IMAGE.copy()
    assert_same(ts.map_tiles(smooth, wrap(values), 8, out=values, **OPTIONS), EXPECTED)


@pytest.mark.parametrize("shape", [(), (0, 4), (4, 0), (3,)])
def test_scalars_and_empty_stores(shape, hdf5):
    for number, axes in enumerate([None, range(len(shape))[:1], ()]):
        x, out = (hdf5.create_dataset(f"{name}{number}", data=np.ones(shape)) for name in "xy")
        ts.map_tiles(np.negative, x, 2, halo=1, axes=axes, out=out, workers=2)
        assert np.array_equal(out[()], -np.ones(shape))


def test_labels_go_into_a_store_of_bytes(tmp_path):
    classes = np.stack([IMAGE, EXPECTED, IMAGE[::-1]])
    x, out = (
        in_zarr(tmp_path / "x", classes, (1, 32, 32)),
        in_zarr(tmp_path / "y", IMAGE.astype("u1")),
    )
    ts.map_tiles(lambda tile: tile.argmax(0), x, 20, axes=(1, 2), out=out)
    assert_same(out[...], classes.argmax(0).astype("u1"))


def test_refusals(tmp_path):
    in_group(tmp_path, x=IMAGE)
    lying, masked = Counting(IMAGE[:40], (5, 5)), Counting(np.ma.masked_less(IMAGE, 0.5), (5, 5))
    lying.shape = IMAGE.shape
    refused = [
        (ValueError, "out is read-only", IMAGE, zarr.open(tmp_path / "x", mode="r")),
        (TypeError, "lazy DataArray", IMAGE, lazy_xarray(tmp_path, "x", chunks=None)),
        (TypeError, "lazy Array", IMAGE, dask.array.zeros(IMAGE.shape)),
        (TypeError, "Python objects", Counting(IMAGE.astype(object), (5, 5)), None),
        (TypeError, "masked", masked, None),
        (ValueError, r"x gave shape \(0, 5\)", lying, None),
        (ValueError, "of memory", Endless(10**7, 10**7), None),
    ]
    for error, message, x, out in refused:
        with pytest.raises(error, match=message):
            ts.map_tiles(np.abs, x, 5, out=out)
