"""The primitives that kernels are written with: on spans, on vectors and on bits.

They are defined with Numba, so a name imported from here only stands for its primitive until a
kernel is compiled. `__init__.pyi` lists them.
"""

import functools
from typing import Any

from tensorsmith.kernels.runtime.deferred import Deferred


@functools.cache
def _loader() -> Any:
    """The lazy loader of the primitives. It is made late, since only a compiler needs it."""
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)[0]


def __getattr__(name: str) -> Deferred:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return Deferred(lambda: _loader()(name))
