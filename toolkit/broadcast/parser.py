"""Reading a dimension's text, with Python's precedence.

Python's own parser would take `N#M` (tract's broadcast) for `N` and a comment, and refuse a symbol
named `in`.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

from tensorsmith.broadcast import forms, quotients
from tensorsmith.broadcast.forms import MAX_BITS, MAX_NESTING, MAX_TERMS, MAX_TEXT, Form
from tensorsmith.broadcast.quotients import Quotient
from tensorsmith.core.text import abridged

_TOKEN = re.compile(r"[0-9]+|\w+(?:\.\w+)*|//|\*\*|\S")
# Each would be one symbol for every unknown size that was printed into a shape.
_NOT_SYMBOLS = "None", "True", "False"
# The terms and factors that all steps may produce together. Printed text needs a third of this.
_MAX_WORK = 100_000

_Operation = Callable[..., Quotient]
# Each with its number of arguments, or None for any. The capitals are SymPy's and PyTorch's.
_FUNCTIONS: dict[str, tuple[_Operation, int | None]] = {
    **{
        name: (functools.partial(quotients.call, name.lower()), None)
        for name in (*forms.FUNCTIONS, "Min", "Max")
    },
    **dict.fromkeys(("floor", "FloorToInt"), (quotients.floor, 1)),
    **dict.fromkeys(("ceiling", "CeilToInt"), (quotients.ceiling, 1)),
    **dict.fromkeys(("Mod", "PythonMod"), (quotients.remainder, 2)),
    "FloorDiv": (quotients.floor_divide, 2),
    "IntTrueDiv": (quotients.divide, 2),
}
_OPERATORS: dict[str, _Operation] = {
    "*": quotients.multiply,
    "/": quotients.floor_divide,
    "//": quotients.floor_divide,
    "%": quotients.remainder,
}


def is_symbol(name: str) -> bool:
    """An identifier, which may have more parts after dots, as in `input.1`."""
    first, *others = name.split(".")
    parts_suit = all(part and f"_{part}".isidentifier() for part in others)
    return first.isidentifier() and parts_suit and name not in _NOT_SYMBOLS


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._next, self._work = text, 0, 0
        self._tokens = [(found.group(), found.start()) for found in _TOKEN.finditer(text)]
        self._tokens.append(("", len(text)))
        # Within floor or ceiling, where `/` does not round.
        self._is_exact = False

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

    def _apply(self, at: int, operation: _Operation, *operands: Any) -> Quotient:
        try:
            result = operation(*operands)
        except ValueError as error:
            raise self._error(str(error), at) from None
        terms = result.numerator.terms
        self._work += len(terms) + sum(map(len, terms)) // 16
        if self._work > _MAX_WORK:
            raise self._error(f"the steps multiply out to more than {_MAX_WORK} terms in all", at)
        return result

    def whole(self) -> Form:
        value = self._sum(0)
        if self._take("") is None:
            raise self._unexpected("one of + - * / %")
        return value.numerator

    def _sum(self, depth: int) -> Quotient:
        start, parts = self._next, [(1, self._product(depth))]
        while sign := self._take("+", "-"):
            parts.append((1 if sign == "+" else -1, self._product(depth)))
        return parts[0][1] if len(parts) == 1 else self._apply(start, quotients.weighted_sum, parts)

    def _product(self, depth: int) -> Quotient:
        value = self._signed(depth)
        while sign := self._take(*_OPERATORS):
            operation = quotients.divide if sign == "/" and self._is_exact else _OPERATORS[sign]
            value = self._apply(self._next - 1, operation, value, self._signed(depth))
        return value

    def _signed(self, depth: int) -> Quotient:
        start, negative = self._next, False
        while sign := self._take("+", "-"):
            negative ^= sign == "-"
        value = self._power(depth)
        return self._apply(start, quotients.weighted_sum, [(-1, value)]) if negative else value

    def _power(self, depth: int) -> Quotient:
        """SymPy prints `N*N` as `N**2`."""
        base = self._atom(depth)
        if not self._take("**"):
            return base
        at, (exponent, denominator) = self._next - 1, self._atom(depth)
        if exponent.symbols or denominator > 1 or not 0 <= exponent.offset <= MAX_TERMS:
            raise self._error(f"the exponent is not a whole number from 0 to {MAX_TERMS}", at)
        value = Quotient(forms.constant(1))
        for bit in f"{exponent.offset:b}":
            value = self._apply(at, quotients.multiply, value, value)
            value = self._apply(at, quotients.multiply, value, base) if bit == "1" else value
        return value

    def _atom(self, depth: int) -> Quotient:
        start = self._next
        token = self._tokens[start][0]
        if token == "(":
            return self._in_parentheses(depth, 1)[0]
        if token.isascii() and token.isdigit():
            if len(token) > MAX_BITS:
                raise self._error(f"a number has more than {MAX_BITS} bits", start)
            self._next += 1
            return self._apply(start, lambda: Quotient(forms.constant(int(token))))
        if not is_symbol(token):
            raise self._unexpected("a number, a symbol or '('")
        self._next += 1
        if self._tokens[self._next][0] != "(":
            return Quotient(forms.symbol(token))
        if token not in _FUNCTIONS:
            raise self._error(f"{abridged(token)} is not one of {', '.join(_FUNCTIONS)}", start)
        (operation, count), was_exact = _FUNCTIONS[token], self._is_exact
        if operation is quotients.divide and not was_exact:
            raise self._error(f"{token} gives a fraction, which nothing rounds", start)
        self._is_exact |= operation in (quotients.floor, quotients.ceiling)
        arguments, self._is_exact = self._in_parentheses(depth, count), was_exact
        return self._apply(start, operation, *arguments)

    def _in_parentheses(self, depth: int, count: int | None) -> list[Quotient]:
        if depth == MAX_NESTING:
            raise self._error(f"parentheses are nested more than {MAX_NESTING} deep", self._next)
        self._next += 1
        inside = [self._sum(depth + 1)]
        while len(inside) != count and self._take(","):
            inside.append(self._sum(depth + 1))
        if count is not None and len(inside) < count:
            raise self._unexpected("','")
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
