"""A recorded run: its messages, its report and its files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tensorsmith.core import files
from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.core.text import format_seconds
from tensorsmith.display.table_report import Displayed, TableReport
from tensorsmith.display.wide_table import shortened
from tensorsmith.profiling.measurement import Machine
from tensorsmith.profiling.sections import machine_line
from tensorsmith.profiling.trace.op_table import RECORDED, TRACED, op_table, total_notes
from tensorsmith.profiling.trace.op_tree import op_profile_of
from tensorsmith.profiling.trace.page import html_page, padding_of
from tensorsmith.profiling.trace.scopes import Scope, scopes_of
from tensorsmith.profiling.trace.timelines import chrome_trace_of, dropped_note, xspace_of
from tensorsmith.schemas import HloProfilePrinterData, Profile
from tensorsmith.schemas.generated import Recording, SavedProfile

_NOTHING_RECORDED = (
    "No call was recorded.",
    "Calls to SciPy are recorded when the accelerator serves them: turn it on with "
    "ts.accelerate(), or run the script with `tensorsmith run`.",
)
_NAMED_PROGRAMS = 8


def _recording_notes(machine: Recording, root: Scope) -> list[str]:
    peak = f", {machine.peak_flops / 1e9:.0f} GFLOP/s in float64" if machine.peak_flops else ""
    line = machine_line(Machine(machine.processor, machine.threads, machine.bandwidth, {}))
    notes = [line + peak, *dropped_note(machine)]
    if not machine.start_ns:  # it was put together from a profiler's measurements
        return notes
    if not machine.ops:
        return [*notes, *_NOTHING_RECORDED]
    if outside := root.all_unrecorded():
        passed, rest = format_seconds(root.passed), format_seconds(outside)
        notes.append(f"{passed} passed. Not recorded, since it was in no call: {rest}.")
    return notes


def _programs_note(root: Scope) -> list[str]:
    totals = sorted((each.total for each in root.children), key=lambda total: -total.weight)
    if len(totals) < 2 or not root.total.weight:
        return []
    parts = [
        f"{shortened(each.name, 40)} {each.weight / root.total.weight:.1%}"
        for each in totals[:_NAMED_PROGRAMS]
    ]
    return [f"By program: {', '.join(parts + ['...'] * (len(totals) > len(parts)))}"]


def _table(machine: Recording, root: Scope) -> TableReport:
    ops = root.all_ops()
    if machine.trace is None:
        return op_table(ops, "Scope", RECORDED, _recording_notes(machine, root))
    if not any(op.traced and op.traced.opcode for op in machine.ops):  # no module was joined
        return op_table(ops, "Group", TRACED, [*total_notes(ops), *machine.trace.notes])
    notes = [*_programs_note(root), *total_notes(ops), *machine.trace.notes]
    return op_table(ops, "Program", TRACED, notes)


def _page(saved: SavedProfile) -> bytes:
    machine, root = saved.recording, scopes_of(saved)
    assert machine is not None
    return html_page(_table(machine, root), root, machine, padding=padding_of(saved)).encode()


# The longer suffix comes first.
WRITERS: dict[str, Callable[[SavedProfile], bytes]] = {
    ".xplane.pb": lambda saved: xspace_of(saved).encode(),
    ".pb": SavedProfile.encode,
    ".json": lambda saved: chrome_trace_of(saved).encode(),
    ".html": _page,
}


def _writer_for(path: Path) -> Callable[[SavedProfile], bytes]:
    for suffix, writer in WRITERS.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise ValueError(f"{path}: a profile's suffix must be one of {', '.join(WRITERS)}")


class Run(Displayed):
    """What `profile` has recorded or `load_profile` has opened.

    Calls of one function on like operands in one scope are one instruction, with their totals.
    Of a trace, each op is one, and its scope is its program or a loop in that.
    """

    def __init__(self, saved: SavedProfile) -> None:
        self._loaded = saved

    @property
    def _saved(self) -> SavedProfile:
        return self._loaded

    @property
    def printer_data(self) -> HloProfilePrinterData:
        """A computation for each scope, and last the entry, for what is in none."""
        data = self._saved.printer_data
        assert data is not None
        return data

    @property
    def counters(self) -> list[int]:
        """Nanoseconds, at the places that `printer_data` gives."""
        return self._saved.profile_counters

    @property
    def op_profile(self) -> Profile:
        """The ops as xprof's trees: `by_category` by function, and `by_program` by scope."""
        return op_profile_of(self._saved)

    def report(self) -> TableReport:
        """The ops as a table, the slowest first."""
        saved = self._saved
        assert saved.recording is not None
        return _table(saved.recording, scopes_of(saved))

    def save(self, path: PathLike) -> None:
        """Write `.pb` (for `load_profile`), `.xplane.pb` (xprof), `.json` (Perfetto) or `.html`."""
        target = as_path(path)
        files.write_bytes(target, [_writer_for(target)(self._saved)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self._saved,)

    def __repr__(self) -> str:
        return repr(self.report())

    def _summary(self) -> TableReport:
        return self.report()
