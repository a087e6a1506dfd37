"""The job board: one block of 64-bit words, through which a caller and the workers share a job."""

import ctypes

from tensorsmith.kernels.runtime import cpython
from tensorsmith.kernels.runtime.thread_count import MAX_THREADS

# A task is one integer of three fields: the number of chunks, the chunk, and the slot that runs
# it. A whole job has the team's size in place of a slot.
FIELD_BITS = 20
FIELD = (1 << FIELD_BITS) - 1
WHOLE_JOB = 1 << 3 * FIELD_BITS
# Beside WHOLE_JOB, it makes the fields an address. The kernel then does not run, but saves its own
# address there, and after that its arguments, in this many words at most.
SAVE, SAVED_WORDS = WHOLE_JOB << 1, 47
# A job so brief that waking a worker on a crowded core would cost more than its help saves.
BRIEF = WHOLE_JOB << 2

# Words that different threads write lie 128 bytes apart, a pair of cache lines.
STRIDE = 16
# The addresses of `post_or_serve` for a caller and for a new worker; then the job.
POST, SERVE, FUNCTION, ARGUMENTS, TASK, FLOAT_MODE = range(6)
# While it is set, a worker with nothing to do ends its thread.
DISMISSED = 6
# Until this time by the monotonic clock, a worker has a core that other work wants too.
CROWDED_UNTIL = 7
TAKEN, PENDING, STATUS = STRIDE, 2 * STRIDE, 2 * STRIDE + 1
# For each slot: its team's size and its chunks left in one word, a sleep flag, a lock, and the
# system's number for its thread, which is negated when that ends.
LEFT, ASLEEP, LOCK, THREAD = range(3 * STRIDE, 3 * STRIDE + 4)

# Kernels refer to the board by name. Unlike an address, a name can be cached.
SYMBOL = "tensorsmith_job_board"
_WORDS, _PAGE = STRIDE * (3 + MAX_THREADS), 4096
ADDRESS = -(-cpython.allocate_forever(8 * _WORDS + _PAGE) // _PAGE) * _PAGE
words = (ctypes.c_int64 * _WORDS).from_address(ADDRESS)
