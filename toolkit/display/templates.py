"""HTML for notebooks and pages. It takes its text colour from the page, so it suits any theme."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

from tensorsmith.core.text import format_bytes, format_seconds, printable
from tensorsmith.display.pictures import BLUE, GREY, Drawing, Layer

_LEAST_PIXELS, _MOST_PIXELS, _WIDEST = 40, 240, 640
_CHARACTER_PIXELS = 7
# A page has room for more of a table than a terminal has.
PAGE_ROWS = 1000


def _pixels(drawing: Drawing) -> tuple[float, float]:
    """True to the array's proportions, unless that would leave a sliver or no room for labels."""
    sizes = max(1, drawing.width), max(1, drawing.height)
    scale = min(1.5 * _MOST_PIXELS / sizes[0], _MOST_PIXELS / sizes[1], _LEAST_PIXELS)
    width, height = (max(size * scale, _LEAST_PIXELS) for size in sizes)
    if drawing.labels:
        columns, rows = (len({label[axis] for label in drawing.labels}) for axis in (0, 1))
        longest = max(len(text) for _, _, text in drawing.labels)
        width = min(_WIDEST, max(width, columns * (longest + 1) * _CHARACTER_PIXELS))
        height = max(height, rows * 2 * _CHARACTER_PIXELS)
    return round(width), round(height)


def _path(layer: Layer, across: float, down: float) -> str:
    return "".join(
        f"M{x * across:.4g} {y * down:.4g}h{w * across:.4g}v{h * down:.4g}h{-w * across:.4g}z"
        for x, y, w, h in layer.boxes
    )


@functools.cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tensorsmith", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        seconds=format_seconds, bytes=format_bytes, printable=printable, pixels=_pixels, path=_path
    )
    environment.globals.update(BLUE=BLUE, GREY=GREY)
    return environment


def render(template: str, **values: Any) -> str:
    """`template` is a path within the package. Every value is escaped."""
    return str(_environment().get_template(template).render(**values))


def page_of(title: str, parts: Iterable[Any]) -> str:
    """A whole page of tables and plain text."""
    longer = [
        part if isinstance(part, str) else dataclasses.replace(part, top=PAGE_ROWS)
        for part in parts
    ]
    return render("display/page.html.jinja", title=title, parts=longer)
