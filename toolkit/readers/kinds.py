"""What is read, as names say it and as a refusal lists it."""

import re
import textwrap
from collections.abc import Iterable

from tensorsmith.core.text import abridged, printable

KINDS = (
    "Matrix Market text, an edge list, .npy, .npz, .mat, .h5ad or 10x's .h5 (each plain or as "
    ".gz, .bz2 or .xz), or a .tar archive or a folder that holds one"
)
_COMPRESSED = r"(?:\.(?:gz|bz2|xz))?"
_MATRIX_NAME = re.compile(rf"([^.].*)\.(mtx|mm|edges|npy|npz|mat|h5ad|h5){_COMPRESSED}", re.I)
_ARCHIVE_SUFFIX = re.compile(rf"\.(?:tar{_COMPRESSED}|tgz|tbz2?|txz)$", re.I)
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
    """Of a file that is named as a matrix, such as `a.mtx.gz`. For another, both are empty."""
    match = _MATRIX_NAME.fullmatch(name)
    return (match[1], match[2].lower()) if match else ("", "")


def archive_stem(name: str) -> str:
    return _ARCHIVE_SUFFIX.sub("", name)


def listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - _MOST_LISTED:,} more" * (len(every) > _MOST_LISTED)
    return ", ".join(abridged(name, len(name)) for name in every[:_MOST_LISTED]) + more or "nothing"


def the_only(candidates: list[str], container: str, everything: Iterable[str]) -> str:
    """The name of the one matrix in a container."""
    if not candidates:
        raise UnknownKindError(f"the {container} has no matrix: it holds {listed(everything)}")
    if len(candidates) > 1:
        raise ValueError(
            f"the {container} holds several matrices, and its name singles out none: "
            f"{listed(candidates)}"
        )
    return candidates[0]
