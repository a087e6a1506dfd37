"""Dense @ dense, and stacks beside a sparse matrix or a tuned operator."""

import itertools
import re
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import tensorsmith as ts
from support import (
    assert_same,
    dense_of,
    exact_arrays,
    forced_threads,
    generators,
    peak_bytes,
    run_python,
    sizes,
    teams,
    unchanged,
    values,
    with_inf_and_nan,
)
from tensorsmith.products import dense, dense_plans, sparse_stack

leading_axes = mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=1, max_side=3)


@st.composite
def views(draw, shape, dtype):
    """Exact values, with axes in any order, stepped, reversed or repeated."""
    order = draw(st.just(range(len(shape))) | st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 1, 1, -1, 2, 0])) for _ in shape]
    stored = [size * abs(step) or min(size, 1) for size, step in zip(shape, steps, strict=True)]
    base = values(rng := draw(generators), [stored[axis] for axis in order], dtype)
    if base.dtype == bool:
        # Few enough for some long sums to stay False, and in any byte that NumPy takes for True.
        truths = rng.random(base.shape) < draw(st.sampled_from([0.9, 0.2, 0.03]))
        base = (truths * rng.choice([1, 2, 128], base.shape)).astype(np.uint8).view(bool)
    view = base.transpose(np.argsort(order))[tuple(slice(None, None, s or 1) for s in steps)]
    return np.broadcast_to(view, shape)


@pytest.fixture
def small_limits(monkeypatch):
    """Let small operands take the ways of large ones."""
    limits = {"_DEPTH": 16, "_BLOCK_ROWS": 12, "_BLOCK_COLUMNS": 32, "_LONG_INNER": 20}
    for name, value in limits.items():
        monkeypatch.setattr(dense_plans, name, value)
    dense_plans._plan.cache_clear()
    yield
    dense_plans._plan.cache_clear()


def check_dense(data, dtype, left, right):
    a, b = data.draw(views(left, dtype)), data.draw(views(right, dtype))
    with forced_threads(data.draw(teams)), unchanged(a, b):
        result = ts.matmul(a, b)
    expected = a @ b
    assert type(result) is type(expected) and result.flags.c_contiguous
    assert_same(np.asarray(result), np.asarray(expected))


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["int64", "int8", "bool", "float16"])
@given(st.data(), leading_axes, sizes, sizes, sizes | st.integers(60, 140), st.integers(0, 7))
def test_dense_products_are_numpys(small_limits, dtype, data, leading, m, k, n, vectors):
    first, second = leading.input_shapes
    left = (k,) if vectors in (1, 3) else (*first, m, k)
    right = (k,) if vectors in (2, 3) else (*second, k, n)
    with mock.patch.object(dense_plans, "_MANY_ROWS", 1 << 62):
        check_dense(data, dtype, left, right)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("dtype", "m", "k", "n"), [("f4", 3, 3, 3), ("c16", 2, 2, 1), ("f2", 2, 4, 2), ("u1", 9, 3, 4)]
)
@given(st.data(), leading_axes)
def test_stacks_of_tiny_matrices(small_limits, dtype, m, k, n, data, leading):
    first, second = leading.input_shapes
    with (
        mock.patch.object(dense_plans, "_MANY_ROWS", 0),
        mock.patch.object(dense, "_LONG_STACK", 0),
    ):
        dense._route.cache_clear()
        check_dense(data, dtype, (*first, m, k), (*second, k, n))
    dense._route.cache_clear()


@pytest.mark.kernels
@pytest.mark.parametrize(("dtype", "exact_bits"), [("i4", 24), ("u4", 24), ("i8", 53), ("u8", 53)])
@given(generators, st.integers(-2, 8), st.integers(1, 17), st.sampled_from([1, -1]), teams)
def test_integers_are_exact_on_both_sides_of_what_floats_hold(
    dtype, exact_bits, rng, excess, left_bits, sign, team
):
    right_bits = exact_bits + excess - left_bits - 6
    a, b = (
        (2 ** max(0, bits) - rng.integers(0, 2, shape)) * factor
        for bits, shape, factor in [(left_bits, (70, 64), sign), (right_bits, (64, 67), 1)]
    )
    a, b = a.astype(dtype), b.astype(dtype)
    with forced_threads(team):
        assert_same(ts.matmul(a, b), a @ b)
        assert_same(ts.matmul(b.T, a.T), b.T @ a.T)


