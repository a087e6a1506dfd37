"""The edges in a block of lines. pandas parses them, and what it gives is checked here."""

import contextlib
import io
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.core.text import abridged
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.readers.edge_list.comments import COMMENT_LINE, EMPTY_ROW, LAST_COMMENT
from tensorsmith.readers.edge_list.fields import (
    BLANKS,
    EXACT_IN_A_FLOAT,
    MOST_DIGITS,
    NO_MIX,
    NUMBER,
    as_id,
    as_weight,
    filled,
    require_present,
    split,
)
from tensorsmith.readers.edge_list.layout import Layout, attributes_as_weights
from tensorsmith.readers.lines import Block, decode, quote
from tensorsmith.sparse.arrays import index_dtype

_NOT_A_NAME = re.compile(rf"\n(?![0-9]{{{MOST_DIGITS + 1},}}+\n)(?:{NUMBER})?\n|\ufffd")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}|[^,]*")


class Edges(NamedTuple):
    """Some edges.

    With `names`, listed in order of appearance, the two ends are indices of those.
    """

    sources: Array
    targets: Array
    # None where all are 1.
    weights: Array | None
    is_undirected: Array | None
    names: Array | None


class BadLineError(ValueError):
    def __init__(self, number: int, line: str, cause: str) -> None:
        super().__init__(f"line {number} is {quote(line)}, but {cause}")
        self.number = number


class _BadRowError(Exception):
    """Its arguments are the row among those that are not empty, and the cause."""


def _frame(text: bytes, layout: Layout, separator: str, width: int) -> Any:
    pandas = import_late("pandas")
    source, target, _ = layout.columns
    # One byte of a column that is not used costs least. Leaving it out would hide extra fields.
    dtypes: dict[int, Any] = {k: "S1" for k in range(width) if k not in layout.columns}
    dtypes |= {source: object, target: object} if layout.has_names else {}
    dtypes |= {} if layout.kind is None else {layout.kind: "category"}
    # Before version 3.1, the last bit of a float is right only on demand.
    is_lax = tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1)
    # A line of our own comes first, since pandas would take extra fields there for an index.
    lead = (" " if separator == BLANKS else separator).join("0" * width) + "\n"
    frame = pandas.read_csv(
        io.BytesIO(lead.encode() + text),
        sep=separator,
        header=None,
        dtype=dtypes,
        na_filter=False,
        # It costs a third more, and matters only before a quote.
        skipinitialspace=b'"' in text,
        lineterminator="\n",
        low_memory=False,
        encoding_errors="replace",
        **{"float_precision": "round_trip"} if is_lax else {},
    )
    return {place: np.asarray(column)[1:] for place, column in frame.items()}


def _texts(column: Array) -> list[str]:
    return [str(value).strip() for value in column.tolist()]


def _one_by_one(convert: Callable[[str], Any], fields: list[str], dtype: type) -> Array:
    values: Array = np.empty(len(fields), dtype)
    for row, field in enumerate(fields):
        try:
            values[row] = convert(field)
        except ValueError as error:
            raise _BadRowError(row, str(error)) from None
    return values


def _numbers(column: Array) -> Array:
    is_sound = column.dtype.kind in "if" and column.min(initial=0) >= 0
    if is_sound and column.dtype.kind == "f":
        is_sound = column.max(initial=0) < EXACT_IN_A_FLOAT and (column == np.floor(column)).all()
    ids = column if is_sound else _one_by_one(as_id, _texts(column), np.int64)
    return ids.astype(index_dtype(int(ids.max(initial=0)) + 1))


def _names(sources: Array, targets: Array) -> tuple[Array, Array, Array]:
    codes, distinct = import_late("pandas").factorize(np.column_stack([sources, targets]).ravel())
    names = list(map(str.strip, distinct))
    text = "\n".join(["", *names, ""])
    if found := _NOT_A_NAME.search(text):
        code = text.count("\n", 1, found.start() + 1)
        row, name = np.argmax(codes == code) // 2, names[code]
        try:
            require_present(name)
        except ValueError as error:
            raise _BadRowError(row, str(error)) from None
        if "\ufffd" in name:
            raise _BadRowError(row, "a name in it is not UTF-8: save the file as UTF-8")
        raise _BadRowError(row, f"the id {abridged(name)} is a number, unlike others: {NO_MIX}")
    codes = codes.astype(np.int32)
    return codes[::2], codes[1::2], np.array(names, object)


