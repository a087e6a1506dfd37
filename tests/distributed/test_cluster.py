"""On a real cluster of two worker processes on this machine."""

import os
import signal
import time
from types import SimpleNamespace
from unittest import mock

import dask.array
import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from scipy import ndimage
from scipy.sparse.linalg import cg, svds

import tensorsmith as ts
from support import assert_same
from tensorsmith import distributed
from tensorsmith.distributed import blocks, placement
from tensorsmith.kernels.runtime import thread_count

# The operand is too large to travel inside a task, and the halves use different columns.
A = sp.diags_array([-1.0, 4.0, -2.0], offsets=[-3, 0, 9], shape=(3000, 2900), format="csr")
X, Y = np.arange(2900.0 * 8).reshape(-1, 8), np.arange(3000.0 * 8).reshape(-1, 8)


@pytest.fixture(scope="module")
def client():
    local = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local, Client(local) as client:
        yield client


def distribute(a, client):
    client.wait_for_workers(2)
    return distributed.distribute(a, client, format="csr")


def source(kind, folder):
    if kind == "dask":
        return dask.array.from_array(A, (1100, 2000), asarray=False)
    if kind == "files":
        for k in range(3):
            sp.save_npz(folder / f"{k}.npz", A[1000 * k : 1000 * k + 1000])
        return sorted(folder.iterdir())
    return A.copy()


def blocks_held(client):
    return {
        address: sorted(key for key in keys if "make_block" in key)
        for address, keys in client.has_what().items()
    }


def check_products(op):
    for x, y in (X, Y), (X[:, 0], Y[:, 0]):
        assert_same(op @ x, A @ x)
        assert_same(op.T @ y, A.T @ y)
    assert_same(Y.T @ op, Y.T @ A)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("kind", ["scipy", "dask", "files"])
def test_blocks_stay_put_survive_a_killed_worker_and_are_freed(kind, client, tmp_path):
    given = source(kind, tmp_path)
    with distribute(given, client) as op:
        held = blocks_held(client)
        check_products(op)
        assert blocks_held(client) == held and (kind == "dask" or all(held.values()))
        if kind == "scipy":
            given.data[...] = 0
        victim = max(held, key=lambda address: len(held[address]))
        psutil.Process(client.run(os.getpid)[victim]).send_signal(signal.SIGKILL)
        check_products(op)
    eventually(lambda: not any(client.has_what().values()))
    with pytest.raises(ValueError, match="closed"):
        op.T @ Y


@pytest.mark.parametrize("kind", ["scipy", "files"])
def test_a_worker_dies_in_the_middle_of_a_product(kind, client, tmp_path):
    def die_in_the_next_product():
        from tensorsmith.tuning.operator import TunedOperator

        TunedOperator.__matmul__ = lambda *_: os._exit(1)

    with distribute(source(kind, tmp_path), client) as op:
        victim = min(client.nthreads())
        client.run(die_in_the_next_product, workers=[victim])
        assert_same(op @ X, A @ X)
        assert victim not in client.nthreads()


def test_solvers(client):
    matrix = sp.csr_array(A[:200, :200].T @ A[:200, :200] + sp.diags_array([900.0] + [90.0] * 199))
    with distribute(matrix, client) as op:
        x, status = cg(op, np.ones(200), rtol=1e-8)
        (largest,) = svds(op, 1, ncv=4, tol=1e-3, rng=0, return_singular_vectors=False)
    assert status == 0 and np.allclose(matrix @ x, 1)
    assert largest == pytest.approx(np.linalg.norm(matrix.toarray(), 2))


def test_complex_and_empty_matrices(client):
    for matrix in A[:9, :20] * (1 + 2j), sp.csr_array((5, 4)), sp.csr_array((0, 4)):
        with distribute(matrix, client) as op:
            y = np.arange(matrix.shape[0]) * 1j
            assert_same(op.rmatvec(y), matrix.conj().T @ y)
            assert_same(op @ np.ones(op.shape[1]), matrix @ np.ones(op.shape[1]))


