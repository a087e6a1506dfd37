"""The fields of one line: what parts them, and what an id or a weight may look like.

Every pattern here takes time in proportion to its text, since a line may be a million characters.
"""

import csv
import re

from tensorsmith.core.text import abridged

# Any run of blank space, as pandas spells it.
BLANKS = r"\s+"
_MARKS = "\t;,|"
NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_NUMBER = re.compile(NUMBER)
_WEIGHT = re.compile(rf"{NUMBER}|[-+]?(?:inf|infinity|nan)", re.I | re.A)
_AFTER_A_NUMBER = re.compile(rf'\s*+"?{NUMBER}"?(?: *+([,;|])|\s)')
_QUOTED = re.compile(r'"[^"]*+"')
# More digits than these make a name, as no integer holds them.
MOST_DIGITS = 19
# Floats tell whole numbers apart up to here.
EXACT_IN_A_FLOAT = 2**53
_RENUMBER = "number the nodes from 0"
NO_MIX = "ids are all names or all numbers, so that a typo cannot renumber a graph"


def split(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        line, separator = " ".join(line.split()), " "
    try:
        (cells,) = csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True)
    except csv.Error:  # a field of more characters than `csv` takes
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def filled(fields: list[str]) -> list[str]:
    """The fields without the empty ones at the end, which a spreadsheet adds."""
    count = max((place + 1 for place, field in enumerate(fields) if field), default=0)
    return fields[:count]


def separator_of(line: str, header: str = "") -> str:
    """The separator of the header, or else what follows the line's first number.

    A later comma may be a decimal one.
    """
    bare = _QUOTED.sub("x", line).strip()
    marks = [mark for mark in _MARKS if mark in bare]
    if shared := [mark for mark in marks if mark in header.strip()]:
        return max(shared, key=lambda mark: (header.count(mark), mark != "\t"))
    if match := _AFTER_A_NUMBER.match(line):
        return match[1] or BLANKS
    return marks[0] if marks else BLANKS


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def is_name(field: str) -> bool:
    return bool(field) and (not is_number(field) or (field.isdigit() and len(field) > MOST_DIGITS))


def require_present(field: str) -> None:
    if not field:
        raise ValueError("an id is missing: expected two, apart by blanks, a comma or a semicolon")


def as_id(field: str) -> int:
    require_present(field)
    shown = f"the id {abridged(field)}"
    if not is_number(field):
        raise ValueError(f"{shown} is not an integer, as others are: {NO_MIX}")
    is_integer = field.lstrip("+").isdigit() and len(field) <= 100
    value = int(field) if is_integer else float(field)
    if value < 0:
        raise ValueError(f"{shown} is negative: {_RENUMBER}")
    if value >= (2**63 if is_integer else EXACT_IN_A_FLOAT):
        raise ValueError(f"{shown} is too large to be an index: {_RENUMBER}")
    if value % 1:
        raise ValueError(f"{shown} is not an integer: columns= says which columns hold the ids")
    return int(value)


def as_weight(field: str) -> float:
    if field and not _WEIGHT.fullmatch(field):
        raise ValueError(
            f"the weight {abridged(field)} is not a number with a decimal point: if its column "
            "holds no weights, leave that out of columns="
        )
    return float(field or 1)
