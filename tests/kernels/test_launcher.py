import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import generators
from tensorsmith.kernels.dense.bandwidth import STEP, sum_words
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Handles,
    Items,
    Region,
    Values,
    ValuesOut,
)
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED
from tensorsmith.kernels.simd import load, store

pytestmark = pytest.mark.kernels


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
        (np.ones(4, np.int64), np.ones(4), TypeError),
        (np.ones(4, ">f8"), np.ones(4), TypeError),
        (np.ones(4, "f2"), np.ones(4, "f2"), TypeError),
        (np.ones(4, object), np.ones(4, object), TypeError),
        ([1.0] * 4, np.ones(4), TypeError),
        (np.ones(4), np.frombuffer(bytes(32)), ValueError),
    ],
)
def test_arrays_that_a_kernel_would_misread_are_refused(source, target, error):
    copy_four(
        threads.ALONE, np.ones(4), 0, np.ones(4), 0
    )  # so that machine code sees the call first
    with pytest.raises(error, match="a kernel"):
        copy_four(threads.ALONE, source, 0, target, 0)


@kernel
def count_bytes(region: Region, handles: Handles) -> int:
    return region.size + handles.size


@pytest.mark.parametrize(
    ("region", "handles"), [(np.ones(2, object), ()), (np.zeros(2, "i4,O"), ()), (np.ones(2), [])]
)
def test_no_kernel_moves_python_objects_or_reads_a_list(region, handles):
    assert count_bytes(np.ones(2), (1, 2, 3)) == 19
    with pytest.raises(TypeError, match="a kernel"):
        count_bytes(region, handles)


@kernel
def combine(source: Items, whole: int, real: float, flag: bool, constant: Constant) -> int:
    return source.size + whole + int(real) + 1000 * flag + 10_000 * constant


def test_each_call_finds_its_own_form_among_many(tmp_path):
    mapped = np.memmap(tmp_path / "file", "u2", "w+", shape=(2, 3))
    sources = [np.ones((2, 3), dtype) for dtype in ("u1", "f2", ">i4", "M8[s]", "c16")]
    for _ in range(3):
        for source, constant in itertools.product([*sources, mapped], range(3)):
            assert combine(source, np.int8(-1), 20.5, True, constant) == 1025 + 10_000 * constant


def test_bad_scalars_and_counts_of_arguments_are_refused():
    source = np.ones(0, "u1")
    assert combine(source, 0, -1.0, False, 0) == -1
    for arguments, error in [
        ((2**63, 0.0, False, 0), OverflowError),
        ((0.5, 0.0, False, 0), TypeError),
        ((0, "1", False, 0), TypeError),
        ((0, 0.0, np.ones(2), 0), ValueError),
        ((0, 0.0, False), TypeError),
    ]:
        with pytest.raises(error):
            combine(source, *arguments)


@kernel
def allocating(size: int) -> int:
    return len(str(size))


def test_a_kernel_that_needs_numbas_runtime_is_refused_before_it_is_linked():
    with pytest.raises(Exception, match=r"NRT|only Numba has"):
        allocating(1)


@pytest.mark.skipif(not BOUNDS_CHECKED, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("chunks", [1, 4])
@pytest.mark.parametrize(("start", "place"), [(2, 0), (-1, 0), (0, 2)])
def test_vector_loads_and_stores_check_their_bounds(chunks, start, place):
    source, target = np.ones(9)[2:7], np.zeros(9)[2:7]
    assert copy_four(threads.job(2, chunks), source, 1, target, 1) == 0
    with pytest.raises(IndexError):
        copy_four(threads.job(2, chunks), source, start, target, place)


@given(generators, st.integers(1, 5), st.integers(0, 4))
def test_the_bandwidth_probe_reads_every_word(rng, chunks, steps):
    words, totals = rng.integers(1000, size=(chunks, steps * STEP)), np.empty(chunks, np.int64)
    sum_words(threads.job(2, chunks), words, totals)
    assert totals.tolist() == words.sum(axis=1).tolist()
