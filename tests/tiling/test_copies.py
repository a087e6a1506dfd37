import math
import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    ANY_DTYPES,
    assert_same,
    assert_same_bytes,
    forced_threads,
    generators,
    random_items,
    run_python,
    strided_views,
    teams,
    unchanged,
)

shapes = st.lists(st.integers(1, 6), max_size=4).map(tuple)
alignments = st.sampled_from([0, 3, 8])


def index_in(data, shape):
    return tuple(data.draw(st.integers(0, extent - 1)) for extent in shape)


@given(st.data(), shapes, alignments, alignments, generators, st.booleans())
def test_copy_region_touches_only_its_box(data, size, first, second, rng, within_one):
    dest = ts.Tensor(rng.random(np.add(size, 3, dtype=int, casting="unsafe")), alignment=first)
    src = dest if within_one else ts.Tensor(rng.random(dest.shape), alignment=second)
    to, start = (index_in(data, [4] * len(size)) for _ in range(2))
    expected = np.array(dest)
    boxes = [tuple(map(slice, at, np.add(at, size))) for at in (to, start)]
    expected[boxes[0]] = np.array(src)[boxes[1]]
    assert ts.copy_region(dest, src, to, start, size) is dest
    assert_same(dest.storage, ts.Tensor(expected, alignment=first).storage)


@given(st.data(), shapes, shapes, st.booleans())
def test_copy_data_moves_count_elements_from_every_coordinate(data, first, second, within_one):
    dest, _ = data.draw(strided_views(first, "u2", repeats=False))
    src = dest.T if within_one else data.draw(strided_views(second, "u2"))[0]
    origins = index_in(data, dest.shape), index_in(data, src.shape)
    to, start = (
        np.arange(a.size).reshape(a.shape)[at] for a, at in zip((dest, src), origins, strict=True)
    )
    count = data.draw(st.integers(0, min(dest.size - to, src.size - start)))
    expected = dest.flatten()
    expected[to : to + count] = src.flatten()[start : start + count]
    ts.copy_data(dest, src, *origins, count)
    assert_same(dest.flatten(), expected)


@given(st.data(), shapes, alignments, generators, st.booleans())
def test_copy_raw_moves_storage(data, shape, alignment, rng, within_one):
    dest = ts.Tensor(rng.random(shape), alignment=alignment)
    src = dest if within_one else ts.Tensor(rng.random((5, 5)), alignment=4)
    to, start = index_in(data, (dest.storage.size, src.storage.size))
    count = data.draw(st.integers(0, min(dest.storage.size - to, src.storage.size - start)))
    expected = dest.storage.copy()
    expected[to : to + count] = src.storage[start : start + count]
    assert_same(ts.copy_raw(dest, src, to, start, count).storage, expected)


def test_copy_raw_into_a_view_tile_spares_its_neighbours():
    x = ts.Tensor(np.zeros((2, 4), int), alignment=4)
    ts.copy_raw(ts.to_tiles(x, (2, 2))[0], np.arange(1, 9), 1, 0, 5)
    assert np.asarray(x).tolist() == [[0, 1, 0, 0], [4, 5, 0, 0]]


@pytest.mark.kernels
@given(st.data(), st.sampled_from(ANY_DTYPES), generators, teams, st.booleans())
def test_concat_agrees_with_numpy(data, dtype, rng, team, strided):
    sizes = st.integers(0, 5) | st.sampled_from([40, 700])
    shape = data.draw(st.lists(sizes, min_size=1, max_size=3).filter(lambda s: math.prod(s) < 4000))
    axis, parts = data.draw(st.integers(-len(shape), len(shape) - 1)), []
    shape[axis] = 1
    for extent in data.draw(
        st.lists(sizes if math.prod(shape) < 50 else st.integers(0, 9), min_size=1, max_size=20)
    ):
        shape[axis] = extent
        parts.append(
            data.draw(strided_views(shape, dtype))[0]
            if strided
            else random_items(rng, shape, dtype)
        )
    as_bytes = [part.view(f"V{part.itemsize}") for part in parts]
    with forced_threads(team), unchanged(*parts):
        assert_same_bytes(ts.concat(parts, axis), np.concatenate(as_bytes, axis).view(dtype))


