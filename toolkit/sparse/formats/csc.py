"""Compressed sparse columns: the CSR form of the transpose."""

from typing import Any, Self

from tensorsmith.core.checks import Array
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csr import Csr, Storage


class Csc(Storage):
    __slots__ = ("transposed",)

    name = "csc"

    def __init__(self, transposed: Csr) -> None:
        columns, rows = transposed.shape
        self.transposed, self.shape, self.data = transposed, (rows, columns), transposed.data

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        return cls(Csr.wrap(matrix, True))

    @classmethod
    def convert(cls, source: Storage) -> Self:
        return cls(source.to_csr(transpose=True))

    def export(self) -> Any:
        return self.transposed.export_as(self.name, self.shape)

    def arrays(self) -> tuple[Array, ...]:
        return self.transposed.arrays()

    def check(self) -> None:
        self.transposed.check()

    def with_data(self, data: Array) -> Self:
        return type(self)(self.transposed.with_data(data))

    def to_csr(self, transpose: bool = False) -> Csr:
        return self.transposed.to_csr(not transpose)

    def to_dense(self) -> Array:
        return self.transposed.to_dense().T

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        return self.transposed.multiply(x, y, not transpose)


class CscCandidate(Candidate):
    storage = Csc

    @classmethod
    def demand(cls, proposed: Self | None, for_vectors: bool) -> Self:
        return cls()
