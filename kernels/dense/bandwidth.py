"""Reading memory as fast as the machine allows, to measure that limit."""

from tensorsmith.kernels.compiler import kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Words, WordsOut
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import add, load, sum_lanes, zeros

_LANES = 16
_STREAMS = 4
# The number of words must be a multiple of this for each chunk.
STEP = _LANES * _STREAMS


@kernel
def sum_words(task: int, words: Words, totals: WordsOut) -> int:
    """The sum of each chunk, read in several places at once."""
    chunk, chunks, _ = my_share(task)
    stretch = words.size // (chunks * _STREAMS)
    start = chunk * stretch * _STREAMS
    sums = zeros(words, _LANES)
    for at in range(start, start + stretch, _LANES):
        for stream in range(_STREAMS):
            sums = add(sums, load(words, at + stream * stretch, _LANES))
    totals[chunk] = sum_lanes(sums)
    return OK
