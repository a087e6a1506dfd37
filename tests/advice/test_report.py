import csv
import json
import math
import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts

HOSTILE = '=1+1 <script>"x"</script> [bold]$\\frac$ \x1b[2J'
STORED = Path(__file__).parents[1] / "profiles" / "report_version_1.json"


@pytest.fixture(scope="module")
def report():
    profiler = ts.SparseProfiler(ts.BenchmarkConfig(measured_iterations=2))
    profiler.profile_format_comparison(sp.eye_array(200, format="csr"), name=HOSTILE)
    profiler.measurements[0].add_metric("unbounded", math.inf)
    profiler.measurements.append(ts.PerformanceMeasurement("mine", duration=0.5))
    return profiler.report()


def test_json_loads_whole(report, tmp_path):
    report.save(tmp_path / "r.json")
    assert ts.SparseProfiler.load_report(tmp_path / "r.json") == report
    assert json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)["version"] == 2


def test_a_stored_report_still_opens_and_advises_from_its_own_figures():
    report = ts.SparseProfiler.load_report(STORED)
    assert report.best_formats == {"example": "csc"}
    assert report.matrices[0].pattern == [[1, 0], [0, 1]]
    assert report.measurements[0].samples == [0.004]
    text = " ".join(str(report).split())
    assert "In csc, A @ x takes 2 ms (3.0x SciPy's best)." in text
    assert "Skipped A @ A (csr): too large." in text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version is 3"),
        ("tensorsmith.report", "other", "not a tensorsmith report"),
        ('"threads": 2', '"threads": "2"', r"machine\.threads"),
        ('"machine"', '"computer"', "incomplete"),
        ("{", "", "not a report saved as JSON"),
        ("{", "[" * 100_000, "not a report saved as JSON"),
    ],
    ids=range(6),
)
def test_bad_json_is_refused(tmp_path, old, new, message):
    (tmp_path / "r.json").write_text(STORED.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=rf"r\.json: .*{message}"):
        ts.SparseProfiler.load_report(tmp_path / "r.json")


def test_csv_has_every_record_and_no_formula(report, tmp_path):
    report.save(str(tmp_path / "r.CSV"))
    with (tmp_path / "r.CSV").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if not row["skipped"]]
    assert [row["operation"] for row in rows] == [
        record.operation for record in report.measurements
    ]
    assert float(rows[0]["duration_ms"]) == 1e3 * report.measurements[0].duration
    assert rows[0]["matrix"].startswith("'=1+1")


def test_html_is_self_contained_and_escaped(report, tmp_path):
    report.save(tmp_path / "r.html")
    for page in ((tmp_path / "r.html").read_text(), report._repr_html_()):
        assert "&lt;script&gt;" in page
        assert "<svg" in page
        assert not any(word in page for word in ("<script", "http", "src=", "href="))


def test_terminal_text_stays_text(report):
    assert "[bold]" in str(report)
    assert "\\x1b[2J" in str(report)
    assert "\x1b" not in str(report)


def test_plot(report):
    matplotlib.use("Agg")
    ax = report.plot()
    ax.figure.canvas.draw()
    assert ax.containers[0][-1].get_width() == 0.5


def test_the_picture_counts_every_entry(report):
    pattern = np.array(report.matrices[0].pattern)
    assert pattern.sum() == pattern.trace() == 200


def test_a_failed_save_leaves_the_old_file(report, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.json").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"r\.json"):
        report.save(tmp_path / "r.json")
    with pytest.raises(ValueError, match=r"\.json, \.csv, \.html"):
        report.save(tmp_path / "r.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
