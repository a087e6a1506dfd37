"""How the lines of an edge list are split, and which of their fields are the ids and the weight."""

import csv
import re
from typing import NamedTuple

from tensorsmith.readers.kinds import UnknownKindError
from tensorsmith.readers.lines import quote

_SOURCE = re.compile(r"(source|src|from|origin|head|start|row)(node|vertex)?(id|idx|index)?")
_TARGET = re.compile(
    r"(target|tgt|dst|dest|destination|to|tail|end|col|column)(node|vertex)?(id|idx|index)?"
)
_WEIGHT = re.compile(r"(edge)?(weights?|values?)")
_NO_WEIGHT = re.compile(
    r"(edge)?(id|key|label|type|kind|name|date|year|(unix)?time(stamp|set)?|ts)"
)
# What pandas and R call the column of row numbers that they write.
_ROW_NUMBERS = re.compile(r"(unnamed0|index)?")


class Columns(NamedTuple):
    """A `separator` of None is any blank space. A line may end before its weight."""

    separator: str | None
    width: int
    source: int = 0
    target: int = 1
    weight: int | None = 2


def split(line: str, separator: str | None) -> list[str]:
    """The fields of a line, without empty ones at its end."""
    if separator is None:
        return [field.strip('"') for field in line.split()]
    try:
        (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error:  # a field of more characters than `csv` takes
        return [line]
    fields = [cell.strip() for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def separator_of(line: str) -> str | None:
    """By what follows the first field, since a comma further on may be a decimal one."""
    match = re.match(r'\s*(?:"[^"]*"|[^\s,;]*) *([,;])', line)
    return match[1] if match else None


def is_header(line: str) -> bool:
    return not any(re.fullmatch(r"[-+.\d][-+.\deE]*", word) for word in re.split(r'[\s,;"]+', line))


def named_columns(header: str, first_edge: str) -> Columns:
    """Ids and weight go by their names where those are usual ones, and else by their order."""
    separator = separator_of(first_edge) or ("\t" if "\t" in header.strip() else None)
    names = [re.sub(r"[\W_]", "", name.lower()) for name in split(header, separator)]
    if separator == "\t" and "\t" not in first_edge:
        separator = None
    places = list(range(len(names)))
    if len(names) > 2 and _ROW_NUMBERS.fullmatch(names[0]):
        del places[0]

    def called(pattern: re.Pattern[str]) -> list[int]:
        return [place for place in places if pattern.fullmatch(names[place])]

    sources, targets, weights = called(_SOURCE), called(_TARGET), called(_WEIGHT)
    if len(sources) == len(targets) == 1:
        ids = sources + targets
    else:
        ids = [place for place in places if place not in weights][:2]
        if len(ids) < 2 or len(set(places) - set(called(_NO_WEIGHT)) - set(ids)) > 1:
            raise UnknownKindError(
                f"its first line, {quote(header)}, does not name a source and a target column"
            )
    weights = weights or sorted(set(places) - set(ids) - set(called(_NO_WEIGHT)))
    if len(weights) > 1:
        raise ValueError(
            f"several columns of {quote(header)} could be the weight: call one of them 'weight'"
        )
    return Columns(separator, len(names), ids[0], ids[1], weights[0] if weights else None)
