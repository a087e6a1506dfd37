"""A digest of all the code that goes into a kernel: ours, Numba's and LLVM's."""

import hashlib
import importlib.util
import os
import pkgutil
from collections.abc import Iterator
from types import CodeType
from typing import Any

import llvmlite

_KERNELS = os.path.dirname(os.path.dirname(__file__))


def _sources(folder: str) -> Iterator[bytes]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            with open(entry.path, "rb", buffering=0) as file:
                yield file.read()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)


def _as_text(constant: Any) -> str:
    """A constant as text that is the same in every process, unlike `marshal`'s or a set's order."""
    if isinstance(constant, CodeType):
        inner = [_as_text(each) for each in constant.co_consts]
        return repr((constant.co_code, constant.co_names, constant.co_varnames, inner))
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)


def _bytecode(spec: Any) -> bytes:
    return _as_text(spec.loader.get_code(spec.name)).encode()


def _modules(package: str, folder: str) -> Iterator[bytes]:
    """The bytecode of a package's modules, for an install without sources or in an archive."""
    for module in pkgutil.iter_modules([folder], f"{package}."):
        spec: Any = module.module_finder.find_spec(module.name, None)
        yield _bytecode(spec)
        if module.ispkg:
            yield from _modules(module.name, spec.submodule_search_locations[0])


def _numba_version() -> bytes:
    """The content of Numba's version module, read without importing Numba."""
    package = importlib.util.find_spec("numba")
    if package is None or not package.submodule_search_locations:
        raise ImportError("tensorsmith needs Numba", name="numba")
    finder: Any = pkgutil.get_importer(package.submodule_search_locations[0])
    spec = finder.find_spec("numba._version")
    return (spec.loader.get_source(spec.name) or "").encode() or _bytecode(spec)


def digest_of_code() -> str:
    digest = hashlib.sha256(llvmlite.__version__.encode() + _numba_version())
    has_sources = __file__.endswith(".py") and os.path.isfile(__file__)
    for code in _sources(_KERNELS) if has_sources else _modules("tensorsmith.kernels", _KERNELS):
        digest.update(code)
    return digest.hexdigest()[:16]
