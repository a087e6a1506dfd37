"""What is read, as names say it and as a refusal lists it."""

import re
import textwrap
from collections.abc import Iterable

from tensorsmith.core.text import abridged, printable

KINDS = (
    "Matrix Market text, an edge list, .npy, .npz, .mat, .h5ad or 10x's .h5 (each plain or as "
    ".gz, .bz2 or .xz), or a .tar or .zip archive or a folder that holds one"
)
COMPRESSED = r"(?:\.(?:gz|bz2|xz))?"
_MATRIX_NAME = re.compile(rf"([^.].*)\.(mtx|mm|edges|npy|npz|mat|h5ad|h5){COMPRESSED}", re.I)
_MOST_LISTED = 8


class UnknownKindError(ValueError):
    """The content is of no kind that is read."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"expected {KINDS}; but {finding}")


def damaged(fault: Exception | str) -> str:
    """The refusal for a damaged file. A library's error may quote its bytes at any length."""
    cause = printable(textwrap.shorten(str(fault), 200, placeholder=" ..."))
    return f"the file is damaged or cut short ({cause})"


def stem_and_suffix(name: str) -> tuple[str, str]:
    """Split a matrix file's name, such as `a.mtx.gz`. For any other name, both are empty."""
    match = _MATRIX_NAME.fullmatch(name)
    return (match[1], match[2].lower()) if match else ("", "")


def listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - _MOST_LISTED:,} more" if len(every) > _MOST_LISTED else ""
    return ", ".join(abridged(name, len(name)) for name in every[:_MOST_LISTED]) + more or "nothing"


def the_only(candidates: list[str], container: str, everything: Iterable[str]) -> str:
    """The name of the one matrix in a container."""
    if not candidates:
        raise UnknownKindError(f"the {container} has no matrix: it holds {listed(everything)}")
    if len(candidates) > 1:
        raise ValueError(
            f"the {container} holds several matrices, {listed(candidates)}: choose one with name= "
            "(in the command, --name)"
        )
    return candidates[0]


def no_such(name: str, container: str, choices: Iterable[str]) -> ValueError:
    return ValueError(
        f"name is {abridged(name)}, but the {container} has no such matrix: it holds "
        f"{listed(choices)}"
    )


def the_named(name: str, choices: list[str], container: str, separator: str) -> str:
    """The choice that is `name`, or else the one that ends with it."""
    if name in choices:
        return name
    if not (ending := [each for each in choices if each.endswith(separator + name)]):
        raise no_such(name, container, choices)
    return the_only(ending, container, choices)
