"""What to show of a profile: ours, XLA's or a viewer's, told apart by their content."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tensorsmith import schemas
from tensorsmith.advice import stored
from tensorsmith.advice.report import Report
from tensorsmith.core import files
from tensorsmith.display.templates import page_of
from tensorsmith.hlo.module import HloModule, decoded_text
from tensorsmith.hlo.syntax import is_hlo
from tensorsmith.profiles.messages.saved import is_ours, profile_in
from tensorsmith.profiles.messages.xla_text import text_profile
from tensorsmith.profiles.model import Profile
from tensorsmith.profiles.reading.content import content_of
from tensorsmith.profiles.reading.files import parsed, profile_in_folder, profile_of_trace
from tensorsmith.profiles.reading.op_profile_reader import profile_of_json, profile_of_trees
from tensorsmith.profiles.reading.spans import Trace
from tensorsmith.profiles.run import Run
from tensorsmith.schemas import DecodeError, HloExecutionProfileData
from tensorsmith.schemas.generated import SavedProfile
from tensorsmith.schemas.message import Message

Kind = TypeVar("Kind", bound=Message)


class Shown(NamedTuple):
    # What there is to print: tables, or anything else by its text.
    parts: list[Any]
    # Writes an HTML page.
    save: Callable[[Path], None]


def _plain(title: str, *parts: Any) -> Shown:
    return Shown([*parts], lambda path: files.write_text(path, [page_of(title, parts)]))


def _of_profile(profile: Profile) -> Shown:
    run = Run(profile)
    return Shown([run.report()], run.save)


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
    profile = profile_of_json(content)
    return None if profile is None else _of_profile(profile)


def _decoded(kind: type[Kind], data: bytes) -> Kind:
    try:
        return kind.decode(data)
    except DecodeError:
        return kind()


def _of_message(data: bytes, clock: float) -> Shown | None:
    """Bytes do not say which message they are, but only the right one gives a sensible content."""
    saved = _decoded(SavedProfile, data)
    if is_ours(saved):
        return _of_profile(profile_in(saved))
    printer = saved.printer_data
    if (
        printer
        and (saved.profile_counters or printer.profile_counters_size)
        and any(
            each.profile_index or each.instruction_infos or each.name
            for each in printer.computation_infos
        )
    ):
        return _of_counters(saved, clock)
    profile = profile_of_trees(_decoded(schemas.Profile, data))
    return None if profile is None else _of_profile(profile)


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
        return _of_profile(profile_of_trace(content))
    if shown := _of_message(data, clock) if content is None else _of_json(content, data, clock):
        return shown
    raise ValueError(
        "cut short, or no profile: expected an .xplane.pb, a Chrome trace, an op profile, an "
        "HloExecutionProfileData, HLO text, or a .pb or .json that tensorsmith saved"
    )


def shown_at(path: Path, clock: float) -> Shown:
    if path.is_dir():
        return _of_profile(profile_in_folder(path))
    with content_of(path) as data:
        return shown_of(data, clock)
