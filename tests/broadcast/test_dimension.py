import pickle
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tensorsmith as ts
from support import run_python

NAMES = ["N", "M", "T_2"]
bindings = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(-9, 9) | st.integers()))


def _extend(inner):
    operand = inner | inner.map("({})".format)
    divisors = st.integers(1, 12)
    calls = st.lists(inner, min_size=2, max_size=3).map(", ".join)
    return st.one_of(
        st.builds("{} {} {}".format, operand, st.sampled_from("+-*"), operand),
        st.builds("({}) / {}".format, inner, divisors),
        st.builds("{}//{}".format, inner, divisors),
        operand.map("-{}".format),
        st.builds("{}({})".format, st.sampled_from(["min", "max", "broadcast"]), calls),
    )


texts = st.recursive(st.sampled_from(NAMES) | st.integers(0, 12).map(str), _extend, max_leaves=12)


def _broadcast(*sizes):
    (size,) = set(sizes) - {1} or {1}
    return size


def python_value(text, values):
    try:
        return eval(re.sub("/+", "//", text), {"broadcast": _broadcast}, values)
    except ValueError:
        assume(False)


@settings(max_examples=4 * settings().max_examples)
@given(texts, bindings, st.sets(st.sampled_from(NAMES)))
def test_values_are_pythons_after_simplifying_printing_and_binding(text, values, early):
    expected = python_value(text, values)
    size = ts.dim(text)
    assert size.eval(values) == python_value(str(size), values) == expected
    partly = size.substitute({name: values[name] for name in early})
    assert partly.symbols <= size.symbols - early and partly.eval(values) == expected
    assert size.substitute(values) == expected
    for each in size, partly:
        again = ts.dim(str(each))
        assert again == each and hash(again) == hash(each)


@given(texts, st.dictionaries(st.sampled_from(NAMES), texts), bindings)
def test_expressions_are_substituted_all_at_once(text, replacements, values):
    inner = {name: python_value(each, values) for name, each in replacements.items()}
    expected = python_value(text, values | inner)
    assert ts.dim(text).substitute(replacements).eval(values) == expected


@given(texts, texts, st.integers(1, 9), bindings)
def test_operators_agree_with_text_and_with_integers(first, second, k, values):
    x, y = python_value(first, values), python_value(second, values)
    a, b = ts.dim(first), ts.dim(second)
    assert (
        (a + b, a * b)
        == (b + a, b * a)
        == (ts.dim(f"({first})+({second})"), ts.dim(f"({first})*({second})"))
    )
    assert a * (b + k) - k * a == a * b and (a * k + b) // k == a + b // k
    results = k - a, -a, np.int64(k) * b, (a - b) // k, a % k
    assert [each.eval(values) for each in results] == [k - x, -x, k * y, (x - y) // k, x % k]


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        (" 1 +\n2 * N ", "2*N+1"),
        ("N/2/3", "N//6"),
        ("(6*N+5)/4", "N+N//2+1"),
        ("0-N/2", "-(N//2)"),
        ("(N+1)/2*2", "2*((N+1)//2)"),
        ("min(N+1, 9, min(4, N))", "min(N,4)"),
        ("max(N, N+1)", "N+1"),
        ("broadcast(M, 1, broadcast(N, M))", "broadcast(M,N)"),
        ("in*lambda/(1+1)", "(in*lambda)//2"),
        ("größe - größe", "0"),
    ],
)
def test_canonical_text(text, canonical):
    assert str(ts.dim(text)) == canonical


def test_a_constant_is_at_home_among_integers():
    three, n = ts.dim("N+3-N"), ts.dim("N")
    assert three == 3 == int(three) and {3: "x"}[three] == "x" and np.zeros(three).size == 3
    assert n != "N" and n != 0 and n.eval({n: np.int8(100)}) == 100
    assert pickle.loads(pickle.dumps(n // 2)) == n // 2
    with pytest.raises(ValueError, match="'N' is unbound"):
        int(n)


def test_the_largest_forms_parse_back():
    widest = ts.dim("*".join(f"({'+'.join(f'{x}{i}' for i in range(10))})" for x in "abc"))
    deepest = ts.dim("N")
    for level in range(50):
        deepest = ts.dim(f"{('min', 'max')[level % 2]}({deepest}+M,{level})")
    for size in widest, deepest, ts.dim("N*" * 600 + "N"):
        assert ts.dim(str(size)) == size
    with pytest.raises(ValueError, match="nested more than 50"):
        deepest // 2
    with pytest.raises(ValueError, match="more than 1000 terms"):
        widest + 1


SUM = f"({'+'.join(f'a{i}' for i in range(900))})"
BAD_TEXTS = [
    ("", "found the end, at character 1"),
    ("N+*2", "found '*', at character 3"),
    ("(N+1", "expected ')'"),
    ("2N", "found 'N', at character 2"),
    ("N#M", "found '#'"),
    ("N***2", "character 4"),
    ("1.5", "found '.'"),
    ("None", "found 'None'"),
    ("²", "found '²'"),
    ("N\x1b[2J", "'\\x1b'"),
    ("(N,M)", "found ','"),
    ("min()", "found ')'"),
    ("__import__('os')", "'__import__' is not one of"),
    ("N/M", "divisor is 'M', expected a positive constant, at character 2"),
    ("N/0", "divisor is '0'"),
    ("N/-2", "divisor is '-2'"),
    ("broadcast(2,N,3)", "sizes 2 and 3 do not broadcast"),
    ("N+" * 10_000 + "N", "more than 20000"),
    ("(" * 9000 + "N" + ")" * 9000, "nested more than 50"),
    ("9" * 5000, "1024 bits"),
    ("99999*" * 3000 + "N", "1024 bits"),
    ("*".join(f"(a{i}+b{i})" for i in range(40)), "more than 1000 terms"),
    (f"{SUM}*{SUM}", "more than 1000 terms"),
    (SUM + "*1" * 7000, "terms in all"),
    ("N" + "*5/3" * 99, "multiplies out"),
]


@pytest.mark.parametrize(("text", "message"), BAD_TEXTS, ids=range(len(BAD_TEXTS)))
def test_bad_text_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=re.escape(message)) as raised:
        ts.dim(text)
    assert len(str(raised.value)) < 250 and str(raised.value).isprintable()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "1.5", lambda n: ts.dim(1.5)),
        (TypeError, "True", lambda n: ts.dim(True)),
        (TypeError, "float", lambda n: n * 0.5),
        (TypeError, "N is 2.0", lambda n: n.eval({"N": 2.0})),
        (TypeError, "a mapping", lambda n: n.eval([2])),
        (ValueError, "a single symbol", lambda n: n.substitute({n + 1: 2})),
        (ValueError, "'M' is unbound", lambda n: (n + ts.dim("M")).eval({"N": 1})),
        (ValueError, "divisor", lambda n: 4 // n),
        (ValueError, "1024 bits", lambda n: n.eval({"N": 10**5000})),
        (ValueError, "1000 factors", lambda n: ts.dim("N*" * 9000 + "3")),
        (ValueError, "terms", lambda n: (n * n).substitute({"N": SUM})),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=re.escape(message)):
        call(ts.dim("N"))


def test_reasoning_about_shapes_does_not_load_numba():
    code = """
        import sys, tensorsmith as ts
        ts.MultiBroadcastTo(ts.broadcast_shapes(("N", 1), (3,))).output_facts(ts.Fact("f4", (3,)))
        ts.plan_tiles((9, 9), (4, 4))
        print("numba" in sys.modules)
    """
    assert run_python(code) == "False"
