import contextlib
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saved_files import CLEAN, read_bytes, refusal
from support import assert_same, assert_sound
from tensorsmith.readers.edge_list import graph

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
        "0 2 {'color': 'red', 'weight': np.float64(2.5)}\n1 0 {'max_weight': 3}\n",
        "0.0e+00 2.0e+00 2.5\n1.0 0.0 1\n",
        "0 2 2.5 1200000000\n1 0 1 1200000500\n",
        "  0 \t 2  2.5 \r1\u00a00\r",
        "0\t2\t2.5\n1\t\t0\t1\n",
        "0,2,2.5,,\n1,0,,,\n",
        "sep=;\n0;2;2,5\n1;0;1\n",
        "0|2|2.5\n1|0|1\n",
        "time,u,v,w\n20,0,2,2.5\n40,1,0,1\n",
        "date,a,b,weight\n2020-01-01 10:00,0,2,2.5\n2020-01-02 10:00,1,0,1\n",
        "tail,head,weight\n0,2,2.5\n1,0,1\n",
        "end,start,value\n2,0,2.5\n0,1,1\n",
        "u,v,source,count,weight\n0,2,7,7,2.5\n1,0,7,7,1\n",
        "to_user,from_user,weight\n2,0,2.5\n0,1,1\n",
        'source,target,label,weight\n0,2,"bug #5, 50%",2.5\n1,0,a #b,1\n',
        "source\ttarget\tcolor\tweight\n0\t2\t#ff0000\t2.5\n1\t0\t\t1\n",
        "time,source,target,weight\n% a\n5,0,2,2.5\n#6,1,1,1\n7,1,0,1\n",
        "# Columns: weight, target, source\n# 2 edges\n2.5 2 0\n1 0 1\n",
        "# sorted by time\n0 2 2.5\n1 0 1\n",
        "# Directed graph (each unordered pair is saved once)\n# undirected\n0 2 2.5\n1 0 1\n",
        "source,target,weight\n0,2,2.5\n1,0,1\n".encode("utf-16"),
    ],
)
def test_an_edge_list_however_it_is_written(text):
    matrix = read_bytes(text)
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), WEIGHTED)


@pytest.mark.parametrize("header", ["src,dst,timestamp", "u,v,length", "# from,to,ts", "a,b,date"])
def test_only_a_column_that_is_named_like_a_weight_is_one(header):
    assert read_bytes(f"{header}\n0,1,1289241911\n").toarray().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("u,v,length\n0,2,2.5\n1,0,1\n", ("u", "v", "length")),
        ("A,B,C\n2.5,2,0\n1,0,1\n", ["c", 1, "A"]),
        ("A,B,C\n2.5,2,0\n1,0,1\n", (2, 1, 0)),
        ("# p q r\n2.5 2 0\n1 0 1\n", ("r", "q", "p")),
        ("x 0 #a 2 2.5\ny 1 #b 0 1\n", np.array([1, 3, 4])),
    ],
)
def test_columns_by_name_or_position(text, columns):
    assert_same(read_bytes(text, columns=columns).toarray(), WEIGHTED)
    assert_same(read_bytes(text, columns=columns[:2]).toarray(), np.sign(WEIGHTED))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (("u", "x"), "no columns named 'x': it has 'u', 'v', 'w'"),
        ((0, 3), "the file has 3 columns"),
        (("u", 0), "names a column twice"),
        ((0,), "expected the source, the target"),
        ((0, -1), "is -1"),
    ],
)
def test_columns_that_the_file_lacks(columns, cause):
    assert cause in refusal("u,v,w\n0,1,2\n", columns=columns)


@pytest.mark.parametrize("time", [1_600_000_000, 1_600_000_000_123, 900_000_000.5])
def test_unix_times_are_weights_only_on_request(time):
    text = f"0 1 {time}\n0 1 {time}\n"
    assert "third column" in refusal(text) and "columns=(0, 1)" in refusal(text)
    assert read_bytes(text, columns=(0, 1)).sum() == 2
    assert read_bytes(text, columns=(0, 1, 2)).sum() == 2 * time
    assert read_bytes(text + "1 0 5\n").nnz == 2


