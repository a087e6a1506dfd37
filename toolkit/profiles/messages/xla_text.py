"""XLA's text profile, from printer data and its counters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorsmith.core.text import format_seconds, printable
from tensorsmith.profiles.model import finite
from tensorsmith.schemas import HloComputationInfo, HloProfilePrinterData


class _Row(NamedTuple):
    name: str
    category: str
    cycles: int
    flops: float
    transcendentals: float
    nbytes: float
    optimal: float


def check_counters(data: HloProfilePrinterData, counters: Sequence[int]) -> None:
    indices = list(data.extra_metrics.values())
    for each in data.computation_infos:
        indices += each.profile_index, *(info.profile_index for info in each.instruction_infos)
    for index in indices:
        if not 0 <= index < len(counters):
            raise ValueError(f"a profile_index is {index}, but there are {len(counters)} counters")


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    power = sum(value >= step**k for k in range(1, len(units)))
    return f"{value / step**power:.2f}{units[power]}"


def _line(row: _Row, total: int, running: int, clock: float) -> str:
    seconds = row.cycles / clock / 1e9

    def operations(count: float, unit: str) -> str:
        units = [f"{prefix}{unit}/s" for prefix in ("", "k", "M", "G", "T")]
        return _scaled(count / seconds, 1000, units) if count > 0 and seconds > 0 else ""

    def traffic(time: float, unit: str) -> str:
        units = [f"{prefix}B/{unit}" for prefix in ("", "Ki", "Mi", "Gi", "Ti")]
        return _scaled(row.nbytes / time, 1024, units) if row.nbytes >= 0 and time > 0 else ""

    share, so_far = (100 * cycles / total if total else 0 for cycles in (row.cycles, running))
    optimal = f"({row.optimal * 1e6:.1f} optimal)" if row.optimal >= 0 else ""
    columns = (
        f"{row.cycles:15} cycles ({share:6.2f}% {so_far:3.0f}Σ)",
        f"{seconds * 1e6:12.1f} usec {optimal:>22}",
        f"{operations(row.flops, 'FLOP'):>14}",
        f"{operations(row.transcendentals, 'TROP'):>14}",
        f"{traffic(seconds, 's'):>12}",
        f"{traffic(row.cycles, 'cycle'):>14}",
        printable(row.name),
    )
    return " :: ".join(columns)


def _summaries(rows: Sequence[_Row], clock: float) -> Iterator[str]:
    excess, time, moved = (Counter[str]() for _ in range(3))
    for row in rows:
        microseconds = row.cycles / clock / 1e3
        if row.optimal >= 0:
            excess.update({row.category: max(0, microseconds - row.optimal * 1e6)})
        time.update({row.category: microseconds})
        moved.update({row.category: max(0, row.nbytes) / 2**20})
    titles = "microseconds above the optimum", "microseconds", "MiB read plus written"
    for title, amounts in zip(titles, (excess, time, moved), strict=True):
        if (total := amounts.total()) > 0:
            yield f"\n{total:,.3f} {title}, by category:"
            for category, amount in amounts.most_common():
                yield f"{amount:15,.3f} ({amount / total:7.2%})  {printable(category)}"


def _computation(
    info: HloComputationInfo, counters: Sequence[int], clock: float, is_entry: bool
) -> Iterator[str]:
    rows = [
        _Row(
            each.long_name,
            each.category,
            counters[each.profile_index],
            finite(each.flop_count),
            finite(each.transcendental_count),
            each.bytes_accessed,
            each.optimal_seconds,
        )
        for each in info.instruction_infos
    ]
    if not any(row.cycles for row in rows):
        return
    total = counters[info.profile_index]
    summed = _Row(
        "[total] [entry]" if is_entry else "[total]",
        "",
        total,
        sum(row.flops for row in rows),
        sum(row.transcendentals for row in rows),
        sum(max(0, row.nbytes) for row in rows),
        sum(min(row.optimal, row.cycles / clock / 1e9) for row in rows if row.optimal > 0),
    )
    time = format_seconds(total / clock / 1e9)
    yield f"Execution profile for {printable(info.name)}: ({time} @ f_nom)"
    yield _line(summed, total, 0, clock)
    running = 0
    for row in sorted(rows, key=lambda row: -row.cycles):
        if row.cycles or row.optimal:
            running += row.cycles
            yield _line(row, total, running, clock)
    yield from _summaries(rows, clock)
    yield ""


def text_profile(data: HloProfilePrinterData, counters: Sequence[int], clock: float) -> str:
    """`clock` is in GHz."""
    check_counters(data, counters)
    extras = sorted(data.extra_metrics.items())
    lines = [f"Extra metric {printable(name)}: {counters[index]}" for name, index in extras]
    for info in data.computation_infos:
        lines += _computation(info, counters, clock, info.name == data.entry_computation)
    return "\n".join(lines).rstrip() or "No instruction has a cycle counted."
