"""The catalog against what calls really launch."""

import gc
import io
import itertools
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from scipy.sparse import csgraph

import tensorsmith as ts
from linear_systems import laplacian, shuffled
from sparse_calls import CALLS, Case, outcome
from support import run_command, thorough_only
from tensorsmith import catalog
from tensorsmith.accelerator import (
    dispatch,
    linalg,  # noqa: F401
)
from tensorsmith.accelerator.operation import operations_of
from tensorsmith.catalog.algorithms import ALGORITHMS
from tensorsmith.cli.sample import sample_matrix
from tensorsmith.kernels.runtime import cache, launcher
from tensorsmith.kernels.runtime.signature import signature_of
from tensorsmith.sparse import regroup


def identities(forms):
    return {(form.body.__name__, form.signature) for form in forms}


@pytest.fixture
def launched(monkeypatch):
    """The last set in this list gets the name and the signature of each launch."""
    sets, resolve = [set()], launcher.Kernel.resolve

    def noting(kernel, *arguments):
        sets[-1].add((kernel.body.__name__, signature_of(kernel.body.__annotations__, arguments)))
        try:
            return resolve(kernel, *arguments)
        finally:
            kernel.first = partial(noting, kernel)

    catalog.common_forms()  # which imports the kernels
    monkeypatch.setattr(launcher.Kernel, "resolve", noting)
    kernels = [each for each in gc.get_objects() if type(each) is launcher.Kernel]
    for kernel in kernels:
        monkeypatch.setattr(kernel, "first", kernel.resolve)
    # Small operands then also take the way of large and scattered ones.
    shifts = itertools.cycle([0, 0, 1])
    monkeypatch.setattr(regroup, "_bucket_shift", lambda keys, _: len(keys) and next(shifts))
    ts.set_num_threads(2)
    return sets


@pytest.mark.parametrize(("dtype", "index"), [("f8", "i4"), ("f4", "i8"), ("i8", "i8")])
def test_a_served_call_launches_only_what_its_record_names(
    in_many_pieces, launched, monkeypatch, dtype, index
):
    attempt, undeclared, served = dispatch.attempt, set(), set()

    def watched(operation, size, mode, arguments, keywords):
        launched.append(set())  # a call within it has a set of its own
        result, reason = attempt(operation, size, mode, arguments, keywords)
        if own := launched.pop():
            declared = [*catalog.forms("threads"), *operation.kernels(*arguments, **keywords)]
            undeclared.update((operation.name, *each) for each in own - identities(declared))
            served.add(operation.name)
        return result, reason

    monkeypatch.setattr(dispatch, "attempt", watched)
    with ts.accelerate(always=True):
        for call, seed in itertools.product(CALLS, range(25)):
            # A `*_matrix` has 64-bit indices only if it needs them: SciPy narrows these midway.
            if (case := Case(seed, dtype, index)).kind == "array" or index == "i4":
                outcome(call, case)
    assert len(served) > 25 and sorted(map(str, undeclared)) == []


def typed(matrix, dtype, index):
    matrix = matrix.astype(dtype)
    matrix.indptr, matrix.indices = matrix.indptr.astype(index), matrix.indices.astype(index)
    return matrix


def graph(nodes, edges):
    """Undirected and unweighted, with one hub."""
    ends = np.random.default_rng(0).integers(nodes, size=(2, edges))
    ends[0, :500] = 0
    links = sp.csr_array((np.ones(edges), ends), shape=(nodes, nodes))
    return (links + links.T).astype(bool)


def convert_and_multiply(a):
    coo, x = a.tocoo(), np.ones(a.shape[0], a.dtype)
    assembled = sp.coo_array((np.tile(coo.data, 2), np.tile(coo.coords, 2)), shape=a.shape)
    assembled.coords = tuple(axis.astype(a.indices.dtype) for axis in assembled.coords)
    for matrix in a, a.T, coo:
        ts.matmul(matrix, x)
        for name in "csr", "csc", "coo", "dense":
            ts.convert(matrix, name)
    ts.convert(assembled, "csr"), ts.convert(a.toarray(), "csr")
    few = typed(sp.eye_array(len(x), format="csr"), a.dtype, a.indices.dtype)
    for left, right in (a, a), (a, a.T), (a.T, a), (few, few), (few, a):
        ts.matmul(left, right), ts.matmul(left, right, format="dense")
        ts.matmul(left, right, mask=a), ts.matmul(left, right, mask=few)


def use_every_format(a):
    for width in 2, 4, 8, 16, 32, 64, 128, 256:
        block = np.ones((width, a.shape[0]), a.dtype)
        ts.matmul(a, block.T), ts.matmul(a, block.T.copy()), ts.matmul(block, a)
    ts.matmul(block.T, block, mask=a)
    for name in ts.formats():
        converted = ts.convert(a, name)
        ts.matmul(converted, block[0]), ts.matmul(block[0], converted)
        ts.convert(converted, "csr")


