import itertools
import tracemalloc

import numpy as np
import pytest

from tensorsmith.core import timing


class FakeWork:
    """A call that moves a fake clock on, by a second the first time, as compiling would."""

    def __init__(self, monkeypatch, seconds):
        self.now, self.calls, self.seconds = 0.0, 0, seconds
        monkeypatch.setattr(timing.time, "perf_counter", lambda: self.now)

    def __call__(self):
        self.now += self.seconds if self.calls else 1
        self.calls += 1


@pytest.mark.parametrize(("warmups", "calls"), [(0, 5), (1, 5), (3, 7)])
def test_compiling_is_never_timed(monkeypatch, warmups, calls):
    work = FakeWork(monkeypatch, 0.01)
    assert list(itertools.islice(timing.sample_seconds(work, warmups), 4)) == pytest.approx(
        [0.01] * 4
    )
    assert work.calls == calls


def test_short_calls_are_timed_in_batches(monkeypatch):
    work = FakeWork(monkeypatch, 1e-6)
    assert next(timing.sample_seconds(work)) == pytest.approx(1e-6)
    assert work.calls > 500


def test_memory_use_sees_a_workspace_that_is_gone_by_the_end():
    use = timing.memory_use(lambda: np.ones(10**6)[:1000].copy())
    assert use.peak - use.before == pytest.approx(8e6, rel=0.01)
    assert use.after - use.before == pytest.approx(8e3, rel=0.2)
    assert not tracemalloc.is_tracing()
