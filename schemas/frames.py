"""Cutting one message or one field out of a stream, for Google's runtime to parse."""

import io
import operator
import reprlib
from typing import Any

from betterproto2 import decode_varint, encode_varint

from tensorsmith.schemas.errors import DecodeError, EndOfStreamError

_VARINT, _EIGHT_BYTES, _LENGTH, _GROUP_START, _GROUP_END, _FOUR_BYTES = range(6)
_LONGEST_VARINT, _LONGEST_MESSAGE, _LAST_FIELD = 10, 2**31 - 1, 2**29 - 1
# A damaged length must not make us allocate what the stream does not hold.
_READ_AT_ONCE = 1 << 20


def _readable(stream: Any) -> Any:
    if isinstance(stream, bytes | bytearray | memoryview):
        return io.BytesIO(stream)
    if not hasattr(stream, "read") or isinstance(stream, io.TextIOBase):
        raise TypeError(f"stream is {reprlib.repr(stream)}, expected bytes or a binary file")
    return stream


def read_exactly(stream: Any, count: int) -> bytes:
    data = bytearray()
    while len(data) < count:
        if not (more := stream.read(min(count - len(data), _READ_AT_ONCE))):
            raise DecodeError(f"the stream is cut short: {count - len(data)} more bytes were due")
        data += more
    return bytes(data)


def _varint(stream: Any, start: bytes = b"") -> bytes:
    data = start or read_exactly(stream, 1)
    while data[-1] & 0x80:
        if len(data) == _LONGEST_VARINT:
            raise DecodeError(f"a varint is longer than {_LONGEST_VARINT} bytes")
        data += read_exactly(stream, 1)
    return data


def _counted(stream: Any, prefix: bytes) -> bytes:
    if (length := decode_varint(prefix, 0)[0]) > _LONGEST_MESSAGE:
        raise DecodeError(
            f"a length is {length}, but a message has at most {_LONGEST_MESSAGE} bytes"
        )
    return read_exactly(stream, length)


def read_frame(stream: Any) -> bytes:
    """The message that follows a length."""
    stream = _readable(stream)
    if not (first := stream.read(1)):
        raise EndOfStreamError("the stream holds no more messages")
    return _counted(stream, _varint(stream, first))


def read_field(number: int, wire_type: int, stream: Any) -> bytes:
    """A whole field, whose tag has already been read."""
    if not 0 < operator.index(number) <= _LAST_FIELD or not 0 <= operator.index(wire_type) < 8:
        raise DecodeError(f"no tag has field number {number} and wire type {wire_type}")
    stream, open_groups = _readable(stream), 0
    data = bytearray(encode_varint(int(number) << 3 | int(wire_type)))
    while True:
        if wire_type in (_VARINT, _LENGTH):
            prefix = _varint(stream)
            data += prefix
            data += _counted(stream, prefix) if wire_type == _LENGTH else b""
        elif wire_type in (_EIGHT_BYTES, _FOUR_BYTES):
            data += read_exactly(stream, 8 if wire_type == _EIGHT_BYTES else 4)
        open_groups += (wire_type == _GROUP_START) - (wire_type == _GROUP_END)
        if open_groups <= 0 or wire_type > _FOUR_BYTES:
            return bytes(data)
        tag = _varint(stream)
        data += tag
        wire_type = tag[0] & 7
