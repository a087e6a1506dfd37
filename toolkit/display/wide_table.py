"""A table whose text may be far wider than a screen, as the names of a GPU's kernels are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tensorsmith.core.text import printable
from tensorsmith.display.table_report import TableReport
from tensorsmith.display.terminal import plain, table

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType

# The width of a table that goes to a file or a pipe.
WIDEST = 200
# A name that is longer than the first is cut to the second, whatever the room.
_LONGEST_NAME, _CUT_NAME = 80, 48
_LEAST_TEXT, _GAP = 24, 2


def shortened(text: str, width: int, head: float = 2 / 3) -> str:
    """With its middle left out if it is too wide. `head` is the share that comes before the gap."""
    from rich.cells import cell_len, set_cell_size

    text = printable(text)
    if cell_len(text) <= width:
        return text
    before = round(head * (width - 3))
    after = set_cell_size(text[: -width - 1 : -1], width - 3 - before)[::-1]
    return f"{set_cell_size(text[:width], before).rstrip()}...{after.lstrip()}"


def as_text(report: TableReport, width: int) -> str:
    """As `print` gives it, but no wider than `width`."""
    return re.sub("(?m)^─+$", lambda rule: "-" * len(rule[0]), plain(report, width)).rstrip()


def _fitted(widths: list[int], is_text: list[bool], room: int) -> list[int] | None:
    """The widths with the widest text cut so that all fit, if enough of it would be left.

    The first column names the row, and keeps twice as much as the others.
    """
    for most in range(room, _LEAST_TEXT - 1, -1):
        cut = [min(w, most) if text else w for w, text in zip(widths, is_text, strict=True)]
        cut[0] = min(widths[0], 2 * most)
        if sum(cut) + _GAP * (len(cut) - 1) <= room:
            return cut
    return None


@dataclass(repr=False)
class WideTable(TableReport):
    """`rows` keep their whole text, which is shortened where it is printed.

    Columns that still do not fit go on in another table below, beside the first column again.
    """

    def _parts(self, room: int) -> Iterator[tuple[list[str], list[list[str]]]]:
        from rich.cells import cell_len

        headers, rows, _ = self._shown()
        columns = [
            [header, *(printable(row[k]) for row in rows)] for k, header in enumerate(headers)
        ]
        widths = [max(map(cell_len, column)) for column in columns]
        widths[:1] = [width if width <= _LONGEST_NAME else _CUT_NAME for width in widths[:1]]

        def fit(chosen: Sequence[int]) -> list[int] | None:
            is_text = [headers[k] not in self._figures for k in chosen]
            return _fitted([widths[k] for k in chosen], is_text, room)

        groups = [[0]] if headers else []
        for k in range(1, len(headers)):
            if len(groups[-1]) > 1 and not fit([*groups[-1], k]):
                groups.append([0])
            groups[-1].append(k)
        for group in groups:
            cut = fit(group) or [min(widths[k], _LEAST_TEXT) for k in group]
            # A path says most at its end.
            cells = (
                [shortened(row[k], width, 0 if headers[k] == "Source" else 2 / 3) for row in rows]
                for k, width in zip(group, cut, strict=True)
            )
            yield [headers[k] for k in group], list(map(list, zip(*cells, strict=True)))

    def _printed(self, room: int) -> Iterator["RenderableType"]:
        from rich.text import Text

        yield Text(printable(self.title), "bold")
        yield from (Text(printable(note)) for note in self.notes)
        for headers, rows in self._parts(room):
            shown = table(headers, rows, len(headers))
            for header, column in zip(headers, shown.columns, strict=True):
                column.justify = "right" if header in self._figures else "left"
            yield from ("", shown)
        if more := self._shown()[2]:
            yield more

    def __rich__(self) -> "RenderableType":
        return _ForConsole(self)


class _ForConsole:
    """Rich tells its width only when it prints."""

    def __init__(self, report: WideTable) -> None:
        self._report = report

    def __rich_console__(
        self, _: "Console", options: "ConsoleOptions"
    ) -> Iterator["RenderableType"]:
        return self._report._printed(min(options.max_width, WIDEST))
