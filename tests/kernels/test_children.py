"""The compiler's child processes, and the threads, beside a program's own forks and signals."""

import os
import sys
import time

import pytest

from support import python_in, run_python, write_code
from tensorsmith.kernels.runtime import claims

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
SETUP = """
    import os, signal, sys, threading, time
    from tensorsmith.kernels.runtime import children
"""


def test_a_child_ignores_what_its_parent_ignores(tmp_path):
    write_code(tmp_path / "sitecustomize.py", "open(__file__ + '.ran', 'w')")
    program = (
        "import os; from tensorsmith.kernels.runtime import children; children.call(os.getpid)"
    )
    for option, expected in ("-I", False), ("-E", False), ("-B", True):
        assert python_in(tmp_path, option, "-c", program, PYTHONPATH=tmp_path)[0] == 0
        assert (tmp_path / "sitecustomize.py.ran").exists() == expected


def test_a_child_does_not_wait_on_its_standard_input():
    """On Windows its import of NumPy would then hang."""
    code = f"{SETUP}    import functools; print(children.call(functools.partial(os.read, 0, 1)))"
    assert run_python(code) == "b''"


@pytest.mark.parametrize(("threads", "niceness"), [(1, 19), (2, 10)])
def test_the_backgrounds_child_gives_way_and_most_of_all_to_a_pool(threads, niceness):
    code = f"""{SETUP}
    import functools, pickle
    job = pickle.dumps(functools.partial(os.nice, 0))
    children.background.start(children.Request("job", job, None, 0))
    while not (replies := children.background.replies()):
        time.sleep(0.01)
    print(replies[0].result)
    """
    assert int(run_python(code, NUMBA_NUM_THREADS=threads)) == min(19, os.nice(0) + niceness)


def test_it_leaves_no_zombie_with_a_process_that_adopts_orphans():
    code = f"""{SETUP}
    import ctypes
    assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0  # as a container's first process does
    os.kill(child := children.call(os.getpid), signal.SIGKILL)
    deadline = time.monotonic() + 60
    while os.path.exists(f"/proc/{{child}}") and time.monotonic() < deadline:
        time.sleep(0.01)
    try:
        os.wait()
    except ChildProcessError:
        print("none")
    """
    assert run_python(code) == "none"


def test_a_fork_while_another_thread_starts_a_child_keeps_no_pipe_open():
    code = f"""{SETUP}
    starting, found = threading.Event(), []
    def hold(event, _):
        if event == "subprocess.Popen" and not starting.is_set():
            starting.set()
            time.sleep(0.3)
    sys.addaudithook(hold)
    (thread := threading.Thread(target=lambda: found.append(children.call(os.getpid)))).start()
    starting.wait()
    if not (worker := os.fork()):
        time.sleep(100)
        os._exit(0)
    thread.join()
    os.kill(found[0], signal.SIGKILL)
    signal.alarm(60)
    print(children.call(os.getpid) != found[0])
    os.kill(worker, signal.SIGKILL)
    """
    assert run_python(code) == "True"


def test_files_that_reuse_its_descriptors_are_left_alone(tmp_path):
    code = f"""{SETUP}
    children.call(os.getpid)
    os.closerange(3, 100)  # as a daemon does
    files = [open(f"{{sys.argv[1]}}/{{number}}", "wb") for number in range(10)]
    children.call(os.getpid)
    print(sum(os.fstat(file.fileno()).st_size for file in files))
    """
    assert run_python(code, tmp_path) == "0"


def test_a_claim_holds_until_it_is_released_or_lapses(tmp_path):
    claim = str(tmp_path / "claim")
    assert claims.take(claim) and not claims.take(claim)
    claims.release(claim)
    assert claims.take(claim)
    os.utime(claim, (time.time() - 60,) * 2)
    assert claims.take(claim) and not claims.take(claim)
    assert claims.take(str(tmp_path / "absent" / "claim"))


def test_the_workers_are_gone_at_a_fork_and_come_back():
    """From Python 3.12 on, `os.fork` warns if the system counts more than one thread."""
    code = """
        import os, warnings, numpy as np, scipy.sparse, tensorsmith as ts
        ts.set_num_threads(3)
        a, x = scipy.sparse.eye_array(100_000, format="csr"), np.ones(100_000)
        threads, seen = lambda: len(os.listdir("/proc/self/task")), set()
        warnings.simplefilter("error")
        for _ in range(30):
            total, before = ts.matmul(a, x).sum(), threads()
            if not os.fork():
                os._exit(int(ts.matmul(a, x).sum() != total))
            seen.add((float(total), before, threads(), os.wait()[1]))
        print(seen)
    """
    assert run_python(code, OPENBLAS_NUM_THREADS=1) == "{(100000.0, 3, 1, 0)}"


def test_a_handler_for_ctrl_c_that_was_installed_from_c_stays():
    code = """
        import faulthandler, signal, numpy as np, tensorsmith as ts
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.register(signal.SIGINT)
        ts.accelerate().stop(), ts.transpose(np.ones((2, 2)))
        signal.raise_signal(signal.SIGINT)
        print("went on")
    """
    assert run_python(code) == "went on"
