"""Other programs' traces. `tools/record_trace_fixture.py` has the model of the JAX run."""

import gzip
import json
import pickle
import shutil
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import tags_in, tree_rows

import parsers
import tensorsmith as ts
from support import peak_bytes, run_command
from tensorsmith.hlo.proto import read_proto
from tensorsmith.profiles.reading import content
from tensorsmith.profiles.showing import page
from tensorsmith.schemas import (
    DecodeError,
    XEvent,
    XEventMetadata,
    XLine,
    XPlane,
    XSpace,
    XStat,
    XStatMetadata,
)
from tensorsmith.schemas import generated as hlo

JAX_RUN = Path(__file__).with_name("jax_run.xplane.pb")
DATA = JAX_RUN.read_bytes()
HOSTILE = '<script>alert("x")</script>\x1b[2J'


def rows(run):
    report = run.report()
    return {row[0]: dict(zip(report.headers, row, strict=True)) for row in report.rows}


def leaves(run):
    programs = run.op_profile.by_program.children
    return {leaf.name: leaf for program in programs for leaf in program.children}


def nanoseconds(run):
    return {name: round(leaf.metrics.raw_time / 1000) for name, leaf in leaves(run).items()}


@pytest.fixture
def load(tmp_path):
    def loaded(data):
        (path := tmp_path / "trace").write_bytes(
            data if isinstance(data, bytes) else json.dumps(data).encode()
        )
        return ts.load_profile(path)

    return loaded


def test_a_jax_run_is_joined_to_its_modules():
    run = ts.load_profile(JAX_RUN)
    product, convolution = leaves(run)["ynn_fusion"], leaves(run)["convolution"]
    assert (product.metrics.occurrences, product.metrics.raw_flops) == (6, 6 * 2 * 64 * 128 * 128)
    assert product.metrics.raw_bytes_accessed_array[0] == 6 * 4 * (2 * 64 * 128 + 128 * 128)
    assert (product.xla.op, product.xla.category) == ("fusion", "custom fusion")
    assert (product.xla.source_info.file_name, product.xla.source_info.line_number) == (
        "model.py",
        7,
    )
    assert product.xla.provenance.endswith("dot_general")
    assert [each.size for each in product.xla.layout.dimensions] == [128, 64]
    assert convolution.metrics.raw_flops == 2 * 2 * 8 * 16 * 3 * (3 * 64 - 2) ** 2
    # A sort has an event for its operand's copy too, and a loop's flops are in its body's ops.
    assert leaves(run)["sort.0"].metrics.occurrences == 2
    assert leaves(run)["while.5"].metrics.raw_flops == 0

    row, seconds = rows(run)["ynn_fusion"], product.metrics.raw_time / 1e12
    assert (row["Program"], row["Shape"]) == ("jit_rnn/while.5", "f32[64,128]{1,0}")
    assert (row["Flops"], row["Padding"], row["Source"]) == ("12.6 M", "0 bytes", "model.py:7")
    assert row["GFLOP/s"] == f"{product.metrics.raw_flops / seconds / 1e9:.2f}"
    assert rows(run)["transpose_copy_fusion"]["Source"] == "model.py:3 (nearby)"
    assert "Total: 71.4 M flops at" in str(run.report())


def test_counters_are_the_lengths_of_the_events():
    run, host = ts.load_profile(JAX_RUN), XSpace.decode(DATA).planes[1]

    def length(name):
        events = (event for line in host.lines for event in line.events)
        named = (each for each in events if host.event_metadata[each.metadata_id].name == name)
        return pytest.approx(sum(each.duration_ps for each in named) / 1000, abs=5)

    scopes = {each.name: each for each in run.printer_data.computation_infos}
    (info,) = (
        each for each in scopes["jit_cnn"].instruction_infos if each.category == "convolution"
    )
    pool = {op.name: op.pool_nanoseconds for op in run._profile.ops}
    assert run.counters[info.profile_index] - pool["convolution"] == length("convolution")
    in_loop = sum(op.pool_nanoseconds for op in run._profile.ops if op.group == "jit_rnn/while.5")
    assert run.counters[scopes["jit_rnn/while.5"].profile_index] - in_loop == length("while.5")
    assert run.printer_data.profile_counters_size == len(run.counters)


