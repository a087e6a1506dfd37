"""The adapter to CPython's and NumPy's C interfaces: all that machine code knows of either."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int, c_long, c_size_t, c_void_p, py_object
from typing import Any

import numpy as np

# The offsets of the fields of an object, of a tuple, of a NumPy 2 array, and of its dtype.
_HEAD = object.__basicsize__
TYPE = _HEAD - 8
TUPLE_SIZE, TUPLE_ITEMS = _HEAD, tuple.__basicsize__
DATA, RANK, SHAPE, STRIDES, _, DTYPE, FLAGS = range(_HEAD, _HEAD + 56, 8)
KIND, BYTE_ORDER, DTYPE_FLAGS, ITEMSIZE = _HEAD + 8, _HEAD + 10, _HEAD + 16, _HEAD + 24
C_CONTIGUOUS, WRITEABLE, HAS_OBJECT = 0x1, 0x400, 0x1
FASTCALL = 0x80
# The monotonic clock that needs no GIL. The newer one writes to a pointer.
CLOCK_RETURNS = sys.version_info < (3, 13)
CLOCK = "_PyTime_GetPerfCounter" if CLOCK_RETURNS else "PyTime_PerfCounterRaw"
# What compiled code depends on, beyond the processor.
INTERFACE = sys.version_info[:2], _HEAD

_FUNCTIONS = (
    CLOCK,
    *("PyErr_Occurred", "PyErr_SetString", "PyEval_RestoreThread", "PyEval_SaveThread"),
    *("PyFloat_AsDouble", "PyLong_AsLongLong", "PyLong_FromLongLong", "PyObject_IsTrue"),
    *("PyObject_Vectorcall", "PyType_IsSubtype"),
    *("PyThread_acquire_lock", "PyThread_get_thread_native_id", "PyThread_release_lock"),
)


def _function(name: str, result: Any, *arguments: Any) -> Any:
    # Not `pythonapi.name`, whose types are shared with every other user of ctypes.
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_builtin = _function("PyCFunction_NewEx", py_object, c_void_p, py_object, c_void_p)


def _check_array_layout() -> None:
    def word(owner: object, offset: int, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(id(owner) + offset).value

    array = np.empty((3, 2), np.int16)
    found = [word(array, TYPE), word(array, DTYPE), word(array, RANK, c_int)]
    found += word(array.dtype, KIND, ctypes.c_char), word(array.dtype, ITEMSIZE)
    held = (array,)
    found += word(np.dtype(object), DTYPE_FLAGS) & HAS_OBJECT, word(held, TUPLE_ITEMS)
    if found != [id(np.ndarray), id(array.dtype), 2, b"i", 2, HAS_OBJECT, id(held[0])]:
        raise ImportError(f"tensorsmith does not know the arrays of NumPy {np.__version__}")


def symbols() -> dict[str, int]:
    """The address of everything in the interpreter and the system that kernels refer to."""
    _check_array_layout()
    functions = {name: _function(name, None) for name in _FUNCTIONS}
    if sys.platform == "win32":
        functions["tensorsmith_yield_core"] = ctypes.WinDLL("kernel32").SwitchToThread
    else:
        functions["tensorsmith_yield_core"] = ctypes.CDLL(None).sched_yield
    addresses = {name: ctypes.cast(each, c_void_p).value or 0 for name, each in functions.items()}
    classes = {"ndarray": np.ndarray, "tuple": tuple, "error": IndexError}
    return addresses | {f"tensorsmith_{name}": id(each) for name, each in classes.items()}


def builtin_function(definition: int, bound: object) -> Callable[..., int]:
    """The function that the `PyMethodDef` at an address describes, with `bound` as its `self`."""
    function: Callable[..., int] = _new_builtin(definition, bound, None)
    return function


def allocate_forever(nbytes: int) -> int:
    address: int = _function("PyMem_RawCalloc", c_void_p, c_size_t, c_size_t)(1, nbytes)
    return address


def new_held_lock() -> int:
    """The address of one of Python's own locks, which work without the GIL on every system."""
    lock: int = _function("PyThread_allocate_lock", c_void_p)()
    _function("PyThread_acquire_lock", c_int, c_void_p, c_int)(lock, 1)
    return lock


def start_thread(function: int, argument: int) -> bool:
    """Run a C function on a thread of the system's, whatever gevent has made of `threading`.

    False where the system allows no more threads.
    """
    start = _function("PyThread_start_new_thread", c_long, c_void_p, c_void_p)
    return bool(start(function, argument) != -1)
