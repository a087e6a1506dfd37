"""Whether SciPy is as we know it. A later one may keep a signature and change its meaning.

Under a release that was not tested, a function is served only after two checks. Its Python source,
and that of all it may call, must be as in a tested release. And since compiled code cannot be read,
its first large call runs both ways and must come out alike.
"""

import copy
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorsmith.accelerator.fingerprints import fingerprint, is_scipys, reached_from
from tensorsmith.kernels.runtime.interrupts import import_late

CHANGED = "it may have changed in this SciPy"
COMPARED = "compared with ours, since this SciPy is untested"
# The tested releases on its first line, and then the fingerprints of their functions.
# `tools/fingerprint_scipy.py` writes it.
TESTED = os.path.join(os.path.dirname(__file__), "tested_scipy.txt")


@functools.cache
def _tested() -> tuple[list[str], str]:
    with open(TESTED, encoding="ascii") as file:
        return file.readline().split(), file.read()


def is_tested() -> bool:
    return sys.modules["scipy"].__version__ in _tested()[0]


def is_unchanged(owner: Any, function: Any) -> bool:
    known = set(_tested()[1].split())
    return all(fingerprint(each.__code__) in known for each in reached_from(owner, function))


def on_copies(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, run on copies of its arguments. It gives its result and those copies."""

    @functools.wraps(function)
    def trial(*arguments: Any, **keywords: Any) -> Any:
        values = (*arguments, *keywords.values())
        arrays = [*values, *(each for value in values for each in _state(value).values())]
        nbytes = sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))
        # The copies, and a result of their size.
        import_late("tensorsmith.core.memory").require(3 * nbytes, "comparing with SciPy")
        copies, named_copies = copy.deepcopy((arguments, keywords))
        return function(*copies, **named_copies), copies, named_copies

    return trial


def _state(value: Any) -> dict[str, Any]:
    is_data = is_scipys(type(value)) and not callable(value)
    return getattr(value, "__dict__", {}) if is_data else {}


def are_alike(ours: Any, theirs: Any) -> bool:
    """Equal in all but rounding."""
    if hasattr(type(ours), "is_like"):  # it stands in for a compiled class
        return bool(ours.is_like(theirs))
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, tuple | list):
        return len(ours) == len(theirs) and all(map(are_alike, ours, theirs))
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(are_alike(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, np.ndarray | np.generic):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return False
        if ours.dtype.hasobject:
            return all(map(are_alike, ours.flat, theirs.flat))
        if ours.dtype.kind not in "fc":
            return bool(np.array_equal(ours, theirs))
        with np.errstate(all="ignore"):
            largest = np.abs(np.asarray(theirs)[np.isfinite(theirs)]).max(initial=0)
            tolerance = np.sqrt(np.finfo(ours.dtype.name).eps) * largest
            return bool(np.allclose(ours, theirs, 0, tolerance, equal_nan=True))
    if _state(ours):
        return are_alike(_state(ours), _state(theirs))
    return ours is theirs or bool(ours == theirs)
