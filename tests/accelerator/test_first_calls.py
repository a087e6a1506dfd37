"""Calls whose kernels are not there yet, or cannot be had."""

import os
import signal
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import tensorsmith as ts
from support import RUN, cold_cache, python_in, report_rows, run_python, wait_until, write_code
from tensorsmith.accelerator.linalg import direct, factors
from tensorsmith.accelerator.sparse import products
from tensorsmith.kernels.runtime import compiling

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
SETUP = """
    import os, sys, time, numpy as np, scipy.sparse as sp
    a, x = sp.eye_array(200_000, format="csr"), np.ones(200_000)
"""


def test_one_call_with_an_empty_cache_waits_for_nothing_and_starts_all_its_kernels(tmp_path):
    script = write_code(tmp_path / "s.py", f"{SETUP}    print(a.tocsc().nnz); os._exit(0)")
    settings = cold_cache(tmp_path / "cache") | {"NUMBA_NUM_THREADS": 2, "PYTHONUNBUFFERED": 1}
    status, output, errors = python_in(tmp_path, *RUN, "--report", script, **settings)
    assert (status, output) == (0, "200000\n") and "still compiling" in errors
    wait_until(lambda: not [*tmp_path.glob("cache/tensorsmith/*/.claim*")])
    errors = python_in(tmp_path, *RUN, "--report", script, **settings)[2]
    assert report_rows(errors)["tocsc"][0] == 1


def test_a_call_that_scipy_would_take_longer_for_waits(tmp_path):
    code = """
        import numpy as np, scipy.sparse as sp, tensorsmith as ts
        def rows(count):
            return sp.csr_array((np.ones(count), np.zeros(count, int), np.arange(count + 1)))
        short, long = rows(30_000), rows(3_000_000)
        short.has_canonical_format = long.has_canonical_format = True
        with ts.accelerate() as on:
            short.argmax(axis=1), long.argmax(axis=1)
        print(*[row[1:6:2] for row in on.report().rows if row[0] == "argmax, argmin"])
    """
    expected = "['1', '1', 'its kernel was still compiling (1)']"
    assert run_python(code, **cold_cache(tmp_path)) == expected


@pytest.mark.parametrize("formats", ["csr csr", "csr csc", "csc csr", "csc csc"])
def test_scipys_time_for_a_product_follows_its_few_long_rows(formats):
    rng = np.random.default_rng(0)
    positions = rng.integers(5000, size=200_000), (5000 * rng.random(200_000) ** 6).astype(int)
    a = sp.csr_array((np.ones(200_000), positions), shape=(5000, 5000))
    left, right = map(lambda matrix, name: matrix.asformat(name), (a, a.T), formats.split())
    multiplications = (np.bincount(a.indices) ** 2).sum()
    assert multiplications > 10 * a.nnz**2 / 5000
    assert 2 < products._time_of_sparse_product(left, right) / multiplications < 8


@pytest.mark.parametrize(
    ("name", "before"), [("timeit", "pass"), ("coverage", "pass"), ("coverage", "sys.frozen = 1")]
)
def test_the_compiler_imports_nothing_from_the_scripts_folder(tmp_path, name, before):
    """Numba imports both names. A frozen program compiles for itself."""
    code = f"{SETUP}    {before}; open('log', 'a').write(__name__); a @ x"
    script = write_code(tmp_path / f"{name}.py", code)
    settings = cold_cache(tmp_path) | {"PYTHONPATH": tmp_path, "NUMBA_NUM_THREADS": 1}
    status, _, errors = python_in(tmp_path, *RUN, "--wait", "--report", script, **settings)
    assert status == 0 and report_rows(errors)["sparse @ vector"][0] == 1
    assert (tmp_path / "log").read_text() == "__main__"


LIMITS = {
    "memory": """
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[1]) * 10**6,) * 2)
    """,
    "files": """
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    files = []
    with contextlib.suppress(OSError):
        while True:
            files.append(open(os.devnull))
    [files.pop().close() for _ in range(int(sys.argv[1]))]
    """,
}


@on_linux
@pytest.mark.parametrize(
    ("limit", "spare"), [("memory", 30), ("memory", 200), ("files", 0), ("files", 3), ("files", 8)]
)
def test_under_a_ulimit_scipy_takes_the_call_and_the_program_keeps_its_room(tmp_path, limit, spare):
    use = {
        "memory": "np.ones((int(sys.argv[1]) - 20) * 10**6, bool)",
        "files": "[open(os.devnull) for _ in range(int(sys.argv[1]))]",
    }
    code = f"{SETUP}    import contextlib, resource{LIMITS[limit]}print((a @ x).sum(), (a @ x)[0])"
    script = write_code(tmp_path / "s.py", f"{code}\n    {use[limit]}")
    settings = cold_cache(tmp_path) | {"OPENBLAS_NUM_THREADS": 1}
    assert python_in(tmp_path, *RUN, script, spare, **settings) == (0, "200000.0 1.0\n", "")


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        ("sys.modules['llvmlite'] = None", "llvmlite"),
        ("os.environ['NUMBA_BOUNDSCHECK'] = '1'", "the parent has other sources or settings"),
    ],
)
def test_where_no_kernel_can_be_had_the_report_says_why(tmp_path, obstacle, reason):
    code = f"""{SETUP}
    import tensorsmith as ts
    if "environ" in sys.argv[1]:
        from tensorsmith.kernels.runtime import target
    {obstacle}
    with ts.accelerate() as on:
        while "not available" not in repr(on.report()):
            assert (a @ x).sum() == 200_000
            time.sleep(0.1)
    print(on.report())
    """
    assert reason in run_python(code, obstacle, NUMBA_BOUNDSCHECK=0, **cold_cache(tmp_path))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_a_time_limit_of_the_programs_is_not_taken_for_a_failure_of_ours():
    def expire(*_):
        raise TimeoutError

    a, x = sp.eye_array(1_000_000, format="csr"), np.ones(1_000_000)
    handler = signal.signal(signal.SIGVTALRM, expire)
    try:
        with ts.accelerate(wait=True), pytest.raises(TimeoutError):
            a @ x
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            for _ in range(5000):
                a @ x
    finally:
        signal.signal(signal.SIGVTALRM, handler)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_at_any_time_in_another_threads_first_call_leaves_the_child_whole():
    code = f"""{SETUP}
    import signal, threading
    for delay in range(8):
        if not os.fork():
            threading.Thread(target=lambda: a @ x).start()
            time.sleep(0.002 * delay)
            if not os.fork():
                signal.alarm(100)
                os._exit(int((a @ x).sum() != 200_000))
            os._exit(os.wait()[1] != 0)
        print(os.wait()[1], end="", flush=True)
    """
    assert run_python(code, TENSORSMITH="wait") == "0" * 8


def test_factors_that_superlu_made_while_ours_compiled_are_served_later(monkeypatch):
    def not_ready(*_):
        raise compiling.NotReadyError(None)

    line = sp.diags_array([-1.0, 4, -1], offsets=[-1, 0, 1], shape=(20, 20))
    a, b = sp.kronsum(line, line, format="csc"), np.ones(400)
    monkeypatch.setattr(direct, "_system_of", not_ready)
    with ts.accelerate(always=True):
        lu = scipy.sparse.linalg.splu(a)
        solutions = [lu.solve(b) for _ in range(20)]
    assert all(np.allclose(a @ x, b) for x in solutions)
    assert type(lu) is factors.SuperLusFactors
