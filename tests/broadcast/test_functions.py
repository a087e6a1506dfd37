import functools
import math
import re

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

import tensorsmith as ts
from support import ANY_DTYPES, assert_same, assert_same_bytes, forced_threads, strided_views, teams
from tensorsmith.testing import broadcasts

shapes = st.lists(st.sampled_from([0, 1, 1, 1, 2, 3]), max_size=4).map(tuple)


@st.composite
def large_shapes(draw):
    shape = draw(st.lists(st.integers(1, 7) | st.sampled_from([17, 40, 311, 1009]), max_size=7))
    while math.prod(shape) > 40_000:
        shape.pop(0)
    return shape


@pytest.mark.kernels
@settings(max_examples=5 * settings().max_examples)
@given(st.data(), st.sampled_from(ANY_DTYPES[:4] + ANY_DTYPES), teams, st.booleans())
def test_broadcast_to_agrees_with_numpy(data, dtype, team, into_view):
    model, target, _ = data.draw(broadcasts(large_shapes()))
    x, _ = data.draw(strided_views(model.shape, dtype))
    out = data.draw(strided_views(target, dtype, repeats=False))[0] if into_view else None
    with forced_threads(team):
        y = ts.broadcast_to(x, target, out=out)
    assert y is out if into_view else y.flags.c_contiguous and y.flags.owndata and y.flags.writeable
    assert_same_bytes(y, np.broadcast_to(x, target))


@functools.cache
def onnx_expand():
    x, y = (helper.make_tensor_value_info(name, TensorProto.INT64, None) for name in "xy")
    shape = helper.make_tensor_value_info("shape", TensorProto.INT64, [None])
    graph = helper.make_graph(
        [helper.make_node("Expand", ["x", "shape"], ["y"])], "g", [x, shape], [y]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return onnxruntime.InferenceSession(model.SerializeToString())


@settings(max_examples=3 * settings().max_examples)
@given(shapes, shapes)
def test_expand_agrees_with_onnx_runtime(source, target):
    x, shape = np.arange(math.prod(source)).reshape(source), np.array(target, np.int64)
    try:
        (expected,) = onnx_expand().run(None, {"x": x, "shape": shape})
    except (Fail, InvalidArgument):
        with pytest.raises(ValueError, match="cannot broadcast"):
            ts.expand(x, shape)
    else:
        assert_same(ts.expand(x, shape), expected)


@given(
    st.lists(
        st.lists(st.sampled_from([0, 1, 1, 2, "N", "M", "N+1", "2*M"]), max_size=3), max_size=4
    ),
    st.integers(0, 2),
    st.integers(0, 2),
)
def test_symbolic_shapes_broadcast_as_their_values_do(given_shapes, n, m):
    values = {"N": n, "M": m}
    arrays = [np.ones([eval(str(size), values.copy()) for size in shape]) for shape in given_shapes]

    def symbolic():
        return ts.MultiBroadcastTo(ts.broadcast_shapes(*given_shapes)).concretize_dims(values).shape

    try:
        expected = np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        for call in symbolic, lambda: ts.broadcast_arrays(*arrays):
            with pytest.raises(ValueError, match="broadcast"):
                call()
    else:
        assert symbolic() == expected
        assert [each.shape for each in ts.broadcast_arrays(*arrays)] == [expected] * len(arrays)


def test_out_may_hold_the_input():
    out = np.arange(3000.0).reshape(1000, 3)
    expected = np.tile(out[:3, 0], (1000, 1))
    assert_same(ts.broadcast_to(out[:3, 0], out.shape, out=out), expected)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (
            ValueError,
            "(3, 4) to (2, 3, 1): on axis 2",
            lambda: ts.broadcast_to(np.ones((3, 4)), (2, 3, 1)),
        ),
        (
            ValueError,
            "(2, 1) and (5, 3, 7): on axis 1",
            lambda: ts.broadcast_shapes((2, 1), 7, (5, 3, 7)),
        ),
        (ValueError, "(2*N,) and (3,)", lambda: ts.broadcast_shapes("2*N", 3)),
        (ValueError, "is -1, which is negative", lambda: ts.expand(0, (-1, 2))),
        (ValueError, "of memory", lambda: ts.broadcast_to(0, (10**7, 10**7))),
        (ValueError, "of memory", lambda: ts.broadcast_to(0, [2**62] * 60)),
        (ValueError, "of memory", lambda: ts.broadcast_to(0, (0, 2**62, 2**62))),
        (ValueError, "too large", lambda: ts.broadcast_to(0, "N*N", {"N": 2**40})),
        (ValueError, "of memory", lambda: ts.broadcast_arrays(np.ones((10**6, 1)), np.ones(10**6))),
        (TypeError, "2.0", lambda: ts.broadcast_to(0, (2.0,))),
        (TypeError, "Python objects", lambda: ts.broadcast_to(None, 2)),
        (TypeError, "out has dtype float64", lambda: ts.broadcast_to(0, 2, out=np.ones(2))),
    ],
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call()
