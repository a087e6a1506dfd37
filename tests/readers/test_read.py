import bz2
import gzip
import io
import lzma
import os
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from saved_files import (
    BANNER,
    CLEAN,
    VALUES,
    read_bytes,
    refusal,
    refusals_when_damaged,
    saved,
    zipped,
)
from support import (
    SHARED,
    assert_same,
    assert_same_arrays,
    assert_sound,
    exact_arrays,
    needs_shared,
    run_python,
)

CASES = SHARED / "cases" / "matrix-market"
# Shape, stored entries and sum of the files that SciPy refuses or misreads.
BEYOND_SCIPY = {
    "fortran_d_exponent": ((2, 2), 3, 153.75),
    "complex_plus_signs": ((5, 5), 12, 24 + 219j),
    "unsorted_inner_comments": ((67, 67), 294, 34.3087486),
    "lower_case_banner": ((2, 3), 2, 4),
    "no_final_newline": ((2, 2), 2, 4),
}
REFUSED = {"integer_uint64": "line 8 .*fits int64", "vector_coordinate": "'vector'"}


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "matrix.mtx"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ts.read(path)

    return read_content


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@needs_shared
@pytest.mark.parametrize("path", sorted(CASES.glob("*.mtx")), ids=lambda path: path.stem)
def test_files_as_tools_write_them(path):
    if path.stem in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[path.stem]):
            ts.read(path)
    elif path.stem in BEYOND_SCIPY:
        matrix = ts.read(path)
        shape, nnz, total = BEYOND_SCIPY[path.stem]
        assert (matrix.shape, matrix.nnz, matrix.sum()) == (shape, nnz, pytest.approx(total))
    else:
        matrix, expected = ts.read(path), scipy.io.mmread(path, spmatrix=False)
        assert sp.issparse(matrix) == sp.issparse(expected)
        assert_same(dense(matrix), dense(expected))


@needs_shared
@pytest.mark.parametrize("name", ["bcsstk16", "s3rmt3m3", "mhd1280a", "visium_counts"])
def test_real_matrices(name):
    path = SHARED / "matrices" / f"{name}.mtx.gz"
    matrix, expected = ts.read(path), scipy.io.mmread(path, spmatrix=False).tocsr()
    assert_same_arrays(matrix, expected)


@given(a=exact_arrays(), as_array=st.booleans(), mirror=st.sampled_from([0, 1, -1]))
def test_what_scipy_writes_reads_back(tmp_path_factory, a, as_array, mirror):
    a = a.copy() / 3
    if mirror:
        a = a.tocsr()[: min(a.shape), : min(a.shape)]
        a = a + mirror * a.T
    path = tmp_path_factory.mktemp("written") / "a.mtx"
    scipy.io.mmwrite(path, a.toarray() if as_array and all(a.shape) else a)
    np.testing.assert_allclose(dense(ts.read(path)), a.toarray(), atol=1e-13)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("2 3 3", "2 3 3 % sizes").replace("1.5", "1.5 % first"),
        CLEAN.replace("e1", "D+01").upper(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("real", "float"),
        CLEAN.replace("comment", "café").encode("latin-1"),
        gzip.compress(CLEAN.encode(), mtime=0),  # the bytes name the test, so they must repeat
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    matrix = read(content)
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), VALUES)


@pytest.mark.parametrize("bad", ["1,5", "1.5abc", "1.5+02", "1.5 7", "", "1_0", "0x10", "1.5\0"])
def test_no_number_is_cut_short(read, bad):
    with pytest.raises(
        ValueError, match=r"matrix\.mtx: line 4 is " + re.escape(repr(f"1 1 {bad}".strip()))
    ):
        read(CLEAN.replace("1.5", bad))


def test_errors_count_lines_across_blocks(read):
    with pytest.raises(ValueError, match="line 200003 is '1 1 x'"):
        read(BANNER + "1 1 100001\n" + "1 1 1\n\n" * 100_000 + "1 1 x\n")


def npy_claiming(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header) + bytes(8)


