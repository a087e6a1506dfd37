"""Sliding windows: their size, stride and padding on each axis."""

import reprlib
from typing import NamedTuple

from tensorsmith.core.checks import Shape, as_tuple, for_each_axis, is_integer

_NAMED_PADDINGS = "valid", "same", "same_upper", "same_lower", "same_smaug"


class Window(NamedTuple):
    """One axis of a sliding window. The default takes each element once."""

    field: int = 1
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1

    @property
    def span(self) -> int:
        return (self.field - 1) * self.dilation + 1

    def positions(self, length: int) -> int:
        """How many windows fit on an axis of `length`."""
        return max(0, (self.before + length + self.after - self.span) // self.stride + 1)


def _named_pads(name: str, length: int, span: int, stride: int) -> Shape:
    if name == "valid":
        return 0, 0
    total = span - 1 if name == "same_smaug" else max(0, span - 1 - (length - 1) % stride)
    less, more = total // 2, total - total // 2
    return (more, less) if name in ("same_lower", "same_smaug") else (less, more)


def _explicit_pads(padding: object, count: int) -> list[Shape]:
    entries = (padding,) * count if is_integer(padding) else as_tuple(padding, "padding")
    if count == 1 and len(entries) == 2 and all(map(is_integer, entries)):
        entries = (entries,)
    if len(entries) != count:
        raise ValueError(
            f"padding is {reprlib.repr(padding)}, expected a number or a (before, after) pair "
            f"for each of {count} spatial axes"
        )
    return [for_each_axis(entry, "padding", 0, 2) for entry in entries]


def windows_on(
    lengths: Shape, field: object, stride: object, padding: object, dilation: object = 1
) -> list[Window]:
    """A window for each spatial axis, from the arguments as users give them."""
    count = len(lengths)
    fields = for_each_axis(field, "field", 1, count)
    strides = for_each_axis(stride, "stride", 1, count)
    dilations = for_each_axis(dilation, "dilation", 1, count)
    windows = [Window(f, s, dilation=d) for f, s, d in zip(fields, strides, dilations, strict=True)]
    if not isinstance(padding, str):
        pads = _explicit_pads(padding, count)
    elif (name := padding.lower()) in _NAMED_PADDINGS:
        pairs = zip(lengths, windows, strict=True)
        pads = [_named_pads(name, length, window.span, window.stride) for length, window in pairs]
    else:
        raise ValueError(
            f"padding is {reprlib.repr(padding)}, expected one of {', '.join(_NAMED_PADDINGS)}, "
            "or (before, after) pairs"
        )
    return [
        window._replace(before=before, after=after)
        for window, (before, after) in zip(windows, pads, strict=True)
    ]
