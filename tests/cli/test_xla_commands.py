import gzip
import json

import pytest

import tensorsmith as ts
from support import ROOT, SHARED, needs_shared, run_command
from tensorsmith.schemas import (
    HloComputationInfo,
    HloExecutionProfileData,
    HloInstructionInfo,
    HloProfilePrinterData,
    Profile,
)

CASES = SHARED / "cases" / "xla"
TILED = ROOT / "tests" / "hlo" / "tiled.hlo.txt"
SAVED = ROOT / "tests" / "profiles" / "profile_version_1.pb"


def printed(capsys, *arguments):
    status, out, err = run_command(capsys, *arguments)
    assert (status, err) == (0, "") and "\x1b" not in out
    return [" ".join(line.split()) for line in out.splitlines()]


def test_layout_of_a_shape(capsys):
    row = "bf16[100,3]{1,0:T(8,128)} 26,624 26,024 98% {0,1} 1,448"
    assert row in printed(capsys, "layout", "bf16[100,3]{1,0:T(8,128)}")
    lines = printed(capsys, "layout", "(f32[5], bf16[100,3])", "--tile", "8,128")
    assert lines[-2:] == [f"[1] {row}", "[0] f32[5]{0:T(128)} 512 492 96% {0} 492"]
    assert "estimate" in lines[2]


def test_layout_of_a_file(capsys):
    lines = printed(capsys, "layout", TILED, "--top", 1)
    assert str(TILED) in lines[0] and lines[-1] == "... and 9 more"
    assert lines[-2].startswith("wide ") and lines[-2].endswith("modèle.py:12")


COPY = "%copy.7 = s32[64,8,4]{2,1,0:T(8,128)} copy(s32[64,8,4]{0,2,1:T(4,128)} %p.1)"


@pytest.mark.parametrize(
    "text",
    [
        COPY,
        f"  ROOT {COPY}\n",
        f"XLA label: {COPY}, sharding={{repl...",
        COPY.replace("%", ""),
        COPY[:-20],
        f"%later = s32[] reduce(%copy.7)\n{COPY}\n{COPY}",
        COPY.partition(" copy(")[0] + " fusion(%a, %b), kind=kLoop, calls=%absent",
        f"HloModule m\nENTRY e {{\n%p.1 = s32[64,8,4] parameter(0)\n{COPY}\n}}",
    ],
    ids=range(8),
)
def test_layout_of_pasted_text(text, capsys, tmp_path):
    (path := tmp_path / "line.txt").write_text(text)
    row = "copy.7 s32[64,8,4]{2,1,0:T(8,128)} 262,144 253,952 97% {0,1,2} 8,192"
    assert row in printed(capsys, "layout", text) and row in printed(capsys, "layout", path)


def test_a_pasted_instruction_has_costs_only_if_its_operands_have_shapes(capsys):
    dot = "%d = f32[2,3] dot(f32[2,5] %a, f32[5,3] %b), lhs_contracting_dims={1}"
    assert "d dot 1 60 0 124 f32[2,3]{1,0}" in printed(capsys, "layout", dot)
    assert "d dot 1 ? ? ? f32[2,3]{1,0}" in printed(capsys, "layout", dot.replace("f32[5,3]", ""))


def test_pages_of_layouts_and_modules(capsys, tmp_path):
    printed(capsys, "layout", "f32[3,5]{1,0:T(2,2)}", "--output", page := tmp_path / "a.html")
    assert "36 bytes is padding" in page.read_text() and "<svg" in page.read_text()
    for command in "layout", "report":
        printed(
            capsys, command, TILED, "--top", 1, "--output", page := tmp_path / f"{command}.html"
        )
        text = page.read_text(encoding="utf-8")
        assert all(part in text for part in ("653,184", "250,000", "&lt;b&gt;act", "modèle.py:12"))


def test_pages_of_other_profiles(capsys, tmp_path):
    (path := tmp_path / "p").write_bytes(xla_profile([10_000, 6000, 2000, 0, 7]).encode())
    others = SAVED, SAVED.with_name("report_version_1.json")
    for source, expected in zip((path, *others), ("%dot", "inner", "SciPy"), strict=True):
        printed(capsys, "report", source, "--output", page := tmp_path / "page.html")
        assert expected in page.read_text(encoding="utf-8")


def xla_profile(counters):
    old = HloInstructionInfo("%old\x1b", category="copy", optimal_seconds=-1, profile_index=2)
    old.bytes_accessed = 4096
    infos = [
        HloInstructionInfo("%dot", "", "dot", 3000, -1, 1e-6, 1, 2**20),
        old,
        HloInstructionInfo("%idle", profile_index=3),
    ]
    data = HloProfilePrinterData([HloComputationInfo("main", 0, infos)], 5, {"extra": 4}, "main")
    return HloExecutionProfileData(data, counters)


@pytest.mark.parametrize("as_json", [False, True])
def test_xlas_text_profile(as_json, capsys, tmp_path):
    message = xla_profile([10_000, 6000, 2000, 0, 7])
    (path := tmp_path / "p").write_bytes(
        message.to_json().encode() if as_json else message.encode()
    )
    lines = printed(capsys, "report", path, "--clock", 2)
    assert lines[2:4] == ["Extra metric extra: 7", "Execution profile for main: (5 us @ f_nom)"]
    assert lines[4].startswith(
        "10000 cycles (100.00% 0Σ) :: 5.0 usec (1.0 optimal) :: 600.00MFLOP/s"
    )
    assert lines[4].endswith(":: [total] [entry]")
    assert lines[5] == (
        "6000 cycles ( 60.00% 60Σ) :: 3.0 usec (1.0 optimal) :: 1.00GFLOP/s :: :: "
        "325.52GiB/s :: 174.76B/cycle :: %dot"
    )
    traffic = "3.81GiB/s :: 2.05B/cycle"
    assert lines[6] == f"2000 cycles ( 20.00% 80Σ) :: 1.0 usec :: :: :: {traffic} :: %old\\x1b"
    assert "2.000 microseconds above the optimum, by category:" in lines
    assert "3.000 ( 75.00%) dot" in lines and not any("%idle" in line for line in lines)


