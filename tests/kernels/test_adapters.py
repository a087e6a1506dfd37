"""What the adapters assume of CPython, NumPy, Numba and llvmlite."""

import ctypes
import importlib.metadata

import numba
import numpy as np
import pytest
from llvmlite import binding
from packaging.requirements import Requirement

from tensorsmith.kernels.runtime import cpython, llvm
from tensorsmith.kernels.runtime.codegen import compiler, numba_adapter, views
from tensorsmith.kernels.runtime.signature import SpanArgument, Words


def field(owner, offset, kind=ctypes.c_int64):
    return kind.from_address(id(owner) + offset).value


@pytest.mark.parametrize(
    "array", [np.ones((2, 3, 4), ">i2")[:, ::-2], np.frombuffer(bytes(16), "c8"), np.ones((2, 2))]
)
def test_the_fields_of_an_array_are_where_kernels_read_them(array):
    assert field(array, cpython.TYPE) == id(np.ndarray)
    assert field(array, cpython.DATA) == array.ctypes.data
    assert field(array, cpython.RANK, ctypes.c_int) == array.ndim
    for offset, expected in (cpython.SHAPE, array.shape), (cpython.STRIDES, array.strides):
        assert tuple((ctypes.c_int64 * array.ndim).from_address(field(array, offset))) == expected
    flags, dtype = field(array, cpython.FLAGS, ctypes.c_int), array.dtype
    assert bool(flags & cpython.C_CONTIGUOUS) == array.flags.c_contiguous
    assert bool(flags & cpython.WRITEABLE) == array.flags.writeable
    assert field(array, cpython.DTYPE) == id(dtype)
    assert field(dtype, cpython.ITEMSIZE) == dtype.itemsize
    assert field(dtype, cpython.KIND, ctypes.c_char).decode() == dtype.kind
    assert field(dtype, cpython.BYTE_ORDER, ctypes.c_char).decode() == dtype.byteorder


def test_an_unknown_array_layout_is_refused_before_any_kernel_reads_it(monkeypatch):
    assert all(cpython.symbols().values())
    monkeypatch.setattr(cpython, "ITEMSIZE", cpython.ITEMSIZE - 8)
    with pytest.raises(ImportError, match="NumPy"):
        cpython.symbols()


def test_llvmlites_c_functions_take_what_its_own_binding_passes():
    def widths(kinds):
        return [ctypes.sizeof(kind) for kind in kinds]

    for name, (_, *parameters) in llvm.PROTOTYPES.items():
        theirs = getattr(binding.ffi.lib, f"LLVMPY_{name}").argtypes or ()
        # The binding declares only the first parameters of some, and none of others.
        assert widths(parameters[: len(theirs)]) == widths(theirs), name
    assert llvm.process_triple() == binding.get_process_triple()
    assert llvm.host_cpu() == binding.get_host_cpu_name()
    if llvm.host_features():
        assert llvm.host_features() == binding.get_host_cpu_features().flatten()


def first_word(task: int, words: Words) -> int:
    return words[task]


SIGNATURE = int, SpanArgument("i", 8, True, False)


def test_numba_passes_two_pointers_and_then_each_field_of_each_argument():
    with numba_adapter.compiling():
        lowered = numba_adapter.lower(first_word, [*map(views.numba_type, SIGNATURE)], numba.int64)
    function = lowered.library.get_function(lowered.fndesc.mangled_name)
    assert [str(each.type) for each in function.arguments] == ["ptr", "ptr", "i64", "ptr", "i64"]


def test_a_compiled_kernel_exports_one_symbol_and_needs_none_of_numbas():
    module = compiler.optimized(first_word, SIGNATURE, "only")
    values = [*module.functions, *module.global_variables]
    assert [v.name for v in values if not v.is_declaration and v.linkage.name == "external"] == [
        "only"
    ]
    assert {v.name for v in values if v.is_declaration and v.name[:5] != "llvm."} <= {
        *cpython.symbols()
    }


def test_numba_is_capped_at_the_minor_version_that_these_tests_ran_on():
    requirements = map(Requirement, importlib.metadata.requires("tensorsmith"))
    (allowed,) = (each.specifier for each in requirements if each.name == "numba")
    major, minor = numba.version_info.short
    assert numba.__version__ in allowed and f"{major}.{minor + 1}" not in allowed
