"""Add the installed SciPy to the accelerator's tested releases. `nox -s scipy` must then pass."""

import importlib
import sys
import textwrap
from pathlib import Path

import scipy

from tensorsmith.accelerator import ADAPTERS
from tensorsmith.accelerator.fingerprints import fingerprint, functions_in, is_scipys, reached_from

LIST = Path(__file__).parents[1] / "toolkit" / "accelerator" / "tested_scipy.txt"


def fingerprints() -> set[str]:
    """Of whole packages and all that they reach, so that a new operation needs none added."""
    functions = set()
    for package in ADAPTERS:
        importlib.import_module(package)
        modules = [m for name, m in list(sys.modules.items()) if name.rpartition(".")[0] == package]
        members = [member for module in modules for member in vars(module).values()]
        classes = [each for each in members if isinstance(each, type) and is_scipys(each)]
        members += [
            each for kind in classes for base in kind.__mro__ for each in vars(base).values()
        ]
        members += [each.fset for each in members if isinstance(each, property)]
        for function in {each for member in members for each in functions_in(member)}:
            functions |= reached_from(None, function)
    return {fingerprint(each.__code__) or "" for each in functions} - {""}


if __name__ == "__main__":
    releases, _, known = LIST.read_text().partition("\n")
    releases = " ".join(sorted({*releases.split(), scipy.__version__}))
    known = " ".join(sorted({*known.split(), *fingerprints()}))
    LIST.write_text(f"{releases}\n{textwrap.fill(known, 100)}\n")
