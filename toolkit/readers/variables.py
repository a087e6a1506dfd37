"""Which variable of a MATLAB file is its matrix, in any version of the format."""

import collections
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tensorsmith.readers.kinds import listed, stem_and_suffix, the_named, the_only

_DEEPEST, _MOST_VARIABLES = 64, 1_000_000
# A longer array of cells or structs is a list of labels or records, and is not searched.
MOST_CELLS = 1000
TEXT = "text"
# An array of numbers has a shape. Anything else but text is None.
Kind = tuple[int, ...] | str | None


def leaves(
    top: Mapping[str, Any], parts_of: Callable[[Any], Iterable[tuple[str, Any]] | None]
) -> dict[str, Any]:
    """What structs and cells hold, by names such as `model.K` and `runs{2}`.

    `parts_of` gives the ends of those names with their values, or None for a leaf.
    """
    found, count = {}, 0
    waiting = collections.deque((name, value, 0) for name, value in top.items())
    while waiting:
        name, value, depth = waiting.popleft()
        if (parts := parts_of(value)) is None:
            found[name] = value
            continue
        inner = [(name + end, part, depth + 1) for end, part in parts]
        waiting += inner
        count += len(inner)
        if depth == _DEEPEST or count > _MOST_VARIABLES:
            raise ValueError(
                f"its cells and structs are nested over {_DEEPEST} deep or hold over "
                f"{_MOST_VARIABLES:,} values, the limits"
            )
    return found


def choose_variable(kinds: Mapping[str, Kind], file_name: str, wanted: str | None) -> str:
    shapes = {name: kind for name, kind in kinds.items() if isinstance(kind, tuple)}
    if wanted is not None:
        return the_named(wanted, list(shapes), "file", ".")
    if "Problem.A" in shapes:
        return "Problem.A"
    # To MATLAB a flag and a vector are matrices too.
    wide = [name for name, shape in shapes.items() if sum(size != 1 for size in shape) > 1]
    filled = [name for name in wide if all(shapes[name])]
    matrices = [name for name in filled if len(shapes[name]) == 2] or filled
    namesake = stem_and_suffix(file_name)[0]
    if namesake in shapes and max(shapes[namesake], default=0) > 1:
        return namesake
    if matrices:
        return the_only(matrices, "file", kinds)
    # The matrix may be in what cannot be read, such as a table.
    if shapes and None in kinds.values():
        raise ValueError(
            f"the file has no matrix that can be read: it holds {listed(kinds)}. For a vector or a "
            "number among them, give name="
        )
    return the_only(list(shapes), "file", kinds)
