import io
import pickle
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from parsers import hlo
from support import SHARED, needs_shared, peak_bytes
from tensorsmith.schemas import HloProfilePrinterData

TILED = Path(__file__).with_name("tiled.hlo.txt")
TEXT = TILED.read_text()


def read(text):
    return ts.read_hlo(io.StringIO(text))


def costs(module):
    return {
        info.short_name.split()[0][1:]: (
            info.category,
            info.flop_count,
            info.transcendental_count,
            info.bytes_accessed,
        )
        for computation in module.computation_infos
        for info in computation.instruction_infos
    }


@needs_shared
@pytest.mark.parametrize(
    ("name", "computations", "instructions"), [("mlp", 9, 44), ("spmm", 15, 111)]
)
def test_jax_modules(name, computations, instructions):
    module = ts.read_hlo(SHARED / "cases" / "xla" / f"{name}.hlo.txt")
    data, infos = module.printer_data, module.computation_infos
    assert (len(infos), len(costs(module))) == (computations, instructions)
    indices = [each.profile_index for info in infos for each in (info, *info.instruction_infos)]
    assert indices == list(range(data.profile_counters_size))
    assert (
        data.entry_computation == infos[-1].name
        and HloProfilePrinterData.decode(data.encode()) == data
    )
    assert "No array is tiled" in str(module.report())
    assert "estimate" in str(module.report(tile=(8, 128)))
    if name == "mlp":
        assert costs(module)["ynn_fusion"] == (
            "custom fusion",
            2 * 8 * 32 * 16,
            0,
            4 * (256 + 512 + 128),
        )


def test_costs():
    found = costs(ts.read_hlo(TILED))
    assert found["wide"] == ("loop fusion", 3000, 3000, 256_000 + 512_000)
    assert found["square"] == ("dot", 1024, 0, 3 * 4096)
    assert found["counted"] == ("while", 5 * 1024, 0, 5 * (3 * 4096 + 8))
    assert found["endless"] == ("while", -1, 0, -1)
    assert found["rows"] == ("reduce", 2000, 0, 512_000 + 4 + 4096)
    assert found["features"][1] == 2 * (2 * 6 * 126 * 6) * (3 * 3 * 4)
    assert found["image"] == ("custom-call", -1, -1, 32768)
    assert found["old"] == ("get-tuple-element", 0, 0, 0)


def test_the_report_ranks_what_takes_memory():
    report = ts.read_hlo(TILED).report()
    assert [row[0] for row in report.rows[:5]] == ["wide", "x", "corner", "square", "rows"]
    assert {row[0] for row in report.rows}.isdisjoint(
        {"inside", "curve", "total", "old", "counted"}
    )
    assert report.rows[0][2:7] == ["512,000", "500,000", "98%", "{0,1}", "20,768"]
    assert report.rows[0][7:] == ['<b>act\x1b[2J, "}"</b>', "modèle.py:12"]
    assert report.rows[3][7:] == ["loop/dot", "old.py:7"]
    assert "estimate" not in str(report) and "\x1b" not in str(report)
    assert "&lt;b&gt;" in report._repr_html_() and "<b>act" not in report._repr_html_()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n").rstrip(),
        lambda text: text.replace("%", "").replace("\n  ", "\n\t"),
        lambda text: "// dumped\n" + text.replace("(0)\n", "(0) // first, (of one\n"),
    ],
)
def test_text_as_people_save_it(change, tmp_path):
    (path := tmp_path / "m.txt").write_bytes(change(TEXT).encode())
    assert costs(ts.read_hlo(path)) == costs(read(TEXT))
    assert ts.read_hlo(path).report().rows == read(TEXT).report().rows


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"\650", r"\650"),  # found by the fuzzer
        (r"C:\Users\xavier\model.py", r"C:\Users\xavier\model.py"),
        (r"C:\\new\\\'a\'\t\101", "C:\\new\\'a'\tA"),
    ],
)
def test_only_the_escapes_that_xla_writes_are_read(written, meant):
    text = f'f {{\n x = f32[] parameter(0), metadata={{op_name="{written}"}}\n}}'
    hlo(text.encode())
    assert read(text).report().rows[0][7] == meant


def test_callees_come_first_however_deep():
    def calling(n):
        return f"c{n} {{\n ROOT r{n} = f32[] call(), to_apply=c{n + 1}\n}}\n"

    module = read(
        "ENTRY " + "".join(map(calling, range(3000))) + "c3000 {\n one = f32[] constant(1)\n}"
    )
    assert [info.name for info in module.computation_infos] == [
        f"c{n}" for n in range(3000, -1, -1)
    ]
    assert [row[0] for row in module.report().rows] == ["one"]


def test_a_long_chain_of_instructions_pickles():
    chain = "".join(f" v{k + 1} = f32[] negate(v{k})\n" for k in range(2000))
    module = read(f"f {{\n v0 = f32[] parameter(0)\n{chain}}}")
    assert pickle.loads(pickle.dumps(module)).printer_data == module.printer_data


def test_a_large_loop_state_is_not_spelled_out_for_each_use():
    def text(count):
        uses = "".join(f" g{k} = f32[] get-tuple-element(t), index={k}\n" for k in range(count))
        return f"f {{\n t = ({', '.join(['f32[]'] * count)}) parameter(0)\n{uses}}}"

    small, large = (peak_bytes(lambda n=n: read(text(n))) for n in (100, 1000))
    assert large < 12 * small


