"""The bytes of a profile's file, unpacked and parsed within limits."""

import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorsmith.core import memory
from tensorsmith.core.files import read_at_most
from tensorsmith.profiles.reading.chrome_reader import Compactor
from tensorsmith.schemas import DecodeError

# The first is protobuf's own limit.
MAX_BYTES, MAX_UNPACKED_BYTES = 2**31 - 1, 2**30
_GZIP = b"\x1f\x8b"
_JSON = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+(\{[\s\0]*+[\"}]|\[[\s\0]*+[{\]])")
_OPEN_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[")
# A message's objects take about this many times its bytes.
_GROWTH = 20
_PURPOSE = "opening the profile"


def unpacked(data: bytes) -> bytes:
    if not data.startswith(_GZIP):
        return data
    try:
        # Measured first, so that a small file that unpacks to a vast one takes no memory.
        with gzip.open(io.BytesIO(data)) as file:
            if (size := file.seek(MAX_UNPACKED_BYTES + 1)) > MAX_UNPACKED_BYTES:
                raise ValueError(
                    f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes"
                )
            memory.require(size, _PURPOSE)
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise DecodeError(f"the gzip data is cut short or damaged ({error})") from None


@contextlib.contextmanager
def content_of(path: Path) -> Iterator[bytes]:
    """Errors in the block name the file."""
    try:
        with path.open("rb") as file:
            memory.require(2 * path.stat().st_size, _PURPOSE)
            data = unpacked(read_at_most(file, MAX_BYTES))
        if not data:
            raise ValueError("the file is empty")
        if _JSON.match(data):  # its text again, an object for each bracket, a value for each comma
            brackets = data.count(b"{") + data.count(b"[")
            memory.require(2 * len(data) + 200 * brackets + 30 * data.count(b","), _PURPOSE)
        else:
            memory.require(_GROWTH * len(data), _PURPOSE)
        yield data
    except ValueError as error:
        kind = DecodeError if isinstance(error, DecodeError) else ValueError
        raise kind(f"{path}: {error}") from None


def is_json(data: bytes) -> bool:
    """Whether it starts as an object or a list of them. A message can start like that too."""
    return _JSON.match(data) is not None


def is_open_list(data: bytes) -> bool:
    """The format lets a trace that is a list end after any event, as when its program is killed."""
    return bool(_OPEN_LIST.match(data)) and data[-99:].rstrip().endswith((b"}", b","))


def json_in(data: bytes) -> Any:
    """Parse JSON, and make the events of a Chrome trace compact on the way."""
    whole = data.rstrip().removesuffix(b",") + b"]" if is_open_list(data) else data
    try:
        # Not strict, since PyTorch leaves control characters in names.
        return json.loads(whole, object_hook=Compactor(), strict=False)
    except (ValueError, RecursionError) as error:
        raise DecodeError(f"the JSON is cut short or malformed ({error})") from None
