"""`load_profile`: a run from a saved profile, a trace, or a folder of traces."""

import contextlib
from pathlib import Path
from typing import Any

from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.profiling.trace.chrome_reader import read_chrome_trace
from tensorsmith.profiling.trace.content import content_of, is_json, is_open_list, json_in
from tensorsmith.profiling.trace.ledger import VERSION, VERSION_METRIC, encodable
from tensorsmith.profiling.trace.log_folder import latest_run
from tensorsmith.profiling.trace.run import Run
from tensorsmith.profiling.trace.spans import Trace
from tensorsmith.profiling.trace.trace_ledger import TraceLedger
from tensorsmith.profiling.trace.xla_text import check_counters
from tensorsmith.profiling.trace.xplane_reader import read_xplane
from tensorsmith.schemas import DecodeError, runtime
from tensorsmith.schemas.generated import SavedProfile


def run_in(saved: SavedProfile) -> Run:
    data, counters, recording = saved.printer_data, saved.profile_counters, saved.recording
    if data is None or VERSION_METRIC not in data.extra_metrics:
        raise ValueError("neither a trace nor a .pb of run.save: try `tensorsmith report`")
    check_counters(data, counters)
    if (version := counters[data.extra_metrics[VERSION_METRIC]]) != VERSION:
        raise ValueError(
            f"the profile's format version is {version}, but this release reads {VERSION}: "
            "upgrade tensorsmith"
        )
    if recording is None:
        raise DecodeError("the profile is cut short")
    instructions = {
        info.profile_index for each in data.computation_infos for info in each.instruction_infos
    }
    places = instructions | {each.profile_index for each in data.computation_infos}
    whole = instructions == {op.profile_index for op in recording.ops} and all(
        places.issuperset(line.profile_indices)
        and len(line.profile_indices) == len(line.starts) == len(line.durations)
        for line in recording.timelines
    )
    if not whole:
        raise DecodeError("the profile is damaged: its parts do not agree")
    return Run(saved)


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
        trace.notes += ["The list of events is not closed: it may be cut short."] * is_open_list(
            data
        )
        return trace
    if not isinstance(content, dict):
        raise ValueError("the JSON is one event, expected a list of them")
    return read_chrome_trace(content["traceEvents"]) if "traceEvents" in content else content


def run_of(trace: Trace) -> Run:
    ledger = TraceLedger([])
    ledger.add(trace)
    return Run(ledger.saved())


def run_in_folder(folder: Path) -> Run:
    files, notes = latest_run(folder)
    ledger = TraceLedger(list(map(encodable, notes)))
    for path in files:
        with content_of(path) as data:
            if not isinstance(trace := parsed(data), Trace):
                raise DecodeError("the trace is cut short or damaged")
            ledger.add(trace)
    return Run(ledger.saved())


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
        return run_in_folder(source)
    with content_of(source) as data:
        if isinstance(content := parsed(data), Trace):
            return run_of(content)
        try:
            saved = SavedProfile.decode(data) if content is None else SavedProfile()
        except DecodeError:
            raise DecodeError("cut short, or neither a trace nor a .pb of run.save") from None
        return run_in(saved)
