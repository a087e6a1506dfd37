"""Every way to give us a dense operand, for trying another library's arrays in each."""

import numpy as np
import scipy.sparse as sp

import tensorsmith as ts
from tensorsmith.testing import assert_matmul_close

DENSE = np.arange(9.0).reshape(3, 3)
SPARSE = sp.csr_array(DENSE)


def _updated(wrap):
    op = ts.tune(SPARSE, format="csr")
    op.update(wrap(2 * SPARSE.data))
    return op.tocsr().toarray()


# Each takes what turns an ndarray into the other library's array.
USES = {
    "sparse @ vector": lambda wrap: ts.matmul(SPARSE, wrap(DENSE[0])),
    "dense @ sparse": lambda wrap: ts.matmul(wrap(DENSE.T), SPARSE),
    "masked": lambda wrap: ts.matmul(wrap(DENSE), wrap(DENSE), mask=SPARSE, format="dense"),
    "our format": lambda wrap: wrap(DENSE[0]) @ ts.convert(SPARSE, "rle"),
    "tuned @ dense": lambda wrap: ts.tune(wrap(DENSE), format="csr") @ wrap(DENSE[0]),
    "dense @ tuned": lambda wrap: wrap(DENSE[0]) @ ts.tune(SPARSE, format="csr"),
    "update": _updated,
    "to_sparse": lambda wrap: ts.to_sparse(wrap(DENSE)).toarray(),
    "transpose": lambda wrap: ts.transpose(wrap(DENSE), (1, 0)),
    "concat": lambda wrap: ts.concat([wrap(DENSE), wrap(DENSE.T)], 1),
    "Tensor": lambda wrap: ts.Tensor(wrap(DENSE), alignment=4).storage,
    "to_tiles": lambda wrap: ts.to_tiles(wrap(DENSE), (2, 2), copy=True).untile(),
    "map_tiles": lambda wrap: ts.map_tiles(lambda tile: wrap(tile + 1), wrap(DENSE), 2),
    "unfold": lambda wrap: ts.unfold(wrap(DENSE[None]), 2),
    "fold": lambda wrap: ts.fold(wrap(DENSE[None]), (1, 3, 1, 3), 1),
    "broadcast_to": lambda wrap: ts.broadcast_to(wrap(DENSE), (2, 3, 3)),
    "codegen": lambda wrap: ts.MultiBroadcastTo((2, 3, 3)).codegen(wrap(DENSE))(wrap(DENSE)),
    "pack": lambda wrap: ts.pack(wrap(DENSE), ts.Layout.of(wrap(DENSE.T))),
    "assert_matmul_close": lambda wrap: np.array(
        assert_matmul_close(wrap(SPARSE @ DENSE), SPARSE, wrap(DENSE)) is None
    ),
}


def check_like_numpy(use, wrap):
    """The same ndarray comes back, and the recorder counts the same."""
    results, costs = [], []
    for each in np.asarray, wrap:
        with ts.profile() as run:
            results.append(USES[use](each))
        infos = run.printer_data.computation_infos[-1].instruction_infos
        costs.append([(info.category, info.flop_count, info.bytes_accessed) for info in infos])
    assert type(results[1]) is np.ndarray and costs[0] == costs[1]
    np.testing.assert_array_equal(*results, strict=True)
