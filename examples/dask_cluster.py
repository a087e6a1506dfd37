"""Solve a system whose matrix is never on the client: each worker reads and tunes its own rows."""

import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from distributed import Client, LocalCluster
from scipy.sparse.linalg import cg

from tensorsmith.distributed import distribute

SIZE, ROWS = 200_000, 50_000


def write_rows(folder: str, top: int) -> Path:
    offsets = [top - 1, top, top + 1]
    block = sp.diags_array([-1.0, 4.0, -1.0], offsets=offsets, shape=(ROWS, SIZE), format="csr")
    sp.save_npz(path := Path(folder) / f"rows_{top}.npz", block)
    return path


# Worker processes import this file again.
if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster) as client:
        files = [write_rows(folder, top) for top in range(0, SIZE, ROWS)]
        with distribute(files, client, format="csr") as op:
            x, _ = cg(op, np.ones(SIZE))
            print(op, f"solved to {np.abs(op @ x - 1).max():.0e}")
