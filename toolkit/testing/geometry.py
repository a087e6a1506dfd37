"""Strategies for tilings, broadcasts and XLA layouts."""

import functools
from typing import Any, cast

import numpy as np
from hypothesis import strategies as st

from tensorsmith.broadcast.dimension import dim
from tensorsmith.core.checks import Array, DType, Shape, whole_number, whole_numbers
from tensorsmith.layout.element_types import BITS, DTYPE_NAMES
from tensorsmith.layout.layout import Layout
from tensorsmith.layout.shape_text import MAX_TILES
from tensorsmith.testing.source import Arguments, printing_as_code
from tensorsmith.testing.values import (
    Elements,
    checked_elements,
    choices,
    counting,
    draw_dense,
    fixed_or_drawn,
    number_dtype,
)

_SIDES = st.integers(0, 5) | st.integers(1, 5) | st.integers(1, 14)
_PADDINGS = st.sampled_from(["valid", "same", "same_lower", "same_smaug"])
_PADS = st.tuples(st.integers(0, 6), st.integers(0, 6))
_EXPRESSIONS = "N", "M", "N+1", "2*M", "N*M", "(N+M)//2"
_BINDINGS = st.fixed_dictionaries(dict.fromkeys("NM", st.integers(0, 3)))
_NUMPY_TYPES = ("f32", *(k for k, name in DTYPE_NAMES.items() if hasattr(np, name) and k != "f32"))


def _shapes(given: Any, least_rank: int, most_rank: int) -> st.SearchStrategy[Shape]:
    def check(shape: object) -> Shape:
        if len(extents := whole_numbers(shape, "shape", 0)) < least_rank:
            raise ValueError(f"shape is {extents}, expected at least {least_rank} axis")
        return extents

    default = st.lists(_SIDES, min_size=least_rank, max_size=most_rank)
    return fixed_or_drawn(default if given is None else given, check)


def _draw_array(draw: st.DrawFn, shape: Shape, dtype: DType, elements: Elements) -> Array:
    return counting(shape, dtype) if elements is None else draw_dense(draw, shape, dtype, elements)


def tilings(
    shape: Any = None, dtype: Any = np.float64, *, elements: Elements = None
) -> st.SearchStrategy[tuple[Array, Shape, dict[str, Any]]]:
    """Return a strategy for `(x, tile_shape, options)`, as in `to_tiles(x, tile_shape, **options)`.

    `options` has `axes`, a `field` and a `stride` for each of them, and a `padding`. Tiles may be
    larger than `x`, and strides may skip elements. Without `elements`, `x` counts up from 1.

    >>> from hypothesis import find
    >>> find(tilings((3,)), lambda tiling: True)[1:]
    ((1,), {'field': (1,), 'stride': (1,), 'padding': 'valid', 'axes': (0,)})
    """
    shapes, dtypes = _shapes(shape, 1, 4), fixed_or_drawn(dtype, number_dtype)
    checked_elements(elements)

    @st.composite
    def tilings(draw: st.DrawFn) -> Any:
        x = _draw_array(draw, draw(shapes), draw(dtypes), elements)
        axes = tuple(axis for axis in range(x.ndim) if not draw(st.booleans())) or (x.ndim - 1,)
        fields = {axis: draw(st.integers(1, 5)) for axis in axes}
        options = {
            "field": tuple(fields.values()),
            "stride": tuple(draw(st.integers(1, 4)) for _ in axes),
            "padding": draw(_PADDINGS | st.tuples(*[_PADS] * len(axes))),
            "axes": axes,
        }
        tile_shape = tuple(
            fields.get(axis, 1) + draw(st.integers(0, max(5, length // 2)))
            for axis, length in enumerate(x.shape)
        )
        return Arguments((x, tile_shape, options))

    return tilings()


@functools.cache
def _expressions_for(size: int, **values: int) -> list[Any]:
    exact = [text for text in _EXPRESSIONS if dim(text).eval(values) == size]
    return [size, *exact, f"N{size - values['N']:+}"]


def broadcasts(
    shape: Any = None, dtype: Any = np.float64, *, elements: Elements = None, symbolic: bool = False
) -> st.SearchStrategy[tuple[Array, tuple[Any, ...], dict[str, int]]]:
    """Return a strategy for `(x, shape, values)`, as in `broadcast_to(x, shape, values)`.

    With `symbolic`, some sizes of the shape are text in the symbols that `values` binds. Otherwise
    all are integers and `values` is empty. Without `elements`, `x` counts up from 1.

    >>> from hypothesis import find
    >>> x, shape, values = find(broadcasts((2, 3)), lambda case: case[0].size == 2)
    >>> x.shape, shape, values
    ((2, 1), (2, 3), {})
    """
    shapes, dtypes = _shapes(shape, 0, 4), fixed_or_drawn(dtype, number_dtype)
    checked_elements(elements)

    @st.composite
    def broadcasts(draw: st.DrawFn) -> Any:
        target = draw(shapes)
        kept = target[draw(st.just(0) | st.integers(0, len(target))) :]
        source = tuple(size if draw(st.booleans()) else 1 for size in kept)
        values = draw(_BINDINGS) if symbolic else {}
        if symbolic:
            target = tuple(draw(st.sampled_from(_expressions_for(n, **values))) for n in target)
        return Arguments((_draw_array(draw, source, draw(dtypes), elements), target, values))

    return broadcasts()


def layouts(
    shape: Any = None, *, element_types: Any = _NUMPY_TYPES, max_tiles: int = 3
) -> st.SearchStrategy[Layout]:
    """Return a strategy for the `Layout` of one array, which `pack` and `unpack` accept.

    It has any axis order, and may have nested tiles, `*`, a tail alignment and an element size.
    `element_types` are XLA's names, by default those of NumPy's own dtypes.

    >>> from hypothesis import find
    >>> find(layouts((3,)), lambda layout: layout.tiles and layout.padding_bytes).dims
    (3,)
    """
    shapes, types = _shapes(shape, 0, 4), choices(element_types, "element_types", list(BITS))
    sizes = st.integers(1, 4)
    tile = st.builds(
        lambda first, last: (*first, last),
        st.lists(st.sampled_from([1, 2, 3, 4, "*"]), max_size=2),
        sizes,
    )
    tiles = st.lists(tile, max_size=whole_number(max_tiles, "max_tiles", 0, MAX_TILES))

    @st.composite
    def layouts(draw: st.DrawFn) -> Layout:
        dims, element_type = draw(shapes), draw(types)
        bits = BITS[element_type]
        layout = Layout(
            element_type,
            dims,
            minor_to_major=cast(Shape, draw(st.permutations(range(len(dims))[::-1]))),
            tiles=tuple(draw(tiles)),
            tail_alignment=draw(st.sampled_from([1, 1, 1, 7])),
            element_size_in_bits=draw(st.sampled_from([0, 0, bits, max(16, 2 * bits)])),
        )
        return printing_as_code(layout)

    return layouts()
