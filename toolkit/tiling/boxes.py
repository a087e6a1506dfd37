"""Spans of an axis, and boxes, which have a span for each of an array's first axes."""

import bisect
from collections.abc import Sequence

from tensorsmith.core.checks import Shape

Box = Sequence[slice]


def shifted(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


def common(span: slice, other: slice) -> slice:
    return slice(max(span.start, other.start), min(span.stop, other.stop))


def corner_of(box: Box) -> Shape:
    return tuple([span.start for span in box])


def shape_of(box: Box) -> Shape:
    return tuple([span.stop - span.start for span in box])


def touching(stretches: Sequence[slice | range], span: slice) -> range:
    """The indices of the sorted stretches that a span overlaps."""
    first = bisect.bisect_right(stretches, span.start, key=lambda each: each.stop)
    return range(first, bisect.bisect_left(stretches, span.stop, key=lambda each: each.start))


def overlapping(stretches: Sequence[slice], span: slice) -> Sequence[slice]:
    indices = touching(stretches, span)
    return stretches[indices.start : indices.stop]


def cut(spans: Sequence[slice], step: int) -> list[slice]:
    """The spans, divided at the multiples of `step`."""
    return [
        common(span, slice(at, at + step))
        for span in spans
        for at in range(span.start - span.start % step, span.stop, step)
    ]
