"""The record of a served operation: where it is in SciPy, when it gains, and what serves it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from tensorsmith.core.events import CostOf

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form

Function = TypeVar("Function", bound=Callable[..., Any])

NEVER = math.inf


class Declined(Exception):
    """The call is left to SciPy. The message says why, in the report.

    `then` is given SciPy's result, and gives the call's.
    """

    def __init__(self, reason: str, then: Callable[[Any], Any] | None = None) -> None:
        super().__init__(reason)
        self.then = then


class Gain(NamedTuple):
    """When an operation gains. Its functions take the arguments of the call."""

    # In a unit that suits the operation, such as entries. None for a call with nothing to serve.
    # It runs on every small call, so it must be brief.
    size: Callable[..., int | None]
    # The least size that gains with several threads, and with one. The latter may be a function.
    least: float
    least_alone: float | Callable[..., float]
    # SciPy's time for each unit of the size, or a function for its time in all. A rough figure
    # will do: it only decides whether a call waits for its kernels to compile.
    nanoseconds: float | Callable[..., float]

    def holds_alone(self, size: int, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        least = self.least_alone
        return size >= (least(*arguments, **keywords) if callable(least) else least)

    def scipy_seconds(self, *arguments: Any, **keywords: Any) -> float:
        if callable(self.nanoseconds):
            return 1e-9 * self.nanoseconds(*arguments, **keywords)
        return 1e-9 * self.nanoseconds * (self.size(*arguments, **keywords) or 0)


class Operation(NamedTuple):
    # In the report, where operations of one name share a row.
    name: str
    # Of methods, private routines or public functions, as in "scipy.sparse:csr_array.tocsc".
    places: Sequence[str]
    gain: Gain
    # From the call's arguments: the forms in `catalog` that it may launch.
    kernels: Callable[..., Iterable["Form"]]
    # For the recorder.
    cost: CostOf
    # It takes the arguments of SciPy's function and gives its result, or raises `Declined`. That
    # or a missing kernel may stop it at any point, so what it has changed by then must keep its
    # meaning.
    function: Callable[..., Any]


_operations: list[Operation] = []


def serves(
    name: str,
    places: Sequence[str],
    gain: Gain,
    kernels: Callable[..., Iterable["Form"]],
    cost: CostOf,
) -> Callable[[Function], Function]:
    """Make a function of an adapter stand in for SciPy's."""

    def register(function: Function) -> Function:
        _operations.append(Operation(name, places, gain, kernels, cost, function))
        return function

    return register


def operations_of(adapter: str) -> list[Operation]:
    """The operations of an adapter that has been imported."""
    return [
        each for each in _operations if f"{each.function.__module__}.".startswith(f"{adapter}.")
    ]
