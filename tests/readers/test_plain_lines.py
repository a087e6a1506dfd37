"""The fast way through Matrix Market text must give just what the careful one does."""

import gc
import re
import tracemalloc
from unittest import mock

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from saved_files import BANNER, read_bytes, refusal
from support import forced_threads, generators, teams
from tensorsmith.readers import lines
from tensorsmith.readers.matrix_market import entries
from tensorsmith.readers.matrix_market.plain_lines import automaton, plain_entries

PLAIN = re.compile(
    rb"[ \t]*([1-9]\d*)[ \t]+-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[ \t]+-?\d{1,18}[ \t]*\r?"
)
ODD_VALUES = [
    *("1.", ".5", "-.5e-3", "1.e5", "-0", "-0.0", "007", "1E+05", "0.1" + "3" * 400, "9" * 400),
    *("1e999", "-1e999", "1e-999", "4.9e-324", "2e-324", "1e" + "9" * 30, "9007199254740993"),
    *("+1", "1d2", "inf", "-Infinity", "nan", str(2**63 - 1), str(2**63), str(-(2**63))),
    *("1,5", "1.5abc", "1.5 7", "", "1e", ".", "-", "1.2.3", "0x10", "1\0", "1 % why", "1\r"),
]


@pytest.mark.kernels
@given(rng=generators, size=st.integers(0, 2000) | st.just(2**63 - 2), team=teams)
def test_the_scan_passes_just_the_plain_lines(rng, size, team):
    def line():
        index = int(rng.choice([size, max(1, size // 3), 1]))
        return b"%d %.*e\t%d" % (index, int(rng.integers(4)), rng.normal(), rng.integers(-99, 99))

    text = bytearray(b"".join(line() + b"\n" for _ in range(rng.integers(1, 60))))
    for _ in range(rng.integers(3)):
        text[rng.integers(len(text) - 1)] = rng.choice(list(b"0199.-+eE \t\r\nx\xff"))
    every = bytes(text).split(b"\n")[:-1]
    filled = [each for each in every if not re.fullmatch(rb"[ \t]*\r?", each)]
    is_plain = all((match := PLAIN.fullmatch(each)) and int(match[1]) <= size for each in filled)
    expected = b"".join(each + b"\n" for each in filled), len(filled), len(every)
    with forced_threads(team):
        result = plain_entries(bytes(text), automaton([size, "f", "i"]))
    assert result == (expected if is_plain else None)


@pytest.mark.parametrize("size", [1, 9, 10, 99, 100, 305, 1000])
def test_the_scan_knows_the_range_of_an_index(size):
    steps = automaton([size])
    passed = [index for index in range(1200) if plain_entries(b"%d\n" % index, steps)]
    assert passed == list(range(1, size + 1))


def outcome(text, few_entries):
    with mock.patch.multiple(entries, FEW_ENTRIES=few_entries):
        try:
            matrix = read_bytes(text)
        except ValueError as error:
            return str(error)
    arrays = (
        [matrix] if type(matrix) is np.ndarray else [matrix.indptr, matrix.indices, matrix.data]
    )
    return matrix.shape, [(array.dtype, array.tobytes()) for array in arrays]


@pytest.mark.parametrize("layout", ["coordinate", "array"])
@pytest.mark.parametrize("field", ["real", "complex", "integer", "unsigned-integer"])
def test_both_parsers_give_the_same_bits_and_refusals(monkeypatch, layout, field):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 16)
    start = BANNER.replace("coordinate real", f"{layout} {field}")
    start += "9 1 9\n" if layout == "coordinate" else "9 1\n"
    for odd in ODD_VALUES:
        body = "".join(
            f"{row} 1 " * (layout == "coordinate") + "2 " * (field == "complex") + f"{value}\n"
            for row, value in enumerate([1, 2, 3, 4, odd, 6, 7, 8, 9], 1)
        )
        assert outcome(start + body, 1) == outcome(start + body, 100), odd


def test_a_long_file_with_a_few_odd_lines(monkeypatch):
    parsed, parse = [], entries.parse_carefully
    monkeypatch.setattr(entries, "parse_carefully", lambda *a: parsed.append(a) or parse(*a))
    values = np.random.default_rng(0).normal(size=40_000)
    rows = [f"{row} 1 {value!r}" for row, value in enumerate(values.tolist(), 1)]
    rows[20_000] += " % a remark"
    text = BANNER + "40000 1 40000\n" + "\n".join(rows)
    assert read_bytes(text).data.tolist() == values.tolist()
    assert len(parsed) == 1
    assert "line 40002 is '40001 1 " in refusal(
        text.replace("\n40000 1 ", "\n40001 1 ").replace("40001 1 40000", "40000 1 40000")
    )
    assert "but the file has more" in refusal(text + "\n1 1 1")
    assert "but the file has 39,999" in refusal(text.rpartition("\n")[0])


def test_scipy_takes_longer_blocks_than_it_asks_for():
    feed = entries._Feed(f"{BANNER}1 1 5000\n".encode(), iter([b"1 1 2\n" * 5000]))
    assert scipy.io.mmread(feed, spmatrix=False).sum() == 10_000


def test_scipy_parses_on_our_number_of_threads():
    with forced_threads(37), entries._our_thread_count():
        assert [pool["num_threads"] for pool in entries._scipy_pool().info()] == [37]


def test_a_refused_file_leaves_no_memory_held():
    text = BANNER + "9 9 1000000\n1 1 1\n"
    assert "but the file has 1" in refusal(text)
    tracemalloc.start()
    try:
        refusal(text)
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 10**6
    finally:
        tracemalloc.stop()


def test_an_interrupt_passes_through_scipy(monkeypatch):
    monkeypatch.setattr(entries, "plain_entries", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        read_bytes(BANNER + "1 1 1000\n" + "1 1 1\n" * 1000)
