import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import generators
from tensorsmith.kernels import threads
from tensorsmith.kernels.compiler import BOUNDS_CHECKED, kernel
from tensorsmith.kernels.dense.bandwidth import STEP, sum_words
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Values, ValuesOut
from tensorsmith.kernels.vector import load, store

pytestmark = pytest.mark.kernels
FLOAT = np.dtype(float)


@kernel
def copy_four(task: int, source: Values, start: int, target: ValuesOut, place: int) -> int:
    my_share(task)
    store(target, place, load(source, start, 4))
    return 0


@pytest.mark.parametrize(
    ("source", "target", "error"),
    [
        (np.ones(8)[::2], np.ones(4), ValueError),
        (np.ones(8, np.float32), np.ones(4), TypeError),
        ([1.0] * 4, np.ones(4), TypeError),
        (np.ones(4), np.frombuffer(bytes(32)), ValueError),
    ],
)
def test_arrays_that_a_kernel_would_misread_are_refused(source, target, error):
    with pytest.raises(error):
        copy_four[FLOAT](threads.ALONE, source, 0, target, 0)


@pytest.mark.skipif(not BOUNDS_CHECKED, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("chunks", [1, 4])
@pytest.mark.parametrize(("start", "place"), [(2, 0), (-1, 0), (0, 2)])
def test_vector_loads_and_stores_check_their_bounds(chunks, start, place):
    source, target = np.ones(9)[2:7], np.zeros(9)[2:7]
    assert copy_four[FLOAT](threads.job(2, chunks), source, 1, target, 1) == 0
    with pytest.raises(IndexError):
        copy_four[FLOAT](threads.job(2, chunks), source, start, target, place)


@given(generators, st.integers(1, 5), st.integers(0, 4))
def test_the_bandwidth_probe_reads_every_word(rng, chunks, steps):
    words, totals = rng.integers(1000, size=(chunks, steps * STEP)), np.empty(chunks, np.int64)
    sum_words[()](threads.job(2, chunks), words, totals)
    assert totals.tolist() == words.sum(axis=1).tolist()
