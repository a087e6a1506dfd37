import numpy as np

from tensorsmith.core import memory

FLOAT = np.dtype(float)


def test_scratch_is_aligned_reused_and_never_lent_twice():
    with memory.scratch(1000, FLOAT) as first, memory.scratch(1000, FLOAT) as second:
        assert not np.shares_memory(first, second)
        assert (first.shape, first.ctypes.data % 64, second.ctypes.data % 64) == ((1000,), 0, 0)
    with memory.scratch(10, np.dtype(np.int8)) as again:
        assert np.shares_memory(again, first)


def test_large_scratch_is_not_kept():
    with memory.scratch(2**22 + 1, FLOAT) as large:
        pass
    with memory.scratch(10, FLOAT) as small:
        assert not np.shares_memory(large, small)
