import gzip

import numpy as np
import pytest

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
@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_the_namesake_or_the_only_matrix(name, members, compression, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_same(read_bytes(packed(members, compression), name).toarray(), VALUES)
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
        "a.edges": "0 1\n" * 10**5,
    }.items():
        assert "1.0 MB is free" in refusal(packed({name: content}))


def test_folders(tmp_path):
    (tmp_path / "barcodes.tsv").write_text("AAAC-1")
    with pytest.raises(ValueError, match=r"has no matrix: it holds 'barcodes\.tsv'"):
        ts.read(tmp_path)
    (tmp_path / "b.mtx").write_text(OTHER)
    assert ts.read(tmp_path).sum() == 7
    (tmp_path / "c.mtx").write_text(OTHER)
    with pytest.raises(ValueError, match=r"several matrices.*'b\.mtx', 'c\.mtx'"):
        ts.read(tmp_path)
    (tmp_path / "matrix.mtx.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_same(ts.read(str(tmp_path)).toarray(), VALUES)
