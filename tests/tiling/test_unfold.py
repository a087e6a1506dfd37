import itertools
import math
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import tensorsmith as ts
from support import assert_same, dense_arrays, forced_threads, generators, teams, unchanged, values
from tensorsmith.tiling import fold


@st.composite
def settings_of_windows(draw):
    """A channels-first shape, and options under which a window fits."""
    count = draw(st.integers(1, 3))
    small, pads = st.integers(1, 3), st.tuples(st.integers(0, 4), st.integers(0, 4))
    field, stride, dilation, padding = (
        draw(st.tuples(*[each] * count)) for each in (small, small, small, pads)
    )
    extra = [draw(st.integers(0, 4)) for _ in range(count - 1)] + [draw(st.integers(0, 45))]
    spans = np.subtract(field, 1) * dilation + 1
    lengths = np.maximum(spans - np.sum(padding, 1), 0) + extra
    shape = draw(st.integers(0, 2)), draw(st.sampled_from([1, 2, 3, 11])), *lengths.tolist()
    return shape, field, {"stride": stride, "dilation": dilation, "padding": padding}


def unfolded(x, field, stride, dilation, padding, fill=0):
    """Axes (N, C, field, windows), one slice for each element of the field."""
    x = np.pad(x, [(0, 0), (0, 0), *padding], constant_values=fill)
    parts = []
    for element in itertools.product(*map(range, field)):
        axes = zip(element, field, stride, dilation, x.shape[2:], strict=True)
        part = x[(..., *(slice(k * d, n - (f - 1 - k) * d, s) for k, f, s, d, n in axes))]
        parts.append(part.reshape(*x.shape[:2], math.prod(part.shape[2:])))
    return np.stack(parts, 2)


def in_format(last, image, patches):
    """The image, its matrix and the data format, with channels first or last."""
    batch, channels, field, windows = patches.shape
    spatial = ["T", "HW", "DHW"][image.ndim - 3]
    if last:
        matrix = patches.transpose(0, 3, 2, 1).reshape(batch, windows, field * channels)
        return np.moveaxis(image, 1, -1), matrix, f"N{spatial}C"
    return image, patches.reshape(batch, channels * field, windows), f"NC{spatial}"


@pytest.mark.kernels
@given(
    st.data(),
    settings_of_windows(),
    st.sampled_from(["u1", "f2", "f4", "f8"]),
    st.booleans(),
    teams,
)
def test_unfold_lays_out_every_window(data, setting, dtype, last, team):
    shape, field, options = setting
    x = data.draw(dense_arrays(shape, dtype))
    options["fill"] = data.draw(st.sampled_from([0, 9]))
    x, expected, letters = in_format(last, x, unfolded(x, field, **options))
    with forced_threads(team), unchanged(x):
        assert_same(ts.unfold(x, field, data_format=letters, **options), expected)
        tensor = ts.unfold(ts.Tensor(x, data_format=letters, alignment=4), field, **options)
    assert_same(tensor.storage, ts.Tensor(expected, alignment=4).storage)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["f8", "f2", "u1"])
@given(settings_of_windows(), generators, st.booleans(), teams, st.sampled_from([1, 16384]))
def test_fold_adds_each_element_where_it_came_from(dtype, setting, rng, last, team, band):
    shape, field, options = setting
    homes = unfolded(np.arange(1, math.prod(shape) + 1).reshape(shape), field, **options)
    patches = values(rng, homes.shape, dtype)
    sums = np.zeros(math.prod(shape) + 1, "i4" if dtype == "u1" else dtype)
    np.add.at(sums, homes, patches)
    expected, w, letters = in_format(last, sums[1:].reshape(shape), patches)
    fold._tables.cache_clear()
    with forced_threads(team), unchanged(w), mock.patch.object(fold, "_BAND_BYTES", band):
        options |= {"data_format": letters, "out": np.empty(expected.shape, sums.dtype)}
        assert_same(ts.fold(w, expected.shape, field, **options), expected)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "i8", "u8"])
@given(st.data())
def test_an_integer_sum_is_exact_or_is_refused(dtype, data):
    limits = np.iinfo(dtype)
    items = st.integers(limits.min, limits.max) | st.sampled_from([0, 1, limits.min, limits.max])
    w = data.draw(st.lists(st.lists(items, min_size=3, max_size=3), min_size=3, max_size=3))
    sums = [sum(w[k][at - k] for k in range(3) if 0 <= at - k < 3) for at in range(5)]
    w, out = np.array(w, dtype), np.zeros((1, 5), dtype)
    if limits.min <= min(sums) and max(sums) <= limits.max:
        assert ts.fold(w, (1, 5), (3,))[0].tolist() == sums
    else:
        with pytest.raises(ValueError, match=f"which .*{limits.bits}|which {dtype}"):
            ts.fold(w, (1, 5), (3,), out=out)
        assert not out.any()


@pytest.mark.parametrize(
    ("dtype", "wider"), [("u1", "u2"), ("u1", "f4"), ("?", "u1"), ("f2", "f4"), ("f4", "c16")]
)
def test_out_may_be_wider(dtype, wider):
    w = ts.unfold(np.full((1, 5, 5), 200).astype(dtype), 3)
    counts = np.outer(*[[1, 2, 3, 2, 1]] * 2)[None]
    out = ts.fold(w, (5, 5), 3, out=np.empty((1, 5, 5), wider))
    assert_same(out, (counts * w[0, 0].item()).astype(wider))
    mean = ts.fold(w, (5, 5), 3, merge="average", out=np.empty((1, 5, 5), "f8"))
    assert (mean == w[0, 0]).all()


