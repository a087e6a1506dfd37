"""Which columns hold the ids and the weight: as the caller says, or else as the file does."""

import reprlib
from collections.abc import Sequence
from typing import NamedTuple

from tensorsmith.readers.edge_list import names as words
from tensorsmith.readers.edge_list.names import called, named_ids, plain
from tensorsmith.readers.kinds import UnknownKindError, listed

SAY_COLUMNS = (
    "give ts.read columns=(source, target) or (source, target, weight), by name or by position "
    "from 0, or put a header with those words on top"
)


class Columns(NamedTuple):
    source: int = 0
    target: int = 1
    weight: int | None = 2

    @property
    def ids(self) -> tuple[int, int]:
        return self.source, self.target


def _weight_among(names: list[str], ids: Sequence[int], header: list[str]) -> int | None:
    for pattern in words.WEIGHTS:
        weights = [place for place in called(pattern, names) if place not in ids]
        if len(weights) > 1:
            raise ValueError(
                f"several columns could be the weight, {listed(header[k] for k in weights)}: "
                f"{SAY_COLUMNS}"
            )
        if weights:
            return weights[0]
    return None


def _ids_by_order(names: list[str]) -> list[int]:
    """The two columns that are left when those known to be something else are set aside."""
    places = list(range(len(names)))
    if len(places) > 2 and called(words.ROW_NUMBERS, names[:1]):
        del places[0]
    for pattern in "", *words.WEIGHTS, words.ASIDE:
        if len(places) > 2:
            others = called(pattern, names)
            places = [place for place in places if place not in others]
    left = [names[place] for place in places]
    is_reversed = called(words.TARGET, left) == [0] or called(words.SOURCE, left) == [1]
    return places[::-1] if is_reversed else places


def by_header(header: list[str]) -> Columns:
    names = list(map(plain, header))
    ids = named_ids(names) or _ids_by_order(names)
    if len(ids) != 2:
        raise UnknownKindError(
            f"its header, {listed(header)}, does not tell the source and the target: {SAY_COLUMNS}"
        )
    return Columns(ids[0], ids[1], _weight_among(names, ids, header))


def places_named(wanted: str, header: list[str]) -> list[int]:
    exact = [place for place, name in enumerate(header) if name == wanted]
    return exact or [place for place, name in enumerate(header) if plain(name) == plain(wanted)]


def by_request(wanted: tuple[int | str, ...], header: list[str], width: int) -> Columns:
    shown, places = f"columns is {reprlib.repr(wanted)}", []
    for each in wanted:
        if isinstance(each, int):
            if each >= width:
                raise ValueError(f"{shown}, but the file has {width} columns, counted from 0")
            places.append(each)
        elif len(found := places_named(each, header)) == 1:
            places += found
        elif header:
            raise ValueError(
                f"{shown}, but the header has {len(found) or 'no'} columns named "
                f"{reprlib.repr(each)}: it has {listed(header)}"
            )
        else:
            raise ValueError(f"{shown}, but no header has those names: give positions from 0")
    if len(set(places)) < len(places):
        raise ValueError(f"{shown}, which names a column twice")
    return Columns(places[0], places[1], places[2] if len(places) == 3 else None)
