"""What `tensorsmith run` hands over to: a command line, and the environment for it."""

import errno
import os
import re
import shutil
import signal
import site
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from tensorsmith.accelerator import site_hook
from tensorsmith.accelerator.startup import VARIABLE

_PYTHON_SUFFIXES = ".py", ".pyc", ".pyw", ".pyz", ".zip"
# Python's options that may keep it from reading `tensorsmith.pth` or PYTHONPATH.
_ISOLATING = re.compile(r"-[a-zA-VYZ]*[EISs]")


class Program(NamedTuple):
    # The executable's path, and then its arguments from the zeroth on.
    path: str
    arguments: list[str]
    # Whether it is this Python, and sure to find our hook.
    has_hook: bool


def own_python_options() -> list[str]:
    """The options that this Python was started with, as in `python -O -m tensorsmith`."""
    before = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if not before:
        return []
    # Last comes what Python ran: a script, or the value of -m or -c, apart from it or not.
    *options, last = before
    if re.match("-[a-zA-Z]*[cm].", last):
        options.append(re.split("[cm]", last)[0])
    elif options and re.fullmatch("-[a-zA-VYZ]*[cm]", options[-1]):
        options[-1] = options[-1][:-1]
    return [option for option in options if option not in ("-", "--")]


def _is_for_python(name: str) -> bool:
    """Whether Python should run a path: a folder with a `__main__`, or a file of Python.

    Any text file counts, unless its first line names another interpreter.
    """
    if os.path.isdir(name):
        return any(os.path.exists(os.path.join(name, f"__main__.{end}")) for end in ("py", "pyc"))
    if not os.path.exists(name):
        return False
    if name.lower().endswith(_PYTHON_SUFFIXES) or not os.path.isfile(name):
        return True
    if sys.platform == "win32":
        return not name.lower().endswith((".exe", ".com", ".bat", ".cmd"))
    if not os.access(name, os.X_OK):
        return True
    with open(name, "rb") as file:
        start = file.read(256)
    if start.startswith(b"#!"):
        return b"python" in start.partition(b"\n")[0]
    return b"\0" not in start


def program_of(words: Sequence[str], python_options: Sequence[str]) -> Program:
    """`words` are what would follow `python`, or else a command. Raises OSError for neither."""
    name = words[1] if words[0] == "--" and len(words) > 1 else words[0]
    if words[0].startswith("-") and words[0] != "--":
        options = [*python_options, *words]
    elif _is_for_python(name):
        options = list(python_options)
    else:
        # A file that exists is meant, even without `./`.
        path = shutil.which(os.path.abspath(name) if os.path.isfile(name) else name)
        if path is None and os.path.isdir(name):
            raise ValueError(f"{name}: the folder has no __main__.py")
        if path is None:
            raise FileNotFoundError(errno.ENOENT, "No such file or command", name)
        return Program(path, list(words[words[0] == "--" :]), has_hook=False)
    has_hook = not any(map(_ISOLATING.match, options))
    return Program(sys.executable, [sys.executable, *python_options, *words], has_hook)


def _reads_our_pth() -> bool:
    folders = list(site.getsitepackages())
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    return any(os.path.isfile(os.path.join(folder, "tensorsmith.pth")) for folder in folders)


def environment_for(mode: str) -> dict[str, str]:
    environment = {**os.environ, VARIABLE: mode}
    if not _reads_our_pth():
        hook, others = os.path.dirname(site_hook.__file__), environment.get("PYTHONPATH")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [hook, others]))
    return environment


def replace_with(program: Program, environment: Mapping[str, str]) -> NoReturn:
    """Let the program take over this process.

    Do not call it on Windows, where the new process would run on while its shell takes it as ended.
    """
    # Python ignores these two, which another program would inherit.
    for name in "SIGPIPE", "SIGXFSZ":
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    os.execve(program.path, program.arguments, environment)
