import copy
import pickle
import re

import numpy as np
import pytest
import scipy.sparse
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from hypothesis.vendor.pretty import pretty

import tensorsmith as ts
from support import cold_cache, entries, run_python
from tensorsmith import schemas, testing
from tensorsmith.testing import (
    assert_matmul_close,
    broadcasts,
    layouts,
    matmul_operands,
    messages,
    sparse_arrays,
    tilings,
)

SCIPY = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]
OURS = [name for name in ts.formats() if name not in SCIPY]
DTYPES = st.sampled_from(["f8", "f4", "c16", "c8", "?", "i1", "u8", "i8"])
NAMES = {"np": np, "scipy": scipy, "ts": ts} | vars(schemas)


def has_duplicates(a):
    return len(set(zip(*entries(a)[:2], strict=True))) < a.nnz


def is_unsorted(a):
    return a.format != "coo" and not a.has_sorted_indices


@pytest.mark.parametrize(
    ("strategy", "wanted"),
    [
        (sparse_arrays(), lambda a: a.shape[0] == 0),
        (sparse_arrays(), lambda a: a.shape[1] == 0),
        (sparse_arrays(), has_duplicates),
        (sparse_arrays(), is_unsorted),
        (sparse_arrays(), lambda a: (a.data == 0).any()),
        (sparse_arrays(), lambda a: np.isnan(a.data).any()),
        (sparse_arrays(), lambda a: a.format == "csr" and a.indices.dtype == np.int64),
        (sparse_arrays(), lambda a: a.format == "coo" and a.row.dtype == np.int64),
        (sparse_arrays(), lambda a: a.nnz > 100),
        (sparse_arrays(formats="bsr"), lambda a: len(set(a.blocksize)) == 2),
        (matmul_operands(), lambda pair: pair[0].ndim == 1),
        (matmul_operands(), lambda pair: all(map(scipy.sparse.issparse, pair))),
        (matmul_operands(), lambda pair: pair[1].shape[0] == 0),
        (matmul_operands(kinds="stack @ stack"), lambda pair: 2 < pair[0].ndim < pair[1].ndim),
        (matmul_operands(kinds="stack @ sparse"), lambda pair: 1 in pair[0].shape[:-2]),
        (tilings(), lambda tiling: tiling[0].size == 0),
        (tilings(), lambda tiling: tiling[2]["stride"][0] > tiling[2]["field"][0]),
        (broadcasts(), lambda case: 0 in case[1] and case[0].size),
        (broadcasts(), lambda case: 0 < case[0].ndim < len(case[1])),
        (layouts(), lambda layout: len(layout.tiles) > 1 and "*" in str(layout)),
        (messages(schemas.Node), lambda node: node.children and node.metrics),
    ],
)
def test_the_awkward_cases_come_soon(strategy, wanted):
    find(strategy, wanted, settings=settings(max_examples=300, phases=[Phase.generate]))


@given(
    matmul_operands(kinds=["sparse @ stack", "stack @ sparse"], formats=["csr", "coo"])
    | matmul_operands(kinds=["stack @ stack", "vector @ stack", "dense @ dense"], dtype="f2")
)
def test_stacks_are_drawn_and_judged(operands):
    assert_matmul_close(product := ts.matmul(*operands), *operands)
    with pytest.raises(AssertionError, match="shape"):
        assert_matmul_close(product[None], *operands)


def fields_of(value):
    if isinstance(value, tuple):
        return [fields_of(item) for item in value]
    if isinstance(value, np.ndarray):
        with np.errstate(invalid="ignore"):
            return value.dtype, value.shape, value.flags.fnc, repr(value.tolist())
    if not hasattr(value, "tocsr"):
        return value
    if value.format in ("lil", "dok", *OURS):
        return value.format, fields_of(value.tocsr())[:4]
    names = ["data", "indices", "indptr", "coords", "offsets"]
    arrays = [fields_of(getattr(value, name)) for name in names if hasattr(value, name)]
    return type(value), value.shape, arrays[0], value.nnz, arrays


