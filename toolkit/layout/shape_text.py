"""Reading XLA's text for a shape and its layout."""

import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from tensorsmith.core.checks import MAX_RANK, MAX_SIZE
from tensorsmith.core.text import abridged
from tensorsmith.layout.element_types import BITS

Built = TypeVar("Built")

MAX_NESTING, MAX_TILES = 100, 16
_TOKEN = re.compile(r"(?:\s+|/\*.*?\*/)*+([0-9]+|[A-Za-z]\w*|<=|\S|)", re.DOTALL)
_NUMBERED = {
    "L": "tail_alignment",
    "E": "element_size_in_bits",
    "S": "memory_space",
    "M": "metadata_prefix_bytes",
}
_TYPED = {"#": "index_type", "*": "pointer_type"}
_ATTRIBUTES = "D", "T", "L", "#", "*", "E", "S", "SC", "M"


class ShapeReader(Generic[Built]):
    """Reads shapes, and has `build` make each from the keywords that `Layout` takes."""

    def __init__(self, text: str, build: Callable[..., Built]) -> None:
        self._text, self._build, self._end = text, build, 0
        self._advance()

    def _advance(self) -> None:
        found = _TOKEN.match(self._text, self._end)
        assert found is not None
        self._token, (self._start, self._end) = found[1], found.span(1)

    def _error(self, problem: str, place: int) -> ValueError:
        shown = abridged(self._text, around=place)
        return ValueError(f"{problem}, at character {place + 1} of shape {shown}")

    def _unexpected(self, expected: str) -> ValueError:
        found = abridged(self._token) if self._token else "the end"
        return self._error(f"expected {expected} but found {found}", self._start)

    def _take(self, token: str) -> bool:
        if taken := self._token == token:
            self._advance()
        return taken

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(repr(token) if token else "the end")

    def _number(self) -> int:
        token = self._token
        if not (token.isascii() and token.isdigit()) or len(token) > 19 or int(token) > MAX_SIZE:
            raise self._unexpected(
                f"a number from 0 to {MAX_SIZE}" if token.isdigit() else "a number"
            )
        self._advance()
        return int(token)

    def _element_type(self, *others: str) -> str:
        if (token := self._token) not in BITS and token not in others:
            raise self._unexpected("an element type such as f32")
        self._advance()
        return token

    def _list(self, item: Callable[[], Any], *ends: str, most: int = MAX_RANK) -> tuple[Any, ...]:
        items = [] if self._token in ends else [item()]
        while self._take(","):
            if len(items) == most:
                raise self._error(f"a list has more than {most} entries", self._start)
            items.append(item())
        return tuple(items)

    def _dimension(self) -> tuple[int | None, bool]:
        if self._take("?"):
            return None, True
        is_dynamic = self._take("<=")
        return self._number(), is_dynamic

    def _groups(self, inside: Callable[[], Any]) -> tuple[Any, ...]:
        groups: list[Any] = []
        while not groups or self._token == "(":
            if len(groups) == MAX_TILES:
                raise self._error(f"an attribute has more than {MAX_TILES} parts", self._start)
            groups.append(self._in_parentheses(inside))
        return tuple(groups)

    def _in_parentheses(self, inside: Callable[[], Any]) -> Any:
        self._expect("(")
        value = inside()
        self._expect(")")
        return value

    def _tile(self) -> tuple[Any, ...]:
        return self._list(lambda: "*" if self._take("*") else self._number())

    def _split(self) -> tuple[int, tuple[int, ...]]:
        dimension = self._number()
        self._expect(":")
        return dimension, self._list(self._number, ")", most=MAX_SIZE)

    def _skip_levels(self) -> None:
        while any(map(self._take, "DCHS,+~")):
            pass

    def _attributes(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for letter in filter(self._take, _ATTRIBUTES):
            if letter == "D":
                self._in_parentheses(self._skip_levels)
            elif letter == "T":
                found["tiles"] = self._groups(self._tile)
            elif letter == "SC":
                found["splits"] = self._groups(self._split)
            elif letter in _TYPED:
                found[_TYPED[letter]] = self._in_parentheses(self._element_type)
            else:
                found[_NUMBERED[letter]] = self._in_parentheses(self._number)
        if self._token != "}":
            raise self._unexpected(f"'}}', or attributes in the order {' '.join(_ATTRIBUTES)},")
        return found

    def _shape(self, depth: int) -> Built:
        start = self._start
        fields: dict[str, Any]
        if depth == MAX_NESTING and self._token in ("(", "b"):
            raise self._error(f"tuples are nested more than {MAX_NESTING} deep", start)
        if self._take("b"):  # a buffer, which lies in memory as the array in it does
            return cast(Built, self._in_parentheses(lambda: self._shape(depth + 1)))
        if self._take("("):
            elements = self._list(lambda: self._shape(depth + 1), ")", most=MAX_SIZE)
            self._expect(")")
            fields = {"element_type": "tuple", "elements": elements}
        else:
            fields = {"element_type": self._element_type("token", "opaque")}
            self._expect("[")
            dimensions = self._list(self._dimension, "]")
            self._expect("]")
            fields["dims"] = tuple(size for size, _ in dimensions)
            fields["dynamic"] = tuple(is_dynamic for _, is_dynamic in dimensions)
            if self._take("{"):
                fields["minor_to_major"] = self._list(self._number, ":", "}")
                fields |= self._attributes() if self._take(":") else {}
                self._expect("}")
        try:
            return self._build(**fields)
        except ValueError as error:
            raise self._error(str(error), start) from None

    def whole(self) -> Built:
        shape = self._shape(0)
        self._expect("")
        return shape
