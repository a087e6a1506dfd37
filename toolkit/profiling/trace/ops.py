"""The ops of a profile, whichever message they come from."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorsmith.layout.hlo_graph import Place
from tensorsmith.schemas import HloInstructionInfo
from tensorsmith.schemas.generated import RecordedOp, SavedProfile
from tensorsmith.schemas.runtime import retired_number

# Where old writers put the bytes of an HloInstructionInfo.
_OLD_INSTRUCTION_BYTES = 6


class Op(NamedTuple):
    """Totals over all calls. A figure that is not positive is unknown."""

    name: str
    group: str
    seconds: float
    calls: int = 0
    flops: float = 0
    nbytes: float = 0
    best_seconds: float = 0
    shapes: str = ""
    # How long its work went on in XLA's thread pool, after its events had ended.
    pool_seconds: float = 0
    # Of one call's result.
    padding: int | None = None
    source: str = ""
    op_name: str = ""
    # Its instruction is known, but not what that costs.
    is_uncounted: bool = False
    # Of the whole time, in a profile that has no seconds.
    share: float | None = None

    @property
    def weight(self) -> float:
        """What ops are ranked by."""
        return self.seconds + self.pool_seconds if self.share is None else self.share


def summed(ops: Sequence[Op]) -> Op:
    paddings = [op.padding for op in ops if op.padding is not None]
    shares = [op.share for op in ops if op.share is not None]
    return Op(
        "",
        "",
        sum(op.seconds for op in ops),
        flops=sum(op.flops for op in ops),
        nbytes=sum(op.nbytes for op in ops),
        best_seconds=sum(op.best_seconds for op in ops),
        pool_seconds=sum(op.pool_seconds for op in ops),
        padding=sum(paddings) if paddings else None,
        share=sum(shares) if shares else None,
    )


def finite(value: float | None) -> float:
    """A figure from a file, or 0 where it is absent, unknown or absurd."""
    return value if value is not None and 1e-100 < value < 1e100 else 0


def bytes_accessed(info: HloInstructionInfo) -> float:
    old = None if info.bytes_accessed else retired_number(info, _OLD_INSTRUCTION_BYTES)
    return info.bytes_accessed if old is None or not math.isfinite(old) else old


def _op(scope: str, nanoseconds: int, info: HloInstructionInfo, more: RecordedOp) -> Op:
    flops, nbytes, best = map(finite, (more.flops, info.bytes_accessed, info.optimal_seconds))
    op = Op(more.function, scope, finite(nanoseconds) / 1e9, more.calls, flops, nbytes, best)
    if (traced := more.traced) is None:
        shapes = f"{', '.join(more.operands)} -> {more.result}" if more.result else "various"
        return op._replace(shapes=shapes)
    nearby = traced.nearby_source and f"{traced.nearby_source} (nearby)"
    return op._replace(
        shapes=more.result or traced.description,
        pool_seconds=finite(traced.pool_nanoseconds) / 1e9,
        padding=traced.padding_bytes if traced.padding_bytes >= 0 else None,
        source=str(Place(traced.source_file, traced.source_line)) or nearby,
        op_name=traced.op_name,
        is_uncounted=bool(traced.opcode) and min(more.flops, info.bytes_accessed) < 0,
    )


def recorded_ops(saved: SavedProfile) -> Iterator[tuple[Op, HloInstructionInfo, RecordedOp]]:
    assert saved.printer_data is not None and saved.recording is not None
    details = {each.profile_index: each for each in saved.recording.ops}
    for computation in saved.printer_data.computation_infos:
        for info in computation.instruction_infos:
            more, nanoseconds = (
                details[info.profile_index],
                saved.profile_counters[info.profile_index],
            )
            yield _op(computation.name, nanoseconds, info, more), info, more
