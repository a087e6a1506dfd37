import os
import re

import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import SHARED, cold_cache, needs_shared, run_command, run_python


@needs_shared
def test_the_main_job(capsys, tmp_path):
    path = SHARED / "matrices" / "bcsstk16.mtx.gz"
    status, out, err = run_command(
        capsys, "profile", path, "--threads", 3, "--output", tmp_path / "r.json"
    )
    report = ts.SparseProfiler.load_report(tmp_path / "r.json")
    assert (status, err, report.machine.threads) == (0, "", 3)
    assert "290,378 entries" in out
    assert {record.labels.get("format") for record in report.measurements} >= {"bsr", "symmetric"}
    assert out.index(f"a = ts.read({str(path)!r})") < out.index("Median")
    assert re.search(rf"(Use|In) {report.best_formats[str(path)]}[:,] A @ x", " ".join(out.split()))


def test_without_a_file(capsys):
    status, out, _ = run_command(capsys, "profile", "--columns", 4, "--budget", 0.2)
    assert status == 0
    assert "a generated mesh" in out
    assert "A @ 4 columns" in out


def test_a_matrix_far_too_large_to_be_dense(capsys, tmp_path):
    sp.save_npz(tmp_path / "wide.npz", sp.csr_array(([1.0], ([1], [2**45])), shape=(3, 2**46)))
    status, out, _ = run_command(capsys, "profile", tmp_path / "wide.npz")
    assert status == 0
    assert "Skipped" in out


def test_a_bad_file_does_not_stop_the_others(capsys, tmp_path):
    np.save(tmp_path / "good.npy", np.eye(5))
    np.save(tmp_path / "cube.npy", np.ones((2, 2, 2)))
    status, out, err = run_command(capsys, "profile", tmp_path / "cube.npy", tmp_path / "good.npy")
    assert status == 1
    assert "5 x 5" in out
    assert "cube.npy: the matrix has shape (2, 2, 2)" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["profile", "absent\n.mtx"], r"absent\n.mtx: No such file"),
        (["profile", __file__], "if this is an edge list"),
        (["profile", os.path.dirname(__file__)], "cli: "),
        (["profile", "--columns", "0"], "--columns is 0"),
        (["profile", "--threads", "many"], "'many'"),
        (["profile", "--threads", "0"], "--threads is 0"),
        (["profile", "--output", "r.pdf"], "r.pdf"),
        (["profile", "--output", "absent/r.csv"], "does not exist"),
        (["bake"], "'bake'"),
        ([], "required"),
    ],
)
def test_bad_input_gives_one_line(capsys, arguments, message):
    status, out, err = run_command(capsys, *arguments)
    assert status != 0
    assert out == ""
    assert len(err.splitlines()) == 1
    assert message in err


def test_the_first_profile_shows_progress_and_compiles_nothing_while_it_times(tmp_path):
    code = """
        import contextlib, io, scipy.sparse, sys
        from tensorsmith import cli
        from tensorsmith.kernels.runtime import compiling
        from tensorsmith.advice import runner
        sample = runner._samples_in_turns
        def watched(*arguments):
            before = len(compiling._compiled)
            assert len(compiling._in_progress) == before
            samples = sample(*arguments)
            assert len(compiling._in_progress) == before
            return samples
        runner._samples_in_turns = watched
        scipy.sparse.save_npz(sys.argv[1], scipy.sparse.random_array((40, 50), density=0.1, rng=0))
        shown = io.StringIO()
        with contextlib.redirect_stderr(shown), contextlib.redirect_stdout(io.StringIO()):
            status = cli.main(["profile", sys.argv[1]])
        print(status, shown.getvalue().count("Compiling kernels") > 20)
    """
    settings = cold_cache(tmp_path) | {"TTY_COMPATIBLE": 1, "TERM": "xterm"}
    assert run_python(code, tmp_path / "a.npz", **settings) == "0 True"
