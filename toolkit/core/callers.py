"""Telling the user's own code from that of libraries. It imports only what Python has loaded."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# A file and a line's number.
SourceLine = tuple[str, int]
NO_LINE = "", 0

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_is_users_by_file: dict[str, bool] = {}


def module_of(frame: "FrameType") -> str:
    return str(frame.f_globals.get("__name__", ""))


def is_users(frame: "FrameType") -> bool:
    file = frame.f_code.co_filename
    # Code that a library generates has a name like that of `python -c`.
    if file.startswith("<"):
        return module_of(frame) == "__main__" and not file.startswith("<frozen")
    if (known := _is_users_by_file.get(file)) is None:
        is_installed = "site-packages" in file or "dist-packages" in file
        is_launcher = os.path.dirname(file) == os.path.dirname(sys.executable)
        is_ours = module_of(frame).partition(".")[0] == "tensorsmith"
        known = not (is_installed or is_launcher or is_ours or file.startswith(_STANDARD_LIBRARY))
        _is_users_by_file[file] = known
    return known


def users_line() -> SourceLine:
    """The innermost line of the user's own that has led to this call."""
    frame = sys._getframe().f_back
    while frame is not None and not is_users(frame):
        frame = frame.f_back
    return NO_LINE if frame is None else (frame.f_code.co_filename, frame.f_lineno or 0)


def shown_file(file: str) -> str:
    """A notebook's cell by its number, and a file under the current folder by its path there."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if shell is not None and (cell := shell.compile.format_code_name(file)):
        return str(cell[1])
    try:
        return file.removeprefix(os.getcwd() + os.sep)
    except OSError:  # the folder has been deleted
        return file
