"""What the variable TENSORSMITH does to a process. Like the package's `__init__`, it imports
nothing of the standard library that Python has not loaded by itself.
"""

import os
import sys

from tensorsmith.accelerator import ADAPTERS
from tensorsmith.core.import_hooks import after_import

VARIABLE, MODES = "TENSORSMITH", ("on", "wait", "always")
# A folder of `tensorsmith run`. Each process marks it, and fills the subfolders that it has.
RUN_VARIABLE = "TENSORSMITH_RUN"
MARK, TALLIES, SAMPLES, JOURNALS = "started", "tallies", "samples", "journals"

# After a job OpenBLAS's threads spin for 2 to this power of cycles, on the cores that ours need
# next. Its own default, 28, is a tenth of a second.
_BLAS_SPIN = "OPENBLAS_THREAD_TIMEOUT", "16"


def _join_run(folder: str) -> None:
    try:
        open(os.path.join(folder, MARK), "ab").close()
    except OSError:  # the command has ended
        return
    samples, journals = os.path.join(folder, SAMPLES), os.path.join(folder, JOURNALS)
    if os.path.isdir(samples):
        from tensorsmith.accelerator import sampler

        sampler.sample_into(samples)

    def keep_journal() -> None:
        from tensorsmith.profiles.recording import journal

        journal.keep(journals)

    if os.path.isdir(journals):
        after_import("tensorsmith.core.events", keep_journal)


def follow_variable() -> None:
    mode = os.environ[VARIABLE].strip().lower()
    if mode in ("", "off"):
        return
    if mode not in MODES:
        if sys.stderr is not None:
            given, expected = os.environ[VARIABLE], ", ".join(MODES)
            print(
                f"tensorsmith: {VARIABLE} is {given!a}, expected {expected} or off", file=sys.stderr
            )
        return
    os.environ.setdefault(*_BLAS_SPIN)
    folder = os.environ.get(RUN_VARIABLE)
    if folder:
        _join_run(folder)
    has_started = False

    def start() -> None:
        nonlocal has_started
        if has_started:
            return
        has_started = True
        try:
            from tensorsmith.accelerator import switch, tally

            if folder and os.path.isdir(os.path.join(folder, TALLIES)):
                tally.share(os.path.join(folder, TALLIES))
            switch.accelerate(wait=mode == "wait", always=mode == "always")
        except (AttributeError, ImportError, MemoryError, OSError) as error:
            # The program is only importing SciPy, which must not fail for our sake.
            if sys.stderr is not None:
                print(f"tensorsmith: the accelerator is off: {error!a}", file=sys.stderr)

    for package in ADAPTERS:
        after_import(package, start)