def tune_each_kind(dtype, index):
    """Matrices whose structures and values lead the tuner to each of its usual forms."""
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(60, 60))
    ts.tune(typed(sample_matrix(30), dtype, index), columns=(1, 32), budget=60)
    ts.tune(typed(sp.kronsum(line, line, format="csr"), dtype, index), budget=60)
    for links in graph(2000, 10_000), graph(200_000, 150_000):
        ts.tune(matrix := typed(links, dtype, index), budget=60)
        matrix.data /= np.arange(3, links.nnz + 3)
        ts.tune(matrix, budget=60)


def accelerated_methods(a):
    untidy, x = a[:, ::-1], np.ones(a.shape[0], a.dtype)
    with ts.accelerate(always=True):
        abs(a).sqrt(), -a, a.power(2), a * 2, a > 0, a != 0, a.astype("f4"), a.astype("f8")
        a + a, a - untidy, a.multiply(untidy), a.multiply(a[:, ::-1] @ a), a + untidy
        a.multiply(x), a.multiply(x[:, None]), a.multiply(np.ones(len(x))), a.diagonal()
        a[::2], a[1:, 1:], a[:, [1, 1]], a.copy(), sp.diags_array(x) @ a, sp.diags_array(x) @ x
        for axis in 0, 1:
            a.sum(axis), a.mean(axis), a.max(axis), a.argmin(axis), a.count_nonzero(axis)
        a.sum(), a.astype("f4").power(2).log1p(), untidy.sort_indices()
        sp.csr_matrix((a.data, np.int64(a.tocoo().coords)))


@thorough_only
def test_after_warmup_common_calls_compile_nothing(capsys, launched):
    assert run_command(capsys, "warmup")[0] == 0
    common = catalog.common_forms()
    assert all(cache.read(form.name, [cache.writable_folder()]) for form in common)
    for dtype, index in itertools.product(("f8", "f4", "i8", "i4", "?"), ("i4", "i8")):
        convert_and_multiply(typed(sample_matrix(20) * 100, dtype, index))
        if dtype[0] == "f":
            use_every_format(typed(sample_matrix(20), dtype, index))
            accelerated_methods(typed(sample_matrix(20), dtype, index))
            tune_each_kind(dtype, index)
            ts.fold(np.ones((8, 4), dtype), (2, 3, 3), 2)
    text = b"%%MatrixMarket matrix coordinate real general\n1 1 999\n" + b"1 1 1\n" * 999
    ts.read(io.BytesIO(text)), ts.concat([np.ones(2)] * 2), ts.concat([np.ones(4)[::2]] * 2)
    assert len(launched[0]) > 400
    assert sorted(launched[0] - identities(common), key=str) == []


def test_every_entry_is_a_kernel_with_the_variables_that_it_is_given():
    for algorithm in ALGORITHMS:
        assert list(catalog.forms(algorithm, value="float64", index="int32"))


def test_a_served_solver_launches_only_what_its_record_names(launched):
    rng, declared = np.random.default_rng(0), set()
    a = sp.csc_array(sp.kron(laplacian(40, 40, drift=0.3), np.ones((2, 2)) + np.eye(2)))
    for operation in operations_of("tensorsmith.accelerator.linalg"):
        lines = a.shape[0], a.nnz, a.data, a.indices, a.indptr, np.ones((1, 9))
        if operation.name == "spsolve":
            declared |= identities([*catalog.forms("threads"), *operation.kernels(*lines)])
    partly_triangular = sp.block_array([[sp.eye_array(3200), None], [a, shuffled(a, rng)]])
    matrices = [sp.csc_array(each) for each in (a, partly_triangular, a + sp.eye_array(3200, k=9))]
    for matrix in matrices:
        matrix.sum_duplicates()
    with ts.accelerate(always=True):
        for matrix in matrices:
            sla.spsolve(matrix, np.ones((matrix.shape[0], 17)))
    assert len(launched[0]) > 25
    assert sorted(map(str, launched[0] - declared)) == []


@pytest.mark.parametrize(
    "name",
    [
        "cg",
        "bicgstab",
        "gmres",
        "minres",
        "lsqr",
        "lsmr",
        "expm_multiply",
        "dijkstra",
        "connected_components",
    ],
)
def test_a_short_solve_or_a_search_launches_only_what_its_record_names(launched, name):
    a = sp.csr_array(abs(laplacian(30, 30)) + 50 * sp.eye_array(900) + sp.eye_array(900, k=2))
    package = sla if hasattr(sla, name) else csgraph
    arguments = (a, np.ones(900)) if package is sla else (a, False)
    launched.append(set())
    with ts.accelerate(always=True):
        getattr(package, name)(*arguments)
    operation = next(o for o in operations_of("tensorsmith.accelerator") if o.name == name)
    declared = identities([*catalog.forms("threads"), *operation.kernels(*arguments)])
    assert launched[-1] and sorted(map(str, launched[-1] - declared)) == []
