"""What the records of the solvers are put together from."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorsmith.accelerator.operation import Declined
from tensorsmith.accelerator.sparse.records import described
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers import errors
else:
    catalog = LazyModule("tensorsmith.catalog")
    errors = LazyModule("tensorsmith.solvers.errors")

_FLOATS = frozenset(map(np.dtype, "fdFD"))


def require_floats(dtype: DType) -> DType:
    if dtype not in _FLOATS:
        raise Declined(f"dtype {dtype}")
    return dtype


def require_right_sides(b: Any, size: int) -> Array:
    if type(b) is not np.ndarray or b.ndim not in (1, 2) or b.shape[0] != size or not b.size:
        raise Declined("unusual right sides")
    return b


def solver_forms(algorithm: str, dtype: DType, b: Any = None, **variables: Any) -> Iterator["Form"]:
    """The forms of an algorithm for the right side `b`, or without one for any."""
    lanes = {"lanes": 1} if np.ndim(b) == 1 else {}
    return catalog.forms(algorithm, **{"value": dtype, "index": "int32", **lanes, **variables})


def solves(entries: int, x: Array) -> Cost:
    """The cost of a solve with so many entries."""
    flops, nbytes = 2 * entries * (x.size // len(x)), entries * x.itemsize + 2 * x.nbytes
    return Cost([described(x)], described(x), flops, nbytes)


@contextlib.contextmanager
def declining_doubts() -> Iterator[None]:
    """Decline a system that our solver refuses, so that SciPy answers or warns in its own way."""
    try:
        yield
    except errors.SingularError:
        raise Declined("singular, or nearly so") from None
    except errors.InaccurateError:
        raise Declined("the residual was too large") from None
    except errors.NotFiniteError:
        raise Declined("a value is NaN or infinite") from None
    except errors.NotTriangularError:
        raise Declined("not triangular") from None
