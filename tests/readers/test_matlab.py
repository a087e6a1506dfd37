import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from saved_files import VALUES, read_bytes, refusal, refusals_when_damaged, saved
from support import assert_same, assert_sound
from tensorsmith.core import memory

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


def test_refusals_say_what_the_file_holds():
    assert "singles out none: 'K', 'M'" in refusal(mat({"K": A, "M": VALUES}))
    assert "has no matrix: it holds 'title'" in refusal(mat({"title": "text"}))


def test_claimed_sizes_are_checked_first(monkeypatch):
    content = mat({"A": np.array([[1, "a"]], object)}, compressed=False)
    huge = content.replace(struct.pack("<2i", 1, 2), struct.pack("<2i", 2**30, 2**30), 1)
    assert "lacks some of its arrays" in refusal(huge)
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**6)
    assert "1.0 MB is free" in refusal(mat({"A": np.zeros((500, 500))}))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_file_is_read_or_is_a_value_error(compressed):
    content = mat({"Problem": PROBLEM}, compressed)
    assert refusals_when_damaged(content) > len(content) // 4
    assert "damaged or cut short" in refusal(content[:-9])


@pytest.mark.parametrize("value", ["b", VALUES, sp.csc_array(VALUES)])
def test_an_array_without_dimensions_is_refused(value):
    """SciPy crashes on such text."""
    content = mat({"a": value}, compressed=False)
    size, rest = struct.unpack_from("<I", content, 132)[0], content[168:]
    head = content[:132] + struct.pack("<I", size - 8) + content[136:152]
    assert "no dimensions" in refusal(head + struct.pack("<II", 5, 0) + rest)
