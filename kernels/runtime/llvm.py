"""The adapter to the C functions of llvmlite's library: the few that loading a kernel needs.

Its Python binding takes longer to import than all the rest of a first call, so only the compiler
uses that.
"""

import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Iterator
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import llvmlite.utils

from tensorsmith.kernels.runtime import ulimits
from tensorsmith.kernels.runtime.interrupts import uninterrupted

# The triple, the processor, its features, the level of optimization, the relocation model and
# the code model.
MachineOptions = tuple[str, str, str, int, str, str]

_LIBRARY_MEGABYTES = 256
_TEXT_OUT = POINTER(c_char_p)
_MACHINE_OPTIONS = c_char_p, c_char_p, c_char_p, c_int, c_char_p, c_char_p
# The result and then the parameters of each, whose name starts with `LLVMPY_`.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "AddSymbol": (None, c_char_p, c_void_p),
    "ContextCreate": (c_void_p,),
    "CreateMCJITCompiler": (c_void_p, c_void_p, c_void_p, c_bool, _TEXT_OUT),
    "CreateObjectFile": (c_void_p, c_char_p, c_size_t),
    "CreateTargetMachine": (c_void_p, c_void_p, *_MACHINE_OPTIONS, c_int, c_int, c_char_p),
    "DisposeObjectFile": (None, c_void_p),
    "FinalizeObject": (None, c_void_p),
    "GetGlobalValueAddress": (c_uint64, c_void_p, c_char_p),
    "GetHostCPUFeatures": (c_int, _TEXT_OUT),
    "GetHostCPUName": (None, _TEXT_OUT),
    "GetProcessTriple": (None, _TEXT_OUT),
    "GetTargetFromTriple": (c_void_p, c_char_p, _TEXT_OUT),
    "InitializeNativeAsmPrinter": (None,),
    "InitializeNativeTarget": (None,),
    "MCJITAddObjectFile": (None, c_void_p, c_void_p),
    "ParseAssembly": (c_void_p, c_void_p, c_char_p, _TEXT_OUT),
    "RemoveModule": (c_bool, c_void_p, c_void_p, _TEXT_OUT),
}

_lock = threading.RLock()


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Hold LLVM's lock and delay Ctrl-C. All use of LLVM and Numba goes within this."""
    with uninterrupted(), _lock:
        yield


@functools.cache
def _library() -> ctypes.CDLL:
    ulimits.require_memory(_LIBRARY_MEGABYTES, "loading LLVM")
    name = llvmlite.utils.get_library_name()
    return ctypes.CDLL(os.path.join(llvmlite.__path__[0], "binding", name))


@functools.cache
def _function(name: str) -> Any:
    return ctypes.CFUNCTYPE(*PROTOTYPES[name])((f"LLVMPY_{name}", _library()))


def _text(name: str) -> str:
    text = c_char_p()
    with in_use():
        _function(name)(byref(text))
    return (text.value or b"").decode()


def process_triple() -> str:
    return _text("GetProcessTriple")


def host_cpu() -> str:
    return _text("GetHostCPUName")


def host_features() -> str:
    """Empty on a system where LLVM cannot tell."""
    features = _text("GetHostCPUFeatures").split(",")
    return ",".join(sorted(features, key=lambda feature: feature[1:]))


def _created(name: str, *arguments: Any) -> int:
    error = c_char_p()
    handle: int | None = _function(name)(*arguments, byref(error))
    if handle is None:
        raise RuntimeError(f"LLVM's {name} failed: {(error.value or b'').decode()}")
    return handle


def new_linker(options: MachineOptions, symbols: dict[str, int]) -> int:
    """The handle of a JIT linker that knows the symbols. It is never freed."""
    _function("InitializeNativeTarget")()
    _function("InitializeNativeAsmPrinter")()
    for name, address in symbols.items():
        _function("AddSymbol")(name.encode(), address)
    settings: list[Any] = [each.encode() if isinstance(each, str) else each for each in options]
    target = _created("GetTargetFromTriple", settings[0])
    if os.name == "nt":
        settings[0] += b"-elf"  # the only kind of object that the linker takes there
    prints_code, is_for_jit, abi = False, True, b""
    machine = _function("CreateTargetMachine")(target, *settings, prints_code, is_for_jit, abi)
    empty_module = _created("ParseAssembly", _function("ContextCreate")(), b"")
    # llvmlite's memory manager keeps an object's sections near each other, as Arm needs.
    keeps_sections_near = options[0].startswith(("aarch64", "arm64"))
    linker = _created("CreateMCJITCompiler", empty_module, machine, keeps_sections_near)
    # It cannot be made without a module, and would take a millisecond to compile even that one.
    _function("RemoveModule")(linker, empty_module, byref(c_char_p()))
    return linker


def link(linker: int, code: bytes, symbol: str) -> int:
    """The address of a symbol of some object code, which is then ready to run."""
    object_file = _function("CreateObjectFile")(code, len(code))
    _function("MCJITAddObjectFile")(linker, object_file)
    _function("DisposeObjectFile")(object_file)
    _function("FinalizeObject")(linker)
    address: int = _function("GetGlobalValueAddress")(linker, symbol.encode())
    return address
