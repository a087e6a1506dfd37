"""The JSON form of a report: its dataclasses, field by field, under a format version.

Every later release must open what this writes. A new field needs a default; any other change
needs a new version and a migration here.
"""

import dataclasses
import json
import math
import reprlib
import typing
from typing import Any, TypeVar

FORMAT = "tensorsmith.report"
VERSION = 1

Record = TypeVar("Record")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # JSON has no NaN or infinity.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def encode(report: Any) -> str:
    content = {"format": FORMAT, "version": VERSION, **_plain(dataclasses.asdict(report))}
    return json.dumps(content, allow_nan=False, default=lambda scalar: scalar.item()) + "\n"


def _typed(kind: Any, value: Any, place: str) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        build: Any = kind
        fields = {
            field.name: _typed(field.type, value[field.name], f"{place}.{field.name}")
            for field in dataclasses.fields(kind)
            if field.name in value
        }
        try:
            return build(**fields)
        except TypeError as error:
            raise ValueError(f"{place} is incomplete: {error}") from None
    if origin is list and isinstance(value, list):
        return [_typed(parts[0], item, f"{place}[{at}]") for at, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {key: _typed(parts[1], item, f"{place}[{key!r}]") for key, item in value.items()}
    is_whole = type(value) is int and abs(value) < 2**64
    if kind is float and (type(value) is float or is_whole or value in ("nan", "inf", "-inf")):
        return float(value)
    if (kind is int and is_whole) or (kind is str and type(value) is str):
        return value
    raise ValueError(f"{place} is {reprlib.repr(value)}, expected {kind.__name__}")


def decode(kind: type[Record], data: bytes) -> Record:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a report saved as JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"not a tensorsmith report: its 'format' must be {FORMAT!r}")
    if (version := content.get("version")) != VERSION:
        raise ValueError(
            f"the report's format version is {reprlib.repr(version)}, but this release reads "
            f"{VERSION}: upgrade tensorsmith"
        )
    return typing.cast(Record, _typed(kind, content, "report"))
