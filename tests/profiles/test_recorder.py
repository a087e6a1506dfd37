import inspect
import json
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from pages import tree_rows

import tensorsmith as ts
from tensorsmith.core import events
from tensorsmith.profiles.messages.saved import VERSION_METRIC
from tensorsmith.profiles.model import Host
from tensorsmith.profiles.recording import totals
from tensorsmith.profiles.recording.operands import Kind
from tensorsmith.profiles.run import Run
from tensorsmith.schemas import (
    DecodeError,
    HloComputationInfo,
    HloExecutionProfileData,
    HloProfilePrinterData,
    XSpace,
)
from tensorsmith.schemas.generated import Recording, SavedProfile

A, X = sp.eye_array(100, format="csr"), np.ones(100)
HOSTILE = '<script>alert("x")</script>\x1b[2J\udc80'
VERSION_1 = Path(__file__).with_name("profile_version_1.pb")


def instructions(run):
    infos = run.printer_data.computation_infos
    return [(each.name, info) for each in infos for info in each.instruction_infos]


def recorded_run(name="solve"):
    with ts.profile() as run:
        ts.pack(np.ones((100, 3), "f4"), "f32[100,3]{1,0:T(8,128)}")
        with run.scope(name):
            for _ in range(3):
                ts.matmul(A, X)
            with run.scope("inner"):
                ts.transpose(ts.Tensor(np.ones((2, 3)), data_format="NC", alignment=4))
    return run


def test_calls_become_instructions_in_computations():
    run = recorded_run()
    data, counters = run.printer_data, run.counters
    found = [(scope, info.category) for scope, info in instructions(run)]
    assert found == [("solve/inner", "transpose"), ("solve", "matmul"), ("main", "pack")]
    assert data.entry_computation == "main" and data.profile_counters_size == len(counters) == 7
    _, product = instructions(run)[1]
    assert (
        product.short_name
        == "%matmul.3 = f64[100]{0} custom-call(f64[100,100]{1,0} /*csr*/, f64[100]{0})"
    )
    assert (product.flop_count, product.bytes_accessed) == (3 * 200, 3 * (1200 + 404 + 1600))
    assert (
        0 < product.optimal_seconds < counters[3] / 1e9 and counters[3] < counters[2] < counters[4]
    )

    root = run.op_profile.by_category
    groups = {node.name: node for node in root.children}
    assert groups["matmul"].metrics.occurrences == 3
    assert root.metrics.raw_time == pytest.approx(1000 * sum(counters[1:6:2]))
    assert groups["transpose"].children[0].xla.layout.dimensions[0].alignment == 4
    assert {node.name for node in run.op_profile.by_program.children} == {
        "main",
        "solve",
        "solve/inner",
    }


def test_every_public_operation_is_recorded_once(tmp_path):
    x, op = np.ones((1, 1, 4, 4)), ts.tune(A, format="csr")
    np.save(tmp_path / "x.npy", x[0, 0])
    tiles, planned = ts.to_tiles(x, (1, 1, 2, 2)), ts.MultiBroadcastTo((2, 100)).codegen(X)
    calls = [
        ("read", 0, 128, lambda: ts.read(tmp_path / "x.npy")),
        ("to_sparse", 0, 128 + 212, lambda: ts.to_sparse(x[0, 0])),
        ("convert", 0, 2 * 1604, lambda: ts.convert(A, format="csc")),
        ("convert", 0, 0, lambda: ts.convert(sp.coo_array((2**40, 2**40)), "coo")),
        ("matmul", 200, 3 * 1604, lambda: ts.matmul(A, A)),
        ("matmul", 600, 1604 + 4800, lambda: ts.matmul(np.ones((3, 100)), A)),
        ("matmul", 200, None, lambda: op @ X),
        ("matmul", 600, None, lambda: np.ones((3, 100)) @ op),
        ("matmul", 600, None, lambda: ts.matmul(np.ones((100, 3)), np.ones((3, 100)), mask=A)),
        ("tune", -1, None, lambda: ts.tune(A, format="csr")),
        ("update", 0, None, lambda: op.update(X)),
        ("transpose", 0, 256, lambda: ts.transpose(x.astype("M8[s]"))),
        ("concat", 0, 512, lambda: ts.concat(iter([x, x]), 0)),
        ("copy_region", 0, 48, lambda: ts.copy_region(X.copy(), X, [0], [0], ts.TensorShape(3))),
        ("copy_data", 0, 48, lambda: ts.copy_data(X.copy(), X, [0], [0], count=3)),
        ("copy_raw", 0, 48, lambda: ts.copy_raw(ts.Tensor(X), X[::2], 0, 0, 3)),
        ("to_tiles", 0, 0, lambda: ts.to_tiles(x, (1, 1, 2, 2))),
        ("to_tiles_per_batch", 0, 256, lambda: ts.to_tiles_per_batch(x, (1, 3))),
        ("untile", 0, 256, tiles.untile),
        ("flatten_tiles", 0, 256, lambda: ts.flatten_tiles(tiles, X.copy())),
        ("map_tiles", -1, 256, lambda: ts.map_tiles(lambda t: ts.concat([t]), x, 2)),
        ("unfold", 0, 128 + 288, lambda: ts.unfold(x, 2)),
        ("fold", 36, 128 + 288, lambda: ts.fold(np.ones((4, 9)), (4, 4), 2)),
        ("broadcast_to", 0, 2400, lambda: ts.MultiBroadcastTo((2, 100))(X)),
        ("broadcast_to", 0, 2400, lambda: planned(X)),
        ("expand", 0, 2400, lambda: ts.expand(X, (2, 1))),
        ("broadcast_arrays", 0, 2408, lambda: ts.broadcast_arrays(X, 1)),
        ("unpack", 0, 7, lambda: ts.unpack(bytes(4), "u8[3]{0:T(2)}")),
    ]
    for name, flops, nbytes, call in calls:
        with ts.profile() as run:
            call()
        ((_, info),) = instructions(run)
        assert (info.category, info.flop_count) == (name, flops)
        assert info.bytes_accessed == nbytes or (nbytes is None and info.bytes_accessed > 800)


