"""Edge lists: two ids and perhaps a weight on each line, among comments and under a header."""

import contextlib
import io
import re

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.text import abridged
from tensorsmith.readers.edge_columns import Columns, is_header, named_columns, separator_of, split
from tensorsmith.readers.kinds import UnknownKindError
from tensorsmith.readers.lines import Lines, decode, quote
from tensorsmith.sparse.arrays import index_dtype
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr

_EDGE = np.dtype([("source", np.int64), ("target", np.int64), ("weight", np.float64)])
_LARGEST_ID = 2**63 - 3
# A spreadsheet's #N/A or #DIV/0! is a bad field, not the start of a comment.
_COMMENT = re.compile(r"(?m)^[^\S\n]*%.*|(?:^|[ \t])#(?!N/A|[A-Z/0]+[!?]).*")
_EMPTY_ROW = re.compile(r"[\s,;]*")
_ID = re.compile(r"\+?[0-9]+|-0+")
_NUMBER = re.compile(
    r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf(inity)?|nan)", re.I | re.A
)
# As NetworkX writes an edge's attributes by default.
_ATTRIBUTES = re.compile(r"\{(?:'weight': (?:np\.\w+\()?([^,()]*)\)?)?\}\s*$")
_BANNER = re.compile(r"\W*matrix ?market|%.*\bmatrix\s+(coordinate|array)\b", re.I)
_PUT_BACK = "a first line such as '%%MatrixMarket matrix coordinate real general'"


def _id(field: str) -> int:
    if not _ID.fullmatch(field):
        cause = "negative" if re.fullmatch("-[0-9]+", field) else "not an integer"
        raise ValueError(f"the id {abridged(field)} is {cause}: number the nodes from 0")
    if len(field) > 100 or int(field) > _LARGEST_ID:
        raise ValueError(
            f"the id {abridged(field)} is too large to be an index: number the nodes from 0"
        )
    return int(field)


def _edge(line: str, columns: Columns) -> tuple[int, int, float]:
    fields = split(_ATTRIBUTES.sub(r"\1", line) if "{" in line else line, columns.separator)
    if len(fields) > columns.width:
        raise ValueError(
            f"it has {len(fields)} fields, expected at most {columns.width}: a header can name "
            "the 'source', 'target' and 'weight', and a weight takes a decimal point"
        )
    if len(fields) <= max(columns.source, columns.target):
        raise ValueError("an id is missing: expected two, apart by blanks, a comma or a semicolon")
    ids = _id(fields[columns.source]), _id(fields[columns.target])
    weight = "" if columns.weight is None else "".join(fields[columns.weight :][:1])
    if weight and not _NUMBER.fullmatch(weight):
        raise ValueError(f"the weight {abridged(weight)} is not a number with a decimal point")
    return *ids, float(weight or 1)


def _content(line: str) -> str:
    text = _COMMENT.sub("", line.rstrip("\n"))
    return "" if _EMPTY_ROW.fullmatch(text) else text


def _parse_singly(text: str, first_line: int, columns: Columns) -> Array:
    """Any lines that are allowed, and the cause for the first that is not."""
    edges = []
    for number, line in enumerate(text.split("\n"), first_line):
        try:
            if content := _content(line):
                edges.append(_edge(content, columns))
        except ValueError as error:
            raise ValueError(f"line {number} is {quote(line)}, but {error}") from None
    return np.array(edges, _EDGE)


