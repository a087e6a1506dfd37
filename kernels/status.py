"""What a kernel returns: the flags of all its chunks, combined with `or`."""

OK = 0
# An index is out of range, or `indptr` is broken. The wrapper finds out which and where.
BROKEN = 1
UNSORTED = 2
DUPLICATES = 4
