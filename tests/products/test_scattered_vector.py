import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import assert_same, forced_threads, values


@pytest.mark.kernels
@pytest.mark.parametrize("team", [1, 2])
def test_a_result_that_outgrows_the_cache_is_fetched_ahead_and_still_checked(team):
    rng, height, count = np.random.default_rng(0), 300_000, 400_000
    positions = rng.integers(height, size=count), rng.integers(30_000, size=count)
    a = sp.csc_array((values(rng, count, float), np.int32(positions)), shape=(height, 30_000))
    x = values(rng, 30_000, float)
    with forced_threads(team):
        assert_same(ts.matmul(a, x), a @ x)
        a.indices[-1] = 2**31 - 1
        with pytest.raises(ValueError, match="2147483647"):
            ts.matmul(a, x)
