import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import SHARED, needs_shared, run_command, run_python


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
    assert out.splitlines()[-1] == f"op = ts.tune(ts.read({str(path)!r}), columns=(1, 32))"
    assert f"Use {report.best_formats[str(path)]}:" in out


def test_without_a_file(capsys):
    status, out, _ = run_command(capsys, "profile", "--columns", 4)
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
        (["profile", __file__], "test_commands.py: expected"),
        (["profile", "."], ".: "),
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


def test_after_warmup_common_calls_compile_nothing(capsys):
    assert run_command(capsys, "warmup")[0] == 0
    code = """
        import sys, numpy as np, tensorsmith as ts
        a = ts.to_sparse(np.eye(300, dtype="float32"))
        ts.matmul(a, np.ones((300, 7), "float32")), ts.matmul(np.ones(300), a), ts.matmul(a.T, a)
        print("numba.np.linalg" in sys.modules)
    """
    assert run_python(code) == "False"