@given(
    settings_of_windows(), generators, st.sampled_from(["same", "same_lower", "same_smaug", None])
)
def test_fold_is_the_adjoint_of_unfold(setting, rng, padding):
    shape, field, options = setting
    if padding and all(shape[2:]):
        options["padding"] = padding
    x = values(rng, shape, "f8")
    patches = ts.unfold(x, field, **options)
    w = values(rng, patches.shape, "f8")
    assert np.vdot(patches, w) == np.vdot(x, ts.fold(w, shape, field, **options))


@pytest.mark.parametrize("letters", ["NCHW", "NHWC", "CHW", "HWC", "HW", "HNWC", "NHW"])
def test_averaging_undoes_unfold(letters):
    shape = [{"N": 2, "C": 3, "H": 7, "W": 8}[letter] for letter in letters]
    x = ts.Tensor(np.random.default_rng(0).random(shape), data_format=letters, alignment=4)
    options = {"stride": 2, "padding": "same"}
    back = ts.fold(ts.unfold(x, 3, **options), x.tensor_shape, 3, merge="average", **options)
    assert back.tensor_shape == x.tensor_shape
    np.testing.assert_allclose(back.storage, x.storage, rtol=1e-14)


@pytest.mark.parametrize(("dtype", "fill"), [("f2", -np.inf), ("f8", -np.inf), ("i8", -(2**63))])
def test_a_padded_max_pool_of_negative_values(dtype, fill):
    x = -np.random.default_rng(0).integers(1, 99, (2, 6, 7))
    pooled = ts.unfold(x.astype(dtype), 3, padding=1, fill=fill).reshape(2, 9, 6, 7).max(1)
    assert_same(pooled, ndimage.maximum_filter(x, (1, 3, 3), mode="nearest").astype(dtype))


def test_pytorch_spellings():
    x = np.arange(2 * 3 * 5 * 6.0).reshape(2, 3, 5, 6)
    w = ts.unfold(x, 3, padding=[(1, 1), (2, 2)])
    assert_same(ts.unfold(x, (3, 3), padding=(1, 2)), w)
    assert_same(ts.unfold(x[0], 3, padding=(1, 2)), w[0])
    whole = ts.fold(w, x.shape, 3, padding=(1, 2))
    assert_same(ts.fold(w, (5, 6), 3, padding=(1, 2)), whole)
    assert_same(ts.fold(w[0], (5, 6), 3, padding=(1, 2)), whole[0])
    assert_same(ts.fold(w[0], x.shape[1:], 3, padding=(1, 2)), whole[0])


def test_out_may_be_strided_or_the_input():
    x = np.arange(16.0).reshape(1, 1, 4, 4)
    w, out = ts.unfold(x, 2, stride=2), x.copy()
    assert_same(ts.unfold(out, 2, stride=2, out=out[0]), w)
    assert_same(ts.fold(out[0], x.shape, 2, stride=2, out=out), x)
    assert_same(ts.fold(w, x.shape, 2, stride=2, out=out.transpose(0, 1, 3, 2)), x)


X, W = np.ones((1, 2, 4, 5)), np.ones((1, 18, 6))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "no window fits on axis 2", lambda: ts.unfold(X, 3, dilation=2)),
        (ValueError, "dilation is 0", lambda: ts.unfold(X, 3, dilation=0)),
        (ValueError, "give a data_format", lambda: ts.unfold(X[0, 0], 3)),
        (ValueError, "no spatial axis", lambda: ts.unfold(X[0, 0], 3, data_format="NC")),
        (ValueError, "of memory", lambda: ts.unfold(X, 3, padding=10**7)),
        (ValueError, "at most", lambda: ts.fold(W, X.shape, 3, stride=2**63 - 1)),
        (ValueError, "-inf, which int8", lambda: ts.unfold(X.astype("i1"), 3, fill=-np.inf)),
        (ValueError, "0.5, which int8", lambda: ts.unfold(X.astype("i1"), 3, fill=0.5)),
        (ValueError, "-1, which uint64", lambda: ts.unfold(X.astype("u8"), 3, fill=-1)),
        (ValueError, "float16 cannot hold", lambda: ts.unfold(X.astype("f2"), 3, fill=1e9)),
        (TypeError, "fill is 1j", lambda: ts.unfold(X, 3, fill=1j)),
        (TypeError, "fill is [1, 2]", lambda: ts.unfold(X, 3, fill=[1, 2])),
        (TypeError, "field is 2.5", lambda: ts.unfold(X, 2.5)),
        (ValueError, "have shape (1, 18, 9)", lambda: ts.fold(W, (1, 2, 5, 5), 3)),
        (ValueError, "have shape (1, 16, 6)", lambda: ts.fold(W, (3, 4), 2)),
        (ValueError, "expected the axes", lambda: ts.fold(W, (2, 4, 5), (3, 3))),
        (ValueError, "a matrix or a batch", lambda: ts.fold(X, X.shape, 3)),
        (TypeError, "or a wider one", lambda: ts.fold(W, X.shape, 3, out=X.astype("f2"))),
        (TypeError, "not supported", lambda: ts.fold(W.astype("S1"), X.shape, 3)),
        (TypeError, "floating point", lambda: ts.fold(W.astype(int), X.shape, 3, merge="average")),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call()
