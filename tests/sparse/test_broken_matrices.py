"""Matrices whose arrays were edited after SciPy built them."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st

import tensorsmith as ts
from support import assert_same, exact_arrays, forced_threads, teams

pytestmark = pytest.mark.kernels


def every_use(a):
    height, width = a.shape
    yield lambda: ts.matmul(a, sp.eye_array(width, format="csr"))
    yield lambda: ts.matmul(sp.csr_array((2, height)), a)
    for extra in [(), (0,), (3,), (32,)]:
        yield lambda extra=extra: ts.matmul(a, np.ones((width, *extra)))
        yield lambda extra=extra: ts.matmul(np.ones((*extra, height)), a)
    yield lambda: ts.tune(a)
    for name in (*ts.formats(), "dense"):
        yield lambda name=name: ts.convert(a, name)


@given(exact_arrays(), st.data(), teams)
def test_one_bad_number_in_an_index_array_is_always_a_value_error(a, data, team):
    assume(a.data.size)
    a = a.copy()
    if a.format == "coo":
        array, size = data.draw(st.sampled_from(list(zip(a.coords, a.shape, strict=True))))
    elif data.draw(st.booleans()):
        array, size = a.indptr, a.data.size + 1
    else:
        array, size = a.indices, a.shape[a.format == "csr"]
    bad = data.draw(st.sampled_from([-1, size, 2**31 - 1, -(2**31)]))
    array[data.draw(st.integers(0, len(array) - 1))] = bad
    with forced_threads(team):
        for use in every_use(a):
            with pytest.raises(ValueError, match=f"is {bad}"):
                use()


@pytest.mark.parametrize(
    ("name", "attribute", "value", "error"),
    [
        ("csr", "indptr", np.array([0, 3, 2, 3]), ValueError),
        ("csr", "indptr", np.array([1, 1, 2, 3]), ValueError),
        ("csc", "indptr", np.array([0, 1, 3]), ValueError),
        ("csr", "indices", np.array([0, 1, 2**32 + 2]), ValueError),
        ("csr", "indices", np.array([0, 1, 2**64 - 1], np.uint64), ValueError),
        ("csr", "indices", np.array([0.0, 1, 2]), TypeError),
        ("csr", "indices", [0, 1, 2], TypeError),
        ("csr", "data", np.ones(2), ValueError),
        ("csr", "data", np.ones((3, 1)), ValueError),
        ("coo", "data", np.ones(4), ValueError),
        ("coo", "data", np.ones(3, object), TypeError),
        ("bsr", "indices", np.array([0, 1, 3]), ValueError),
        ("bsr", "indptr", np.array([0, 1, 2, 9]), ValueError),
        ("bsr", "indptr", np.int32([0, 1, 2, 9]), ValueError),
        ("bsr", "indptr", np.int32([1, 1, 2, 3]), ValueError),
        ("bsr", "indptr", np.int32([0, 1, 3]), ValueError),
        ("bsr", "data", np.ones((2, 1, 1)), ValueError),
        ("bsr", "data", np.ones((3, 1, 1), object), TypeError),
        ("bsr", "data", np.ones((3, 2, 2)), ValueError),
        ("dia", "offsets", np.array([0, 1]), ValueError),
        ("dia", "data", np.ones(3), ValueError),
        ("lil", "rows", [[0], [1], [3]], ValueError),
        ("lil", "rows", [[0], [1], [1, 2]], ValueError),
    ],
)
def test_replaced_arrays_are_refused(name, attribute, value, error):
    a = sp.eye_array(3, format="csr").asformat(name)
    setattr(a, attribute, value)
    for use in every_use(a):
        with pytest.raises(error):
            use()


def test_entries_past_the_end_of_indptr_are_ignored():
    a = sp.eye_array(3, format="csr")
    a.indices, a.data = np.array([0, 1, 2, 99], np.int16), np.arange(1.0, 6)
    assert_same(ts.matmul(a, np.ones(3)), np.array([1.0, 2, 3]))
    assert ts.convert(a, "coo").nnz == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda blocks: blocks.astype(">f8"),
        lambda blocks: blocks.copy("F"),
        lambda blocks: np.concatenate([blocks, blocks]),
    ],
)
def test_replaced_blocks_are_read_as_they_are(change):
    dense = np.arange(1.0, 17).reshape(4, 4)
    a = sp.bsr_array(dense, blocksize=(2, 2))
    a.data = change(a.data)
    assert_same(ts.matmul(a, dense[0]), dense @ dense[0])


def test_stale_flags_are_not_believed():
    a = sp.coo_array(np.eye(2))
    assert a.has_canonical_format
    a.row[:], a.col[:] = 1, 0
    assert ts.convert(a, "csr").data.tolist() == [2]
