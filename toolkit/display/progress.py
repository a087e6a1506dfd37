"""Progress bars on standard error, where that is a terminal or a notebook."""

import contextlib
import html
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from tensorsmith.core.text import format_bytes, printable
from tensorsmith.kernels.runtime import compiling

_PATIENCE_SECONDS, _REDRAW_SECONDS = 1.0, 0.1


@contextlib.contextmanager
def _notebook_bar(steps: int | None, of_bytes: bool) -> Iterator[Callable[[int, str], None]]:
    from IPython.display import DisplayHandle

    handle: Any = DisplayHandle()
    form, due = format_bytes if of_bytes else "{:,}".format, 0.0

    def show(done: int, text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            label = f"{form(done)}{f' of {form(steps)}' if steps else ''} {printable(text)}"
            extent = f' value="{done}" max="{steps}"' if steps else ""
            bar = f"<progress{extent}></progress> {html.escape(label)}"
            handle.update({"text/html": bar, "text/plain": label}, raw=True)

    handle.display({"text/plain": ""}, raw=True)
    try:
        yield show
    finally:
        handle.update({"text/plain": ""}, raw=True)


@contextlib.contextmanager
def progress_bar(
    steps: int | None, wanted: bool, *, of_bytes: bool = False
) -> Iterator[Callable[[int, str], None]]:
    """Gives a function of the steps done and of what to show beside the bar."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    if wanted and console.is_jupyter:  # where Rich's bar would need ipywidgets
        with _notebook_bar(steps, of_bytes) as show:
            yield show
        return
    count = DownloadColumn() if of_bytes else MofNCompleteColumn()
    columns = BarColumn(), count, TextColumn("{task.description}", markup=False)
    shown = wanted and console.is_terminal
    # Redrawn only between steps: a refresh thread would disturb timings.
    bar = Progress(*columns, console=console, auto_refresh=False, transient=True, disable=not shown)
    task = bar.add_task("", total=steps)
    with bar if shown else contextlib.nullcontext():
        yield lambda done, text: bar.update(
            task, completed=done, description=printable(text), refresh=True
        )


class ByteProgress:
    """A bar of bytes read, which appears once the reading has kept the main thread waiting."""

    def __init__(self, text: str, wanted: bool) -> None:
        self.total: int | None = None
        self._text, self._done, self._due = text, 0, time.monotonic() + _PATIENCE_SECONDS
        self._wanted = wanted and threading.current_thread() is threading.main_thread()
        self._show: Callable[[int, str], None] | None = None
        self._stack = contextlib.ExitStack()

    def advance(self, nbytes: int) -> None:
        self._done += nbytes
        if self._wanted and (now := time.monotonic()) >= self._due:
            self._due = now + _REDRAW_SECONDS
            if self._show is None:
                self._show = self._stack.enter_context(
                    progress_bar(self.total, True, of_bytes=True)
                )
            self._show(min(self._done, self.total or self._done), self._text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def compile_with_progress(calls: Sequence[Callable[[], object]], wanted: bool) -> None:
    with progress_bar(len(calls), wanted) as show:
        compiling.compile_ahead(
            calls,
            lambda through, count: show(through, f"Compiling kernels, only once: {count} done"),
        )