def test_a_jax_run_saves_and_pickles(tmp_path):
    run = ts.load_profile(JAX_RUN)
    for suffix in ".pb", ".xplane.pb", ".json":
        run.save(path := tmp_path / f"r{suffix}")
        assert nanoseconds(ts.load_profile(path)) == pytest.approx(nanoseconds(run), abs=20)
    for again in ts.load_profile(tmp_path / "r.pb"), pickle.loads(pickle.dumps(run)):
        assert str(again.report()) == str(run.report())


def test_the_page_of_a_jax_run(capsys, tmp_path):
    run_command(capsys, "report", JAX_RUN, "--output", path := tmp_path / "r.html")
    tree = [(depth, name) for depth, name, _ in tree_rows(path)]
    at = tree.index((1, "jit_rnn"))
    assert tree[:2] == [(0, "Total"), (1, "jit_cnn")]
    assert tree[at + 1 : at + 3] == [(2, "while.5"), (3, "ynn_fusion")]
    assert tree_rows(path)[0][2]["Flops"] == "71.4 M"
    roofline = path.read_text().split("<svg")[1]
    assert ">convolution</text>" in roofline and "model.py:3</text>" in roofline


def test_a_log_folder_gives_its_latest_run_with_all_hosts(tmp_path):
    runs = tmp_path / "logs" / "plugins" / "profile"
    for name in "2025_01_01/a", "2025_01_02/a", "2025_01_02/b":
        (runs / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(JAX_RUN, runs / f"{name}.xplane.pb")
    (runs / "2025_01_02" / "a.trace.json.gz").write_bytes(b"a copy, which is not read")
    for folder in runs / "2025_01_02", runs, *runs.parents[:3]:
        assert rows(ts.load_profile(folder))["convolution"]["Calls"] == "4"
    assert "This is 2025_01_02, the latest of 2 runs." in ts.load_profile(runs).report().notes
    (runs / "2025_01_02" / "b.xplane.pb").write_bytes(DATA[:-9])
    with pytest.raises(DecodeError, match=r"b\.xplane\.pb: the trace is cut short"):
        ts.load_profile(runs)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="empty: the folder holds no trace"):
        ts.load_profile(tmp_path / "empty")


def plane(name, lines):
    """`lines` has for each name its events: a name, microseconds of start and length, and stats."""
    result = XPlane(name=name)

    def stat(key, value):
        known = {each.name: number for number, each in result.stat_metadata.items()}
        number = known.get(key, len(known) + 1)
        result.stat_metadata[number] = XStatMetadata(number, key)
        kind = {str: "str_value", bytes: "bytes_value", int: "int64_value"}[type(value)]
        return XStat(number, **{kind: value})

    for title, events in lines.items():
        result.lines.append(line := XLine(name=title))
        for label, start, length, stats in events:
            number, own = len(result.event_metadata) + 1, [stat(*pair) for pair in stats.items()]
            is_shared = "Hlo Proto" in stats or title == "XLA Ops"
            result.event_metadata[number] = XEventMetadata(number, label, stats=own * is_shared)
            line.events += [
                XEvent(
                    number, start * 10**6, duration_ps=length * 10**6, stats=own * (not is_shared)
                )
            ] * bool(length)
    return result


def module(size=100, element_type=11):
    """Of `negate.1`, a custom call and a fusion, on a tiled vector."""
    shape = hlo.ShapeProto(
        element_type, [size], layout=hlo.LayoutProto([0], [hlo.TileProto([128])])
    )

    def computation(number, *steps):
        steps = [("p", "parameter", []), *steps]
        instructions = [
            hlo.HloInstructionProto(
                name, opcode, shape, id=k, operand_ids=[k - 1][:k], called_computation_ids=callees
            )
            for k, (name, opcode, callees) in enumerate(steps)
        ]
        return hlo.HloComputationProto(f"c{number}", instructions, number, len(steps) - 1)

    steps = ("negate.1", "negate", []), ("mine", "custom-call", []), ("loop.2", "fusion", [1])
    computations = [computation(1, ("inner", "abs", [])), computation(2, *steps)]
    return hlo.HloProto(hlo.HloModuleProto("jit_f", computations, 2)).encode()


