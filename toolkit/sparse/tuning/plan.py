"""A candidate filled with values: what a tuned operator multiplies with."""

from typing import Any, NamedTuple

from tensorsmith.core.checks import Array
from tensorsmith.kernels.status import NAN_SEEN
from tensorsmith.sparse.coding import Encoded, Encoder
from tensorsmith.sparse.formats.bsr import Bsr
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.sell import Sell
from tensorsmith.sparse.formats.symmetric import Symmetric
from tensorsmith.sparse.tuning.candidates import PADDED, Candidate, as_it_is, build
from tensorsmith.sparse.tuning.numbering import numbers_like, take
from tensorsmith.sparse.tuning.packed import PackedRows, TiledCoo

_CODING_WORDS = {
    "constant": "no values (all equal)",
    "table": "a table of values",
    "float32": "float32 values (exact)",
}


class Plan(NamedTuple):
    candidate: Candidate
    coding: str
    parts: list[Any]

    def multiply(self, x: Array, y: Array, exact: Csr) -> int:
        status = 0
        for part in self.parts:
            status |= part.multiply(x, y, False)
        # Padding harms a result only by making a NaN, so only then is it worth doing over.
        return exact.multiply(x, y, False) if status & NAN_SEEN else status

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for part in self.parts for array in part.arrays())

    def describe(self) -> str:
        main, words = self.parts[0], [self.candidate.format]
        if isinstance(main, Bsr):
            words[0] += " {} x {}".format(*main.block)
        if len(self.parts) > 1:
            words[0] += " + csr"
        if isinstance(main, TiledCoo):
            words.append("in tiles")
        elif isinstance(main, Sell | Symmetric | PackedRows) and main.offsets.itemsize == 2:
            words.append("16-bit indices")
        if is_plain_csr(self.candidate):
            words.append("unchanged")
        return ", ".join(filter(None, [*words, _CODING_WORDS.get(self.coding)]))


def is_plain_csr(candidate: Candidate) -> bool:
    return candidate.format == "csr" and not candidate.packed


def plain_plan(csr: Csr) -> Plan:
    """The matrix as it is, with no copy."""
    return Plan(as_it_is(csr), "plain", [csr])


def skeleton(candidate: Candidate, csr: Csr) -> list[Any]:
    """A candidate's parts with each value's number in its place."""
    return build(candidate, csr.with_data(numbers_like(csr.data)))


def codings(candidate: Candidate, encoder: Encoder) -> list[Encoded]:
    """The codings worth timing, smallest first. A table saves bytes, but costs a lookup."""
    if not candidate.packed:
        return [encoder.first_of()]
    if candidate.format not in PADDED and (constant := encoder.encode("constant")):
        return [constant]
    return [*filter(None, [encoder.encode("table")]), encoder.first_of("float32")]


def fill(candidate: Candidate, bones: list[Any], encoded: Encoded) -> Plan:
    parts = []
    for part in bones:
        data = encoded.codes if encoded.name == "constant" else take(part.data, encoded.codes)
        parts.append(
            part.with_data(data, encoded.coding)
            if hasattr(part, "coding")
            else part.with_data(data)
        )
    return Plan(candidate, encoded.name, parts)
