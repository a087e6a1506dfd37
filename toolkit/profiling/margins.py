"""By how much one format beats another, how surely, and which of several therefore wins.

Rivals are sampled in turns, so their nth samples met the same load. The statistic is the median
of those pairs' ratios: a slow spell cancels out of a ratio, and a stall spoils only its own.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tensorsmith.profiling.measurement import TUNED

# A smaller lead is a tie.
WORTHWHILE = 1.15
# The plainest first: SciPy's formats, then ours by how much they rearrange.
_PLAIN_FIRST = "csr", "csc", "coo", "bsr", "dia", "ell", "rle", "sell", "symmetric"
# In standard deviations: what a verdict must be sure of, and what ends the sampling.
_LIKELY, _CERTAIN = 1.645, 2.6
# Leads drift by this much over seconds, which samples that are taken back to back do not show.
_DRIFT = 1.05
# A format that wins one job and loses another is a poor choice, since tuning gets the best of both.
_WEIGHT_OF_A_LOSS = 4

# A format's samples for each job, and those of several formats.
Samples = Mapping[str, Sequence[float]]
Field = Mapping[str, Samples]


class Margin(NamedTuple):
    """How many times as fast a challenger is, and the bounds of that."""

    ratio: float
    low: float
    high: float

    @property
    def wins(self) -> bool:
        return self.ratio > WORTHWHILE and self.low > 1

    @property
    def is_in_doubt(self) -> bool:
        """It may be no gain at all, and it may be a worthwhile one."""
        return self.low <= 1 and self.high > WORTHWHILE


class Outcome(NamedTuple):
    """`doubts` are the formats that noise kept from being told from a plainer one."""

    winner: str
    ties: list[str]
    doubts: list[str]


def plainness(name: str) -> int:
    """A rank, by which a tuned operator comes last."""
    return _PLAIN_FIRST.index(name) if name in _PLAIN_FIRST else len(_PLAIN_FIRST) + (name == TUNED)


def margin(
    challenger: Samples, holder: Samples, deviations: float = _LIKELY, loss_weight: int = 1
) -> Margin:
    """The geometric mean over the challenger's jobs. The bounds assume no distribution."""
    middles, below, above = [], [], []
    for job, samples in challenger.items():
        pairs = zip(holder[job], samples, strict=False)
        logs = sorted(math.log(theirs) - math.log(ours) for theirs, ours in pairs)
        logs = [min(log, loss_weight * log) for log in logs]
        # The number of pairs below the true median is binomial.
        rank = max(0, math.floor((len(logs) - deviations * math.sqrt(len(logs))) / 2))
        middles.append(middle := statistics.median(logs))
        below.append(middle - logs[rank])
        above.append(logs[-1 - rank] - middle)
    total = sum(middles)
    bounds = total, total - math.hypot(*below), total + math.hypot(*above)
    return Margin(*(math.exp(min(700, bound / len(middles))) for bound in bounds))


def _challenge(challenger: Samples, holder: Samples, deviations: float = _LIKELY) -> Margin:
    return margin(challenger, holder, deviations, _WEIGHT_OF_A_LOSS)


def _duels(field: Field) -> tuple[str, list[tuple[str, str]]]:
    """From the plainest on, each format challenges the holder. Gives the last, and the pairs."""
    holder, *challengers = sorted(field, key=plainness)
    duels = []
    for name in challengers:
        duels.append((name, holder))
        if _challenge(field[name], field[holder]).wins:
            holder = name
    return holder, duels


def decide(field: Field) -> Outcome:
    winner, duels = _duels(field)
    others = [name for name in sorted(field, key=plainness) if name != winner]
    ties = [name for name in others if not margin(field[winner], field[name]).wins]
    doubts = [
        name
        for name, holder in duels
        if name in ties and _challenge(field[name], field[holder]).is_in_doubt
    ]
    return Outcome(winner, ties, doubts)


def in_every_job(field: Field) -> dict[str, Samples]:
    """The plain formats that did all the jobs, and so can be compared over them."""
    formats = {name: samples for name, samples in field.items() if name != TUNED}
    jobs = {job for samples in formats.values() for job in samples}
    return {name: samples for name, samples in formats.items() if samples.keys() == jobs}


def _may_win(challenger: Samples, holder: Samples) -> bool:
    return _challenge(challenger, holder, _CERTAIN).high * _DRIFT > WORTHWHILE


def _is_open(challenger: Samples, holder: Samples) -> bool:
    _, low, high = _challenge(challenger, holder, _CERTAIN)
    return low / _DRIFT <= WORTHWHILE < high * _DRIFT


def worth_sampling(field: Field, running: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of the running formats and jobs that need another sample: none once all is decided.

    One that is left out stays out, so that samples with the same number are of the same round.
    """
    if not (formats := in_every_job(field)):
        return set()
    plainest, (winner, duels) = min(formats, key=plainness), _duels(formats)
    alive = {name for name, _ in running if name in formats}
    alive = {plainest, *(name for name in alive if _may_win(formats[name], formats[plainest]))}
    is_open = any(_is_open(formats[a], formats[b]) for a, b in duels if {a, b} <= alive)
    wanted = {(name, job) for name, job in running if name in alive}
    for job, samples in field.get(TUNED, {}).items():
        if (TUNED, job) in running and job in formats[plainest]:
            wanted |= {(TUNED, job)} if _may_win({job: samples}, formats[plainest]) else set()
            is_open |= winner == plainest and _is_open({job: samples}, formats[plainest])
    return wanted if is_open else set()