def trace(modules, *planes):
    listed = [(f"jit_f({number})", 0, 0, {"Hlo Proto": each}) for number, each in modules.items()]
    return XSpace([plane("/host:metadata", {"": listed}), *planes]).encode()


def op(name, program=1, **more):
    return {"hlo_op": name, "hlo_module": "jit_f", "program_id": program, **more}


def test_two_programs_of_one_name_stay_apart(load):
    events = [("negate.1", 10 * k, 5, op("negate.1", k)) for k in (1, 2, 3)]
    run = load(trace({1: module(100), 2: module(7)}, plane("/host:CPU", {"main": events})))
    found = {each.name: each.metrics.raw_flops for each in run.op_profile.by_program.children}
    assert found == {"jit_f(1)": 100, "jit_f(2)": 7, "jit_f(3)": 0}
    assert "Some ops are in no module" in str(run.report())


def test_work_that_goes_on_in_the_thread_pool(load, tmp_path):
    lines = {
        "main": [("negate.1", 0, 1, op("negate.1", _p=7))],
        "pool": [("loop.2", 100, 20, op("loop.2", _p=8)), ("end: negate.1", 121, 1, {"_c": 7})],
    }
    run = load(trace({1: module()}, plane("/host:CPU", lines)))
    first, second = rows(run).values()
    run.save(tmp_path / "r.pb")
    stored = ts.load_profile(JAX_RUN.with_name("trace_version_1.pb"))
    for each in run, ts.load_profile(tmp_path / "r.pb"), stored:
        assert nanoseconds(each) == {"negate.1": 100_000, "loop.2": 20_000}
        assert each.counters == [120_000, 100_000, 20_000, 2]
    assert [first[key] for key in ("Time", "In pool", "Share")] == ["100 us", "99 us", "83.3%"]
    assert (first["GB/s"], second["In pool"]) == ("0.01", "")


def test_a_gpus_op_is_counted_once(load):
    kernels = [
        *((name, 10 * k, 2, op("while.3::negate.1")) for k, name in enumerate(["a", "b", "b"] * 2)),
        ("loop_2", 70, 4, op("command_buffer")),
        ("MemcpyH2D", 80, 3, {}),
    ]
    device = {"Stream #7": kernels, "XLA Ops": [("negate.1", 0, 60, {"program_id": 1})]}
    host = plane("/host:CPU", {"launches": [("negate.1", 0, 9, op("negate.1"))]})
    run = load(trace({1: module()}, host, plane("/device:GPU:0", device)))
    assert nanoseconds(run) == {"negate.1": 12_000, "loop.2": 4000, "MemcpyH2D": 3000}
    assert (rows(run)["negate.1"]["Calls"], rows(run)["negate.1"]["Flops"]) == ("2", "200")
    assert run.op_profile.device_type == "GPU"


def test_a_tpus_ops_have_padding_and_the_costs_of_its_own_kernels(load, tmp_path):
    stats = {"program_id": -5, "flops": 4000}
    events = [("%negate.1 = f32[100] ...", 0, 5, stats), ("%mine = f32[100] ...", 9, 5, stats)]
    device = {"XLA Ops": events, "XLA Modules": [("jit_f", 0, 20, {})]}
    run = load(trace({2**64 - 5: module()}, plane("/device:TPU:0", device)))
    found = {name: (row["Flops"], row["Bytes"], row["Padding"]) for name, row in rows(run).items()}
    assert found == {"negate.1": ("100", "1.0 kB", "112 bytes"), "mine": ("4 k", "?", "112 bytes")}
    run.save(path := tmp_path / "r.html")
    assert "224 bytes is padding" in path.read_text()
    assert "flops at" in str(run.report()) and "at least 1.0 kB" in str(run.report())


def test_a_module_that_cannot_be_read(load):
    host = plane("/host:CPU", {"main": [("negate.1", 0, 5, op("negate.1"))]})
    with pytest.raises(DecodeError, match="the module 'jit_f' is damaged"):
        load(trace({1: module()[:-3]}, host))
    run = load(trace({1: module(element_type=99)}, host))
    assert "element type 99" in str(run.report()) and nanoseconds(run) == {"negate.1": 5000}


