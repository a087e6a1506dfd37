"""Labels as runs of equal values, whose memory goes by the objects and not by the elements."""

from typing import NamedTuple, Self

import numpy as np

from tensorsmith.core.checks import Array, Shape


def run_starts(flat: Array) -> Array:
    is_start = np.empty(len(flat), bool)
    is_start[:1] = True
    np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def _narrow(values: Array) -> Array:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


class Runs(NamedTuple):
    values: Array
    lengths: Array
    shape: Shape

    @classmethod
    def of(cls, labels: Array) -> Self:
        flat = labels.ravel()
        starts = run_starts(flat)
        return cls(_narrow(flat[starts]), _narrow(np.diff(starts, append=flat.size)), labels.shape)

    def expanded(self) -> Array:
        return np.repeat(self.values, self.lengths).reshape(self.shape)