@given(st.sampled_from(["u1", "f2", "f4", "M8[s]", "S3"]), st.data(), generators, teams)
def test_concat_interleaves_columns(dtype, data, rng, team):
    # The last two sum to their count, as if each were one column.
    widths = data.draw(st.sampled_from([(1, 1), (1, 1, 1), (1, 1, 1, 1), (2, 0), (1, 0, 2)]))
    leading = data.draw(st.sampled_from([(1001,), (1187,), (33, 41)]))
    parts = [random_items(rng, (*leading, width), np.dtype(dtype)) for width in widths]
    with forced_threads(team), unchanged(*parts):
        assert_same_bytes(ts.concat(parts, -1), np.concatenate(parts, -1))


def test_concat_takes_its_labels_from_the_first_tensor():
    a, b = ts.Tensor([[1, 2]], name="a", data_format="NC", alignment=4), ts.Tensor([[3]], name="b")
    both = ts.concat(iter([a, b]), -1)
    assert (both.name, both.data_format, both.storage.tolist()) == ("a-b", "NC", [1, 2, 3, 0])
    assert_same(ts.concat([np.array([[0]]), b], 0), np.array([[0], [3]]))


def test_transpose_gives_a_new_array_of_the_kind_it_got():
    x = np.arange(24).reshape(1, 2, 3, 4)
    for axes in (0, 1, 2, 3), [0, -1, 1, 2], np.array([3, 2, 0, 1]), None:
        y = ts.transpose(x, axes)
        assert y.flags.c_contiguous and y.flags.owndata
        assert_same(y, x.transpose(axes))
    y = ts.transpose(ts.Tensor(x, name="in", data_format="NHWC", alignment=8), (0, 3, 1, 2))
    assert (y.name, y.data_format, y.alignment) == ("in", "NCHW", 8)
    assert_same(np.asarray(y), x.transpose(0, 3, 1, 2))
    narrow = x.astype(ml_dtypes.bfloat16)
    assert_same_bytes(ts.transpose(narrow), narrow.T)


def test_out_may_overlap_the_input():
    x = np.arange(90_000).reshape(300, 300)
    expected = x.T.copy()
    assert ts.transpose(x, (1, 0), out=x) is x
    assert_same(x, expected)
    ts.concat([x[:, 100:], x[:, :100]], 1, out=x)
    assert_same(x, np.roll(expected, -100, 1))


def test_two_mappings_of_one_file_count_as_overlapping(tmp_path):
    x = np.arange(360_000).reshape(600, 600)
    np.save(path := tmp_path / "x.npy", x)
    ts.transpose(np.load(path, "r"), out=np.load(path, "r+"))
    assert_same(np.load(path), x.T)


def test_writing_some_fields_of_records_spares_the_others():
    records, ones = np.zeros(4, "i4,i4,i4"), np.ones(4, "i4,i4,i4")[["f0", "f2"]]
    ts.copy_region(records[["f0", "f2"]], ones, (0,), (0,), (1,))
    ts.concat([ones[:1]], out=records[["f0", "f2"]][1:2])
    ts.transpose(ones[:1], out=records[["f0", "f2"]][2:3])
    assert records.tolist() == [(1, 0, 1)] * 3 + [(0, 0, 0)]


def test_a_new_rank_dtype_or_order_compiles_nothing():
    code = """
        import numpy as np, tensorsmith as ts
        from tensorsmith.kernels.runtime import stopwatch
        ts.set_num_threads(1)
        ts.transpose(np.ones((2, 2)))
        before = stopwatch.seconds_compiling()
        for dtype in "u1", "f2", "M8[s]", "S7":
            ts.transpose(np.zeros((40, 3, 50, 2, 2), dtype), (4, 0, 2, 3, 1))
        print(stopwatch.seconds_compiling() == before > 0)
    """
    assert run_python(code) == "True"


