"""The matrix that commands use when they are given none."""

from typing import Any

import numpy as np
import scipy.sparse

SAMPLE_CODE = f"from {__name__} import sample_matrix\na = sample_matrix()"


def sample_matrix(side: int = 120) -> Any:
    """A square mesh with 9 neighbours and 2 unknowns at each node, as finite elements give."""
    line = scipy.sparse.diags_array([1.0] * 3, offsets=[-1, 0, 1], shape=(side, side), format="csr")
    nodes = scipy.sparse.kron(line, line, format="csr")
    matrix = scipy.sparse.kron(nodes, np.ones((2, 2)), format="csr")
    matrix.data = np.random.default_rng(0).random(matrix.nnz)
    return scipy.sparse.csr_array(matrix + matrix.T)
