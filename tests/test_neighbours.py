"""Other libraries' arrays, and missing extras. `test_peers.py` has PyTorch and JAX themselves."""

import numpy as np
import pytest

import tensorsmith as ts
from foreign_arrays import USES, check_like_numpy
from support import run_python


class Foreign:
    """As in PyTorch, `size` is a method and `dtype` is not NumPy's."""

    dtype = "foreign.float64"

    def __init__(self, array):
        self._array, self.shape = array, array.shape

    def size(self):
        return self.shape


class ByDlpack(Foreign):
    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class ByMethod(ByDlpack):
    def __array__(self, dtype=None, copy=None):
        return np.array(self._array, dtype, copy=copy)


class ByInterface(Foreign):
    @property
    def __array_interface__(self):
        return self._array.__array_interface__


@pytest.mark.parametrize("kind", [ByMethod, ByInterface, ByDlpack])
@pytest.mark.parametrize("use", USES)
def test_each_protocol_gives_what_an_ndarray_does(use, kind):
    check_like_numpy(use, kind)


def test_an_array_that_cannot_be_read_is_a_type_error_with_its_librarys_advice():
    class Tracked:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("detach it first")

    with pytest.raises(TypeError, match=r"b is a Tracked that NumPy cannot read: detach it first"):
        ts.matmul(ts.to_sparse([[1.0]]), Tracked())


def test_a_missing_extra_gives_one_line_on_what_to_install():
    code = """
        import importlib, sys
        sys.modules.update(dict.fromkeys(["distributed", "hypothesis", "matplotlib", "ml_dtypes"]))
        import tensorsmith as ts
        for use in (
            lambda: importlib.import_module("tensorsmith.distributed"),
            lambda: importlib.import_module("tensorsmith.testing"),
            ts.Layout.parse("f32[2]").plot,
            lambda: ts.unpack(bytes(2), "bf16[1]"),
        ):
            try:
                use()
            except ImportError as error:
                print(error, error.__cause__)
        print("<svg" in ts.Layout.parse("f32[2]")._repr_html_())
    """
    assert run_python(code).splitlines() == [
        "tensorsmith.distributed needs the extra tensorsmith[dask]: "
        'pip install "dask[array,distributed]" None',
        "tensorsmith.testing needs the extra tensorsmith[testing]: pip install hypothesis None",
        "plot needs the extra tensorsmith[plot]: pip install matplotlib None",
        "bf16 needs the extra tensorsmith[xla]: pip install ml_dtypes None",
        "True",
    ]