CANONICAL = """HloModule f

fused {
  tmp_0 = f32[8]{0} parameter(0)
  ROOT tmp_1 = f32[8]{0} add(f32[8]{0} tmp_0, f32[8]{0} tmp_0)
}

ENTRY main {
  tmp_0 = f32[8]{0} parameter(0)
  tmp_1 = s32[] parameter(1)
  tmp_2 = f32[8]{0} fusion(f32[8]{0} tmp_0), kind=kLoop, calls=
  {
    tmp_0 = f32[8]{0} parameter(0)
    ROOT tmp_1 = f32[8]{0} add(f32[8]{0} tmp_0, f32[8]{0} tmp_0)
  }, metadata={op_name="twice"}
  ROOT tmp_3 = f32[8]{0} conditional(s32[] tmp_1, f32[8]{0} tmp_2, f32[8]{0} tmp_2), \
branch_computations={
  {
    ROOT tmp_0 = f32[8]{0} parameter(0)
  },
  {
    tmp_0 = f32[8]{0} parameter(0)
    ROOT tmp_1 = f32[8]{0} call(f32[8]{0} tmp_0), to_apply=
    {
      tmp_0 = f32[8]{0} parameter(0)
      ROOT tmp_1 = f32[8]{0} tanh(f32[8]{0} tmp_0)
    }
  }
}
}
"""


@pytest.mark.parametrize("has_names", [True, False])
def test_the_canonical_print_style(has_names):
    nameless = CANONICAL.replace("HloModule f", "HloModule , a=b").replace("fused ", "")
    infos = read(CANONICAL if has_names else nameless.replace("main ", "")).computation_infos
    fusion, choice = infos[-1].instruction_infos[2:]
    assert len(infos) == 5 and (fusion.flop_count, fusion.bytes_accessed) == (8, 64)
    assert fusion.long_name.endswith(f'calls={infos[0].name}, metadata={{op_name="twice"}}')
    assert (choice.transcendental_count, choice.bytes_accessed) == (8, 64)


def test_inline_computations_have_a_limit():
    with pytest.raises(ValueError, match="nested more than 64 deep"):
        read("f {\n" + "x = f32[] call(), to_apply=\n{\n" * 5000)


def test_buffer_shapes_are_the_arrays_in_them():
    module = read("""f {
      x = f32[2]{0} parameter(0)
      pin = b(f32[2]{0:T(8)}) custom-call(x), custom_call_target="Pin"
      both = (b(f32[2]{0:T(8)}), f32[2]{0}) tuple(b(f32[2]{0:T(8)}) pin, x)
    }""")
    assert module.report().rows[0][:4] == ["pin", "f32[2]{0:T(8)}", "32", "24"]
    with pytest.raises(ValueError, match="100 deep"):
        ts.Layout.parse("b(" * 5000)


def test_a_line_in_a_library_gives_way_to_the_line_that_called_it():
    text = """HloModule f
FileNames
1 "train.py"
2 "env/site-packages/flax/linear.py"
FileLocations
1 {file_name_id=1 line=5}
2 {file_name_id=2 line=200}
StackFrames
1 {file_location_id=1 parent_frame_id=1}
2 {file_location_id=2 parent_frame_id=2}
3 {file_location_id=2 parent_frame_id=1}
ENTRY f {
 called = f32[2] iota(), metadata={stack_frame_id=2}
 alone = f32[1] iota(), metadata={stack_frame_id=3}
}"""
    sources = [row[-1] for row in read(text).report().rows]
    assert sources == ["train.py:5", "env/site-packages/flax/linear.py:200"]


def test_the_report_shows_flops_and_bytes():
    report = ts.read_hlo(TILED).report()
    lines = [" ".join(line.split()) for line in str(report).splitlines()]
    assert lines[1].startswith(f"In all: at least {653_184 + 6 * 1024 + 3000 + 2000:,} flops")
    assert "square dot 6+ 6,144 0 73,728 f32[8,8]{1,0:T(8,128)} loop/dot old.py:7" in lines
    assert "trip count is unknown" in lines[2] and "653,184" in report._repr_html_()


@given(st.integers(1, len(TEXT) - 3))
def test_cut_text_is_refused(length):
    with pytest.raises(ValueError, match=r"line \d+"):
        read(TEXT[:length])


@given(st.integers(0, len(TEXT)), st.integers(0, 9), st.text('(){}[],"=%\\/*09a \n', max_size=3))
def test_damaged_text_reads_or_is_refused_cleanly(at, removed, added):
    try:
        module = read(TEXT[:at] + added + TEXT[at + removed :])
    except ValueError as error:
        assert type(error) is ValueError and str(error).isprintable()
    else:
        assert module.printer_data.encode() and module.report(tile=(8, 128)).rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b" ", "line 2: expected 'HloModule', but the text ends"),
        (b"module @jit_f {\n func.func public @main()", "compile().as_text()"),
        (b"ML\xefR\x01", "StableHLO"),
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.replace("(%inside)", "(%absent)").encode(), "line 21: operand '%absent'"),
        (TEXT.replace("%curve", "%inside").encode(), "defined twice"),
        (TEXT.replace("=%fused", "=%main").encode(), "calls itself"),
        (TEXT.replace("=%fused", "=%other").encode(), "'other', which is not defined"),
        (TEXT.replace("pred[] c", "bit[] c").encode(), "line 33: expected an element type"),
        (TEXT.replace("dims={1}", "dims={5}").encode(), "dot square do not fit"),
        (TEXT.encode() * 2, "expected a computation"),
    ],
    ids=range(12),
)
def test_refusals_name_the_file(content, message, tmp_path):
    (path := tmp_path / "bad.hlo").write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.hlo: .*{re.escape(message)}"):
        ts.read_hlo(path)
