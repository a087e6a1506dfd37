import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saved_files import CLEAN, read_bytes, refusal
from support import assert_same, assert_sound

WEIGHTED = np.array([[0, 0, 2.5], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "0 2 2.5\n1 0 1\n",
        "0 2 2.5\n1 0",
        "1 0\n0 2 2.5\n",
        "0 2 2\n1 0 1\n0 2 .5\n",
        "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t2\t2.5\n\n1\t0\t1 # last\n",
        "% asym weighted\n% 2 3 3\n0 2 25e-1\n1 0 1\n",
        "\ufeffsource,target,weight\r\n0,2,2.5\r\n1,0,\r\n,,\r\n",
        '"from";"to";"w"\n"0";"2";"2.5"\n1; 0; 1\n',
        "weight,target,source\n2.5,2,0\n1,0,1\n",
        ",source,target,weight\n0,0,2,2.5\n1,1,0,1\n",
        "Source,Target,Type,Id,Weight\n0,2,Directed,7,2.5\n1,0,Directed,8,1\n",
        "node a\tnode b\tscore\n0\t2\t2.5\n1\t0\t1\n",
        "0 2 {'weight': 2.5}\n1 0 {}\n",
    ],
)
def test_an_edge_list_however_it_is_written(text):
    matrix = read_bytes(text)
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), WEIGHTED)


def test_a_column_that_is_named_as_no_weight_is_none():
    assert read_bytes("src,dst,timestamp\n0,1,1289241911\n").toarray().tolist() == [[0, 1], [0, 0]]


@given(
    edges=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(-9, 9)), min_size=1),
    separator=st.sampled_from([" ", "\t", ",", ", ", ";"]),
    width=st.sampled_from([2, 3]),
)
def test_ids_are_the_indices_and_repeats_add_up(edges, separator, width):
    rows = [("u", "v", "w"), *edges]
    text = "\n".join(separator.join(map(str, row[:width])) for row in rows)
    expected = np.zeros([max(max(edge[:2]) for edge in edges) + 1] * 2)
    for source, target, weight in edges:
        expected[source, target] += weight if width == 3 else 1
    assert_same(read_bytes(gzip.compress(text.encode())).toarray(), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 1\n1 2.0\n", "line 2 is '1 2.0', but the id '2.0' is not an integer"),
        ("0 1\n1 bob\n", "the id 'bob' is not an integer"),
        ("a,b\nann,bob\n", "no edge with ids that are integers"),
        ("0 1\n-1 2\n", "the id '-1' is negative"),
        (f"0 {10**20}\n", "too large to be an index"),
        (f"0 {10**15}\n", "too large to be an index"),
        ("0 1\n2\n", "an id is missing"),
        ("0;1;2,5\n", "the weight '2,5' is not a number"),
        ("0 1 2,5\n", "the weight '2,5' is not a number"),
        ("0,1,1\n1,2,#N/A\n", "the weight '#N/A' is not a number"),
        ("2 2 1\n1 2 1.5 -2\n", "it has 4 fields"),
        ("source,target,a,b\n0,1,2,3\n", "several columns"),
        ("0 1\n" * 100_000 + "x y\n", "line 100001"),
    ],
    ids=range(13),
)
def test_refusals_name_the_cause(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.partition("\n")[2],
        CLEAN.replace("%%MatrixMarket", "%%"),
        CLEAN.replace("%%MatrixMarket", "%% Matrix Market"),
        "% first\n" + CLEAN,
        "3 3 2\n1 2\n3 1\n",
        "3 3 9\n1 2\n3 1\n",
        "3 3 0\n",
    ],
)
def test_matrix_market_without_its_banner_is_no_edge_list(text):
    assert "%%MatrixMarket matrix" in refusal(text)


@pytest.mark.parametrize("text", ["3 3 1\n1 2 1\n2 3 1\n", "u v w\n3 3 2\n1 2 1\n2 3 1\n"])
def test_an_edge_list_that_only_resembles_matrix_market(text):
    assert read_bytes(text).nnz == 3
    assert "lacks the banner" in refusal(text, "a.mtx.gz")
