"""How a format offers itself to the tuner."""

from dataclasses import dataclass
from typing import ClassVar, Self

from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.survey import Survey


@dataclass(frozen=True)
class Candidate:
    """One way to store a matrix. Each format has a subclass, whose own fields are its options.

    A `compressed` one may narrow its indices and encode its values, and multiplies vectors only.
    `slots` is the number of values that a product reads, and `index_bytes` all else that it reads
    of the matrix. `rows_served` is how many entries share each read of a row of x.
    """

    storage: ClassVar[type[Storage]]
    # Its zeros take part in products, so they need a code.
    multiplies_padding: ClassVar[bool] = False
    # It reads one triangle for both.
    needs_symmetry: ClassVar[bool] = False
    # Compressed, it also saves mispredicted branches or cache misses, which bytes do not show.
    always_timed: ClassVar[bool] = False
    # Equal codes come in stretches, which makes a table cheap to read.
    prefers_table: ClassVar[bool] = False
    # Wherever it is proposed it is about as fast as CSR or faster, so it may be taken untimed.
    is_safe_guess: ClassVar[bool] = False

    compressed: bool = False
    slots: int = 0
    index_bytes: int = 0
    rows_served: int = 1

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self | str | None:
        """A candidate to time; or why the matrix does not suit; or None if it never would."""
        return None

    @classmethod
    def demand(cls, proposed: Self | None, for_vectors: bool) -> Self:
        """The candidate for `format=`, which must serve whatever the matrix."""
        return proposed or cls(for_vectors)

    def build(self, csr: Csr) -> list[Part]:
        """Parts whose products add up to those of a sorted matrix, none with its index arrays.

        The values must only be moved, and padded with zeros: the tuner gives the entries' numbers.
        """
        return [self.storage.convert(csr)]

    @property
    def format(self) -> str:
        return self.storage.name

    def bytes_moved(self, csr: Csr, code_size: int, width: int) -> int:
        """The bytes that one product moves. A dense matrix's rows count again for every entry."""
        x_rows = self.slots // self.rows_served if width > 1 else csr.shape[1]
        dense_rows = csr.shape[0] + x_rows * (3 if self.needs_symmetry else 1)
        return self.index_bytes + self.slots * code_size + dense_rows * width * csr.data.itemsize
