"""A size that may depend on symbols."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any, SupportsIndex, cast

from tensorsmith.broadcast import forms
from tensorsmith.broadcast.forms import Form
from tensorsmith.broadcast.parser import is_symbol, parse
from tensorsmith.core.checks import is_integer
from tensorsmith.core.text import abridged

Values = Mapping[Any, Any]


def form_from(value: object, name: str) -> Form:
    if isinstance(value, Dim):
        return value._form
    if isinstance(value, str):
        return parse(str(value))
    if not is_integer(value):
        raise TypeError(
            f"{name} is {reprlib.repr(value)}, expected an integer, text or a dimension"
        )
    return forms.constant(int(cast(SupportsIndex, value)))


def by_name(values: Values | None) -> dict[str, Any]:
    """Symbols' values. A key is a name, or a dimension that is one symbol."""
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise TypeError(f"values is {reprlib.repr(values)}, expected a mapping such as {{'N': 3}}")
    for key in values:
        if not isinstance(key, str | Dim):
            raise TypeError(f"values has the key {reprlib.repr(key)}, expected a symbol's name")
        if isinstance(key, Dim) and not is_symbol(str(key)):
            raise ValueError(f"values has the key {key!r}, expected a single symbol")
    return {str(key): value for key, value in values.items()}


def _operator(combine: Callable[[Form, Form], Form]) -> tuple[Callable[[Any, Any], "Dim"], ...]:
    def forward(self: "Dim", other: object) -> Any:
        if not isinstance(other, Dim) and not is_integer(other):
            return NotImplemented
        return Dim(combine(self._form, form_from(other, "the operand")))

    def reflected(self: "Dim", other: object) -> Any:
        return forward(dim(other), self) if is_integer(other) else NotImplemented

    return forward, reflected


def _remainder(left: Form, right: Form) -> Form:
    return forms.weighted_sum([(1, left), (-right.offset, forms.divide(left, right))])


class Dim:
    """An integer expression in canonical form. `dim` makes one.

    Equal forms compare and hash alike, and a constant does so with its `int`. Unequal forms may
    still have equal values: `N//2 + (N+1)//2` is not recognised as `N`.
    """

    __slots__ = ("_form",)
    # NumPy's integers then leave the arithmetic to us.
    __array_ufunc__ = None

    def __init__(self, form: Form) -> None:
        self._form = form

    @property
    def symbols(self) -> frozenset[str]:
        return self._form.symbols

    def eval(self, values: Values | None = None) -> int:
        """The value, given an integer for every symbol."""
        given, bound = by_name(values), {}
        if missing := sorted(self.symbols - given.keys()):
            raise ValueError(f"symbol {abridged(missing[0])} is unbound in {abridged(str(self))}")
        for name in sorted(self.symbols):
            value = given[name]
            if not is_integer(value) and not isinstance(value, Dim):
                raise TypeError(f"{name} is {reprlib.repr(value)}, expected an integer")
            bound[name] = int(dim(value))
        try:
            return forms.evaluate(self._form, bound)
        except forms.ClashError as error:
            raise ValueError(f"{error}, in {abridged(str(self))} with {bound}") from None

    def substitute(self, values: Values) -> "Dim":
        """Put integers, text or dimensions in place of some symbols, all at once."""
        given = by_name(values)
        used = {name: form_from(given[name], name) for name in sorted(self.symbols & given.keys())}
        try:
            return Dim(forms.substitute(self._form, used))
        except ValueError as error:
            shown = ", ".join(f"{name}={abridged(form.text)}" for name, form in used.items())
            raise ValueError(f"{error}, in {abridged(str(self))} with {shown}") from None

    __add__, __radd__ = _operator(lambda a, b: forms.weighted_sum([(1, a), (1, b)]))
    __sub__, __rsub__ = _operator(lambda a, b: forms.weighted_sum([(1, a), (-1, b)]))
    __mul__, __rmul__ = _operator(forms.multiply)
    __floordiv__, __rfloordiv__ = _operator(forms.divide)
    __mod__, __rmod__ = _operator(_remainder)

    def __neg__(self) -> "Dim":
        return Dim(forms.weighted_sum([(-1, self._form)]))

    def __index__(self) -> int:
        return self.eval() if self.symbols else self._form.offset

    def __bool__(self) -> bool:
        return bool(self._form.terms)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Dim):
            return self._form == other._form
        return (
            not self.symbols and bool(self._form.offset == other)
            if is_integer(other)
            else NotImplemented
        )

    def __hash__(self) -> int:
        return hash(self._form.text if self.symbols else self._form.offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return dim, (str(self),)

    def __str__(self) -> str:
        return self._form.text

    def __repr__(self) -> str:
        return f"dim({str(self)!r})"


def dim(expression: object) -> Dim:
    """Return the dimension for an integer, or for text such as `"2*N+1"`.

    Text holds integers, symbols, `+ - * / // % **`, calls of `min`, `max` and `broadcast`, and
    SymPy's `floor`, `ceiling`, `Min`, `Max` and `Mod`. A divisor is a positive constant. `/` is
    exact inside `floor` and `ceiling`, and elsewhere rounds down. Nothing is run as code.

    >>> length = dim("((T+1)/2 + 1)/2")
    >>> length, length.eval({"T": 10}), length.substitute({"T": "4*N"})
    (dim('(T+3)//4'), 3, dim('N'))
    >>> dim("floor(W/2 - 1/2) + 1")
    dim('(W+1)//2')
    """
    return Dim(form_from(expression, "the dimension"))
