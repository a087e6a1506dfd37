"""What reading and writing a message can raise."""


class DecodeError(ValueError):
    """Bytes or JSON are cut short, malformed or nested too deeply."""


class EndOfStreamError(DecodeError, EOFError):
    """A stream ended cleanly, where the next message would have begun."""


class EncodeError(ValueError):
    """A value does not fit its field."""
