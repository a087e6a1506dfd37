"""Sampling a process's stack from a thread of its own, to find the time that is not served.

Profilers that hook every call slow a program by a third, and those that watch from outside need
privileges. This one runs from Python's start, so like `startup` it imports only built-in modules.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import marshal
import os
import sys
import time

from tensorsmith.core.callers import NO_LINE, SourceLine, is_users, module_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

# What a sample may be of, beside a library's function.
SERVED, USERS_OWN = "served", "your own line"
IMPORTING, COMPILING = "importing modules", "loading and compiling our kernels"
# Seconds, by what they were spent on and by the user's line that led there.
Samples = dict[tuple[str, SourceLine], float]

_SAVING_SECONDS = 0.25
# Python's own wait before it takes the GIL from a thread, and ours. Within the first, a sample
# would mostly fall on the next call that gives the GIL up by itself, however short that is.
_USUAL_SWITCH, _QUICK_SWITCH = 0.005, 0.0001
# A thread in one of these only waits for another, or for another process.
_WAITING = (
    *("threading", "queue", "selectors", "subprocess", "multiprocessing.", "concurrent.futures."),
    *("joblib.parallel", "joblib.externals.loky", "execnet.", "ipykernel.", "zmq.", "asyncio."),
)
_COMPILER = tuple(
    f"tensorsmith.kernels.runtime.{name}" for name in ("compiling", "children", "loader", "llvm")
)


def _public_name(frame: "FrameType") -> str:
    """`scipy.sparse.linalg.splu`, for `splu` in `scipy.sparse.linalg._dsolve.linsolve`."""
    package, code = module_of(frame).partition("._")[0], frame.f_code
    if code.co_qualname.startswith("_") and "." in code.co_qualname:  # of a private class
        return f"method {code.co_name} of {package}"
    return f"{package}.{code.co_qualname}"


def _is_public(frame: "FrameType") -> bool:
    name = frame.f_code.co_name
    is_private = name.startswith("_") and not name.endswith("__")
    return not is_private and "<" not in frame.f_code.co_qualname


def _spent_on(innermost: "FrameType") -> tuple[str, SourceLine]:
    frames, line = [], NO_LINE
    frame: FrameType | None = innermost
    while frame is not None:
        if is_users(frame):
            line = frame.f_code.co_filename, frame.f_lineno or 0
            break
        frames.append(frame)
        frame = frame.f_back
    modules = [module_of(frame) for frame in frames]
    if any(module in _COMPILER for module in modules):
        return COMPILING, line
    if any(frame.f_code.co_name == "_find_and_load" for frame in frames):
        return IMPORTING, line
    if "tensorsmith.accelerator.dispatch" in modules:
        # A function of the program's that a served call has called is not served by that.
        inside = modules[: modules.index("tensorsmith.accelerator.dispatch")]
        if "scipy.sparse.linalg._interface" not in inside:
            return SERVED, line
    others = [frame for frame in frames if not module_of(frame).startswith("tensorsmith.accel")]
    if not others:
        return _left_to_scipy(frames), line
    return _public_name(next(filter(_is_public, others), others[-1])), line


def _left_to_scipy(frames: list["FrameType"]) -> str:
    """The name of a compiled function of SciPy's, found from its patch, since it has no frame."""
    names = (getattr(frame.f_locals.get("self"), "place_name", "") for frame in frames)
    return next(filter(None, names), USERS_OWN)


def _is_waiting(frame: "FrameType") -> bool:
    """Whether a frame only waits for others. A sampler's own counts as waiting."""
    return module_of(frame).startswith((*_WAITING, __name__)) and not is_users(frame)


def _set_switch_interval(seconds: float) -> None:
    """Set Python's switch interval, unless the program has chosen one."""
    if any(abs(sys.getswitchinterval() - each) < 2e-6 for each in (_USUAL_SWITCH, _QUICK_SWITCH)):
        sys.setswitchinterval(seconds)


class Sampler:
    """It samples the thread that starts it, or while that waits, the threads that work for it."""

    def __init__(self, interval: float, folder: str | None = None) -> None:
        """With a `folder`, the samples are kept in a file there, which outlasts the process."""
        self.samples: Samples = {}
        self._interval, self._thread = interval, 0
        self._path = folder and os.path.join(folder, os.urandom(8).hex())
        self._run: object | None = None

    def start(self) -> None:
        self._thread, self._run = _thread.get_ident(), object()
        try:
            _thread.start_new_thread(self._sample, (self._run, time.perf_counter()))
        except RuntimeError:  # the process may start no more threads
            self._run = None

    def stop(self) -> None:
        self._run = None
        _set_switch_interval(_USUAL_SWITCH)

    def save(self) -> None:
        if self._path:
            unfinished = f"{self._path}.{_thread.get_ident()}"
            try:
                with open(unfinished, "wb") as file:
                    marshal.dump(self.samples.copy(), file)
                os.replace(unfinished, self._path)
            except OSError:  # the command has ended, or the disk is full
                self._run = None

    def _take(self, seconds: float, is_busy: bool) -> None:
        frames = sys._current_frames()
        # This frame would make a cycle, which kept the program's variables alive after their time.
        del frames[_thread.get_ident()]
        main = frames.get(self._thread)
        working = [frame for frame in frames.values() if not _is_waiting(frame)]
        # Several of the program's threads would be slowed by switching among themselves.
        _set_switch_interval(_USUAL_SWITCH if len(working) > 1 else _QUICK_SWITCH)
        if main is not None and main in working:
            working = [main]
        elif not is_busy:
            working = []
        for frame in working:
            key = _spent_on(frame)
            self.samples[key] = self.samples.get(key, 0) + seconds / len(working)

    def _sample(self, run: object, last: float) -> None:
        if hasattr(_signal, "pthread_sigmask"):  # signals are for the program's own threads
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        saved, processor = last, time.process_time()
        while True:
            _sleep(self._interval)
            if self._run is not run:
                return
            # A call that holds the GIL delays the sample, and is still on the stack when it comes.
            now, processor_now = _clock(), time.process_time()
            self._take(now - last, is_busy=processor_now - processor > (now - last) / 4)
            last, processor = now, processor_now
            if now - saved > _SAVING_SECONDS:
                self.save()
                saved = now


# A program's tests may put others in their place.
_sleep, _clock = time.sleep, time.perf_counter


def sample_into(folder: str) -> None:
    """This process until it ends, and those that it forks."""
    samplers: list[Sampler] = []

    def start() -> None:
        samplers[:] = [Sampler(0.01, folder)]
        samplers[0].start()

    def finish() -> None:
        samplers[0].stop()
        samplers[0].save()

    start()
    atexit.register(finish)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=start)


def samples_in(folder: str) -> Samples:
    """The samples of all the processes that saved theirs in a folder."""
    whole: Samples = {}
    for name in os.listdir(folder):
        if "." not in name:
            with open(os.path.join(folder, name), "rb") as file:
                for key, seconds in marshal.load(file).items():
                    whole[key] = whole.get(key, 0) + seconds
    return whole