OPCODES = """
    fusion while call conditional sort reduce map scatter async-start custom-call
    parameter tuple get-tuple-element dot gather dynamic-update-slice bitcast add"""
SHAPES = [hlo.ShapeProto(11), hlo.ShapeProto(11, [3, 2]), hlo.ShapeProto(13)]


@given(st.data())
def test_an_instruction_may_have_any_operands_and_callees(data):
    def earlier(count):
        return data.draw(st.lists(st.sampled_from(range(count)), max_size=3)) if count else []

    def instruction(number, k):
        opcode, shape = (data.draw(st.sampled_from(each)) for each in (OPCODES.split(), SHAPES))
        links = {"operand_ids": earlier(k), "called_computation_ids": earlier(number)}
        return hlo.HloInstructionProto(f"i{number}.{k}", opcode, shape, id=k, **links)

    computations = [
        hlo.HloComputationProto(f"c{n}", [instruction(n, k) for k in range(3)], n, 2)
        for n in range(3)
    ]
    message = hlo.HloProto(hlo.HloModuleProto("jit_f", computations, 2)).encode()
    assert len(read_proto(message).computations) == 3
    parsers.hlo_proto(message)


def event(phase, name, ts, **more):
    return {"ph": phase, "name": name, "pid": 1, "tid": 1, "ts": ts, **more}


def test_a_report_leads_with_lines_and_named_scopes(load):
    origins = [
        ("m.py:1", "jit(step)/jit(main)/jvp(block)/attention/dot_general", 20),
        ("m.py:2", "jit(step)/jit(main)/while/body/block/mlp/jit(relu)/max", 30),
        ("m.py:1", "jit(step)/transpose(jvp(block))/attention/ij,jk->ik/dot_general", 25),
        ("m.py:3", "jit(step)/add", 25),
    ]
    events = [
        event("X", f"op{k}", 100 * k, dur=length, args={"source": line, "tf_op": name})
        for k, (line, name, length) in enumerate(origins)
    ]
    lines = [" ".join(line.split()) for line in str(load(events).report()).splitlines()]
    assert lines[1] == "The slowest line is m.py:1, with 45% of the time."
    expected = "m.py:1 45 us 45.0% 2 op2", "block 75 us", "block/attention 45 us", "block/mlp 30 us"
    places = [next(k for k, line in enumerate(lines) if line.startswith(each)) for each in expected]
    assert places == sorted(places) and places[-1] < lines.index("By op")


def test_spans_that_only_wait_or_wrap_are_no_ops(load):
    events = [
        event("X", "PyTorch Profiler (0)", 0, dur=5000, cat="Trace", tid=9),
        event("X", "ProfilerStep#3", 0, dur=4000, cat="cpu_op"),
        event("X", "big_kernel", 1000, dur=1000, cat="kernel", tid=7),
        event("X", "Stream Sync", 1100, dur=905, cat="cuda_sync", tid=7),
        event("X", "cudaStreamSynchronize", 1100, dur=910, cat="cuda_runtime"),
        event("X", "aten::mm", 0, dur=900, cat="cpu_op"),
    ]
    assert nanoseconds(load(events)) == {"big_kernel": 10**6, "aten::mm": 900_000}
    assert nanoseconds(load(events[:1])) == {"PyTorch Profiler (0)": 5 * 10**6}


@pytest.mark.parametrize("stated", [True, False])
def test_a_tpus_event_tells_its_shapes_without_a_module(stated, load):
    shape = "f32[8,1]{1,0:T(8,128)}"
    args = {"long_name": f"%f.1 = {shape} fusion({shape} %a, s32[3]{{0}} %b), kind=kLoop"}
    if stated:
        args["shape_with_layout"] = shape
    row = rows(load([event("X", "f.1", 0, dur=4, args=args)]))["f.1"]
    assert (row["Shape"], row["Padding"], row["Operands"]) == (shape, "4.1 kB", f"{shape}, s32[3]")


EVENTS = [event("B", "outer", -10), event("X", "inner", 0, dur=30), event("E", "", 90)]


