"""Turning the accelerator on and off."""

import contextlib
import functools
import math
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from tensorsmith.accelerator import ADAPTERS, shadowing, tally
from tensorsmith.accelerator.operation import operations_of
from tensorsmith.accelerator.patch import Patch
from tensorsmith.core import events
from tensorsmith.core.import_hooks import after_import
from tensorsmith.kernels.runtime.interrupts import import_late, uninterrupted

if TYPE_CHECKING:
    from tensorsmith.display.table_report import TableReport

# Those that are on. The newest one's options hold.
_running: list["Accelerator"] = []
# By the package of SciPy's that they are on.
_patches: dict[str, list[Patch]] = {}
_warned_of: set[str] = set()
_lock = threading.RLock()


def _warn_of(unknown: list[str]) -> None:
    if _warned_of.issuperset(unknown):
        return
    _warned_of.update(unknown)
    message = (
        f"tensorsmith leaves these to SciPy {sys.modules['scipy'].__version__}, where they are "
        f"not as it expects: {', '.join(unknown)}"
    )
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals["__name__"].startswith("tensorsmith"):
        level, frame = level + 1, frame.f_back
    with contextlib.suppress(RuntimeWarning):  # warnings may be errors, and the program is sound
        warnings.warn(message, RuntimeWarning, level)


def _make_patches(package: str) -> list[str]:
    """Make a package's patches, and return the places that hold no function of SciPy's."""
    patches, unknown = [], []
    for operation in operations_of(ADAPTERS[package]):
        for place in operation.places:
            try:
                patches.append(Patch(operation, place))
            except LookupError as error:
                unknown.append(str(error))
    _patches[package] = patches
    return unknown


def _adapt(package: str) -> None:
    """Patch a package that has been imported, if an accelerator is on."""
    if not _running:
        return
    try:
        # Ahead of the lock, which a thread that is importing the package may be waiting for.
        import_late(ADAPTERS[package])
        with uninterrupted(), _lock:
            unknown = _make_patches(package) if _running and package not in _patches else []
            _set_patches()
    except (ImportError, MemoryError, OSError) as error:  # the program's import must not fail
        unknown = [f"{package} ({error})"]
    _warn_of(unknown)


_ADAPT = {package: functools.partial(_adapt, package) for package in ADAPTERS}


def _set_patches() -> None:
    events.accelerated_until = math.inf if _running else time.perf_counter_ns()
    for patches in _patches.values():
        for patch in patches:
            if _running:
                patch.put_on(_running[-1]._mode)
            else:
                patch.take_off()
    if not _running:
        _patches.clear()


def stand_ins() -> list[tuple[Callable[..., Any], Callable[..., Any]]]:
    """Each function of SciPy's that is served now, and ours."""
    with _lock:
        return [(each.original, each.ours) for patches in _patches.values() for each in patches]


class Accelerator:
    """What `accelerate` returns. Its report covers all threads, from its start to its stop."""

    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._at_start = self._at_stop = tally.Totals(Counter(), Counter())

    def _start(self) -> None:
        with uninterrupted():
            shadowing.guard()
            with _lock:
                self._at_start = tally.totals()
                _running.append(self)
                _set_patches()
            for package, adapt in _ADAPT.items():
                after_import(package, adapt)

    def stop(self) -> None:
        """Give SciPy its own functions back, unless another accelerator is still on."""
        with uninterrupted(), _lock:
            if self in _running:
                self._at_stop = tally.totals()
                _running.remove(self)
                _set_patches()

    def report(self) -> "TableReport":
        """For each operation: calls and time on our kernels, and those left to SciPy, and why."""
        from tensorsmith.accelerator.report import report_of

        totals = tally.totals() if self in _running else self._at_stop
        return report_of(totals.since(self._at_start))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<tensorsmith accelerator, {'on' if self in _running else 'stopped'}>"


def accelerate(*, wait: bool = False, always: bool = False) -> Accelerator:
    """Run the large operations of `scipy.sparse` and `scipy.ndimage` on our kernels, from now on.

    A call goes to SciPy while it is too small to gain, or its kernel is still compiling. With
    `wait` it waits for the compiler, so that each run gives the same bits. `always` also serves
    small calls, for tests. The result has `stop()` and `report()`, and works in a `with`.

    >>> import scipy.sparse
    >>> with accelerate(always=True) as on:
    ...     scipy.sparse.eye_array(3, format="csr") @ [1.0, 2.0, 3.0]
    array([1., 2., 3.])
    >>> [row[:2] for row in on.report().rows if row[0] == "sparse @ vector"]
    [['sparse @ vector', '1']]
    """
    for name, option in ("wait", wait), ("always", always):
        if option not in (True, False):
            raise TypeError(f"{name} is {option!r}, expected True or False")
    accelerator = Accelerator("always" if always else "wait" if wait else "on")
    accelerator._start()
    return accelerator
