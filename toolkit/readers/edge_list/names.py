"""What the names of an edge list's columns mean."""

import re
from collections.abc import Iterable, Sequence

_NODE = r"(_?(node|vertex|n))?(_?(id|idx|index))?"
_THING = r"(node|vertex|id|user|person|author|actor|gene|protein|item|entity|word|[nv])(_?id)?_?"
_FROM, _TO = (
    "source|src|from|origin|sender",
    "target|tgt|dst|dest|destination|to|receiver|recipient",
)
_NOT_A_NODE = r"(?!time|date|year|port)"
# The first pair that a header has wins, since "u,v,source" is about where each edge was found.
_PAIRS = [
    (f"((node|id)_?)?({_FROM}){_NODE}", f"((node|id)_?)?({_TO}){_NODE}"),
    # An arc runs from its tail to its head.
    (f"tail{_NODE}", f"head{_NODE}"),
    ("(start|init)_?(node|vertex|id)(_?id)?", "(end|term)_?(node|vertex|id)(_?id)?"),
    (f"{_THING}[1a]{_NODE}", f"{_THING}[2b]{_NODE}"),
    ("u", "v"),
    (f"row{_NODE}", f"col(umn)?{_NODE}"),
    ("i", "j"),
    (f"({_FROM})_{_NOT_A_NODE}.+", f"({_TO})_{_NOT_A_NODE}.+"),
]
# Alone, one of these only tells the order of two columns.
SOURCE = "|".join([*(source for source, _ in _PAIRS), "start"])
TARGET = "|".join([*(target for _, target in _PAIRS), "end"])
# The second kind counts only where there is none of the first.
WEIGHTS = r"((edge|link|arc|tie)_?)?(weights?|values?)|w|wt|val", "score|strength|count|rating"
TIME = r"(unix_?)?time(_?(stamp|set))?|ts?|date(_?time)?|year|.*_(at|time|date)"
ASIDE = rf"{TIME}|(edge_?)?(id|key|label|type|kind|name)"
# What pandas and R call the column of row numbers that they write.
ROW_NUMBERS = "unnamed_0|index|"


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def called(pattern: str, names: Iterable[str]) -> list[int]:
    """The places of the `plain` names that fit."""
    return [place for place, name in enumerate(names) if re.fullmatch(pattern, name)]


def named_ids(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of the source and the target, if their names leave no doubt."""
    for source, target in _PAIRS:
        sources, targets = called(source, names), called(target, names)
        if sources and targets:
            # In a knowledge graph's triples it is the head that comes first.
            is_triple = source.startswith("tail") and called("relation.*", names)
            is_sure = len(sources) == len(targets) == 1 and not is_triple
            return (sources[0], targets[0]) if is_sure else None
    return None


def are_known_words(names: Sequence[str]) -> bool:
    """Whether a line of names is a header, and not an edge between two of them."""
    if named_ids(names) or len(called(f"{SOURCE}|{TARGET}", names[:2])) == 2:
        return True
    return bool(called("|".join([*WEIGHTS, TIME]), names[2:]))
