"""Turning the accelerator on and off, what it leaves to SciPy, and what it reports."""

import copy
import os
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import run_python, write_code
from tensorsmith.accelerator import switch


@pytest.fixture(autouse=True)
def two_threads():
    """On one, more calls would be left to SciPy."""
    ts.set_num_threads(2)


def banded(rows=30_000, kind=sp.csr_array):
    return kind(sp.diags_array([1.0, 2, 3], offsets=[-1, 0, 1], shape=(rows, rows)))


def rows_of(accelerator):
    """By operation: the calls served, the calls left, and why."""
    return {row[0]: (row[1], row[3], row[5]) for row in accelerator.report().rows}


def scipys_own():
    modules = [m for name, m in sys.modules.items() if name.startswith("scipy.sparse._")]
    classes = [c for m in modules for c in vars(m).values() if isinstance(c, type)]
    owners = modules + [c for c in classes if c.__module__.startswith("scipy")]
    return {(id(o), name): id(v) for o in owners for name, v in vars(o).items() if callable(v)}


def test_stopping_puts_back_the_very_objects():
    a, before = banded(), scipys_own()
    with ts.accelerate(wait=True) as on:
        assert scipys_own() != before
        held = a.tocsc
    assert scipys_own() == before
    with ts.accelerate(wait=True) as later:
        assert held().nnz == a.nnz
    on.stop()
    assert rows_of(on) == {} and "tocsc" not in rows_of(later)
    assert scipys_own() == before


@pytest.mark.parametrize("first_to_stop", [0, 1])
def test_nested_accelerators_stop_in_any_order_and_count_their_own_time(first_to_stop):
    a, x, before = banded(), np.ones(30_000), scipys_own()
    both = [ts.accelerate(wait=True)]
    a @ x
    both.append(ts.accelerate(wait=True))
    a @ x
    both[first_to_stop].stop()
    a @ x
    both[1 - first_to_stop].stop()
    a @ x
    served = [rows_of(each)["sparse @ vector"][0] for each in both]
    assert served == (["3", "1"] if first_to_stop else ["2", "2"])
    assert scipys_own() == before


def test_the_report_says_why_a_call_went_to_scipy():
    class Counting(sp.csr_array):
        def astype(self, *arguments, **options):
            return super().astype(*arguments, **options)

    a, small, own, long = banded(), banded(9), banded(kind=Counting), banded().astype("g")
    with ts.accelerate(wait=True) as on:
        for _ in range(100):
            small @ np.ones(9)
        for matrix in a, a, own, long:
            matrix.tocsc()
    rows = rows_of(on)
    assert rows["sparse @ vector"] == ("0", "100", "too small to gain (100)")
    assert rows["tocsc"][:2] == ("2", "2")
    assert "subclass" in rows["tocsc"][2]
    assert (f"dtype {long.dtype}" in rows["tocsc"][2]) or long.dtype == np.float64
    assert "tensorsmith served" in repr(on.report()) and "<table" in on.report()._repr_html_()


class Tagged(sp.csr_matrix):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.tag = "built"


def test_a_plain_subclass_is_served_and_built_by_its_constructor():
    a = banded(kind=Tagged)
    with ts.accelerate(wait=True) as on:
        square = pickle.loads(pickle.dumps(a * a))
    assert (type(square), square.tag) == (Tagged, "built")
    assert rows_of(on)["sparse @ sparse"][0] == "1" and (square != a @ a).nnz == 0


def test_nothing_is_remembered_between_calls():
    a, x = banded(), np.arange(30_000.0)
    with ts.accelerate(wait=True):
        a @ x
        a.data[:], a.indices[:] = 1, 7
        assert (a @ x).tolist() == (7 * np.diff(a.indptr)).tolist()


