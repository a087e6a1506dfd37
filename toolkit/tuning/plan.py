"""A candidate filled with values: what a tuned operator multiplies with."""

from typing import NamedTuple

from tensorsmith.core.checks import Array
from tensorsmith.kernels.status import NAN_SEEN
from tensorsmith.sparse.coding import Encoded, Encoder
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.narrow_csr import CsrCandidate
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.numbering import numbers_like, take

_CODING_WORDS = {
    "plain": [],
    "constant": ["no values (all equal)"],
    "table": ["a table of values"],
    "float32": ["float32 values (exact)"],
}
# The matrix as the tuner holds it anyway, which every other candidate must beat.
UNCHANGED = CsrCandidate()


class Plan(NamedTuple):
    candidate: Candidate
    coding: str
    parts: list[Part]

    def multiply(self, x: Array, y: Array, exact: Csr) -> int:
        status = 0
        for part in self.parts:
            status |= part.multiply(x, y, False)
        # Padding harms a result only by making a NaN, so only then is it worth doing over.
        return exact.multiply(x, y, False) if status & NAN_SEEN else status

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def describe(self) -> str:
        first, *details = self.parts[0].describe()
        formats = " + ".join([first, *(part.name for part in self.parts[1:])])
        return ", ".join([formats, *details, *_CODING_WORDS[self.coding]])


def plain_plan(csr: Csr) -> Plan:
    return Plan(UNCHANGED, "plain", [csr])


def numbered_parts(candidate: Candidate, csr: Csr) -> list[Part]:
    """A candidate's parts, with each entry's number in place of its value."""
    return candidate.build(csr.with_data(numbers_like(csr.data)))


def codings(candidate: Candidate, encoder: Encoder) -> list[Encoded]:
    """The codings worth timing, smallest first. A table saves bytes, but costs a lookup."""
    if not candidate.compressed:
        return [encoder.first_of()]
    if not candidate.multiplies_padding and (constant := encoder.encode("constant")):
        return [constant]
    return [*filter(None, [encoder.encode("table")]), encoder.first_of("float32")]


def fill(candidate: Candidate, numbered: list[Part], encoded: Encoded) -> Plan:
    name, codes, table = encoded
    parts = [
        part.with_codes(codes if name == "constant" else take(part.data, codes), table)
        for part in numbered
    ]
    return Plan(candidate, name, parts)
