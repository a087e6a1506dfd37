"""Moving values between our dataclasses and Google's runtime, which parses, merges and writes.

Our descriptors have a pool of their own, so those of TensorFlow, JAX or xprof cannot clash.
"""

import functools
import math
import reprlib
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, unknown_fields
from google.protobuf.message import DecodeError as GoogleDecodeError

from tensorsmith.schemas.errors import DecodeError, EncodeError

# Levels below the root, as in Google's parser.
MAX_DEPTH = 100
_LARGEST_FLOAT = 2.0**128 - 2.0**104
# The least magnitude that rounds to infinity in 32 bits.
_FLOAT_OVERFLOW = 2.0**128 - 2.0**103

# Our classes by their short names. Each enters itself when it is defined.
classes: dict[str, Any] = {}


def _with_nested(messages: Iterable[Any]) -> Iterator[Any]:
    for message in messages:
        yield message
        yield from _with_nested(message.nested_types)


@functools.cache
def _descriptors() -> dict[str, Any]:
    data = resources.files("tensorsmith.schemas").joinpath("descriptors.binpb").read_bytes()
    pool, found = descriptor_pool.DescriptorPool(), {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
        added = pool.AddSerializedFile(file.SerializeToString())
        found.update(
            {each.name: each for each in _with_nested(added.message_types_by_name.values())}
        )
    return found


class Field(NamedTuple):
    name: str
    # list or dict, or None for a single value.
    container: Any
    # The short name of the message that it holds, if it holds any.
    message: str | None
    default: Any
    is_float32: bool
    oneof: str | None


class Schema(NamedTuple):
    google: Any
    fields: dict[int, Field]
    defaults: dict[str, Any]
    containers: tuple[tuple[str, Any], ...]


def _field(descriptor: Any) -> Field:
    held = descriptor.message_type
    container: Any = list if descriptor.is_repeated else None
    if held and held.GetOptions().map_entry:
        held, container = held.fields_by_name["value"].message_type, dict
    default = None if container or descriptor.has_presence else descriptor.default_value
    group = descriptor.containing_oneof
    is_float32 = descriptor.type == descriptor.TYPE_FLOAT
    return Field(
        descriptor.name, container, held and held.name, default, is_float32, group and group.name
    )


@functools.cache
def schema(name: str) -> Schema:
    descriptor = _descriptors()[name]
    fields = {each.number: _field(each) for each in descriptor.fields}
    defaults = {field.name: field.default for field in fields.values()} | {"_unknown_fields": b""}
    containers = tuple((f.name, f.container) for f in fields.values() if f.container)
    return Schema(message_factory.GetMessageClass(descriptor), fields, defaults, containers)


@functools.cache
def _float32_keys() -> frozenset[str]:
    fields = (field for message in _descriptors().values() for field in message.fields)
    return frozenset(key for f in fields if f.type == f.TYPE_FLOAT for key in (f.name, f.json_name))


def in_float_range(content: dict[str, Any]) -> dict[str, Any]:
    """Google's JSON writer rounds the largest 32-bit float up, and its reader refuses that."""
    for key in _float32_keys().intersection(content):
        if type(value := content[key]) is float and _LARGEST_FLOAT < abs(value) < _FLOAT_OVERFLOW:
            content[key] = math.copysign(_LARGEST_FLOAT, value)
    return content


def _converted(parsed: Any, name: str, keep_unknown: bool) -> Any:
    _, fields, defaults, containers = schema(name)
    message = object.__new__(classes[name])
    message.__dict__ = values = defaults.copy()
    for key, container in containers:
        values[key] = container()
    for descriptor, value in parsed.ListFields():
        key, kind, held, _, _, _ = fields[descriptor.number]
        if held is None:
            values[key] = kind(value) if kind else value
        elif kind is list:
            values[key] = [_converted(item, held, keep_unknown) for item in value]
        elif kind is dict:
            values[key] = {at: _converted(value[at], held, keep_unknown) for at in value}
        else:
            values[key] = _converted(value, held, keep_unknown)
    if keep_unknown and len(unknown_fields.UnknownFieldSet(parsed)):
        # The runtime has no other way to hand over their bytes.
        for field in fields.values():
            parsed.ClearField(field.name)
        values["_unknown_fields"] = parsed.SerializeToString()
    return message


def from_google(parsed: Any) -> Any:
    """Our message for one of Google's, which is used up."""
    known = type(parsed)()
    known.CopyFrom(parsed)
    known.DiscardUnknownFields()
    return _converted(parsed, parsed.DESCRIPTOR.name, known.ByteSize() != parsed.ByteSize())


def parse(name: str, data: object) -> Any:
    """Google's message for some bytes."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"data is {reprlib.repr(data)}, expected bytes")
    try:
        return schema(name).google.FromString(bytes(data))
    except (GoogleDecodeError, UnicodeDecodeError) as error:
        raise DecodeError(
            f"{len(data)} bytes are no {name}: they are cut short, malformed, "
            f"or nested over {MAX_DEPTH} deep ({error})"
        ) from None


def _set(target: Any, field: Field, value: Any, depth: int) -> None:
    if field.container is list and isinstance(value, str | bytes | dict):
        raise TypeError("expected a list")
    if field.oneof and (other := target.WhichOneof(field.oneof)):
        raise ValueError(f"{other} is set too, but only one of them may be")
    if field.message is None and field.container is None:
        if field.is_float32 and _FLOAT_OVERFLOW <= abs(value) < math.inf:
            raise ValueError("out of range for a 32-bit float")
        setattr(target, field.name, value)
        return
    inner = getattr(target, field.name)
    if field.message is None:
        (inner.extend if field.container is list else inner.update)(field.container(value))
    elif field.container is list:
        for item in value:
            _fill(inner.add(), item, field.message, depth + 1)
    elif field.container is dict:
        for key, item in dict(value).items():
            _fill(inner[key], item, field.message, depth + 1)
    else:
        inner.SetInParent()
        _fill(inner, value, field.message, depth + 1)


def _fill(target: Any, message: Any, name: str, depth: int) -> None:
    if not isinstance(message, classes[name]):
        raise TypeError(f"expected {name}, not {type(message).__name__}")
    if depth > MAX_DEPTH:
        raise EncodeError(f"{name} is nested over {MAX_DEPTH} deep, or holds itself")
    values = vars(message)
    for field in schema(name).fields.values():
        if (value := values[field.name]) is field.default and not field.container:
            continue
        try:
            _set(target, field, value, depth)
        except EncodeError:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            shown = (
                "too large to show"
                if type(value) is int and abs(value) > 2**999
                else reprlib.repr(value)
            )
            raise EncodeError(f"{name}.{field.name} is {shown}: {error}") from None
    if message._unknown_fields:
        target.MergeFromString(message._unknown_fields)


def to_google(message: Any) -> Any:
    target = schema(message._schema_name).google()
    _fill(target, message, message._schema_name, 0)
    return target
