"""What a user's type checker makes of our functions. `nox -s mypy` checks it, and nothing runs it.

Under --strict an ignored error that does not occur is an error too.
"""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

import tensorsmith as ts


def usage(a: csr_array[np.float64], x: NDArray[np.float64], store: list[int]) -> None:
    assert_type(ts.convert(a, "csc"), csc_array)
    assert_type(ts.convert(a, "dense"), NDArray[Any])
    ts.convert(a, "csx")  # type: ignore[call-overload]
    ts.to_sparse(x, "dense")  # type: ignore[arg-type]
    ts.tune(a, format="csx")  # type: ignore[arg-type]
    for name in ts.formats():
        ts.convert(a, name)

    assert_type(ts.read("a.mtx"), csr_array | NDArray[Any])
    assert_type(ts.read("a.csv", labels=True), tuple[csr_array, NDArray[Any]])

    assert_type(ts.matmul(a, x), NDArray[Any])
    assert_type(ts.matmul(x, a), NDArray[Any])
    assert_type(ts.matmul(a, a, top=3), csr_array)
    assert_type(ts.matmul(x, x, mask=a), csr_array)
    assert_type(ts.matmul(a, a, format="dense"), NDArray[Any])
    ts.matmul(a, a, format="csx")  # type: ignore[call-overload]

    assert_type(ts.map_tiles(np.sqrt, x, 8, halo=1), NDArray[Any])
    assert_type(ts.map_tiles(np.sqrt, x, 8, out=store), list[int])
    assert_type(ts.map_tiles(np.modf, x, 8, outputs=2), tuple[Any, ...])
