"""The laws of MultiBroadcastTo. NumPy on the bound shapes is the oracle."""

import copy
import dataclasses
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import tensorsmith as ts
from support import assert_same, assert_same_bytes, unchanged
from tensorsmith import AxisOp, Fact, MultiBroadcastTo
from tensorsmith.testing import broadcasts

SIZES = [0, 1, 1, 2, 3, "N", "M", "N+1", "2*M", "N*M", "(N+M)//2"]
shapes = st.lists(st.sampled_from(SIZES), max_size=4).map(tuple)
bindings = st.fixed_dictionaries(dict.fromkeys("NM", st.integers(0, 3)))


def bound(shape, values):
    return tuple(eval(str(size), {}, values) for size in shape)


def counting(shape):
    return np.arange(math.prod(shape)).reshape(shape)


@dataclasses.dataclass
class Case:
    op: MultiBroadcastTo
    source: tuple
    values: dict

    def __post_init__(self):
        self.x = counting(bound(self.source, self.values))
        self.y = np.array(np.broadcast_to(self.x, bound(self.op.shape, self.values)))


@st.composite
def cases(draw, least_rank=0):
    """An op, and the shape of an input that it accepts under the values, if not under all."""
    sizes = st.lists(st.integers(0, 4), min_size=least_rank, max_size=4)
    x, target, values = draw(broadcasts(sizes, symbolic=True))
    source = []
    for size, wanted in zip(x.shape, target[len(target) - x.ndim :], strict=True):
        fitting = [each for each in (wanted, size, *SIZES) if bound([each], values) == (size,)]
        source.append(draw(st.sampled_from(fitting[:1]) | st.sampled_from(fitting)))
    return Case(MultiBroadcastTo(target), tuple(source), values)


@given(array_shapes(min_dims=0, min_side=0))
def test_the_default_op_accepts_only_rank_zero(shape):
    assert MultiBroadcastTo.default() == MultiBroadcastTo() == MultiBroadcastTo.new(())
    if shape:
        with pytest.raises(ValueError, match="fewer axes"):
            MultiBroadcastTo.default().eval(np.ones(shape))
    else:
        assert_same(MultiBroadcastTo.default().eval(np.ones(shape)), np.ones(()))


@given(shapes, shapes, bindings)
def test_eval_fails_just_where_numpy_does_and_facts_only_where_it_must(target, source, values):
    op, x = MultiBroadcastTo(target), counting(bound(source, values))
    try:
        expected = np.broadcast_to(x, bound(target, values))
    except ValueError:
        with pytest.raises(ValueError, match="cannot broadcast"):
            op.eval(x, values)
        with pytest.raises(ValueError, match="cannot broadcast"):
            op.concretize_dims(values).output_facts(x)
    else:
        assert_same(op.eval(x, values), expected)
        assert op.output_facts(Fact("i8", source)) == Fact("i8", target)


@given(cases(), st.sampled_from(["?", "f2", "c16", "M8[D]"]))
def test_eval_eval_t_codegen_facts_and_cost_agree(case, dtype):
    op, x, values = case.op, case.x.astype(dtype), case.values
    with unchanged(x):
        y = op(x, values)
    planned = [op.codegen(each, values) for each in (case.source, Fact(dtype, case.source), x)]
    again = [op(y, values), op(x, values), MultiBroadcastTo.eval_t(x, y.shape)]
    for result in y, *again, *(run(x) for run in planned), planned[1](x.copy("F")):
        assert_same_bytes(result, case.y.astype(dtype))
        assert not np.shares_memory(result, x)
    fact = op.output_facts(Fact(dtype, case.source))
    assert (fact.dtype, bound(fact.shape, values)) == (y.dtype, y.shape)
    ((kind, count),) = op.cost()
    assert (kind, bound([count], values)) == ("Buffer", (y.size,))


@given(cases())
def test_binding_in_two_steps_equals_binding_at_once(case):
    first, second = ({name: case.values[name]} for name in "NM")
    at_once = case.op.concretize_dims(case.values)
    assert case.op.concretize_dims(first).concretize_dims(second) == at_once
    assert all(type(size) is int for size in at_once.shape)
    assert_same(at_once(case.x), case.y)


