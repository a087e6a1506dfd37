import itertools
import math
import re
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    assert_same,
    assert_sound,
    entries,
    exact_arrays,
    forced_threads,
    generators,
    peak_bytes,
    sizes,
    teams,
    unchanged,
    values,
)
from tensorsmith.products import top as planner


def best_entries(a, b, top, above):
    """By sorting each row of a product that is summed one pair of entries at a time."""
    (rows, inner, left), (also_inner, columns, right) = entries(a), entries(b)
    first, second = np.nonzero(inner[:, None] == also_inner)
    pairs = np.column_stack([rows[first], columns[second]])
    cells, where = np.unique(pairs, axis=0, return_inverse=True)
    sums = np.zeros(len(cells), a.dtype)
    with np.errstate(invalid="ignore"):
        np.add.at(sums, where.ravel(), left[first] * right[second])
    found, kept = zip(*cells.T.tolist(), sums.tolist(), strict=True), []
    for _, row in itertools.groupby(found, key=lambda entry: entry[0]):
        passing = [each for each in row if above is None or not each[2] <= above]
        passing.sort(key=lambda e: (1, -e[2], e[1]) if e[2] == e[2] else (0, 0, e[1]))
        kept += sorted(passing[:top])
    return kept


def check_top(a, b, top, above, team):
    with forced_threads(team), unchanged(a, b), mock.patch.object(planner, "_LEAST_ROOM", 5):
        result = ts.matmul(a, b, top=top, above=above)
    assert_sound(result, "csr")
    assert result.has_canonical_format and result.shape == (a.shape[0], b.shape[1])
    (rows, columns, data), expected = entries(result), best_entries(a, b, top, above)
    assert list(zip(rows, columns, strict=True)) == [each[:2] for each in expected]
    assert_same(data, np.array([each[2] for each in expected], a.dtype))


limits = st.tuples(
    st.sampled_from([1, 2, 3, 7, 0, 10**30, None]),
    st.sampled_from([None, None, None, 0, 0.5, 3, -2, -2.5, 1e300, math.inf, -math.inf]),
).filter(lambda pair: pair != (None, None))


@pytest.mark.kernels
@given(st.data(), st.tuples(sizes, sizes, sizes), limits, teams)
def test_any_format_with_duplicates_and_stored_zeros(data, shape, limit, team):
    check_top(data.draw(exact_arrays(shape[:2])), data.draw(exact_arrays(shape[1:])), *limit, team)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float64", "float32", "int8", "uint64", "bool"])
@given(generators, st.sampled_from([70, 3000]), st.sampled_from([3, 60]), limits, teams)
def test_long_rows_with_ties_and_any_sign(dtype, rng, width, length, limit, team):
    a, b = (
        sp.random_array(shape, density=density, format="csr", rng=rng)
        for shape, density in (((7, 6), 0.5), ((6, width), length / width))
    )
    a.data, b.data = values(rng, a.nnz, dtype), values(rng, b.nnz, dtype)
    if a.dtype.kind == "f":
        if rng.random() < 0.3:
            a.data, b.data = -abs(a.data), abs(b.data)
        special = rng.random(b.nnz) < rng.choice([0, 0.02, 0.5])
        b.data[special] = rng.choice([np.nan, -np.nan, np.inf, -np.inf], special.sum())
    check_top(a, b, *limit, team)


def test_ties_go_to_the_lower_column_of_an_axis_too_long_to_allocate():
    columns = [2**50, 7, 2**40, 9]
    b = sp.coo_array(([1.0, 1, 1, 0], ([0, 0, 1, 1], columns)), shape=(2, 2**60))
    result = ts.matmul(sp.csr_array(np.ones((1, 2))), b, top=2)
    assert result.indices.tolist() == [7, 2**40] and result.shape == (1, 2**60)


def test_the_bound_compares_as_in_numpy():
    one, tenth = (sp.csr_array(np.float32([[value]])) for value in (1, 0.1))
    for above in 0.1, np.float64(0.1), np.float32(0.1), np.float64(0.11), 0, np.int8(1):
        assert ts.matmul(one, tenth, above=above).nnz == (tenth.data > above).sum()


def test_other_options_apply_to_the_entries_kept():
    a = sp.csr_array(np.array([[1, 1, 0], [1, 1, 1], [0, 0, 1]], bool))
    expected = np.array([[2.0, 0, 0], [0, 3, 0], [0, 1, 0]])
    assert_same(ts.matmul(a, a.T, top=1, dtype=float, format="dense"), expected)
    op = ts.tune(a.astype(float), format="csr")
    assert_same(ts.matmul(op, op.T, top=1, format="coo").toarray(), expected)


@pytest.mark.parametrize("options", [{"top": 5}, {"top": 2000, "above": 9.5}, {"above": 9.5}])
def test_the_whole_product_is_never_held(options):
    a = sp.csr_array(np.random.default_rng(0).random((2000, 30)) < 0.3).astype(float)
    b = a.T.tocsr()
    with forced_threads(2):
        result_bytes = 12 * ts.matmul(a, b, **options).nnz
        assert result_bytes < 1_000_000  # of 45 MB
        assert peak_bytes(lambda: ts.matmul(a, b, **options)) < 1.2 * result_bytes + 400_000


A = sp.csr_array(np.eye(3))
BROKEN = A.copy()
BROKEN.indices[1] = 9


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        (A, np.eye(3), {"top": 1}, TypeError, "two sparse operands"),
        (np.eye(3), np.eye(3), {"above": 1}, TypeError, "two sparse operands"),
        (A, A * 1j, {"top": 1}, TypeError, "complex128"),
        (A, A, {"top": -1}, ValueError, "top is -1"),
        (A, A, {"top": 1.0}, TypeError, "top is 1.0"),
        (A, A, {"top": True}, TypeError, "top is True"),
        (A, A, {"above": "1"}, TypeError, "above is '1'"),
        (A, A, {"above": math.nan}, ValueError, "above is nan"),
        (A, A, {"top": 1, "mask": A}, ValueError, "mask"),
        (A, A[:2], {"top": 1}, ValueError, "(3, 3) and (2, 3)"),
        (A, BROKEN, {"top": 1}, ValueError, "indices[1] is 9"),
        (BROKEN, A, {"top": 1}, ValueError, "indices[1] is 9"),
    ],
)
def test_refusals_name_the_cause(a, b, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        ts.matmul(a, b, **options)
