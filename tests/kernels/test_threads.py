import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import assert_same, cold_cache, forced_threads, run_python
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import WordsOut

COUNT = "import tensorsmith as ts; print(ts.get_num_threads())"


@kernel
def note_visits(task: int, visits: WordsOut, slots: WordsOut, spins: int) -> int:
    chunk, _, slot = my_share(task)
    for _ in range(spins):
        slots[chunk] = slots[chunk] * slots[chunk] + 1
    visits[chunk] += 1
    slots[chunk] = slot
    return 1 << chunk % 8


def visit(team, chunks, spins=0):
    visits, slots = np.zeros((2, chunks), np.int64)
    status = note_visits(threads.job(team, chunks), visits, slots, spins)
    assert visits.tolist() == [1] * chunks
    assert slots.max() < team
    assert status == (1 << min(chunks, 8)) - 1
    return set(slots.tolist())


@pytest.mark.kernels
def test_each_chunk_runs_once_on_a_slot_of_its_team():
    rng = np.random.default_rng(0)
    for team, chunks, spins in rng.integers(1, [9, 40, 2000], (5000, 3)).tolist():
        visit(team, chunks, spins)


def test_sleeping_workers_wake_and_take_part():
    assert any(len(visit(4, 64, 1_000_000)) > 1 for _ in range(20))


@pytest.mark.kernels
def test_eight_python_threads_at_once():
    def work(seed):
        rng = np.random.default_rng(seed)
        dense = rng.integers(3, size=(60, 60)).astype(float)
        a, square = sp.csr_array(dense), dense @ dense
        for _ in range(100):
            assert_same(ts.matmul(a, dense[:, 0]), square[:, 0])
            assert_same(ts.matmul(dense, a), square)
            assert_same(ts.convert(ts.matmul(a, a.tocoo()), "dense"), square)

    with forced_threads(3), ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_fork_while_another_thread_compiles_and_multiplies(tmp_path):
    code = """
        import os, threading, time, numpy as np, scipy.sparse, tensorsmith as ts
        ts.set_num_threads(2)
        a, x, multiply = scipy.sparse.eye_array(100_000, format="csr"), np.ones(100_000), ts.matmul
        def loop():
            while True:
                multiply(a, x)
        threading.Thread(target=loop, daemon=True).start()
        for _ in range(6):
            time.sleep(0.2)
            if os.fork() == 0:
                os._exit(int(multiply(a, x).sum() != 100_000))
            print(os.wait()[1], end="")
    """
    assert run_python(code, **cold_cache(tmp_path)) == "000000"


def test_the_count_follows_the_setting_then_the_environment():
    assert run_python(COUNT, NUMBA_NUM_THREADS=3) == "3"
    ts.set_num_threads(7)
    assert ts.get_num_threads() == threads.team_size(10**9) == 7
    assert threads.team_size(1000) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_the_count_follows_affinity():
    pin = "; import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    expected = f"{len(os.sched_getaffinity(0))}\n1"
    assert run_python(COUNT + pin + COUNT, NUMBA_NUM_THREADS="", OMP_NUM_THREADS="") == expected


@pytest.mark.parametrize(
    ("count", "error"), [(0, ValueError), (10**6, ValueError), (2.0, TypeError), (True, TypeError)]
)
def test_bad_counts(count, error):
    with pytest.raises(error, match=str(count)):
        ts.set_num_threads(count)
