import os

import pytest
from hypothesis import HealthCheck, settings

import tensorsmith as ts

pytest.register_assert_rewrite("sparse_calls")

# No deadline: an example may be the first to compile a kernel.
quiet = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", max_examples=60, derandomize=True, **quiet)
settings.register_profile("deep", max_examples=1500, **quiet)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def no_stated_width(monkeypatch):
    """Tables fit COLUMNS, which pytest-xdist's workers set."""
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.fixture
def in_many_pieces(monkeypatch):
    """So that tiny operands take the paths of large ones."""
    monkeypatch.setattr("tensorsmith.kernels.runtime.threads.GRAIN", 16)
    monkeypatch.setattr("tensorsmith.sparse.assembly._ROUND_ENTRIES", 200)
    monkeypatch.setattr("tensorsmith.sparse.regroup._SAMPLED_FROM", 100)
    monkeypatch.setattr("tensorsmith.sparse.regroup._SAMPLE", 30)


@pytest.fixture(autouse=True)
def default_threads():
    yield
    ts.set_num_threads(None)
