"""A run as users see it: its messages, its report and its files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from tensorsmith import schemas
from tensorsmith.core import files
from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.display.table_report import Displayed, TableReport
from tensorsmith.profiles.messages.op_tree import op_profile_of
from tensorsmith.profiles.messages.saved import counters_of, printer_data_of, saved_of
from tensorsmith.profiles.messages.timelines import chrome_trace_of, xspace_of
from tensorsmith.profiles.model import Profile
from tensorsmith.profiles.showing.op_table import op_table
from tensorsmith.profiles.showing.page import html_page

# The longer suffix comes first.
_WRITERS: dict[str, Callable[[Profile], bytes]] = {
    ".xplane.pb": lambda profile: xspace_of(profile).encode(),
    ".pb": lambda profile: saved_of(profile).encode(),
    ".json": lambda profile: chrome_trace_of(profile).encode(),
    ".html": lambda profile: html_page(profile).encode(),
}
_counters = WeakKeyDictionary[Profile, list[int]]()


def _writer_for(path: Path) -> Callable[[Profile], bytes]:
    for suffix, writer in _WRITERS.items():
        if path.name.lower().endswith(suffix):
            return writer
    raise ValueError(f"{path}: a profile's suffix must be one of {', '.join(_WRITERS)}")


class Run(Displayed):
    """What `profile` has recorded or `load_profile` has opened.

    Calls of one function on like operands in one scope are one instruction, with their totals.
    Of a trace, each op is one, and its scope is its program or a loop in that.
    """

    def __init__(self, profile: Profile) -> None:
        self._whole = profile

    @property
    def _profile(self) -> Profile:
        return self._whole

    @property
    def printer_data(self) -> schemas.HloProfilePrinterData:
        """A computation for each scope, and last the entry, for what is in none."""
        return printer_data_of(self._profile)

    @property
    def counters(self) -> list[int]:
        """Nanoseconds, at the places that `printer_data` gives."""
        # A loop may ask for them once for each instruction.
        if (profile := self._profile) not in _counters:
            _counters[profile] = counters_of(profile)
        return _counters[profile]

    @property
    def op_profile(self) -> schemas.Profile:
        """The ops as xprof's trees: `by_category` by function, and `by_program` by scope."""
        return op_profile_of(self._profile)

    def report(self) -> TableReport:
        """What took the time, and then the ops as a table, the slowest first."""
        return op_table(self._profile)

    def save(self, path: PathLike) -> None:
        """Write `.pb` (for `load_profile`), `.xplane.pb` (xprof), `.json` (Perfetto) or `.html`."""
        target = as_path(path)
        files.write_bytes(target, [_writer_for(target)(self._profile)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self._profile,)

    def __repr__(self) -> str:
        return repr(self.report())

    def _summary(self) -> TableReport:
        return self.report()
