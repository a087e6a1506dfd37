"""Time decoding, reading HLO and the recorder. `dense_race.py` times pack and unpack."""

import dataclasses
import inspect
import io
import re
import statistics
import time
from collections.abc import Callable
from typing import Any

import betterproto2
import numpy as np
import scipy.sparse as sp
from race import median_seconds, print_table

import tensorsmith as ts
from tensorsmith.products import matmul
from tensorsmith.schemas import HloComputationInfo, HloInstructionInfo


def module_text(instructions: int) -> str:
    """A chain of fusions and dots as JAX prints them, in many shapes."""
    fusions, entry = [], ["  %v0 = f32[8,16]{1,0} parameter(0)"]
    for k in range(1, instructions // 5 + 1):
        shape, note = f"f32[{k % 1000 + 1},16]{{1,0}}", f'metadata={{op_name="jit(f)/layer_{k}"}}'
        fusions += [
            f"%fused.{k} (p: f32[8,16]) -> f32[8,16] {{",
            f"  %p.{k} = {shape} parameter(0)",
            f"  %add.{k} = {shape} add(%p.{k}, %p.{k}), {note}",
            f"  ROOT %tanh.{k} = {shape} tanh(%add.{k}), {note}\n}}\n",
        ]
        contracting = "lhs_contracting_dims={1}, rhs_contracting_dims={1}"
        entry += [
            f"  %d{k} = {shape} dot(%v{k - 1}, %v0), {contracting}, {note}",
            f"  %v{k} = {shape} fusion(%d{k}), kind=kLoop, calls=%fused.{k}, {note}",
        ]
    return "\n".join(["HloModule f\n", *fusions, "ENTRY %main () -> f32[] {", *entry, "}"])


def _plain_class(ours: type, **annotations: Any) -> Any:
    """The same dataclass on betterproto2's own base, with its own reader."""
    fields = [
        (
            each.name,
            annotations.get(each.name, each.type),
            dataclasses.field(default_factory=each.default_factory, metadata=each.metadata),
        )
        for each in dataclasses.fields(ours)
    ]
    return dataclasses.make_dataclass(ours.__name__, fields, bases=(betterproto2.Message,))


def _in_turns(*calls: Callable[[], Any], rounds: int = 5) -> list[float]:
    return np.median([[median_seconds(call) for call in calls] for _ in range(rounds)], 0).tolist()


def decoding() -> None:
    module = ts.read_hlo(io.StringIO(module_text(25_000)))
    infos = module.computation_infos[-1].instruction_infos[:10_000]
    data = HloComputationInfo("main", 0, infos).encode()
    plain = _plain_class(
        HloComputationInfo, instruction_infos=list[_plain_class(HloInstructionInfo)]
    )
    assert bytes(plain.parse(data)) == HloComputationInfo.decode(data).encode() == data
    ours, theirs = _in_turns(lambda: HloComputationInfo.decode(data), lambda: plain.parse(data))
    row = [
        f"{len(infos):,}",
        f"{ours * 1e3:.0f} ms",
        f"{theirs * 1e3:.0f} ms",
        f"{theirs / ours:.1f}",
    ]
    print_table(["Instructions", "decode", "betterproto2's parse", "Ratio"], [row])


def reading() -> None:
    rows = []
    for count in (1000, 10_000, 100_000):
        text = module_text(count)
        (seconds,) = _in_turns(lambda text=text: ts.read_hlo(io.StringIO(text)), rounds=3)
        rows.append(
            [
                f"{count:,}",
                f"{len(text) / 1e6:.1f} MB",
                f"{seconds:.2f} s",
                f"{seconds / count * 1e6:.0f} us",
            ]
        )
    print_table(["Instructions", "Text", "read_hlo", "Each"], rows)


def recording() -> None:
    a, x = sp.random_array((100, 100), density=0.1, format="csr", rng=0), np.ones(100)
    source = inspect.getsource(matmul.matmul)
    without_hook = re.sub(r"    if listeners and .*\n(?:        .*\n)+", "", source, count=1)
    assert without_hook != source
    namespace = vars(matmul).copy()
    exec(without_hook, namespace)

    def seconds(function: Callable[..., Any]) -> float:
        start = time.perf_counter()
        for _ in range(200):
            function(a, x)
        return (time.perf_counter() - start) / 200

    pairs = [(seconds(ts.matmul), seconds(namespace["matmul"])) for _ in range(2000)]
    cost = statistics.median(hooked / bare for hooked, bare in pairs) - 1
    with ts.profile():
        recorded = statistics.median(seconds(ts.matmul) for _ in range(50))
    product = statistics.median(hooked for hooked, _ in pairs)
    row = [f"{product * 1e6:.1f} us", f"{cost:.1%}", f"{(recorded - product) * 1e6:.0f} us"]
    print_table(["A product of 1,000 entries", "Recorder off", "Recorder on"], [row])


if __name__ == "__main__":
    decoding()
    reading()
    recording()
