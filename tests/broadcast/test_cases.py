"""The results that tract, ONNX Runtime and NumPy agree on."""

import math

import numpy as np
import pytest

import tensorsmith as ts
from support import shared_cases

MESSAGES = {"incompatible": "broadcast", "unbound": "unbound", "parse": "at character"}


def counting(shape):
    return np.arange(math.prod(shape)).reshape(shape)


def content(array):
    return {"shape": list(array.shape), "data": array.ravel().tolist()}


RUN = {
    "broadcast_to": lambda case: content(
        ts.MultiBroadcastTo(case["target"]).eval(counting(case["input"]), case.get("values"))
    ),
    "expand": lambda case: content(ts.expand(counting(case["input"]), case["target"])),
    "multi_broadcast": lambda case: {"shape": list(ts.broadcast_shapes(*case["shapes"]))},
    "concretize": lambda case: {
        "shape": list(ts.MultiBroadcastTo(case["target"]).concretize_dims(case["values"]).shape)
    },
    "eval": lambda case: {"value": ts.dim(case["expr"]).eval(case["values"])},
    "equal": lambda case: {"equal": ts.dim(case["a"]) == ts.dim(case["b"])},
}


def check(kind, case, expect):
    if "error" in expect:
        with pytest.raises(ValueError, match=MESSAGES[expect["error"]]):
            RUN[kind](case)
        return
    actual = RUN[kind](case)
    for key, value in actual.items():
        assert value == (list(map(ts.dim, expect[key])) if key == "shape" else expect[key])
    for probe in expect.get("probes", []):
        check("concretize", {"target": actual["shape"], "values": probe["values"]}, probe)


@pytest.mark.parametrize("case", shared_cases("broadcast.json"))
def test_case(case):
    check(case["kind"], case, case["expect"])
