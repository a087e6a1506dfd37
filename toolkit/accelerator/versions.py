"""Whether SciPy is as we know it. A later one may keep a signature and change its meaning.

Under a release that was not tested, a function is served only after two checks. Its Python source,
and that of all it may call, must be as in a tested release. And since compiled code cannot be read,
its first large call runs both ways and must come out alike.
"""

import copy
import functools
import hashlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from tensorsmith.kernels.runtime.interrupts import import_late

CHANGED = "it may have changed in this SciPy"
COMPARED = "compared with ours, since this SciPy is untested"
# The tested releases on its first line, and then the fingerprints of their functions.
# `tools/fingerprint_scipy.py` writes it.
TESTED = os.path.join(os.path.dirname(__file__), "tested_scipy.txt")

_OTHER_PACKAGES = sys.stdlib_module_names | {"numpy", "tensorsmith"}
_DOCSTRING_OR_COMMENT = re.compile(r'^[ \t]*(?:r?""".*?"""|#[^\n]*)', re.DOTALL | re.MULTILINE)


@functools.cache
def _tested() -> tuple[list[str], str]:
    with open(TESTED, encoding="ascii") as file:
        return file.readline().split(), file.read()


def is_tested() -> bool:
    return sys.modules["scipy"].__version__ in _tested()[0]


def _package_of(function: Any) -> str:
    """Where it was defined. Unlike `__module__`, a wrapper does not copy that."""
    module = getattr(function, "__globals__", {}).get("__name__")
    return str(module or getattr(function, "__module__", "")).partition(".")[0]


def is_scipys(function: Any) -> bool:
    return _package_of(function) == "scipy"


@functools.cache
def fingerprint(code: CodeType) -> str | None:
    """Of a function's name and source, without docstrings and comments. None without a source."""
    try:
        source = _DOCSTRING_OR_COMMENT.sub("", inspect.getsource(code))
    except OSError:
        return None
    lines = [line.rstrip() for line in source.splitlines() if line.strip()]
    return hashlib.sha256("\n".join([code.co_qualname, *lines]).encode()).hexdigest()[:10]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def functions_in(member: Any) -> Iterator[FunctionType]:
    """The Python functions that a member of a class or a module is made of."""
    if isinstance(member, FunctionType):
        if _package_of(member) not in _OTHER_PACKAGES:
            yield member
    elif isinstance(member, property):
        yield from functions_in(member.fget)
        yield from functions_in(member.fset)
    elif isinstance(member, staticmethod | classmethod):
        yield from functions_in(member.__func__)
    if callable(member) and "__wrapped__" in getattr(member, "__dict__", ()):
        yield from functions_in(member.__dict__["__wrapped__"])


def reached_from(owner: Any, function: Any) -> set[FunctionType]:
    """All that a function of a class or a module may call, as far as the names in it tell."""
    classes = set(owner.__mro__) if isinstance(owner, type) else set()
    functions, attributes = set(functions_in(function)), {function.__name__}
    unread = list(functions)
    while unread:
        members = []
        for each in unread:
            # A function may import what it needs by itself, from a sibling of its module.
            package = sys.modules.get(each.__globals__["__name__"].rpartition(".")[0])
            for name in _names_in(each.__code__):
                attributes.add("__init__" if name == "__class__" else name)
                members.append(each.__globals__.get(name))
                if package is not None and isinstance(vars(package).get(name), type):
                    members.append(vars(package)[name])
        for member in members:
            if isinstance(member, type) and is_scipys(member):
                classes.update(member.__mro__)
                attributes.add("__init__")
        members += [vars(kind).get(name) for kind in classes for name in attributes]
        unread = list({found for member in members for found in functions_in(member)} - functions)
        functions.update(unread)
    return functions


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
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, tuple | list):
        return len(ours) == len(theirs) and all(map(are_alike, ours, theirs))
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(are_alike(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, np.ndarray | np.generic):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return False
        if ours.dtype.kind not in "fc":
            return bool(np.array_equal(ours, theirs))
        with np.errstate(all="ignore"):
            largest = np.abs(np.asarray(theirs)[np.isfinite(theirs)]).max(initial=0)
            tolerance = np.sqrt(np.finfo(ours.dtype.name).eps) * largest
            return bool(np.allclose(ours, theirs, 0, tolerance, equal_nan=True))
    if _state(ours):
        return are_alike(_state(ours), _state(theirs))
    return ours is theirs or bool(ours == theirs)
