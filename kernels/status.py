"""What a kernel returns: the flags of all its chunks, combined with `or`."""

OK = 0
# An index is out of range, or `indptr` is broken. The wrapper finds out which and where.
BROKEN = 1
UNSORTED = 2
DUPLICATES = 4
# A result holds a NaN, which the zeros that pad a format may have caused.
NAN_SEEN = 8
# Something does not fit the narrower form that was asked for.
TOO_WIDE = 16
NOT_FINITE = 32
ZERO_SEEN = 64
# A matrix differs from its transpose, or from its conjugate transpose.
NOT_SYMMETRIC, NOT_HERMITIAN = 128, 256
# It has an entry on the wrong side of the diagonal.
NOT_TRIANGULAR = 512
SINGULAR = 1024
# A workspace was too small.
NO_ROOM = 2048
NEGATIVE_ZERO_SEEN = 4096
# An iteration has met its rule for stopping.
FINISHED = 8192
