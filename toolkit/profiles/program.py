"""Where a program's time went, served or not, and the head of the report that says so."""

from typing import NamedTuple

from tensorsmith.core.text import format_seconds
from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport

_HEADERS = "Function", "Time", "Share", "Source", "Code"


class OtherCost(NamedTuple):
    """The time of a function that was not served. `source` and `code` are the user's line."""

    function: str
    seconds: float
    source: str
    code: str


class Program(NamedTuple):
    passed_seconds: float
    # Of all processes together, without the time in which they only waited for others.
    busy_seconds: float
    served_seconds: float
    # The largest first.
    costs: list[OtherCost]
    # What the record proves could be done better, as sentences.
    findings: list[str]

    def _share(self, seconds: float) -> str:
        return f"{seconds / self.busy_seconds:.0%}" if self.busy_seconds > 0 else "0%"

    def headline(self) -> str:
        passed, served = format_seconds(self.passed_seconds), self._share(self.served_seconds)
        if not self.busy_seconds:
            return f"{passed} passed."
        headline = f"{passed} passed, and served calls took {served} of the work."
        for function, seconds, source, _ in self.costs[:1]:
            place = f", at {source}" if source else ""
            headline += f" The largest other cost is {function} ({self._share(seconds)}){place}."
        return headline

    def tables(self) -> list[TableReport]:
        if not self.costs:
            return []
        rows = [
            (function, format_seconds(seconds), self._share(seconds), source, code)
            for function, seconds, source, code in self.costs
        ]
        bars = Bars([row[0] for row in rows], [cost.seconds for cost in self.costs], "time", "s")
        return [
            TableReport("The largest costs not served", [], _HEADERS, rows, _HEADERS[1:3], bars)
        ]
