"""A titled table with notes and a picture, shown in a terminal, in a notebook or as a plot."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tensorsmith.core.text import printable
from tensorsmith.display.pictures import Bars, Drawing

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType

SHOWN_ROWS = 30
# Wider than any line, so that sentences are not folded and can be searched for.
_WIDTH = 100_000


@dataclass(repr=False)
class TableReport:
    """`rows` has every row as text, the most important first. The first `top` are shown.

    They keep their whole text, which is shortened where it is printed.
    """

    title: str
    notes: list[str]
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    # The headers of the columns that hold figures.
    _figures: Sequence[str] = ()
    _bars: Bars | None = None
    _drawing: Drawing | None = None
    top: int = SHOWN_ROWS
    # The headers of the columns that hold sentences.
    _prose: Sequence[str] = ()
    # The numbers of the rows that are shown in bold.
    _strong: Collection[int] = ()
    # Tables that stand between the notes and the rows, which then go under `_heading`.
    _lead: Sequence["TableReport"] = ()
    _heading: str = ""
    # A table that stands above the title, and shows as many rows.
    _before: "TableReport | None" = None

    def _shown(self) -> tuple[list[str], list[list[str]], str]:
        """The headers and the first rows without their empty columns, and a line on the rest."""
        first = self.rows[: self.top]
        used = [k for k in range(len(self.headers)) if any(row[k] for row in first)]
        more = len(self.rows) - len(first)
        rows = [[row[k] for k in used] for row in first]
        return [self.headers[k] for k in used], rows, f"... and {more:,} more" if more else ""

    def plot(self, ax: Any = None) -> Any:
        """Draw the figure that ranks the shown rows with Matplotlib, and return the axes."""
        from tensorsmith.display.plots import plot_bars, plot_drawing

        if self._drawing is not None:
            return plot_drawing(self._drawing, self.title, ax)
        return plot_bars(self._bars or Bars((), (), "elements", ""), self.top, self.title, ax)

    def _printed(self, room: int) -> Iterator["RenderableType"]:
        from rich.text import Text

        from tensorsmith.display.terminal import Column, tables

        if self._before:
            yield from replace(self._before, top=self.top)._printed(room)
            yield ""
        if self.title:
            yield Text(printable(self.title), "bold")
        yield from (Text(printable(note)) for note in self.notes)
        for table in self._lead:
            yield ""
            yield from table._printed(room)
        headers, rows, more = self._shown()
        if self._heading:
            yield from ("", Text(printable(self._heading), "bold"))
        if not rows:
            return
        columns = [
            Column(header, [row[k] for row in rows], header in self._figures, header in self._prose)
            for k, header in enumerate(headers)
        ]
        for part in tables(columns, room, self._strong):
            yield from ("", part)
        if more:
            yield more

    def __rich_console__(
        self, _: "Console", options: "ConsoleOptions"
    ) -> Iterator["RenderableType"]:
        from tensorsmith.display.terminal import WIDEST

        return self._printed(min(options.max_width, WIDEST))

    def __repr__(self) -> str:
        from tensorsmith.display.terminal import plain

        return plain(self, _WIDTH)

    def _repr_html_(self) -> str:
        from tensorsmith.display.templates import render

        headers, rows, more = self._shown()
        values = self._bars.values[: self.top] if self._bars else ()
        longest = max(values, default=0)
        return render(
            "display/table.html.jinja",
            title=self.title,
            notes=self.notes,
            headers=headers,
            figures=self._figures,
            rows=rows,
            more=more,
            shares=[value / longest for value in values] if longest else None,
            muted=self._bars and self._bars.muted,
            drawing=self._drawing,
            strong=self._strong,
            before=self._before and replace(self._before, top=self.top),
            lead=self._lead,
            heading=self._heading,
        )


class Displayed:
    """An object that shows in a notebook, and plots, as the summary that it gives of itself."""

    __slots__ = ()

    def _summary(self) -> TableReport:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()

    def plot(self, ax: Any = None) -> Any:
        """Draw the picture that a notebook shows with Matplotlib, and return the axes."""
        return self._summary().plot(ax)
