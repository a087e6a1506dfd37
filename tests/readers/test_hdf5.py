import gzip
import io
import sys

import h5py
import numpy as np
import pytest
import scipy.sparse as sp

from saved_files import VALUES, read_bytes, refusal
from support import assert_same, assert_sound, run_command

COUNTS = np.array([[3, 0, 1], [0, 0, 2]], np.int32)


def hdf5(items, attributes=None, **options):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", **options) as file:
        for name, item in items.items():
            if isinstance(item, dict):
                file.create_dataset(name, **item)
            else:
                file[name] = item
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)
    return buffer.getvalue()


def compressed(group, a):
    return {f"{group}/{name}": getattr(a, name) for name in ("data", "indices", "indptr")}


def h5ad(a, changed=None):
    attributes = {"X": {"encoding-type": f"{a.format}_matrix", "shape": a.shape}}
    return hdf5(compressed("X", a) | compressed("raw/X", a * 2) | (changed or {}), attributes)


def counts_of_10x(*groups):
    items = {}
    for group in groups:
        items |= compressed(group, sp.csc_array(COUNTS)) | {f"{group}/shape": COUNTS.shape}
    return hdf5(items)


@pytest.mark.parametrize("name", ["csr", "csc"])
def test_anndata(name):
    a = sp.coo_array(VALUES.astype("f4")).asformat(name)
    old = hdf5(compressed("X", a), {"X": {"h5sparse_format": name, "h5sparse_shape": a.shape}})
    for content in h5ad(a), old, gzip.compress(old):
        assert_sound(matrix := read_bytes(content), "csr")
        assert_same(matrix.toarray(), a.toarray())
    assert_same(read_bytes(hdf5({"X": VALUES})), VALUES)


@pytest.mark.parametrize("group", ["matrix", "GRCh38"])
def test_10x_counts_stay_genes_by_barcodes(group):
    assert_same(read_bytes(counts_of_10x(group)).toarray(), COUNTS)


def test_a_layer_a_genome_or_any_other_matrix_by_its_name():
    items = {"layers/counts": COUNTS, "obs/counts": [1, 2], "obsm/X_pca": VALUES, "var": [1]}
    content = hdf5(items | {"X": 2 * VALUES, "raw/X": 3 * VALUES})
    named = {"counts": COUNTS, "X_pca": VALUES, "/obsm/X_pca": VALUES, "raw": 3 * VALUES}
    for name, expected in (named | {"X": 2 * VALUES}).items():
        assert_same(read_bytes(content, name=name), expected)
    assert "no such matrix: it holds 'X', 'layers/counts'" in refusal(content, name="spliced")
    assert_same(read_bytes(hdf5(items)), COUNTS)
    genomes = counts_of_10x("hg19", "mm10")
    assert_same(read_bytes(genomes, name="mm10").toarray(), COUNTS)
    assert_same(read_bytes(genomes, "hg19.h5").toarray(), COUNTS)


def test_a_missing_filter_is_no_damage(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        x = file.create_dataset("X", (2, 2), "f8", compression=32999, allow_unknown_filter=True)
        x.id.write_direct_chunk((0, 0), b"packed")
    message = refusal((tmp_path / "a.h5ad").read_bytes())
    assert "filter 32999" in message and "hdf5plugin" in message and "damaged" not in message


def test_a_file_on_which_the_library_spins_is_refused():
    """The size of the first text in a heap no longer leads to the next."""
    content = bytearray(h5ad(A))
    content[content.index(b"GCOL") + 24] ^= 0x49
    assert "did not finish" in refusal(bytes(content))


def mat(items, attributes):
    return b"MATLAB 7.3" + hdf5(items, attributes, userblock_size=512)[10:]


def test_matlab_7_3_with_nested_structs():
    classes = {"r": "struct", "r/model": "struct", "r/ok": "logical", "r/model/K": "double"}
    attributes = {name: {"MATLAB_class": np.bytes_(kind)} for name, kind in classes.items()}
    content = mat({"r/ok": np.ones((1, 1), "u1"), "r/model/K": VALUES.T}, attributes)
    assert_same(read_bytes(content), VALUES)
    assert read_bytes(content, name="r.ok").tolist() == [[True]]


def test_matlab_7_3():
    a = sp.csc_array(VALUES)
    items = {"data": a.data, "ir": a.indices.astype("u8"), "jc": a.indptr.astype("u8")}
    content = mat(
        {f"Problem/A/{name}": array for name, array in items.items()},
        {
            "Problem": {"MATLAB_class": np.bytes_("struct")},
            "Problem/A": {"MATLAB_class": np.bytes_("double"), "MATLAB_sparse": np.uint64(2)},
        },
    )
    assert_same(read_bytes(content).toarray(), VALUES)
    pairs = np.rec.fromarrays([VALUES.T, 2 * VALUES.T], names=["real", "imag"])
    dense = mat({"Z": pairs}, {"Z": {"MATLAB_class": np.bytes_("double")}})
    assert_same(read_bytes(dense), VALUES * (1 + 2j))


A = sp.csr_array(VALUES)
REFUSALS = {
    "'hg19', 'mm10': choose one with name=": lambda: counts_of_10x("hg19", "mm10"),
    "name= chooses among 'weights'": lambda: hdf5({"weights": VALUES}),
    "'layers/a', 'layers/b'": lambda: hdf5({"obs": [1], "var": [1], "layers/a": 1, "layers/b": 1}),
    "indices[2] is 7": lambda: h5ad(A, {"X/indices": [0, 1, 7]}),
    "expected numbers": lambda: hdf5({"X": np.array([b"a"])}),
    "memory": lambda: hdf5({"X": {"shape": (10**7, 10**7), "dtype": "f8", "chunks": (9, 9)}}),
    "lacks its 'data'": lambda: h5ad(A, {"X/data": h5py.ExternalLink("other.h5", "/a")}),
    "in other files": lambda: hdf5(
        {"X": {"shape": (1, 1), "dtype": "u1", "external": [("other.bin", 0, 1)]}}
    ),
    "damaged or cut short": lambda: h5ad(A)[:-99],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_name_the_cause(cause):
    assert cause in refusal(REFUSALS[cause]())


def test_without_h5py_the_command_names_the_extra(capsys, monkeypatch, tmp_path):
    (tmp_path / "a.h5ad").write_bytes(h5ad(A))
    monkeypatch.setitem(sys.modules, "h5py", None)
    status, _, err = run_command(capsys, "profile", tmp_path / "a.h5ad")
    assert (status, len(err.splitlines())) == (1, 1)
    assert "tensorsmith[hdf5]: pip install h5py" in err
