"""A strategy for XLA's messages, made from their descriptors."""

import functools
import math
import reprlib
from typing import Any

from hypothesis import strategies as st

from tensorsmith import schemas
from tensorsmith.core.checks import whole_number
from tensorsmith.schemas import runtime
from tensorsmith.schemas.message import Message
from tensorsmith.testing.source import printing_as_code
from tensorsmith.testing.values import fixed_or_drawn

_KINDS = [runtime.classes[name] for name in schemas.__all__ if name in runtime.classes]
_MOST_ITEMS, _MOST_LEVELS = 3, 10


def _scalars(field: Any) -> st.SearchStrategy[Any]:
    # JSON has only one NaN, so one with other bits would not come back equal.
    nan = st.just(math.nan)
    strategies: dict[int, st.SearchStrategy[Any]] = {
        field.TYPE_STRING: st.text(max_size=8),
        field.TYPE_BYTES: st.binary(max_size=8),
        field.TYPE_FLOAT: st.floats(width=32, allow_nan=False) | nan,
        field.TYPE_DOUBLE: st.floats(allow_nan=False) | nan,
        field.TYPE_INT32: st.integers(-(2**31), 2**31 - 1),
        field.TYPE_INT64: st.integers(-(2**63), 2**63 - 1),
        field.TYPE_UINT32: st.integers(0, 2**32 - 1),
        field.TYPE_UINT64: st.integers(0, 2**64 - 1),
    }
    return strategies[field.type]


def _values(field: Any, known: runtime.Field, depth: int) -> st.SearchStrategy[Any]:
    key, value = field.message_type.fields if known.container is dict else (None, field)
    items = _messages(known.message, depth - 1) if known.message else _scalars(value)
    if known.container is dict:
        return st.dictionaries(_scalars(key), items, max_size=_MOST_ITEMS)
    return st.lists(items, max_size=_MOST_ITEMS) if known.container else items


@functools.cache
def _messages(name: str, depth: int) -> st.SearchStrategy[Any]:
    schema = runtime.schema(name)
    fields = [
        (known, _values(schema.google.DESCRIPTOR.fields_by_number[number], known, depth))
        for number, known in schema.fields.items()
        if depth or not known.message
    ]

    @st.composite
    def message(draw: st.DrawFn) -> Any:
        # A later member of a oneof takes the place of an earlier one.
        chosen = {
            known.oneof or known.name: (known.name, draw(values))
            for known, values in fields
            if draw(st.booleans())
        }
        return runtime.classes[name](**dict(chosen.values()))

    return message()


def _kind(kind: object) -> str:
    if kind not in _KINDS:
        raise TypeError(f"kind is {reprlib.repr(kind)}, expected a class of tensorsmith.schemas")
    assert isinstance(kind, type) and issubclass(kind, Message)
    return kind.__name__


def messages(kind: Any = None, *, max_depth: int = 3) -> st.SearchStrategy[Any]:
    """Return a strategy for messages of a class of `tensorsmith.schemas`, or by default of any.

    Every one encodes. Fields take any value of their type, and shrink towards being unset.
    `kind` may be a strategy too, and `max_depth` bounds the levels below the message.

    >>> from hypothesis import find
    >>> find(messages(schemas.Dimension), lambda message: message.size > 1)
    Dimension(size=2)
    """
    names = fixed_or_drawn(st.sampled_from(_KINDS) if kind is None else kind, _kind)
    depth = whole_number(max_depth, "max_depth", 0, _MOST_LEVELS)

    @st.composite
    def messages(draw: st.DrawFn) -> Any:
        return printing_as_code(draw(_messages(draw(names), depth)))

    return messages()
