"""Exact fractions of forms, which the text inside `floor(...)` and `ceiling(...)` stands for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.broadcast import forms
from tensorsmith.broadcast.forms import Form
from tensorsmith.core.text import abridged


class Quotient(NamedTuple):
    numerator: Form
    denominator: int = 1


def _scaled(form: Form, factor: int) -> Form:
    return form if factor == 1 else forms.weighted_sum([(factor, form)])


def _reduced(numerator: Form, denominator: int) -> Quotient:
    if denominator == 1:
        return Quotient(numerator)
    if (common := math.gcd(denominator, *numerator.terms.values())) > 1:
        numerator = forms.divide(numerator, forms.constant(common))
    # As a constant, it is held to the limit on a number's size.
    return Quotient(numerator, forms.constant(denominator // common).offset)


def _common_denominator(parts: Sequence[Quotient]) -> int:
    common = 1
    for denominator in {part.denominator for part in parts}:
        common = forms.constant(math.lcm(common, denominator)).offset
    return common


def weighted_sum(parts: Sequence[tuple[int, Quotient]]) -> Quotient:
    common = _common_denominator([part for _, part in parts])
    terms = [(weight * common // part.denominator, part.numerator) for weight, part in parts]
    return _reduced(forms.weighted_sum(terms), common)


def multiply(left: Quotient, right: Quotient) -> Quotient:
    product = forms.multiply(left.numerator, right.numerator)
    return _reduced(product, left.denominator * right.denominator)


def divide(left: Quotient, right: Quotient) -> Quotient:
    """Exactly, by a positive constant."""
    divisor = forms.positive_divisor(right.numerator)
    return _reduced(_scaled(left.numerator, right.denominator), left.denominator * divisor)


def floor(value: Quotient) -> Quotient:
    return Quotient(forms.divide(value.numerator, forms.constant(value.denominator)))


def ceiling(value: Quotient) -> Quotient:
    numerator, denominator = value
    raised = forms.weighted_sum([(1, numerator), (denominator - 1, forms.constant(1))])
    return floor(Quotient(raised, denominator))


def floor_divide(left: Quotient, right: Quotient) -> Quotient:
    by = forms.constant(left.denominator * forms.positive_divisor(right.numerator))
    return Quotient(forms.divide(_scaled(left.numerator, right.denominator), by))


def remainder(left: Quotient, right: Quotient) -> Quotient:
    return weighted_sum([(1, left), (-1, multiply(floor_divide(left, right), right))])


def call(function: str, *arguments: Quotient) -> Quotient:
    """One of `forms.FUNCTIONS`."""
    common = _common_denominator(arguments)
    if function == "broadcast" and common > 1:
        form, denominator = max(arguments, key=lambda each: each.denominator)
        shown = abridged(f"({form.text})/{denominator}")
        raise ValueError(f"broadcast got {shown}, expected whole sizes")
    whole = [_scaled(form, common // denominator) for form, denominator in arguments]
    return _reduced(forms.call(function, whole), common)
