import dataclasses
import itertools
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorsmith as ts
from support import assert_same_bytes, forced_threads, shared_cases, strided_views, teams, unchanged
from tensorsmith import Layout
from tensorsmith.layout.element_types import BITS, dtype_of
from tensorsmith.schemas import Dimension, LayoutAnalysis
from tensorsmith.testing import layouts

PACKED_TYPES = "f32", "bf16", "f8e4m3fn", "c128", "s4", "f6e3m2fn", "pred"


def as_lists(value):
    return [as_lists(item) for item in value] if isinstance(value, tuple) else value


@pytest.mark.parametrize("case", shared_cases("xla/layouts.json"))
def test_case(case):
    if case["kind"] == "invalid":
        with pytest.raises(ValueError, match="at character"):
            Layout.parse(case["text"])
        return
    layout = Layout.parse(case["text"])
    assert str(layout) == case["canonical"] and Layout.parse(str(layout)) == layout
    if case["kind"] == "tuple":
        assert list(map(str, layout.leaves)) == case["leaves"]
        return
    for field in dataclasses.fields(layout):
        assert as_lists(getattr(layout, field.name)) == case.get(
            field.name, as_lists(field.default)
        )
    assert (layout.padded_elements, layout.nbytes) == (
        case["padded_elements"],
        case["padded_bytes"],
    )
    for probe in case["probes"]:
        assert layout.offset(probe["index"]) == probe["offset"]