REFUSALS = {
    "empty": "",
    "starts with '1 2 3'": "1 2 3\n",
    "UTF-8": CLEAN.encode("utf-16-be"),
    "must name": CLEAN.replace(" real", ""),
    "field is 'quaternion'": CLEAN.replace("real", "quaternion"),
    "before its size line": BANNER,
    "line 3 is '2 3'": CLEAN.replace("2 3 3", "2 3"),
    "line 3 is '-2 3 3'": CLEAN.replace("2 3 3", "-2 3 3"),
    "states 4 entries, but the file has 3": CLEAN.replace("2 3 3", "2 3 4"),
    "states 2 entries, but the file has more": CLEAN.replace("2 3 3", "2 3 2"),
    "line 4 .*a row from 1 to 2": CLEAN.replace("1 1 1.5", "0 1 1.5"),
    "line 6 .*a column from 1 to 3": CLEAN.replace("1 2 4", "1 4 4"),
    "line 4 is '1.5 1 1'": CLEAN.replace("1 1 1.5", "1.5 1 1"),
    "line 4 .*an integer": CLEAN.replace("real", "integer").replace("1.5", "1e3"),
    "line 4 .*no value": CLEAN.replace("real", "pattern"),
    "must be square": CLEAN.replace("general", "symmetric"),
    r"both \(2, 1\) and \(1, 2\)": BANNER.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1",
    r"entry \(1, 1\) is not zero": BANNER.replace("general", "skew-symmetric") + "1 1 1\n1 1 1",
    "does not fit int64": BANNER.replace("real general", "integer skew-symmetric")
    + f"2 2 1\n2 1 {-(2**63)}",
    "1,000,000,000,000,000 entries.*memory": BANNER + f"2 2 {10**15}\n1 1 1\n",
    "x 2 matrix.*memory": BANNER + f"{10**15} 2 1\n1 1 1\n",
    "x 1000000000 matrix.*memory": BANNER.replace("coordinate", "array") + f"{10**9} {10**9}\n1\n",
    "64-bit": BANNER + f"1 {10**25} 0\n",
    "line 2 is longer": BANNER + "%" * 2**21,
    "damaged or cut short": gzip.compress(CLEAN.encode())[:-12],
    "damaged": saved(sp.save_npz, sp.eye_array(3))[:-30],
    "pickled": saved(np.save, np.array([print])),
    "never loaded": saved(np.savez, np.array([print])),
    "expected numbers": saved(np.save, np.array(["a"])),
    "only 8 follow": npy_claiming((10**6, 10**6)),
    "only 8": zipped({"a.npy": npy_claiming((10**4,))}),
    "'a', 'b': choose one with name=": saved(np.savez, a=VALUES, b=VALUES),
    "lacks its 'data'": saved(np.savez, format="csr", shape=(1, 1)),
    r"indices\[0\] is 5": saved(
        np.savez, format="csc", shape=(1, 1), data=[1], indices=[5], indptr=[0, 1]
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_file_and_the_cause(read, message):
    with pytest.raises(ValueError, match=rf"matrix\.mtx: .*{message}"):
        read(REFUSALS[message])


@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipy_archives(read, name):
    matrix = read(saved(sp.save_npz, sp.csr_array(VALUES).asformat(name)))
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), VALUES)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_dense_numpy_files(read, save):
    assert_same(read(saved(save, VALUES.T)), VALUES.T)


@pytest.mark.parametrize("save", [np.save, np.savez_compressed, sp.save_npz])
def test_a_damaged_binary_file_is_read_or_is_a_value_error(save):
    content = saved(save, sp.csr_array(VALUES) if save is sp.save_npz else VALUES)
    assert refusals_when_damaged(content) > len(content) // 4


PYDATA = {"shape": (2, 3), "fill_value": 0.0}


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_pydata_archives(layout):
    a = sp.coo_array(VALUES).asformat(layout)
    if layout == "coo":
        arrays = {"coords": a.coords}
    else:
        axes = [["csr", "csc"].index(layout)]
        arrays = {"indices": a.indices, "indptr": a.indptr, "compressed_axes": axes}
    matrix = read_bytes(saved(np.savez_compressed, data=a.data, **arrays, **PYDATA))
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), VALUES)
    for fill in 1.0, np.nan:
        content = saved(np.savez, data=a.data, **arrays, **PYDATA | {"fill_value": fill})
        assert f"fill_value is {fill}" in refusal(content)


@needs_shared
def test_files_that_the_first_release_got_wrong():
    faults = SHARED / "cases" / "faults"
    assert ts.read(faults / "gcxs_a.npz").toarray().tolist() == [[1, 0, 2], [0, 3, 0]]
    assert ts.read(faults / "bundle_a.tar.gz").toarray().tolist() == [[4, -1], [-1, 0]]
    with pytest.raises(ValueError, match="fill_value is 1"):
        ts.read(faults / "fill_a.npz")


@pytest.mark.parametrize(
    "content",
    [
        b"\x89PNG\r\n\x1a\n\0\0",
        b"\x28\xb5\x2f\xfd\x04\xe8",
        b'{"a": 1}',
        b"[0, 1]",
        b"<p>\n<b>",
        b"# a\n",
    ],
)
def test_other_files_get_the_list_of_kinds(content):
    for packed in content, gzip.compress(content):
        message = refusal(packed)
        assert "expected Matrix Market text, an edge list, .npy" in message
        assert message.isascii()
        assert "\\x" not in message


