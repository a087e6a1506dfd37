"""The canonical form of a dimension: a sum of integer multiples of products of factors.

A factor is a symbol, a floor division by a constant, or a call of min, max or broadcast. Every form
carries its text, which orders it, identifies it, and parses back to it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tensorsmith.core.text import abridged

MAX_TEXT, MAX_NESTING, MAX_TERMS, MAX_BITS = 20_000, 50, 1000, 1024
FUNCTIONS = "min", "max", "broadcast"
_SYMBOL, _DIVISION = "symbol", "division"
# Products that merge down to MAX_TERMS from more than this are not worth the wait.
_MAX_PRODUCTS = 20 * MAX_TERMS


class ClashError(ValueError):
    """Two sizes do not broadcast."""


@dataclass(frozen=True, order=True, slots=True)
class Factor:
    text: str
    kind: str = field(compare=False)
    operands: tuple["Form", ...] = field(default=(), compare=False)
    divisor: int = field(default=1, compare=False)


Product = tuple[Factor, ...]


@dataclass(frozen=True, order=True, slots=True)
class Form:
    text: str
    # Sorted, with no zero coefficient. The constant is the term of the empty product.
    terms: Mapping[Product, int] = field(compare=False)
    nesting: int = field(compare=False)
    symbols: frozenset[str] = field(compare=False)

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def lone_factor(self) -> Factor | None:
        """The factor that is the whole form, if there is one."""
        product, coefficient = next(iter(self.terms.items()), ((), 0))
        return product[0] if len(self.terms) == len(product) == coefficient == 1 else None


def _term_text(product: Product, coefficient: int, first: bool) -> tuple[str, int]:
    """A term with its sign, and the depth of its parentheses."""
    # Python reads both `2*N//3` and `-N//3` as a division of the whole.
    bare = len(product) == 1 and (coefficient == 1 or (coefficient == -1 and not first))
    parts = [str(abs(coefficient))] if abs(coefficient) != 1 or not product else []
    nesting = 0
    for factor in product:
        wrapped = factor.kind == _DIVISION and not bare
        parts.append(f"({factor.text})" if wrapped else factor.text)
        nesting = max(nesting, wrapped + max((1 + f.nesting for f in factor.operands), default=0))
    return ("-" if coefficient < 0 else "" if first else "+") + "*".join(parts), nesting


def _too_many_terms() -> ValueError:
    return ValueError(f"the dimension multiplies out to more than {MAX_TERMS} terms")


def form_of(terms: Mapping[Product, int]) -> Form:
    kept = [term for term in terms.items() if term[1]]
    if len(kept) > MAX_TERMS:
        raise _too_many_terms()
    kept.sort(key=lambda term: (-len(term[0]), [factor.text for factor in term[0]]))
    texts: list[str] = []
    symbols: set[str] = set()
    length = nesting = 0
    for product, coefficient in kept:
        if coefficient.bit_length() > MAX_BITS:
            raise ValueError(f"a number in the dimension has more than {MAX_BITS} bits")
        if len(product) > MAX_TERMS:
            raise ValueError(f"a product in the dimension has more than {MAX_TERMS} factors")
        text, depth = _term_text(product, coefficient, not texts)
        texts.append(text)
        if (length := length + len(text)) > MAX_TEXT:
            raise ValueError(f"the dimension multiplies out to more than {MAX_TEXT} characters")
        if (nesting := max(nesting, depth)) > MAX_NESTING:
            raise ValueError(f"the dimension is nested more than {MAX_NESTING} deep")
        for factor in product:
            if factor.kind == _SYMBOL:
                symbols.add(factor.text)
            for operand in factor.operands:
                symbols |= operand.symbols
    return Form("".join(texts) or "0", dict(kept), nesting, frozenset(symbols))


def constant(value: int) -> Form:
    return form_of({(): value})


def symbol(name: str) -> Form:
    return form_of({(Factor(name, _SYMBOL),): 1})


def weighted_sum(parts: Iterable[tuple[int, Form]]) -> Form:
    terms: Counter[Product] = Counter()
    for weight, part in parts:
        for product, coefficient in part.terms.items():
            terms[product] += weight * coefficient
    return form_of(terms)


def multiply(left: Form, right: Form) -> Form:
    if len(left.terms) * len(right.terms) > _MAX_PRODUCTS:
        raise _too_many_terms()
    terms: Counter[Product] = Counter()
    for first, a in left.terms.items():
        for second, b in right.terms.items():
            terms[tuple(sorted(first + second))] += a * b
    return form_of(terms)


def positive_divisor(by: Form) -> int:
    if by.symbols or by.offset < 1:
        raise ValueError(f"the divisor is {abridged(by.text)}, expected a positive constant")
    return by.offset


def divide(numerator: Form, by: Form) -> Form:
    """Floor division by a positive constant."""
    divisor = positive_divisor(by)
    whole: Counter[Product] = Counter()
    rest = Counter(numerator.terms)
    while True:
        # Lift out the whole multiples, then cancel what the symbolic terms share with the divisor.
        for product, coefficient in rest.items():
            whole[product] += coefficient // divisor
        common = math.gcd(divisor, *(c % divisor for product, c in rest.items() if product))
        reduced = form_of({product: c % divisor // common for product, c in rest.items()})
        divisor //= common
        if not reduced.symbols:
            return form_of(whole)
        lone = (product[0] for product, c in reduced.terms.items() if len(product) == c == 1)
        if (inner := next((factor for factor in lone if factor.kind == _DIVISION), None)) is None:
            break
        # (x//p + y)//q is (x + p*y)//(p*q).
        rest = Counter({p: c * inner.divisor for p, c in reduced.terms.items() if p != (inner,)})
        rest.update(inner.operands[0].terms)
        divisor *= inner.divisor
    text = reduced.text if reduced.lone_factor else f"({reduced.text})"
    whole[(Factor(f"{text}//{constant(divisor).text}", _DIVISION, (reduced,), divisor),)] += 1
    return form_of(whole)


def _broadcast_sizes(sizes: Iterable[int]) -> int:
    size, *others = sorted(set(sizes) - {1}) or [1]
    if others:
        raise ClashError(f"sizes {size} and {others[0]} do not broadcast")
    return size


def call(function: str, arguments: Iterable[Form]) -> Form:
    """One of FUNCTIONS, flattened and without the arguments that cannot matter."""
    flat: set[Form] = set()
    for argument in arguments:
        inner = argument.lone_factor
        flat.update(inner.operands if inner and inner.kind == function else [argument])
    if function == "broadcast":
        size = _broadcast_sizes(each.offset for each in flat if not each.symbols)
        kept = [each for each in flat if each.symbols]
        if size != 1 or not kept:
            kept.append(constant(size))
    else:
        # Of arguments that differ by a constant, the last in this order wins.
        ranked = sorted(flat, key=lambda each: each.offset, reverse=function == "min")
        kept = [*{tuple(t for t in each.terms.items() if t[0]): each for each in ranked}.values()]
    if len(kept) == 1:
        return kept[0]
    kept.sort(key=lambda each: (not each.symbols, each.text))
    text = f"{function}({','.join(each.text for each in kept)})"
    return form_of({(Factor(text, function, tuple(kept)),): 1})


def evaluate(form: Form, values: Mapping[str, int]) -> int:
    """The value, when every symbol has one."""

    def value_of(factor: Factor) -> int:
        if factor.kind == _SYMBOL:
            return values[factor.text]
        operands = [evaluate(operand, values) for operand in factor.operands]
        if factor.kind == _DIVISION:
            return operands[0] // factor.divisor
        if factor.kind == "broadcast":
            return _broadcast_sizes(operands)
        return min(operands) if factor.kind == "min" else max(operands)

    return sum(math.prod(map(value_of, product), start=c) for product, c in form.terms.items())


def substitute(form: Form, values: Mapping[str, Form]) -> Form:
    """Replace symbols, all at once."""
    if form.symbols.isdisjoint(values):
        return form
    replaced: dict[Factor, Form] = {}
    for factor in {factor for product in form.terms for factor in product}:
        operands = [substitute(operand, values) for operand in factor.operands]
        if factor.kind == _SYMBOL:
            replaced[factor] = values.get(factor.text) or symbol(factor.text)
        elif factor.kind == _DIVISION:
            replaced[factor] = divide(operands[0], constant(factor.divisor))
        else:
            replaced[factor] = call(factor.kind, operands)
    terms: Counter[Product] = Counter()
    for product, coefficient in form.terms.items():
        term = constant(coefficient)
        for factor in sorted(product, key=lambda factor: len(replaced[factor].terms)):
            term = multiply(term, replaced[factor])
        terms.update(term.terms)
        if len(terms) > _MAX_PRODUCTS:
            raise _too_many_terms()
    return form_of(terms)


def never_equal(left: Form, right: Form) -> bool:
    """Whether no values make the two equal, as far as their difference's coefficients show."""
    difference = Counter(left.terms)
    difference.subtract(right.terms)
    offset, step = difference.pop((), 0), math.gcd(*difference.values())
    return bool(offset % step if step else offset)