def _parse_alike(text: str, columns: Columns, width: int) -> Array:
    """Lines that all have `width` fields, by NumPy. Raises ValueError for anything unusual."""
    roles = {columns.source: "source", columns.target: "target", columns.weight: "weight"}
    names = [roles.get(place, str(place)) for place in range(width)]
    record = [(name, "U1" if name.isdigit() else _EDGE[name]) for name in names]
    if '"' in text:
        raise ValueError
    if "#" in text or "%" in text:
        text = _COMMENT.sub("", text)
    # A line of our own comes first, since `loadtxt` warns about text without data.
    lead = (columns.separator or " ").join("0" * width) + "\n"
    rows = np.loadtxt(io.StringIO(lead + text), record, None, columns.separator, ndmin=1)[1:]
    edges = np.ones(len(rows), _EDGE)
    for name in set(names) & set(roles.values()):
        edges[name] = rows[name]
    for ids in edges["source"], edges["target"]:
        if ((ids < 0) | (ids > _LARGEST_ID)).any():
            raise ValueError
    return edges


def _first_content(lines: Lines) -> str:
    while (line := lines.peek()) and not _content(line):
        if _BANNER.match(line):
            raise ValueError(
                f"line {lines.number} is {quote(line)}, but Matrix Market text needs {_PUT_BACK}"
            )
        lines.skip()
    if "\ufffd" in line[:1] or not "".join(_content(line).split()).isprintable():
        raise UnknownKindError("it is binary data of another kind")
    return _content(line)


def _recognize(lines: Lines) -> tuple[Columns, bool]:
    """Pass the comments and the header, if there is one, and make sure that an edge follows."""
    first = _first_content(lines)
    if has_header := bool(first) and is_header(first):
        header, number = first, lines.number
        lines.skip()
        first = _first_content(lines)
        if is_header(first):
            raise UnknownKindError(
                f"line {number} is {quote(header)}, and no edge with ids that are integers follows"
            )
    if not first:
        raise UnknownKindError("it holds only comments")
    columns = named_columns(header, first) if has_header else Columns(separator_of(first), 3)
    try:
        _edge(first, columns)
    except ValueError as error:
        raise UnknownKindError(f"line {lines.number} is {quote(first)}, and {error}") from None
    return columns, has_header


def _refuse_size_line(first: str, edges: Array) -> None:
    """Without its banner, Matrix Market text is an edge list whose first edge bounds the others."""
    if not re.fullmatch(r"\s*(\+?[0-9]+\s+){3}", f"{first} "):
        return
    (rows, columns, count), rest = edges[0].tolist(), edges[1:]
    # The lines of a pattern have no third number, which shows even if some of them are lost.
    is_pattern = count > len(rest) > 0 and (rest["weight"] == 1).all()
    if (count == len(rest) or is_pattern) and all(
        ((rest[name] >= 1) & (rest[name] <= size)).all()
        for name, size in (("source", rows), ("target", columns))
    ):
        raise ValueError(
            f"it starts with {quote(first)}, like Matrix Market text that lost its banner: put "
            f"back {_PUT_BACK}, or for an edge list put the header 'source target weight' on top"
        )


def read_edge_list(lines: Lines) -> Csr:
    columns, has_header = _recognize(lines)
    first = _content(lines.peek())
    width, blocks, count = len(split(first, columns.separator)), [], 0
    for block in lines.blocks():
        text, edges = decode(block), None
        with contextlib.suppress(ValueError):
            edges = _parse_alike(text, columns, min(width, columns.width))
        blocks.append(_parse_singly(text, lines.number, columns) if edges is None else edges)
        count, lines.number = count + len(blocks[-1]), lines.number + text.count("\n")
        # Yet to be held: all in one array, as COO and as CSR.
        memory.require(2 * count * _EDGE.itemsize, f"a list of {count:,} edges or more")
    edges = np.concatenate(blocks)
    del blocks
    if not has_header:
        _refuse_size_line(first, edges)
    size = int(max(edges["source"].max(), edges["target"].max())) + 1
    index = index_dtype(size, count)
    memory.require(
        2 * size * index.itemsize,
        f"the id {size - 1} is too large to be an index (number the nodes from 0): a row for each",
    )
    rows, targets = edges["source"].astype(index), edges["target"].astype(index)
    return Coo((size, size), rows, targets, edges["weight"].copy()).to_csr()
