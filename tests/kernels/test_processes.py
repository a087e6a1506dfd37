"""Kernels in processes that are interrupted, patched, limited or set up in their own way."""

import signal
import sys

import numpy as np
import pytest
import threadpoolctl

import tensorsmith as ts
from support import cold_cache, run_python
from tensorsmith.kernels.runtime import cgroups, target

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
# A background shell leaves SIGINT ignored, and Python then installs no handler of its own.
SETUP = """
    import os, signal, sys, numpy as np, scipy.sparse, tensorsmith as ts
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ts.set_num_threads(2)
    a, x = scipy.sparse.eye_array(100_000, format="csr"), np.ones(100_000)
"""
# Ctrl-C at the start of every `step`th Python function, counted anew for each attempt.
INTERRUPTED = """
    import itertools
    for attempt in itertools.count(1):
        calls = itertools.count()
        def interrupt(frame, event, _):
            if event == "call" and next(calls) == attempt * int(sys.argv[1]):
                signal.raise_signal(signal.SIGINT)
        try:
            sys.setprofile(interrupt)
            y = ts.matmul(a, x)
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            sys.setprofile(None)
    print(y.sum(), attempt > 1, signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""


@pytest.mark.parametrize("step", [3, 50, 2000])
def test_ctrl_c_anywhere_in_the_first_call_leaves_the_next_one_whole(step):
    assert run_python(SETUP + INTERRUPTED, step) == "100000.0 True True"


@pytest.mark.parametrize(("before", "step"), [("pass", 7), ("sys.frozen = True", 2000)])
def test_so_does_ctrl_c_while_it_compiles(tmp_path, before, step):
    code = f"{SETUP}    {before}{INTERRUPTED}"
    assert run_python(code, step, **cold_cache(tmp_path)) == "100000.0 True True"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers and process groups")
def test_ctrl_c_ends_the_wait_for_a_child_and_spares_the_child(tmp_path):
    code = """
    os.setsid()
    multiply = ts.matmul
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        multiply(a, x)
    except KeyboardInterrupt:
        print(multiply(a, x).sum(), "numba" in sys.modules)
    try:
        os.wait()
    except ChildProcessError:
        print("no child to wait for")
    """
    assert (
        run_python(SETUP + code, **cold_cache(tmp_path)) == "100000.0 False\nno child to wait for"
    )


def test_after_gevents_patches(tmp_path):
    pytest.importorskip("gevent")
    code = """
    jobs = [gevent.spawn(lambda: ts.matmul(a, x).sum()) for _ in range(3)]
    print(*(job.get() for job in jobs))
    """
    patch = "\n    import gevent.monkey; gevent.monkey.patch_all()"
    assert run_python(patch + SETUP + code, **cold_cache(tmp_path)) == " ".join(["100000.0"] * 3)


@pytest.mark.parametrize(
    ("numba", "openmp", "expected"), [("3", "5", 3), ("", "5", 5), ("", "1,4", 1), ("", "many", 0)]
)
def test_the_count_follows_openmp_below_numba(monkeypatch, numba, openmp, expected):
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    default = ts.get_num_threads()
    monkeypatch.setenv("NUMBA_NUM_THREADS", numba)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert ts.get_num_threads() == (expected or default)


def test_threadpool_limits_hold_for_their_block_and_pin_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")
    with threadpoolctl.threadpool_limits(3):
        with threadpoolctl.threadpool_limits(1):
            assert ts.get_num_threads() == 1
        assert ts.get_num_threads() == 3
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert ts.get_num_threads() == 4
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert ts.get_num_threads() == 5


@on_linux
def test_threadpool_limits_reach_the_first_call_of_a_process():
    code = """
    import threadpoolctl
    before = len(os.listdir("/proc/self/task"))
    with threadpoolctl.threadpool_limits(1):
        ts.matmul(a, x)
    inside = len(os.listdir("/proc/self/task"))
    ts.matmul(a, x)
    print(inside - before, len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(SETUP + code, OPENBLAS_NUM_THREADS=1) == "0 1"


MIB = 2**20
VERSION_2 = {
    "cgroup": "0::/slurm/job/step",
    "mountinfo": "30 20 0:26 / {top} rw shared:4 - cgroup2 cgroup2 rw",
    "slurm/job/cpu.max": "50000 100000",
    "slurm/job/memory.max": 1024 * MIB,
    "slurm/job/memory.current": 1020 * MIB,
    "slurm/job/memory.stat": f"anon {20 * MIB}\nactive_file {400 * MIB}\ninactive_file {600 * MIB}",
    "slurm/job/step/cpu.max": "max 100000",
    "slurm/job/step/memory.max": "max",
}
VERSION_1 = {
    "cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/",
    "mountinfo": "31 20 0:27 /docker/abc {top}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 20 0:28 /docker/abc {top}/memory rw - cgroup cgroup rw,memory",
    "cpu/cpu.cfs_quota_us": 50000,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 1024 * MIB,
    "memory/memory.usage_in_bytes": 1020 * MIB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {1000 * MIB}",
}


@pytest.fixture(params=[VERSION_2, VERSION_1], ids=["version 2", "version 1"])
def container(request, tmp_path, monkeypatch):
    """Half a core, and 1 GiB of which 1,000 MiB hold a file that was read."""
    for name, content in request.param.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n".format(top=tmp_path))
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    cgroups.cpu_quota.cache_clear()
    yield
    cgroups.cpu_quota.cache_clear()


def test_a_containers_limits(container, monkeypatch):
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    assert (ts.get_num_threads(), cgroups.free_memory()) == (1, 1004 * MIB)
    assert ts.transpose(np.zeros((3000, 3500))).shape == (3500, 3000)
    with pytest.raises(ValueError, match=r"needs 2\.0 GB of memory, but 1\.1 GB is free"):
        ts.broadcast_to(1.0, (250_000_000,))


@on_linux
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_ulimit(limit, used):
    code = f"""
    import psutil, resource
    ts.broadcast_to(1.0, (1_000_000,))
    room = psutil.Process().memory_info().{used} + 500_000_000
    resource.setrlimit(resource.{limit}, (room, room))
    print(ts.broadcast_to(1.0, (20_000_000,)).nbytes)
    try:
        ts.broadcast_to(1.0, (100_000_000,))
    except ValueError as error:
        print("needs 800.0 MB" in str(error))
    """
    assert run_python(SETUP + code) == "160000000\nTrue"


@pytest.mark.parametrize(
    ("triple", "features", "budget", "halves"),
    [
        ("arm64-apple-darwin24.1.0", "", 256, True),
        ("aarch64-unknown-linux-gnu", "", 256, True),
        ("x86_64-unknown-linux-gnu", "+avx,-avx512f,+f16c", 256, True),
        ("x86_64-unknown-linux-gnu", "", 128, False),
    ],
)
def test_arm_is_known_by_its_triple(monkeypatch, triple, features, budget, halves):
    monkeypatch.setattr(target, "host", lambda: target.Target(triple, "generic", features))
    assert target.accumulator_bytes.__wrapped__() == budget
    assert target.converts_halves.__wrapped__() == halves