SRC = np.ones((3, 4))
READ_ONLY = np.frombuffer(bytes(96)).reshape(3, 4)
REPEATED = np.lib.stride_tricks.as_strided(np.ones(4), (3, 4), (0, 8))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "on axis 1", lambda d: ts.copy_region(d, SRC, (0, 3), (0, 0), (1, 2))),
        (ValueError, "src's shape", lambda d: ts.copy_region(d, SRC, (0, 0), (2, 0), (2, 2))),
        (ValueError, "on axis 0", lambda d: ts.copy_region(d, SRC, (9, 0), (0, 0), (0, 2))),
        (ValueError, "is -1", lambda d: ts.copy_region(d, SRC, (-1, 0), (0, 0), (1, 1))),
        (ValueError, "rank", lambda d: ts.copy_region(d, SRC[0], (0, 0), (0,), (1,))),
        (
            TypeError,
            "float32",
            lambda d: ts.copy_region(d, SRC.astype("f4"), (0, 0), (0, 0), (1, 1)),
        ),
        (TypeError, "list", lambda d: ts.copy_region([1.0], SRC[0], (0,), (0,), (1,))),
        (ValueError, "read-only", lambda d: ts.copy_raw(READ_ONLY, SRC, 0, 0, 1)),
        (ValueError, "dest has 12 elements", lambda d: ts.copy_data(d, SRC, (2, 0), (0, 0), 5)),
        (ValueError, "src has 12 elements", lambda d: ts.copy_data(d, SRC, (0, 0), (0, 1), 12)),
        (ValueError, "outside", lambda d: ts.copy_data(d, SRC, (0, 4), (0, 0), 1)),
        (ValueError, "dest has 12 slots", lambda d: ts.copy_raw(d, SRC, 8, 0, 5)),
        (ValueError, "src has 12 slots", lambda d: ts.copy_raw(d, SRC, 0, 2**70, 1)),
        (TypeError, "count is 1.0", lambda d: ts.copy_raw(d, SRC, 0, 0, 1.0)),
        (
            ValueError,
            "tensor 1 has shape (1, 3)",
            lambda d: ts.concat([SRC[:2], SRC[:1, :3]], out=d),
        ),
        (ValueError, "tensor 1 has shape (3,)", lambda d: ts.concat([SRC, SRC[:, 0]], 1)),
        (ValueError, "axis is 2", lambda d: ts.concat([SRC], 2, out=d)),
        (ValueError, "empty", lambda d: ts.concat([], 0)),
        (TypeError, "tensor 1 is a ndarray", lambda d: ts.concat([SRC, SRC.astype(object)])),
        (TypeError, "Python objects", lambda d: ts.concat([SRC.astype(object)] * 2)),
        (TypeError, "Python objects", lambda d: ts.concat([np.array(["a"], "T")] * 2)),
        (TypeError, "Python objects", lambda d: ts.concat([np.zeros(2, "i4,O")] * 2)),
        (
            ValueError,
            "dimension exceeded",
            lambda d: ts.concat([np.empty((0, 2**62), "u1")] * 4, 1),
        ),
        (TypeError, "Python objects", lambda d: ts.transpose(SRC.astype(object))),
        (TypeError, "Python objects", lambda d: ts.transpose(np.array(["a"], "T"))),
        (TypeError, "masked", lambda d: ts.transpose(np.ma.array(SRC))),
        (ValueError, "twice", lambda d: ts.transpose(SRC, (0, 0))),
        (ValueError, "every axis", lambda d: ts.transpose(SRC, (0,))),
        (ValueError, "there are 2 axes", lambda d: ts.transpose(SRC, (2**32, 1))),
        (TypeError, "1.0", lambda d: ts.transpose(SRC, (1.0, 0))),
        (ValueError, "out has shape (3, 4)", lambda d: ts.transpose(SRC, out=d)),
        (ValueError, "broadcast view", lambda d: ts.transpose(SRC, (0, 1), out=REPEATED)),
        (ValueError, "of memory", lambda d: ts.transpose(np.broadcast_to(1.0, (10**8,) * 2))),
        (ValueError, "of memory", lambda d: ts.concat([np.broadcast_to(1.0, 10**16)] * 2)),
    ],
)
def test_everything_is_checked_before_the_first_byte_is_written(error, message, call):
    with unchanged(dest := np.zeros((3, 4))), pytest.raises(error, match=re.escape(message)):
        call(dest)
