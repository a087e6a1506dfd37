"""The annotations of a kernel's parameters, and the signature that they give to a call.

A kernel sees an array of any rank as a span: flat memory with a length. Annotations that name the
same variable must get the same kind of element, and the kernel is compiled once for each.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np


class SpanArgument(NamedTuple):
    """`kinds` are those of the dtypes that share the code, or empty if only the size matters."""

    kinds: str
    itemsize: int
    as_int64: bool
    writable: bool


class RegionArgument(NamedTuple):
    writable: bool


# An `int` is a value that is compiled in, and a type stands for any value of that type.
Argument = SpanArgument | RegionArgument | int | type
Signature = tuple[Argument, ...]


class _Role(NamedTuple):
    variable: str
    # For each allowed dtype, as in "i4", the `kinds` that share its code. None allows any.
    allowed: dict[str, str] | None
    as_int64: bool
    writable: bool = False


# Sums and products that wrap have the same bits whether signed or not.
_INTEGERS = {f"{kind}{size}": "iu" for kind in "iu" for size in (1, 2, 4, 8)}
_NUMBERS = _INTEGERS | {code: code[0] for code in ("b1", "f4", "f8", "c8", "c16")}
_INDEX, _NEW_INDEX, _OFFSET = (_Role(name, _INTEGERS, True) for name in ("index", "new", "offset"))
_VALUE, _SUM, _CODE = (_Role(name, _NUMBERS, False) for name in ("value", "sum", "code"))
_EXACT = {code: code[0] for code in _NUMBERS}
_NUMBER, _RESULT = (_Role(name, _EXACT, False) for name in ("number", "result"))
_ITEM = _Role("item", None, False)
_BYTE, _WORD = _Role("byte", {"u1": "iu"}, True), _Role("word", {"i8": "i"}, True)
_INT, _REAL = _Role("int", {"i4": "i"}, True), _Role("real", {"f8": "f"}, False)
_FIXED_DTYPES = {"byte": "u1", "word": "i8", "int": "i4", "real": "f8"}


def _out(role: _Role) -> _Role:
    return role._replace(writable=True)


# Indices are read as unsigned, so that one comparison also catches a negative one.
Indices = Annotated[Any, _INDEX]
IndicesOut = Annotated[Any, _out(_INDEX)]
# The indices of a result, whose width may differ from the operands'.
NewIndices = Annotated[Any, _NEW_INDEX]
NewIndicesOut = Annotated[Any, _out(_NEW_INDEX)]
# Column indices that may be 16 bits wide, counted from a base.
Offsets = Annotated[Any, _OFFSET]
OffsetsOut = Annotated[Any, _out(_OFFSET)]
# Values take part in arithmetic. Items are only moved, so dtypes of one size share their code.
Values = Annotated[Any, _VALUE]
ValuesOut = Annotated[Any, _out(_VALUE)]
Items = Annotated[Any, _ITEM]
ItemsOut = Annotated[Any, _out(_ITEM)]
# Values that are compared or converted, for which signed and unsigned cannot share their code.
Numbers = Annotated[Any, _NUMBER]
NumbersOut = Annotated[Any, _out(_NUMBER)]
Results = Annotated[Any, _RESULT]
ResultsOut = Annotated[Any, _out(_RESULT)]
# Values that may be wider than those they are added from.
Sums = Annotated[Any, _SUM]
SumsOut = Annotated[Any, _out(_SUM)]
# Values that may be stored in fewer bytes, as `simd/codes.py` describes.
Codes = Annotated[Any, _CODE]
CodesOut = Annotated[Any, _out(_CODE)]
# Always uint8, int64, int32 and float64.
Bytes = Annotated[Any, _BYTE]
BytesOut = Annotated[Any, _out(_BYTE)]
Words = Annotated[Any, _WORD]
WordsOut = Annotated[Any, _out(_WORD)]
Ints = Annotated[Any, _INT]
IntsOut = Annotated[Any, _out(_INT)]
Reals = Annotated[Any, _REAL]
RealsOut = Annotated[Any, _out(_REAL)]
# An array of any dtype and strides, seen as the bytes from its lowest to its highest.
Region = Annotated[Any, RegionArgument(False)]
RegionOut = Annotated[Any, RegionArgument(True)]
# A span of handles for `simd/arrays.py`. A tuple cannot change while a kernel runs without the GIL.
Handles = Annotated[Any, tuple]
# An integer that is compiled in. Each value costs a compile.
Constant = Annotated[int, "constant"]


def _span(role: _Role, array: Any, name: str) -> SpanArgument:
    dtype = array.dtype
    if role.allowed is None:
        kinds = "" if dtype.itemsize in (1, 2, 4, 8, 16) and not dtype.hasobject else None
    else:
        kinds = role.allowed.get(f"{dtype.kind}{dtype.itemsize}") if dtype.isnative else None
    if kinds is None:
        raise TypeError(f"a kernel cannot take dtype {dtype} for its {name}")
    if not array.flags.c_contiguous:
        raise ValueError(f"a kernel's {name} has strides {array.strides}, expected C order")
    return SpanArgument(kinds, dtype.itemsize, role.as_int64, role.writable)


def signature_of(annotations: dict[str, Any], values: Sequence[Any]) -> Signature:
    """What must be compiled for a call. Raises if the kernel would misread an argument."""
    hints = {name: hint for name, hint in annotations.items() if name != "return"}
    if len(values) != len(hints):
        raise TypeError(f"a kernel got {len(values)} arguments for {', '.join(hints)}")
    signature: list[Argument] = []
    first_of: dict[str, tuple[SpanArgument, str, Any]] = {}
    for (name, hint), value in zip(hints.items(), values, strict=True):
        (role,) = getattr(hint, "__metadata__", [hint])
        if role is tuple and type(value) is not tuple:
            raise TypeError(f"a kernel's {name} is a {type(value).__name__}, expected a tuple")
        if not isinstance(role, _Role | RegionArgument):
            signature.append(int(value) if hint is Constant else role)
            continue
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a kernel's {name} is a {type(value).__name__}, expected an array")
        if role.writable and not value.flags.writeable:
            raise ValueError(f"a kernel's {name} is read-only")
        if isinstance(role, RegionArgument) and value.dtype.hasobject:
            raise TypeError(f"a kernel cannot take dtype {value.dtype} for its {name}")
        if isinstance(role, _Role):
            span = _span(role, value, name)
            first, first_name, dtype = first_of.setdefault(role.variable, (span, name, value.dtype))
            if span[:2] != first[:2]:
                raise TypeError(
                    f"a kernel's {name} has dtype {value.dtype}, but its {first_name} has {dtype}"
                )
            role = span
        signature.append(role)
    return tuple(signature)


def variables_of(annotations: dict[str, Any]) -> list[str]:
    """What a kernel's forms differ in: the variables of its arrays, and its constants."""
    names = []
    for name, hint in annotations.items():
        (role,) = getattr(hint, "__metadata__", [hint])
        if hint is Constant:
            names.append(name)
        elif isinstance(role, _Role) and role.variable not in _FIXED_DTYPES:
            names.append(role.variable)
    return list(dict.fromkeys(names))


def signature_for(annotations: dict[str, Any], variables: Mapping[str, Any]) -> Signature:
    """The signature of a call whose variables have these dtypes, and constants these values."""
    dtypes, arguments = {**variables, **_FIXED_DTYPES}, list[Any]()
    for name, hint in annotations.items():
        (role,) = getattr(hint, "__metadata__", [hint])
        if isinstance(role, _Role):
            arguments.append(np.empty(0, dtypes[role.variable]))
        elif isinstance(role, RegionArgument):
            arguments.append(np.empty(0))
        elif name != "return":
            arguments.append(variables[name] if hint is Constant else role())
    return signature_of(annotations, arguments)