@pytest.mark.parametrize(
    "content",
    [CLEAN.encode(), saved(np.save, VALUES), saved(sp.save_npz, sp.csr_array(VALUES))],
    ids=["text", "npy", "npz"],
)
def test_open_files_of_every_sort(content):
    later = io.BytesIO(b"before" + content)
    later.seek(6)
    outlet, inlet = os.pipe()
    os.write(inlet, content)
    os.close(inlet)
    packed = gzip.compress(content)
    with open(outlet, "rb", buffering=0) as pipe:
        for file in later, pipe, io.BytesIO(packed), gzip.open(io.BytesIO(packed)):  # noqa: SIM115
            assert_same(dense(ts.read(file)), VALUES)
            assert not file.closed


def test_files_that_give_no_bytes():
    with pytest.raises(TypeError, match="open it with mode 'rb'"):
        ts.read(io.StringIO(CLEAN))
    (closed := io.BytesIO()).close()
    with pytest.raises(ValueError, match="not open for reading"):
        ts.read(closed)


def test_only_a_long_read_shows_progress():
    code = """
        import contextlib, io, tensorsmith as ts
        from tensorsmith.display import progress
        for progress._PATIENCE_SECONDS, wanted in (1e9, True), (0, False), (0, True):
            with contextlib.redirect_stderr(io.StringIO()) as shown:
                ts.read(io.BytesIO(b"0 1"), progress=wanted)
            print("Reading the file" in shown.getvalue())
    """
    assert run_python(code, TTY_COMPATIBLE=1, TERM="xterm").split() == ["False", "False", "True"]


def test_an_array_of_an_npz_by_its_name():
    content = saved(np.savez, a=VALUES, b=VALUES.T)
    assert_same(read_bytes(content, name="b"), VALUES.T)
    assert "name is 'c', but the .npz file has no such matrix" in refusal(content, name="c")


@pytest.mark.parametrize(
    "option", [{"name": "a"}, {"columns": (0, 1)}, {"directed": False}, {"labels": True}]
)
def test_an_option_that_cannot_apply_is_not_ignored(option):
    for content in CLEAN, saved(np.save, VALUES), saved(scipy.io.savemat, {"b": VALUES}):
        assert f"{next(iter(option))} is " in refusal(content, **option)


@pytest.mark.parametrize(
    "option",
    [{"name": 1}, {"columns": "uv"}, {"columns": (0, 1.0)}, {"directed": 0}, {"labels": 1}],
)
def test_options_of_the_wrong_type(option):
    with pytest.raises(TypeError, match=next(iter(option))):
        read_bytes("0 1", **option)


FILES = SHARED / "cases" / "files"
SMALL, PATH = [[0, 2, 0], [3, 0, 4]], [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
MISREAD = {
    "lead_column_a.csv": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "undirected_a.txt": np.pad(np.add(PATH, np.transpose(PATH)), (1, 0)),
    "four_columns_a.txt": np.pad([[0, 3, 0], [0, 0, 1], [0, 0, 0]], (1, 0)),
    "konect_a.tar.bz2": np.pad(PATH, (1, 0)),
    "names_a.csv": [[0, 2, 0], [0, 0, 5], [0, 0, 0]],
    "float_ids_a.txt": [[0, 0.5, 0], [0, 0, 2], [0, 0, 0]],
    "nested_a.dir": [[0, 4], [1, 0]],
    "float_banner_a.mtx": [[0, 0.5, 0], [0, 0, 1]],
    **dict.fromkeys(["stamp_name_a.csv", "extra_columns_a.csv", "zip_a.zip"], PATH),
    **dict.fromkeys(["stray_a.mat", "genomes_a.h5", "layer_only_a.h5ad", "version4_a.mat"], SMALL),
}


@needs_shared
@pytest.mark.parametrize("name", MISREAD)
def test_files_that_the_second_release_got_wrong(name):
    assert np.array_equal(dense(ts.read(FILES / name)), MISREAD[name])


def test_paths(tmp_path):
    with pytest.raises(FileNotFoundError):
        ts.read(tmp_path / "absent.mtx")
    with pytest.raises(TypeError, match="3"):
        ts.read(3)


def test_a_refusal_does_not_pass_on_the_bytes_that_a_library_quotes():
    content = bytearray(saved(np.savez, np.zeros(9000)))
    content[27] = 0x7F  # the length of the member's name
    message = refusal(bytes(content))
    assert "damaged" in message and len(message) < 300
    assert refusal(saved(np.save, VALUES).replace(b"<f8", b"8f\x1b")).isprintable()