def numbered_slots(layout):
    """In each slot, 1 plus the number of the element there, by NumPy's pad and reshape."""
    x = np.arange(1, layout.size + 1).reshape(layout.dims).transpose(layout.minor_to_major[::-1])
    for tile in layout.tiles:
        x, tile = np.array(x, ndmin=len(tile)), list(tile)
        while "*" in tile:
            axis = x.ndim - len(tile) + tile.index("*")
            x = x.reshape(
                *x.shape[:axis], math.prod(x.shape[axis : axis + 2]), *x.shape[axis + 2 :]
            )
            tile.remove("*")
        first = x.ndim - len(tile)
        x = np.pad(x, [(0, -n % t) for n, t in zip(x.shape, [1] * first + tile, strict=True)])
        pairs = [(n // t, t) for n, t in zip(x.shape[first:], tile, strict=True)]
        x = x.reshape(*x.shape[:first], *itertools.chain(*pairs))
        x = x.transpose(*range(first), *range(first, x.ndim, 2), *range(first + 1, x.ndim, 2))
    return np.pad(x.ravel(), (0, -x.size % layout.tail_alignment))


@given(layouts())
def test_offsets_sizes_and_text(layout):
    slots = numbered_slots(layout)
    assert layout.padded_elements == len(slots)
    indices = itertools.islice(np.ndindex(*layout.dims), 0, None, 7)
    assert [slots[layout.offset(index)] for index in indices] == list(range(1, layout.size + 1, 7))
    assert Layout.parse(str(layout)) == pickle.loads(pickle.dumps(layout)) == eval(repr(layout))


@pytest.mark.kernels
@settings(max_examples=3 * settings().max_examples)
@given(st.data(), layouts(element_types=PACKED_TYPES), teams)
def test_pack_puts_each_element_at_its_offset_and_unpack_undoes_it(data, layout, team):
    x, behind = data.draw(strided_views(layout.dims, dtype_of(layout.element_type)))
    width = layout.element_size_in_bits or 8 * x.itemsize
    behind.view(f"V{x.itemsize}").reshape(-1).view("u1")[...] &= (
        2 ** min(8, BITS[layout.element_type]) - 1
    )
    raw = np.frombuffer(bytes(x.itemsize) + x.tobytes(), "u1").reshape(-1, x.itemsize)
    bits = np.unpackbits(raw[numbered_slots(layout)], 1, width, "little")
    with forced_threads(team), unchanged(x):
        buffer = ts.pack(x, layout)
        assert_same_bytes(buffer, np.packbits(bits, bitorder="little"))
        assert len(buffer) == layout.nbytes
        assert_same_bytes(ts.unpack(buffer, layout), x)


def test_unpack_takes_bytes_and_strided_buffers_and_ignores_padding():
    text, buffer = "s16[3]{0:T(2)}", np.array([1, 2, 3, 99], "i2").view("u1")
    for each in buffer.tobytes(), np.repeat(buffer, 2)[::2]:
        assert ts.unpack(each, text).tolist() == [1, 2, 3]


@given(layouts())
def test_no_axis_order_pads_less_than_the_least_padded(layout):
    orders = itertools.permutations(layout.minor_to_major)
    least = min(dataclasses.replace(layout, minor_to_major=order).nbytes for order in orders)
    best = layout.least_padded()
    assert best.nbytes == least and (best == layout) == (layout.nbytes == least)


@given(layouts())
def test_an_analysis_explains_the_padding_or_is_refused(layout):
    try:
        analysis = layout.analysis()
    except ValueError:
        first, *others = layout.tiles
        assert others or len(first) > len(layout.dims) or "*" in first
        return
    back = Layout.from_analysis(analysis, "f32", minor_to_major=layout.minor_to_major)
    assert back.analysis() == analysis and back.dims == layout.dims
    assert back.padded_elements == dataclasses.replace(layout, tail_alignment=1).padded_elements


@given(st.lists(st.integers(1, 3), max_size=4), st.data())
def test_the_layout_of_an_array_is_its_memory(dims, data):
    memory = np.arange(math.prod(dims), dtype="i4")
    x = memory.reshape(dims).transpose(data.draw(st.permutations(range(len(dims)))))
    assert ts.pack(x, Layout.of(x)).tobytes() == memory.tobytes()


def test_a_tensor_has_a_tile_and_semantics():
    tensor = ts.Tensor(np.ones((2, 4, 5, 3), "f2"), data_format="NHWC", alignment=8)
    layout = Layout.of(tensor)
    assert str(layout) == "f16[2,4,5,3]{3,2,1,0:T(8)}"
    assert ts.pack(tensor, layout).tobytes() == tensor.storage.tobytes()
    rows = (3, 8, "feature"), (5, 0, "spatial"), (4, 0, "spatial"), (2, 0, "batch")
    assert layout.analysis() == LayoutAnalysis([Dimension(*row) for row in rows])


def test_rare_attributes_print_as_they_were_read():
    text = "f32[4,4]{1,0:T(2)L(3)#(s32)*(u64)E(64)S(1)SC(0:1,2)(1:3)M(8)}"
    assert str(Layout.parse(text.replace(":T", " /* sparse */ : D(D,C+~)T"))) == text


X = np.ones((2, 3), "f4")


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "found the end", lambda: Layout.parse("")),
        (ValueError, "found 'x'", lambda: Layout.parse("f32[2]x")),
        (ValueError, "a number but found ')'", lambda: Layout.parse("f32[2]{0:T()}")),
        (ValueError, "found '-'", lambda: Layout.parse("f32[2]{0:T(-1,2)}")),
        (ValueError, "found 'P'", lambda: Layout.parse("f32[2]{0:P(f32[2])}")),
        (ValueError, "alignment L is 0", lambda: Layout.parse("f32[2]{0:L(0)}")),
        (ValueError, "no dimensions", lambda: Layout.parse("token[2]")),
        (ValueError, "a number from 0", lambda: Layout.parse(f"f32[{'9' * 5000}]")),
        (ValueError, "bytes", lambda: Layout.parse(f"f32[{2**40},{2**40}]")),
        (ValueError, "more than 64", lambda: Layout.parse(f"f32[{'1,' * 10**5}1]")),
        (ValueError, "more than 16", lambda: Layout.parse(f"f32[2]{{0:T{'(2)' * 99}}}")),
        (ValueError, "nested more than 100", lambda: Layout.parse("(" * 10**5)),
        (ValueError, "found '/'", lambda: Layout.parse("/* " * 10**5)),
        (TypeError, "b'f32[]'", lambda: Layout.parse(b"f32[]")),
        (ValueError, "outside", lambda: Layout.parse("f32[2]{0:T(4)}").offset([2])),
        (ValueError, "skip, repeat", lambda: Layout.of(X[:, ::2])),
        (ValueError, "skip, repeat", lambda: Layout.of(X[::-1])),
        (TypeError, ">f4", lambda: Layout.of(X.astype(">f4"))),
        (ValueError, "cannot express", lambda: Layout.parse("f32[2,2]{1,0:T(*,2)}").analysis()),
        (ValueError, "cannot hold", lambda: Layout.parse(f"u8[{2**31}]").analysis()),
        (
            ValueError,
            "skip a dimension",
            lambda: Layout.from_analysis(LayoutAnalysis([Dimension(2), Dimension(2, 8)]), "f32"),
        ),
        (TypeError, "holds bfloat16", lambda: ts.pack(X, "bf16[2,3]")),
        (ValueError, "shape (2, 3)", lambda: ts.pack(X, "f32[3,2]")),
        (ValueError, "bounded size", lambda: ts.pack(X, "f32[?,3]")),
        (ValueError, "bounded size", lambda: ts.pack(X, "(f32[2,3])")),
        (ValueError, "slots of 16", lambda: ts.pack(X, "f32[2,3]{1,0:E(16)}")),
        (ValueError, "of memory", lambda: ts.pack(X, f"f32[2,3]{{1,0:T({2**50})}}")),
        (ValueError, "takes 24", lambda: ts.unpack(bytes(23), "f32[2,3]")),
        (TypeError, "expected uint8", lambda: ts.unpack(X, "f32[2,3]")),
    ],
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call()
