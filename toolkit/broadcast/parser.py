"""Reading a dimension's text, with Python's precedence.

Python's own parser would take `N#M` (tract's broadcast) for `N` and a comment, and refuse a symbol
named `in`.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

from tensorsmith.broadcast import forms
from tensorsmith.broadcast.forms import MAX_BITS, MAX_NESTING, MAX_TEXT, Form
from tensorsmith.core.text import abridged

_TOKEN = re.compile(r"[0-9]+|\w+|//|\S")
# Each would be one symbol for every unknown size that was printed into a shape.
_NOT_SYMBOLS = "None", "True", "False"
# The terms and factors that all steps may produce together. Printed text needs a third of this.
_MAX_WORK = 100_000


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._next, self._work = text, 0, 0
        self._tokens = [(found.group(), found.start()) for found in _TOKEN.finditer(text)]
        self._tokens.append(("", len(text)))

    def _error(self, problem: str, at: int) -> ValueError:
        place = self._tokens[at][1]
        shown = abridged(self._text, around=place)
        return ValueError(f"{problem}, at character {place + 1} of dimension {shown}")

    def _unexpected(self, expected: str) -> ValueError:
        token = self._tokens[self._next][0]
        found = abridged(token) if token else "the end"
        return self._error(f"expected {expected} but found {found}", self._next)

    def _take(self, *tokens: str) -> str | None:
        if (token := self._tokens[self._next][0]) not in tokens:
            return None
        self._next += 1
        return token

    def _apply(self, at: int, operation: Callable[..., Form], *operands: Any) -> Form:
        try:
            result = operation(*operands)
        except ValueError as error:
            raise self._error(str(error), at) from None
        self._work += len(result.terms) + sum(map(len, result.terms)) // 16
        if self._work > _MAX_WORK:
            raise self._error(f"the steps multiply out to more than {_MAX_WORK} terms in all", at)
        return result

    def whole(self) -> Form:
        form = self._sum(0)
        if self._take("") is None:
            raise self._unexpected("one of + - * /")
        return form

    def _sum(self, depth: int) -> Form:
        start, parts = self._next, [(1, self._product(depth))]
        while sign := self._take("+", "-"):
            parts.append((1 if sign == "+" else -1, self._product(depth)))
        return parts[0][1] if len(parts) == 1 else self._apply(start, forms.weighted_sum, parts)

    def _product(self, depth: int) -> Form:
        form = self._signed(depth)
        while operator := self._take("*", "/", "//"):
            operation = forms.multiply if operator == "*" else forms.divide
            form = self._apply(self._next - 1, operation, form, self._signed(depth))
        return form

    def _signed(self, depth: int) -> Form:
        start, negative = self._next, False
        while sign := self._take("+", "-"):
            negative ^= sign == "-"
        form = self._atom(depth)
        return self._apply(start, forms.weighted_sum, [(-1, form)]) if negative else form

    def _atom(self, depth: int) -> Form:
        start = self._next
        token = self._tokens[start][0]
        if token == "(":
            return self._in_parentheses(depth, several=False)[0]
        if token.isascii() and token.isdigit():
            if len(token) > MAX_BITS:
                raise self._error(f"a number has more than {MAX_BITS} bits", start)
            self._next += 1
            return self._apply(start, forms.constant, int(token))
        if not token.isidentifier() or token in _NOT_SYMBOLS:
            raise self._unexpected("a number, a symbol or '('")
        self._next += 1
        if self._tokens[self._next][0] != "(":
            return forms.symbol(token)
        if token not in forms.FUNCTIONS:
            raise self._error(f"{abridged(token)} is not one of min, max and broadcast", start)
        return self._apply(start, forms.call, token, self._in_parentheses(depth, several=True))

    def _in_parentheses(self, depth: int, several: bool) -> list[Form]:
        if depth == MAX_NESTING:
            raise self._error(f"parentheses are nested more than {MAX_NESTING} deep", self._next)
        self._next += 1
        inside = [self._sum(depth + 1)]
        while several and self._take(","):
            inside.append(self._sum(depth + 1))
        if not self._take(")"):
            raise self._unexpected("')'")
        return inside


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Form:
    if len(text) > MAX_TEXT:
        raise ValueError(
            f"dimension {abridged(text)} has {len(text)} characters, more than {MAX_TEXT}"
        )
    return _Parser(text).whole()
