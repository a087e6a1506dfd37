"""The packages that only some features need."""

import importlib
from typing import Any

_PACKAGES = {
    "dask": '"dask[array,distributed]"',
    "hdf5": "h5py",
    "plot": "matplotlib",
    "testing": "hypothesis",
    "xla": "ml_dtypes",
}


def import_extra(module: str, extra: str, needed_by: str) -> Any:
    """The module, or an ImportError of one line that says what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise ImportError(
            f"{needed_by} needs the extra tensorsmith[{extra}]: pip install {_PACKAGES[extra]}"
        ) from None
