"""Figures, tables and users' text, as they are shown."""

import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal cannot act on them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def abridged(text: str, around: int = 0, width: int = 60) -> str:
    """Users' text quoted for a message: all of it, or if it is long the part `around` a place."""
    start = max(0, min(around - width // 2, len(text) - width))
    return (
        "..." * (start > 0)
        + repr(text[start : start + width])
        + "..." * (start + width < len(text))
    )


def format_bytes(count: float) -> str:
    from rich.filesize import decimal

    return decimal(int(count))


def format_seconds(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> "Table":
    """A table of plain text whose columns after the first `text_columns` hold figures."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        result.add_column(
            header, justify="left" if place < text_columns else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(Text(printable(cell)) for cell in row))
    return result


def plain(renderable: "RenderableType", width: int = 100) -> str:
    """What Rich would print, without colour."""
    from rich.console import Console

    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(
        renderable, crop=False
    )
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
