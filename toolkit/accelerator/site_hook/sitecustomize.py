"""Does the job of `tensorsmith.pth` where Python does not read that, as in a folder of PYTHONPATH.

`tensorsmith run` puts this folder first on PYTHONPATH. Any Python may get here, so it stays plain.
"""

import os
import sys


def _import_tensorsmith(folder: str) -> None:
    """`folder` holds the package, which the command may have found in its working folder."""
    if folder not in sys.path and os.path.isdir(os.path.join(folder, "tensorsmith")):
        sys.path.append(folder)
    try:
        __import__("tensorsmith")
    except ImportError:  # the command says so if no process has it
        return


def _run_the_hidden_one() -> None:
    """Run the user's or the system's own `sitecustomize`, which this file hides."""
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


if __name__ == "sitecustomize":
    _here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != _here]
    if os.environ.get("TENSORSMITH", "") not in ("", "off") and sys.version_info[:2] >= (3, 11):
        _import_tensorsmith(os.path.normpath(os.path.join(_here, "..", "..", "..")))
    _run_the_hidden_one()
