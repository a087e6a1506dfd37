"""Keeping our late imports off the program's own files, such as a `resource.py` beside it.

Ours would run that file, or else load the library's module and so hide it. Either would change the
program, so the import fails. Unless it was an optional one, SciPy then takes the call.
"""

import os
import sys
from importlib.machinery import PathFinder
from types import FrameType
from typing import Any

from tensorsmith.kernels.runtime.interrupts import is_uninterrupted

_PREFIX = "tensorsmith.accelerator."


def _is_for_the_accelerator() -> bool:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and not frame.f_globals.get("__name__", "").startswith(_PREFIX):
        frame = frame.f_back
    return frame is not None


class Guard:
    """An import finder that only refuses: a file of the program must not stand in for a library."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if not is_uninterrupted() or path is not None:
            return
        if name in sys.builtin_module_names or sys.flags.safe_path or not sys.path:
            return
        folder = sys.path[0] or os.curdir
        if not os.path.isdir(folder) or folder == os.path.dirname(os.__file__):
            return
        spec = PathFinder.find_spec(name, sys.path[:1])
        # A plain folder of that name comes after every module.
        if spec is None or spec.origin is None:
            return
        # Any other package may be one that we need, installed beside the program.
        is_its_own = name in sys.stdlib_module_names or spec.submodule_search_locations is None
        if is_its_own and _is_for_the_accelerator():
            raise ImportError(f"the program's own {name} hides a library's", name=name)


def guard() -> None:
    """Install the guard for good: removing a finder could make another thread skip the next."""
    if Guard not in sys.meta_path:
        sys.meta_path.insert(0, Guard)
