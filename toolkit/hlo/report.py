"""An HLO module's report: what its instructions cost, and what its arrays lose to padding."""

from collections.abc import Iterator
from dataclasses import replace

from tensorsmith.display.pictures import Bars
from tensorsmith.display.table_report import TableReport
from tensorsmith.hlo.costs import Cost, Costs
from tensorsmith.hlo.graph import Graph, Instruction
from tensorsmith.hlo.opcodes import ALIASES, CONTROL_FLOW, category
from tensorsmith.layout.padding import Named, padding_report

_FIGURES = "Runs", "Flops", "Transcendentals", "Bytes"
_HEADERS = "Instruction", "Category", *_FIGURES, "Shape", "op_name", "Source"
_MOST_RUNS = 2**63


def _running(graph: Graph, costs: Costs) -> Iterator[tuple[str, Instruction, int, bool]]:
    """The instructions that run by themselves, which those in a fusion or a reducer do not.

    Each has its computation, how often it runs, and whether that rests on an unknown trip count.
    """
    reached = {graph.entry: (1, False)}
    for name in reversed(graph.computations):
        if name not in reached:
            continue
        runs, is_open = reached[name]
        for each in graph.computations[name].instructions.values():
            if each.opcode not in CONTROL_FLOW or graph.is_excerpt:
                yield name, each, runs, is_open
                continue
            trips = costs.trips.of(name, each) if each.opcode == "while" else 1
            for callee in each.callees:
                before, was_open = reached.get(callee, (0, False))
                count = min(_MOST_RUNS, before + runs * (1 if trips is None else trips))
                reached[callee] = count, was_open or is_open or trips is None


def _arrays(graph: Graph, costs: Costs) -> Iterator[Named]:
    """The values that take memory of their own."""
    for computation, each, _, _ in _running(graph, costs):
        # An asynchronous operation's result is counted where it is done.
        is_alias = each.opcode in ALIASES or each.opcode.endswith(("-start", "-update"))
        is_passed_in = each.opcode == "parameter" and computation != graph.entry
        if graph.is_excerpt or not (is_alias or is_passed_in):
            yield Named(each.name, each.shape, each.origin.op_name, str(graph.place_of(each)))


def _total_notes(total: Cost, has_open_loop: bool) -> list[str]:
    names = "flops", "transcendentals", "bytes accessed"
    bound = "at least " if total.is_partial or has_open_loop else ""
    flops, transcendentals, nbytes = (
        f"{bound}{figure:,} {name}" if figure >= 0 else f"unknown {name}"
        for figure, name in zip(total.figures(), names, strict=True)
    )
    notes = [f"In all: {flops}, {transcendentals} and {nbytes}."]
    if has_open_loop:
        notes.append("A loop whose trip count is unknown is counted once. Its runs have a +.")
    if total.is_partial:
        notes.append("A ? is a cost that the HLO does not tell. The total leaves it out.")
    return notes


def _cost_table(graph: Graph, costs: Costs) -> TableReport:
    entries, has_open_loop = [], False
    for computation, each, runs, is_open in _running(graph, costs):
        figures = costs.of[computation][each.name].times(runs).figures()
        has_open_loop |= is_open
        if any(figures) and each.opcode not in ALIASES:
            cells = [f"{figure:,}" if figure >= 0 else "?" for figure in figures]
            head = each.name, category(each), f"{runs:,}+" if is_open else f"{runs:,}"
            tail = str(each.shape), each.origin.op_name, str(graph.place_of(each))
            entries.append((figures, [*head, *cells, *tail]))
    entries.sort(key=lambda entry: (max(0, entry[0][0]), entry[0][2]), reverse=True)
    total = (Costs(graph, assumed_trips=1) if has_open_loop else costs).totals[graph.entry]
    rows, notes = [row for _, row in entries], _total_notes(total, has_open_loop)
    bars = Bars([row[0] for row in rows], [max(0, each[0]) for each, _ in entries], "flops", "")
    return TableReport(f"Flops and bytes in {graph.name}", notes, _HEADERS, rows, _FIGURES, bars)


def module_report(graph: Graph, costs: Costs, tile: object) -> TableReport:
    padding = padding_report(f"Padding in {graph.name}", _arrays(graph, costs), tile)
    return replace(padding, _before=_cost_table(graph, costs))