@pytest.mark.parametrize(
    "data",
    [
        EVENTS,
        EVENTS[::-1],
        {"traceEvents": [*EVENTS, event("C", "counter", 0), {}]},
        [each | {"ts": str(each["ts"])} for each in EVENTS],
        [each | {"ts": each["ts"] + 1_700_000_000_000_000} for each in EVENTS],
        gzip.compress(json.dumps({"traceEvents": EVENTS}).encode()),
        gzip.compress(json.dumps(EVENTS).encode()[:9])
        + gzip.compress(json.dumps(EVENTS).encode()[9:]),
        json.dumps(EVENTS, indent=1).encode("utf-16"),
        json.dumps(EVENTS).encode("utf-8-sig")[:-1] + b",\r\n",
    ],
    ids=range(9),
)
def test_chrome_traces_as_tools_write_them(data, load):
    assert nanoseconds(load(data)) == {"outer": 70_000, "inner": 30_000}


def test_begin_and_end_events_that_cross_threads_or_lack_a_partner(load):
    run = load(
        [
            event("E", "late", 0),
            event("b", "fetch", 0, id=1),
            event("b", "fetch", 5, id=2),
            event("e", "fetch", 10, id=1, tid=2),
            event("B", "open", 20),
            event("e", "fetch", 50, id=2),
        ]
    )
    assert nanoseconds(run) == {"fetch": 55_000, "open": 30_000}
    assert [note.split(": ")[1] for note in run.report().notes] == ["1.", "1."]


def test_a_compressed_trace_has_a_limit(load):
    packed = gzip.compress(b"[" + b" " * 10**7 + b"]")
    assert load(packed).report().title.startswith("0 ops")

    def refused():
        with pytest.raises(ValueError, match="unpacks to more than the limit of 5,000,000 bytes"):
            load(packed)

    with mock.patch.object(content, "MAX_UNPACKED_BYTES", 5 * 10**6):
        assert peak_bytes(refused) < 2 * 10**6


def test_memory_is_in_proportion_to_the_events(load):
    def peak(count):
        data = json.dumps([event("X", f"op {k % 9}", k, dur=1) for k in range(count)]).encode()
        return peak_bytes(lambda: load(data))

    assert peak(10_000) - peak(5000) < 5000 * 600


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_tables_fit_the_terminal(columns, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", str(columns))
    name = f"void 核<{'float, ' * 500}>(Params)"
    wide = [event("X", name, 0, dur=1, args={"hlo_module": "m" * 900, "shapes": "s" * 900})]
    (path := tmp_path / "t.json").write_text(json.dumps(wide))
    for source, parts in (path, ["void 核<", "(Params)"]), (JAX_RUN, ["model.py:7", "786.4 kB"]):
        _, *lines = run_command(capsys, "report", source)[1].splitlines()
        assert max(map(len, lines)) <= columns and all(part in "".join(lines) for part in parts)
    report = ts.load_profile(path).report()
    assert max(map(len, str(report).splitlines())) <= 200 and report.rows[0][0] == name


def test_text_from_a_trace_stays_text(load, tmp_path):
    args = dict.fromkeys(("hlo_op", "hlo_module", "tf_op", "source", "long_name"), HOSTILE)
    name, costs = HOSTILE * 3 + "\udc80", {"flops": "99", "bytes_accessed": 8}
    run = load([event("X", name, 0, dur=1, args=args | costs)])
    run.save(path := tmp_path / "r.html")
    assert "script" not in tags_in(path) and "circle" in tags_in(path)
    assert "\x1b" not in path.read_text() + str(run) and run.printer_data.encode()


def test_a_long_page_adds_up_the_rest(load, tmp_path):
    run = load([event("X", f"op {k}", 100 * k, dur=k) for k in range(1, 21)])
    with mock.patch.object(page, "_MOST_ROWS", 3):
        run.save(path := tmp_path / "r.html")
    found = [(name, row["Time"]) for _, name, row in tree_rows(path)]
    assert found == [
        ("Total", "210 us"),
        ("op 20", "20 us"),
        ("op 19", "19 us"),
        ("(18 more)", "171 us"),
    ]


@settings(max_examples=40)
@given(st.integers(0, len(DATA)), st.binary(min_size=1, max_size=2))
def test_a_damaged_trace_opens_or_is_refused_cleanly(at, damage):
    parsers.profile(DATA[:at] + damage + DATA[at + len(damage) :])
