"""SciPy's iterative functions under the accelerator, against SciPy's own."""

import gc
import signal
import sys
import time

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorsmith as ts
from linear_systems import DTYPES, laplacian, random_values
from support import outcome, output_of, run_python, served_calls, start_python
from tensorsmith.accelerator import versions
from tensorsmith.kernels.runtime.replay import Recording
from tensorsmith.solvers.krylov import operators
from tensorsmith.solvers.krylov.workspace import Workspace

SQUARE = "cg", "bicgstab", "gmres", "minres"
METHODS = *SQUARE, "lsqr", "lsmr"
A = sp.csr_array(laplacian(14, 13) + 0.3 * sp.eye_array(182))
B = np.random.default_rng(0).random(182)
seeds = st.integers(0, 2**32)
fewer = settings(max_examples=settings.default.max_examples // 2)


def assert_close(ours, theirs, tolerance):
    if isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair, tolerance)
    elif isinstance(theirs, float | np.ndarray | np.floating):
        assert isinstance(ours, float if isinstance(theirs, float) else type(theirs))
        assert (np.result_type(ours), np.shape(ours)) == (np.result_type(theirs), np.shape(theirs))
        scale = np.abs(np.asarray(theirs)[np.isfinite(theirs)]).max(initial=1e-3)
        np.testing.assert_allclose(ours, theirs, 0, tolerance * scale)
    else:
        assert (type(ours), ours) == (type(theirs), theirs)


def compared(name, call, tolerance=1e-9):
    """Asserts that it comes out as in SciPy. Gives the calls that were served, and reasons."""
    theirs, their_warnings = outcome(call)
    with ts.accelerate(always=True) as on:
        ours, our_warnings = outcome(call)
    assert_close(ours, theirs, tolerance)
    # SciPy's lsmr warns of a cast of its own in single precision.
    kinds = [
        {c for c, text in each if "in cast" not in text} for each in (our_warnings, their_warnings)
    ]
    assert kinds[0] == kinds[1]
    return served_calls(on).get(name)


def solved(name, *arguments, **keywords):
    return compared(name, lambda: getattr(sla, name)(*arguments, **keywords))


def random_matrix(rng, shape, dtype, hermitian=False):
    """Well conditioned, so that rounding stays small over a few iterations."""
    a = sp.random_array(shape, density=min(1, 4 / shape[1]), format="csr", rng=rng)
    a = a.astype(dtype)
    a.data = 0.2 * random_values(rng, a.nnz, dtype)
    a = a + a.conj().T if hermitian else a
    diagonal = 3 + 4 * rng.random(min(shape))
    return sp.csr_array(a + sp.diags_array(diagonal, shape=shape), dtype=dtype)


def disguised(rng, a):
    form = rng.choice(["csr", "csr", "csc", "coo", "lil", "wrapped", "function"])
    if form == "function":
        products = {"matvec": a.__matmul__, "rmatvec": a.conj().T.__matmul__}
        return sla.LinearOperator(a.shape, **products, dtype=a.dtype)
    return sla.aslinearoperator(sp.csr_matrix(a)) if form == "wrapped" else a.asformat(form)


def tolerance_of(dtype):
    return 1e3 * np.finfo(dtype).eps


@pytest.fixture
def tuning_at_once(monkeypatch):
    for name in "_TUNING_PRODUCTS", "_TRANSPOSING_PRODUCTS", "_PLANNING_WORK":
        monkeypatch.setattr(operators, name, 0)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SQUARE)