@pytest.mark.parametrize(
    "strategy",
    [
        sparse_arrays(dtype=DTYPES, formats=SCIPY),
        sparse_arrays(formats=OURS, index_dtype="int32"),
        matmul_operands(dtype=DTYPES),
        matmul_operands(kinds=["sparse @ stack", "stack @ vector"]),
        tilings(dtype=DTYPES),
        broadcasts(elements={}, symbolic=True),
        layouts(),
        messages(),
    ],
)
@given(data=st.data())
def test_an_example_prints_as_code_that_builds_it(strategy, data):
    example = data.draw(strategy)
    assert fields_of(eval(pretty(example), NAMES)) == fields_of(example)
    for twin in pickle.loads(pickle.dumps(example)), copy.deepcopy(example):
        assert fields_of(twin) == fields_of(example)


def test_a_failure_shows_the_matrix_as_it_was_given():
    def doubled(a):
        a.data *= 2
        return a

    @given(sparse_arrays(formats="csr", elements=st.just(1.5)).map(doubled))
    def check(a):
        assert a.nnz < 2

    with pytest.raises(AssertionError) as caught:
        check()
    (code,) = re.findall(r"a=(scipy.*\))", "\n".join(caught.value.__notes__))
    assert eval(code, NAMES).data.tolist() == [3, 3]


def product(a, x, fault):
    y, row = np.zeros(a.shape[0]), 0
    for start, end in zip(a.indptr, a.indptr[1:], strict=False):
        columns, values = a.indices[start:end], a.data[start:end]
        if fault == "ignores duplicates":
            columns, first = np.unique(columns, return_index=True)
            values = values[first]
        if fault == "assumes sorted indices":
            columns = np.sort(columns)
        with np.errstate(all="ignore"):
            y[row] = (values * x[columns]).sum()
        row += start < end or fault != "mishandles an empty row"
    return y


@pytest.mark.parametrize(
    ("fault", "evidence"),
    [
        ("ignores duplicates", has_duplicates),
        ("assumes sorted indices", is_unsorted),
        ("mishandles an empty row", lambda a: 0 in np.diff(a.indptr)),
    ],
)
def test_a_planted_fault_is_found_and_shrunk_to_a_few_entries(fault, evidence):
    def fails(operands):
        assert_matmul_close(product(*operands, None), *operands)
        try:
            assert_matmul_close(product(*operands, fault), *operands)
        except AssertionError:
            return True

    operands = matmul_operands(formats="csr", kinds="sparse @ vector")
    a, _ = find(operands, fails, settings=settings(max_examples=300))
    assert evidence(a) and a.nnz <= 4


@given(st.data(), st.sampled_from(SCIPY), DTYPES, array_shapes(min_dims=2, max_dims=2, min_side=0))
def test_the_arguments_are_kept_to(data, name, dtype, shape):
    a = data.draw(sparse_arrays(shape, dtype, formats=[name], elements=st.just(1), canonical=True))
    assert type(a) is getattr(scipy.sparse, f"{name}_array")
    assert (a.shape, a.dtype) == (shape, dtype) and set(a.toarray().flat) <= {0, 1}
    if name in ("csr", "csc", "coo", "bsr"):
        assert a.has_canonical_format
    if name in ("csr", "csc", "coo"):
        keys = list(zip(*entries(a)[1::-1] if name == "csc" else entries(a)[:2], strict=True))
        assert keys == sorted(set(keys))


@given(sparse_arrays((2**40, 2**41), formats="coo", index_dtype="int32"))
def test_a_vast_shape_costs_nothing(a):
    assert a.shape == (2**40, 2**41) and a.row.dtype == np.int64


@given(sparse_arrays(array_shapes(min_dims=2, max_dims=2), structure="square"))
def test_square(a):
    assert a.shape[0] == a.shape[1]


