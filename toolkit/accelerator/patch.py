"""One of SciPy's functions with ours in front of it: which of the two takes a call."""

import contextlib
import functools
import pkgutil
import sys
import time
from collections.abc import Callable
from types import MethodType
from typing import Any

from tensorsmith.accelerator import dispatch, tally, versions
from tensorsmith.accelerator.fingerprints import is_scipys
from tensorsmith.accelerator.operation import NEVER, Operation

_ABSENT = object()
# Timing a small call would slow it by a tenth, so one stands for this many. A prime, since
# programs repeat their calls in cycles.
_SAMPLE = 61
# An attempt that came to nothing must stay a small share of the time until the next.
_PAUSE_FACTOR, _LONGEST_PAUSE_SECONDS = 100, 0.25
_LONG_SECONDS = 1


class _Public:
    """A function that pickles as its place in SciPy, whatever is there now or when it is loaded."""

    def __init__(self, function: Callable[..., Any], place: str) -> None:
        scipys = function.__wrapped__  # type: ignore[attr-defined]
        functools.update_wrapper(self, scipys)
        self._function, self._scipys, self._place = function, scipys, place

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self._function, instance)

    def __eq__(self, other: object) -> bool:
        """Equal to SciPy's function, so that a table which has that as a key finds ours too."""
        return other is self or other is self._scipys

    def __hash__(self) -> int:
        return hash(self._scipys)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self._place,)

    def __repr__(self) -> str:
        return f"<{self._place} under tensorsmith>"


class Patch:
    def __init__(self, operation: Operation, place: str) -> None:
        """Raises LookupError unless the place holds a function of SciPy's own."""
        module, _, path = place.partition(":")
        kind, _, self.name = path.rpartition(".")
        # The second is what the sampler calls its time in SciPy.
        self.operation, self.place_name = operation, f"{module}.{path}"
        try:
            self.owner: Any = getattr(sys.modules[module], kind) if kind else sys.modules[module]
            self.original: Callable[..., Any] = getattr(self.owner, self.name)
        except (AttributeError, KeyError):
            raise LookupError(path) from None
        if not is_scipys(self.original):
            raise LookupError(path)
        self._own = vars(self.owner).get(self.name, _ABSENT)
        self._mode: str | None = None
        self._least = NEVER
        self._small = tally.row_of(tally.Key(operation.name, tally.SMALL))
        self._needs_trial = not versions.is_tested()
        # Until this time, large calls go to SciPy for this reason.
        self._paused_until, self._reason = 0.0, ""
        self.ours = functools.wraps(self.original)(self._wrapper())
        if not self.name.startswith("_") or self.name.endswith("__"):
            self.ours = _Public(self.ours, place)  # type: ignore[assignment]

    def put_on(self, mode: str) -> None:
        """`mode` is a value of TENSORSMITH."""
        self._mode, self._least = mode, 0 if mode == "always" else self.operation.gain.least
        if self._reason != versions.CHANGED:
            self._paused_until = 0.0
        if vars(self.owner).get(self.name, _ABSENT) is self._own:
            setattr(self.owner, self.name, self.ours)

    def take_off(self) -> None:
        """Whoever still holds our function, or has wrapped it since, gets SciPy's through it."""
        self._mode, self._least, self._small = None, NEVER, tally.Row()
        if vars(self.owner).get(self.name) is not self.ours:
            return
        if self._own is _ABSENT:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, self._own)

    def _wrapper(self) -> Callable[..., Any]:
        original, size_of = self.original, self.operation.gain.size

        def general(*arguments: Any, **keywords: Any) -> Any:
            try:
                size = size_of(*arguments, **keywords)
            except dispatch.UNSUITED:  # SciPy will say what is wrong
                size = None
            if size is not None:
                if size >= self._least:
                    return self._large(size, arguments, keywords)
                counters = self._small.counters
                counters[0] += 1
                if counters[0] % _SAMPLE == 1:
                    return self._sample(arguments, keywords)
            return original(*arguments, **keywords)

        def binary(first: Any, second: Any) -> Any:
            """The same without packed arguments, for a product that may take two microseconds."""
            try:
                size = size_of(first, second)
            except dispatch.UNSUITED:
                size = None
            if size is not None:
                if size >= self._least:
                    return self._large(size, (first, second), {})
                counters = self._small.counters
                counters[0] += 1
                if counters[0] % _SAMPLE == 1:
                    return self._sample((first, second), {})
            return original(first, second)

        return binary if self.name.startswith("_") and _takes_two(original) else general

    def _sample(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self._mode is None:
            return self.original(*arguments, **keywords)
        weight, start = _SAMPLE if self._small.counters[0] > 1 else 1, tally.clock()
        try:
            return self.original(*arguments, **keywords)
        finally:
            tally.count(self.operation.name, tally.SMALL, start, 0, weight)

    def _large(self, size: int, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if tally.tracks_lines:
            tally.count_if_repeated(self.operation.name, arguments, keywords)
        start, mode = tally.clock(), self._mode
        if mode is None:  # another thread has just stopped it
            return self.original(*arguments, **keywords)
        if self._paused_until and self._is_paused_for(arguments, keywords):
            return self._leave(self._reason, arguments, keywords)
        if self._needs_trial:
            return self._trial(size, mode, arguments, keywords)
        result, reason = dispatch.attempt(self.operation, size, mode, arguments, keywords)
        if reason == tally.SERVED:
            tally.count(self.operation.name, reason, start)
            return result
        self._pause_if_wasted(reason, start)
        then, scipys = result, self._leave(reason, arguments, keywords)
        return then(scipys) if then else scipys

    def _is_paused_for(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        if time.monotonic() >= self._paused_until:
            return False
        # A long call may wait for the kernel that a short one has just found missing.
        if self._reason == tally.COMPILING:
            with contextlib.suppress(*dispatch.UNSUITED):
                return self.operation.gain.scipy_seconds(*arguments, **keywords) < _LONG_SECONDS
        return True

    def _pause(self, reason: str, seconds: float) -> None:
        self._reason, self._paused_until = reason, time.monotonic() + seconds

    def _pause_if_wasted(self, reason: str, start: float) -> None:
        """Stop trying for a while if a kernel is missing, since the next call would miss it too."""
        if reason == tally.COMPILING or reason.startswith(dispatch.UNAVAILABLE):
            wasted = tally.clock() - start
            self._pause(reason, min(_PAUSE_FACTOR * wasted, _LONGEST_PAUSE_SECONDS))

    def _trial(
        self, size: int, mode: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """Run a call both ways. An untested SciPy gets this until the two have agreed once."""
        start = tally.clock()
        if not versions.is_unchanged(self.owner, self.original):
            self._pause(versions.CHANGED, NEVER)
            return self._leave(versions.CHANGED, arguments, keywords)
        operation = self.operation._replace(function=versions.on_copies(self.operation.function))
        ours, reason = dispatch.attempt(operation, size, mode, arguments, keywords)
        if reason != tally.SERVED:
            self._pause_if_wasted(reason, start)
            return self._leave(reason, arguments, keywords)
        result = self._leave(versions.COMPARED, arguments, keywords)
        if versions.are_alike(ours, (result, arguments, keywords)):
            self._needs_trial = False
        else:
            self._pause(versions.CHANGED, NEVER)
        return result

    def _leave(self, reason: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        start = tally.clock()
        try:
            return self.original(*arguments, **keywords)
        finally:
            tally.count(self.operation.name, reason, start)


def _takes_two(function: Any) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and code.co_varnames[: code.co_argcount] == ("self", "other")
