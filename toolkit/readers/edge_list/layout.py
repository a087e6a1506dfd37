"""How an edge list is laid out, from its lines up to the first edge."""

import re
from typing import NamedTuple

from tensorsmith.readers.edge_list import names as words
from tensorsmith.readers.edge_list.columns import (
    SAY_COLUMNS,
    Columns,
    by_header,
    by_request,
    places_named,
)
from tensorsmith.readers.edge_list.comments import (
    COMMENT_LINE,
    LAST_COMMENT,
    Declared,
    declared_in,
    next_content,
    text_of,
)
from tensorsmith.readers.edge_list.fields import (
    BLANKS,
    filled,
    is_name,
    is_number,
    separator_of,
    split,
)
from tensorsmith.readers.edge_list.names import called, named_ids, plain
from tensorsmith.readers.kinds import UnknownKindError
from tensorsmith.readers.lines import Lines, quote

_MOST_COLUMNS = 4096
# As NetworkX writes an edge's attributes by default.
_ATTRIBUTES = re.compile(r"(?m)^([^{\n]*+)(?<=\s)\{('.*|)\}[^\S\n]*+$")
_WEIGHT_ATTRIBUTE = re.compile(r"(?:^|, )'weight': (?:np\.\w++\()?([^,()]*+)")
_WORD = re.compile(r'[^\s,;|"]++')
# Its words would pass for names.
_OTHER_TEXT = re.compile(r"\s*+(?:\{|<[?!]|[\[(][\[({\"'0-9])")
Wanted = tuple[int | str, ...] | None


class Layout(NamedTuple):
    separator: str
    header: list[str]
    columns: Columns
    # The most fields that a line may have.
    width: int
    # Gephi's column that says of each edge whether it is directed.
    kind: int | None
    has_names: bool
    has_attributes: bool
    # Whether a line may end with a comment. In a column of text, that would be part of a field.
    has_last_comments: bool
    declared: Declared
    comments: list[str]
    first_edge: str


def attributes_as_weights(text: str) -> str:
    def weight(match: re.Match[str]) -> str:
        found = _WEIGHT_ATTRIBUTE.search(match[2])
        return match[1] + (found[1] if found else "")

    return _ATTRIBUTES.sub(weight, text)


def _bare(line: str) -> str:
    return attributes_as_weights(LAST_COMMENT.sub(r"\1", line))


def _fields(line: str, separator: str) -> list[str]:
    fields = split(line, separator)
    if len(fields) > _MOST_COLUMNS:
        raise ValueError(f"a line has {len(fields):,} columns, over the limit of {_MOST_COLUMNS:,}")
    return fields


def _has_all(wanted: Wanted, header: list[str]) -> bool:
    named = [each for each in wanted or () if isinstance(each, str)]
    return bool(named) and all(places_named(each, header) for each in named)


def _is_header(first: str, second: str, sample: str, wanted: Wanted) -> bool:
    """Above ids that are numbers, any line of words is one. Above names, only known words are."""
    separator = separator_of(_bare(second or first), first)
    fields = _fields(_bare(first), separator if separator in first else separator_of(first))
    if _has_all(wanted, fields):
        return True
    if any(map(is_number, fields)):
        return False
    places = [each for each in wanted or () if isinstance(each, int)][:2] or [0, 1]
    following = split(_bare(second), separator)
    numeric = {place for place, field in enumerate(following) if is_number(field)}
    # As an edge, the line would have a word for its weight.
    is_no_edge = wanted is None and any(2 <= place < len(filled(fields)) for place in numeric)
    if numeric.issuperset(places) or is_no_edge:
        return True
    names = list(map(plain, fields))
    if not words.are_known_words(names):
        return False
    is_usual = called("source|src|from", names) or len(filled(fields)) > 2
    if is_usual or set(fields).isdisjoint(_WORD.findall(sample)):
        return True
    if wanted is None:
        raise ValueError(
            f"its first line, {quote(first)}, may be a header, or an edge since such a node "
            f"follows: give columns={tuple(filled(fields))} for a header, or columns=(0, 1)"
        )
    return False


def _header_in_comments(comments: list[str], width: int, wanted: Wanted) -> list[str]:
    """Only a comment that names both ids is believed, since others may be mere prose."""
    for comment in reversed(comments):
        text = text_of(comment)
        fields = filled(split(text, separator_of(text)))
        if not 2 <= len(fields) <= _MOST_COLUMNS:
            continue
        names = list(map(plain, fields))
        ids = named_ids(names)
        if len(fields) >= width and _has_all(wanted, fields):
            return fields
        if ids and (len(fields) == width or (len(fields) == width + 1 and max(ids) < width)):
            return fields
        # Such a comment is at odds with the usual order, but does not settle another.
        other_first = called("|".join([words.TIME, words.WEIGHTS[0]]), names[:2])
        is_unusual = len(fields) == width > 2 and other_first and comment is comments[-1]
        if wanted is None and (is_unusual or (len(fields) < width and ids not in (None, (0, 1)))):
            raise ValueError(f"the comment {quote(comment)} may name the columns: {SAY_COLUMNS}")
    return []


def _header_and_edge(lines: Lines, comments: list[str], wanted: Wanted) -> tuple[str, str]:
    """Pass all that is above the first edge. The header is "" if there is none."""
    if not (first := next_content(lines, comments)):
        raise UnknownKindError("it holds only comments")
    number, sample = lines.number, lines.following()
    if wanted is None and _OTHER_TEXT.match(first):
        raise UnknownKindError(f"it starts with {quote(first)}, like JSON, XML or Python")
    uncommented = COMMENT_LINE.sub("", sample).split("\n")
    second = next(filter(_WORD.search, uncommented), "")
    if not _is_header(first, second, sample, wanted):
        return "", first
    lines.skip()
    if not (edge := next_content(lines, comments)):
        raise UnknownKindError(f"line {number} is {quote(first)}, and no edge follows")
    return _bare(first), edge


def read_layout(lines: Lines, wanted: Wanted) -> Layout:
    comments: list[str] = []
    top, edge = _header_and_edge(lines, comments, wanted)
    declared, separator = declared_in(comments), separator_of(_bare(edge), top)
    bare = _bare(edge)
    if any(isinstance(each, int) and each >= len(split(bare, separator)) for each in wanted or ()):
        bare = edge  # what looked like a comment has a column that is asked for
    fields = filled(_fields(bare, separator))
    if top:
        header = _fields(top, separator if separator in top else separator_of(top))
    else:
        header = _header_in_comments(comments, len(fields), wanted)

    width = len(header) or max(len(fields), 4 if declared.is_konect else 3)
    if wanted is not None:
        columns = by_request(wanted, header, len(header) or len(fields))
    elif header:
        columns = by_header(header)
    elif len(fields) <= 4:
        columns = Columns()
    else:
        raise UnknownKindError(f"line {lines.number} has {len(fields)} columns: {SAY_COLUMNS}")

    ids = [field for place, field in enumerate(fields) if place in columns.ids]
    has_names = all(map(is_name, ids))
    is_in_order = all(place is None or place < 2 + (columns.weight == 2) for place in columns)
    has_no_text = is_in_order and len(header) <= 2 + (columns.weight is not None)
    return Layout(
        separator,
        header,
        columns,
        width,
        kind=next((k for k in called("type", map(plain, header)) if k not in columns), None),
        has_names=has_names,
        has_attributes=bool(_ATTRIBUTES.match(edge)),
        has_last_comments=has_no_text and (separator == BLANKS or not has_names),
        declared=declared,
        comments=[each for each in comments if filled(split(text_of(each), separator)) != header],
        first_edge=bare,
    )
