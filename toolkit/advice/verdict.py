"""What to do with a matrix, in a few sentences and in code, from its timings alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tensorsmith.advice.contest import RACE, in_every_job, plainest_first
from tensorsmith.advice.measurement import ON_THE_LEFT, TUNED
from tensorsmith.advice.timings import Contests, Timing, contests_in
from tensorsmith.core.text import counted, format_seconds
from tensorsmith.tuning.race import Lead, lead_of

_FILLED = "indexing and slicing, and the zeros that it fills in count as stored"
_GIVES_UP = {
    "csc": "fast slicing of rows",
    "coo": "fast slicing",
    "bsr": _FILLED,
    "dia": _FILLED,
    TUNED: "indexing and editing: it is a LinearOperator of a copy, and its last bits may vary",
}
_OURS_GIVE_UP = "indexing, editing and SciPy's functions, until .tocsr()"
_UNCHANGED_PROGRAM = (
    "To leave your code as it is, start it with `tensorsmith run`: SciPy's own products of large "
    "matrices then run on these kernels. Or call them yourself:"
)


class Verdict(NamedTuple):
    """`notes` are the lesser findings, which follow the table."""

    format: str
    headline: str
    doubt: str
    advice: list[str]
    code: list[str]
    notes: list[str]


class _Step(NamedTuple):
    """What many products call for: a conversion or tuning, which pays in `jobs`."""

    format: str
    jobs: list[str]
    seconds: float | None


def _joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def _lead(rivals: Mapping[str, Timing], name: str, other: str) -> Lead:
    return lead_of({"": rivals[name].samples}, {"": rivals[other].samples})


def _headline(deciding: Contests, best: str, start: str, step: _Step | None) -> str:
    times = []
    for job, rivals in deciding.items():
        theirs = [
            t.scipy_seconds for t in rivals.values() if t.scipy_has_format and t.scipy_seconds
        ]
        gain = f" ({min(theirs) / rivals[best].seconds:.1f}x SciPy's best)" if theirs else ""
        times.append(f"{job} takes {format_seconds(rivals[best].seconds)}{gain}")
    if step is None:
        return f"Use {best}: {_joined(times)}."
    for_many = "a tuned operator" if step.format == TUNED else step.format
    return f"Use {for_many} for many products, and {start} for a few. In {best}, {_joined(times)}."


def _conversion(timings: Sequence[Timing], deciding: Contests, start: str, best: str) -> _Step:
    conversions = (each for each in timings if each.is_conversion and each.format == best)
    costs = [each.seconds for each in conversions if each.record.labels.get("origin") == start]
    return _Step(best, list(deciding), costs[-1] if costs else None)


def _tuning(deciding: Contests, best: str) -> _Step | None:
    won = {
        job: rivals[TUNED].record.metrics.get("tuning_time_ms", math.nan) / 1e3
        for job, rivals in deciding.items()
        if TUNED in rivals and RACE.counts(_lead(rivals, TUNED, best))
    }
    return _Step(TUNED, list(won), sum(won.values())) if won else None


def _payoff(step: _Step, deciding: Contests, start: str) -> str:
    """A sentence on how many products repay a step. Only one digit repeats between runs."""
    for job in step.jobs:
        lead = _lead(deciding[job], step.format, start)
        saved = deciding[job][start].seconds * (1 - 1 / lead.ratio) if RACE.counts(lead) else 0
        if step.seconds and saved and 0 < (count := step.seconds / saved) < 1e15:
            rounded = int(float(f"{math.ceil(count):.0e}"))
            return f" That pays after about {counted(rounded, 'product')} {job}."
    return ""


def _gain(step: _Step, deciding: Contests, start: str) -> str:
    first, *rest = (f"{_lead(deciding[job], step.format, start).ratio:.1f}x" for job in step.jobs)
    others = (f"{ratio} for {job}" for ratio, job in zip(rest, step.jobs[1:], strict=True))
    return _joined([f"{first} as fast as {start} for {step.jobs[0]}", *others])


def _gives_up(name: str, contests: Contests, start: str) -> list[str]:
    if name == "csr":
        return []
    slower = [
        f" {job} takes {lead.ratio:.1f}x as long as in {start}."
        for job, rivals in contests.items()
        if name != TUNED and {name, start} <= rivals.keys()
        if RACE.counts(lead := _lead(rivals, start, name))
    ]
    subject = "A tuned operator" if name == TUNED else name
    return [f"{subject} gives up {_GIVES_UP.get(name, _OURS_GIVE_UP)}.{''.join(slower)}"]


def _advice(step: _Step | None, contests: Contests, start: str, ties: list[str]) -> list[str]:
    if step is None:
        tied = f" It ties with {_joined(ties)}." if ties else ""
        return [
            f"Nothing that was timed is clearly faster over these jobs.{tied}",
            _UNCHANGED_PROGRAM,
        ]
    subject = "Tuned, it" if step.format == TUNED else f"In {step.format} it"
    return [
        f"{subject} is {_gain(step, contests, start)}.{_payoff(step, contests, start)}",
        *_gives_up(step.format, contests, start),
        _UNCHANGED_PROGRAM,
    ]


def _tune_call(step: _Step, contests: Contests) -> str:
    labels = [contests[job][TUNED].record.labels.get("columns", "") for job in step.jobs]
    widths = [int(label) if label.isdecimal() else 1 for label in labels]
    columns = tuple(widths) if len(widths) > 1 else widths[0]
    return "ts.tune(a)" if columns == 1 else f"ts.tune(a, columns={columns})"


def _code(
    origin: Mapping[str, str], start: str, step: _Step | None, contests: Contests
) -> list[str]:
    lines = ["import numpy as np, tensorsmith as ts", *origin.get("source", "").splitlines()]
    if "cast" in origin:
        cast = f"astype({origin['cast']!r})  # or each product with floats casts it"
        lines.append(
            f"a = a.{cast}" if origin.get("given") == "csr" else f"a = ts.convert(a, 'csr').{cast}"
        )
    elif origin.get("given") != start:
        lines.append(f"a = ts.convert(a, {start!r})")
    lines.append("x = np.ones(a.shape[1], a.dtype)")
    if step is None:
        return [*lines, "y = ts.matmul(a, x)"]
    lines.append("y = ts.matmul(a, x)  # for a few products")
    if step.format == TUNED:
        return [*lines, f"op = {_tune_call(step, contests)}  # for many", "y = op @ x"]
    return [*lines, f"b = ts.convert(a, {step.format!r})  # for many", "y = ts.matmul(b, x)"]


def _notes(timings: Sequence[Timing], contests: Contests, best: str) -> list[str]:
    notes = []
    for job, rivals in contests.items():
        plain = {name: {job: each.samples} for name, each in rivals.items() if name != TUNED}
        winner = RACE.decide(plainest_first(plain)).winner
        if best in rivals and RACE.counts(lead := _lead(rivals, winner, best)):
            notes.append(f"For {job} alone, {winner} is {lead.ratio:.1f}x as fast as {best}.")
    for job, rivals in contests.items():
        if {TUNED, best} <= rivals.keys() and "plan" in (labels := rivals[TUNED].record.labels):
            speed = f"{_lead(rivals, TUNED, best).ratio:.1f}x as fast as {best}"
            notes += [
                f"Tuned for {job}, it is {labels['plan']}: {speed}.",
                labels.get("remarks", ""),
            ]
    for each in timings:
        if twin := each.record.labels.get("same_as"):
            notes.append(f"For this matrix {each.format} stores just what {twin} does.")
    return list(filter(None, dict.fromkeys(notes)))


def verdict_of(timings: Sequence[Timing], origin: Mapping[str, str]) -> Verdict | None:
    """The verdict, from the products with A on the left. `origin` is from `describe_origin`."""
    contests = contests_in(timings)
    deciding = contests_in([each for each in timings if each.role == ON_THE_LEFT])
    field: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for job, rivals in deciding.items():
        for name, each in rivals.items():
            field[name][job] = each.samples
    if not (formats := in_every_job(field)):
        return None
    best, ties, doubts = RACE.decide(formats)
    plainest = next(iter(formats))
    # A few products do not repay a conversion.
    given = origin.get("given", "")
    is_kept = given in formats and "cast" not in origin
    start = given if is_kept else plainest
    start = best if start in ties else start
    step = _tuning(deciding, best) if best == plainest else None
    if step is None and best != start:
        step = _conversion(timings, deciding, start, best)
    doubt = (
        f"The machine was too noisy to tell whether {_joined(doubts)} would be faster: run again "
        "when it is quiet, or sample for longer."
        if doubts
        else ""
    )
    return Verdict(
        best,
        _headline(deciding, best, start, step),
        doubt,
        _advice(step, contests, start, ties),
        _code(origin, start, step, contests),
        _notes(timings, contests, best),
    )
