"""The methods of every message."""

import copy
import json
import reprlib
from typing import Any, ClassVar, Self

import betterproto2
from google.protobuf import json_format

from tensorsmith.schemas import frames, runtime
from tensorsmith.schemas.errors import DecodeError, EncodeError

_SHOWN_ITEMS, _SHOWN_LEVELS, _SHOWN_CHARACTERS = 8, 5, 200


def _shown(value: Any, levels: int) -> str:
    if isinstance(value, Message):
        fields = set_fields(value) if levels else []
        parts = [f"{name}={_shown(item, levels - 1)}" for name, item in fields]
        if value._unknown_fields:
            parts.append(f"<{len(value._unknown_fields)} unknown bytes>")
        return f"{type(value).__name__}({', '.join(parts) if levels else '...'})"
    if isinstance(value, list | dict):
        first = list(value)[:_SHOWN_ITEMS]
        if isinstance(value, list):
            parts, brackets = [_shown(item, levels) for item in first], "[{}]"
        else:
            parts, brackets = [f"{key!r}: {_shown(value[key], levels)}" for key in first], "{{{}}}"
        if len(value) > len(first):
            parts.append(f"... {len(value) - len(first)} more")
        return brackets.format(", ".join(parts))
    is_long = isinstance(value, str | bytes) and len(value) > _SHOWN_CHARACTERS
    return f"{value[:_SHOWN_CHARACTERS]!r}..." if is_long else repr(value)


def _is_set(value: Any, field: runtime.Field) -> bool:
    default = field.container() if field.container else field.default
    if type(value) is not type(default):
        return True
    # -0.0 equals the default, but is encoded.
    return repr(value) != repr(default) if type(value) is float else bool(value != default)


def set_fields(message: "Message") -> list[tuple[str, Any]]:
    """The names and values of the fields that are not at their defaults."""
    fields = runtime.schema(message._schema_name).fields.values()
    return [(f.name, value) for f in fields if _is_set(value := getattr(message, f.name), f)]