def test_threads_have_their_own_scopes_and_timelines(tmp_path):
    def work(number):
        together.wait()
        with run.scope(f"job {number}"):
            for _ in range(200):
                ts.matmul(A, X)

    together = threading.Barrier(4)
    with ts.profile() as run, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted((scope, info.flop_count) for scope, info in instructions(run)) == [
        (f"job {number}", 200 * 200) for number in range(4)
    ]
    run.save(tmp_path / "t.json")
    spans = [
        each
        for each in json.loads((tmp_path / "t.json").read_text())["traceEvents"]
        if each["ph"] == "X"
    ]
    for thread in range(1, 5):
        scope, *calls = (span for span in spans if span["tid"] == thread)
        edges = [edge for span in calls for edge in (span["ts"], span["ts"] + span["dur"])]
        assert len(calls) == 200 and edges == sorted(edges)
        assert scope["ts"] <= edges[0] and edges[-1] <= scope["ts"] + scope["dur"]


def test_memory_is_bounded_and_the_totals_stay_whole():
    limits = {"MAX_INSTRUCTIONS": 20, "MAX_SCOPES": 5, "MAX_SPANS": 30}
    with mock.patch.multiple(totals, **limits), ts.profile() as run:
        for size in range(1, 301):
            with run.scope(str(size)):
                ts.transpose(np.ones(size, "u1"))
    assert len(instructions(run)) == 21 and len(run.printer_data.computation_infos) == 7
    assert sum(info.bytes_accessed for _, info in instructions(run)) == 300 * 301
    assert "leaves out the last 570" in str(run.report())


def test_nothing_is_recorded_outside_the_block_or_after_an_error():
    with pytest.raises(ValueError, match="shapes"), ts.profile() as outer:
        with ts.profile() as inner, inner.scope("main"):
            ts.matmul(A, X)
        assert len(instructions(outer)) == 1
        ts.transpose(X)
        ts.matmul(A, X[1:])
    ts.matmul(A, X)
    assert [info.category for _, info in instructions(outer)] == ["matmul", "transpose"]
    assert [each.name for each in inner.printer_data.computation_infos] == ["main", "main_"]
    assert not events.listeners and events.outermost()
    for misuse in outer.__enter__, outer.scope("late").__enter__, ts.profile().report:
        with pytest.raises(ValueError, match="profile"):
            misuse()


def test_a_saved_run_opens_whole_and_names_stay_text(tmp_path):
    run = recorded_run(HOSTILE)
    run.save(tmp_path / "r.pb")
    plain = HloExecutionProfileData.decode((tmp_path / "r.pb").read_bytes())
    assert (plain.printer_data, plain.profile_counters) == (run.printer_data, run.counters)
    for loaded in ts.load_profile(tmp_path / "r.pb"), pickle.loads(pickle.dumps(run)):
        assert (loaded.printer_data, loaded.op_profile) == (run.printer_data, run.op_profile)
        for suffix in ".pb", ".xplane.pb", ".json", ".html":
            run.save(tmp_path / f"a{suffix}")
            loaded.save(tmp_path / f"b{suffix}")
            assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()

    page = (tmp_path / "a.html").read_text()
    assert "<circle" in page and "f32[100,3]{1,0:T(8,128)}" in page.split("<h2>Padding")[1]
    assert "<script" not in page + run._repr_html_() and "\x1b" not in str(run)
    (plane,) = XSpace.decode((tmp_path / "a.xplane.pb").read_bytes()).planes
    assert plane.name == "/host:CPU" and all(
        key == each.id for key, each in plane.event_metadata.items()
    )
    assert [plane.event_metadata[each.metadata_id].name for each in plane.lines[0].events].count(
        "matmul"
    ) == 3
    with pytest.raises(ValueError, match="suffix"):
        run.save(tmp_path / "r.txt")


