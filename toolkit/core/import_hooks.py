"""Acting when the program imports a module. This runs at start-up, so it imports only built-ins."""

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_callbacks: "dict[str, list[Callable[[], None]]]" = {}
_being_found: "set[tuple[str, int]]" = set()


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in _callbacks.pop(name, ()):
            callback()


class _Finder:
    """It finds nothing itself. Removing it could make another thread's import skip a finder."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _callbacks:
            return None
        # Another hook may ask all the finders in its turn.
        search = name, _thread.get_ident()
        if search in _being_found:
            return None
        _being_found.add(search)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec: Any = next(filter(None, specs), None)
        finally:
            _being_found.discard(search)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader)
        return spec


def after_import(name: str, callback: "Callable[[], None]") -> None:
    """Call back once the module has been imported, which may be now."""
    if sys.modules.get(name) is not None:
        __import__(name)  # another thread may still be at it
        callback()
        return
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    callbacks = _callbacks.setdefault(name, [])
    if callback not in callbacks:
        callbacks.append(callback)
