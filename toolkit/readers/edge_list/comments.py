"""The comments above an edge list, and what they say of its graph."""

import re
from typing import NamedTuple

from tensorsmith.readers.kinds import UnknownKindError
from tensorsmith.readers.lines import Lines, quote

# A spreadsheet's #N/A or #DIV/0! is a bad field, and %C3%A9 is a letter of a name from a URL.
_HASH = r"#(?!N/A|[A-Z/0]++[!?])"
COMMENT_LINE = re.compile(rf"(?m)^[^\S\n]*+(?:{_HASH}|%(?![C-F][0-9A-F]%)).*+")
LAST_COMMENT = re.compile(rf'(?m)^((?:[^"#\n]++|"[^"\n]*+"|(?<![ \t])#)*+){_HASH}.*+')
EMPTY_ROW = re.compile(r"(?m)^(?:[^\S\n]|[,;])++$")
_EXCELS_SEPARATOR = re.compile(r'"?sep=."?\s*')
_BANNER = re.compile(r"\W*+matrix ?market|%.*\bmatrix\s++(coordinate|array)\b", re.I)
PUT_BACK = "a first line such as '%%MatrixMarket matrix coordinate real general'"
_BINARY = re.compile(r"^\ufffd|[\0-\x08\x0e-\x1f\x7f]")
_KONECT = re.compile(r"\s*+%\s*+(sym|asym|bip)\s++([a-z]++)\s*+")
_DIRECTION = re.compile(
    r"\W*+(?:(?:graph|network|edge)?\W?(?:type)?\s*+[:=]\s*+)?(un)?directed\b"
    r"(\s*+[:=]\s*+(?:false|no|0)\b)?",
    re.I,
)
# No more are kept, apart from the last.
_MOST_COMMENTS = 200


class Declared(NamedTuple):
    """What the comments say. `directed` is None if they do not."""

    directed: bool | None = None
    is_bipartite: bool = False
    # KONECT's files have fixed columns.
    is_konect: bool = False
    # A comment that speaks of undirected edges, but not in so many words.
    hint: str = ""


def next_content(lines: Lines, comments: list[str]) -> str:
    """Pass comments and empty rows, and return the next line, or "" at the end."""
    while line := lines.peek().rstrip("\n"):
        if COMMENT_LINE.match(line):
            if _BANNER.match(line):
                raise ValueError(
                    f"line {lines.number} is {quote(line)}, but Matrix Market text needs {PUT_BACK}"
                )
            comments[_MOST_COMMENTS:] = [line]
        elif not EMPTY_ROW.match(line) and not _EXCELS_SEPARATOR.fullmatch(line):
            break
        lines.skip()
    if _BINARY.search(line):
        raise UnknownKindError("it is binary data of another kind")
    return line


def text_of(comment: str) -> str:
    """A comment without its mark, and without a lead such as "Columns:"."""
    return comment.rpartition(":")[2].lstrip("#% \t")


def declared_in(comments: list[str]) -> Declared:
    for comment in comments:
        if match := _KONECT.fullmatch(comment):
            return Declared(match[1] != "sym", match[1] == "bip", is_konect=True)
        if match := _DIRECTION.match(comment):
            return Declared(bool(match[1]) == bool(match[2]))
    return Declared(hint=next((each for each in comments if "undirected" in each.lower()), ""))