def test_halves_are_added_in_float32_and_rounded_once():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 300, 300)).astype(np.float16)
    a[0], a[1, 5], a[2, 7], b[:, 0] = 60_000, np.inf, np.nan, 1
    with np.errstate(all="ignore"):
        assert_same(ts.matmul(a[:40], b[:, :70]), a[:40] @ b[:, :70])
    assert ts.matmul(np.ones(4097, "f2"), np.ones(4097, "f2")) == 4096


def test_inf_and_nan_stay_in_their_own_tiny_matrix():
    rng = np.random.default_rng(0)
    a, b = with_inf_and_nan(rng, values(rng, (2, 2000, 3, 3), "f4")).astype("f4")
    with np.errstate(invalid="ignore"):
        assert_same(ts.matmul(a, b), (a[..., None] * b[:, None]).sum(axis=2))


def test_dense_dtypes_are_numpys():
    for first, second in itertools.product("?bBhHiIlLefdgFDG", repeat=2):
        a, b = np.ones((2, 0), first), np.ones((0, 3), second)
        assert_same(ts.matmul(a, b), a @ b)


def test_dense_operands_of_other_kinds():
    x = np.arange(6).reshape(2, 3)
    field = np.zeros((3, 2), "i8,u1")["f0"]
    field[...] = x.T
    for b in x.T.tolist(), x.T.astype(">i8"), field, ts.Tensor(x.T, alignment=4), x.T.astype("f4"):
        assert_same(ts.matmul(x, b), x @ np.asarray(b))
    assert_same(ts.matmul(x > 0, x.T > 0, dtype=np.int64), np.array([[2, 2], [2, 3]]))
    assert_same(ts.matmul(x / 3, x.T, dtype="f4"), np.matmul(x / 3, x.T, dtype="f4"))
    assert ts.matmul(x, x.T, format="csc").format == "csc"


@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_out_may_have_any_strides_and_overlap(dtype):
    x = values(np.random.default_rng(0), (2, 5, 5), dtype)
    expected, matrix = x @ x, sp.csr_array(x[0])
    for out in np.empty((5, 5, 4), dtype).T[::2], x.copy():
        out[...] = x
        assert ts.matmul(out, x, out=out) is out
        assert_same(out, expected)
        out[...] = x
        assert ts.matmul(matrix, out, out=out) is out
        assert_same(out, x[0] @ x)
    assert ts.matmul(x[0, 0], x[0, 0], out=(cell := np.empty((), dtype))) is cell
    assert cell == x[0, 0] @ x[0, 0]


@pytest.mark.kernels
@pytest.mark.parametrize("way", ["whole", "panels", "one by one"])
@given(st.data(), exact_arrays(), leading_axes, st.booleans(), st.booleans(), teams)
def test_sparse_times_a_stack(way, data, a, leading, stack_first, tuned, team):
    width = data.draw(st.sampled_from([0, 1, 2, 3, 9, 16]))
    core = (width, a.shape[0]) if stack_first else (a.shape[1], width)
    x = data.draw(views((*leading.result_shape, 2, *core), data.draw(st.sampled_from("ddf"))))
    matrix = ts.tune(a, format="csr") if tuned else a
    limits = {"panels": {"_PANEL_BYTES": 0}, "one by one": {"_LARGE_WORK": 0}}.get(way, {})
    with mock.patch.dict(vars(sparse_stack), limits), forced_threads(team), unchanged(a, x):
        result = ts.matmul(x, matrix) if stack_first else ts.matmul(matrix, x)
    assert result.flags.c_contiguous
    assert_same(result, x @ dense_of(a) if stack_first else dense_of(a) @ x)


@pytest.mark.parametrize("name", ["bsr", "dia", "lil", "sell"])
def test_other_formats_times_a_stack(name):
    cells = np.tril(np.arange(12.0).reshape(3, 4))
    a = sp.lil_array(cells) if name == "lil" else ts.convert(cells, name)
    x = np.arange(16.0).reshape(2, 4, 2)
    assert_same(ts.matmul(a, x), cells @ x)
    assert_same(ts.matmul(x[:, :3].mT, a), x[:, :3].mT @ cells)


