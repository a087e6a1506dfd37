"""Waiting for a program and standing in for it, with its signals and its exit status."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping

from tensorsmith.cli.errors import complain
from tensorsmith.cli.program import Program, replace_with

if sys.platform == "win32":
    # Of a job: its processes end with the last handle to it, but their own children need not.
    _KILL_ON_CLOSE, _CHILDREN_BREAK_AWAY, _EXTENDED_LIMITS = 0x2000, 0x1000, 9
    _LIMITS_WORDS, _FLAGS_WORD = 36, 4

    def _end_with_this_process(process: int) -> None:
        system = ctypes.WinDLL("kernel32")
        system.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(system.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * _LIMITS_WORDS)()
        limits[_FLAGS_WORD] = _KILL_ON_CLOSE | _CHILDREN_BREAK_AWAY
        system.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
        system.AssignProcessToJobObject(job, ctypes.c_void_p(process))

    def wait_for(program: Program, environment: Mapping[str, str]) -> int:
        """The console sends Ctrl-C to the program itself."""
        numbers = signal.SIGINT, signal.SIGBREAK
        handlers = [signal.signal(number, lambda *_: None) for number in numbers]
        try:
            arguments = [program.path, *program.arguments[1:]]
            process = subprocess.Popen(arguments, env=environment, close_fds=False)
            _end_with_this_process(int(process._handle))
            return process.wait()
        finally:
            for number, handler in zip(numbers, handlers, strict=True):
                signal.signal(number, handler)

    def status_of(code: int) -> int:
        """`sys.exit` takes the 32 bits as a signed number."""
        return ctypes.c_int32(code).value

else:
    _PASSED_ON = {
        signal.Signals[f"SIG{name}"]
        for name in ("HUP", "INT", "QUIT", "ABRT", "ALRM", "TERM", "USR1", "USR2", "WINCH")
    }
    # For the rest of a process group to get a signal that this process has just got.
    _DELIVERY_SECONDS = 0.005
    _PR_SET_PDEATHSIG = 1
    # It has the signals blocked. Given one's number, it says whether that has come, and forgets it.
    _WITNESS = """
import _signal, os
while asked := os.read(0, 1):
    has_come = asked[0] in _signal.sigpending()
    if has_come:
        _signal.sigwait(asked)
    os.write(1, bytes([has_come]))
"""

    def _start(program: Program, environment: Mapping[str, str], mask: set[int]) -> int:
        if child := os.fork():
            return child
        try:
            if sys.platform == "linux":  # SIGKILL cannot be passed on in any other way
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            replace_with(program, environment)
        except OSError as error:
            complain(error)
        finally:
            os._exit(126)

    def _came_to_the_group(witness: "subprocess.Popen[bytes]", number: int) -> bool:
        """Whether a signal went to the whole process group, as Ctrl-C does.

        The program has then had it too, and must not get it twice.
        """
        assert witness.stdin is not None and witness.stdout is not None
        time.sleep(_DELIVERY_SECONDS)
        with contextlib.suppress(OSError):
            witness.stdin.write(bytes([number]))
            return witness.stdout.read(1) == b"\1"
        return False

    def _exit_code(child: int) -> int | None:
        """The child's exit code, or None while it runs. As process 1, also reap others' orphans."""
        while True:
            ended, status = os.waitpid(-1 if os.getpid() == 1 else child, os.WNOHANG)
            if ended == child:
                return os.waitstatus_to_exitcode(status)
            if not ended:
                return None

    def wait_for(program: Program, environment: Mapping[str, str]) -> int:
        """Gives its exit code, or minus the signal that ended it."""
        awaited = {*_PASSED_ON, signal.SIGCHLD}
        # Some systems drop a signal that has no handler, even while it is blocked.
        handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        mask = {int(number) for number in signal.pthread_sigmask(signal.SIG_BLOCK, awaited)}
        try:
            pipe = subprocess.PIPE
            command = [sys.executable, "-ISc", _WITNESS]
            with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe) as witness:
                child = _start(program, environment, mask)
                while (code := _exit_code(child)) is None:
                    number = signal.sigwait(awaited)
                    if number != signal.SIGCHLD and not _came_to_the_group(witness, number):
                        os.kill(child, number)
                witness.kill()
            for number in signal.sigpending() & awaited:  # they were meant for the program
                signal.sigwait([number])
            return code
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            signal.signal(signal.SIGCHLD, handler)

    def status_of(code: int) -> int:
        """Our exit status for a program's. If a signal ended it, the same signal ends us."""
        if code < 0:
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the program has left its own
            with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
                signal.signal(-code, signal.SIG_DFL)
            signal.raise_signal(-code)
        return 128 - code if code < 0 else code
