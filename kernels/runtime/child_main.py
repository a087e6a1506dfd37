"""The life of a child process: it runs the jobs that it is sent, the most urgent first.

Requests and replies are lines of pickles in hexadecimal. The bytes of a reply's arrays follow its
line as they are. A child finishes its jobs even if its parent ends, and leaves when it has had
nothing to do for a while.
"""

import contextlib
import os
import pickle
import sys
import threading
import time
from typing import Any, BinaryIO, NamedTuple

from tensorsmith.kernels.runtime import claims

_IDLE_SECONDS = 5
# Replies start so, since `sitecustomize` and the like may print too.
REPLY_MARK = b"tensorsmith:"


class Request(NamedTuple):
    """A second request under one name replaces the first."""

    name: str
    # Pickled apart, so that the thread that listens imports nothing.
    job: bytes
    claim: str | None
    urgency: float


class Reply(NamedTuple):
    name: str
    result: Any
    # Empty if the job succeeded.
    error: str


def as_line(message: object) -> bytes:
    return pickle.dumps(message).hex().encode() + b"\n"


def from_line(line: bytes) -> Any:
    return pickle.loads(bytes.fromhex(line.decode()))


class _Server:
    def __init__(self, input: BinaryIO) -> None:
        self._input = input
        self._changed = threading.Condition()
        self._requests: dict[str, Request] = {}
        self._replies: list[Reply] = []
        self._has_parent, self._is_sending_arrays = True, False

    def listen(self) -> None:
        with contextlib.suppress(OSError, ValueError, pickle.UnpicklingError):
            for line in self._input:
                request = from_line(line)
                with self._changed:
                    self._requests[request.name] = request
                    self._changed.notify_all()
        with self._changed:
            self._has_parent = False
            self._changed.notify_all()

    def answer(self) -> None:
        """Send the replies. It has its own thread, since the parent may be slow to read them."""
        with contextlib.suppress(OSError):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._replies)
                self._send(self._replies.pop(0))

    def _send(self, reply: Reply) -> None:
        arrays: list[pickle.PickleBuffer] = []
        body, output = pickle.dumps(reply, 5, buffer_callback=arrays.append), sys.stdout.buffer
        self._is_sending_arrays = bool(arrays)
        try:
            output.write(REPLY_MARK + as_line((body, [each.raw().nbytes for each in arrays])))
            output.writelines(each.raw() for each in arrays)
            output.flush()
        finally:
            self._is_sending_arrays = False

    def renew_claims(self) -> None:
        while True:
            time.sleep(claims.RENEWAL_SECONDS)
            with self._changed:
                for request in self._requests.values():
                    claims.renew(request.claim)

    def work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._requests or not self._has_parent, _IDLE_SECONDS
                )
                request = max(self._requests.values(), key=lambda each: each.urgency, default=None)
            if request is not None:
                self._run(request)
            elif not (self._is_sending_arrays and self._has_parent):
                return

    def _run(self, request: Request) -> None:
        try:
            reply = Reply(request.name, pickle.loads(request.job)(), "")
        except Exception as error:
            reply = Reply(request.name, None, repr(error))
        with self._changed:
            claims.release(self._requests.pop(request.name).claim)
            self._replies.append(reply)
            self._changed.notify_all()


def _lower_priority(niceness: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(niceness)
            # Linux may share the cores between sessions first, and this child has its own.
            with open("/proc/self/autogroup", "w") as group:
                group.write(str(niceness))


def _take_input() -> BinaryIO:
    """Move standard input to a private descriptor.

    On Windows, loading a library hangs while another thread waits on standard input.
    """
    own = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return own


def serve(niceness: int) -> None:
    if niceness:
        _lower_priority(niceness)
    server = _Server(_take_input())
    for duty in server.listen, server.answer, server.renew_claims:
        threading.Thread(target=duty, daemon=True).start()
    server.work()
    os._exit(0)
