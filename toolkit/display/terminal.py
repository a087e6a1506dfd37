"""Tables for the terminal. Their text may be far wider than a screen, as a GPU kernel's name is."""

import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TextIO

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from tensorsmith.core.text import printable

# The width of a table that goes to a file or a pipe.
WIDEST = 200
# A name that is longer than the first is cut to the second, whatever the room.
_LONGEST_NAME, _CUT_NAME = 80, 48
_LEAST_TEXT, _GAP = 24, 2


class Column(NamedTuple):
    header: str
    cells: list[str]
    is_figure: bool
    # Prose is folded where it does not fit. Other text is shortened.
    is_prose: bool

    @property
    def width(self) -> int:
        widest = max(cell_len(printable(text)) for text in (self.header, *self.cells))
        return min(widest, _LEAST_TEXT) if self.is_prose else widest


def shortened(text: str, width: int, head: float = 2 / 3) -> str:
    """Text without its middle if it is too wide. `head` is the share kept before the gap."""
    text = printable(text)
    if cell_len(text) <= width:
        return text
    before = round(head * (width - 3))
    after = set_cell_size(text[: -width - 1 : -1], width - 3 - before)[::-1]
    return f"{set_cell_size(text[:width], before).rstrip()}...{after.lstrip()}"


def _fitted(columns: Sequence[Column], room: int) -> list[int] | None:
    """The widths with the widest text cut so that all fit, if enough of it would be left.

    The first column names the row, and keeps twice as much as the others.
    """
    widths = [column.width for column in columns]
    if widths[0] > _LONGEST_NAME:
        widths[0] = _CUT_NAME
    for most in range(max(room, _LEAST_TEXT), _LEAST_TEXT - 1, -1):
        cut = [w if c.is_figure else min(w, most) for w, c in zip(widths, columns, strict=True)]
        cut[0] = min(widths[0], 2 * most)
        if sum(cut) + _GAP * (len(cut) - 1) <= room:
            return cut
    return None


def _table(columns: Sequence[Column], room: int, strong: Collection[int]) -> Table:
    widths = _fitted(columns, room) or [min(column.width, _LEAST_TEXT) for column in columns]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    texts = []
    for column, width in zip(columns, widths, strict=True):
        table.add_column(
            Text(column.header),
            justify="right" if column.is_figure else "left",
            overflow="fold",
            no_wrap=not column.is_prose,
        )
        head = 0 if column.header == "Source" else 2 / 3  # a path says most at its end
        if column.is_prose:
            texts.append([printable(cell) for cell in column.cells])
        else:
            texts.append([shortened(cell, width, head) for cell in column.cells])
    for number, row in enumerate(zip(*texts, strict=True)):
        table.add_row(*map(Text, row), style="bold" if number in strong else None)
    return table


def tables(columns: Sequence[Column], room: int, strong: Collection[int]) -> Iterator[Table]:
    """Columns that do not fit go on in another table, beside the first column again."""
    first, *others = columns
    groups = [[first]]
    for column in others:
        if len(groups[-1]) > 1 and not _fitted([*groups[-1], column], room):
            groups.append([first])
        groups[-1].append(column)
    return (_table(group, room, strong) for group in groups)


def plain(renderable: RenderableType, width: int = 100) -> str:
    """What Rich would print, without colour."""
    file = io.StringIO()
    console = Console(file=file, width=width, color_system=None, force_jupyter=False)
    console.print(renderable, crop=False)
    text = "\n".join(line.rstrip() for line in file.getvalue().splitlines())
    # The rule under the headers is ASCII, for files and pipes of any encoding.
    return re.sub("(?m)^─+$", lambda rule: "-" * len(rule[0]), text).rstrip()


def show(renderable: RenderableType, file: TextIO) -> None:
    if file.isatty():
        Console(file=file).print(renderable, crop=False)
        return
    # COLUMNS can ask for a narrower table in a file too.
    columns = os.environ.get("COLUMNS", "")
    width = int(columns) if columns.isdecimal() and int(columns) else WIDEST
    print(plain(renderable, width), file=file, flush=True)
