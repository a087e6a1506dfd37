"""What the tuner tried, and why it chose as it did."""

import math
from dataclasses import dataclass, field

from tensorsmith.core.text import format_bytes, format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import Displayed, TableReport

_FIGURES = "Bytes moved", "Time"


@dataclass
class Trial:
    """One way to store the matrix. `seconds` is None, and `note` says why, if it was not timed."""

    format: str
    plan: str
    bytes_moved: int | None = None
    seconds: float | None = None
    note: str = ""


@dataclass
class Choice:
    """The trials for one width of dense operand. `scipy_seconds` is None if nothing was timed."""

    columns: int
    winner: Trial
    reason: str
    trials: list[Trial]
    scipy_seconds: float | None = None


def _job(choice: Choice) -> str:
    return "A @ x" if choice.columns == 1 else f"A @ {choice.columns} columns"


def _cells(trial: Trial, choice: Choice) -> tuple[str, ...]:
    return (
        trial.plan,
        "chosen" if trial is choice.winner else trial.note,
        format_bytes(trial.bytes_moved) if trial.bytes_moved else "",
        format_seconds(trial.seconds) if trial.seconds else "",
    )


@dataclass(repr=False)
class TuningReport(Displayed):
    """`seconds` is the time that tuning took, compiling aside."""

    choices: list[Choice]
    seconds: float
    notes: list[str] = field(default_factory=list)

    def _products_to_repay(self, otherwise: float | None) -> int | None:
        ours = self.choices[0].winner.seconds
        if ours is None or otherwise is None or otherwise <= ours:
            return None
        return math.ceil(self.seconds / (otherwise - ours))

    @property
    def break_even(self) -> int | None:
        """Products of the first width until tuning beats SciPy; None if unknown or never."""
        return self._products_to_repay(self.choices[0].scipy_seconds)

    def payoff(self) -> str:
        """One sentence on when tuning has paid for itself."""
        cost = f"Tuning took {format_seconds(self.seconds)}"
        if self.break_even is None:
            timed = self.choices[0].winner.seconds is not None
            return f"{cost}, and found nothing faster than SciPy." if timed else f"{cost}."
        over_csr = self._products_to_repay(self.choices[0].trials[0].seconds)
        versus = f" ({over_csr:,} against ts.matmul)" if over_csr else ""
        repaid = f"{self.break_even:,} products against SciPy{versus}"
        return f"{cost} and pays for itself after {repaid}."

    def _summary(self) -> TableReport:
        """Only what was timed or chosen. The text form has the rest, with the reasons."""
        shown = [
            (trial, choice)
            for choice in self.choices
            for trial in [*choice.trials, Trial("csr", "SciPy", seconds=choice.scipy_seconds)]
            if trial.seconds or trial is choice.winner
        ]
        jobs = [_job(choice) if len(self.choices) > 1 else "" for _, choice in shown]
        bars = Bars(
            [f"{job} {trial.plan}".strip() for job, (trial, _) in zip(jobs, shown, strict=True)],
            [trial.seconds or 0 for trial, _ in shown],
            "time of a product",
            "s",
            frozenset(k for k, (trial, choice) in enumerate(shown) if trial is not choice.winner),
        )
        first = self.choices[0]
        return TableReport(
            f"Tuned for {_job(first)}: {first.winner.plan}",
            [f"Why: {first.reason}.", self.payoff(), *self.notes],
            ("Form", "Remark", *_FIGURES, "Job"),
            [(*_cells(*pair), job) for pair, job in zip(shown, jobs, strict=True)],
            _FIGURES,
            bars,
        )

    def __repr__(self) -> str:
        parts = []
        for choice in self.choices:
            rows = [_cells(trial, choice) for trial in choice.trials]
            headers = _job(choice), "Remark", *_FIGURES
            trials = TableReport("", [], headers, rows, _FIGURES, top=len(rows), _prose=["Remark"])
            parts += [
                repr(trials).lstrip("\n"),
                "",
                f"Chose {choice.winner.plan}: {choice.reason}.",
                "",
            ]
        return "\n".join([*parts, self.payoff(), *self.notes])
