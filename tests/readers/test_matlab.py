import struct
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import tensorsmith as ts
from saved_files import VALUES, read_bytes, refusal, refusals_when_damaged, saved
from support import assert_same, assert_sound, run_command
from tensorsmith.core import memory
from tensorsmith.kernels.runtime import children

A, OTHER = sp.csc_array(VALUES), sp.eye_array(2, format="csc")
PROBLEM = {"name": "HB/a", "A": A, "Zeros": OTHER, "aux": {"notes": np.array(["a", 1], object)}}


def mat(variables, compressed=True):
    return saved(scipy.io.savemat, variables, do_compression=compressed)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    "variables",
    [
        {"Problem": PROBLEM, "B": OTHER},
        {"B": OTHER, "west": A},
        {"K": A, "b": np.ones((2, 1)), "n": 2, "title": "text"},
        {"model": {"K": A}},
    ],
)
def test_the_collections_matrix_the_namesake_or_the_only_one(variables, compressed):
    matrix = read_bytes(mat(variables, compressed), "west.mat")
    assert_sound(matrix, "csr")
    assert_same(matrix.toarray(), VALUES)


@pytest.mark.parametrize("values", [VALUES, VALUES * (1 + 2j), VALUES != 0, VALUES * 0])
def test_values_of_each_kind(values):
    assert_same(read_bytes(mat({"A": sp.csc_array(values)})).toarray(), values * 1.0)
    assert_same(read_bytes(mat({"A": values})), values)


def cells(*values):
    array = np.empty(len(values), object)
    array[:] = values
    return array


@pytest.mark.parametrize("holder", [{"model": {"K": A}}, cells("a", A), cells({"K": A})])
def test_a_flag_is_not_taken_for_a_matrix_that_lies_deeper(holder):
    content = mat({"flag": True, "result": {"ok": True, "inner": holder}})
    assert_same(read_bytes(content, "flag.mat").toarray(), VALUES)


def test_a_flag_is_not_taken_for_a_matrix_that_is_out_of_reach():
    assert "give name=" in refusal(mat({"flag": True, "runs": cells(*[A] * 1001)}))
    assert read_bytes(mat({"flag": True, "volume": np.ones((2, 3, 4))})).shape == (2, 3, 4)
    assert read_bytes(mat({"v": [1.0, 2.0], "title": "text"})).tolist() == [[1, 2]]


def test_a_variable_by_its_name(capsys, tmp_path):
    content = mat({"K": OTHER, "model": {"K": OTHER, "M": A}, "runs": cells(OTHER, A)})
    for name in "M", "model.M", "runs{2}":
        assert_same(read_bytes(content, name=name).toarray(), VALUES)
    assert read_bytes(content, name="K").shape == (2, 2)
    assert "no such matrix: it holds 'K', 'model.K'" in refusal(content, name="N")
    (tmp_path / "a.mat").write_bytes(content)
    status, _, err = run_command(capsys, "profile", tmp_path / "a.mat", "--name", "N")
    assert status == 1 and "name is 'N'" in err


@pytest.mark.parametrize("values", [VALUES, VALUES * (1 + 2j), A, A * 1j, np.uint8([[200, 1]])])
def test_version_4(values):
    matrix = read_bytes(saved(scipy.io.savemat, {"A": values, "title": "text"}, format="4"))
    assert sp.issparse(matrix) == sp.issparse(values)
    assert_same(*(sp.coo_array(each).toarray() for each in (matrix, values * 1.0)))


@pytest.mark.parametrize("other", [1.0, 1j])
def test_a_dtype_is_the_variables_own_class_however_it_is_stored(other):
    values = np.uint8([[200, 1], [2, 3]])
    as_bytes = mat({"A": values}, compressed=False)[128:]
    # Byte 16 of a variable is its class, and 6 means double.
    doubles = as_bytes[:16] + b"\x06" + as_bytes[17:]
    assert_same(read_bytes(mat({"z": other}) + doubles), values.astype(float))
    assert_same(read_bytes(mat({"z": other}) + as_bytes), values)
    single = VALUES.astype("f4") * np.complex64(1j)
    assert_same(read_bytes(mat({"z": other, "A": single})), single)


def test_refusals_say_what_the_file_holds():
    assert "'K', 'M': choose one with name=" in refusal(mat({"K": A, "M": VALUES}))
    assert "has no matrix: it holds 'title'" in refusal(mat({"title": "text"}))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the child's memory")
def test_what_unpacks_past_the_free_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 140 * 10**6)
    assert "more than 70.0 MB" in refusal(mat({"A": np.zeros((4000, 4000))}))


def test_a_large_matrix_comes_back_whole_and_writable(tmp_path):
    values = np.random.default_rng(0).random((700, 300))
    scipy.io.savemat(tmp_path / "a.mat", {"A": values})
    assert_same(matrix := ts.read(tmp_path / "a.mat"), values)
    assert matrix.flags.writeable


def test_without_a_child_this_process_reads(monkeypatch):
    monkeypatch.setattr(children, "_idle", [])
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert_same(read_bytes(mat({"A": VALUES})), VALUES)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_file_is_read_or_is_a_value_error(compressed):
    content = mat({"Problem": PROBLEM}, compressed)
    assert refusals_when_damaged(content, step=7) > len(content) // 70
    assert "damaged or cut short" in refusal(content[:-9])


def test_a_file_that_crashes_scipy_is_refused():
    """It holds a text without dimensions."""
    content = mat({"a": "b"}, compressed=False)
    size, rest = struct.unpack_from("<I", content, 132)[0], content[168:]
    head = content[:132] + struct.pack("<I", size - 8) + content[136:152]
    assert "damaged" in refusal(head + struct.pack("<II", 5, 0) + rest)
    assert_same(read_bytes(mat({"A": VALUES})), VALUES)
