"""The ways to store one matrix, the bytes that each would move, and how each is built."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.kernels.sparse.tiled_coo import PANEL, TALLEST_BAND
from tensorsmith.sparse import packing
from tensorsmith.sparse.arrays import INT64
from tensorsmith.sparse.formats import REGISTRY
from tensorsmith.sparse.formats.bsr import Bsr
from tensorsmith.sparse.formats.coded import CodedStorage
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.dia import Dia, new_diagonal_marks
from tensorsmith.sparse.formats.sell import Sell
from tensorsmith.sparse.formats.symmetric import Symmetric
from tensorsmith.sparse.tuning.packed import PackedRows, TiledCoo
from tensorsmith.sparse.tuning.structure import Structure

# Formats whose padding takes part in products, and so needs a code for zero.
PADDED = "bsr", "dia"
# More than this would break the bound on the tuner's memory, and never wins.
MOST_SLOTS_PER_ENTRY = 1.35


class Candidate(NamedTuple):
    """A format and its options. `packed` ones compress, and multiply vectors only.

    `slots` is the number of values that a product reads, `index_bytes` all else that it reads of
    the matrix, and `rows_served` how many entries share each read of x.
    """

    format: str
    packed: bool = False
    slots: int = 0
    index_bytes: int = 0
    rows_served: int = 1
    block_size: int | None = None
    diagonals: tuple[int, ...] | None = None
    longest_row: int | None = None
    most_slots: int | None = None


def as_it_is(csr: Csr) -> Candidate:
    return Candidate("csr", False, csr.nnz, csr.indptr.nbytes + csr.indices.nbytes)


def model_bytes(candidate: Candidate, csr: Csr, code_size: int, width: int) -> int:
    """The bytes that one product moves. For a block, the rows of x come again for every entry."""
    row_bytes = width * csr.data.itemsize
    x_rows = csr.shape[1] if width == 1 else candidate.slots // candidate.rows_served
    if candidate.format == "symmetric":
        x_rows = 3 * x_rows
    return candidate.index_bytes + candidate.slots * code_size + (csr.shape[0] + x_rows) * row_bytes


def candidates(csr: Csr, found: Structure, packed: bool) -> Iterator[Candidate | tuple[str, str]]:
    """Each candidate, or a format's name and why the matrix does not suit it."""
    (height, width), nnz, index = csr.shape, csr.nnz, csr.indices.itemsize
    offset = 2 if found.offsets_fit else index
    most_slots = int(MOST_SLOTS_PER_ENTRY * nnz) + 1024
    if packed:
        yield Candidate("csr", True, nnz, csr.indptr.nbytes + offset * nnz)

    # Tiles pay only if x is read all over, each holds many entries, and a row has few in each.
    tiles = (1 + height // TALLEST_BAND) * (1 + width // PANEL)
    if (
        packed
        and found.typical_span > 4 * PANEL
        and 1024 * tiles < nnz < 4 * height * width // PANEL
    ):
        yield Candidate("coo", True, nnz, 4 * nnz)

    longest = found.long_row if packed and found.long_entries else None
    sliced = Candidate("sell", packed, nnz, offset * nnz + 3 * height, most_slots=most_slots)
    yield sliced._replace(longest_row=longest)
    if height * found.longest_row > most_slots:
        yield (
            "ell",
            f"its longest row has {found.longest_row:,} entries, the mean {nnz / height:.1f}",
        )
    else:
        yield "ell", "sell stores rows this even in the same way"

    if (size := found.block_size) == 1:
        yield "bsr", "no size of block saves bytes"
    else:
        slots = round(found.block_fill * nnz)
        yield Candidate(
            "bsr", packed, slots, index * (slots // size**2 + height // size), size, size
        )

    share = found.share_on_full_diagonals
    if share < (0.5 if packed else 1):
        yield "dia", f"{share:.0%} of the entries lie on diagonals that are at least half full"
    else:
        rest = round((1 - share) * nnz)
        slots = len(found.full_diagonals) * width + rest
        yield Candidate(
            "dia",
            packed,
            slots,
            3 * index * rest,
            diagonals=found.full_diagonals if packed else None,
        )

    if 3 * found.runs > nnz:
        yield "rle", f"its runs have {nnz / max(1, found.runs):.1f} entries on average"
    else:
        yield Candidate("rle", packed, nnz, index * (2 * found.runs + height))

    half = (nnz + height) // 2
    yield Candidate(
        "symmetric", packed, half, (offset if packed else index) * half + 2 * index * height
    )


def _remainder(csr: Csr, left_out: tuple[int, ...], shortest: int) -> list[Any]:
    wanted = new_diagonal_marks(csr.shape)
    wanted.fill(1)
    wanted[np.array(left_out, INT64) + csr.shape[0] - 1] = 0
    rest = packing.select(csr, wanted, shortest)
    return [PackedRows(rest, is_remainder=True)] if rest.nnz else []


def build(candidate: Candidate, csr: Csr) -> list[Any]:
    """The parts of a sorted matrix, whose products add up. None holds the matrix's index arrays."""
    match candidate:
        case Candidate(format="csr"):
            return [PackedRows(csr, is_remainder=False)]
        case Candidate(format="coo", packed=True):
            return [TiledCoo(csr)]
        case Candidate(format="sell", longest_row=longest):
            sliced = Sell.from_csr(csr, longest, candidate.most_slots)
            return [sliced, *(_remainder(csr, (), longest + 1) if longest else [])]
        case Candidate(format="bsr"):
            return [Bsr.from_csr(csr, candidate.block_size)]
        case Candidate(format="dia", diagonals=tuple(diagonals)):
            band = Dia.from_csr(csr, np.array(diagonals, INT64))
            whole = np.count_nonzero(band.data) == csr.nnz  # the values are numbers from 1
            return [band, *([] if whole else _remainder(csr, diagonals, 0))]
        case Candidate(format="symmetric"):
            return [Symmetric.from_csr(csr, narrow=candidate.packed)]
    storage = REGISTRY[candidate.format]
    return [storage.from_csr(csr) if issubclass(storage, CodedStorage) else storage.convert(csr)]
