"""Finding the traces in the folder that a profiler wrote."""

from pathlib import Path

# JAX writes LOGDIR/plugins/profile/RUN/HOST.xplane.pb. Any of these folders will do, or the one
# above LOGDIR.
_DEPTHS = "", "plugins/profile/*/", "profile/*/", "*/", "*/plugins/profile/*/"
# The others are copies of the first without its modules.
_NAMES = "*.xplane.pb", "*.trace.json.gz", "*.trace.json"


def latest_run(folder: Path) -> tuple[list[Path], list[str]]:
    """The file of each host, and notes on the choice. A run is named by its date and time."""
    for depth in _DEPTHS:
        by_name = [sorted(folder.glob(depth + name)) for name in _NAMES]
        # macOS leaves a ._NAME beside each file that it copies.
        by_name = [[path for path in each if not path.name.startswith("._")] for each in by_name]
        if runs := {path.parent for each in by_name for path in each}:
            run = max(runs, key=lambda run: (run.name, run))
            files = next(filter(None, ([p for p in each if p.parent == run] for each in by_name)))
            notes = []
            if len(runs) > 1:
                notes.append(f"This is {run.name}, the latest of {len(runs):,} runs.")
            if len(files) > 1:
                notes.append(f"The times of {len(files):,} hosts are added.")
            return files, notes
    raise ValueError(
        f"{folder}: the folder holds no trace: expected plugins/profile/RUN/HOST.xplane.pb, "
        "which jax.profiler.trace writes when its block ends"
    )
