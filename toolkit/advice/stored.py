"""The JSON form of a report: its dataclasses, field by field, under a format version.

Every later release must open what this writes. A new field needs a default; any other change
needs a new version and a migration here.
"""

import dataclasses
import json
import math
import re
import reprlib
import typing
from typing import Any, TypeVar

from tensorsmith.advice.measurement import CONVERSION, ON_THE_LEFT, ON_THE_RIGHT

FORMAT = "tensorsmith.report"
VERSION = 2
_LACKING_IN_VERSION_1 = frozenset({"ell", "rle", "sell", "symmetric", "tuned"})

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


def _labels_of_version_2(labels: dict[str, str]) -> dict[str, str]:
    """The labels that version 2 added, worked out from the words of `job` and `format`."""
    job, names = labels.get("job", ""), labels.get("format", "").split(" @ ")
    if conversion := re.fullmatch(r"from (\w+) to", job):
        return {"role": CONVERSION, "origin": conversion[1]}
    added = {"scipy_format": "csr"} if _LACKING_IN_VERSION_1.intersection(names) else {}
    if product := re.fullmatch(r"x @ A|A @ x|A @ ([0-9]+) columns", job):
        role = ON_THE_RIGHT if job == "x @ A" else ON_THE_LEFT
        added |= {"role": role, "columns": product[1] or "1"}
    return added


def decode(kind: type[Record], data: bytes) -> Record:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a report saved as JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"not a tensorsmith report: its 'format' must be {FORMAT!r}")
    if (version := content.get("version")) not in (1, VERSION):
        raise ValueError(
            f"the report's format version is {reprlib.repr(version)}, but this release reads "
            f"1 to {VERSION}: upgrade tensorsmith"
        )
    report = _typed(kind, content, "report")
    if version == 1:
        for record in report.measurements:
            record.labels |= _labels_of_version_2(record.labels)
    return typing.cast(Record, report)
