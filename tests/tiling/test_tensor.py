import copy
import io
import pickle

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts


@given(st.lists(st.integers(0, 4), max_size=4), st.integers(0, 9))
def test_every_element_sits_at_its_offset_and_the_rest_is_zero(dims, alignment):
    array = np.arange(1, np.prod(dims, dtype=int) + 1).reshape(dims)
    tensor = ts.Tensor(array, alignment=alignment)
    shape = tensor.tensor_shape
    assert list(shape.indices()) == list(np.ndindex(*dims))
    expected = np.zeros(shape.storage_size, int)
    expected[[shape.offset(index) for index in shape.indices()]] = array.ravel()
    assert tensor.storage.tolist() == expected.tolist()


def test_a_tensor_owns_its_memory_and_lends_views():
    array = np.ones((2, 3))
    for tensor in (
        (made := ts.Tensor(array, alignment=4)),
        pickle.loads(pickle.dumps(made)),
        copy.deepcopy(made),
    ):
        np.asarray(tensor)[1, 0] = 5
        np.array(tensor)[0, 0] = 9
        assert tensor.storage.tolist() == [1, 1, 1, 0, 5, 1, 1, 0]
        tensor[1, 0] = 1
    assert not np.shares_memory(array, ts.Tensor(array))


def test_shapes_compare_without_their_alignment():
    plain, padded = (ts.TensorShape((2, 3), data_format="NC", alignment=a) for a in (0, 8))
    assert plain == padded == pickle.loads(pickle.dumps(padded)) and hash(plain) == hash(padded)
    assert plain != ts.TensorShape((2, 3), data_format="CN")
    with pytest.raises(ValueError, match="outside"):
        padded.offset((0, 3))
    with pytest.raises(ValueError, match="more than"):
        ts.TensorShape((2**40, 2**40))


@pytest.mark.parametrize(
    ("array", "body"),
    [
        (np.float16(0.1), "( )\n[ 0.0999756  ]\n"),
        (np.array([2**63 + 1], "u8"), "( 0 )\n[ 9223372036854775809  ]\n"),
        (np.array([np.nan, -np.inf, -0.0]), "( 0 )\n[ nan -inf -0  ]\n"),
        (np.array([0.1], ml_dtypes.bfloat16), "( 0 )\n[ 0.100098  ]\n"),
        (np.array([1 + 0.5j]), "( 0 )\n[ 1+0.5j  ]\n"),
        (np.array(["a\x1b"]), "( 0 )\n[ a\\x1b  ]\n"),
        (np.ones(5000, int), f"( 0 )\n[ {'1 ' * 5000} ]\n"),
        (np.ones((10**9, 0, 3)), ""),
    ],
    ids=range(8),
)
def test_text(array, body, tmp_path):
    tensor, file = ts.Tensor(array, name="\x1b[2J", alignment=2), io.StringIO()
    assert str(tensor) == f"\\x1b[2J, shape = {tensor.tensor_shape}\n{body}"
    tensor.write(file)
    tensor.write(tmp_path / "t.txt")
    assert file.getvalue() == (tmp_path / "t.txt").read_text() == str(tensor)


def test_repr_is_short():
    assert len(repr(ts.Tensor(np.ones((500, 500)), name="n" * 999))) < 120
