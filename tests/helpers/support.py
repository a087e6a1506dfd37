"""Oracles and helpers that the tests share."""

import contextlib
import json
import math
import os
import re
import subprocess
import sys
import textwrap
import time
import tracemalloc
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import settings
from hypothesis import strategies as st

from tensorsmith.cli import main
from tensorsmith.kernels.runtime import target, thread_count, threads
from tensorsmith.testing import sparse_arrays
from tensorsmith.testing.assembly import in_format
from tensorsmith.testing.entries import Entries

ROOT = Path(__file__).resolve().parents[2]
RUN = "-m", "tensorsmith", "run"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="../shared is not beside the checkout"
)
IS_DEEP = settings.default.max_examples > 1000
# Most of the suite's time goes to compiling, so CI leaves most dtypes to `nox -s thorough`.
IS_THOROUGH = IS_DEEP or bool(os.environ.get("TENSORSMITH_THOROUGH"))
thorough_only = pytest.mark.skipif(
    not (IS_THOROUGH or target.BOUNDS_CHECKED), reason="it is slow: run `nox -s thorough`"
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
    previous = thread_count.choose(count)
    try:
        with mock.patch.object(threads, "GRAIN", 1):
            yield
    finally:
        thread_count.choose(previous)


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


disguises = st.sampled_from(["plain", "fortran", "read-only", "strided", "reversed"])


@st.composite
def dense_arrays(draw, shape, dtype):
    return _disguise(values(draw(generators), shape, dtype), draw(disguises))


def build(name, shape, rows, columns, data, index="int32"):
    """A SciPy matrix with exactly these entries, duplicates and order included."""
    return in_format(Entries(rows, columns, data), tuple(shape), name, np.dtype(index), False)


def _exact_elements(dtype):
    """As `values`."""
    small = st.integers(-4, 4)
    return {"f": small, "c": st.builds(complex, small, small)}.get(np.dtype(dtype).kind, {})


@st.composite
def exact_arrays(draw, shape=None, dtype="float64", index="int32", formats=SCIPY_CORE, **options):
    """`sparse_arrays` whose products are exact, in arrays that may be strided or read-only."""
    elements = _exact_elements(dtype)
    a = draw(
        sparse_arrays(
            shape, dtype, formats=formats, elements=elements, index_dtype=index, **options
        )
    )
    how = draw(disguises)
    a.data = _disguise(a.data, how)
    if a.format == "coo":
        a.coords = tuple(_disguise(axis, how) for axis in a.coords)
    else:
        a.indptr, a.indices = _disguise(a.indptr, how), _disguise(a.indices, how)
    return a


def arrays_for_format(name, dtype="float64", index="int32"):
    """With sides long enough for whole vectors of rows, and that blocks divide."""
    long = st.sampled_from([12, 36, 66, 90])
    shapes = st.tuples(sizes | long, sizes) | long.map(lambda side: (side, side))
    return exact_arrays(shapes, dtype, index, structure=name if name == "symmetric" else None)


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


def assert_same_arrays(actual, expected):
    """Two compressed matrices store the same entries in the same order."""
    for name in "indptr", "indices", "data":
        assert_same(getattr(actual, name), getattr(expected, name))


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


def outcome(call):
    """Its result or its error, and its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = call()
        except Exception as error:
            result = type(error), str(error)
    return result, [(each.category, str(each.message)) for each in caught]


def served_calls(accelerator):
    """For each operation: the calls that were served, and the reasons for the others."""
    return {row[0]: (int(row[1].replace(",", "")), row[5]) for row in accelerator.report().rows}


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


def cold_cache(folder):
    """Variables under which no kernel is cached yet, in `folder` or in any other place."""
    # A comma changes every entry's name, and nothing else.
    return {"NUMBA_CACHE_DIR": str(folder), "NUMBA_CPU_FEATURES": f"{target.host().features},"}


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def write_code(path, code):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(code), encoding="utf-8")
    return path


def python_in(folder, *arguments, stdin="", **environment):
    """The status, the output and the errors of `python ARGUMENTS`."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        input=stdin,
        env=os.environ | {key: str(value) for key, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.returncode, done.stdout, done.stderr


def report_rows(text):
    """For each operation in a printed report of the accelerator: the calls served, and its row."""
    rows = (re.split(r"\s{2,}", line) for line in text.rpartition("---\n")[2].splitlines())
    return {row[0]: (int(row[1].replace(",", "")), " ".join(row)) for row in rows if row[1:]}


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


def with_long_doubles(*values):
    """A case for systems where they are more than float64, unlike Windows and Apple silicon."""
    absent = np.dtype(np.longdouble).itemsize == 8
    return pytest.param(*values, marks=pytest.mark.skipif(absent, reason="no long double"))
