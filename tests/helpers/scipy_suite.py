"""A pytest plugin for SciPy's own tests: `pytest -p scipy_suite --pyargs scipy.sparse.tests`.

Run it with `tensorsmith run --always -m pytest`. It reports the calls that were served, and fails
if there were none.
"""

from collections import Counter

import pytest

from tensorsmith.accelerator import tally

# The tests that pass without the accelerator and fail with it, each with the reason.
EXPECTED_FAILURES = {
    "::test_downcast_intp": (
        "it expects sum to call a private helper of SciPy's, which our kernel does not need"
    ),
}
_calls = Counter()


def pytest_collection_modifyitems(items):
    for item in items:
        for name, reason in EXPECTED_FAILURES.items():
            if item.nodeid.endswith(name):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def pytest_sessionfinish(session):
    for key, count in tally.totals().calls.items():
        if key.line is None:
            _calls[key.reason == tally.SERVED] += count
    if not _calls[True]:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"tensorsmith served {_calls[True]:,} calls, and left {_calls[False]:,} to SciPy"
    )