CRASHING = {
    "vector": lambda a: a @ np.ones(a.shape[1]),
    "transposed": lambda a: np.ones((3, a.shape[0])) @ a,
    "sparse": lambda a: a @ a,
    "scaled": lambda a: sp.eye_array(a.shape[0]) @ a,
    "tocsc": lambda a: a.tocsc(),
    "tocoo": lambda a: a.tocoo(),
    "toarray": lambda a: a.toarray(),
    "columns": lambda a: a[:, [3, 1]],
    "repeated columns": lambda a: a[:, [1, 1]],
    "unsorted sum": lambda a: a + a.T.T[:, ::-1],
    "column sums": lambda a: a.sum(axis=0),
    "column maxima": lambda a: a.max(axis=0),
    "sum_duplicates": lambda a: (setattr(a, "has_canonical_format", False), a.sum_duplicates()),
}


@pytest.mark.kernels
@pytest.mark.parametrize("name", CRASHING)
@pytest.mark.parametrize(
    ("array", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 9**9)]
)
def test_a_broken_index_is_an_error_where_scipy_would_crash(name, array, value):
    a = banded(40)
    a.has_sorted_indices = False
    getattr(a, array)[5] = value
    with ts.accelerate(always=True), pytest.raises(ValueError, match=r"indices\[5\]|indptr\[5\]"):
        CRASHING[name](a)


def test_numpys_warnings_and_error_settings_stay():
    a = banded(9) * 1e300
    with ts.accelerate(always=True):
        with pytest.warns(RuntimeWarning, match="overflow"):
            a.power(2)
        with np.errstate(under="raise"), pytest.raises(FloatingPointError):
            a * 1e-300 * 1e-300 * 1e-300


def test_a_changed_method_of_scipys_is_left_alone_with_one_warning(monkeypatch):
    def changed(self, copy=False, order=None):
        return "theirs"

    monkeypatch.setattr(sp._csr._csr_base, "tocsc", changed)
    monkeypatch.delattr(sp._compressed, "csr_has_sorted_indices")
    monkeypatch.setattr(switch, "_warned_of", set())
    with pytest.warns(RuntimeWarning, match="csr_array.tocsc, .*csr_has_sorted") as caught:
        for _ in range(2):
            with ts.accelerate(wait=True) as on:
                assert banded().tocsc() == "theirs"
                banded() @ np.ones(30_000)
    assert [each.filename for each in caught] == [__file__]
    assert rows_of(on)["sparse @ vector"][0] == "1"


def test_that_warning_is_no_error_where_warnings_are(monkeypatch):
    monkeypatch.delattr(sp._compressed, "csr_has_sorted_indices")
    monkeypatch.setattr(switch, "_warned_of", set())
    with warnings.catch_warnings(action="error"), ts.accelerate(wait=True) as on:
        banded() @ np.ones(30_000)
    assert rows_of(on)["sparse @ vector"][0] == "1"


@pytest.mark.parametrize("name", ["toarray", "tocsc", "tocoo", "sum", "getnnz", "__neg__"])
def test_a_method_pickles_whenever_it_was_taken_and_whenever_it_is_saved(name):
    own = getattr(sp.csr_matrix, name)
    with ts.accelerate():
        held, bound = getattr(sp.csr_matrix, name), getattr(banded(3, sp.csr_matrix), name)
        assert (held.__name__, held.__doc__) == (own.__name__, own.__doc__) and held is not own
        saved = [pickle.dumps(own), pickle.dumps(held)]
        assert pickle.loads(saved[1]) is held is copy.deepcopy(held)
        assert type(pickle.loads(pickle.dumps(bound))()) is type(bound())
    saved.append(pickle.dumps(held))
    assert all(pickle.loads(each) is own and b"tensorsmith" not in each for each in saved)


def test_a_wrong_call_gets_scipys_own_error():
    a = banded()
    calls = lambda: a.tocsc(1, 2), lambda: a.sum(axis=7), lambda: a.astype("f4", casting="x")

    def error_of(call):
        with pytest.raises((TypeError, ValueError)) as caught:
            call()
        return repr(caught.value)

    expected = list(map(error_of, calls))
    with ts.accelerate(always=True):
        assert list(map(error_of, calls)) == expected


def test_whether_a_call_gains_depends_on_the_threads():
    a = banded(60_000)
    with ts.accelerate(wait=True) as on:
        a.copy()
        ts.set_num_threads(1)
        a.copy()
    served, _, why = rows_of(on)["copy"]
    assert served == "1" and "no gain on one thread (1)" in why


