"""The race between the formats of a report: who takes part, in what order, and for how long."""

from collections.abc import Mapping
from typing import TypeVar

from tensorsmith.advice.measurement import TUNED
from tensorsmith.tuning.race import Field, Race, Samples

Value = TypeVar("Value")

RACE = Race(margin=1.15)
# SciPy's formats, and then ours by how much they rearrange.
_PLAIN_FIRST = "csr", "csc", "coo", "bsr", "dia", "ell", "rle", "sell", "symmetric"


def plainness(name: str) -> int:
    """A rank, by which a tuned operator comes last."""
    if name in _PLAIN_FIRST:
        return _PLAIN_FIRST.index(name)
    return len(_PLAIN_FIRST) + 1 if name == TUNED else len(_PLAIN_FIRST)


def plainest_first(by_format: Mapping[str, Value]) -> dict[str, Value]:
    return {name: by_format[name] for name in sorted(by_format, key=plainness)}


def in_every_job(field: Field) -> dict[str, Samples]:
    """The plain formats that did all the jobs, and so can be compared over them."""
    formats = {name: samples for name, samples in plainest_first(field).items() if name != TUNED}
    jobs = {job for samples in formats.values() for job in samples}
    return {name: samples for name, samples in formats.items() if samples.keys() == jobs}


def worth_sampling(field: Field, running: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """The running (format, job) pairs that need another sample: none once all is decided.

    One that is left out stays out, so that samples with the same number are of the same round.
    """
    if not (formats := in_every_job(field)):
        return set()
    plainest, (winner, pairs) = next(iter(formats)), RACE.pairings(formats)
    alive = {name for name, _ in running if name in formats}
    alive = {plainest, *(name for name in alive if RACE.may_beat(formats[name], formats[plainest]))}
    is_open = any(RACE.is_open(formats[a], formats[b]) for a, b in pairs if {a, b} <= alive)
    wanted = {(name, job) for name, job in running if name in alive}
    for job, samples in field.get(TUNED, {}).items():
        if (TUNED, job) in running and job in formats[plainest]:
            if RACE.may_beat({job: samples}, formats[plainest]):
                wanted.add((TUNED, job))
            is_open |= winner == plainest and RACE.is_open({job: samples}, formats[plainest])
    return wanted if is_open else set()
