"""Getting a kernel's object code: from the cache, from a child process, or by compiling here."""

import contextlib
import contextvars
import math
import os
import pickle
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from tensorsmith.kernels.runtime import cache, claims, llvm, ulimits
from tensorsmith.kernels.runtime.deferred import codegen
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.kernels.runtime.signature import Signature

_NUMBA_MEGABYTES = 512
_POLL_SECONDS = 0.02
# To start a child and import Numba there, and then for a usual kernel.
_START_SECONDS, _KERNEL_SECONDS = 0.7, 0.4


class Form(NamedTuple):
    """One signature of a kernel. `name` is that of its entry in the cache."""

    body: Callable[..., int]
    signature: Signature
    name: str


class NotReadyError(Exception):
    """A kernel was not launched, because its caller would not wait for it to compile."""

    def __init__(self, form: Form) -> None:
        self.form = form


class CompilerError(RuntimeError):
    """A kernel cannot be compiled in the background."""


# What happens before a missing form is compiled and waited for. It may raise instead.
on_missing = contextvars.ContextVar[Callable[[Form], None] | None]("on_missing", default=None)
# What was compiled for this process, which may have no cache to keep it in.
_compiled: dict[str, bytes] = {}
_in_progress: dict[str, threading.Lock] = {}
# Why the background's child could not compile a form.
_failures: dict[str, str] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_progress.clear)


def form_of(body: Callable[..., int], signature: Signature) -> Form:
    return Form(body, signature, cache.entry_name(body, signature))


def _children() -> Any:
    """The module `children`, which a process with a warm cache never needs to import."""
    return import_late("tensorsmith.kernels.runtime.children")


def _compile_here(form: Form) -> bytes:
    ulimits.require_memory(_NUMBA_MEGABYTES, "compiling a kernel")
    with llvm.in_use():
        code: bytes = codegen("compiler").object_code(*form)
        cache.write(form.name, code)  # before a held Ctrl-C is delivered
        _compiled[form.name] = code
    return code


def _compile_for_parent(kernel: str, signature: Signature, name: str) -> bytes:
    form = form_of(pkgutil.resolve_name(kernel).__wrapped__, signature)
    if form.name != name:
        raise RuntimeError("the parent has other sources or settings")
    return cache.read(name) or _compile_here(form)


def _job(form: Form) -> Callable[[], bytes]:
    kernel = f"{form.body.__module__}:{form.body.__name__}"
    return partial(_compile_for_parent, kernel, form.signature, form.name)


def _claim(form: Form) -> str | None:
    folder = cache.writable_folder()
    return None if folder is None else str(folder / f".claim-{form.name}")


def _existing(form: Form) -> bytes | None:
    return _compiled.get(form.name) or cache.read(form.name)


def _collect_replies() -> None:
    for name, code, error in _children().background.replies():
        if error:
            _failures[name] = error
        else:
            _compiled[name] = code


def _hurry(form: Form, urgency: float = math.inf) -> bool:
    """Raise the urgency of a form that waits in the background. Returns whether it waits there."""
    background = _children().background
    request = background.unanswered.get(form.name)
    if request is not None and request.urgency < urgency:
        background.start(request._replace(urgency=urgency))
    return request is not None


def _compile(form: Form) -> bytes:
    """Wait for whoever is compiling a form, or else have it compiled."""
    children, claim = _children(), _claim(form)
    with _in_progress.setdefault(form.name, threading.Lock()):
        while True:
            _collect_replies()
            if code := _existing(form):
                return code
            if not _hurry(form) and claims.take(claim):
                break
            time.sleep(_POLL_SECONDS)
        try:
            # Its last holder may have finished since the look above.
            _compiled[form.name] = cache.read(form.name) or children.call(_job(form), claim)
        except children.NoChildError:
            _compile_here(form)
        finally:
            claims.release(claim)
    return _compiled[form.name]


def object_code(form: Form) -> bytes:
    if code := _existing(form):
        return code
    _collect_replies()
    handler = on_missing.get()
    if handler is not None and form.name not in _compiled:
        handler(form)
    return _compile(form)


@contextlib.contextmanager
def handling_missing(handler: Callable[[Form], None] | None) -> Iterator[None]:
    token = on_missing.set(handler)
    try:
        yield
    finally:
        on_missing.reset(token)


def _refuse(form: Form) -> None:
    raise NotReadyError(form)


def missing_among(forms: Iterable[Form]) -> list[Form]:
    return [form for form in forms if not _existing(form)]


def seconds_to_compile(count: int) -> float:
    """A rough figure for so many forms, with the help that `share_with_background` gets."""
    return _START_SECONDS + count * _KERNEL_SECONDS / min(2, _children().most_at_once())


def _start(form: Form, urgency: float) -> None:
    children, claim = _children(), _claim(form)
    if _hurry(form, urgency) or not claims.take(claim):
        return
    if cache.read(form.name):  # the claim's last holder has just finished
        claims.release(claim)
        return
    try:
        request = children.Request(form.name, pickle.dumps(_job(form)), claim, urgency)
        children.background.start(request)
    except children.NoChildError as error:
        claims.release(claim)
        raise CompilerError(str(error)) from error


def share_with_background(forms: Sequence[Form]) -> None:
    """Have a second core compile every other form, for a caller that will wait for them in turn."""
    children = _children()
    if children.most_at_once() > 1 and not children.background.unanswered:
        with contextlib.suppress(CompilerError):
            for form in forms[::2]:
                _start(form, urgency=0)


def start_and_refuse(form: Form, others: Iterable[Form] = ()) -> None:
    """The handler that starts a form in the background, then `others`, and raises NotReadyError.

    In a Python that can start no other, it lets the caller compile the form and wait.
    """
    if not _children().child_start.is_possible():
        return
    if form.name in _failures:
        raise CompilerError(_failures[form.name])
    # What was missed last is likeliest to be wanted again, as in a loop after a program's setup.
    now = time.monotonic()
    for place, each in enumerate([form, *others]):
        if each.name not in _failures:
            _start(each, now - 1e-6 * place)
    _refuse(form)


def compile_ahead(
    calls: Sequence[Callable[[], object]], announce: Callable[[int, int], None]
) -> None:
    """Compile all that some calls need, several kernels at once.

    Each call is made again after each kernel that it missed, so it must have no side effect. Put
    those with the most kernels first. `announce` gets the numbers of calls through and of kernels
    compiled.
    """
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

    futures: dict[str, Future[bytes]] = {}
    waiting: dict[Future[bytes], list[Callable[[], object]]] = {}
    at_once, ready, through = _children().most_at_once(), deque(calls), 0
    pool = ThreadPoolExecutor(at_once)
    try:
        while ready or waiting:
            announce(through, len(futures) - len(waiting))
            if not ready or len(waiting) > at_once:
                for future in wait(waiting, return_when=FIRST_COMPLETED).done:
                    future.result()
                    ready.extendleft(reversed(waiting.pop(future)))
                continue
            try:
                with handling_missing(_refuse):
                    call = ready.popleft()
                    call()
                through += 1
            except NotReadyError as missing:
                if (name := missing.form.name) not in futures:
                    futures[name] = pool.submit(_compile, missing.form)
                waiting.setdefault(futures[name], []).append(call)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
