"""Setuptools' build backend, with `tensorsmith.pth` added to the top of every wheel.

Setuptools has no setting that puts such a file in both plain and editable wheels.
"""

import base64
import hashlib
import zipfile
from pathlib import Path
from typing import Any

from setuptools import build_meta
from setuptools.build_meta import (  # noqa: F401  # the hooks that stay as they are
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

_HOOK = Path(__file__).with_name("tensorsmith.pth")


def _add_hook(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as old:
        members = [(info, old.read(info)) for info in old.infolist()]
    hook = _HOOK.read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(hook).digest()).rstrip(b"=").decode()
    with zipfile.ZipFile(wheel, "w") as new:
        hook_info = zipfile.ZipInfo(_HOOK.name, members[0][0].date_time)
        hook_info.external_attr = 0o100644 << 16
        new.writestr(hook_info, hook)
        for info, content in members:
            if info.filename.endswith(".dist-info/RECORD"):
                content = f"{_HOOK.name},sha256={digest},{len(hook)}\n".encode() + content
            new.writestr(info, content)
    return wheel.name


def build_wheel(wheel_directory: str, *arguments: Any, **options: Any) -> str:
    name = build_meta.build_wheel(wheel_directory, *arguments, **options)
    return _add_hook(Path(wheel_directory, name))


def build_editable(wheel_directory: str, *arguments: Any, **options: Any) -> str:
    name = build_meta.build_editable(wheel_directory, *arguments, **options)
    return _add_hook(Path(wheel_directory, name))
