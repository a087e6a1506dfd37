import gzip

import numpy as np
import pytest
import scipy.io

import tensorsmith as ts
from saved_files import (
    BANNER,
    CLEAN,
    VALUES,
    packed,
    read_bytes,
    refusal,
    refusals_when_damaged,
    saved,
    zipped,
)
from support import assert_same
from tensorsmith.core import memory

OTHER = BANNER + "1 1 1\n1 1 7\n"


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("a.tar.gz", {"a/a_b.mtx": OTHER, "a/a.mtx": CLEAN, "a/a_x.mtx": OTHER}),
        ("a.tgz", {"a_b.mtx": "broken", "a_c.mtx": OTHER, "a.mtx": CLEAN}),
        ("a (1).tar.gz", {"a/a_b.mtx": OTHER, "a/a.mtx": CLEAN}),
        ("", {"README.txt": "0 1", "._m.mtx": "\0", "m.mtx.gz": gzip.compress(CLEAN.encode())}),
        ("a.tar.gz", {"../../b.mtx": CLEAN}),
    ],
)
@pytest.mark.parametrize("compression", ["", "gz", "xz", "zip"])
def test_the_namesake_or_the_only_matrix(name, members, compression, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = zipped(members) if compression == "zip" else packed(members, compression)
    assert_same(read_bytes(content, name).toarray(), VALUES)
    assert not list(tmp_path.iterdir())


def test_refusals_say_what_the_archive_holds():
    several = refusal(packed({"b.mtx": CLEAN, "c\x1b.mtx": OTHER}), "a.tar.gz")
    assert "several matrices" in several
    assert r"'b.mtx', 'c\x1b.mtx'" in several
    assert "has no matrix: it holds 'notes.txt'" in refusal(packed({"notes.txt": ""}))
    assert "'a.mtx': line 4 is" in refusal(packed({"a.mtx": CLEAN.replace("1.5", "x")}))


def test_a_damaged_archive_never_gives_another_of_its_matrices():
    whole = packed({"a_b.mtx": OTHER, "a.mtx": CLEAN}, "")
    for content in whole[:1024], whole[:1100], whole[:1030] + b"?" + whole[1031:]:
        assert "damaged or cut short" in refusal(content, "a.tar")
    content = packed({"a.mtx": CLEAN})
    assert refusals_when_damaged(content) > len(content) // 2


def test_limits_hold_inside_archives(monkeypatch):
    assert "memory" in refusal(packed({"a.mtx": BANNER + f"2 2 {10**15}\n"}))
    assert "a header in the archive is over" in refusal(packed({"a" * 2**21: ""}))
    nested = CLEAN.encode()
    for _ in range(5):
        nested = gzip.compress(nested)
    assert "over 4 times" in refusal(nested)
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**6)
    for name, content in {
        "a.npy": saved(np.save, np.zeros(10**6)),
        "a.npz": saved(np.savez, np.zeros(10**6)),
        "a.edges": "0 1\n" * 10**6,
    }.items():
        assert "1.0 MB is free" in refusal(packed({name: content}))


@pytest.fixture(params=["tar", "zip", "folder"])
def read_members(request, tmp_path):
    def read(members, **options):
        if request.param != "folder":
            pack = packed if request.param == "tar" else zipped
            return read_bytes(pack(members), f"a.{request.param}", **options)
        for name, content in members.items():
            (path := tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return ts.read(tmp_path / "a", **options)

    return read


@pytest.mark.parametrize(
    "members",
    [
        {"b/README.b": "x y", "b/meta.b": "name: b", "b/out.b": "% asym unweighted\n0 1 7"},
        {"nodes.csv": "0,0", "edges.csv": "0,1,7", "target.csv": "0,0"},
        {"readme.txt": "x y", "b.txt": "0 1 7", "__MACOSX/._b.txt": "\0"},
        {"a.txt": "x y", "hg19/genes.tsv": "x\ty", "hg19/matrix.mtx": OTHER},
    ],
    ids=["konect", "nodes and edges", "a table", "10x"],
)
def test_members_as_collections_name_them(read_members, members):
    assert read_members(members).sum() == 7


def test_a_member_by_its_name(read_members):
    variables = saved(scipy.io.savemat, {"K": VALUES, "M": 2 * VALUES})
    members = {"hg19/matrix.mtx": OTHER, "mm10/matrix.mtx": CLEAN, "x/b.mtx": OTHER}
    members |= {"x/c.mat": variables, "x/d.dat": "0 1 3"}
    sums = {"hg19": 7, "mm10/matrix.mtx": -14.5, "b": 7, "b.mtx": 7, "x/c.mat/M": -29, "d.dat": 3}
    assert {name: read_members(members, name=name).sum() for name in sums} == sums
    for name, cause in {None: "name=", "matrix.mtx": "several", "e": "no such matrix"}.items():
        with pytest.raises(ValueError, match=cause):
            read_members(members, name=name)


def test_a_name_that_fits_no_member_is_for_the_one_inside(read_members):
    members = {"b.mat": saved(scipy.io.savemat, {"K": VALUES, "M": 2 * VALUES})}
    assert_same(read_members(members, name="M"), 2 * VALUES)


def test_a_damaged_zip_archive_is_read_or_is_a_value_error():
    content = zipped({"a.mtx": CLEAN})
    assert refusals_when_damaged(content) > len(content) // 2


def test_folders(tmp_path):
    (tmp_path / "barcodes.tsv").write_text("AAAC-1")
    with pytest.raises(ValueError, match=r"has no matrix: it holds 'barcodes\.tsv'"):
        ts.read(tmp_path)
    (tmp_path / "b.mtx").write_text(OTHER)
    assert ts.read(tmp_path).sum() == 7
    (tmp_path / "c.mtx").write_text(OTHER)
    with pytest.raises(ValueError, match=r"several matrices.*'b\.mtx', 'c\.mtx'"):
        ts.read(tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "matrix.mtx").write_text(OTHER)
    (tmp_path / "matrix.mtx.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_same(ts.read(str(tmp_path)).toarray(), VALUES)
