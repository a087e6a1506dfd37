"""The native half of the threads: how a kernel's chunks reach the workers.

A kernel starts with `chunk, chunks, slot = my_share(task)`, which works like `fork`. Called with
a whole job, it posts the kernel on the board and has it called once for each chunk, by the
caller (slot 0) and the workers alike; then it returns their combined status from the kernel.

Each slot owns a run of chunks, so repeated calls find their data in the same core's cache. A
thread that has finished its own run takes from the others', and the caller waits only for chunks
already started. A stalled worker therefore costs little, and a missing one nothing.
"""

from typing import Any

from tensorsmith.kernels.runtime.board import (
    ARGUMENTS,
    ASLEEP,
    BRIEF,
    CROWDED_UNTIL,
    DISMISSED,
    FIELD,
    FIELD_BITS,
    FLOAT_MODE,
    FUNCTION,
    LEFT,
    LOCK,
    PENDING,
    POST,
    SERVE,
    STATUS,
    STRIDE,
    TAKEN,
    TASK,
    THREAD,
)
from tensorsmith.kernels.runtime.deferred import Deferred, codegen
from tensorsmith.kernels.runtime.launcher import helper, kernel

native: Any = Deferred(lambda: codegen("atomics"))

OPEN, DISMISS = -1, -2

# Long enough to catch a loop's next product, since waking a thread takes half of it.
_SPIN_NANOSECONDS = 100_000
# A worker that yields to a thread that never does (BLAS's spin so) loses the core for a whole time
# slice, while one that sleeps gets it back when woken. So after such a loss it only sleeps a while.
_LOST_NANOSECONDS, _CROWDED_NANOSECONDS = 500_000, 100_000_000
# The caller holds on for longer than a time slice: the system would fill its idle core with one of
# BLAS's threads, and the caller's next dot product would then wait on that thread.
_CALLER_NANOSECONDS = 8_000_000


@helper
def _wake(slot: int) -> None:
    if native.read(ASLEEP + slot * STRIDE) and native.exchange(ASLEEP + slot * STRIDE, 0):
        native.release(native.read(LOCK + slot * STRIDE))


@kernel
def post_or_serve(slot: int, function: int, arguments: int, task: int) -> int:
    """In slot 0, post a job and return its status when done. In any other, serve until dismissed.

    In place of a slot, Python passes OPEN to put the kernel's addresses on the board, and DISMISS
    to end the workers of the `task` slots that there are.
    """
    if slot == DISMISS:
        native.exchange(DISMISSED, 1)
        for worker in range(1, task):
            _wake(worker)
        return 0
    if slot == OPEN:
        native.exchange(POST, native.own_address(4))
        native.exchange(SERVE, native.own_address(1))
        return 0
    chunks, team = task & FIELD, (task >> 2 * FIELD_BITS) & FIELD
    if slot == 0:
        is_too_brief = task & BRIEF and native.nanoseconds() < native.read(CROWDED_UNTIL)
        if is_too_brief or native.exchange(TAKEN, 1):
            # Or another Python thread has the workers. The same chunks give the same bits.
            status = 0
            for chunk in range(chunks):
                status |= native.call(function, arguments, chunks | chunk << FIELD_BITS)
            return status
        native.exchange(FUNCTION, function)
        native.exchange(ARGUMENTS, arguments)
        native.exchange(TASK, task)
        native.exchange(FLOAT_MODE, native.float_mode())
        native.exchange(PENDING, chunks)
        for owner in range(team):
            share = (owner + 1) * chunks // team - owner * chunks // team
            native.exchange(LEFT + owner * STRIDE, team << FIELD_BITS | share)
    else:
        native.exchange(THREAD + slot * STRIDE, native.thread_number())

    crowded_until = 0
    while True:
        for step in range(team):
            owner = (slot + step) % team
            # Waking runs down a tree, so that no one thread pays for it all.
            for child in range(2 * owner + 1, 2 * owner + 3):
                if child < team and native.read(LEFT + child * STRIDE) & FIELD:
                    _wake(child)
            while True:
                word = native.read(LEFT + owner * STRIDE)
                if word & FIELD == 0 or slot >= word >> FIELD_BITS:
                    break
                if not native.replace(LEFT + owner * STRIDE, word, word - 1):
                    continue
                # The job may be newer than `team`. It cannot end before this chunk does.
                chunks = native.read(TASK) & FIELD
                chunk = (owner + 1) * chunks // (word >> FIELD_BITS) - (word & FIELD)
                piece = chunks | chunk << FIELD_BITS | slot << 2 * FIELD_BITS
                if slot:
                    native.set_float_mode(native.read(FLOAT_MODE))
                status = native.call(native.read(FUNCTION), native.read(ARGUMENTS), piece)
                if status:
                    native.fetch_or(STATUS, status)
                if native.fetch_add(PENDING, -1) == 1:
                    _wake(0)

        # The caller waits for no chunks pending, a worker for some chunks left.
        watched = LEFT + slot * STRIDE if slot else PENDING
        since = now = native.nanoseconds()
        while (native.read(watched) & FIELD == 0) == (slot != 0):
            if slot and native.read(DISMISSED):
                native.exchange(THREAD + slot * STRIDE, -native.thread_number())
                return 0
            if crowded_until <= now < since + (_SPIN_NANOSECONDS if slot else _CALLER_NANOSECONDS):
                if slot or now > since + _SPIN_NANOSECONDS:
                    native.yield_core()
                before, now = now, native.nanoseconds()
                if slot and now - before > _LOST_NANOSECONDS:
                    crowded_until = now + _CROWDED_NANOSECONDS
                    native.exchange(CROWDED_UNTIL, crowded_until)
                continue
            native.exchange(ASLEEP + slot * STRIDE, 1)
            still_waiting = (native.read(watched) & FIELD == 0) == (slot != 0)
            if slot and native.read(DISMISSED):
                still_waiting = False
            if still_waiting or not native.exchange(ASLEEP + slot * STRIDE, 0):
                native.acquire(native.read(LOCK + slot * STRIDE))
            since = now = native.nanoseconds()
        if slot == 0:
            status = native.exchange(STATUS, 0)
            native.exchange(TAKEN, 0)
            return int(status)
        team = native.read(watched) >> FIELD_BITS
