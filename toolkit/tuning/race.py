"""By how much one contestant beats another, how surely, and which of several therefore wins.

Contestants are sampled in turns, so their nth samples met the same load. The statistic is the
median of those pairs' ratios: a slow spell cancels out of a ratio, and a stall spoils only its own.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# In standard deviations: what a decision must be sure of, and what ends the sampling.
_LIKELY, _CERTAIN = 1.645, 2.6
# Leads drift by this much over seconds, which samples that are taken back to back do not show.
_DRIFT = 1.05
# Winning one job and losing another is a poor result, since each job could have its own winner.
_WEIGHT_OF_A_LOSS = 4

# A contestant's samples for each job.
Samples = Mapping[str, Sequence[float]]
# Those of several, in the order in which they are preferred where they tie.
Field = Mapping[str, Samples]


class Lead(NamedTuple):
    """How many times as fast a challenger is, and the bounds of that."""

    ratio: float
    low: float
    high: float


class Outcome(NamedTuple):
    """`doubts` are those that noise kept from being told from a preferred one."""

    winner: str
    ties: list[str]
    doubts: list[str]


def lead_of(
    challenger: Samples, holder: Samples, deviations: float = _LIKELY, loss_weight: int = 1
) -> Lead:
    """The geometric mean over the challenger's jobs. The bounds assume no distribution."""
    middles, below, above = [], [], []
    for job, samples in challenger.items():
        pairs = zip(holder[job], samples, strict=False)
        logs = sorted(math.log(theirs) - math.log(ours) for theirs, ours in pairs)
        logs = [min(log, loss_weight * log) for log in logs]
        # The number of pairs below the true median is binomial.
        rank = max(0, math.floor((len(logs) - deviations * math.sqrt(len(logs))) / 2))
        middle = statistics.median(logs)
        middles.append(middle)
        below.append(middle - logs[rank])
        above.append(logs[-1 - rank] - middle)
    total = sum(middles)
    bounds = total, total - math.hypot(*below), total + math.hypot(*above)
    return Lead(*(math.exp(min(700, bound / len(middles))) for bound in bounds))


def _challenge(challenger: Samples, holder: Samples, deviations: float = _LIKELY) -> Lead:
    return lead_of(challenger, holder, deviations, _WEIGHT_OF_A_LOSS)


class Race(NamedTuple):
    """A lead counts if it is above `margin`, and likely to be a lead at all."""

    margin: float

    def counts(self, lead: Lead) -> bool:
        return lead.ratio > self.margin and lead.low > 1

    def beats(self, challenger: Samples, holder: Samples) -> bool:
        return self.counts(_challenge(challenger, holder))

    def may_beat(self, challenger: Samples, holder: Samples) -> bool:
        return _challenge(challenger, holder, _CERTAIN).high * _DRIFT > self.margin

    def is_open(self, challenger: Samples, holder: Samples) -> bool:
        """Whether more samples may change who wins."""
        _, low, high = _challenge(challenger, holder, _CERTAIN)
        return low / _DRIFT <= self.margin < high * _DRIFT

    def pairings(self, field: Field) -> tuple[str, list[tuple[str, str]]]:
        """Each in turn challenges the best so far. Gives the winner, and the pairs that met."""
        holder, *challengers = field
        pairs = []
        for name in challengers:
            pairs.append((name, holder))
            if self.beats(field[name], field[holder]):
                holder = name
        return holder, pairs

    def _is_as_fast(self, loser: Samples, winner: Samples) -> bool:
        """Whether the loser is within the margin of the winner in every job."""
        leads = (lead_of({job: samples}, loser) for job, samples in winner.items())
        return all(lead.ratio <= self.margin for lead in leads)

    def decide(self, field: Field) -> Outcome:
        winner, pairs = self.pairings(field)
        others = [name for name in field if name != winner]
        ties = [name for name in others if self._is_as_fast(field[name], field[winner])]
        doubts = []
        for name, holder in pairs:
            lead = _challenge(field[name], field[holder])
            is_beaten = self.counts(lead_of(field[winner], field[name]))
            if name != winner and not is_beaten and lead.low <= 1 and lead.high > self.margin:
                doubts.append(name)
        return Outcome(winner, ties, doubts)
