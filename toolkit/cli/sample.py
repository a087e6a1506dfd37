"""The matrix that commands use when they are given none."""

from typing import Any

# A square mesh with 9 neighbours and 2 unknowns at each node, as finite elements give. It is text,
# since the verdict prints it.
_CODE = """\
import scipy.sparse as sp
line = sp.diags_array([1.0, 1, 1], offsets=[-1, 0, 1], shape=({side}, {side}), format="csr")
a = sp.kron(sp.kron(line, line, "csr"), np.ones((2, 2)), "csr")
a.data = np.random.default_rng(0).random(a.nnz)
a = a + a.T"""
_SIDE = 120
SAMPLE_CODE = _CODE.format(side=_SIDE)


def sample_matrix(side: int = _SIDE) -> Any:
    names: dict[str, Any] = {}
    exec(f"import numpy as np\n{_CODE.format(side=side)}", names)
    return names["a"]
