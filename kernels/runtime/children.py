"""Child processes that run jobs for this one, so that it need not import Numba or risk a crash."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from tensorsmith.kernels.runtime import child_start, claims, thread_count, ulimits
from tensorsmith.kernels.runtime.child_main import REPLY_MARK, Reply, Request, as_line, from_line
from tensorsmith.kernels.runtime.interrupts import uninterrupted

if sys.platform == "win32":
    import _winapi
    import msvcrt

Result = TypeVar("Result")

_MOST_CHILDREN = 8
_POLL_SECONDS = 0.005
# The file descriptors that the program must have left beside ours.
_SPARE_FILES = 32


class NoChildError(Exception):
    """None could be started, or it could not do the job."""


class _PipeEnd:
    """A descriptor that is checked before each use.

    A daemon may close all its files, and the number may then be reused for another.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._status = descriptor, os.fstat(descriptor)

    def fileno(self) -> int:
        try:
            if os.path.samestat(self._status, os.fstat(self._descriptor)):
                return self._descriptor
        except OSError:
            pass
        raise EOFError

    def close(self) -> None:
        try:
            os.close(self.fileno())
        except EOFError:
            return
        self._descriptor = -1


def _read(descriptor: int, wait: bool) -> bytes | None:
    """None if nothing is there yet, and empty at the end."""
    try:
        if sys.platform != "win32":
            os.set_blocking(descriptor, wait)
        else:  # where Ctrl-C does not end a read
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]:
                if not wait:
                    return None
                time.sleep(_POLL_SECONDS)
        return os.read(descriptor, 1 << 16)
    except BlockingIOError:
        return None
    except BrokenPipeError:
        return b""


class _Child:
    """Its methods raise EOFError once it has left."""

    def __init__(self, in_background: bool) -> None:
        if not child_start.is_possible():
            raise NoChildError("this Python cannot start another")
        self._ends: list[_PipeEnd] = []
        self._received = b""
        self.has_replied = False
        with uninterrupted():  # a fork would keep the child's ends open
            try:
                self._start(in_background)
            except (OSError, RuntimeError, TypeError, ValueError) as error:
                # An audit hook may raise any of these, and gevent outside its main thread.
                self.close()
                raise NoChildError(repr(error)) from error
            _alive.add(self)

    def _start(self, in_background: bool) -> None:
        for _ in range(2):
            self._ends += map(_PipeEnd, os.pipe())
        # Its input stays open here, so that writing to a child that has left raises no SIGPIPE.
        its_input, self._requests, self._replies, its_output = self._ends
        if its_output.fileno() + _SPARE_FILES > ulimits.most_files():
            raise OSError("`ulimit -n` leaves too few files")
        child_start.start(its_input.fileno(), its_output.fileno(), in_background)
        its_output.close()

    def send(self, request: Request) -> None:
        with open(self._requests.fileno(), "wb", closefd=False) as requests:
            requests.write(as_line(request))

    def reply(self, wait: bool) -> Reply | None:
        """The next one. Without `wait`, None if it has not come yet."""
        while True:
            line, is_whole, rest = self._received.partition(REPLY_MARK)[2].partition(b"\n")
            if is_whole:
                self._received, self.has_replied = rest, True
                body, sizes = from_line(line)
                reply: Reply = pickle.loads(body, buffers=list(map(self._take, sizes)))
                return reply
            more = _read(self._replies.fileno(), wait)
            if more is None:
                return None
            if not more:
                raise EOFError
            self._received += more

    def _take(self, size: int) -> bytearray:
        """The bytes of an array, which follow a reply's line."""
        array, early, self._received = bytearray(size), self._received[:size], self._received[size:]
        array[: len(early)] = early
        rest = memoryview(array)[len(early) :]
        with open(self._replies.fileno(), "rb", buffering=0, closefd=False) as replies:
            while rest:
                if not (count := replies.readinto(rest)):
                    raise EOFError
                rest = rest[count:]
        return array

    def close(self) -> None:
        with uninterrupted():
            _alive.discard(self)
            for end in self._ends:
                end.close()


_alive: set[_Child] = set()
_idle: list[_Child] = []


def most_at_once() -> int:
    return min(thread_count.usable_cores(), _MOST_CHILDREN)


def call(job: Callable[[], Result], claim: str | None = None) -> Result:
    """Wait for a child to run a job. Each thread that calls this has a child of its own."""
    request = Request("", pickle.dumps(job), claim, urgency=0)
    while True:
        try:
            child, is_new = _idle.pop(), False
        except IndexError:
            child, is_new = _Child(in_background=False), True
        try:
            child.send(request)
            reply = child.reply(wait=True)
        except EOFError:
            child.close()
            if is_new:
                raise NoChildError("the child ended without a reply") from None
            continue
        except BaseException:
            child.close()
            raise
        assert reply is not None
        _idle.append(child)
        if reply.error:
            raise NoChildError(reply.error)
        result: Result = reply.result
        return result


class _Background:
    """The one child that works when the cores have nothing better to do."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._child: _Child | None = None
        self.unanswered: dict[str, Request] = {}

    def start(self, request: Request) -> None:
        with uninterrupted(), self._lock:
            self._child = self._child or _Child(in_background=True)
            self.unanswered[request.name] = request
            try:
                self._child.send(request)
            except EOFError:
                self._give_up()

    def replies(self) -> list[Reply]:
        """The replies that have come. If the child has died, each unanswered job gets a failure."""
        replies: list[Reply] = []
        if self._child is None:
            return replies
        with uninterrupted(), self._lock:
            try:
                while self._child and (reply := self._child.reply(wait=False)):
                    self.unanswered.pop(reply.name, None)
                    replies.append(reply)
            except EOFError:
                # One that has replied may just have left as a job came. Others would fail again.
                if self._child and not self._child.has_replied:
                    replies += [Reply(name, None, "the compiler ended") for name in self.unanswered]
                self._give_up()
        return replies

    def _give_up(self) -> None:
        for request in self.unanswered.values():
            claims.release(request.claim)
        self.unanswered.clear()
        if self._child is not None:
            self._child.close()
        self._child = None


background = _Background()


def _after_fork() -> None:
    global background
    for child in list(_alive):
        child.close()
    _idle.clear()
    background = _Background()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
