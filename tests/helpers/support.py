"""Strategies and oracles that the tests share."""

import contextlib
import json
import math
import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import strategies as st

from tensorsmith.cli import main
from tensorsmith.kernels import threads

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="../shared is not beside the checkout"
)

SCIPY_CORE = ["csr", "csc", "coo"]
# Every kernel runs on the first pair. The rest are a fixed sample, since each must be compiled.
KINDS = [
    ("float64", "int32"),
    ("float32", "int64"),
    ("complex128", "int32"),
    ("bool", "int32"),
    ("int8", "int32"),
]
RARE_DTYPES = ["complex64", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]

teams = st.sampled_from([1, 2, 3, 5])
generators = st.integers(0, 2**32).map(np.random.default_rng)
sizes = st.integers(0, 6) | st.integers(7, 40)


@contextlib.contextmanager
def forced_threads(count):
    """Split even the smallest job among `count` threads."""
    previous = threads.choose_count(count)
    try:
        with mock.patch.object(threads, "GRAIN", 1):
            yield
    finally:
        threads.choose_count(previous)


def values(rng, shape, dtype):
    """Values whose sums and products are exact in any order, and which make integers wrap."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    real, imaginary = rng.integers(-4, 5, shape), rng.integers(-4, 5, shape)
    return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)


def _disguise(array, how):
    if how == "strided":
        return np.repeat(array, 2, axis=-1)[..., ::2]
    if how == "fortran":
        return np.asfortranarray(array)
    if how == "reversed":
        return array[::-1].copy()[::-1]
    array = array.copy()
    array.flags.writeable = how != "read-only"
    return array


layouts = st.sampled_from(["plain", "fortran", "read-only", "strided", "reversed"])


@st.composite
def dense_arrays(draw, shape, dtype):
    return _disguise(values(draw(generators), shape, dtype), draw(layouts))


def build(name, shape, rows, columns, data, index="int32", how="plain"):
    """A SciPy matrix with exactly these entries, duplicates and order included."""
    matrix = getattr(sp, f"{name}_array")(shape, dtype=data.dtype)
    if name == "coo":
        matrix.coords = tuple(_disguise(axis.astype(index), how) for axis in (rows, columns))
        matrix.data, matrix.has_canonical_format = _disguise(data, how), False
        return matrix
    major, minor, size = (rows, columns, shape[0]) if name == "csr" else (columns, rows, shape[1])
    order = np.argsort(major, kind="stable")
    indptr = np.searchsorted(major[order], np.arange(size + 1))
    matrix.indptr, matrix.indices = (
        _disguise(a.astype(index), how) for a in (indptr, minor[order])
    )
    matrix.data = _disguise(data[order], how)
    return matrix


@st.composite
def sparse_arrays(draw, shape=None, dtype="float64", index="int32", formats=SCIPY_CORE):
    """Matrices with duplicates, stored zeros, unsorted and repeated rows, and odd array layouts."""
    height, width = shape or (draw(sizes), draw(sizes))
    rng = draw(generators)
    count = draw(st.integers(0, 12) | st.integers(0, 400)) if height and width else 0
    rows, columns = (rng.integers(max(size, 1), size=count) for size in (height, width))
    style = draw(st.sampled_from(["scattered", "canonical", "twin rows", "crowded"]))
    if style == "canonical":
        rows, columns = np.unique([rows, columns], axis=1)
    elif style == "twin rows":
        rows = np.minimum(np.concatenate([rows // 3 * 3 + step for step in range(3)]), height - 1)
        columns = np.tile(columns, 3)
    elif style == "crowded":
        rows[: count * 3 // 4] = height // 2
    data, name = values(rng, len(rows), dtype), draw(st.sampled_from(formats))
    return build(name, (height, width), rows, columns, data, index, draw(layouts))


def entries(matrix):
    """The stored rows, columns and values, found with plain NumPy."""
    if matrix.format == "coo":
        return *matrix.coords, matrix.data
    major = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    pair = (major, matrix.indices) if matrix.format == "csr" else (matrix.indices, major)
    return *pair, matrix.data


def dense_of(matrix):
    rows, columns, data = entries(matrix)
    dense = np.zeros(matrix.shape, data.dtype)
    np.add.at(dense, (rows, columns), data)
    return dense


def stored_positions(matrix):
    return set(zip(*(axis.tolist() for axis in entries(matrix)[:2]), strict=True))


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_sound(matrix, name):
    """A SciPy array whose structure is valid and whose flags are truthful."""
    assert type(matrix) is getattr(sp, f"{name}_array")
    rows, columns, data = entries(matrix)
    assert len(rows) == len(columns) == len(data) == matrix.nnz
    keys = list(zip(*((columns, rows) if name == "csc" else (rows, columns)), strict=True))
    if matrix.has_canonical_format:
        assert keys == sorted(set(keys))
    if name != "coo":
        assert matrix.has_sorted_indices == (keys == sorted(keys))
        matrix.check_format(full_check=True)


@contextlib.contextmanager
def unchanged(*operands):
    arrays = [a for m in operands for a in (entries(m) if sp.issparse(m) else [m])]
    before = [array.tobytes() for array in arrays]
    yield
    assert [array.tobytes() for array in arrays] == before


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_command(capsys, *arguments):
    try:
        status = main([str(argument) for argument in arguments])
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def start_python(code, *arguments, **environment):
    command = [sys.executable, "-P", "-c", textwrap.dedent(code), *map(str, arguments)]
    settings = os.environ | {key: str(value) for key, value in environment.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=settings, text=True, **pipes)


def output_of(process):
    try:
        out, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return out.strip()


def run_python(code, *arguments, **environment):
    return output_of(start_python(code, *arguments, **environment))


@st.composite
def structured_arrays(draw, dtype="float64", index="int32", symmetric=False):
    """As `sparse_arrays`, or with bands or blocks and a few entries missing or astray."""
    height = draw(sizes | st.sampled_from([66, 90]))
    shape = height, height if symmetric or draw(st.booleans()) else draw(sizes)
    a = draw(sparse_arrays(shape, dtype, index))
    style, rng = draw(st.sampled_from(["none", "band", "blocks"])), draw(generators)
    rows, columns, data = entries(a)
    if style != "none":
        down, across = np.indices(shape)
        if style == "band":
            inside = np.isin(across - down, rng.integers(-9, 10, 4))
        else:
            inside = (rng.random((31, 31)) < 0.3)[down // 3, across // 3]
        inside &= rng.random(shape) >= draw(st.sampled_from([0, 0.05]))
        astray = draw(st.sampled_from([0, 3]))
        rows, columns = (
            np.append(down[inside], rows[:astray]),
            np.append(across[inside], columns[:astray]),
        )
        data = values(rng, len(rows), dtype)
    if symmetric:
        rows, columns, data = np.append(rows, columns), np.append(columns, rows), np.tile(data, 2)
    return build(a.format, shape, rows, columns, data, index)


def with_inf_and_nan(rng, x):
    return np.where(rng.random(x.shape) < 0.1, rng.choice([np.inf, -np.inf, np.nan], x.shape), x)


def product_of_entries(a, x):
    """a @ x from the stored entries alone."""
    result = np.zeros((a.shape[0], *x.shape[1:]))
    rows, columns, data = entries(a)
    with np.errstate(invalid="ignore"):
        np.add.at(result, rows, (data * x[columns].T).T)
    return result


# One of each size that has its own movers, and some that have none.
ANY_DTYPES = ["u1", "f2", ">i4", "M8[s]", "c16", "S3", "U3", "u1,f4", "V40", "V100"]


def random_items(rng, shape, dtype):
    """An array of arbitrary bytes."""
    dtype = np.dtype(dtype)
    data = rng.integers(0, 256, math.prod(shape) * dtype.itemsize, np.uint8)
    return data.view(dtype).reshape(shape)


def assert_same_bytes(actual, expected):
    assert (type(actual), actual.shape, actual.dtype) == (
        np.ndarray,
        expected.shape,
        expected.dtype,
    )
    same = actual.tobytes() == expected.tobytes()
    assert same


@st.composite
def strided_views(draw, shape, dtype, repeats=True):
    """A view with its axes in any order, stepped, reversed or repeated, and the array behind it."""
    order = draw(st.just(range(len(shape))) | st.permutations(range(len(shape))))
    choices = [1] * 6 + [-1, 2, 3, 4, -2] + [0] * repeats
    steps = [draw(st.sampled_from(choices)) if place > len(shape) - 3 else 1 for place in order]
    stored = [0] * len(shape)
    for place, size, step in zip(order, shape, steps, strict=True):
        stored[place] = (
            (size - 1) * abs(step) + 1 + draw(st.sampled_from([0, 0, 0, 1])) if size else 1
        )
    base = random_items(draw(generators), stored, dtype)
    turned = base.transpose(order)
    start = turned[(*(slice(None, None, step or 1) for step in steps), ...)]
    strides = [stride * step for stride, step in zip(turned.strides, steps, strict=True)]
    return np.ndarray(shape, dtype, base, start.ctypes.data - base.ctypes.data, strides), base


def shared_cases(name):
    path = SHARED / "cases" / name
    cases = json.loads(path.read_text())["cases"] if path.exists() else [{"id": "absent"}]
    return [pytest.param(case, id=case["id"], marks=needs_shared) for case in cases]
