"""Starting a child process that the user's program does not notice, and that runs none of its code.

A child is in a session of its own, and holds none of this process's files. So Ctrl-C does not reach
it, and nobody waits for it.
"""

import ctypes
import os
import subprocess
import sys
import threading

from tensorsmith.kernels.runtime import cache, thread_count

# The fork makes it no child of ours for `os.wait`, which is the program's to call.
_PROGRAM = """
import os, sys
_, detaches, niceness, *sys.path[:] = sys.argv
if detaches == "True" and os.fork():
    os._exit(0)
from tensorsmith.kernels.runtime.child_main import serve
serve(int(niceness))
"""
_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
# Those of the interpreter that say where code may come from, and what may be written.
_FLAGS = {
    "isolated": "-I",
    "ignore_environment": "-E",
    "no_user_site": "-s",
    "no_site": "-S",
    "dont_write_bytecode": "-B",
}
# What a compiler needs, and then a reader of files.
_PACKAGES = (
    *("tensorsmith", "lazy_loader", "llvmlite", "numba", "numpy"),
    *("scipy", "h5py", "hdf5plugin", "rich"),
)
_PR_GET_CHILD_SUBREAPER = 37


def is_possible() -> bool:
    """Whether `sys.executable` is Python. In a frozen or embedded one, it is the application."""
    name = os.path.basename(sys.executable or "").lower()
    return not hasattr(sys, "frozen") and "python" in name and os.path.isfile(sys.executable)


def _holds_a_needed_package(folder: str) -> bool:
    """Whether a folder holds such a package itself, and not a clone or a cache of that name."""
    starts = (f"{folder}/{name}/__init__.{end}" for name in _PACKAGES for end in ("py", "pyc"))
    return any(map(os.path.isfile, starts))


def _search_path() -> list[str]:
    """The standard library and then the folders of what a child needs, not the program's."""
    library = os.path.dirname(os.__file__)
    standard, others = [], []
    for entry in sys.path:
        try:
            entry = os.path.abspath(entry)
        except OSError:  # it is relative, and the working folder is gone
            continue
        name = os.path.basename(entry)
        is_its_archive = name.startswith("python3") and name.endswith(".zip")
        if entry == library or name in ("lib-dynload", "DLLs") or is_its_archive:
            standard.append(entry)
        elif os.path.isfile(entry) or _holds_a_needed_package(entry):
            others.append(entry)
    return standard + others


def _environment() -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("TENSORSMITH", "TENSORSMITH_RUN", "PYTHONINSPECT")
    }
    if (folder := cache.writable_folder()) is not None:
        # The program may have changed the variable, or its working folder.
        environment["NUMBA_CACHE_DIR"] = str(folder.parents[1])
    return environment | _SETTINGS


def _adopts_orphans() -> bool:
    """Whether orphans become this process's children, as in a container's first process.

    A detached child would then come back as a zombie.
    """
    is_subreaper = ctypes.c_int()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(is_subreaper), 0, 0, 0)
    return os.getpid() == 1 or bool(is_subreaper)


def _niceness() -> int:
    """How far to lower the child's priority.

    A process with one thread has little to gain, and is often one of a pool that fills the cores.
    """
    return 19 if thread_count.current() == 1 else 10


def start(requests: int, replies: int, in_background: bool) -> None:
    """The descriptors are the child's standard input and output."""
    detaches = hasattr(os, "fork") and not _adopts_orphans()
    flags = [flag for name, flag in _FLAGS.items() if getattr(sys.flags, name)]
    arguments = str(detaches), str(_niceness() if in_background else 0), *_search_path()
    process = subprocess.Popen(
        [sys.executable, *flags, "-P", "-c", _PROGRAM, *arguments],
        stdin=requests,
        stdout=replies,
        stderr=subprocess.DEVNULL,
        env=_environment(),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    if detaches:
        process.wait()
    elif hasattr(os, "fork"):
        threading.Thread(target=process.wait, name="tensorsmith", daemon=True).start()
    else:
        process.returncode = 0  # or it would warn that nobody waited