@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_a_broadcast_operand_is_not_copied(dtype):
    one = np.ones((500, 16), np.int8)
    many, few = np.broadcast_to(one, (400, 500, 16)), np.ones((2, 500), dtype)
    for left in few, sp.csr_array(few.astype(float)):
        assert peak_bytes(lambda left=left: ts.matmul(left, many)) < many.size // 2


def test_the_recorder_counts_flops_and_names_blas():
    a, x = sp.csr_array(np.eye(3, 4)), np.ones((5, 4, 2))
    op, whole = ts.tune(a, format="csr"), x.astype(int)
    calls = [
        (lambda: ts.matmul(a, x), 3 * 10, ""),
        (lambda: ts.matmul(x.mT, op.T), 3 * 10, "tuned csr"),
        (lambda: op @ x, 3 * 10, "tuned csr"),
        (lambda: ts.matmul(op, a.T, top=1), 3, "tuned csr"),
        (lambda: ts.matmul(whole[:, None], whole.mT), 25 * 4 * 2 * 4, ""),
        (lambda: ts.matmul(x, x.mT), 5 * 4 * 2 * 4, "BLAS"),
        (lambda: ts.matmul(x[0, 0], x[0, 0]), 2, "BLAS"),
    ]
    for call, multiply_adds, word in calls:
        with ts.profile() as run:
            call()
        (info,) = run.printer_data.computation_infos[0].instruction_infos
        assert (info.category, info.flop_count) == ("matmul", 2 * multiply_adds)
        assert word in info.short_name and ("BLAS" in info.short_name) == (word == "BLAS")


BROKEN = sp.csr_array(np.eye(3))
BROKEN.indices[1] = 9


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        ((2, 3), (5, 4, 2), {}, ValueError, "3 is not 4, on axis 1 of the first and axis 1 of"),
        ((7, 2, 1, 3), (4, 3, 2), {}, ValueError, "(7, 2, 1, 3) and (4, 3, 2): on axis 1 of"),
        ((), (3,), {}, ValueError, "() and (3,)"),
        (sp.eye_array(3), (3, 4, 2), {}, ValueError, "(3, 3) and (3, 4, 2): 3 is not 4"),
        ((3, 3, 2), sp.eye_array(3), {}, ValueError, "2 is not 3, on axis 2 of the first"),
        (BROKEN, (2, 3, 16), {}, ValueError, "indices[1] is 9"),
        (BROKEN, (0, 3, 16), {}, ValueError, "indices[1] is 9"),
        ((2, 2), (2, 2), {"dtype": int}, TypeError, "float64"),
        ((2, 2), (2, 2), {"dtype": object}, TypeError, "object"),
        ((2, 2), np.ones((2, 2), object), {}, TypeError, "object"),
        ((2, 2), (2, 2), {"out": np.ones((1, 2, 2))}, ValueError, "(1, 2, 2)"),
        ((2, 2), (2, 2), {"out": np.ones((2, 2), "f4")}, TypeError, "float32"),
        ((2, 2), (3, 2, 2), {"mask": sp.eye_array(2)}, ValueError, "expected matrices"),
        ((2, 2), (3, 2, 2), {"format": "csr"}, ValueError, "(3, 2, 2)"),
        ((2**30, 1, 2, 2), (2**20, 2, 2), {}, ValueError, "memory"),
    ],
)
def test_refusals_name_the_cause(a, b, options, error, message):
    a, b = (np.broadcast_to(1.0, each) if isinstance(each, tuple) else each for each in (a, b))
    with pytest.raises(error, match=re.escape(message)):
        ts.matmul(a, b, **options)


def test_a_plain_sparse_product_imports_none_of_this():
    code = """
        import sys, scipy.sparse, tensorsmith as ts
        ts.matmul(scipy.sparse.csr_array([[1.0]]), [1.0])
        names = "dense", "sparse_stack", "top", "shapes", "cost"
        print([name for name in names if f"tensorsmith.products.{name}" in sys.modules])
    """
    assert run_python(code) == "[]"