def test_an_empty_run_saves(tmp_path):
    with ts.profile() as run:
        pass
    for suffix in ".xplane.pb", ".json", ".html", ".pb":
        run.save(tmp_path / f"r{suffix}")
    assert ts.load_profile(tmp_path / "r.pb").report().title.startswith("0 ops")
    advice = (
        "Calls to SciPy are recorded when the accelerator serves them: turn it on with "
        "ts.accelerate(), or run the script with `tensorsmith run`."
    )
    for text in str(run.report()), (tmp_path / "r.html").read_text():
        assert "No call was recorded." in text and advice in text
    assert "No call" not in str(ts.load_profile(VERSION_1).report())


def test_on_the_page_a_scope_holds_its_children_and_the_time_that_passed(tmp_path):
    whole, ms = totals.CallTotals(), 10**6
    for path, name, own, passed in (("a", "b"), "inner", 500, 600), (("a",), "outer", 100, 1900):
        whole.add_calls(path, Kind(name), ("", 0), totals.Figures(1, own * ms, 1000, 800))
        whole.add_scope(path, passed * ms)
    run = Run(whole.profile(Host("", 1, 1e9, 1e9), 1, 2000 * ms))
    run.save(page := tmp_path / "r.html")
    found = [(depth, name, row["Time"], row["Share"]) for depth, name, row in tree_rows(page)]
    assert found == [
        (0, "Total", "2 s", "100.0%"),
        (1, "a", "1.9 s", "95.0%"),
        (2, "(not recorded)", "1.2 s", "60.0%"),
        (2, "b", "600 ms", "30.0%"),
        (3, "inner", "500 ms", "25.0%"),
        (3, "(not recorded)", "100 ms", "5.0%"),
        (2, "outer", "100 ms", "5.0%"),
        (1, "(not recorded)", "100 ms", "5.0%"),
    ]
    assert "1.3 s not recorded" in page.read_text()
    assert "2 s passed. Not recorded, since it was in no call: 1.4 s." in run.report().notes


def test_a_row_has_the_users_line():
    with ts.profile() as run:
        line = inspect.currentframe().f_lineno + 1
        ts.matmul(A, X)
    assert run.report().rows[0][-1].endswith(f"test_recorder.py:{line}")


def test_an_empty_profile_knows_that_the_accelerator_was_on():
    with ts.accelerate(), ts.profile() as inside:
        A @ X
    with ts.profile() as around, ts.accelerate():
        A @ X
    for run in inside, around:
        assert "The accelerator was on, but served none" in str(run.report())


def test_a_matrix_is_sent_to_the_call_that_profiles_one():
    with pytest.raises(TypeError, match="profile_format_comparison"):
        ts.profile(A)


def test_a_damaged_shape_is_refused_with_the_files_name(tmp_path):
    (path := tmp_path / "r.pb").write_bytes(
        VERSION_1.read_bytes().replace(b"f64[100]", b"f64[1x0]")
    )
    with pytest.raises(DecodeError, match=r"r\.pb: the profile has a damaged shape"):
        ts.load_profile(path)


def test_a_file_of_version_1_opens():
    run = ts.load_profile(VERSION_1)
    assert [(scope, info.flop_count) for scope, info in instructions(run)] == [
        ("solve/inner", 0),
        ("solve", 600),
        ("main", 0),
    ]
    assert run.op_profile.by_program.metrics.occurrences == 5


def test_a_saved_run_that_starts_as_json_does_opens(tmp_path):
    def saved(first, second):
        infos = [HloComputationInfo("a" * first), HloComputationInfo("b" * second)]
        data = HloProfilePrinterData(infos, 1, {VERSION_METRIC: 0})
        return SavedProfile(data, [1], Recording()).encode()

    (path := tmp_path / "r.pb").write_bytes(saved(32, 49))
    assert path.read_bytes().startswith(b'\n{\n"')
    assert len(ts.load_profile(path).printer_data.computation_infos) == 2


def test_cut_foreign_and_newer_files_are_refused(tmp_path):
    data, path = VERSION_1.read_bytes(), tmp_path / "r.pb"
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=re.escape(str(path))):
            ts.load_profile(path)
    newer = HloExecutionProfileData.decode(data)
    newer.profile_counters[-1] = 3
    path.write_bytes(newer.encode())
    with pytest.raises(ValueError, match="version is 3"):
        ts.load_profile(path)
    path.write_bytes(data[:-1])
    with pytest.raises(DecodeError):
        ts.load_profile(path)


def test_a_profiler_report_exports_the_same_messages(tmp_path):
    report = ts.SparseProfiler.load_report(VERSION_1.with_name("report_version_1.json"))
    timed = [record for record in report.measurements if record.samples]
    assert [info.category for _, info in instructions(report)] == [each.operation for each in timed]
    assert report.counters[1] == round(1e9 * np.median(timed[0].samples))
    report.save(tmp_path / "r.pb")
    loaded = ts.load_profile(tmp_path / "r.pb")
    assert (loaded.printer_data, loaded.op_profile) == (report.printer_data, report.op_profile)
    loaded.save(tmp_path / "r.html")
