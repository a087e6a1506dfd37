"""The Python functions that one of SciPy's may call, and digests of their source."""

import dis
import functools
import hashlib
import inspect
import itertools
import re
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

_OTHER_PACKAGES = sys.stdlib_module_names | {"numpy", "tensorsmith"}
_DOCSTRING_OR_COMMENT = re.compile(r'^[ \t]*(?:r?""".*?"""|#[^\n]*)', re.DOTALL | re.MULTILINE)


def _package_of(function: Any) -> str:
    """The package that a function was defined in. `__module__` may be a wrapper's copy."""
    module = getattr(function, "__globals__", {}).get("__name__")
    return str(module or getattr(function, "__module__", "")).partition(".")[0]


def is_scipys(function: Any) -> bool:
    return _package_of(function) == "scipy"


@functools.cache
def fingerprint(code: CodeType) -> str | None:
    """A digest of a function's name and source, less docstrings and comments. None without one."""
    try:
        source = _DOCSTRING_OR_COMMENT.sub("", inspect.getsource(code))
    except OSError:
        return None
    lines = [line.rstrip() for line in source.splitlines() if line.strip()]
    return hashlib.sha256("\n".join([code.co_qualname, *lines]).encode()).hexdigest()[:10]


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


@functools.cache
def _names_in(code: CodeType) -> tuple[set[str], set[str]]:
    """All the names that some code mentions, and the attributes that it assigns to."""
    codes = list(_codes_in(code))
    steps = (step for each in codes for step in dis.get_instructions(each))
    assigned = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return {name for each in codes for name in each.co_names}, assigned


def functions_in(member: Any) -> Iterator[FunctionType]:
    """The Python functions that a member of a class or a module is made of, without a setter."""
    if isinstance(member, FunctionType):
        if _package_of(member) not in _OTHER_PACKAGES:
            yield member
    elif isinstance(member, property):
        yield from functions_in(member.fget)
    elif isinstance(member, staticmethod | classmethod):
        yield from functions_in(member.__func__)
    if callable(member) and "__wrapped__" in getattr(member, "__dict__", ()):
        yield from functions_in(member.__dict__["__wrapped__"])


def _definitions(kind: type, name: str) -> list[Any]:
    """Each definition of a name: the class's own first, and then those that it overrides."""
    return [vars(base)[name] for base in kind.__mro__ if name in vars(base)]


class _Mentions:
    """What some functions name. An attribute may be that of any class among them."""

    def __init__(self, owner: Any) -> None:
        self.classes = {owner} if isinstance(owner, type) else set()
        self.globals: list[Any] = []
        self.attributes: set[str] = set()
        self.assigned: set[str] = set()
        self.inherited: set[str] = set()

    def add(self, function: FunctionType) -> None:
        names, assigned = _names_in(function.__code__)
        self.attributes |= names
        self.assigned |= assigned
        if "super" in names:
            self.inherited |= names
        # A function may import a class by itself, from a sibling of its module.
        package = sys.modules.get(function.__globals__["__name__"].rpartition(".")[0])
        own = [function.__globals__.get(name) for name in names]
        siblings = [vars(package).get(name) for name in names] if package else []
        classes = {each for each in (*own, *siblings) if isinstance(each, type)}
        self.globals += filter(callable, own)
        self.classes.update(filter(is_scipys, classes))
        if "__class__" in names or any(map(is_scipys, classes)):
            self.attributes.add("__init__")

    def members(self) -> Iterator[Any]:
        yield from self.globals
        for kind, name in itertools.product(self.classes, self.attributes):
            for member in _definitions(kind, name)[: None if name in self.inherited else 1]:
                yield member
                if name in self.assigned and isinstance(member, property):
                    yield member.fset


def reached_from(owner: Any, function: Any) -> set[FunctionType]:
    """All that a function of a class or a module may call, as far as the names in it tell."""
    mentions, functions = _Mentions(owner), set[FunctionType]()
    unread = set(functions_in(function))
    while unread:
        functions |= unread
        for each in unread:
            mentions.add(each)
        unread = {each for member in mentions.members() for each in functions_in(member)}
        unread -= functions
    return functions
