"""Strategies for sparse matrices and for the operands of a product."""

import functools
import itertools
import reprlib
from typing import Any, cast

import numpy as np
from hypothesis import strategies as st

from tensorsmith.core.checks import DType, one_of, whole_numbers
from tensorsmith.sparse.arrays import INT32, INT32_MAX, INT64, Shape
from tensorsmith.sparse.formats.registry import WRAPPERS
from tensorsmith.testing import assembly
from tensorsmith.testing.entries import Entries, draw_entries, positive_definite, symmetric
from tensorsmith.testing.source import Arguments, printing_as_code
from tensorsmith.testing.values import (
    Elements,
    Reach,
    checked_elements,
    choices,
    draw_dense,
    draw_elements,
    fixed_or_drawn,
    number_dtype,
)

_REACH: dict[str | None, Reach] = {
    None: "any",
    "square": "any",
    "symmetric": "finite",
    "positive definite": "moderate",
}
_KINDS = "sparse @ vector", "sparse @ dense", "sparse @ sparse", "vector @ sparse", "dense @ sparse"
_OPERANDS = "sparse", "vector", "dense", "stack"
_ALL_KINDS = [f"{left} @ {right}" for left in _OPERANDS for right in _OPERANDS]
_LEADING_AXES = st.lists(st.sampled_from([2, 1, 3, 2, 3, 5, 0]), min_size=1, max_size=3)
_SIDES = st.integers(0, 8) | st.integers(1, 5) | st.integers(1, 40)
INDEX_DTYPES: st.SearchStrategy[DType] = st.sampled_from([INT32, INT64])


def _sparse_dtype(dtype: Any) -> DType:
    found = number_dtype(dtype)
    if found.char == "e" or not found.isnative:
        raise TypeError(f"dtype is {found}, which SciPy's sparse arrays cannot hold")
    return found


def _index_dtype(dtype: Any) -> DType:
    found: DType = np.dtype(dtype)
    if found not in (INT32, INT64):
        raise TypeError(f"index_dtype is {found}, expected int32 or int64")
    return found


def _structure(structure: object) -> str | None:
    if structure is None:
        return None
    name = structure.replace("_", " ") if isinstance(structure, str) else structure
    return one_of(name, "structure", [each for each in _REACH if each])


