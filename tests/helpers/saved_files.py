"""Files as bytes, for the tests of `ts.read`."""

import io
import tarfile
import zipfile
from unittest import mock

import numpy as np
import pytest

import tensorsmith as ts
from tensorsmith.core import memory

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "% a comment\n2 3 3\n1 1 1.5\n2 3 -2e1\n1 2 4\n"
VALUES = np.array([[1.5, 4, 0], [0, 0, -20]])


def saved(save, *arguments, **options):
    buffer = io.BytesIO()
    save(buffer, *arguments, **options)
    return buffer.getvalue()


def packed(members, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, text in members.items():
            content = text.encode() if isinstance(text, str) else text
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_bytes(content, file_name="", **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = file_name
    return ts.read(file, **options)


def refusal(content, file_name="", **options):
    with pytest.raises(ValueError) as caught:
        read_bytes(content, file_name, **options)
    return str(caught.value)


# A damaged size may be one that fits, in gigabytes.
@mock.patch.object(memory, "available_bytes", lambda: 10**8)
def refusals_when_damaged(content, step=1):
    """With each byte changed in turn, the file must be read or be a ValueError."""
    refused = 0
    for at in range(0, len(content), step):
        try:
            read_bytes(content[:at] + bytes([content[at] ^ 0x49]) + content[at + 1 :])
        except ValueError:
            refused += 1
    return refused
