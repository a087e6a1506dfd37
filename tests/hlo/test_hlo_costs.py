"""The figures here are XLA's own. `tests/test_peers.py` asks it about whole models."""

import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts

HELPERS = """
sum {
 a = f32[] parameter(0)
 b = f32[] parameter(1)
 c = f32[] add(a, b)
}
row {
 x = f32[1000,1000] parameter(0)
 i = s32[] parameter(1)
 r = f32[1,1000] dynamic-slice(x, i, i)
 c = f32[1,1000] add(r, r)
}
store {
 x = f32[1000,1000] parameter(0)
 i = s32[] parameter(1)
 table = f32[1,1000] constant({...})
 c = f32[1000,1000] dynamic-update-slice(x, table, i, i)
}
both {
 x = f32[10,10] parameter(0)
 n = f32[10,10] negate(x)
 e = f32[10,10] exponential(x)
 r = f32[100] reshape(x)
 t = (f32[10,10], f32[100]) tuple(e, r)
}
opaque_part {
 x = f32[10,10] parameter(0)
 c = f32[10,10] custom-call(x), custom_call_target="mine"
 n = f32[10,10] negate(c)
}
"""
ENTRY = """ENTRY main {
 x = f32[10,10] parameter(0)
 z = f32[] parameter(1)
 i = s32[] parameter(2)
 big = f32[1000,1000] parameter(3)
 v = f32[2,10] parameter(4)
 k = s32[2] parameter(5)
"""
GEMM = '{"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"]}}}'


def last_cost(text):
    info = ts.read_hlo(io.StringIO(text)).computation_infos[-1].instruction_infos[-1]
    return info.flop_count, info.transcendental_count, info.bytes_accessed


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("f32[1,1000] fusion(big, i), kind=kLoop, calls=row", (1000, 0, 8004)),
        ("f32[1000,1000] fusion(big, i), kind=kLoop, calls=store", (0, 0, 8004)),
        ("(f32[10,10], f32[100]) fusion(x), kind=kLoop, calls=both", (100, 100, 1600)),
        ("f32[1,1000] dynamic-slice(big, i, i)", (0, 0, 8004)),
        ("f32[10,10] dynamic-update-slice(x, v, i, i)", (0, 0, 164)),
        ("f32[2,10] gather(x, k)", (0, 0, 168)),
        ("f32[10,10] scatter(x, k, v), to_apply=sum", (20, 0, 248)),
        ("(f32[10,10], f32[10,10]) sort(x, x), to_apply=sum", (700, 0, 1600)),
        ("c64[10,6] fft(x), fft_type=RFFT, fft_length={10}", (2400, 0, 880)),
        ("f32[10,10] cholesky(x)", (333, 0, 400)),
        ("f32[10,10] triangular-solve(x, x)", (2000, 0, 1000)),
        ("f32[10,10]{0,1} transpose(x), dimensions={1,0}", (0, 0, 0)),
        ("f32[10,10]{1,0} transpose(x), dimensions={1,0}", (0, 0, 800)),
        ("s32[10,10] bitcast-convert(x)", (100, 0, 800)),
        ("f32[5,5] reduce-window(x, z), window={size=2x2 stride=2x2}, to_apply=sum", (75, 0, 504)),
        (
            "f32[10,10] reduce-window(x, z), window={size=1x19 pad=0_0x9_9}, to_apply=sum",
            (19, 0, 804),
        ),
        (
            "f32[10,10] select-and-scatter(x, v, z), window={size=5x1}, select=sum, scatter=sum",
            (100, 0, 884),
        ),
        ("f32[10,10] all-reduce(x), to_apply=sum", (100, 0, 800)),
        ("((f32[10,10]), f32[5,10], s32[]) slice-start(x), slice={[0:5],[0:10]}", (0, 0, 400)),
        ("f32[10,10] conditional(i, x, x), branch_computations={both, row}", (1000, 100, 20004)),
        ('f32[10,10] custom-call(x), custom_call_target="mine"', (-1, -1, -1)),
        ("f32[10,10] call(x), to_apply=opaque_part", (100, -1, 800)),
        (
            '(f32[2,10], s8[999]) custom-call(v, x), custom_call_target="__cublas$gemm", '
            f"backend_config={GEMM}",
            (400, 0, 560),
        ),
        ("f32[?] negate(x)", (-1, -1, -1)),
    ],
    ids=lambda value: value[:60] if isinstance(value, str) else "",
)
def test_one_instruction(line, expected):
    assert last_cost(f"{HELPERS}{ENTRY} r = {line}\n}}") == expected


