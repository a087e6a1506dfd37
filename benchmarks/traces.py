"""Time `tensorsmith report` on long traces, and take its peak memory. It needs Linux."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from race import print_table

from tensorsmith.schemas import runtime

RUN = Path(__file__).resolve().parents[1] / "tests" / "profiles" / "jax_run.xplane.pb"
# Picoseconds between two repeats, which is longer than the run.
PERIOD = 10**11


def write_traces(count: int, folder: Path) -> None:
    """The tests' JAX run, repeated until it has `count` events, in both of JAX's forms."""
    space = runtime.parse("XSpace", RUN.read_bytes())
    host = space.planes[1]
    names = {key: each.name for key, each in host.stat_metadata.items()}
    originals = [(line, list(line.events)) for line in host.lines]
    repeats = -(-count // sum(len(events) for _, events in originals))
    with gzip.open(folder / "host.trace.json.gz", "wt", compresslevel=1) as file:
        file.write('{"traceEvents": [')
        for thread, (line, events) in enumerate(originals):
            for event in events:
                values = {
                    names[stat.metadata_id]: names.get(stat.ref_value) or str(stat.int64_value)
                    for stat in event.stats
                }
                fields = {"ph": "X", "name": host.event_metadata[event.metadata_id].name}
                fields |= {"pid": 1, "tid": thread, "dur": event.duration_ps / 1e6, "args": values}
                head = json.dumps(fields)[:-1]
                for k in range(repeats):
                    file.write(f'{head}, "ts": {(event.offset_ps + k * PERIOD) / 1e6}}},')
            for k in range(1, repeats):
                line.events.extend(events)
                for event in line.events[-len(events) :] if events else ():
                    event.offset_ps += k * PERIOD
                    for stat in event.stats:
                        if names[stat.metadata_id] in ("_p", "_c", "run_id"):
                            stat.int64_value += k << 40
        file.write("{}]}")
    (folder / "host.xplane.pb").write_bytes(space.SerializeToString())


def measured(path: Path) -> list[str]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "tensorsmith", "report", str(path)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0
    return [
        f"{path.stat().st_size / 1e6:.1f} MB",
        f"{seconds:.1f} s",
        f"{usage.ru_maxrss / 1e3:.0f} MB",
    ]


def main() -> None:
    rows = []
    for count in 1, 100_000, 1_000_000:
        with tempfile.TemporaryDirectory() as folder:
            # Apart, since a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, __file__, str(count), folder], check=True)
            events = f"{count:,}" if count > 1 else "The run once"
            rows += [
                [path.name, events, *measured(path)] for path in sorted(Path(folder).iterdir())
            ]
    print_table(["File", "Events", "Size", "Time", "Peak memory"], sorted(rows, key=lambda r: r[0]))


if __name__ == "__main__":
    write_traces(int(sys.argv[1]), Path(sys.argv[2])) if sys.argv[1:] else main()
