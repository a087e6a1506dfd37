"""What the strategies share: arguments that may be strategies, and the values of arrays."""

import functools
import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, one_of, value_dtype

Checked = TypeVar("Checked")
Elements = st.SearchStrategy[Any] | Mapping[str, Any] | None
Reach = Literal["moderate", "finite", "any"]

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
_MOST_DRAWN = 24
_MODERATE = 100


def fixed_or_drawn(given: Any, check: Callable[[Any], Checked]) -> st.SearchStrategy[Checked]:
    """A fixed value is checked at once, and those of a strategy as they are drawn."""
    return given.map(check) if isinstance(given, st.SearchStrategy) else st.just(check(given))


def choices(given: object, name: str, allowed: Sequence[str]) -> st.SearchStrategy[str]:
    """A strategy for a name, from one name, several, or a strategy."""
    check = functools.partial(one_of, name=name, choices=allowed)
    if isinstance(given, str | st.SearchStrategy):
        return fixed_or_drawn(given, check)
    if not isinstance(given, Sequence | set | frozenset):
        raise TypeError(f"{name} is {reprlib.repr(given)}, expected a name, several, or a strategy")
    if not given:
        raise ValueError(f"{name} is empty, expected some of {', '.join(allowed)}")
    names = list(map(check, given))
    return st.sampled_from(names if isinstance(given, Sequence) else sorted(names))


def number_dtype(dtype: Any) -> DType:
    found: DType = np.dtype(dtype)
    value_dtype(found)
    return found


def checked_elements(elements: Any) -> Elements:
    if elements is not None and not isinstance(elements, st.SearchStrategy | Mapping):
        raise TypeError(
            f"elements is {reprlib.repr(elements)}, expected a strategy or from_dtype's keywords"
        )
    return elements


@functools.cache
def _tiers(dtype: DType, reach: Reach) -> st.SearchStrategy[st.SearchStrategy[Any]]:
    """A strategy for the kinds of value in an array, from small whole numbers to any.

    One kind serves a whole array. Otherwise a NaN or an overflow would hide other faults.
    """
    if dtype.kind == "b":
        return st.just(st.booleans())
    whole = st.integers(0 if dtype.kind == "u" else -4, 4)
    tiers: list[st.SearchStrategy[Any]] = [whole]
    if dtype.kind in "fc":
        most = _MODERATE
        tiers.append(from_dtype(dtype, min_value=-most, max_value=most, max_magnitude=most))
    if reach != "moderate":
        tiers.append(from_dtype(dtype, allow_nan=False, allow_infinity=False))
    if reach == "any" and dtype.kind in "fc":
        special = st.sampled_from([math.nan, math.inf, -math.inf])
        tiers += [whole | st.just(math.nan), whole | special | from_dtype(dtype)]
    return st.sampled_from(tiers)


def draw_elements(
    draw: st.DrawFn, elements: Elements, dtype: DType, reach: Reach = "any"
) -> st.SearchStrategy[Any]:
    """The strategy for the values of one array."""
    if elements is None:
        return draw(_tiers(dtype, reach))
    return from_dtype(dtype, **elements) if isinstance(elements, Mapping) else elements


def as_values(drawn: Sequence[Any], dtype: DType) -> Array:
    """Floats may round, but no integer may wrap and no fraction be cut."""
    try:
        with np.errstate(all="ignore"):
            values = np.array(drawn, dtype)
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or values.ndim != 1 or (dtype.kind in "biu" and values.tolist() != drawn):
        raise ValueError(f"elements gave {reprlib.repr(drawn)}, which {dtype} cannot hold")
    return values


def draw_values(
    draw: st.DrawFn, elements: st.SearchStrategy[Any], dtype: DType, count: int
) -> Array:
    """A few values are drawn and the rest repeat them at random, so a large array costs little."""
    values = memory.allocate((count,), dtype)
    if count:
        most = min(count, _MOST_DRAWN)
        drawn = as_values(draw(st.lists(elements, min_size=min(count, 4), max_size=most)), dtype)
        values[: len(drawn)] = drawn
        if len(drawn) < count:
            values[len(drawn) :] = draw(generators).choice(drawn, count - len(drawn))
    return values


def counting(shape: Shape, dtype: DType) -> Array:
    """1, 2, 3 and so on, among which any element out of place shows."""
    memory.require_array(shape, np.result_type(dtype, np.int64))
    with np.errstate(over="ignore"):
        return np.arange(1, math.prod(shape) + 1).astype(dtype).reshape(shape)


def draw_dense(draw: st.DrawFn, shape: Shape, dtype: DType, elements: Elements) -> Array:
    # Shrinking tries this first. Among zeros, a wrong index would have to stay where it was found.
    if elements is None and draw(st.sampled_from([True, False, False, False])):
        return counting(shape, dtype)
    values = draw_values(draw, draw_elements(draw, elements, dtype), dtype, math.prod(shape))
    return values.reshape(shape, order="F" if len(shape) > 1 and draw(st.booleans()) else "C")
