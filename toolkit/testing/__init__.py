"""Hypothesis strategies for tests of array code, and an assertion for products."""

from tensorsmith.core.extras import import_extra

import_extra("hypothesis", "testing", "tensorsmith.testing")

from tensorsmith.testing.closeness import assert_matmul_close
from tensorsmith.testing.geometry import broadcasts, layouts, tilings
from tensorsmith.testing.protos import messages
from tensorsmith.testing.sparse import matmul_operands, sparse_arrays
from tensorsmith.testing.systems import solvable_systems

__all__ = [
    "assert_matmul_close",
    "broadcasts",
    "layouts",
    "matmul_operands",
    "messages",
    "solvable_systems",
    "sparse_arrays",
    "tilings",
]
