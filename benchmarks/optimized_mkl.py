"""MKL's inspector-executor interface, with the hints that let it optimize, through ctypes."""

import ctypes
import importlib.metadata
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

_NO_TRANSPOSE, _GENERAL, _ROW_MAJOR, _AGGRESSIVE_MEMORY = 10, 20, 101, 81
_EXPECTED_CALLS = 100_000


class _Description(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


def library_path() -> str:
    files = importlib.metadata.files("mkl") or []
    return next(str(file.locate()) for file in files if file.name.startswith("libmkl_rt."))


def _pointer(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def optimized_product(a: Any, x: Any) -> Callable[[], Any]:
    """A call that returns `a @ x`, for CSR with 32-bit indices."""
    mkl = ctypes.CDLL(library_path())

    def run(name: str, *arguments: Any) -> None:
        if status := getattr(mkl, f"mkl_sparse_{name}")(*arguments):
            raise RuntimeError(f"mkl_sparse_{name} returned {status}")

    letter, real = ("d", ctypes.c_double) if a.dtype == np.float64 else ("s", ctypes.c_float)
    arrays = a.indptr.astype(np.int32), a.indices.astype(np.int32), a.data
    handle, general = ctypes.c_void_p(), _Description(_GENERAL, 0, 0)
    layout = map(_pointer, (arrays[0], arrays[0][1:], *arrays[1:]))
    run(f"{letter}_create_csr", ctypes.byref(handle), 0, *a.shape, *layout)
    if x.ndim == 1:
        run("set_mv_hint", handle, _NO_TRANSPOSE, general, _EXPECTED_CALLS)
    else:
        run("set_mm_hint", handle, _NO_TRANSPOSE, general, _ROW_MAJOR, x.shape[1], _EXPECTED_CALLS)
    run("set_memory_hint", handle, _AGGRESSIVE_MEMORY)
    run("optimize", handle)
    head, shape = (_NO_TRANSPOSE, real(1), handle, general), (a.shape[0], *x.shape[1:])
    multiply = getattr(mkl, f"mkl_sparse_{letter}_{'mv' if x.ndim == 1 else 'mm'}")
    source, zero = _pointer(x), real(0)

    def product(keep_alive: object = (arrays, x)) -> Any:
        y = np.empty(shape, a.dtype)
        if x.ndim == 1:
            multiply(*head, source, zero, _pointer(y))
        else:
            width = x.shape[1]
            multiply(*head, _ROW_MAJOR, source, width, width, zero, _pointer(y), width)
        return y

    weakref.finalize(product, mkl.mkl_sparse_destroy, handle)
    return product
