"""Running the strided copy engine on arrays."""

import contextlib
from collections.abc import Iterator

import numpy as np

from tensorsmith.copying.plan import CopyPlan, plan_copy
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.overlap import overlaps
from tensorsmith.kernels.dense.strided_copy import copy_blocks
from tensorsmith.kernels.runtime import threads

_NO_SCRATCH = np.empty(0, np.uint8)


def run_copy(
    plan: CopyPlan, dest: Array, source: Array, dest_offset: int = 0, source_offset: int = 0
) -> None:
    """Run a plan, from offsets in bytes past each array's first element."""
    words, blocks, work, scratch_bytes = plan
    task, team = threads.ALONE, 1
    if work >= 2 * threads.GRAIN and (team := threads.team_size(work)) > 1:
        task = threads.job(team, min(blocks, threads.chunk_count(team, work)))
    scratch = np.empty(team * scratch_bytes, np.uint8) if scratch_bytes else _NO_SCRATCH
    if copy_blocks(task, words, dest, dest_offset, source, source_offset, scratch):
        raise RuntimeError("a copy reached outside its arrays: was one resized meanwhile?")


def copy_into(dest: Array, source: Array) -> None:
    """Copy between arrays of one shape and dtype that share no memory."""
    run_copy(plan_copy(dest.shape, dest.itemsize, dest.strides, source.strides), dest, source)


def copy_of(source: Array) -> Array:
    """A new C-ordered array with the same content."""
    dest = memory.allocate(source.shape, source.dtype)
    copy_into(dest, source)
    return dest


def _has_gaps(dtype: DType) -> bool:
    """Whether a record has bytes outside its fields. In a view they may be other fields."""
    if (record := dtype.base).names is None:
        return False
    fields = [record[name] for name in record.names]
    return sum(field.itemsize for field in fields) != record.itemsize or any(map(_has_gaps, fields))


def overwrite(dest: Array, source: Array) -> None:
    """As `copy_into`, for a destination that the user gave: it may overlap the source."""
    if overlaps(dest, source):
        if dest.strides == source.strides and dest.ctypes.data == source.ctypes.data:
            return
        source = copy_of(source)
    if dest.dtype.names and _has_gaps(dest.dtype):
        for name in dest.dtype.names or ():
            overwrite(dest[name], source[name])
    else:
        copy_into(dest, source)


@contextlib.contextmanager
def writing(dest: Array, *inputs: Array, contiguous: bool = False) -> Iterator[Array]:
    """An array to fill in place of a user's `dest`: `dest` itself, wherever that is safe."""
    unsuited = _has_gaps(dest.dtype) or (contiguous and not dest.flags.c_contiguous)
    if unsuited or any(overlaps(dest, source) for source in inputs):
        buffer = memory.allocate(dest.shape, dest.dtype)
        yield buffer
        overwrite(dest, buffer)
    else:
        yield dest
