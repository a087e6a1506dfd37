"""The kinds of HLO instruction."""

from tensorsmith.hlo.graph import Instruction


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ELEMENTWISE = _names("""
    abs add and bitcast-convert ceil clamp compare complex convert count-leading-zeros divide floor
    imag is-finite maximum minimum mulhi multiply negate not or popcnt real reduce-precision
    remainder round-nearest-afz round-nearest-even select shift-left shift-right-arithmetic
    shift-right-logical sign stochastic-convert subtract xor""")
TRANSCENDENTAL = _names("""
    acos acosh asin asinh atan2 atanh cbrt cosh cosine erf exponential exponential-minus-one log
    log-plus-one logistic power rsqrt sine sinh sqrt tan tanh""")
# These only give another name to memory that exists.
ALIASES = _names("add-dependency after-all bitcast domain get-tuple-element opt-barrier tuple")
CONTROL_FLOW = _names("call conditional while")
_FORMATTING = _names("copy reshape transpose")
MOVING = _FORMATTING | _names("""
    all-gather all-gather-start all-to-all broadcast collective-broadcast collective-permute
    collective-permute-start concatenate copy-start dynamic-reshape dynamic-slice
    dynamic-update-slice gather get-dimension-size infeed iota outfeed pad partition-id
    ragged-all-to-all recv reduce-scatter replica-id reverse rng-get-and-update-state send
    set-dimension-size slice topk""")
# The attributes that name computations.
CALLING = _names("""
    body branch_computations called_computations calls condition false_computation scatter select
    to_apply true_computation""")


def category(instruction: Instruction) -> str:
    """An instruction's category, as XLA names it."""
    opcode = instruction.opcode
    if opcode == "fusion":
        return f"{instruction.attributes.get('kind', '')[1:].lower()} fusion".lstrip()
    if opcode in _FORMATTING:
        return "data formatting"
    return "non-fusion elementwise" if opcode in ELEMENTWISE or opcode in TRANSCENDENTAL else opcode
