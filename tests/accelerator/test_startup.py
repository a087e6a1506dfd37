"""The variable TENSORSMITH, and the hook that acts on it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import tensorsmith
import tensorsmith.kernels
from support import RUN, python_in, report_rows, run_python, write_code

IS_PATCHED = """
    import os, scipy.sparse as sp
    print("tocsc" in vars(sp.csr_array), os.environ.get("OPENBLAS_THREAD_TIMEOUT"))
"""


def modules_at_start(value):
    return set(run_python("import sys; print(*sys.modules)", TENSORSMITH=value).split())


def test_the_hook_imports_nothing_that_a_program_could_hide():
    plain = modules_at_start("")
    assert modules_at_start("off") == plain and "tensorsmith" not in plain
    added = {name.partition(".")[0] for name in modules_at_start("on") - plain}
    assert added == {"tensorsmith"}


@pytest.mark.parametrize(
    ("value", "expected"), [("on", "True 16"), (" Wait", "True 16"), ("off", "False None")]
)
def test_the_variable_does_what_the_command_does(monkeypatch, value, expected):
    monkeypatch.delenv("OPENBLAS_THREAD_TIMEOUT", raising=False)
    assert run_python(IS_PATCHED, TENSORSMITH=value) == expected


def test_another_value_is_named_and_the_program_runs(tmp_path):
    script = write_code(tmp_path / "s.py", IS_PATCHED)
    status, output, errors = python_in(tmp_path, script, TENSORSMITH="yes\x1b")
    assert (status, output[:5]) == (0, "False")
    assert errors == "tensorsmith: TENSORSMITH is 'yes\\x1b', expected on, wait, always or off\n"


def test_always_serves_small_calls_beside_an_accelerator_of_the_programs_own():
    code = """
        import scipy.sparse as sp, tensorsmith as ts
        from tensorsmith.accelerator import tally
        ts.accelerate().stop()
        sp.eye_array(3, format="csr").tocsc()
        print(tally.totals().calls[tally.Key("tocsc", tally.SERVED)])
    """
    assert run_python(code, TENSORSMITH="always") == "1"


def test_scipy_is_imported_as_ever_and_even_after_a_search_for_it():
    code = """
        import importlib.util
        importlib.util.find_spec("scipy.sparse")
        import scipy.sparse as sp
        print(type(sp.__loader__).__name__, sp.__spec__.loader is sp.__loader__)
        print("tocsc" in vars(sp.csr_array))
    """
    assert run_python(code, TENSORSMITH="on") == "SourceFileLoader True\nTrue"


@pytest.mark.parametrize("name", ["signal", "token", "gettext"])
def test_the_programs_own_modules_win(tmp_path, name):
    write_code(tmp_path / f"{name}.py", "MINE = 1")
    write_code(tmp_path / "s.py", f"import {name}; print({name}.MINE)")
    assert python_in(tmp_path, *RUN, "s.py") == python_in(tmp_path, "s.py")


@pytest.mark.parametrize(("name", "served"), [("signal", 1), ("resource", 0), ("mmap", 0)])
def test_a_large_call_neither_runs_nor_hides_them(tmp_path, name, served):
    write_code(tmp_path / f"{name}.py", "print('mine')")
    code = f"""
        import numpy as np, scipy.sparse as sp
        from tensorsmith.accelerator import tally
        print((sp.eye_array(100_000, format="csr") @ np.ones(100_000)).sum())
        import {name}
        print(tally.totals().calls[tally.Key("sparse @ vector", tally.SERVED)])
    """
    script = write_code(tmp_path / "s.py", code)
    status, output, errors = python_in(tmp_path, *RUN, "--wait", script)
    assert (status, errors) == (0, "")
    assert output.split()[:-1] == python_in(tmp_path, script)[1].split()[:-1]
    assert int(output.split()[-1]) >= served


SPAWNS = """
    import multiprocessing, sys
    def work():
        import numpy as np, scipy.sparse as sp
        sp.eye_array(100_000, format="csr") @ np.ones(100_000)
    if __name__ == "__main__":
        print(getattr(sys.modules["sitecustomize"], "WHOSE", None), "site_hook" in str(sys.path))
        work()
        worker = multiprocessing.get_context("spawn").Process(target=work)
        worker.start()
        worker.join()
"""


def test_from_a_folder_of_pythonpath_where_no_pth_file_is_read(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = tmp_path / "bare" / ("Scripts" if os.name == "nt" else "bin") / "python"
    for package in tensorsmith, tensorsmith.kernels:
        target = tmp_path.joinpath("target", *package.__name__.split("."))
        # Other tests add and remove files in the kernel cache meanwhile.
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(package.__file__).parent, target, ignore=caches, dirs_exist_ok=True)
    write_code(tmp_path / "target" / "sitecustomize.py", "WHOSE = 'theirs'")
    folders = str(tmp_path / "target"), sysconfig.get_path("platlib")
    done = subprocess.run(
        [python, *RUN, "--wait", "--report", write_code(tmp_path / "s.py", SPAWNS)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "theirs False\n"), done.stderr
    assert report_rows(done.stderr)["sparse @ vector"][0] == 2
