"""A module that is imported when one of its names is first used."""

from typing import Any

from tensorsmith.kernels.runtime.interrupts import import_late


class LazyModule:
    """Import the module itself under `if TYPE_CHECKING:`, so that its uses are checked."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as doctest and debuggers ask
            raise AttributeError(name)
        value = vars(self)[name] = getattr(import_late(self._module), name)
        return value
