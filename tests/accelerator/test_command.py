"""`tensorsmith run`, against the `python` command itself."""

import os
import re
import signal
import subprocess
import sys
import time
import zipfile

import pytest

import tensorsmith as ts
from support import ROOT, RUN, python_in, report_rows, run_command, thorough_only, write_code

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and scripts")
# Without an option the command is replaced by the program. With this one it waits beside it.
both_ways = pytest.mark.parametrize("options", [(), ("--report",)], ids=["replaced", "waiting"])

ABOUT_ITSELF = """
    import __main__, pickle, sys
    def function(): pass
    print(sys.argv, sys.path, __name__, __package__, globals().get("__file__"), dir())
    print(__main__.function is function is pickle.loads(pickle.dumps(function)))
    print(__spec__ and __spec__.name, "numpy" in sys.modules)
"""
LARGE = """
    import numpy as np, scipy.sparse as sp
    a = sp.eye_array(200_000, format="csr")
    print((a @ np.ones(200_000)).sum(), a.tocsc().nnz)
"""


@pytest.mark.parametrize(
    "program",
    ["app/tool.py", "-m app.tool", "-mapp", "app", "app.zip", "link.py", "-- link.py", "pytest"],
)
def test_the_program_sees_what_it_would_under_python(tmp_path, program):
    (tmp_path / "link.py").symlink_to(write_code(tmp_path / "app" / "tool.py", ABOUT_ITSELF))
    write_code(tmp_path / "pytest", ABOUT_ITSELF)  # a file wins over a command of its name
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.write(write_code(tmp_path / "app" / "__main__.py", ABOUT_ITSELF), "__main__.py")
    arguments = *program.split(), "--report", "--", "-m", "--help", ""
    expected = python_in(tmp_path, *arguments)
    assert expected[0] == 0 and python_in(tmp_path, *RUN, *arguments) == expected


@both_ways
@pytest.mark.parametrize(
    "code",
    [
        "def f(): raise ValueError('its own')\nf()",
        "import sys; sys.exit('a message')",
        "raise SystemExit(7)",
        "raise KeyboardInterrupt",
        "import os; os.kill(os.getpid(), 9)",
        "if True",
        "import atexit; atexit.register(print, 'last'); print(input())",
        "import gzip, sys\ndef main():\n"
        " file = gzip.GzipFile('out', 'wb', mtime=0); file.write(b'data'); sys.exit()\nmain()",
    ],
)
def test_it_ends_as_it_would_under_python(tmp_path, options, code):
    (tmp_path / "script.py").write_text(code)

    def outcome(*command):
        (tmp_path / "out").write_bytes(b"")
        status, output, errors = python_in(tmp_path, *command, "script.py", stdin="typed")
        errors = re.split(r"[\d.]+ m?s passed", errors)[0]
        return status, output, errors, (tmp_path / "out").read_bytes()

    assert outcome(*RUN, *options) == outcome()


@pytest.mark.parametrize(
    ("before", "after"),
    [("-O -W error -X utf8 -m", ""), ("-Bum", "-X dev"), ("-I -m", ""), ("-m", "-OO -s")],
)
def test_the_interpreters_options_pass_through(tmp_path, before, after):
    write_code(tmp_path / "s.py", "import sys; print(sys.flags, sys.warnoptions, sys._xoptions)")
    options = [option for option in before.removesuffix("m").split() if option != "-"]
    expected = python_in(tmp_path, *options, *after.split(), "s.py")
    assert python_in(tmp_path, *before.split(), *RUN[1:], *after.split(), "s.py") == expected


COUNTS_SIGNALS = """
    import os, signal, sys, time
    got = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: got.append(number))
    print(os.getpid(), flush=True)
    while signal.SIGTERM not in got:
        time.sleep(0.01)
    print(*got)
    sys.exit(3)
"""


def start_counting(tmp_path, options):
    command = [sys.executable, *RUN, *options, write_code(tmp_path / "s.py", COUNTS_SIGNALS)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, text=True, start_new_session=True, **pipes)
    return process, int(process.stdout.readline())


