"""A run as xprof's op profile."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from tensorsmith import schemas
from tensorsmith.profiles.messages.saved import counter_indices, instruction_of
from tensorsmith.profiles.model import Op, Profile, summed
from tensorsmith.schemas import InstructionCategory, Metrics, Node, SourceInfo, XLAInstruction

_MOST_OCCURRENCES = 2**32 - 1


def _instruction(op: Op, index: int, is_traced: bool) -> XLAInstruction:
    opcode, op_name = (
        (op.opcode, op.op_name) if is_traced else ("custom-call", f"{op.group}/{op.name}")
    )
    text = instruction_of(op, index).long_name
    xla = XLAInstruction(opcode, text, op_name, op.category, op.layout and op.layout.clone())
    xla.program_id = op.program_id
    if op.place.file:
        xla.source_info = SourceInfo(*op.place)
    return xla


def op_profile_of(profile: Profile) -> schemas.Profile:
    """A recording's categories are its functions, and its programs are its scopes."""
    host, indices, whole = profile.host, counter_indices(profile), summed(profile.ops).seconds

    def metrics(ops: Sequence[Op]) -> Metrics:
        total, calls = summed(ops), sum(op.calls for op in ops)

        def share_of(limit: float, count: float) -> float:
            return count / total.seconds / limit if limit and total.seconds else 0.0

        of_peak = share_of(host.peak_flops, total.flops)
        of_time, picoseconds = total.seconds / whole if whole else 0.0, 1e3 * total.nanoseconds
        return Metrics(
            flops=min(1.0, of_peak) * of_time,
            uncapped_flops=of_peak * of_time,
            bandwidth_utils=[min(1.0, share_of(host.bandwidth, total.nbytes)), 0.0, 0.0],
            raw_time=picoseconds,
            normalized_time_ps=picoseconds,
            raw_flops=float(total.flops),
            raw_bytes_accessed_array=[float(total.nbytes), 0.0, 0.0],
            occurrences=min(calls, _MOST_OCCURRENCES),
            avg_time_ps=picoseconds / calls if calls else 0.0,
        )

    def leaf(op: Op) -> Node:
        return Node(op.name, metrics([op]), xla=_instruction(op, indices[op], profile.is_traced))

    def parent(name: str, children: list[Node], ops: Sequence[Op]) -> Node:
        children.sort(key=lambda node: -node.metrics.raw_time if node.metrics else 0)
        return Node(name, metrics(ops), children, num_children=len(children))

    def tree(name: str, group_of: Callable[[Op], str]) -> Node:
        members = defaultdict[str, list[Op]](list)
        for op in profile.ops:
            members[group_of(op)].append(op)
        groups = [parent(group, list(map(leaf, ops)), ops) for group, ops in members.items()]
        return parent(name, groups, profile.ops)

    def program(op: Op) -> str:
        """A trace's scopes are programs and the loops in them."""
        return op.group.partition("/")[0] if profile.is_traced else op.group

    by_category = tree("by_category", lambda op: op.category or op.name)
    for group in by_category.children:
        group.category = InstructionCategory()
    return schemas.Profile(
        by_category=by_category,
        by_program=tree("by_program", program),
        device_type=profile.device_type,
        agg_dvfs_time_scale_multiplier=1.0,
    )
