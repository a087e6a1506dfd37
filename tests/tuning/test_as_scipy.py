import copy
import pickle

import numpy as np
import pyamg
import pytest
import scipy.sparse as sp
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.utils.extmath import randomized_svd

import tensorsmith as ts
from support import assert_same

A = sp.random_array((60, 40), density=0.3, format="csr", rng=0)
A.data = np.ceil(9 * A.data)


def tuned(a=A):
    return ts.tune(a, format="csr")


def with_products(call):
    """A call's result, and how many products of a tuned operator it made."""
    with ts.profile() as run:
        result = call()
    return result, run.op_profile.by_category.metrics.occurrences


def test_products_on_every_side_are_tuned():
    def products(a):
        x, y = np.arange(120.0).reshape(40, 3), np.arange(60.0)
        return [a @ x, a @ x[:, 0], a.dot(x[:, :1]), a.T @ y, y @ a, x.T @ a.T, a.T.T @ x.tolist()]

    matrix = tuned().as_scipy()
    actual, count = with_products(lambda: products(matrix))
    assert isinstance(matrix, sp.csr_array) and count == len(actual)
    for pair in zip(actual, products(A), strict=True):
        assert_same(*pair)


def test_in_every_other_way_it_is_a_scipy_array():
    matrix = tuned().as_scipy()
    uses = [
        lambda a: 2 * a,
        lambda a: a + a,
        lambda a: a[3:9],
        lambda a: a.T @ a,
        lambda a: a.astype("f4"),
        lambda a: a.T.tocsr(),
        lambda a: a.tocoo(copy=True),
        lambda a: sp.vstack([a, a]),
        lambda a: pickle.loads(pickle.dumps(a.T)),
        copy.deepcopy,
    ]
    for use in uses:
        actual, expected = use(matrix), use(A)
        assert type(actual) is type(expected) and actual.data.flags.writeable
        assert_same(actual.toarray(), expected.toarray())
    assert_same(matrix.sum(0), A.sum(0))
    assert_same(matrix @ np.ones(40, np.longdouble), A @ np.ones(40, np.longdouble))
    assert_same(ts.matmul(matrix, np.ones(40)), A @ np.ones(40))
    with pytest.raises(ValueError, match="mismatch"):
        matrix @ np.ones(3)


def test_it_is_read_only():
    op = tuned()
    matrix, x = op.as_scipy(), np.ones(40)
    changes = [
        lambda: matrix.__setitem__((0, 0), 1),
        lambda: matrix.T.setdiag(1),
        lambda: matrix.resize(9, 9),
        lambda: matrix.__imul__(2),
        lambda: matrix.indices.setflags(write=True),
    ]
    for change in changes:
        with pytest.raises(ValueError, match=r"read-only|WRITEABLE"):
            change()
    own = matrix.copy()
    own.data *= 5
    own[0, 0] = A[0, 0] * 5
    assert_same(own @ x, 5 * A @ x)
    matrix.data = 3 * matrix.data
    assert_same(x @ matrix.T, 3 * A @ x)


@pytest.mark.parametrize("format", ["csr", "sell"])
@pytest.mark.parametrize("a", [A, (A * (1 + 2j)).tocsc()], ids=["real", "complex"])
def test_it_follows_every_update_in_everything(a, format):
    op = ts.tune(a, format=format)
    matrix, adjoint = op.as_scipy(), op.H.as_scipy()
    views = [matrix, matrix.T.T, sp.csr_matrix(matrix), op.T.as_scipy().T]
    own, pickled = matrix.copy(), pickle.loads(pickle.dumps(op))
    for factor in 2, -3:
        op.update(factor * a.data)
        views.append(op.as_scipy())
        expected = factor * a.toarray()
        for view in views:
            assert_same(view.toarray(), expected)
            assert_same(view @ np.ones(40), expected.sum(1))
            assert_same((view @ a.T).toarray(), expected @ a.T.toarray())
        assert_same(adjoint.toarray(), expected.conj().T)
        assert_same(adjoint @ np.ones(60), expected.conj().sum(0))
    with pytest.raises(ValueError, match="shape"):
        op.update(a.data[1:])
    assert_same(matrix.toarray(), expected)
    assert_same(own.toarray(), a.toarray())
    assert_same(pickled.as_scipy().toarray(), a.toarray())


@pytest.mark.parametrize(
    "fit",
    [
        lambda a: TruncatedSVD(5, random_state=0).fit_transform(a),
        lambda a: TruncatedSVD(5, algorithm="arpack", random_state=0).fit_transform(a),
        lambda a: PCA(5, random_state=0).fit_transform(a),
        lambda a: randomized_svd(a, 5, random_state=0)[0],
    ],
)
def test_scikit_learn(fit):
    matrix = tuned().as_scipy()
    actual, count = with_products(lambda: fit(matrix))
    np.testing.assert_allclose(actual, fit(A), atol=1e-8)
    assert count > 5


@pytest.mark.parametrize("set_up", [pyamg.ruge_stuben_solver, pyamg.smoothed_aggregation_solver])
def test_pyamg(set_up):
    plain, b = sp.csr_array(pyamg.gallery.poisson((30, 30))), np.ones(900)

    def solve(a):
        np.random.seed(0)  # pyamg estimates a spectral radius from a random start
        return set_up(a).solve(b, maxiter=5)

    matrix = tuned(plain).as_scipy()
    actual, count = with_products(lambda: solve(matrix))
    np.testing.assert_allclose(actual, solve(plain), 1e-10)
    assert count > 5