@given(cases(), bindings)
def test_a_decluttered_op_is_the_identity_for_every_binding(case, values):
    assert case.op.declutter(case.op.shape)
    if case.op.declutter(case.source):
        x = counting(bound(case.source, values))
        assert_same(case.op(x, values), x)


@given(cases(), shapes, st.data())
def test_fused_ops_equal_one_after_the_other(case, other, data):
    widened = [data.draw(st.sampled_from(SIZES)) if size == 1 else size for size in case.op.shape]
    wider = MultiBroadcastTo([*other[:1], *widened])
    assert case.op.fuse(wider) == wider
    for second in wider, MultiBroadcastTo(other):
        if fused := case.op.fuse(second):
            assert_same(fused(case.x, case.values), second(case.y, case.values))


@st.composite
def changes(draw, shape):
    """A change, and what it does in NumPy."""
    at = draw(st.integers(0, len(shape)))
    kind = draw(
        st.sampled_from(["add", "reshape", "reshape", *["move", "remove"] * (at < len(shape))])
    )
    if kind == "add":
        return AxisOp.add(at), lambda y, _: np.expand_dims(y, at)
    if kind == "remove" and shape[at] == 1:
        return AxisOp.remove(at), lambda y, _: y.squeeze(at)
    if kind != "reshape":
        to = draw(st.integers(0, len(shape) - 1))
        return AxisOp.move(at, to), lambda y, _: np.moveaxis(y, at, to)
    old = shape[at : draw(st.integers(at, len(shape)))]
    new = draw(st.sampled_from([old[::-1], (1, math.prod(old))]))
    return AxisOp.reshape(at, old, new), lambda y, v: y.reshape(
        y.shape[:at] + bound(new, v) + y.shape[at + len(old) :]
    )


@given(cases(), st.data())
def test_a_change_of_axes_commutes_with_the_op(case, data):
    op, values = case.op, case.values
    change, in_numpy = data.draw(changes(op.shape))
    expected = in_numpy(case.y, values)
    assert_same(change(case.y, values), expected)
    assert_same(change.inverse()(expected, values), case.y)
    assert bound(change.change_shape(op.shape), values) == expected.shape
    if moved := op.change_axes(case.source, change):
        new_op, input_change = moved
        padded = np.array(case.x, ndmin=len(op.shape))
        assert_same(new_op(input_change(padded, values), values), expected)
    else:
        assert change.kind == "reshape"


def test_which_reshapes_are_accepted():
    op, merge = MultiBroadcastTo(("B", 2, 3)), AxisOp.reshape(1, (2, 3), (6,))
    assert op.change_axes((2, 3), merge) == (MultiBroadcastTo(("B", 6)), merge)
    assert op.change_axes(("B", 1, 1), merge)[1] == AxisOp.reshape(1, (1, 1), (1,))
    assert op.change_axes((3,), merge) is op.change_axes((3,), AxisOp.remove(0)) is None


@given(cases())
def test_every_suggested_change_is_accepted(case):
    suggested = case.op.suggested_axis_changes()
    assert len(suggested) == case.op.shape.count(1)
    assert all(case.op.change_axes(case.source, change) for change in suggested)


@given(cases(1), st.data())
def test_slicing_the_output_equals_running_on_the_sliced_input(case, data):
    axis = data.draw(st.integers(-case.y.ndim, case.y.ndim - 1))
    length, size = case.y.shape[axis], case.op.shape[axis]
    end = data.draw(st.integers(0, length))
    start = data.draw(st.integers(0, end))
    limits = data.draw(st.sampled_from([(start, end), (start, size - (length - end))]))
    op, cut = case.op.slice_output(case.source, axis, *limits)
    x = cut(case.x, case.values) if cut else case.x
    assert_same(op(x, case.values), case.y.take(range(start, end), axis))


