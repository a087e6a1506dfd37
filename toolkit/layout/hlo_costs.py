"""What an HLO instruction costs, as far as its shapes tell."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tensorsmith.layout.hlo_syntax import Instruction


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ELEMENTWISE = _names("""
    abs add and ceil clamp compare complex convert count-leading-zeros divide floor imag is-finite
    maximum minimum multiply negate not or popcnt real reduce-precision remainder round-nearest-afz
    round-nearest-even select shift-left shift-right-arithmetic shift-right-logical sign
    stochastic-convert subtract xor""")
_TRANSCENDENTAL = _names("""
    acos acosh asin asinh atan2 atanh cbrt cosh cosine erf exponential exponential-minus-one log
    log-plus-one logistic power rsqrt sine sinh sqrt tan tanh""")
# These only give another name to memory that exists.
ALIASES = _names("add-dependency after-all bitcast domain get-tuple-element opt-barrier tuple")
CONTROL_FLOW = _names("call conditional while")
_FORMATTING = _names("copy reshape transpose")
_PARTIAL_READS = _names("dynamic-slice gather slice")
_MOVING = (
    _FORMATTING
    | _PARTIAL_READS
    | _names("""
    all-gather all-to-all bitcast-convert broadcast collective-permute concatenate copy-done
    copy-start dynamic-reshape dynamic-update-slice iota pad reverse""")
)
_CALLING = _names("""
    body branch_computations called_computations calls condition false_computation scatter select
    to_apply true_computation""")
_TRIPS = re.compile(r'known_trip_count\\?":\s*\{\\?"n\\?":\s*\\?"([0-9]{1,18})\b')
_LARGEST = 2**63 - 1


class Cost(NamedTuple):
    """None is unknown."""

    flops: int | None = 0
    transcendentals: int | None = 0
    nbytes: int | None = 0


def _known(*factors: int | None) -> int | None:
    if 0 in factors:
        return 0
    product = None if None in factors else math.prod(filter(None, factors))
    return product if product is None or 0 <= product <= _LARGEST else None


def _total(parts: Iterable[int | None]) -> int | None:
    listed = list(parts)
    return None if None in listed else _known(sum(filter(None, listed)))


def summed(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(_total, zip(*costs, strict=True)))


def callees(instruction: Instruction) -> list[str]:
    values = (value for key, value in instruction.attributes.items() if key in _CALLING)
    return [name for value in values for name in re.findall(r"[\w.\-]+", value)]


def category(instruction: Instruction) -> str:
    """As XLA names it."""
    opcode = instruction.opcode
    if opcode == "fusion":
        return f"{instruction.attributes.get('kind', '')[1:].lower()} fusion".lstrip()
    if opcode in _FORMATTING:
        return "data formatting"
    return (
        "non-fusion elementwise" if opcode in _ELEMENTWISE or opcode in _TRANSCENDENTAL else opcode
    )


def _bytes(instruction: Instruction) -> int | None:
    own, operands = instruction.shape.nbytes, [each.nbytes for each in instruction.operands]
    if instruction.opcode in _PARTIAL_READS:
        return _total([own, own, *operands[1:]])
    if instruction.opcode == "dynamic-update-slice":
        return _total([*operands[1:2], *operands[1:]])
    return _total([own, *operands])


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]+", text)]


def _applications(instruction: Instruction) -> int | None:
    """How many multiply-adds, or calls of its computation, an instruction makes."""
    opcode, attributes = instruction.opcode, instruction.attributes
    shapes, size = instruction.operands, instruction.shape.leaves[0].size
    if opcode == "dot":
        contracted = _numbers(attributes.get("lhs_contracting_dims", ""))
        return _known(size, *(shapes[0].dims[axis] for axis in contracted))
    if opcode == "convolution":
        labels = re.split("_|->", attributes["dim_labels"])[1]
        pairs = zip(shapes[1].dims, labels, strict=True)
        return _known(size, *(extent for extent, label in pairs if label != "o"))
    if opcode == "reduce":
        return None if size is None or shapes[0].size is None else max(0, shapes[0].size - size)
    if opcode == "reduce-window":
        window = re.findall(r"\bsize=([0-9x]+)", attributes.get("window", ""))
        return _known(size, math.prod(_numbers("".join(window))) - 1)
    return {"map": size, "scatter": shapes[-1].size}.get(opcode) if shapes else None


def cost_of(instruction: Instruction, computations: Mapping[str, Cost]) -> Cost:
    """`computations` has the total of each one that the instruction calls."""
    opcode, size = instruction.opcode, instruction.shape.size
    if opcode in ALIASES or opcode in ("parameter", "constant"):
        return Cost()
    nbytes = _bytes(instruction)
    if opcode in _ELEMENTWISE:
        return Cost(size, 0, nbytes)
    if opcode in _TRANSCENDENTAL:
        return Cost(0, size, nbytes)
    if opcode in _MOVING:
        return Cost(0, 0, nbytes)

    called = [computations[name] for name in callees(instruction)]
    inner = summed(called) if called else Cost(None, None, None)
    if opcode == "call":
        return inner
    if opcode == "conditional":
        # Which branch runs is not known, so only what all agree on is.
        return Cost(
            *(
                each[0] if len(set(each)) == 1 else None
                for each in zip(*called or [inner], strict=True)
            )
        )
    if opcode == "while":
        trips = _TRIPS.search(instruction.attributes.get("backend_config", ""))
        return Cost(*(_known(int(trips[1]) if trips else None, each) for each in inner))
    if opcode == "fusion":
        return inner._replace(nbytes=nbytes)
    try:
        times = _applications(instruction)
    except (LookupError, ValueError):
        raise ValueError(
            f"the attributes of {opcode} {instruction.name} do not fit its operands"
        ) from None
    if opcode in ("dot", "convolution"):
        return Cost(_known(2, times), 0, nbytes)
    if times is None:
        return Cost(None, None, nbytes)
    return Cost(_known(times, inner.flops), _known(times, inner.transcendentals), nbytes)
