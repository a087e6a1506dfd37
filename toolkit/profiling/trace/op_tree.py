"""A run as xprof's op profile."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from tensorsmith.profiling.trace.ops import Op, finite, recorded_ops
from tensorsmith.schemas import (
    HloInstructionInfo,
    InstructionCategory,
    Metrics,
    Node,
    Profile,
    SourceInfo,
    XLAInstruction,
)
from tensorsmith.schemas.generated import RecordedOp, SavedProfile

_MOST_OCCURRENCES = 2**32 - 1


def _instruction(op: Op, info: HloInstructionInfo, more: RecordedOp) -> XLAInstruction:
    layout = None if more.layout is None else more.layout.clone()
    if (traced := more.traced) is None:
        return XLAInstruction(
            "custom-call", info.long_name, f"{op.group}/{op.name}", op.name, layout
        )
    xla = XLAInstruction(traced.opcode, info.long_name, traced.op_name, info.category, layout)
    xla.program_id = traced.program_id
    if traced.source_file:
        xla.source_info = SourceInfo(traced.source_file, traced.source_line)
    return xla


def op_profile_of(saved: SavedProfile) -> Profile:
    """A recording's categories are its functions, and its programs are its scopes."""
    machine, rows = saved.recording, list(recorded_ops(saved))
    assert machine is not None
    total = sum(op.seconds for op, _, _ in rows)

    def metrics(ops: Sequence[Op]) -> Metrics:
        seconds, flops = sum(op.seconds for op in ops), sum(op.flops for op in ops)
        nbytes, calls = sum(op.nbytes for op in ops), sum(op.calls for op in ops)

        def share_of(limit: float, count: float) -> float:
            return count / seconds / limit if finite(limit) and seconds else 0.0

        of_peak, of_time = share_of(machine.peak_flops, flops), seconds / total if total else 0.0
        return Metrics(
            flops=min(1.0, of_peak) * of_time,
            uncapped_flops=of_peak * of_time,
            bandwidth_utils=[min(1.0, share_of(machine.bandwidth, nbytes)), 0.0, 0.0],
            raw_time=seconds * 1e12,
            normalized_time_ps=seconds * 1e12,
            raw_flops=float(flops),
            raw_bytes_accessed_array=[float(nbytes), 0.0, 0.0],
            occurrences=min(calls, _MOST_OCCURRENCES),
            avg_time_ps=seconds * 1e12 / calls if calls else 0.0,
        )

    def parent(name: str, children: list[Node], ops: Sequence[Op]) -> Node:
        children.sort(key=lambda node: -node.metrics.raw_time if node.metrics else 0)
        return Node(name, metrics(ops), children, num_children=len(children))

    def tree(name: str, group_of: Callable[[Op, HloInstructionInfo], str]) -> Node:
        leaves, members = defaultdict[str, list[Node]](list), defaultdict[str, list[Op]](list)
        for op, info, more in rows:
            leaf = Node(op.name, metrics([op]), xla=_instruction(op, info, more))
            leaves[group_of(op, info)].append(leaf)
            members[group_of(op, info)].append(op)
        groups = [parent(group, leaves[group], members[group]) for group in leaves]
        for group in groups if name == "by_category" else ():
            group.category = InstructionCategory()
        return parent(name, groups, [op for op, _, _ in rows])

    def program(op: Op, _: HloInstructionInfo) -> str:
        """A trace's scopes are programs and the loops in them."""
        return op.group if machine.trace is None else op.group.partition("/")[0]

    return Profile(
        by_category=tree("by_category", lambda op, info: info.category or op.name),
        by_program=tree("by_program", program),
        device_type="CPU_ONLY" if machine.trace is None else machine.trace.device_type,
        agg_dvfs_time_scale_multiplier=1.0,
    )
