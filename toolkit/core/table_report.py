"""A titled table with notes, shown in a terminal or a notebook."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tensorsmith.core.text import plain, printable, table

if TYPE_CHECKING:
    from rich.console import RenderableType

SHOWN_ROWS = 30
# Wider than any row, so that names are not folded and can be searched for.
_WIDTH = 100_000
_HTML = """\
<p><b>{{ title }}</b></p>
{% for note in notes %}<p>{{ note }}</p>{% endfor %}
{% if rows %}<table>
{% for row in [headers] + rows %}{% set tag = "th" if loop.first else "td" %}<tr>
{%- for cell in row %}<{{ tag }} style="text-align:
{{- "left" if loop.index in text else "right" }}">
{{- cell }}</{{ tag }}>{% endfor %}</tr>
{% endfor %}</table>{% endif %}
{% if more %}<p>{{ more }}</p>{% endif %}
"""


@dataclass(repr=False)
class TableReport:
    """`rows` has every row as text, the most important first. The first `top` are shown."""

    title: str
    notes: list[str]
    headers: Sequence[str]
    rows: list[Sequence[str]]
    # The headers of the columns that hold figures.
    figures: Sequence[str]
    top: int = SHOWN_ROWS

    def _shown(self) -> tuple[list[str], list[list[str]], str]:
        """The headers and the first rows without their empty columns, and a line on the rest."""
        first = self.rows[: self.top]
        used = [k for k in range(len(self.headers)) if any(row[k] for row in first)]
        more = len(self.rows) - len(first)
        rows = [[row[k] for k in used] for row in first]
        return [self.headers[k] for k in used], rows, f"... and {more:,} more" if more else ""

    def __rich__(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        headers, rows, more = self._shown()
        parts: list[RenderableType] = [Text(printable(self.title), "bold")]
        parts += [Text(printable(note)) for note in self.notes]
        if rows:
            parts += ["", shown := table(headers, rows, len(headers))]
            for header, column in zip(headers, shown.columns, strict=True):
                column.justify = "right" if header in self.figures else "left"
        return Group(*parts, *[more] * bool(more))

    def __repr__(self) -> str:
        # The rule under the headers is ASCII, for files and pipes of any encoding.
        return re.sub("(?m)^─+$", lambda rule: "-" * len(rule[0]), plain(self, _WIDTH)).rstrip()

    def _repr_html_(self) -> str:
        import jinja2

        headers, rows, more = self._shown()
        text = [k for k, header in enumerate(headers, 1) if header not in self.figures]
        template: jinja2.Template = jinja2.Template(_HTML, autoescape=True)
        return template.render(
            title=self.title, notes=self.notes, headers=headers, rows=rows, text=text, more=more
        )