def test_our_threads_keep_to_the_workers_share(client):
    def threads_in_a_task(addresses):
        from tensorsmith.distributed.blocks import _own_cores

        ts.set_num_threads(8)
        with _own_cores(addresses):
            inside = ts.get_num_threads()
        outside = ts.get_num_threads()
        ts.set_num_threads(None)
        return inside, outside

    assert client.submit(threads_in_a_task, list(client.nthreads())).result() == (1, 8)


def test_a_workers_threads_are_used_although_dask_sets_openmp_to_one(monkeypatch):
    worker = SimpleNamespace(address="tcp://host:1", state=SimpleNamespace(nthreads=3))
    monkeypatch.setattr(blocks, "get_worker", lambda: worker)
    monkeypatch.setattr(thread_count, "usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with blocks._own_cores([worker.address]):
        assert ts.get_num_threads() == 3
    assert ts.get_num_threads() == 1


def test_refusals(client, tmp_path):
    files = source("files", tmp_path)
    sp.save_npz(narrow := tmp_path / "narrow.npz", A[:5, :7])
    (damaged := tmp_path / "damaged.mtx").write_text("no matrix")
    refused = [
        (ValueError, r"narrow\.npz has 7 columns", [*files, narrow]),
        (ValueError, r"damaged\.mtx", [damaged]),
        (FileNotFoundError, "absent", [tmp_path / "absent.npz"]),
        (ValueError, "empty list", []),
        (TypeError, "expected a sparse matrix", np.eye(3)),
        (ValueError, "two dimensions", dask.array.ones(3)),
    ]
    for error, message, a in refused:
        with pytest.raises(error, match=message):
            distribute(a, client)
    with pytest.raises(TypeError, match="Client"):
        distributed.distribute(A, None)
    with (
        distribute(A, client) as op,
        pytest.raises(ValueError, match=r"\(3000, 2900\) and \(3000, 8\)"),
    ):
        op @ Y


def test_a_cluster_without_workers_is_no_hang():
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with (
        empty,
        Client(empty, set_as_default=False) as client,
        mock.patch.object(placement, "_NO_WORKER_SECONDS", 0.1),
        pytest.raises(TimeoutError, match="no worker"),
    ):
        distributed.distribute(A, client)


@pytest.mark.parametrize(("by_address", "direct"), [(True, None), (True, False), (False, False)])
def test_workers_that_only_the_scheduler_can_reach(client, by_address, direct):
    """As behind a forwarded port, where the workers' 127.0.0.1 is not the client's."""
    given = client.scheduler.address if by_address else client.cluster
    with Client(given, direct_to_workers=direct, set_as_default=False) as remote:
        with distribute(A, remote) as op:
            check_products(op)
        assert set(remote.rpc.available) <= {client.scheduler.address}


@pytest.mark.parametrize("merge", ["crop", "gaussian"])
def test_a_model_on_the_cluster(client, merge):
    x = np.random.default_rng(0).random((20, 30))
    options = {"halo": 2, "merge": merge, "outputs": 2, "boundary": "none"}

    def model(tile):
        return tile - tile.max(), tile[None] > 0.5

    lazy = distributed.map_tiles(model, dask.array.from_array(x, 8), 4, **options)
    for pair in zip(
        client.gather(client.compute(lazy)), ts.map_tiles(model, x, 4, **options), strict=True
    ):
        assert_same(*pair)


def test_tiles_on_the_cluster(client):
    x = np.arange(600.0).reshape(20, 30)
    lazy = distributed.map_tiles(
        lambda t: np.roll(t, 1, 0), dask.array.from_array(x, 7), 4, halo=1, boundary="wrap"
    )
    assert_same(client.compute(lazy).result(), np.roll(x, 1, 0))


def test_labels_are_joined_across_workers(client):
    x = np.random.default_rng(0).random((40, 40)) < 0.5
    lazy = distributed.map_tiles(
        ndimage.label, dask.array.from_array(x, 16), 8, halo=1, merge="labels"
    )
    assert_same(client.gather(client.compute(lazy)), ndimage.label(x)[0])