def convolution(image, kernel, result, attributes, opcode="convolution"):
    return last_cost(
        f"f {{\n a = f32{image} parameter(0)\n b = f32{kernel} parameter(1)\n"
        f" c = f32{result} {opcode}(a, b), {attributes}\n}}"
    )[0]


@given(*[st.integers(1, 9)] * 5, *[st.integers(-4, 9)] * 2)
def test_a_convolution_counts_only_real_inputs(size, taps, stride, holes, spread, low, high):
    padded, reach = (size - 1) * holes + 1 + low + high, (taps - 1) * spread + 1
    outputs = len(range(0, padded - reach + 1, stride))
    real = {low + holes * k for k in range(size)}
    pairs = itertools.product(range(outputs), range(taps))
    expected = sum(stride * o + spread * k in real for o, k in pairs)
    window = f"size={taps} stride={stride} pad={low}_{high} lhs_dilate={holes} rhs_dilate={spread}"
    attributes = f"window={{{window}}}, dim_labels=b0f_0io->bf0, feature_group_count=2"
    assert convolution([2, size, 6], [taps, 3, 4], [2, 4, outputs], attributes) == 48 * expected


@pytest.mark.parametrize("batch", [4, 10**12])
def test_a_batched_matmul_as_a_tpu_writes_it(batch):
    window = f"window={{size={batch} stride={batch - 1} lhs_dilate={batch}}}"
    shapes = [batch, 6, 5], [batch, 5, 3], [batch, 6, 3]
    assert convolution(*shapes, f"{window}, dim_labels=0bf_0io->0bf") == 180 * batch


def test_the_gradients_of_a_gpus_convolution_cost_as_much_as_it():
    image, kernel, result = [2, 9, 3], [3, 3, 5], [2, 4, 5]
    kinds = {
        "Forward": (image, kernel, result),
        "BackwardInput": (result, kernel, image),
        "BackwardFilter": (image, result, kernel),
    }
    for kind, shapes in kinds.items():
        target = f'custom_call_target="__cudnn$conv{kind}"'
        attributes = f"window={{size=3 stride=2}}, dim_labels=b0f_0io->b0f, {target}"
        assert convolution(*shapes, attributes, "custom-call") == 2 * 40 * 9


LOOP = """
test {
 s = (s32[], f32[100]) parameter(0)
 i = s32[] get-tuple-element(s), index=0
 end = s32[] constant(12)
 c = pred[] compare(i, end), direction=LT
}
body {
 s = (s32[], f32[100]) parameter(0)
 i = s32[] get-tuple-element(s), index=0
 x = f32[100] get-tuple-element(s), index=1
 step = s32[] constant(3)
 j = s32[] add(i, step)
 y = f32[100] tanh(x)
 t = (s32[], f32[100]) tuple(j, y)
}
ENTRY main {
 x = f32[100] parameter(0)
 first = s32[] constant(2)
 t = (s32[], f32[100]) tuple(first, x)
 w = (s32[], f32[100]) while(t), condition=test, body=body
}"""


@pytest.mark.parametrize(
    ("old", "new", "trips"),
    [
        ("", "", 4),
        ("constant(2)", "constant(99)", 0),
        ("body=body", 'body=body, backend_config={"known_trip_count":{"n":"7"}}', 7),
        ("body=body", 'body=body, backend_config={"known_trip_count":{}}', 0),
        ("constant(2)", "parameter(1)", None),
        ("constant(3)", "constant(0)", None),
        ("constant(12)", "constant(2147483647)", None),
        ("add(i, step)", "add(i, i)", None),
        ("add(i, step)", "multiply(i, step)", None),
        ("=LT", "=NE", None),
    ],
)
def test_a_loop_is_its_body_times_its_trips(old, new, trips):
    expected = (-1, -1, -1) if trips is None else (2 * trips, 100 * trips, (9 + 828) * trips)
    assert last_cost(LOOP.replace(old, new)) == expected