@fewer
@given(seeds)
def test_each_iterate_is_scipys(in_many_pieces, name, dtype, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([40, 97, 300, 5000]))
    a = random_matrix(rng, (size, size), dtype, name in ("cg", "minres"))
    b, x0 = random_values(rng, (2, size), dtype)
    inverse = sp.diags_array(1 / a.diagonal().real)
    wider = inverse + 0.01 * (sp.eye_array(size, k=1) + sp.eye_array(size, k=-1))
    ms = (
        None,
        inverse.astype(dtype),
        *(disguised(rng, m.astype(dtype).tocsr()) for m in (inverse, wider)),
    )
    options = {"M": ms[rng.integers(4)], "x0": x0 if rng.random() < 0.5 else None}
    options |= {"rtol": rng.choice([0, 0.1, 0.01]), "maxiter": int(rng.integers(1, 5))}
    if name == "gmres":
        kind = rng.choice(["x", "pr_norm", "legacy"])
        options |= {"restart": int(rng.choice([1, 2, 6])), "callback_type": str(kind)}
        options["rtol"] = rng.choice([1e-3, 0.1, 0.01])
    elif name == "minres":
        options["shift"] = rng.choice([0, 4.5]) if options["x0"] is None else 0
    a, is_watched = disguised(rng, a), rng.random() < 0.5
    ts.set_num_threads(1 + seed % 3)

    def call():
        seen = []
        callback = (lambda x: seen.append(x.copy())) if is_watched else None
        return getattr(sla, name)(a, b, callback=callback, **options), seen

    if name == "minres" and dtype != "f8":
        with ts.accelerate(always=True) as on:
            outcome(call)
        assert served_calls(on)[name] == (0, f"dtype {b.dtype} (1)")
    else:
        assert compared(name, call, tolerance_of(dtype)) == (1, "")


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["lsqr", "lsmr"])
@fewer
@given(seeds)
def test_least_squares_and_all_their_estimates(in_many_pieces, name, dtype, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([40, 97, 300], 2).tolist())
    a = disguised(rng, random_matrix(rng, shape, dtype))
    b, tolerance = random_values(rng, shape[0], dtype), [0, 1e-2][rng.integers(2)]
    options = {"calc_var": rng.random() < 0.5} if name == "lsqr" else {}
    if dtype in ("f8", "c16") and rng.random() < 0.5:
        options["x0"] = random_values(rng, shape[1], dtype)
    limits = [1e8, 0, 3][rng.integers(3)], int(rng.integers(1, 7))
    arguments = a, b, [0, 0.7][rng.integers(2)], tolerance, tolerance, *limits
    ts.set_num_threads(1 + seed % 3)

    def call():
        results = getattr(sla, name)(*arguments, **options)
        return [each if np.ndim(each) or type(each) is int else float(each) for each in results]

    assert compared(name, call, tolerance_of(dtype)) == (1, "")


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", DTYPES)
@fewer
@given(seeds)
def test_expm_multiply_and_the_random_numbers_after_it(in_many_pieces, dtype, seed):
    rng = np.random.default_rng(seed)
    size, factor = int(rng.choice([5, 60, 200])), rng.choice([0.1, 2, 25])
    a = random_matrix(rng, (size, size), dtype, True)
    a = (-1j if a.dtype.kind == "c" else -0.9) * float(factor) * a - 0.1 * sp.triu(a)
    a = a.asformat(rng.choice(["csr", "csc", "coo"]))
    b = random_values(rng, [(size,), (size,), (size, 1), (size, 3)][rng.integers(4)], dtype)
    times = {"start": rng.choice([0, 0.3]), "stop": 1.5, "num": int(rng.choice([2, 4, 31]))}
    times = times | {"endpoint": rng.random() < 0.5} if rng.random() < 0.5 else {}
    ts.set_num_threads(1 + seed % 3)

    def call():
        np.random.seed(1)
        result = sla.expm_multiply(a, b, **times)
        return result / np.abs(result).max(initial=1e-30), np.random.rand()

    assert compared("expm_multiply", call, 30 * tolerance_of(dtype)) == (1, "")


@pytest.mark.kernels
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("name", METHODS)
def test_a_long_solve_tunes_its_matrix(tuning_at_once, monkeypatch, name, format):
    plans, tune = [], operators.SparseOperator._tuned_product
    monkeypatch.setattr(
        operators.SparseOperator, "_tuned_product", lambda self: plans.append(1) or tune(self)
    )
    a = (A + 2 * sp.eye_array(182)).asformat(format)
    assert compared(name, lambda: getattr(sla, name)(a, B)[:3]) == (1, "")
    assert len(plans) == (2 if name in ("lsqr", "lsmr") else 1)


