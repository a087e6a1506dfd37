"""`load_profile`: a run from a saved profile, a trace, or a folder of traces."""

import contextlib
from pathlib import Path
from typing import Any

from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.profiles.messages.saved import is_ours, profile_in
from tensorsmith.profiles.model import Profile, encodable
from tensorsmith.profiles.reading.chrome_reader import read_chrome_trace
from tensorsmith.profiles.reading.content import content_of, is_json, is_open_list, json_in
from tensorsmith.profiles.reading.log_folder import latest_run
from tensorsmith.profiles.reading.spans import Trace
from tensorsmith.profiles.reading.trace_totals import TraceTotals
from tensorsmith.profiles.reading.xplane_reader import read_xplane
from tensorsmith.profiles.run import Run
from tensorsmith.schemas import DecodeError, runtime
from tensorsmith.schemas.generated import SavedProfile


def parsed(data: bytes) -> Trace | dict[str, Any] | None:
    """A trace of either form, any other JSON object, or None for other bytes."""
    # A saved run can happen to start with a line feed, a brace and a quote.
    with contextlib.suppress(DecodeError):
        if runtime.parse("SavedProfile", data).HasField("recording"):
            return None
    if (trace := read_xplane(data)) is not None or not is_json(data):
        return trace
    content: list[Any] | dict[str, Any] = json_in(data)
    if isinstance(content, list):
        trace = read_chrome_trace(content)
        if is_open_list(data):
            trace.notes.append("The list of events is not closed: it may be cut short.")
        return trace
    if not isinstance(content, dict):
        raise ValueError("the JSON is one event, expected a list of them")
    return read_chrome_trace(content["traceEvents"]) if "traceEvents" in content else content


def profile_of_trace(trace: Trace) -> Profile:
    totals = TraceTotals([])
    totals.add(trace)
    return totals.profile()


def profile_in_folder(folder: Path) -> Profile:
    files, notes = latest_run(folder)
    totals = TraceTotals(list(map(encodable, notes)))
    for path in files:
        with content_of(path) as data:
            if not isinstance(trace := parsed(data), Trace):
                raise DecodeError("the trace is cut short or damaged")
            totals.add(trace)
    return totals.profile()


def load_profile(path: PathLike) -> Run:
    """Return the run in a `.pb` file that `run.save` wrote, with all that it held, or in a trace.

    A trace is the folder of `jax.profiler.trace`, an `.xplane.pb` or a Chrome trace.

    >>> import tensorsmith as ts
    >>> with ts.profile() as run:
    ...     rows = ts.broadcast_to([1, 2], (3, 2))
    >>> run.save("run.pb")
    >>> load_profile("run.pb").printer_data == run.printer_data
    True
    """
    if (source := as_path(path)).is_dir():
        return Run(profile_in_folder(source))
    with content_of(source) as data:
        if isinstance(content := parsed(data), Trace):
            return Run(profile_of_trace(content))
        try:
            saved = SavedProfile.decode(data) if content is None else SavedProfile()
        except DecodeError:
            raise DecodeError("cut short, or neither a trace nor a .pb of run.save") from None
        if not is_ours(saved):
            raise ValueError("neither a trace nor a .pb of run.save: try `tensorsmith report`")
        return Run(profile_in(saved))
