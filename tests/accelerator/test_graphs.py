"""`scipy.sparse.csgraph` under the accelerator, against SciPy's own, to the last bit."""

import signal
import time

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

import tensorsmith as ts
from linear_systems import laplacian
from sparse_calls import assert_same
from support import outcome, output_of, served_calls, start_python

WEIGHTS = {
    "random": lambda rng, count: rng.random(count),
    "ties": lambda rng, count: rng.integers(1, 3, count).astype(float),
    "zeros": lambda rng, count: rng.integers(0, 3, count).astype(float),
    "lost in rounding": lambda rng, count: rng.choice([1e-20, 0.1, 0.2, 1.0], count),
    "all scales": lambda rng, count: 10 ** rng.uniform(-200, 200, count),
    "not finite": lambda rng, count: rng.choice([1.0, 2.0, 1e308, np.inf, np.nan], count),
    "integers": lambda rng, count: rng.integers(1, 5, count),
}


@st.composite
def graphs(draw):
    """With loops, parallel edges and unsorted rows."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = rng.choice([1, 3, 20, 90, 400])
    count = int(size * rng.choice([0.5, 1.5, 4, 12]))
    weights = WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, count)
    tails = np.sort((size * rng.random(count) ** rng.choice([1, 4])).astype(int))
    arrays = weights, rng.integers(size, size=count), np.searchsorted(tails, np.arange(size + 1))
    graph = sp.csr_array(arrays, shape=(size, size))
    form = rng.choice(["csr", "csr", "symmetric", "csc", "coo", "lil", "matrix", "dense"])
    with np.errstate(all="ignore"):
        if form == "symmetric":
            return graph + graph.T
        if form in ("matrix", "dense"):
            return sp.csr_matrix(graph) if form == "matrix" else graph.toarray()
        return graph.asformat(form)


def compared(name, graph, *arguments, **keywords):
    def call():
        return getattr(csgraph, name)(graph.copy(), *arguments, **keywords)

    theirs, their_warnings = outcome(call)
    with ts.accelerate(always=True) as on:
        ours, our_warnings = outcome(call)
    assert_same((ours, our_warnings), (theirs, their_warnings))
    np.testing.assert_equal(ours, theirs)
    return served_calls(on)[name]


@pytest.mark.kernels
@pytest.mark.parametrize("unweighted", [False, True])
@pytest.mark.parametrize("min_only", [False, True])
@given(graphs(), st.integers(0, 2**32))
def test_dijkstra(in_many_pieces, unweighted, min_only, graph, seed):
    rng, size = np.random.default_rng(seed), graph.shape[0]
    ts.set_num_threads(1 + seed % 3)
    for directed, traced in (True, True), (False, True), (bool(seed % 2), False):
        origins = rng.integers(-size, size, [(), (5,), (2, 3)][rng.integers(3)])
        origins = None if size < 50 and seed % 4 == 0 else origins
        settings = traced, unweighted, rng.choice([np.inf, np.inf, 0, 2, 0.7]), min_only
        assert compared("dijkstra", graph, directed, origins, *settings) == (1, "")


@pytest.mark.kernels
@given(graphs(), st.integers(1, 3))
def test_components(in_many_pieces, graph, threads):
    ts.set_num_threads(threads)
    assert compared("connected_components", graph) == (1, "")
    assert compared("connected_components", graph, False, "strong", False) == (1, "")


@given(graphs(), st.booleans())
def test_shortest_path_chooses_as_scipy_does(graph, directed):
    assert compared("shortest_path", graph, "D", directed, True) == (1, "")
    assert compared("shortest_path", graph, indices=0, unweighted=True) == (1, "")
    compared("shortest_path", graph, directed=directed, return_predecessors=True)


@pytest.mark.kernels
def test_a_hub_with_more_edges_than_a_batch_or_the_graph_has_vertices():
    rng = np.random.default_rng(0)
    graph = sp.csr_array((rng.random(5000), rng.integers(9, size=5000), [0, *[5000] * 9]))
    assert compared("dijkstra", graph, False, None, True) == (1, "")


def test_weights_that_make_rounds_repeat_themselves_take_no_quadratic_time():
    """Far vertices stay active all along a path, and each round would look at them."""
    size = 200_000
    tails = np.r_[np.arange(size - 1), np.zeros(size, int)]
    heads = np.r_[np.arange(1, size), np.arange(size, 2 * size)]
    weights = np.r_[np.ones(size - 1), np.full(size, 1e300)]
    graph = sp.csr_array((weights, (tails, heads)), shape=(2 * size, 2 * size))
    assert compared("dijkstra", graph, indices=0, return_predecessors=True) == (1, "")


def test_what_is_left_to_scipy():
    line = sp.csr_array(np.eye(6, k=1))
    twice = sp.coo_array(([3.0, -1.0], ([0, 0], [1, 1])), shape=(6, 6))
    for name, graph, options, reason in [
        ("dijkstra", -line, {}, "negative"),
        ("dijkstra", line, {"indices": 6}, "out of range"),
        ("dijkstra", line, {"indices": [-7]}, "unusual"),
        ("dijkstra", line, {"limit": -1}, "`limit`"),
        ("dijkstra", line[:5], {}, "not square"),
        ("dijkstra", 1j * line, {}, "dtype"),
        ("shortest_path", -line, {}, "negative"),
        ("shortest_path", twice, {}, "negative"),
        ("shortest_path", line, {"method": "BF"}, "another method"),
        ("shortest_path", np.ones((6, 6)), {}, "another method"),
        ("connected_components", line, {"connection": "strong"}, "strong"),
    ]:
        served, why = compared(name, graph, **options)
        assert served == 0 and reason in why


@pytest.mark.parametrize("name", ["dijkstra", "connected_components"])
def test_a_broken_index_is_named(name):
    graph = sp.csr_array(abs(laplacian(5, 5)))
    graph.indices[7] = 25
    with ts.accelerate(always=True), pytest.raises(ValueError, match=r"indices\[7\] is 25"):
        getattr(csgraph, name)(graph)


def test_ctrl_c_ends_a_long_search():
    process = start_python("""
        import signal, numpy as np, scipy.sparse as sp, tensorsmith as ts
        from scipy.sparse import csgraph
        signal.signal(signal.SIGINT, signal.default_int_handler)
        graph = sp.random_array((4000, 4000), density=0.6, format="csr", rng=0)
        ts.accelerate(always=True)
        csgraph.dijkstra(graph, indices=[0, 1])
        try:
            print("searching", flush=True)
            csgraph.dijkstra(graph)
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert process.stdout.readline() == "searching\n"
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    process.wait(5)
    assert output_of(process) == "stopped"