@given(sparse_arrays(dtype=DTYPES, formats=SCIPY, structure="symmetric"))
def test_symmetric(a):
    with np.errstate(over="ignore"):
        for dense in a.toarray(), a.tocsr().toarray():
            assert np.array_equal(dense, dense.T)


@given(
    sparse_arrays(dtype=DTYPES, formats=SCIPY, structure="positive definite")
    | sparse_arrays(dtype="f4", elements={}, structure="positive_definite")
    | sparse_arrays(
        dtype="c16", formats="symmetric", structure="positive definite", index_dtype="i4"
    )
)
def test_positive_definite(a):
    dense = a.toarray().astype(complex)
    assert np.array_equal(dense, dense.conj().T)
    assert np.isfinite(np.linalg.cholesky(dense)).all() and len(dense)


@given(matmul_operands(formats=[*SCIPY, *OURS], index_dtype="int32", kinds="sparse @ vector"))
def test_every_format_is_an_operand(operands):
    assert_matmul_close(ts.matmul(*operands), *operands)


@given(broadcasts(symbolic=True))
def test_symbolic_sizes_are_bound(case):
    x, shape, values = case
    bound = [eval(str(size), {}, values) for size in shape]
    assert np.array_equal(ts.broadcast_to(*case), np.broadcast_to(x, bound))


@pytest.mark.parametrize(
    ("strategy", "arguments", "error", "cause"),
    [
        (sparse_arrays, {"shape": (2, 3, 4)}, ValueError, "2 entries"),
        (sparse_arrays, {"shape": (2, -1)}, ValueError, "-1"),
        (sparse_arrays, {"shape": (2, 3), "structure": "square"}, ValueError, "equal sides"),
        (sparse_arrays, {"shape": (2, 3), "formats": "symmetric"}, ValueError, "equal sides"),
        (sparse_arrays, {"structure": "banded"}, ValueError, "'banded'"),
        (sparse_arrays, {"formats": ["csr", "crs"]}, ValueError, "'crs'"),
        (sparse_arrays, {"formats": []}, ValueError, "empty"),
        (sparse_arrays, {"dtype": "f2"}, TypeError, "float16"),
        (sparse_arrays, {"dtype": object}, TypeError, "object"),
        (sparse_arrays, {"elements": [1, 2]}, TypeError, r"\[1, 2\]"),
        (sparse_arrays, {"canonical": "yes"}, TypeError, "'yes'"),
        (sparse_arrays, {"index_dtype": "i2"}, TypeError, "int16"),
        (matmul_operands, {"kinds": "dense @ full"}, ValueError, "'dense @ full'"),
        (tilings, {"shape": ()}, ValueError, "at least 1"),
        (layouts, {"element_types": "float32"}, ValueError, "'float32'"),
        (messages, {"kind": dict}, TypeError, "dict"),
    ],
)
def test_bad_arguments_are_refused_at_once(strategy, arguments, error, cause):
    with pytest.raises(error, match=cause):
        strategy(**arguments)


@pytest.mark.parametrize("element", [300, 0.5, "x", (1, 2)])
def test_elements_that_the_dtype_cannot_hold_are_refused(element):
    with pytest.raises(ValueError, match="int8 cannot hold"):
        find(sparse_arrays(dtype="i1", elements=st.just(element)), lambda a: a.nnz)


def test_each_passes_the_default_health_checks_on_a_cold_cache(tmp_path):
    code = """
        from hypothesis import given, settings
        from tensorsmith import testing
        strategies = [getattr(testing, name)() for name in testing.__all__ if "assert" not in name]
        for strategy in *strategies, testing.sparse_arrays(formats="rle", index_dtype="int32"):
            defaults = settings(settings.get_profile("default"), derandomize=True)
            defaults(given(strategy)(lambda example: None))()
        print(len(strategies))
    """
    assert run_python(code, **cold_cache(tmp_path)) == str(len(testing.__all__) - 1)
