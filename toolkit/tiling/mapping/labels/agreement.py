"""Which objects of two neighbouring tiles are the same one.

A tile sees only a part of an object, and may see as two what the other sees as one. So it is
connected pieces that are compared, not whole labels. A pair must also meet at the seam, since the
far side of a halo is where a tile knows least.
"""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.core.indexing import view_of
from tensorsmith.kernels.dense.union_find import join_equal_neighbours
from tensorsmith.tiling.boxes import Box

# Labels are below this, so two fit one integer.
LABEL_BITS = 31
_LABEL = (1 << LABEL_BITS) - 1


def _pieces(labels: Array) -> Array:
    """For each element, the flat index of the first one in its piece."""
    roots = np.arange(labels.size, dtype=np.int64)
    join_equal_neighbours(labels, np.array(labels.shape, np.int64), roots)
    return roots


def _matches(first: Array, second: Array) -> tuple[Array, Array]:
    """For each two pieces that meet: their labels in one integer, and their Jaccard index."""
    first, second = (np.ascontiguousarray(each, np.int64) for each in (first, second))
    ours, theirs = _pieces(first), _pieces(second)
    first, second = first.ravel(), second.ravel()
    shared = np.flatnonzero((first != 0) & (second != 0))
    meetings, common = np.unique(ours[shared] << LABEL_BITS | theirs[shared], return_counts=True)
    our, their = meetings >> LABEL_BITS, meetings & _LABEL
    union = np.bincount(ours)[our] + np.bincount(theirs)[their] - common
    return first[our] << LABEL_BITS | second[their], common / union


def same_objects(first: Array, second: Array, seam: Box) -> tuple[Array, Array]:
    """The labels that two tiles give to one object, from their overlap and the `seam` within it.

    Pieces agree if they are identical at the seam, or share most of their union in the overlap.
    """
    pairs, shares = _matches(view_of(first, seam), view_of(second, seam))
    agreeing = pairs[shares == 1]
    if len(agreeing) < len(pairs):
        wider, shares = _matches(first, second)
        agreeing = np.append(agreeing, np.intersect1d(pairs, wider[shares > 0.5]))
    return agreeing >> LABEL_BITS, agreeing & _LABEL