@pytest.mark.parametrize(
    "text",
    [
        "% sym positive\n0 1 2\n1 2 3\n2 1 3\n2 2 4\n",
        "# Undirected graph: a.txt\n# FromNodeId\tToNodeId\n1\t0\t2\n1\t2\t3\n2\t2\t4\n",
        "# directed: false\n0 1 1\n0 1 1\n2 1 3\n2 2 4\n",
        "Source,Target,Type,Weight\n0,1,Undirected,2\n1,2,Directed,3\n2,1,Directed,3\n2,2,undirected,4",
    ],
    ids=["konect", "snap", "a setting", "gephi"],
)
def test_a_graph_that_declares_itself_undirected_is_mirrored(text):
    assert_sound(matrix := read_bytes(text), "csr")
    assert matrix.toarray().tolist() == [[0, 2, 0], [2, 0, 3], [0, 3, 4]]
    listed = read_bytes(text, directed=True)
    assert listed[0, 1] + listed[1, 0] == 2


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 2)), min_size=1))
def test_mirroring_doubles_no_pair_and_settles_no_conflict(edges):
    text = "u v w\n" + "".join(f"{u} {v} {w}\n" for u, v, w in edges)
    sums = {(u, v): sum(edge[2] for edge in edges if edge[:2] == (u, v)) for u, v, _ in edges}
    if any(sums.get((v, u), weight) != weight for (u, v), weight in sums.items()):
        assert "directed=True reads them as listed" in refusal(text, directed=False)
    else:
        matrix = read_bytes(text, directed=False).tocoo()
        found = dict(zip(zip(*matrix.coords, strict=True), matrix.data, strict=True))
        assert found == sums | {(v, u): weight for (u, v), weight in sums.items()}


def test_what_is_not_mirrored():
    assert "directed=False" in refusal(text := "# made from an undirected graph\n0 1\n")
    assert read_bytes(text + "1 0\n").nnz == 2
    assert read_bytes(text := "% bip unweighted\n1 2\n").nnz == 1
    assert "different nodes" in refusal(text, directed=False)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("ash birch\nelm ash # a comment\n", ["ash", "birch", "elm"]),
        ("source,target\r\nash , birch\r\nsource,ash\r\n", ["ash", "birch", "source"]),
        ("gene1\tgene2\nNA\tTrue\nnan\tNA\n", ["NA", "True", "nan"]),
        ("New York,Apt #5\nSão Paulo,New York\n", ["New York", "Apt #5", "São Paulo"]),
        ('"Doe, J" "#a"\n# a comment\nb "Doe, J"\n', ["Doe, J", "#a", "b"]),
        ("%C3%81\tb\nc\t%C3%81\n", ["%C3%81", "b", "c"]),
        ("a\u200db,c\nd,a\u200db\n", ["a\u200db", "c", "d"]),
        ("source,alice\nbob,source\n", ["source", "alice", "bob"]),
        (f"{10**20} {10**21}\n{10**22} {10**20}\n", [str(10**k) for k in (20, 21, 22)]),
    ],
)
def test_names_get_rows_in_order_of_appearance(text, names):
    matrix, ids = read_bytes(text, labels=True)
    assert ids.tolist() == names
    assert matrix.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]
    assert (read_bytes(text) != matrix).nnz == 0


def test_a_first_line_whose_words_are_nodes_too():
    text = "node1 node2\nnode2 node3\n"
    assert "columns=('node1', 'node2')" in refusal(text)
    assert read_bytes(text, columns=("node1", "node2")).nnz == 1
    assert read_bytes(text, columns=(0, 1)).nnz == 2


def test_labels_of_numbers():
    matrix, ids = read_bytes("1 3\n", labels=True)
    assert (matrix[1, 3], ids.tolist()) == (1, [0, 1, 2, 3])
    matrix, ids = read_bytes(f"{2**62 + 1} 7\n\n7 {2**62}\n", labels=True)
    assert ids.tolist() == [7, 2**62, 2**62 + 1]
    assert matrix.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("prefix", ["", "n"])
