"""Dimensions as ONNX's shape inference and PyTorch's exporter write them, which is by SymPy."""

import re

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorsmith as ts

SYMBOLS = sympy.symbols("W s0 input.1", integer=True)
divisors = st.integers(1, 12)


def _extend(inner):
    fraction = st.builds(lambda a, p, b, q: a / p + b / q, inner, divisors, inner, divisors)
    rounding = st.sampled_from([sympy.floor, sympy.ceiling])
    extreme = st.sampled_from([sympy.Min, sympy.Max])
    return st.one_of(
        st.builds(lambda a, b: a + b, inner, inner),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a * b, inner, inner),
        st.builds(lambda round, value: round(value), rounding, fraction),
        st.builds(lambda pick, a, b: pick(a, b), extreme, inner, inner),
        st.builds(lambda round, pick, a, b: round(pick(a, b)), rounding, extreme, fraction, inner),
        st.builds(sympy.Mod, inner, divisors),
    )


expressions = st.recursive(
    st.sampled_from(SYMBOLS) | st.integers(0, 9).map(sympy.Integer), _extend, max_leaves=6
)


@settings(max_examples=3 * settings().max_examples)
@given(expressions, st.tuples(*[st.integers(-40, 400)] * len(SYMBOLS)))
def test_values_are_sympys(expression, numbers):
    size = ts.dim(str(expression))
    values = dict(zip(map(str, SYMBOLS), numbers, strict=True))
    expected = expression.xreplace(dict(zip(SYMBOLS, map(sympy.Integer, numbers), strict=True)))
    assert size.eval(values) == expected
    assert ts.dim(str(size)) == size


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("floor(W/2 - 1/2) + 1", 5),
        ("ceiling(W/4)", 3),
        ("Max(1, W - 20)", 1),
        ("Mod(W, 8) + W % 3", 3),
        ("-W**2", -100),
        ("input.1 * a.b.0", 6),
        ("W + (PythonMod(-W, 8))", 16),
        ("CeilToInt(IntTrueDiv(W, 4)) + FloorToInt(IntTrueDiv(-W, 3))", -1),
        ("FloorDiv(W - 3, 2)", 3),
        # Outside floor and ceiling, `/` rounds at once.
        ("W/4 + W/4", 4),
        ("floor(W/4 + W/4)", 5),
    ],
)
def test_forms_that_exporters_write(text, expected):
    assert ts.dim(text).eval({"W": 10, "input.1": 2, "a.b.0": 3}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Mod(W)", "expected ','"),
        ("floor(W, 2)", "expected ')'"),
        ("W % N", "divisor is 'N'"),
        ("floor(W/0)", "divisor is '0'"),
        ("floor(W) + IntTrueDiv(W, 4)", "IntTrueDiv gives a fraction"),
        ("W**N", "exponent"),
        ("9**999**999", "bits"),
        ("input.", "found '.'"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        ts.dim(text)
