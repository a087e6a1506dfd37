"""Show where compiled kernels are kept and how many there are, or delete them."""

import argparse
import shutil
from pathlib import Path

from tensorsmith.core.text import format_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete those of every version")


def _contents(folders: list[Path]) -> list[str]:
    """The number of kernels, and their size."""
    # A name with a dot is a claim or a draft.
    sizes = [path.stat().st_size for folder in folders for path in folder.glob("[!.]*")]
    return [f"{len(sizes):,}", format_bytes(sum(sizes))]


def run(options: argparse.Namespace) -> int:
    from tensorsmith.display.table_report import TableReport
    from tensorsmith.kernels.runtime import cache

    if options.clear:
        folders = [each for place in cache.places() for each in cache.generations_in(place)]
        count, size = _contents(folders)
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        if kept := [folder for folder in folders if any(folder.glob("[!.]*"))]:
            raise ValueError(f"could not delete the kernels in {', '.join(map(str, kept))}")
        print(f"Deleted {count} kernels ({size}).")
        return 0

    rows, written = [], cache.writable_folder()
    for place in cache.places():
        own = place / cache.GENERATION
        others = [each for each in cache.generations_in(place) if each != own]
        rows.append([str(place), *_contents([own]), *_contents(others)])
    title = "No folder is writable: set NUMBA_CACHE_DIR to one that is"
    if written is not None:
        title = f"New kernels go to {written.parent}"
    headers = "Folder", "Kernels", "Size", "Of other versions", "Their size"
    print(TableReport(title, ["All these folders are read."], headers, rows, headers[1:]))
    return 0