def test_many_blocks_give_every_bit(prefix, monkeypatch):
    monkeypatch.setattr(graph, "_BLOCK_BYTES", 1 << 19)
    rng, count = np.random.default_rng(0), 120_000
    sources, targets, weights = np.arange(count), rng.permutation(count), rng.normal(size=count)
    rows = zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True)
    lines = [f"{prefix}{u},{prefix}{v},{w!r}" for u, v, w in rows]
    lines[70_000] += "\n# halfway\n"
    matrix, ids = read_bytes("\n".join(lines), labels=True)
    place = np.argsort([int(str(each).removeprefix(prefix)) for each in ids])
    assert matrix.nnz == count
    assert_same(matrix[place[sources], place[targets]], weights)
    assert "line 120003 is" in refusal("\n".join([*lines, "1,n"]))


@pytest.mark.parametrize("run", [" ", "1", "{'weight': ", "#", '"', ",", "% ", "A", "{'", "1 "])
def test_a_long_line_takes_no_quadratic_time(run):
    """In that time, any of these would take hours."""
    long = run * (10**6 // len(run))
    for text in f"{long}x 1\n", f"0 1 2\n1 2 {long}x\n", f"#{long}\na b {{}}\nb c {long}\n":
        with contextlib.suppress(ValueError):
            assert read_bytes(text).nnz in (1, 2)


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
        ("0 1\n\n1 2.5\n", "line 3 is '1 2.5', but the id '2.5' is not an integer"),
        ("0 1\n1 True\n", "the id 'True' is not an integer"),
        ("0 1\n" * 5000 + "1 2\0 3\n", "is not an integer"),
        ("0 1 True\n", "the weight 'True' is not a number"),
        ("0 1 1\n1 2 1_0\n", "the weight '1_0' is not a number"),
        ("0 1\n1 bob\n", "the id 'bob' is not an integer"),
        ("ann,bob\nbob,7\n", "line 2 is 'bob,7', but the id '7' is a number"),
        ("O,1\n1,2\n", "all names or all numbers"),
        ("ann,bob\nbob,\n", "line 2 is 'bob,', but an id is missing"),
        ("ann,bob\n#python,ann\n", "may be a comment or an edge"),
        ("ann,bob\nbob,José\n".encode("latin-1"), "save the file as UTF-8"),
        ('u,v,label\n0,1,"a\n1,2,b\n2,3,c"\n', "a quote in it is not closed"),
        ("0 1\n-1 2\n", "the id '-1' is negative"),
        (f"0 {10**20}\n", "too large to be an index"),
        (f"0 {10**15}\n", "too large to be an index"),
        ("0 1\n2\n", "an id is missing"),
        ("0;1;1,234\n", "the weight '1,234' is not a number"),
        ("0 1 2,5\n", "the weight '2,5' is not a number"),
        ("0,1,1\n1,2,#N/A\n", "the weight '#N/A' is not a number"),
        ("2 2 1\n1 2 1.5 -2\n", "it has 4 fields"),
        ("source,target,weight,value\n0,1,2,3\n", "several columns"),
        ("a,b,c\n0,1,2\n", "columns="),
        ("head,relation,tail\n0,1,2\n", "columns="),
        ("# time a b\n20 0 1\n", "columns="),
        ("0 1 2 3 4\n", "columns="),
        ("1600000000 0 1\n", "first column"),
        ("My graph\nsource target\nann bob\n", "a header that is not on top"),
        ("from,to\nann,bob\nfrom,to\nbob,cy\n", "a header that is not on top"),
        ("u,v\n", "no edge follows"),
        ("0 1\n" * 100_000 + "x y\n", "line 100001"),
    ],
    ids=lambda value: str(value)[:20],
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


@pytest.mark.parametrize("text", ["|", "|\r\r#w\r", "source,target\n,\n"])
def test_separators_alone_are_no_graph(text):
    assert "no edge" in refusal(text)


@pytest.mark.parametrize("text", ["3 3 1\n1 2 1\n2 3 1\n", "u v w\n3 3 2\n1 2 1\n2 3 1\n"])
def test_an_edge_list_that_only_resembles_matrix_market(text):
    assert read_bytes(text).nnz == 3
    assert "lacks the banner" in refusal(text, "a.mtx.gz")
