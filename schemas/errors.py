"""What reading and writing a message can raise."""


class DecodeError(ValueError):
    """Bytes or JSON are cut short, malformed or nested too deeply.

    >>> from tensorsmith.schemas import Dimension
    >>> try:
    ...     Dimension.decode(Dimension(size=300).encode()[:-1])
    ... except DecodeError as error:
    ...     print(str(error).split(":")[0])
    2 bytes are no Dimension
    """


class EndOfStreamError(DecodeError, EOFError):
    """A stream ended cleanly, where the next message would have begun."""


class EncodeError(ValueError):
    """A value does not fit its field.

    >>> from tensorsmith.schemas import Dimension
    >>> try:
    ...     Dimension(size=2**31).encode()
    ... except EncodeError as error:
    ...     print(str(error).split(":")[0])
    Dimension.size is 2147483648
    """
