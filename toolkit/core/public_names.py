"""The names of the top-level package, which its `__init__.pyi` lists."""

import sys
from typing import Any

import lazy_loader

from tensorsmith.kernels.runtime.interrupts import uninterrupted

_load, _, _names = lazy_loader.attach_stub("tensorsmith", sys.modules["tensorsmith"].__file__)


def load(name: str) -> Any:
    if name == "__all__":
        return _names
    with uninterrupted():
        return _load(name)
