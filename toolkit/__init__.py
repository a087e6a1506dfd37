"""Makes SciPy programs faster, unchanged, and shows why."""

# Under TENSORSMITH this runs before the program's own folder is on the path. A module of the
# standard library that it imported would hide the program's own file of that name.
import os

from tensorsmith.core import import_hooks

__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    """Each name of `__init__.pyi` loads on first use, so a script pays only for what it calls."""
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tensorsmith.core import public_names

    value = globals()[name] = public_names.load(name)
    return value


def __dir__() -> list[str]:
    from tensorsmith.core import public_names

    return list(public_names.load("__all__"))


def load_ipython_extension(shell: object) -> None:
    """`%load_ext tensorsmith` turns the accelerator on, and `%tensorsmith` gives its report."""
    from tensorsmith.accelerator import ipython

    ipython.load(shell)


def unload_ipython_extension(shell: object) -> None:
    from tensorsmith.accelerator import ipython

    ipython.unload(shell)


def _join_threadpoolctl() -> None:
    from tensorsmith.kernels.runtime import pool_limits  # noqa: F401


import_hooks.after_import("threadpoolctl", _join_threadpoolctl)
if os.environ.get("TENSORSMITH"):
    from tensorsmith.accelerator import startup

    startup.follow_variable()
