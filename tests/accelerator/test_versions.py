"""Under a SciPy that was not tested, only what is shown to be unchanged is served."""

import inspect
import textwrap
import warnings

import numpy as np
import pytest
import scipy
import scipy.sparse as sp

import tensorsmith as ts
from sparse_calls import CALLS, Case, assert_same, outcome
from tensorsmith.accelerator import versions

pytestmark = pytest.mark.skipif(not versions.is_tested(), reason="this SciPy is itself untested")


@pytest.fixture(autouse=True)
def later_scipy(monkeypatch):
    ts.accelerate().stop()  # the adapter reads the real version when it is imported
    monkeypatch.setattr(scipy, "__version__", "9.0.0.dev0")


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Give a method of SciPy's another first statement, as a later release might."""

    def with_statement(kind, name, statement):
        own = vars(kind)[name]
        head, _, body = textwrap.dedent(inspect.getsource(own)).partition("):\n")
        source = f"class {kind.__name__}:\n" + textwrap.indent(
            f"{head}):\n    {statement}\n{body}", "    "
        )
        (path := tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
        names = {}
        exec(compile(source, path, "exec"), own.__globals__, names)
        monkeypatch.setattr(kind, name, vars(names[kind.__name__])[name])

    return with_statement


def three_times(call):
    """For each operation: the calls served, and why others were not."""
    with ts.accelerate(always=True) as on:
        results = [call() for _ in range(3)]
    return results, {row[0]: (int(row[1]), row[5]) for row in on.report().rows}


A = sp.random_array((40, 40), density=0.2, format="csr", rng=0)


def test_all_that_is_unchanged_is_served_after_one_comparison():
    with ts.accelerate(always=True) as on:
        found = [outcome(call, Case(seed, "f8", "i4")) for call in CALLS for seed in range(12)]
    assert_same(
        found, [outcome(call, Case(seed, "f8", "i4")) for call in CALLS for seed in range(12)]
    )
    rows = on.report().rows
    assert [row for row in rows if versions.CHANGED in row[5]] == []
    assert sum(row[1] != "0" and versions.COMPARED in row[5] for row in rows) > 20


def test_a_warning_that_has_moved_into_a_served_method_is_kept(edit):
    edit(sp._compressed._cs_matrix, "_binopt", "warn('moved', UserWarning)")
    with warnings.catch_warnings(record=True, action="always") as caught:
        _, rows = three_times(lambda: (A + A, A @ np.ones(40)))
    assert [str(each.message) for each in caught] == ["moved"] * 3
    assert rows["elementwise"] == (0, f"{versions.CHANGED} (3)")
    assert rows["sparse @ vector"] == (2, f"{versions.COMPARED} (1)")


def test_so_is_one_in_a_constructor_that_ours_would_skip(edit):
    edit(sp._compressed._cs_matrix, "check_format", "warn('new', DeprecationWarning)")
    with warnings.catch_warnings(record=True, action="always") as caught:
        _, rows = three_times(lambda: A.tocsc())
    assert len(caught) == 3 and rows["tocsc"][0] == 0


def test_a_new_comment_or_docstring_changes_nothing(edit):
    edit(sp._compressed._cs_matrix, "_matmul_vector", '"""New\n    words."""\n    # and more')
    assert three_times(lambda: A @ np.ones(40))[1]["sparse @ vector"][0] == 2


def test_a_compiled_routine_that_has_changed_is_found_out(monkeypatch):
    multiply = sp._compressed.csr_matmat

    class Sorting:
        def __call__(self, rows, *arguments):
            multiply(rows, *arguments)
            sp._sparsetools.csr_sort_indices(rows, *arguments[-3:])

    monkeypatch.setattr(sp._compressed, "csr_matmat", Sorting())
    results, rows = three_times(lambda: A @ A)
    assert all(product.has_sorted_indices for product in results)
    assert rows["sparse @ sparse"] == (0, f"{versions.CHANGED} (2); {versions.COMPARED} (1)")
