"""The worker processes of a program: they are served, and the report adds them up."""

import os
import re
import sys

import pytest

import tensorsmith as ts
from support import RUN, cold_cache, python_in, report_rows, write_code

WORK = """
    import os, signal, sys
    import numpy as np, scipy.sparse as sp

    def work(_=None):
        for _ in range(70):
            sp.eye_array(3, format="csr") @ np.ones(3)
        return (sp.eye_array(100_000, format="csr") @ np.ones(100_000)).sum()
"""
POOLS = {
    "spawn": """
        import multiprocessing
        with multiprocessing.get_context("spawn").Pool(2) as pool:  # which ends them by SIGTERM
            pool.map(work, range(4))
    """,
    "fork": """
        work()
        for end in os._exit, lambda _: os.kill(os.getpid(), signal.SIGKILL), sys.exit:
            if not os.fork():
                work()
                end(0)
            os.wait()
    """,
    "joblib": """
        import joblib
        joblib.Parallel(2)(joblib.delayed(work)() for _ in range(4))
    """,
    "distributed": """
        from distributed import Client
        with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
            client.gather(client.map(work, range(4)))
    """,
    "nbclient": """
        import nbclient, nbformat
        cell = nbformat.v4.new_code_cell("from script import work; [work() for _ in range(4)]")
        nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    """,
}


@pytest.mark.parametrize("pool", POOLS)
def test_the_workers_are_served_and_added_up(tmp_path, pool):
    if pool == "fork" and not hasattr(os, "fork"):
        pytest.skip("needs fork")
    if pool not in ("spawn", "fork"):
        pytest.importorskip(pool)
    write_code(tmp_path / "script.py", f"{WORK}\n    if __name__ == '__main__':{POOLS[pool]}")
    output = ("--output", "run.pb") if pool in ("spawn", "fork") else ()
    status, _, errors = python_in(tmp_path, *RUN, "--wait", "--report", *output, "script.py")
    assert status == 0, errors
    served, row = report_rows(errors)["sparse @ vector"]
    assert served == 4 and "too small to gain (280)" in row
    if output:
        profile = ts.load_profile(tmp_path / "run.pb")._profile
        assert [op.calls for op in profile.ops if op.name == "sparse @ vector"] == [4]
        assert sum(len(line.spans) for line in profile.timelines) >= 4


def test_so_are_those_of_pytest_xdist(tmp_path):
    pytest.importorskip("xdist")
    write_code(tmp_path / "test_it.py", f"{WORK}\n    test_1 = test_2 = lambda: work() and None")
    status, _, errors = python_in(tmp_path, *RUN, "--wait", "--report", "-m", "pytest", "-n2")
    assert status == 0 and report_rows(errors)["sparse @ vector"][0] == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize(("variable", "expected"), [("", "0"), ("2", "1")])
def test_a_worker_of_a_pool_starts_threads_only_if_told_to(tmp_path, variable, expected):
    code = f"""{WORK}
    def threads_started(_):
        before = len(os.listdir("/proc/self/task"))
        work()
        return len(os.listdir("/proc/self/task")) - before

    import multiprocessing
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map(threads_started, [0]))
    """
    settings = {"NUMBA_NUM_THREADS": variable, "OMP_NUM_THREADS": ""}
    script = write_code(tmp_path / "s.py", code)
    assert python_in(tmp_path, *RUN, "--wait", script, **settings)[1].strip() == expected


NOTES_COMPILERS = """
    import os, sys
    def note(event, arguments):
        if event == "import" and arguments[0] == "numba":
            with open(os.environ["LOG"], "a") as log:
                print("compiler", "TENSORSMITH" in os.environ, file=log)
    sys.addaudithook(note)
"""


@pytest.mark.parametrize("mode", [(), ("--wait",)], ids=["on", "wait"])
def test_workers_do_not_each_compile_the_same_kernel(tmp_path, mode):
    code = f"""{WORK}
    def until_served(barrier):
        import time
        from tensorsmith.accelerator import tally
        barrier.wait()
        while not tally.totals().calls[tally.Key("sparse @ vector", tally.SERVED)]:
            work()
            time.sleep(0.1)

    if __name__ == "__main__":
        import multiprocessing
        context = multiprocessing.get_context("spawn")
        barrier = context.Barrier(3)
        workers = [context.Process(target=until_served, args=[barrier]) for _ in range(3)]
        [worker.start() for worker in workers], [worker.join() for worker in workers]
    """
    write_code(tmp_path / "site" / "sitecustomize.py", NOTES_COMPILERS)
    settings = cold_cache(tmp_path) | {"PYTHONPATH": tmp_path / "site", "LOG": tmp_path / "log"}
    script = write_code(tmp_path / "s.py", code)
    status, _, errors = python_in(tmp_path, *RUN, *mode, "--report", script, **settings)
    assert status == 0 and re.search("served [3-9] calls", errors)
    assert (tmp_path / "log").read_text() == "compiler False\n"
