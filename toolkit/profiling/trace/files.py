"""Opening profiles: our own, and those of XLA and its viewers, told apart by their content."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from tensorsmith.core import memory
from tensorsmith.core.checks import PathLike, as_path
from tensorsmith.core.files import read_at_most
from tensorsmith.profiling.trace.ledger import VERSION, VERSION_METRIC
from tensorsmith.profiling.trace.ops import op_table, ops_of_tree, tree_of
from tensorsmith.profiling.trace.run import Run
from tensorsmith.profiling.trace.timelines import (
    ops_of_spans,
    spans_of_chrome_trace,
    spans_of_xspace,
)
from tensorsmith.profiling.trace.xla_text import check_counters, text_profile
from tensorsmith.schemas import DecodeError, HloExecutionProfileData, Profile, XSpace
from tensorsmith.schemas.generated import SavedProfile
from tensorsmith.schemas.message import Message

Kind = TypeVar("Kind", bound=Message)

# Protobuf's own limit.
MAX_BYTES = 2**31 - 1
# Python's objects take about this many times the bytes of the file.
_GROWTH = 20
_JSON = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+\{[\s\0]*+[\"}]")


@contextlib.contextmanager
def _content_of(path: Path) -> Iterator[bytes]:
    """Errors in the block name the file."""
    try:
        with path.open("rb") as file:
            memory.require(_GROWTH * path.stat().st_size, "opening the profile")
            data = read_at_most(file, MAX_BYTES)
        if not data:
            raise ValueError("the file is empty")
        yield data
    except ValueError as error:
        kind = DecodeError if isinstance(error, DecodeError) else ValueError
        raise kind(f"{path}: {error}") from None


def _run_in(saved: SavedProfile) -> Run:
    data, counters, recording = saved.printer_data, saved.profile_counters, saved.recording
    if data is None or VERSION_METRIC not in data.extra_metrics:
        raise ValueError("not a profile that run.save wrote as .pb: try `tensorsmith report`")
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


def load_profile(path: PathLike) -> Run:
    """Return the run that `run.save` wrote to a `.pb` file, with all that it held.

    >>> import tensorsmith as ts
    >>> with ts.profile() as run:
    ...     rows = ts.broadcast_to([1, 2], (3, 2))
    >>> run.save("run.pb")
    >>> load_profile("run.pb").printer_data == run.printer_data
    True
    """
    with _content_of(as_path(path)) as data:
        return _run_in(SavedProfile.decode(data))


def _op_profile_reports(profile: Profile) -> list[Any]:
    if (root := tree_of(profile)) is None:
        return []
    return [
        op_table(
            ops_of_tree(root),
            "Category",
            [f"Device: {profile.device_type}"] * bool(profile.device_type),
        )
    ]


def _with_new_names(fields: dict[str, Any]) -> dict[str, Any]:
    for old in ("rawBytesAccessed", "raw_bytes_accessed"):
        if old in fields:
            fields.setdefault("rawBytesAccessedArray", [fields.pop(old)])
    return fields


def _json_reports(data: bytes, clock: float) -> list[Any]:
    try:
        content = json.loads(data, object_hook=_with_new_names)
    except (ValueError, RecursionError) as error:
        # A message can start with a line feed and a brace too.
        if reports := _binary_reports(data, clock):
            return reports
        raise ValueError(f"the JSON is cut short or malformed ({error})") from None
    if "traceEvents" in content:
        return [op_table(ops_of_spans(spans_of_chrome_trace(content["traceEvents"])), "Group")]
    if "format" in content:
        from tensorsmith.profiling import stored
        from tensorsmith.profiling.report import Report

        return [stored.decode(Report, data)]
    text = json.dumps(content)
    counted = HloExecutionProfileData.from_json(text, ignore_unknown_fields=True)
    if counted.printer_data is not None:
        return [text_profile(counted.printer_data, counted.profile_counters, clock)]
    return _op_profile_reports(Profile.from_json(text, ignore_unknown_fields=True))


def _decoded(kind: type[Kind], data: bytes) -> Kind:
    try:
        return kind.decode(data)
    except DecodeError:
        return kind()


def _binary_reports(data: bytes, clock: float) -> list[Any]:
    """Bytes do not say which message they are, but only the right one gives a sensible content."""
    saved = _decoded(SavedProfile, data)
    if (printer := saved.printer_data) and any(
        info.profile_index or info.instruction_infos or info.name
        for info in printer.computation_infos
    ):
        if VERSION_METRIC in printer.extra_metrics:
            return [_run_in(saved).report(), text_profile(printer, saved.profile_counters, 1.0)]
        if saved.profile_counters or printer.profile_counters_size:
            text = text_profile(printer, saved.profile_counters, clock)
            return [text, f"Times are for a clock of {clock:g} GHz, which --clock sets."]
    space = _decoded(XSpace, data)
    if any(
        plane.name.startswith("/") or any(line.events for line in plane.lines)
        for plane in space.planes
    ):
        return [
            op_table(ops_of_spans(spans_of_xspace(space)), "Group", space.errors + space.warnings)
        ]
    return _op_profile_reports(_decoded(Profile, data))


def reports_in(path: Path, clock: float) -> list[Any]:
    """What there is to print about a file. `clock` is the GHz of XLA's own counters."""
    with _content_of(path) as data:
        if reports := (_json_reports if _JSON.match(data) else _binary_reports)(data, clock):
            return reports
        raise ValueError(
            "cut short, or no profile: expected an HloExecutionProfileData, an op profile, "
            "an .xplane.pb, or a .pb or .json that tensorsmith saved"
        )