class Message(betterproto2.Message):
    """A betterproto2 dataclass that Google's runtime parses, merges and writes.

    Messages are equal when they encode alike: floats compare at the width of their field, NaN
    equals NaN, and unknown fields count. The default is the class called with no arguments.

    >>> from tensorsmith.schemas import HloComputationInfo
    >>> message = HloComputationInfo(name="main")
    >>> message.merge(HloComputationInfo(profile_index=2).encode())
    >>> message, message.encode().hex()
    (HloComputationInfo(name='main', profile_index=2), '0a046d61696e1002')
    """

    _schema_name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # A user's subclass keeps the schema of the generated class.
        if Message in cls.__bases__:
            cls._schema_name, runtime.classes[cls.__name__] = cls.__name__, cls

    def _take(self, other: "Message") -> Self:
        vars(self).update(vars(other))
        return self

    def encode(self) -> bytes:
        """The wire form. A value that does not fit its field is an `EncodeError`."""
        return bytes(runtime.to_google(self).SerializeToString(deterministic=True))

    def encoded_len(self) -> int:
        return len(self.encode())

    def encode_length_delimited(self) -> bytes:
        """The wire form after its length, so that messages can follow each other in a stream."""
        data = self.encode()
        return betterproto2.encode_varint(len(data)) + data

    def encode_raw(self, stream: Any) -> None:
        """Write the wire form to a binary file, or append it to a bytearray."""
        if isinstance(stream, bytearray):
            stream += self.encode()
        elif hasattr(stream, "write"):
            stream.write(self.encode())
        else:
            raise TypeError(f"stream is {reprlib.repr(stream)}, expected a binary file")

    @classmethod
    def decode(cls, data: bytes | bytearray | memoryview) -> Self:
        """The message in `data`. Cut or malformed bytes are a `DecodeError`."""
        return cls()._take(runtime.from_google(runtime.parse(cls._schema_name, data)))

    @classmethod
    def decode_length_delimited(cls, stream: Any) -> Self:
        """The next message of a stream. At its clean end the `DecodeError` is an `EOFError` too."""
        return cls.decode(frames.read_frame(stream))

    def merge(self, data: bytes | bytearray | memoryview) -> None:
        """Read `data` as if it followed this message's own bytes. An error changes nothing."""
        # Lists and maps only grow, so what they hold need not pass through the parser again.
        containers = runtime.schema(self._schema_name).containers
        rest = copy.copy(self)
        vars(rest).update({name: container() for name, container in containers})
        runtime.parse(self._schema_name, data)  # so that an error speaks of `data` alone
        merged = self.decode(rest.encode() + bytes(data))
        for name, container in containers:
            own = getattr(self, name)
            own = own if type(own) is container else container(own)
            (own.extend if container is list else own.update)(getattr(merged, name))
            setattr(merged, name, own)
        self._take(merged)

    def merge_length_delimited(self, stream: Any) -> None:
        self.merge(frames.read_frame(stream))

    def merge_field(self, number: int, wire_type: int, stream: Any) -> None:
        """Merge the one field whose value comes next in `stream`, after a tag already read."""
        self.merge(frames.read_field(number, wire_type, stream))

    def clear(self) -> None:
        """Reset every field to its default, and drop the unknown ones."""
        self._take(type(self)())

    def clone(self) -> Self:
        """A copy that shares nothing with this message."""
        return copy.deepcopy(self)

    def clone_from(self, other: Self) -> None:
        """Become a copy of `other`."""
        if getattr(other, "_schema_name", None) != self._schema_name:
            raise TypeError(f"other is {reprlib.repr(other)}, expected a {self._schema_name}")
        self._take(other.clone())

    def to_json(  # type: ignore[override]
        self, *, indent: int | None = None, proto_names: bool = False
    ) -> str:
        """Protobuf's JSON, with camelCase names unless `proto_names`. Unknown fields are lost."""
        content = json_format.MessageToDict(
            runtime.to_google(self), preserving_proto_field_name=proto_names
        )
        return json.dumps(content, indent=indent)

    @classmethod
    def from_json(cls, text: str | bytes, *, ignore_unknown_fields: bool = False) -> Self:
        """The message in protobuf's JSON, with names in either style."""
        if not isinstance(text, str | bytes | bytearray):
            raise TypeError(f"text is {reprlib.repr(text)}, expected JSON as str or bytes")
        parsed = runtime.schema(cls._schema_name).google()
        try:
            content = json.loads(text, object_hook=runtime.in_float_range)
            if not isinstance(content, dict):
                raise ValueError(f"found {reprlib.repr(content)}, expected an object")
            json_format.ParseDict(
                content, parsed, ignore_unknown_fields, max_recursion_depth=runtime.MAX_DEPTH + 1
            )
        except (json_format.Error, ValueError, TypeError, OverflowError, RecursionError) as error:
            # Each level of nesting repeats its name ahead of the cause, which may hold any text.
            cause = repr(" ".join(str(error).split()))[1:-1][-300:]
            raise DecodeError(f"the JSON is no {cls._schema_name}: {cause}") from None
        return cls()._take(runtime.from_google(parsed))

    # betterproto2's own reader accepts cut input, and its writer checks no range.
    @classmethod
    def parse(cls, data: bytes) -> Self:
        return cls.decode(data)

    def load(self, stream: Any, size: int | None = None) -> Self:
        if size == betterproto2.SIZE_DELIMITED:
            self.merge_length_delimited(stream)
        else:
            self.merge(stream.read() if size is None else frames.read_exactly(stream, size))
        return self

    def __bytes__(self) -> bytes:
        return self.encode()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.decode, (self.encode(),)

    def __copy__(self, _: Any = None) -> Self:
        return object.__new__(type(self))._take(self)

    def __deepcopy__(self, memo: Any = None) -> Self:
        duplicate = copy.copy(self)
        vars(duplicate).update(
            {name: copy.deepcopy(value, memo) for name, value in vars(self).items()}
        )
        return duplicate

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Message) or other._schema_name != self._schema_name:
            return NotImplemented
        try:
            return self is other or self.encode() == other.encode()
        except EncodeError:
            return vars(self) == vars(other)

    def __repr__(self) -> str:
        return _shown(self, _SHOWN_LEVELS)
