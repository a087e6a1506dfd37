"""The limits that Linux's control groups put on this process, as containers and Slurm set them."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")
# For versions 2 and 1: the limit, the usage, and the prefix of the statistics that count children.
_MEMORY_FILES = [
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]


def _groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group and of each above it, since any of them may limit it."""
    with contextlib.suppress(OSError, ValueError):
        own = [line.split(":", 2)[1:] for line in (_PROCESS / "cgroup").read_text().splitlines()]
        for mount in (_PROCESS / "mountinfo").read_text().splitlines():
            (_, _, _, root, top, *_), (kind, *_, options) = map(str.split, mount.split(" - ", 1))
            if kind == "cgroup2" or (kind == "cgroup" and controller in options.split(",")):
                wanted = "" if kind == "cgroup2" else controller
                for path in (Path(path) for names, path in own if wanted in names.split(",")):
                    # A container may see only its own group, under the host's name for it.
                    inner = path.relative_to(root) if path.is_relative_to(root) else Path()
                    yield from (top / each for each in (inner, *inner.parents))


@functools.cache
def cpu_quota() -> float:
    """The cores' worth of time that this process may use."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                time, period = map(int, " ".join((group / f).read_text() for f in files).split())
                if time > 0:
                    quotas.append(time / period)
    return min(quotas)


def free_memory() -> float:
    """The bytes left under the limits. Pages of files count as free, since they are given up."""
    left = [math.inf]
    for group in _groups("memory"):
        for limit, usage, prefix in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):
                free = int((group / limit).read_text()) - int((group / usage).read_text())
                stats = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                files = (int(stats.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
                left.append(max(0, free + sum(files)))
    return min(left)
