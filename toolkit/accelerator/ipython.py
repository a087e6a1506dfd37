"""The IPython extension."""

import ast
import linecache
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tensorsmith.accelerator import tally
from tensorsmith.accelerator.sampler import Sampler
from tensorsmith.accelerator.switch import accelerate, stand_ins
from tensorsmith.core.callers import users_line

if TYPE_CHECKING:
    from tensorsmith.display.table_report import TableReport

# Seconds between samples: of all cells, whose report nobody may ask for, and of one that is timed.
_RARELY, _OFTEN = 0.05, 0.01


class _Watch:
    """What happens between each `start` and `stop`. A notebook's idle time does not count."""

    def __init__(self, interval: float) -> None:
        self._sampler, self._at_start = Sampler(interval), tally.totals()
        self._seconds = 0.0
        self._since: float | None = None

    def start(self, *_: object) -> None:
        if self._since is None:
            self._since = time.perf_counter()
            self._sampler.start()

    def stop(self, *_: object) -> None:
        if self._since is not None:
            self._sampler.stop()
            self._seconds += time.perf_counter() - self._since
            self._since = None

    def reset(self) -> None:
        self._sampler.samples.clear()
        self._at_start, self._seconds = tally.totals(), 0.0
        self._since = self._since and time.perf_counter()

    def report(self) -> "TableReport":
        samples, totals = self._sampler.samples.copy(), tally.totals().since(self._at_start)
        seconds = self._seconds + (time.perf_counter() - self._since if self._since else 0)
        from tensorsmith.accelerator.report import program_of, report_of

        return report_of(totals, program_of(totals, samples, seconds))


def _rebind(shell: Any, pairs: Iterable[tuple[object, object]]) -> None:
    """Replace functions among the notebook's names, as after `from ... import cg`."""
    replacements = {id(old): new for old, new in pairs}
    for name, value in list(shell.user_ns.items()):
        if id(value) in replacements:
            shell.user_ns[name] = replacements[id(value)]


class _Extension:
    def __init__(self, shell: Any) -> None:
        self._shell, self._accelerator, self._watch = shell, accelerate(), _Watch(_RARELY)
        self._was_tracking, tally.tracks_lines = tally.tracks_lines, True
        _rebind(shell, stand_ins())
        shell.events.register("pre_run_cell", self._watch.start)
        shell.events.register("post_run_cell", self._watch.stop)
        self._watch.start()  # the cell that loads it may go on

    def close(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._watch.start)
        self._shell.events.unregister("post_run_cell", self._watch.stop)
        self._watch.stop()
        tally.tracks_lines, pairs = self._was_tracking, stand_ins()
        self._accelerator.stop()
        if not stand_ins():
            _rebind(self._shell, [(ours, scipys) for scipys, ours in pairs])

    def _run_cell(self, cell: str) -> object:
        """Run a cell and show its report. Returns the value of its last line."""
        from IPython.display import display

        shell, watch = self._shell, _Watch(_OFTEN)
        # The first line stands for the magic's, so that the others keep their numbers.
        source = "\n" + shell.transform_cell(cell)
        file = users_line()[0]  # the cell's own, by which the report gives its number
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        statements = shell.compile.ast_parse(source, file)
        last = ast.Expression(ast.Constant(None, lineno=1, col_offset=0))
        if statements.body and isinstance(statements.body[-1], ast.Expr):
            last = ast.Expression(statements.body.pop().value)
        with accelerate():  # the magic outlasts %unload_ext
            watch.start()
            try:
                exec(shell.compile(statements, file, "exec"), shell.user_ns)
                return eval(shell.compile(last, file, "eval"), shell.user_ns)
            finally:
                watch.stop()
                display(watch.report())

    def magic(self, line: str, cell: str | None = None) -> object:
        """Show where the time went, what was served, and what to change.

        %tensorsmith          of all cells since the extension was loaded, or last reset
        %tensorsmith reset    start afresh
        %%tensorsmith         run this cell, and show its own report
        """
        from IPython.core.error import UsageError

        word = line.partition("#")[0].strip()
        if word == "reset" and cell is None:
            self._watch.reset()
            return None
        if word:
            expected = "reset, or nothing" if cell is None else "nothing"
            raise UsageError(f"%tensorsmith was given {word!r}, expected {expected}")
        return self._watch.report() if cell is None else self._run_cell(cell)


_loaded: dict[Any, _Extension] = {}


def load(shell: Any) -> None:
    unload(shell)
    extension = _loaded[shell] = _Extension(shell)
    shell.register_magic_function(extension.magic, "line_cell", "tensorsmith")


def unload(shell: Any) -> None:
    if shell in _loaded:
        _loaded.pop(shell).close()