@given(cases(), st.randoms())
def test_reordering_and_slicing_along_an_invariant_commutes(case, random):
    pairs = case.op.invariants(case.source)
    assert len(pairs) == sum(
        ts.dim(a) == b for a, b in zip(case.source[::-1], case.op.shape[::-1], strict=False)
    )
    for inner, outer in pairs:
        picked = random.sample(range(n := case.y.shape[outer]), random.randint(0, n))
        expected = case.y.take(picked, outer)
        assert_same(MultiBroadcastTo(expected.shape)(case.x.take(picked, inner)), expected)


@given(cases(), st.sampled_from(["i1", "u1"]), st.floats(0.1, 9), st.integers(0, 127))
def test_quantizing_commutes_with_the_op(case, dtype, scale, zero_point):
    def quantized(x):
        return np.asarray(np.clip(np.rint(x / scale) + zero_point, 0, 127), dtype)

    op = case.op.quantize(dtype, scale, zero_point)
    assert_same(op(quantized(case.x), case.values), quantized(case.y))


@given(shapes, shapes)
def test_ops_are_values(shape, other):
    op = MultiBroadcastTo(shape)
    respelled = MultiBroadcastTo([f"({size})*2/2" for size in shape])
    from_info = MultiBroadcastTo(
        [size for size in op.info().removeprefix("shape: (")[:-1].split(", ") if size]
    )
    for same in (
        respelled,
        from_info,
        op.copy(),
        copy.deepcopy(op),
        pickle.loads(pickle.dumps(op)),
        eval(repr(op)),
    ):
        assert op.same_as(same) and same.same_as(op) and hash(same) == hash(op)
    assert op.same_as(MultiBroadcastTo(other)) == (shape == other) and not op.same_as(shape)
    assert (op.name(), op.op_families(), op.validation()) == (
        "MultiBroadcastTo",
        ("core", "mir"),
        "Accurate",
    )
    assert (op.is_stateless(), op.state(), op.nested_model_multipliers()) == (True, None, [])
    with pytest.raises(AttributeError):
        op.shape = other


OP = MultiBroadcastTo(("N-2", 3))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "axis 1 of shape (N, -1) is -1", lambda: MultiBroadcastTo(("N", -1))),
        (ValueError, "-1 with {'N': 1} is negative, on axis 0", lambda: OP(0, {"N": 1})),
        (ValueError, "negative", lambda: OP.concretize_dims({"N": 0})),
        (ValueError, "'N' is unbound", lambda: OP(0)),
        (ValueError, "at most 64 axes", lambda: MultiBroadcastTo([1] * 65)),
        (TypeError, "None", lambda: MultiBroadcastTo((None, 3))),
        (ValueError, "(2,) to (N-2, 3): on axis 1", lambda: OP.output_facts(Fact("f4", 2))),
        (ValueError, "2*M is neither 1 nor 3", lambda: OP.declutter(["2*M"])),
        (TypeError, "expected a Fact", lambda: OP.output_facts((3,))),
        (TypeError, "fixed size", lambda: Fact(object, ())),
        (TypeError, "expected a MultiBroadcastTo", lambda: OP.fuse((3,))),
        (ValueError, "needs size 1 on axis 1", lambda: OP.change_axes((), AxisOp.remove(1))),
        (ValueError, "more axes", lambda: OP.change_axes((), AxisOp.move(0, 2))),
        (ValueError, "products", lambda: AxisOp.reshape(0, (2, "N"), ("N",))),
        (ValueError, "2 to 4 on axis 1", lambda: OP.slice_output((), 1, 2, 4)),
        (TypeError, "int8 or uint8", lambda: OP.quantize("f4", 1.0, 0)),
        (ValueError, "zero_point is -1", lambda: OP.quantize("u1", 1.0, -1)),
        (ValueError, "is for (3,)", lambda: OP.codegen([3], {"N": 4})(np.ones(1))),
        (TypeError, "is for int8", lambda: OP.codegen(Fact("i1", 3), {"N": 4})(np.ones(3))),
    ],
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call()