@on_posix
@both_ways
def test_a_signal_arrives_once_whether_it_is_sent_to_the_command_or_its_group(tmp_path, options):
    process, _ = start_counting(tmp_path, options)
    for send in os.killpg, os.kill, os.killpg:
        send(process.pid, signal.SIGINT)
        time.sleep(0.5)
    process.terminate()
    assert (process.communicate(timeout=60)[0], process.returncode) == ("2 2 2 15\n", 3)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_killing_the_command_kills_the_program(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process, _ = start_counting(tmp_path, ["--report"])
    process.kill()
    assert process.communicate(timeout=60)[0] == ""  # which waits until no process holds the pipe


def test_the_report_and_the_profile_outlast_an_error(tmp_path):
    write_code(tmp_path / "script.py", LARGE + "    import os; os.chdir('..'); 1 / 0")
    options = "--wait", "--report", "--output", "run.pb"
    status, output, errors = python_in(tmp_path, *RUN, *options, "script.py")
    assert (status, output) == (1, "200000.0 200000\n")
    assert errors.index("ZeroDivisionError") < errors.index("tensorsmith served")
    assert "sparse @ vector" in repr(ts.load_profile(tmp_path / "run.pb"))


def test_the_profile_has_the_programs_own_calls_of_ours(tmp_path):
    write_code(tmp_path / "script.py", "import tensorsmith as ts; ts.broadcast_to([1], (2, 3))")
    assert python_in(tmp_path, *RUN, "--output", "run.pb", "script.py") == (0, "", "")
    assert "broadcast_to" in repr(ts.load_profile(tmp_path / "run.pb"))


@on_posix
def test_a_command_is_run_with_every_python_that_it_starts(tmp_path):
    script = write_code(tmp_path / "script.py", LARGE)
    job = f'#!/bin/sh\n"{sys.executable}" "{script}"; "{sys.executable}" "{script}"; exit $1'
    write_code(tmp_path / "job", job).chmod(0o755)
    (tmp_path / "sh").mkdir()  # a folder that Python could not run does not win
    for command in ["./job"], ["job"], ["sh", "job"]:
        status, output, errors = python_in(tmp_path, *RUN, "--wait", "--report", *command, 5)
        assert (status, output) == (5, "200000.0 200000\n" * 2)
        assert report_rows(errors)["sparse @ vector"][0] == 2 and "of 2 processes" in errors


@on_posix
def test_a_command_keeps_the_default_for_a_broken_pipe(tmp_path):
    status, output, errors = python_in(tmp_path, *RUN, "sh", "-c", "yes | head -n 1")
    assert (status, output) == (0, "y\n") and "Broken pipe" not in errors


@pytest.mark.parametrize("program", [("-S", "-c", "exit = 1"), ("git", "--version")])
def test_it_says_so_if_no_python_had_the_hook(tmp_path, program):
    status, _, errors = python_in(tmp_path, *RUN, *program)
    assert status == 0 and "nothing was accelerated" in errors


def test_a_small_program_loads_no_kernel_and_keeps_the_users_settings(tmp_path):
    code = """
        import os, sys, numpy as np, scipy.sparse as sp
        a = sp.random_array((300, 300), density=0.05, format="csr", rng=0)
        a @ a, a @ np.ones((300, 64)), (a + a.T)[::2].sum(0), sp.csr_matrix(a.toarray())
        print("llvmlite" in sys.modules, os.environ["OPENBLAS_THREAD_TIMEOUT"])
    """
    script = write_code(tmp_path / "s.py", code)
    assert python_in(tmp_path, *RUN, script, OPENBLAS_THREAD_TIMEOUT=25) == (0, "False 25\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "is required"),
        (["--fast", "x.py"], "--fast"),
        (["absent.py"], "absent.py: No such file"),
        ([ROOT / "docs"], "has no __main__.py"),
        (["--output", "run.txt", __file__], "suffix must be"),
        (["--output", "absent/run.pb", __file__], "no folder"),
    ],
)
def test_a_wrong_command_line_is_refused_before_anything_runs(capsys, arguments, message):
    status, output, errors = run_command(capsys, "run", *arguments)
    assert (status, output) == (2, "") and message in errors


@thorough_only
def test_a_slice_of_scipys_own_tests(tmp_path):
    """`nox -s scipy` runs them all."""
    names = "matvec matmat sum_dup mean fancy_indexing slicing_2 multiply sort_ind from_array"
    chosen = (
        f"(TestCSR or TestCSCMatrix) and not NonCanonicalMatrix and ({' or '.join(names.split())})"
    )
    suite = "-p", "scipy_suite", "--pyargs", "scipy.sparse.tests.test_base", "-k", chosen
    path = {"PYTHONPATH": str(ROOT / "tests" / "helpers")}
    status, output, _ = python_in(tmp_path, *RUN, "--always", "-m", "pytest", "-q", *suite, **path)
    assert status == 0, output
    assert "tensorsmith served" in output and " passed" in output
