"""`matmul` with SciPy's one-dimensional sparse arrays."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import assert_same, generators

FORMS = st.sampled_from([sp.csr_array, sp.coo_array, sp.dok_array, np.asarray])


@given(generators, FORMS, FORMS, st.sampled_from([(1, 1), (1, 2), (2, 1)]))
def test_a_sparse_vector_counts_as_a_dense_one_does(rng, left, right, ranks):
    x, y = rng.integers(0, 2, (3, 5)[-ranks[0] :]), rng.integers(0, 3, (5, 4)[: ranks[1]])
    expected, product = x @ y, ts.matmul(left(x), right(y))
    assert sp.issparse(product) == (np.asarray not in (left, right) and ranks != (1, 1))
    assert np.array_equal(product.toarray() if sp.issparse(product) else product, expected)
    out = np.empty_like(expected)
    assert ts.matmul(left(x), right(y), out=out, format="dense") is out
    assert np.array_equal(out, expected)


def test_a_row_as_a_query():
    a = sp.csr_array([[1, 2, 0], [0, 3, 1], [5, 0, 0]])
    with ts.profile() as run:
        assert_same(ts.matmul(a[1], a.T, top=2).toarray(), np.array([6, 10, 0]))
    assert run.report().rows[0][0] == "matmul"
    assert_same(ts.matmul(a[1], a.T, mask=a[2]).toarray(), np.array([6, 0, 0]))
    assert_same(ts.matmul(a[1], np.ones((7, 3, 2), int)), np.full((7, 2), 4))
    with pytest.raises(ValueError, match=r"\(3,\) and \(4, 2\)"):
        ts.matmul(a[1], np.ones((4, 2)))
    with pytest.raises(ValueError, match="a vector can be only"):
        ts.matmul(a[1], a, format="csc")
