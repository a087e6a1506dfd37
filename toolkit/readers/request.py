"""What the caller of `read` says of a file, and what a reader gives back."""

import reprlib
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, as_tuple, whole_number
from tensorsmith.sparse.formats.csr import Csr


class Labelled(NamedTuple):
    """A graph's matrix, and the id of each row."""

    matrix: Csr
    ids: Array


Content = Csr | Array | Labelled


class Request(NamedTuple):
    name: str | None = None
    columns: tuple[int | str, ...] | None = None
    directed: bool | None = None
    labels: bool = False

    def refuse_name(self, kind: str) -> None:
        if self.name is not None:
            raise ValueError(
                f"name is {reprlib.repr(self.name)}, but {kind} holds one matrix, without a name"
            )

    def refuse_edge_options(self, kind: str) -> None:
        for option in "columns", "directed", "labels":
            if (value := getattr(self, option)) != self._field_defaults[option]:
                raise ValueError(
                    f"{option} is {reprlib.repr(value)}, but this is {kind} and no edge list"
                )


def checked_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} is {reprlib.repr(value)}, expected True or False")
    return bool(value)


def _checked_columns(columns: object) -> tuple[int | str, ...]:
    entries = as_tuple(columns, "columns")
    if len(entries) not in (2, 3):
        raise ValueError(
            f"columns is {reprlib.repr(columns)}, expected the source, the target and perhaps the "
            "weight"
        )
    return tuple(
        each if isinstance(each, str) else whole_number(each, f"one of columns {entries}", 0)
        for each in entries
    )


def checked_request(name: Any, columns: object, directed: object, labels: object) -> Request:
    if not isinstance(name, str | None):
        raise TypeError(f"name is {reprlib.repr(name)}, expected a str")
    return Request(
        name,
        None if columns is None else _checked_columns(columns),
        None if directed is None else checked_flag(directed, "directed"),
        checked_flag(labels, "labels"),
    )
