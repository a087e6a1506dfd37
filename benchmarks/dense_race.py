"""Race the dense jobs against NumPy, PyTorch and others. Ratios are their time over ours."""

import argparse
import functools
import importlib.util
import itertools
import statistics
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from dense_jobs import JOBS, Call
from race import ONE_THREAD, print_table, race, started

import tensorsmith as ts

# About 25 million elements make 25 to 200 MB.
DTYPES = "uint8", "float16", "float32", "float64"
ELEMENTS = 3 * 2**23


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--dtypes", nargs="+", default=DTYPES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--bytes", type=float, help="the results' size, in place of 25 to 200 MB")
    return parser.parse_args()


def _checksum(result: Any) -> int:
    checksum = 0
    for part in [result] if hasattr(result, "dtype") else result:
        checksum = zlib.crc32(np.asarray(part).tobytes(), checksum)
    return checksum


def prepare(library: str, job: str, case: str, dtype: str, elements: int) -> tuple[Call, Any]:
    if library == ONE_THREAD:
        library = "tensorsmith"
        ts.set_num_threads(1)
    call = JOBS[job].prepare(library, dtype, elements, *JOBS[job].cases[case])
    return (call, _checksum(call())) if call else (int, None)


def main() -> None:
    options = _arguments()
    peers = dict.fromkeys(peer for job in options.jobs for peer in JOBS[job].peers)
    # A name of two words is a yardstick of our own, such as a plain copy.
    installed = [peer for peer in peers if " " in peer or importlib.util.find_spec(peer)]
    ratios: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    alone: dict[tuple[str, str], list[float]] = defaultdict(list)
    with started(["tensorsmith", ONE_THREAD, *installed]) as contenders:
        for job in options.jobs:
            rivals = [peer for peer in JOBS[job].peers if peer in installed]
            ours = ["tensorsmith", ONE_THREAD] if "numpy" in rivals else ["tensorsmith"]
            libraries = ours + rivals
            for case, dtype in itertools.product(JOBS[job].cases, options.dtypes):
                elements = (
                    int(options.bytes / np.dtype(dtype).itemsize) if options.bytes else ELEMENTS
                )
                answers = {
                    name: contenders[name].ask(
                        functools.partial(prepare, name, job, case, dtype, elements)
                    )
                    for name in libraries
                }
                names = [name for name in libraries if answers[name] is not None]
                if len({answers[name] for name in names if name != "threaded fill"}) > 1:
                    raise AssertionError(f"{job}, {case}, {dtype}: the answers differ: {answers}")
                times = race(contenders, names, options.rounds)
                ours = times.pop("tensorsmith")
                if ONE_THREAD in times:
                    alone[job, "numpy"].append(times["numpy"] / times.pop(ONE_THREAD))
                for peer, time in times.items():
                    ratios[job, peer][f"{case}, {dtype}"] = time / ours
                line = "  ".join(f"{peer} {time / ours:5.2f}" for peer, time in times.items())
                print(f"{job:12} {case:22} {dtype:8} {ours * 1e3:9.3f} ms  {line}", flush=True)

    rows = []
    for (job, peer), each in ratios.items():
        worst, mean = min(each, key=each.__getitem__), statistics.geometric_mean(each.values())
        one = f"{statistics.geometric_mean(alone[job, peer]):.2f}" if alone[job, peer] else ""
        rows.append([job, peer, f"{mean:.2f}", f"{each[worst]:.2f} ({worst})", one])
    print_table(["Job", "Peer", "Over the peer", "Lowest", "On one thread"], rows)


if __name__ == "__main__":
    main()
