"""Calls of each served method on random operands, and a comparison down to the index arrays."""

import copy
import operator
import sys
import warnings
from unittest import mock

import numpy as np
import scipy.sparse as sp

from support import IS_DEEP


def values(rng, shape, dtype, special=False):
    """Small whole numbers, whose sums are exact in any order and often cancel."""
    drawn = rng.integers(-2, 4, shape).astype(dtype)
    if drawn.dtype.kind == "c":
        drawn += 1j * rng.integers(-1, 2, shape)
    if special and drawn.dtype.kind in "fc" and drawn.size:
        drawn.flat[rng.integers(drawn.size, size=2)] = rng.choice([np.nan, np.inf, -np.inf], 2)
    return drawn


class Case:
    """Operands that follow from a seed, so that each side gets its own."""

    def __init__(self, seed, dtype, index):
        self.rng, self.dtype, self.index, self.made = np.random.default_rng(seed), dtype, index, []
        self.shape = tuple(self.pick(1, 2, 6, 12, 12, 36, 36) for _ in range(2))
        self.kind, self.special = self.pick("array", "matrix"), self.rng.random() < 0.15
        self.axis = self.pick(0, 1, -1, -2)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def dense(self, *shape, dtype=None):
        drawn = values(self.rng, shape, dtype or self.dtype, self.special and self.pick(0, 1))
        return np.asarray(drawn, order=self.pick("C", "F"))

    def other_dtype(self):
        return self.pick(self.dtype, self.dtype, "f8")

    def sparse(self, *formats, shape=None, dtype=None):
        format, shape = self.pick(*formats or ("csr", "csc")), shape or self.shape
        major, minor = shape[:: -1 if format == "csc" else 1]
        cells = np.flatnonzero(self.rng.random(major * minor) < self.pick(0.02, 0.2, 0.6, 1))
        order = self.pick("canonical", "canonical", "unsorted", "duplicates", "many duplicates")
        if "duplicates" in order:
            cells = cells.repeat(self.rng.integers(1, 3 if order[0] == "d" else 6, len(cells)))
        if order != "canonical" and self.pick(True, True, False):
            cells = cells[np.lexsort((self.rng.random(len(cells)), cells // minor))]
        data = values(self.rng, len(cells), dtype or self.dtype, self.special)
        indptr = np.searchsorted(cells // minor, np.arange(major + 1))
        kind = getattr(sp, f"{'csc' if format == 'csc' else 'csr'}_{self.kind}")
        matrix = kind((data, cells % minor, indptr), shape=shape)
        matrix.indices = matrix.indices.astype(self.index)
        matrix.indptr = matrix.indptr.astype(self.index)
        if format == "coo":
            mixed = self.rng.permutation(len(data)) if order == "unsorted" else slice(None)
            coords = tuple(axis[mixed].astype(self.index) for axis in np.divmod(cells, minor))
            matrix = getattr(sp, f"coo_{self.kind}")((data[mixed], coords), shape=shape)
        elif format == "bsr":
            size = self.pick(1, 2)
            matrix = matrix.tobsr([(1, size)[side % 2 == 0] for side in shape])
        elif format == "dia":
            matrix = matrix.todia()
        self.made.append(matrix)
        return matrix

    def diagonal(self, size):
        factors = values(self.rng, size, self.dtype, self.special)
        matrix = getattr(sp, f"dia_{self.kind}")((factors[None], [0]), shape=(size, size))
        return matrix.asformat(self.pick("dia", "csr", "csc"))

    def key(self, size):
        start, stop = sorted(self.rng.integers(size + 1, size=2).tolist())
        return self.pick(
            slice(None),
            slice(start, stop),
            slice(None, None, self.pick(2, -1, -3)),
            self.rng.random(size) < 0.6,
            self.rng.integers(-size, size, self.pick(1, size, 3 * size)),
            self.rng.permutation(size)[: stop + 1],
            min(start, size - 1),
        )


ALL, THREE = ("csr", "csc", "coo", "bsr", "dia"), ("csr", "csc", "coo")
COMPARISONS = operator.ne, operator.lt, operator.gt, operator.le, operator.ge, operator.eq


def times_dense(case):
    a, columns, dtype = case.sparse(*ALL), case.pick((), (1,), (3,)), case.other_dtype()
    if case.pick(True, False):
        return a @ case.dense(a.shape[1], *columns, dtype=dtype)
    return case.dense(*columns, a.shape[0], dtype=dtype) @ a


def times_sparse(case):
    a, shape = case.sparse(*ALL), (case.shape[1], case.pick(1, 6, 36))
    return a @ case.sparse(*ALL, shape=shape, dtype=case.other_dtype())


def times_diagonal(case):
    a = case.sparse()
    return case.diagonal(a.shape[0]) @ a, a @ case.diagonal(a.shape[1])


def times_stored_zeros(case):
    """SciPy skips them in one product alone, so that they make no NaN of an infinity there."""
    a, case.special = case.sparse(*ALL), True
    a.data[case.rng.random(a.data.shape) < 0.5] = 0
    columns = case.pick((), (3,), (3,))
    return a @ case.dense(a.shape[1], *columns), case.dense(*columns, a.shape[0]) @ a


def conversions(case):
    a = case.sparse("csr", "csc", "coo", "bsr")
    return a.tocsr(), a.tocsc(), a.tocoo(), a.tocoo(copy=case.pick(True, False)), a.toarray()


def construction(case):
    kind, coo = getattr(sp, f"{case.pick(*THREE)}_{case.kind}"), case.sparse("coo")
    coords, shape = [np.int64(axis) for axis in coo.coords], case.pick(None, case.shape)
    dense = kind(case.dense(*case.shape), dtype=case.pick(None, "f8"), shape=shape)
    return dense, kind((coo.data, coords), shape=shape)


def in_place(case):
    a, results = case.sparse(*THREE), []
    for name in case.rng.permutation(["sort_indices", "sum_duplicates", "eliminate_zeros"]):
        getattr(a, name, int)()
        results.append(copy.deepcopy(a))
    return results


def flags(case):
    return case.sparse().has_sorted_indices, case.sparse().has_canonical_format


def indexing(case):
    a, (rows, columns) = case.sparse(), map(case.key, case.shape)
    return a[rows], a[:, columns], a[rows, 1:], a[::2, columns], a.diagonal(case.pick(0, 1, -3))


def two_sparse(case):
    methods = (operator.methodcaller(name, case.sparse()) for name in ("maximum", "minimum"))
    a = case.sparse()
    b = case.pick(a, case.sparse(), case.sparse(*THREE, dtype=case.other_dtype()))
    function = case.pick(*COMPARISONS if IS_DEEP or case.dtype == "f8" else [operator.gt])
    return a + b, a - b, a.multiply(b), function(a, b), case.pick(*methods)(a)


def with_scalar(case):
    a, scalar = case.sparse(), case.pick(0, 1, -1, 1.5) if case.dtype != "?" else False
    function = case.pick(*COMPARISONS if IS_DEEP or case.dtype == "f8" else [operator.gt])
    return function(a, scalar), case.pick(a.maximum, a.minimum)(0 if scalar else scalar)


def with_row_or_column(case):
    height, width = case.shape
    shape = case.pick((width,), (1, width), (height, 1))
    dense = case.dense(*shape, dtype=case.other_dtype())
    return case.sparse(*THREE).multiply(case.pick(dense, dense.view(np.matrix)))


def sums(case):
    a, axis = case.sparse(*THREE), case.pick(case.axis, case.axis, None)
    dtype = case.pick(None, None, "f8")
    mean = a.mean(axis, dtype)
    # SciPy divides float32 values in float32, whatever the dtype of their sum.
    return (
        mean.dtype,
        mean.astype(case.dtype) if case.dtype in ("f4", "c8") else mean,
        a.sum(axis, dtype),
    )


def counts(case):
    a = case.sparse()
    entries = a.getnnz(case.axis) if case.kind == "matrix" else None
    return entries, a.count_nonzero(case.pick(case.axis, case.axis, None))


def extremes(case):
    a, explicit = case.sparse(*THREE), case.pick(False, False, True)
    methods = case.pick((a.max, a.argmax), (a.min, a.argmin))
    return [method(case.axis, explicit=explicit) for method in methods]


def new_values(case):
    a = case.sparse(*THREE)
    return a.copy(), a * case.pick(3, 0.5), a.astype(case.pick("f4", "?")), abs(a), a.power(2), -a


def roots_and_logarithms(case):
    a = case.sparse(*THREE)
    a = case.pick(a, abs(a), abs(a))
    return a.sqrt(), a.log1p(), a.expm1()


def complex_scalars(case):
    a = case.sparse(*THREE)
    return a * case.pick(2j, np.complex64(1 - 1j)), a / 2, a.conj(), a.astype("c16"), a.conj(False)


def kronecker(case):
    b = case.sparse(*ALL, shape=case.pick((1, 1), (2, 6), (6, 2)), dtype=case.other_dtype())
    a, b = case.rng.permutation(np.array([case.sparse(*ALL), b], object))
    return sp.kron(a, b, case.pick(None, "csr", "csc", "coo"))


def stacks(case):
    formats = case.pick(["csr"], ["csc"], THREE)
    a, b, c = (case.sparse(*formats, dtype=case.other_dtype()) for _ in range(3))
    return sp.vstack([a, b, c]), sp.hstack([a, b, c]), sp.block_array([[a, b], [c, a]])


CALLS = (
    *(times_dense, times_sparse, times_diagonal, conversions, construction, in_place, flags),
    *(indexing, two_sparse, with_scalar, with_row_or_column, sums, counts, extremes, new_values),
    *(roots_and_logarithms, times_stored_zeros, complex_scalars, kronecker, stacks),
)


def arrays_of(value):
    if isinstance(value, np.ndarray):
        return [value]
    found = [getattr(value, name, None) for name in ("data", "indices", "indptr", "offsets")]
    return [a for a in (*found, *getattr(value, "coords", ())) if isinstance(a, np.ndarray)]


def _state_of(matrix):
    """All that it holds, flags included. SciPy's own work in place may leave unused ends."""
    state = dict(vars(matrix))
    if "indptr" in state:
        for name in "indices", "data":
            state[name] = state[name][: matrix.indptr[-1]]
    return state


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif sp.issparse(ours):
        assert [a.shape for a in arrays_of(ours)] == [a.shape for a in arrays_of(theirs)]
        our_state, their_state = _state_of(ours), _state_of(theirs)
        assert our_state.keys() == their_state.keys()
        for name in our_state:
            assert_same(our_state[name], their_state[name])
    elif isinstance(ours, np.ndarray | np.generic):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.flags.c_contiguous == theirs.flags.c_contiguous
        if ours.dtype.kind in "fc":
            tolerance = 50 * np.finfo(ours.dtype).eps
            np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), tolerance, tolerance)
        else:
            np.testing.assert_array_equal(ours, theirs)
    else:
        assert ours == theirs


def _empty(*arguments, empty=np.empty, **options):
    """SciPy picks a `*_matrix`'s index dtype from its indices, uninitialized ends included."""
    is_for_scipy = sys._getframe(1).f_globals["__name__"].startswith("scipy")
    return (np.zeros if is_for_scipy else empty)(*arguments, **options)


def outcome(call, case):
    """The result or the error, the warnings, the operands afterwards, and what they share."""
    with warnings.catch_warnings(record=True) as caught, mock.patch.object(np, "empty", _empty):
        warnings.simplefilter("always")
        try:
            result = call(case)
        except (IndexError, OverflowError, RuntimeError, TypeError, ValueError) as error:
            result = f"{error!r}"
    given = [array for matrix in case.made for array in arrays_of(matrix)]
    results = result if isinstance(result, tuple | list) else [result]
    shared = [any(np.shares_memory(a, b) for b in given) for r in results for a in arrays_of(r)]
    return result, [str(each.message) for each in caught], case.made, shared
