"""Compile the common kernels into the disk cache, so that no later call waits for them."""

import argparse
import time
from functools import partial

from tensorsmith.core.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def run(options: argparse.Namespace) -> int:
    from tensorsmith import catalog
    from tensorsmith.display.progress import compile_with_progress
    from tensorsmith.kernels.runtime import cache, compiling

    if (folder := cache.writable_folder()) is None:
        raise ValueError("no cache folder is writable: set NUMBA_CACHE_DIR to one that is")
    start, forms = time.perf_counter(), catalog.common_forms()
    compile_with_progress([partial(compiling.object_code, form) for form in forms], wanted=True)
    # It may be for an image or for CI, which keep only the one folder.
    for form in forms:
        if cache.read(form.name, [folder]) is None:
            cache.write(form.name, compiling.object_code(form))
    if lacking := [form for form in forms if cache.read(form.name, [folder]) is None]:
        raise ValueError(f"{len(lacking)} kernels could not be written to {folder}: is it full?")
    seconds = time.perf_counter() - start
    print(f"The common kernels are ready in {printable(str(folder))} ({seconds:.0f} s).")
    return 0
