"""Every served method against SciPy's own, on the same operands."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from sparse_calls import (
    CALLS,
    Case,
    assert_same,
    complex_scalars,
    counts,
    in_place,
    kronecker,
    new_values,
    outcome,
    roots_and_logarithms,
    sums,
    times_diagonal,
    times_sparse,
    two_sparse,
    with_row_or_column,
    with_scalar,
)
from support import IS_DEEP, IS_THOROUGH
from tensorsmith.accelerator import ADAPTERS, dispatch
from tensorsmith.accelerator.operation import operations_of
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED

pytestmark = pytest.mark.kernels

# Pairs of a dtype and an index dtype, each of which costs many compiles.
TYPES = [("f8", "i4"), ("i8", "i8")]
if IS_THOROUGH:
    TYPES += [("f4", "i8"), ("i4", "i4"), ("?", "i4")]
if IS_DEEP:
    TYPES += [("f8", "i8"), ("f4", "i4"), ("u1", "i4"), ("u8", "i8"), ("i2", "i4"), ("c16", "i4")]
elif BOUNDS_CHECKED:  # each pair would compile again
    TYPES = TYPES[:1]


def check(call, seed, dtype, index):
    expected = outcome(call, Case(seed, dtype, index))
    ts.set_num_threads(1 + seed % 3)
    with ts.accelerate(always=True) as on:
        found = outcome(call, Case(seed, dtype, index))
    assert_same(found, expected)
    # SciPy also takes a call that fails in our own code, which would hide the fault.
    if not isinstance(expected[0], str):
        assert [row for row in on.report().rows if "unusual arguments" in row[-1]] == []


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
@pytest.mark.parametrize(("dtype", "index"), TYPES)
@given(seed=st.integers(0, 2**32))
def test_the_answer_is_scipys(in_many_pieces, call, dtype, index, seed):
    check(call, seed, dtype, index)


def _in_place(name):
    def step(case, a, b):
        getattr(a, name, int)()
        return a

    return step


# Each takes two square matrices that earlier steps have made, and gives another.
STEPS = {
    "product": lambda case, a, b: a @ b,
    "Gram matrix": lambda case, a, b: a.T @ a,
    "scaled rows": lambda case, a, b: case.diagonal(a.shape[0]) @ a,
    "scaled columns": lambda case, a, b: a @ case.diagonal(a.shape[1]),
    "sum": lambda case, a, b: a + b,
    "difference": lambda case, a, b: a - b,
    "entrywise product": lambda case, a, b: a.multiply(b),
    "times a row": lambda case, a, b: a.multiply(case.dense(a.shape[1])),
    "maximum": lambda case, a, b: a.maximum(b),
    "times a scalar": lambda case, a, b: a * 2,
    "abs": lambda case, a, b: abs(a),
    "transpose": lambda case, a, b: a.T,
    "copy": lambda case, a, b: a.copy(),
    # Without a copy, a later step in place would leave nonsense in the COO that shares its arrays.
    "other format": lambda case, a, b: a.asformat(case.pick("csr", "csc", "coo"), copy=True),
    "blocks": lambda case, a, b: (a.tobsr((2, 2)) @ b.tobsr((2, 2))).tocsr(),
    "rows": lambda case, a, b: a.tocsr()[case.rng.integers(a.shape[0], size=a.shape[0])],
    "columns": lambda case, a, b: a.tocsr()[:, case.rng.integers(a.shape[1], size=a.shape[1])],
    "reversed columns": lambda case, a, b: a.tocsr()[:, ::-1],
    "after a sum of all": lambda case, a, b: (a.sum(), a)[1],
    "after a sum of columns": lambda case, a, b: (a.sum(0, a.dtype), a)[1],
    "after a maximum": lambda case, a, b: (a.max(case.axis), a)[1],
    **{name: _in_place(name) for name in ("sort_indices", "sum_duplicates", "eliminate_zeros")},
}


@pytest.mark.parametrize(("dtype", "index"), TYPES if IS_DEEP else TYPES[:2])
@given(seed=st.integers(0, 2**32), steps=st.lists(st.sampled_from(list(STEPS)), max_size=8))
def test_a_chain_of_operations_leaves_every_array_as_scipy_does(
    in_many_pieces, dtype, index, seed, steps
):
    def chain(case):
        case.shape = (case.pick(6, 12, 36),) * 2
        made = [case.sparse("csr", "csc", "coo") for _ in range(2)]
        for step in steps:
            operands = case.pick(made[-1], made[-1], *made), case.pick(*made)
            made.append(STEPS[step](case, *operands))
        return made

    for offset in range(5):
        check(chain, seed + offset, dtype, index)


@pytest.mark.parametrize(
    "call",
    [
        *(times_sparse, times_diagonal, in_place, two_sparse, with_scalar, with_row_or_column),
        *(sums, counts, new_values, complex_scalars, kronecker),
    ],
)
def test_complex_values_too(in_many_pieces, call):
    for seed in range(30):
        check(call, seed, "c16", "i4")


def test_complex_sums_and_scalings_are_served():
    a = sp.csr_array(np.arange(12).reshape(3, 4) * (1 + 2j))
    real = sp.csr_array(np.eye(3, 4))
    with ts.accelerate(always=True) as on:
        (
            a + a,
            a - real,
            a.multiply(a),
            2j * a,
            -a,
            a.conj(),
            a.multiply(np.ones(4)),
            a.sum(0),
        )
    assert [row for row in on.report().rows if row[-1]] == []


def test_what_cancels_exactly_in_scipy_cancels_here():
    rng, size = np.random.default_rng(0), 500
    u, v = (sp.diags_array(np.exp(1j * rng.normal(size=size))).tocsr() for _ in range(2))
    a = sp.random_array((size, size), density=0.05, format="csr", dtype=complex, rng=0)
    turns = [
        sp.block_diag([[[c, -s], [s, c]] for c, s in rng.random((size, 2))]).tobsr((2, 2))
        for _ in range(2)
    ]
    with ts.accelerate(always=True):
        assert (u @ v - v @ u).nnz == 0
        assert not (u @ u.diagonal().conj()).imag.any()
        assert not (u @ np.tile(u.diagonal().conj(), (3, 1)).T).imag.any()
        gram = (a @ a.conj().T).toarray()
        assert (gram == gram.conj().T).all()
        assert (turns[0] @ turns[1] - turns[1] @ turns[0]).nnz == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.sum_duplicates(),
        lambda a: a.astype("f8").astype("f4"),
        lambda a: a.sum(),
        lambda a: a.tocsr().sum(axis=1, dtype="f8"),
        lambda a: abs(a),
        lambda a: a * 2,
    ],
)
@pytest.mark.parametrize("second", [3e38, -np.inf])
def test_an_overflow_warns_as_in_scipy(call, second):
    def overflowing(case):
        first = np.inf if second < 0 else second
        data = np.array([first, second, first, first], "f4")
        return call(sp.coo_array((data, ([0, 0, 1, 1], [0, 0, 0, 1]))))

    check(overflowing, 0, "f4", "i4")


def test_a_casting_rule_that_goes_by_the_values():
    def cast(case):
        a = sp.csr_array([[1.0, 0.5]])
        return a.astype("f4", casting="same_value"), (a / 3).astype("f4", casting="same_value")

    check(cast, 0, "f8", "i4")


def test_an_unpickled_matrix_is_served():
    """Its dtypes equal NumPy's own but are other objects, as in every worker."""
    a = pickle.loads(pickle.dumps(sp.eye_array(9, format="csr")))
    with ts.accelerate(always=True) as on:
        a.tocsc()
    assert [row[:2] for row in on.report().rows] == [["tocsc", "1"]]