ANOTHER_ADAPTER = """
    from tensorsmith.accelerator.operation import Gain, serves

    gain = Gain(lambda x, *_, **__: len(x), 3, 3, 1)

    @serves("whiten", ["scipy.cluster.vq:whiten"], gain, lambda *_: [], None)
    def whiten(obs, check_finite=None):
        return "ours"
"""


def test_an_adapter_is_applied_when_its_package_is_imported_and_can_rebind_a_function(tmp_path):
    write_code(tmp_path / "adapter.py", ANOTHER_ADAPTER)
    code = """
        import pickle, sys, tensorsmith as ts
        from tensorsmith.accelerator import ADAPTERS
        ADAPTERS["scipy.cluster.vq"] = "adapter"
        with ts.accelerate():
            print("scipy" in sys.modules, "adapter" in sys.modules)
            from scipy.cluster import vq
            whiten = vq.whiten
            print(whiten([[1.0], [3.0], [5.0]]), whiten([[1.0], [3.0]]).tolist())
        loaded = pickle.loads(pickle.dumps(whiten))
        print(whiten([[1.0], [3.0]] * 2)[:2].tolist(), loaded is vq.whiten)
    """
    expected = "False False\nours [[1.0], [3.0]]\n[[1.0], [3.0]] True"
    assert run_python(code, PYTHONPATH=tmp_path) == expected


def test_threads_share_it_while_it_goes_on_and_off():
    a, x = banded(), np.arange(30_000.0)
    expected = (a + a.T) @ x

    def work(number):
        if number % 3:
            return (a + a.T) @ x
        with ts.accelerate(wait=True):
            return (a + a.T) @ x

    before = scipys_own()
    with ThreadPoolExecutor(4) as pool:
        assert all((result == expected).all() for result in pool.map(work, range(60)))
    assert scipys_own() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_are_served():
    code = """
        import multiprocessing, numpy as np, scipy.sparse as sp, tensorsmith as ts
        on, a = ts.accelerate(wait=True), sp.eye_array(100_000, format="csr")
        def work(_):
            return float((a @ np.ones(100_000)).sum()), on.report().rows[0][1] != "1"
        work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(set(pool.map(work, range(4))))
    """
    assert run_python(code) == "{(100000.0, True)}"


def test_the_recorder_sees_served_calls_and_their_costs():
    a = banded(9)
    with ts.accelerate(always=True), ts.profile() as run:
        a @ np.ones(9), (a @ a).tocsc().max(axis=0), sp.coo_array(np.eye(2)).sum()
    ops = run.printer_data.computation_infos[-1].instruction_infos
    flops = {op.category: op.flop_count for op in ops}
    assert flops["sparse @ vector"] == 2 * a.nnz
    assert {"sparse @ sparse", "tocsc", "max, min", "construction", "sum"} <= set(flops)


def test_the_ipython_extension():
    code = """
        import numpy as np, scipy.sparse as sp
        from IPython.core.interactiveshell import InteractiveShell
        shell, own = InteractiveShell.instance(), sp.csr_array.tocsc
        for line in "load_ext", "reload_ext":
            shell.run_line_magic(line, "tensorsmith")
        sp.csr_array((2, 2)).tocsc()
        print(shell.run_line_magic("tensorsmith", "").rows[0][0], sp.csr_array.tocsc is own)
        shell.run_line_magic("unload_ext", "tensorsmith")
        print(sp.csr_array.tocsc is own)
    """
    assert run_python(code) == "tocsc False\nTrue"


def test_the_extension_rebinds_what_a_notebook_has_imported():
    code = """
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_cell("import scipy.sparse.linalg as sla; from scipy.sparse.linalg import cg as f")
        own = shell.user_ns["f"]
        for line in "load_ext", "unload_ext":
            shell.run_line_magic(line, "tensorsmith")
            print(shell.user_ns["f"] is own, shell.user_ns["f"] is shell.user_ns["sla"].cg)
    """
    assert run_python(code) == "False True\nTrue True"


def test_options_are_flags():
    with pytest.raises(TypeError, match="wait is 'no'"):
        ts.accelerate(wait="no")