def _weights(column: Array, separator: str) -> Array:
    if column.dtype.kind in "iuf":
        return column.astype(np.float64, copy=False)
    fields = _texts(column)
    # Spreadsheets with a decimal comma part their fields otherwise. 1,234 alone proves none.
    has_no_point = separator in ";\t" and not any("." in field for field in fields)
    if has_no_point and not all(map(_MAY_BE_THOUSANDS.fullmatch, fields)):
        fields = [field.replace(",", ".") for field in fields]
    return _one_by_one(as_weight, fields, np.float64)


def _edges(columns: dict[int, Array], layout: Layout) -> Edges:
    source, target, weight = layout.columns
    if layout.has_names:
        sources, targets, names = _names(columns[source], columns[target])
    else:
        sources, targets, names = _numbers(columns[source]), _numbers(columns[target]), None
    weights = _weights(columns[weight], layout.separator) if weight in columns else None
    is_undirected = None
    if layout.kind in columns:
        codes, kinds = import_late("pandas").factorize(columns[layout.kind])
        is_undirected = np.array([kind.lower() == "undirected" for kind in _texts(kinds)], bool)[
            codes
        ]
    return Edges(sources, targets, weights, is_undirected, names)


def _like_the_first(block: Block, layout: Layout) -> Edges | None:
    """The edges of a block that holds nothing else, and is written as the first edge is."""
    text, first, separator = block.text, layout.first_edge, layout.separator
    if layout.has_attributes or any(mark in text for mark in (b"#", b"%", b"\0")):
        return None
    fields = split(first, separator)
    width = len(fields)
    if separator == BLANKS:
        # pandas is faster with one character than with any blanks.
        for blank, other in ("\t", b" "), (" ", b"\t"):
            if blank.join(fields) == first and other not in text:
                separator = blank
    if not max(layout.columns.ids) < width <= layout.width:
        return None
    with contextlib.suppress(ValueError, _BadRowError):
        columns = _frame(text, layout, separator, width)
        # A quote that is left open takes the following lines into its field.
        if b'"' not in text or len(columns[0]) == block.lines:
            return _edges(columns, layout)
    return None


def refuse_comment_like_an_edge(comment: str, layout: Layout) -> None:
    """Refuse a comment that may be an edge, since a name may start with # as a hashtag does."""
    mark_and_next = comment.lstrip()[:2].strip()
    if layout.has_names and len(mark_and_next) == 2 and mark_and_next[1] not in "#%":
        separator = layout.separator
        if len(filled(split(comment, separator))) == len(
            filled(split(layout.first_edge, separator))
        ):
            raise ValueError(
                f"{quote(comment)} may be a comment or an edge: put a blank after the "
                f"{mark_and_next[0]} of a comment, or quotes around such a name"
            )


def _tidied(text: str, layout: Layout) -> list[str]:
    """Each line without its comment and the empty fields at its end."""
    for comment in COMMENT_LINE.findall(text) if layout.has_names else ():
        refuse_comment_like_an_edge(comment, layout)
    # pandas would end a field at a zero byte.
    text = COMMENT_LINE.sub("", text.replace("\0", "\ufffd"))
    if layout.has_last_comments and "#" in text:
        text = LAST_COMMENT.sub(r"\1", text)
    if layout.has_attributes:
        text = attributes_as_weights(text)
    lines = EMPTY_ROW.sub("", text).split("\n")
    if layout.separator == BLANKS:
        return [" ".join(line.split()) for line in lines]
    return [line.rstrip(f" \t{layout.separator}") for line in lines]


def _any_lines(rows: list[str], layout: Layout) -> Edges:
    separator = " " if layout.separator == BLANKS else layout.separator
    with contextlib.suppress(import_late("pandas").errors.ParserError):
        columns = _frame("\n".join(rows).encode(), layout, separator, layout.width)
        if len(columns[0]) == len(rows):
            return _edges(columns, layout)
    for row, line in enumerate(rows):
        if (count := len(split(line, separator))) > layout.width:
            raise _BadRowError(
                row,
                f"it has {count} fields, expected at most {layout.width} if this is an edge list: "
                "a weight takes a decimal point, and a field that holds the separator takes quotes",
            )
        if line.count('"') % 2:
            raise _BadRowError(row, "a quote in it is not closed: a field may not span lines")
    raise _BadRowError(0, "from there on, the quotes do not pair up")


def edges_in(block: Block, layout: Layout) -> Edges:
    if (edges := _like_the_first(block, layout)) is not None:
        return edges
    text = decode(block.text)
    lines = _tidied(text, layout)
    try:
        return _any_lines(list(filter(None, lines)), layout)
    except _BadRowError as error:
        row, cause = error.args
        at = [at for at, line in enumerate(lines) if line][row]
        raise BadLineError(block.number + at, text.split("\n")[at], cause) from None