@pytest.mark.kernels
@pytest.mark.parametrize("format", ts.formats())
def test_a_tuned_operator_is_recorded_in_any_format(in_many_pieces, format):
    ts.set_num_threads(2)
    tuned = ts.tune(A + 2 * sp.eye_array(182), format=format)
    for name, a in ("cg", tuned), ("lsqr", tuned.T), ("gmres", tuned.as_scipy()):
        assert compared(name, lambda n=name, a=a: getattr(sla, n)(a, B)[:3]) == (1, "")


def test_a_recording_keeps_its_scratch_from_other_calls():
    ts.set_num_threads(2)
    a = ts.tune(laplacian(300, 300), format="symmetric")._shared.matrix
    x, y = np.ones(90_000), np.zeros(90_000)
    recording = Recording(lambda: operators.TunedOperator(a).multiply(x, y))
    assert not y.any()
    with ts.core.memory.scratch(90_000, y.dtype) as other:
        other.fill(7)
        recording.play(2)
        assert (other == 7).all()
    np.testing.assert_array_equal(y, laplacian(300, 300) @ x)


@pytest.mark.parametrize("name", METHODS)
def test_without_a_callback_python_stays_out_of_the_loop(name):
    def python_calls(iterations):
        limit = {"iter_lim" if name == "lsqr" else "maxiter": iterations}
        if name == "gmres":
            limit = {"restart": iterations, "maxiter": 1}
        exact = {"rtol": 0} if name in SQUARE else {"atol": 0, "btol": 0}
        events = []
        sys.setprofile(lambda *event: events.append(event))
        getattr(sla, name)(line, np.ones(2000), **limit, **exact)
        sys.setprofile(None)
        return len(events)

    line = ts.tune(laplacian(2000), format="csr")
    with ts.accelerate(always=True):
        python_calls(5)
        assert python_calls(500) < python_calls(260) + 50


@pytest.mark.parametrize("name", [*METHODS, "expm_multiply"])
def test_a_solve_leaves_nothing_for_the_garbage_collector(tuning_at_once, name):
    with ts.accelerate(always=True):
        getattr(sla, name)(A, B)
        gc.collect()
        gc.disable()
        try:
            getattr(sla, name)(A, B)
            assert not [each for each in gc.get_objects() if isinstance(each, Workspace)]
        finally:
            gc.enable()


def test_gmres_keeps_its_basis_orthogonal_as_long_as_scipys():
    rng = np.random.default_rng(0)
    a = sp.csr_array(sp.diags_array(np.logspace(0, 7, 200)) + sp.eye_array(200, k=1))
    b, counts = rng.random(200), []
    for is_ours in False, True:
        seen = []
        options = {
            "rtol": 1e-9,
            "restart": 200,
            "callback": seen.append,
            "callback_type": "pr_norm",
        }
        with ts.accelerate(always=is_ours):
            x, info = sla.gmres(a, b, **options)
        assert info == 0 and np.linalg.norm(b - a @ x) <= 1e-9 * np.linalg.norm(b)
        counts.append(len(seen))
    assert abs(counts[0] - counts[1]) <= 3


@pytest.mark.parametrize("name", SQUARE)
def test_unusual_but_valid_arguments(name):
    frozen = B.copy()
    frozen.flags.writeable = False
    whole = sp.csr_array(laplacian(14, 13) + sp.eye_array(182)).astype(int)
    for a, b in (A, B[:, None]), (A, frozen), (A, B.tolist()), (whole, np.arange(182)):
        assert solved(name, a, b) == (1, "")
    assert solved(name, A, B, sla.spsolve(A, B), rtol=1e-3)[0] == 1
    assert solved(name, A.todia(), B[::-1], M=sp.eye_array(182, format="csr") * 2) == (1, "")
    assert solved(name, sp.eye_array(182, format="csr"), B) == (1, "")


@pytest.mark.parametrize("name", METHODS)
def test_what_scipy_refuses_or_finds_trivial_is_left_to_it(name):
    holed = A.copy()
    holed.data[5] = np.nan
    limit = {"iter_lim" if name == "lsqr" else "maxiter": 9}
    for a, b in (A, 0 * B), (A, B[1:]), (A, np.inf * B), (holed, B), (A, np.ones((182, 2))):
        assert solved(name, a, b, **limit)[0] == 0
    assert solved(name, A, B, x0="Mb")[0] == 0


