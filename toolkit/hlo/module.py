"""`read_hlo`: an HLO module as XLA's messages, and its report."""

import itertools
import reprlib
from typing import Any

from tensorsmith.core.checks import as_path
from tensorsmith.core.files import read_at_most
from tensorsmith.display.table_report import TableReport
from tensorsmith.hlo.costs import Cost, Costs
from tensorsmith.hlo.graph import Instruction
from tensorsmith.hlo.opcodes import category
from tensorsmith.hlo.report import module_report
from tensorsmith.hlo.syntax import HOW_TO_GET_HLO, read_text
from tensorsmith.schemas import HloComputationInfo, HloInstructionInfo, HloProfilePrinterData

MAX_CHARACTERS = 2**30
_MLIR_BYTECODE = b"ML\xefR"


def short_text(instruction: Instruction) -> str:
    # A loop's state is the operand of many instructions, and spelled out each time would be vast.
    operands = ", ".join(
        "(...)" if shape.elements else str(shape) for shape in instruction.operands
    )
    return f"%{instruction.name} = {instruction.shape} {instruction.opcode}({operands})"


def _instruction_info(instruction: Instruction, cost: Cost, index: int) -> HloInstructionInfo:
    flops, transcendentals, nbytes = cost.figures()
    return HloInstructionInfo(
        long_name=instruction.text,
        short_name=short_text(instruction),
        category=category(instruction),
        flop_count=float(flops),
        transcendental_count=float(transcendentals),
        optimal_seconds=-1.0,
        profile_index=index,
        bytes_accessed=nbytes,
    )


class HloModule:
    """What `read_hlo` has read. `printer_data` holds `computation_infos`, callees first."""

    def __init__(self, text: str) -> None:
        self._graph = graph = read_text(text)
        self._costs = Costs(graph)
        self.name = graph.name
        infos, index = [], 0
        for name, computation in graph.computations.items():
            instructions, costs = computation.instructions.values(), self._costs.of[name].values()
            rows = list(map(_instruction_info, instructions, costs, itertools.count(index + 1)))
            infos.append(HloComputationInfo(name, index, rows))
            index += 1 + len(rows)
        self.printer_data = HloProfilePrinterData(infos, index, entry_computation=graph.entry)

    @property
    def computation_infos(self) -> list[HloComputationInfo]:
        return self.printer_data.computation_infos

    def report(self, *, tile: object = None) -> TableReport:
        """The instructions by their flops and bytes, then the arrays by their padding.

        `rows` are those of the arrays. `tile` is assumed for each array that has none.
        """
        return module_report(self._graph, self._costs, tile)

    def __repr__(self) -> str:
        count = sum(len(info.instruction_infos) for info in self.computation_infos)
        parts = f"{len(self.computation_infos)} computations, {count} instructions"
        return f"<HloModule {self.name}: {parts}>"


def decoded_text(content: str | bytes) -> str:
    if isinstance(content, str):
        return content
    if content.startswith(_MLIR_BYTECODE):
        raise ValueError(HOW_TO_GET_HLO)
    try:
        return str(content, "utf-8")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"expected HLO as UTF-8 text, but byte {error.start} is not UTF-8"
        ) from None


def read_hlo(file: Any) -> HloModule:
    """Return the module in HLO text, from a path or an open file, as JAX prints or dumps it.

    Each instruction has its category, and its flops and bytes as XLA counts them. -1 is unknown.

    >>> import io
    >>> text = "ENTRY f {\\n x = f32[4,8] parameter(0)\\n ROOT y = f32[4,8] add(x, x)\\n}"
    >>> add = read_hlo(io.StringIO(text)).computation_infos[0].instruction_infos[1]
    >>> add.flop_count, add.bytes_accessed
    (32.0, 384)
    """
    if hasattr(file, "read"):
        return HloModule(decoded_text(read_at_most(file, MAX_CHARACTERS)))
    if isinstance(file, str) and "\n" in file:
        raise ValueError(f"the path is {reprlib.repr(file)}: wrap text in io.StringIO")
    path = as_path(file)
    with path.open("rb") as opened:
        try:
            return HloModule(decoded_text(read_at_most(opened, MAX_CHARACTERS)))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