@needs_shared
def test_profiles_of_xprof_and_jax(capsys, tmp_path):
    text = (CASES / "handmade.op_profile.json").read_text()
    (binary := tmp_path / "ops.pb").write_bytes(Profile.from_json(text).encode())
    for path in CASES / "handmade.op_profile.json", binary, CASES / "handmade.xplane.pb":
        row = next(line for line in printed(capsys, "report", path) if line.startswith("spmm"))
        assert row.startswith("spmm matmul 1 4 us") and "8.2 kB" in row
    lines = printed(capsys, "report", CASES / "jax_cpu.xplane.pb")
    assert any(line.startswith("ynn_fusion jit_mlp 2 41.1 us") for line in lines)


def test_an_op_profile_with_only_shares(capsys, tmp_path):
    shares = {"negate": 0.2, "tanh": 0.75}
    leaves = [{"name": name, "metrics": {"time": share}} for name, share in shares.items()]
    (path := tmp_path / "p").write_text(json.dumps({"by_category": {"children": leaves}}), "utf-16")
    lines = printed(capsys, "report", path, "--output", page := tmp_path / "p.html")
    assert lines[1] == "2 ops, by their shares of the time" and "75.0%" in page.read_text()
    assert lines[-2:] == ["tanh 75.0%", "negate 20.0%"]


@needs_shared
@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("begin_end_a.json", "solve 1 900 us 90.0%"),
        ("shares_a.json", "tanh math 75.0%"),
        ("gzip_a.trace.json.gz", "dot.1 jit_f 1 30 us 100.0%"),
        ("list_a.json", "dot.1 1 30 us 100.0%"),
        ("wide_a.xplane.pb", "void gemm_kernel<Tile<0, float...float>>(Params) 1 9 us 90.0%"),
        ("dilated_a.hlo", "c convolution 1 720 0"),
    ],
)
def test_files_that_were_once_misread(name, row, capsys):
    lines = printed(capsys, "report", SHARED / "cases" / "faults" / name)
    assert any(line.startswith(row) for line in lines)


def test_our_own_files(capsys, tmp_path):
    for suffix in ".pb", ".xplane.pb", ".json":
        ts.load_profile(SAVED).save(path := tmp_path / f"r{suffix}")
        assert any(line.startswith("matmul solve 3 ") for line in printed(capsys, "report", path))
    assert any(
        "Median" in line
        for line in printed(capsys, "report", SAVED.with_name("report_version_1.json"))
    )


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("report", b"", "empty"),
        ("report", SAVED.read_bytes()[:-9], "cut short"),
        ("report", b'{"byCategory": {', "JSON is cut short"),
        ("report", b'{"other": 1}', "no profile"),
        ("report", b'{"traceEvents": 3}', "traceEvents"),
        ("report", b'[{"ph": "X", "ts": "soon"}]', "event 1 has ts 'soon'"),
        ("report", b'[{"ph": "X", "ts": 0, "dur": NaN}]', "event 1 has dur nan"),
        ("report", b'[{"name": "a"}]', "no phase"),
        ("report", b'[{"ph": "X", "ts": 0, "args": {}', "JSON is cut short"),
        ("report", b'[{"a":' * 100_000, "JSON is cut short"),
        ("report", gzip.compress(b"[]")[:-3], "gzip data is cut short"),
        ("report", gzip.compress(b"[]")[:-8] + bytes(8), "CRC"),
        ("report", SAVED.with_name("jax_run.xplane.pb").read_bytes()[:-99], "cut short"),
        ("report", b'{"byCategory": {"metrics": [], "children": [""]}, "ph": "X"}', "one event"),
        ("layout", b"x = f32[] add(a\n" * 5000, "line 101: a bracket"),
        ("report", b'{"byCategory": {"children\\u0000": 8}}', "children\\x00"),
        ("report", b"<html>", "no profile"),
        ("report", xla_profile([1, 2]).encode(), "there are 2 counters"),
        ("report", None, "No such file"),
        ("layout", b"module @jit_f {", "StableHLO"),
        ("layout", None, "No such file"),
    ],
    ids=range(21),
)
def test_a_bad_file_gets_one_line(command, content, cause, capsys, tmp_path):
    path = tmp_path / "file"
    if content is not None:
        path.write_bytes(content)
    status, out, err = run_command(capsys, command, path)
    assert (status, out, err.count("\n")) == (1, "", 1) and str(path) in err and cause in err


@pytest.mark.parametrize(
    "arguments",
    [
        ["layout", "f32[2"],
        ["layout", "f32[2]", "--tile", "0"],
        ["layout", "f32[2]", "--tile", "8x8"],
        ["layout", "f32[2]", "--top", "0"],
        ["report", SAVED, "--clock", "0"],
        ["report", SAVED, "--top", "0"],
        ["report", SAVED, "--output", "page.txt"],
        ["layout", "f32[2]", "--output", "absent/page.html"],
        ["layout", "%x = f32[2 add(%y)"],
    ],
)
def test_bad_arguments_get_one_line(arguments, capsys):
    status, out, err = run_command(capsys, *arguments)
    assert status and not out and err.count("\n") == 1
