"""The report on a whole program or a cell: what it did not serve, where, and what to change."""

import nbformat
import pytest
from nbclient import NotebookClient

import tensorsmith as ts
from support import RUN, python_in, report_rows, write_code
from tensorsmith.accelerator import tally
from tensorsmith.accelerator.report import report_of

PROGRAM = """\
    import time, fractions, numpy as np, scipy.sparse as sp
    a = sp.random_array((3000, 3000), density=0.02, format="csr", rng=0)
    end = time.perf_counter() + 1.5
    while time.perf_counter() < end:
        fractions.Fraction("1/" + "7" * 4000)  # <b>slow</b>
    for _ in range(300):
        a.tocsc()
    for _ in range(300):
        a.data[-1] += 1; a.tocsc()
"""


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    write_code(folder / "script.py", PROGRAM)
    options = "--wait", "--report", "--output", "run.pb"
    status, _, text = python_in(folder, *RUN, *options, "script.py", COLUMNS=1000)
    assert status == 0, text
    return text, ts.load_profile(folder / "run.pb")


def test_a_cost_in_any_library_is_named_with_the_users_line(reported, tmp_path):
    text, run = reported
    for shown in text, str(run.report()):
        assert " passed, and served calls took " in shown.splitlines()[0]
        row = next(line for line in shown.splitlines() if line.startswith("fractions.Fraction"))
        assert "script.py:5" in row and "<b>slow</b>" in row
    run.save(page := tmp_path / "run.html")
    assert "fractions.Fraction" in page.read_text() and "<b>slow" not in page.read_text()


def test_operations_have_scipys_names_and_the_users_line(reported):
    text, run = reported
    served, row = report_rows(text)["tocsc"]
    assert served == 600 and row.endswith(("script.py:7", "script.py:9"))
    (row,) = (row for row in run.report().rows if row[0] == "tocsc")
    assert row[-1] in ("script.py:7", "script.py:9")


def test_only_an_unchanged_matrix_is_said_to_be_converted_again(reported):
    text, _ = reported
    assert "script.py:7 converted the same matrix" in text
    assert "script.py:9 converted" not in text


def test_time_lost_to_a_cold_cache_is_pointed_out():
    key = tally.Key("tocsc", tally.COMPILING)
    totals = tally.Totals(tally.Counter({key: 3}), tally.Counter({key: 2 * 10**9}))
    assert "3 calls spent 2 s in SciPy meanwhile" in report_of(totals).notes[0]


def test_nothing_is_sampled_unless_a_report_is_asked_for(tmp_path):
    code = "import sys, scipy.sparse; print('tensorsmith.accelerator.sampler' in sys.modules)"
    assert python_in(tmp_path, *RUN, "-c", code)[1] == "False\n"


def test_the_magics_and_the_progress_bar_in_a_kernel(tmp_path):
    sources = (
        "%load_ext tensorsmith\nimport io, time, scipy.sparse as sp, tensorsmith as ts",
        "%%tensorsmith\nb = sp.eye_array(3, format='csr').tocsc()\ntime.sleep(0.5)\nb.nnz",
        "%tensorsmith",
        "%tensorsmith reset\n%tensorsmith",
        "%tensorsmith rest",
        "%%tensorsmith\n1 / 0",
        "from tensorsmith.display import progress\nprogress._PATIENCE_SECONDS = 0\n"
        "_ = ts.read(io.BytesIO(b'0 1'))",
    )
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(
        notebook, allow_errors=True, resources={"metadata": {"path": tmp_path}}
    ).execute()
    _, timed, so_far, afresh, mistyped, failed, read = (cell.outputs for cell in notebook.cells)
    report, value = (output.data["text/plain"] for output in timed)
    assert value == "3" and "In[2]:3" in report and "time.sleep(0.5)" in report
    assert "tocsc" in so_far[0].data["text/html"] and "tocsc" not in afresh[0].data["text/html"]
    assert "'rest', expected reset" in str(mistyped) and failed[-1].ename == "ZeroDivisionError"
    assert [output.output_type for output in read] == ["display_data"]


def test_a_short_call_that_frees_the_gil_does_not_draw_the_samples(tmp_path):
    code = """
        import os, time
        for _ in range(300):
            end = time.thread_time() + 0.003
            while time.thread_time() < end: pass
            os.stat(".")
    """
    script = write_code(tmp_path / "s.py", code)
    headline = python_in(tmp_path, *RUN, "--report", script, COLUMNS=1000)[2].splitlines()[0]
    assert headline.endswith("s.py:5.")


def test_sampling_keeps_no_variable_alive(tmp_path):
    code = """
        import gc, time, weakref
        gc.disable()
        def work():
            held = set()
            time.sleep(0.1)
            return weakref.ref(held)
        reference = work()
        time.sleep(0.2)
        print(reference())
    """
    script = write_code(tmp_path / "s.py", code)
    assert python_in(tmp_path, *RUN, "--report", script)[1] == "None\n"
