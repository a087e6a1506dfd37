"""What to show of a profile: ours, XLA's or a viewer's, told apart by their content."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tensorsmith.core import files
from tensorsmith.display.templates import page_of
from tensorsmith.layout.hlo import HloModule, decoded_text
from tensorsmith.layout.hlo_syntax import is_hlo
from tensorsmith.profiling import stored
from tensorsmith.profiling.report import Report
from tensorsmith.profiling.trace.content import content_of
from tensorsmith.profiling.trace.files import parsed, run_in, run_in_folder, run_of
from tensorsmith.profiling.trace.ledger import VERSION_METRIC
from tensorsmith.profiling.trace.op_profile_reader import profile_in_json, tree_in
from tensorsmith.profiling.trace.op_table import TRACED, op_table, total_notes
from tensorsmith.profiling.trace.page import html_page
from tensorsmith.profiling.trace.run import Run
from tensorsmith.profiling.trace.spans import Trace
from tensorsmith.profiling.trace.xla_text import text_profile
from tensorsmith.schemas import DecodeError, HloExecutionProfileData, Profile
from tensorsmith.schemas.generated import Recording, SavedProfile
from tensorsmith.schemas.message import Message

Kind = TypeVar("Kind", bound=Message)


class Shown(NamedTuple):
    # What there is to print: tables, or anything else by its text.
    parts: list[Any]
    # Writes an HTML page.
    save: Callable[[Path], None]


def _plain(title: str, *parts: Any) -> Shown:
    return Shown([*parts], lambda path: files.write_text(path, [page_of(title, parts)]))


def _of_run(run: Run, *more: str) -> Shown:
    return Shown([run.report(), *more], run.save)


def _of_op_profile(profile: Profile) -> Shown | None:
    if (found := tree_in(profile)) is None:
        return None
    root, total = found
    ops, device = root.all_ops(), [f"Device: {profile.device_type}"] * bool(profile.device_type)
    table = op_table(ops, "Category", TRACED, device + total_notes(ops), total)
    return Shown(
        [table],
        lambda path: files.write_text(path, [html_page(table, root, Recording(), total=total)]),
    )


def _of_counters(counted: HloExecutionProfileData | SavedProfile, clock: float) -> Shown:
    assert counted.printer_data is not None
    text = text_profile(counted.printer_data, counted.profile_counters, clock)
    note = f"Times are for a clock of {clock:g} GHz, which --clock sets."
    return _plain("XLA's execution profile", text, note)


def _of_json(content: dict[str, Any], data: bytes, clock: float) -> Shown | None:
    if "format" in content:
        report = stored.decode(Report, data)
        return Shown([report], report.save)
    counted = HloExecutionProfileData.from_json(json.dumps(content), ignore_unknown_fields=True)
    if counted.printer_data is not None:
        return _of_counters(counted, clock)
    return _of_op_profile(profile_in_json(content))


def _decoded(kind: type[Kind], data: bytes) -> Kind:
    try:
        return kind.decode(data)
    except DecodeError:
        return kind()


def _of_message(data: bytes, clock: float) -> Shown | None:
    """Bytes do not say which message they are, but only the right one gives a sensible content."""
    saved = _decoded(SavedProfile, data)
    if (printer := saved.printer_data) and VERSION_METRIC in printer.extra_metrics:
        return _of_run(run_in(saved), text_profile(printer, saved.profile_counters, 1.0))
    if (
        printer
        and (saved.profile_counters or printer.profile_counters_size)
        and any(
            each.profile_index or each.instruction_infos or each.name
            for each in printer.computation_infos
        )
    ):
        return _of_counters(saved, clock)
    return _of_op_profile(_decoded(Profile, data))


def shown_of(data: bytes, clock: float) -> Shown:
    """`clock` is the GHz of XLA's own counters."""
    if is_hlo(data[:10_000].decode(errors="replace")):
        module = HloModule(decoded_text(data))
        return _plain(f"HLO module {module.name}", module.report())
    try:
        content = parsed(data)
    except DecodeError:
        # A message can start with a line feed and a brace too.
        if shown := _of_message(data, clock):
            return shown
        raise
    if isinstance(content, Trace):
        return _of_run(run_of(content))
    if shown := _of_message(data, clock) if content is None else _of_json(content, data, clock):
        return shown
    raise ValueError(
        "cut short, or no profile: expected an .xplane.pb, a Chrome trace, an op profile, an "
        "HloExecutionProfileData, HLO text, or a .pb or .json that tensorsmith saved"
    )


def shown_at(path: Path, clock: float) -> Shown:
    if path.is_dir():
        return _of_run(run_in_folder(path))
    with content_of(path) as data:
        return shown_of(data, clock)