def test_breakdowns():
    swap = sp.csr_array(sp.kron(sp.eye_array(50), [[0.0, 1], [1, 0]]))
    b = np.tile([1.0, 0], 50)
    assert solved("bicgstab", swap, b) == (1, "")
    assert solved("bicgstab", A, 1e-20 * B) == (1, "")
    assert solved("gmres", sp.eye_array(100, k=1, format="csr"), np.eye(100)[3]) == (1, "")
    assert solved("cg", swap, b, maxiter=3) == (0, "a value is NaN or infinite (1)")
    indefinite = sp.diags_array(np.where(np.arange(182) < 60, -1.0, 1))
    assert solved("minres", A, B, M=indefinite) is None  # both raise

    def watched():
        """The second direction has no curvature, after a callback has seen the first step."""
        seen = []
        a, b = sp.csr_array([[1.0, 1], [1, 1]]), np.array([1.0, 0])
        return sla.cg(a, b, maxiter=4, callback=seen.append)[1], len(seen)

    assert compared("cg", watched) == (1, "")


@pytest.mark.parametrize("error", [ValueError, MemoryError, StopIteration])
@pytest.mark.parametrize("place", ["callback", "M"])
def test_the_callers_exception_arrives_and_nothing_runs_twice(place, error):
    calls = []

    def third_fails(x):
        calls.append(1)
        if len(calls) == 3:
            raise error("enough")
        return x

    function = (
        third_fails
        if place == "callback"
        else sla.LinearOperator(A.shape, third_fails, dtype=float)
    )
    with ts.accelerate(always=True), pytest.raises(error, match="enough") as caught:
        sla.cg(A, B, **{place: function})
    assert len(calls) == 3 and caught.value.__context__ is None


def test_callbacks_get_what_scipy_gives_them():
    def call(name, **options):
        seen = []
        x = getattr(sla, name)(A, B, callback=seen.append, **options)[0]
        return [each is x for each in seen[:-1]], seen

    for name in SQUARE:
        assert compared(name, lambda name=name: call(name), 1e-7) == (1, "")


def test_an_untested_scipy_calls_no_function_twice(monkeypatch):
    monkeypatch.setattr(versions, "is_tested", lambda: False)
    seen = []
    with ts.accelerate(always=True) as on:
        sla.cg(A, B, maxiter=5, callback=seen.append)
        for _ in range(2):
            sla.cg(A, B)
    assert len(seen) == 5 and served_calls(on)["cg"][0] == 1


def test_a_broken_index_is_named():
    a = A.copy()
    a.indices[7] = 182
    for name in (*METHODS, "expm_multiply"):
        with ts.accelerate(always=True), pytest.raises(ValueError, match=r"indices\[7\] is 182"):
            getattr(sla, name)(a, B)


def test_a_callback_may_fork_and_both_go_on():
    code = """
        import os, numpy as np, scipy.sparse as sp, scipy.sparse.linalg as sla, tensorsmith as ts
        ts.set_num_threads(2), ts.accelerate(always=True)
        a, children = sp.diags_array(np.arange(1.0, 50_001), format="csr"), []
        fork = lambda x: children or children.append(os.fork())
        total = sla.cg(a, np.ones(50_000), maxiter=9, callback=fork)[0].sum()
        children[0] and os.wait()
        print(total, flush=True)
    """
    first, second = run_python(code).split()
    assert first == second


def test_ctrl_c_ends_a_long_solve():
    process = start_python("""
        import numpy as np, scipy.sparse as sp, scipy.sparse.linalg as sla, tensorsmith as ts
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        a = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(10**6, 10**6))
        ts.accelerate(always=True)
        sla.cg(a, np.ones(10**6), maxiter=2)
        try:
            print("solving", flush=True)
            sla.cg(a, np.ones(10**6), rtol=0)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert process.stdout.readline() == "solving\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    process.wait(5)
    assert output_of(process) == "stopped"
