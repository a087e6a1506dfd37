"""Remembering what a call's arguments come to, so that a repeated call skips checks and plans."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_PLAIN = frozenset({int, str, type(None)})


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """Cache the results for arguments that are integers, text, None, or flat tuples of these.

    Of those an equal value must mean the same, which is not so of 1, 1.0 and True.
    """
    cached = functools.lru_cache(maxsize=256)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Result:
        for argument in arguments:
            if type(argument) not in _PLAIN and not (
                type(argument) is tuple and _PLAIN.issuperset(map(type, argument))
            ):
                return function(*arguments)
        return cached(*arguments)

    return call
