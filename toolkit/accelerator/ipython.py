"""The IPython extension."""

from collections.abc import Iterable
from typing import Any

from tensorsmith.accelerator.switch import Accelerator, accelerate, stand_ins

_loaded: dict[Any, Accelerator] = {}


def _rebind(shell: Any, pairs: Iterable[tuple[object, object]]) -> None:
    """A name from an earlier `from scipy.sparse.linalg import cg` would keep SciPy's function."""
    replacements = {id(old): new for old, new in pairs}
    for name, value in list(shell.user_ns.items()):
        if id(value) in replacements:
            shell.user_ns[name] = replacements[id(value)]


def load(shell: Any) -> None:
    unload(shell)
    accelerator = _loaded[shell] = accelerate()
    _rebind(shell, stand_ins())

    def tensorsmith(line: str) -> object:
        """Show what the accelerator has served, and what it has left to SciPy."""
        return accelerator.report()

    shell.register_magic_function(tensorsmith)


def unload(shell: Any) -> None:
    if shell in _loaded:
        pairs = stand_ins()
        _loaded.pop(shell).stop()
        if not stand_ins():
            _rebind(shell, [(ours, scipys) for scipys, ours in pairs])