class _Matrices:
    """The checked options that both strategies take."""

    def __init__(
        self, dtype: Any, formats: Any, elements: Any, canonical: object, index_dtype: Any
    ) -> None:
        if not isinstance(canonical, bool):
            raise TypeError(f"canonical is {reprlib.repr(canonical)}, expected True or False")
        self.dtypes = fixed_or_drawn(dtype, _sparse_dtype)
        self.formats = choices(formats, "formats", list(WRAPPERS))
        self.elements, self.canonical = checked_elements(elements), canonical
        self.indices = (
            INDEX_DTYPES if index_dtype is None else fixed_or_drawn(index_dtype, _index_dtype)
        )
        self._known: list[tuple[str, DType, DType]] = []
        if not any(isinstance(each, st.SearchStrategy) for each in (dtype, formats, index_dtype)):
            names = {formats} if isinstance(formats, str) else set(formats)
            ours = names.difference(assembly.SCIPY_FORMATS)
            indices = (INT32, INT64) if index_dtype is None else (np.dtype(index_dtype),)
            self._known = list(itertools.product(ours, [np.dtype(dtype)], indices))

    def prepared(self, strategy: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
        """Our formats compile when a test starts, not in a draw that Hypothesis would find slow."""

        def after_compiling() -> st.SearchStrategy[Any]:
            for name, dtype, index in self._known:
                ones = Entries(np.arange(2), np.arange(2)[::-1], np.ones(2, dtype))
                assembly.in_format(ones, (2, 2), name, index, True)
            return strategy

        return st.deferred(after_compiling) if self._known else strategy

    def draw(self, draw: st.DrawFn, name: str, shape: Shape, structure: str | None) -> Any:
        if name == "symmetric" and structure != "positive definite":
            structure = "symmetric"
        dtype, index = draw(self.dtypes), draw(self.indices)
        index = INT64 if max(shape) > INT32_MAX else index
        elements = draw_elements(draw, self.elements, dtype, _REACH[structure])
        entries = draw_entries(draw, shape, dtype, elements)
        if structure == "symmetric":
            entries = symmetric(entries)
        elif structure == "positive definite":
            # That format does not conjugate, so it holds a Hermitian matrix only if it is real.
            values = entries.values.real.astype(dtype) if name == "symmetric" else entries.values
            entries = positive_definite(Entries(*entries[:2], values), shape[0])
        # Matrices in order are rare by chance, and code often has a path of its own for them.
        canonical = self.canonical or not draw(st.sampled_from([True, False, True, True]))
        if name == "bsr":
            return printing_as_code(assembly.draw_bsr(draw, entries, shape, index, canonical))
        return printing_as_code(assembly.in_format(entries, shape, name, index, canonical))

    def draw_format(self, draw: st.DrawFn, shape: tuple[int, ...]) -> str:
        """Draw a format that can hold this shape."""
        return draw(self.formats if shape[0] == shape[1] else self.formats.filter(_holds_any_shape))


def _holds_any_shape(name: str) -> bool:
    return name != "symmetric"


def sparse_arrays(
    shape: Any = None,
    dtype: Any = np.float64,
    *,
    formats: Any = ("csr", "csc", "coo"),
    elements: Elements = None,
    canonical: bool = False,
    structure: str | None = None,
    index_dtype: Any = None,
) -> st.SearchStrategy[Any]:
    """Return a strategy for sparse matrices, which shrink towards a small CSR with few entries.

    shape, dtype: a value or a strategy. Sides are 0 to 40 by default.
    formats: one or more of `ts.formats()`, "lil" and "dok", or a strategy for them.
    elements: a strategy for the stored values, or keywords for `hypothesis.extra.numpy.from_dtype`.
    canonical: sorted indices and no duplicates. Otherwise a matrix may have either fault.
    structure: "square", "symmetric" or "positive definite".
    index_dtype: int32 or int64, or by default either.

    >>> from hypothesis import find
    >>> a = find(sparse_arrays(structure="positive definite"), lambda a: a.shape[0] == 2)
    >>> a.toarray().tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    matrices = _Matrices(dtype, formats, elements, canonical, index_dtype)
    kind = _structure(structure)
    sides = _SIDES.map(lambda side: max(side, 1)) if kind == "positive definite" else _SIDES
    check = functools.partial(whole_numbers, name="shape", least=0, count=2)
    shapes = fixed_or_drawn(st.tuples(sides, sides) if shape is None else shape, check)
    is_fixed = shape is not None and not isinstance(shape, st.SearchStrategy)
    if is_fixed and shape[0] != shape[1] and (kind or formats == "symmetric"):
        raise ValueError(f"shape is {shape}, but a {kind or formats} matrix needs equal sides")

    @st.composite
    def sparse_arrays(draw: st.DrawFn) -> Any:
        height, width = draw(shapes)
        name = matrices.draw_format(draw, shape) if is_fixed else draw(matrices.formats)
        width = height if kind or name == "symmetric" else width
        return matrices.draw(draw, name, (height, width), kind)

    return matrices.prepared(sparse_arrays())


def matmul_operands(
    shape: Any = None,
    dtype: Any = np.float64,
    *,
    formats: Any = ("csr", "csc", "coo"),
    elements: Elements = None,
    canonical: bool = False,
    kinds: Any = _KINDS,
    index_dtype: Any = None,
) -> st.SearchStrategy[tuple[Any, Any]]:
    """Return a strategy for pairs `(a, b)` that can be multiplied.

    shape: `(rows, inner, columns)`, or a strategy for that. A vector has only the inner axis.
    kinds: one or more such as "sparse @ stack". Each side is "sparse", "vector", "dense" (a matrix)
    or "stack" (of matrices, whose leading axes broadcast). The default has a sparse operand and
    no stack. The rest is as in `sparse_arrays`, and is drawn for each operand.

    >>> from hypothesis import find
    >>> a, x = find(matmul_operands((2, 3, 1), kinds="sparse @ vector"), lambda pair: True)
    >>> a.shape, x.shape
    ((2, 3), (3,))
    """
    products, dtypes = choices(kinds, "kinds", _ALL_KINDS), fixed_or_drawn(dtype, number_dtype)
    # Dense operands alone may have a dtype that no sparse one can, such as float16.
    named = [kinds] if isinstance(kinds, str | st.SearchStrategy) else kinds
    has_sparse = any(isinstance(kind, str) and "sparse" in kind for kind in named)
    matrices = _Matrices(dtype if has_sparse else dtypes, formats, elements, canonical, index_dtype)
    check = functools.partial(whole_numbers, name="shape", least=0, count=3)
    shapes = fixed_or_drawn(st.tuples(_SIDES, _SIDES, _SIDES) if shape is None else shape, check)
    is_fixed = shape is not None and not isinstance(shape, st.SearchStrategy)

    def operand(
        draw: st.DrawFn, kind: str, leading: list[int], outer: int, inner: int, step: int
    ) -> Any:
        """`step` is -1 for the right operand, whose inner axis comes first."""
        own = (inner,) if kind == "vector" else (outer, inner)[::step]
        if kind == "stack":
            kept = leading[draw(st.integers(0, len(leading) - 1)) :]
            own = *(draw(st.sampled_from([size, size, 1])) for size in kept), *own
        if kind != "sparse":
            return draw_dense(draw, own, draw(dtypes), matrices.elements)
        name = matrices.draw_format(draw, own) if is_fixed else draw(matrices.formats)
        own = (inner, inner) if name == "symmetric" else own
        return matrices.draw(draw, name, cast(Shape, own), None)

    @st.composite
    def matmul_operands(draw: st.DrawFn) -> tuple[Any, Any]:
        (left, right), (rows, inner, columns) = draw(products).split(" @ "), draw(shapes)
        leading = draw(_LEADING_AXES) if "stack" in (left, right) else []
        first = operand(draw, left, leading, rows, inner, 1)
        second = operand(draw, right, leading, columns, inner, -1)
        return cast(tuple[Any, Any], Arguments((first, second)))

    return matrices.prepared(matmul_operands())
