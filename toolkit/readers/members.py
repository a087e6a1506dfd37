"""Which file in an archive or a folder is its matrix."""

import re
from pathlib import PurePosixPath

from tensorsmith.readers.kinds import COMPRESSED, no_such, stem_and_suffix, the_only

_MOST_MEMBERS = 100_000
_ARCHIVE_SUFFIX = re.compile(rf"\.(?:tar{COMPRESSED}|tgz|tbz2?|txz|zip)$", re.I)
_TABLE = re.compile(rf"([^.].*)\.(?:csv|tsv|txt|edgelist|el){COMPRESSED}", re.I)
_NO_EDGES = re.compile("readme|licen[cs]e|citation|notes|barcodes|genes|features|nodes$", re.I)
_HAVE_NAMES_INSIDE = "mat", "h5ad", "h5", "npz"
# How surely a file is the matrix, by its name.
_NONE, _A_TABLE, _OF_EDGES, A_MATRIX, _OF_ITS_FOLDER, _OF_THE_CONTAINER, _COUNTS = range(7)
# How the caller's name fits a file's path.
_UNNAMED, _BY_FOLDER, _BY_STEM, _BY_FILE, _BY_PATH = range(5)


def _stem(path: PurePosixPath) -> str:
    table = _TABLE.fullmatch(path.name)
    return table[1] if table else stem_and_suffix(path.name)[0]


class Choice:
    """Is offered the files one by one, since a tar archive is read in one pass."""

    def __init__(self, kind: str, own_name: str, wanted: str | None) -> None:
        self._kind, self._wanted = kind, wanted
        self._stem = _ARCHIVE_SUFFIX.sub("", own_name)
        self._best, self._candidates = (_UNNAMED, _A_TABLE), list[str]()
        self._offered: list[str] = []
        self._matrices: list[str] = []
        self._count = 0

    def claim(self, path: PurePosixPath) -> int:
        """How likely a file is to be the matrix, by its name.

        Its folder's name counts as well, since a downloaded archive may have been renamed.
        """
        stem, suffix = stem_and_suffix(path.name)
        if (stem, suffix) == ("matrix", "mtx") and self._kind == "folder":  # 10x's
            return _COUNTS
        if stem and stem in (self._stem, path.parent.name):
            return _OF_THE_CONTAINER if stem == self._stem else _OF_ITS_FOLDER
        if stem:
            return A_MATRIX
        if not (stem := _stem(path)):
            return _OF_EDGES if path.name.startswith("out.") else _NONE  # KONECT's
        if stem == self._stem or re.search("edge|link", stem, re.I):
            return _OF_EDGES
        return _NONE if _NO_EDGES.search(stem) else _A_TABLE

    def _fit(self, path: PurePosixPath) -> int:
        if self._wanted is None:
            return _UNNAMED
        wanted, whole = f"/{self._wanted.strip('/')}/", f"/{path}/"
        if wanted.startswith(whole):
            return _BY_PATH
        if whole.endswith(wanted):
            return _BY_FILE
        if not self.claim(path):
            return _UNNAMED
        if f"/{path.parent}/{_stem(path)}/".endswith(wanted):
            return _BY_STEM
        return _BY_FOLDER if wanted in whole else _UNNAMED

    def count(self) -> None:
        """Count a member, be it a file or not, and refuse too many."""
        self._count += 1
        if self._count > _MOST_MEMBERS:
            raise ValueError(f"the {self._kind} has over {_MOST_MEMBERS:,} members, the limit")

    def offer(self, name: str) -> bool:
        """Whether this file is, so far, the one to read."""
        path = PurePosixPath(name)
        self._offered.append(name[-200:])
        if claim := self.claim(path):
            self._matrices.append(self._offered[-1])
        if (rank := (self._fit(path), claim)) > self._best:
            self._best, self._candidates = rank, []
        if rank == self._best:
            self._candidates.append(name[-4096:])
        return rank == self._best and len(self._candidates) == 1

    def inner_name(self, name: str) -> str | None:
        """What is left of the caller's name for a file to choose by, as in "a.mat/K"."""
        path = PurePosixPath(name)
        if self._wanted is None or (fit := self._fit(path)) == _UNNAMED:
            return self._wanted
        return self._wanted.strip("/")[len(str(path)) + 1 :] or None if fit == _BY_PATH else None

    def chosen(self) -> str:
        if self._wanted is not None and self._best[0] == _UNNAMED:
            suffixes = [stem_and_suffix(PurePosixPath(each).name)[1] for each in self._candidates]
            if len(suffixes) != 1 or suffixes[0] not in _HAVE_NAMES_INSIDE:
                raise no_such(self._wanted, self._kind, self._matrices or self._offered)
        return the_only(self._candidates, self._kind, self._offered)