def test_those_calls_reach_every_operation_and_are_served(in_many_pieces, monkeypatch):
    served, attempt = [], dispatch.attempt

    def noting(operation, *rest):
        result, reason = attempt(operation, *rest)
        served.extend([] if reason else [operation.places])
        return result, reason

    monkeypatch.setattr(dispatch, "attempt", noting)
    for call in CALLS:
        for seed in range(25):
            dtype = {roots_and_logarithms: "f4", complex_scalars: "c16"}.get(call, "f8")
            check(call, seed, dtype, "i4")
    operations = operations_of(ADAPTERS["scipy.sparse"])
    assert len(operations) > 30
    assert [each.places for each in operations if each.places not in served] == []


@given(st.data())
def test_log1p_is_within_two_units_in_the_last_place(data):
    numbers = st.floats(-1, exclude_min=True, allow_infinity=False, width=32)
    spread = np.geomspace(1e-12, 1e12, 999) * data.draw(st.floats(0.5, 1))
    x = np.array([*data.draw(st.lists(numbers)), *spread, *-spread[spread < 0.99]], "f4")
    with ts.accelerate(always=True) as on:
        found = sp.csr_array((x, np.arange(len(x)), [0, len(x)])).log1p().data
    assert ["log1p", "1"] in [row[:2] for row in on.report().rows]
    np.testing.assert_array_max_ulp(found, np.log1p(x.astype("f8")).astype("f4"), 2)
