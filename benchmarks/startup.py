"""What a short program pays: scripts with one product, first calls, the hook, a first profile."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
from race import empty_cache, print_table

SCRIPT = """
import numpy as np, scipy.sparse{imports}
a, b = scipy.sparse.eye_array({size}, format="csr"), {other}
{product}
print([line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0])
"""
PRODUCTS = {
    "Small CSR @ vector": (100, "np.ones(100)"),
    "Threaded CSR @ vector": (100_000, "np.ones(100_000)"),
    "Threaded CSR @ 32 columns": (100_000, "np.ones((100_000, 32))"),
    "Threaded CSR @ CSR": (100_000, "scipy.sparse.eye_array(100_000, format='csr')"),
}
FIRST_CALL = """
import time, numpy as np, scipy.sparse as sp
a = sp.diags_array([1.0, 2.0, 1.0], offsets=[-1, 0, 1], shape=(150_000, 150_000), format="csr")
x, seconds = np.ones(150_000), []
for _ in range(6):
    start = time.perf_counter()
    {call}
    seconds.append(time.perf_counter() - start)
print(seconds[0] - min(seconds))
"""
CALLS = "a @ x", "a @ a", "a.tocsc()", "a + a", "a.sum(axis=0)"
COLD_ROUNDS, WARM_ROUNDS, BARE_ROUNDS = 3, 21, 301
# For each version, the variables that select it.
Versions = dict[str, dict[str, str]]


def _run(arguments: list[str], python: str = sys.executable, **settings: str) -> tuple[float, str]:
    # Bytecode must be cached, as it is in any normal install.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | settings
    start, command = time.perf_counter(), [python, "-P", *arguments]
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def _cold(arguments: list[str], **settings: str) -> float:
    with empty_cache() as variables:
        return _run(arguments, **variables, **settings)[0]


def _script_row(size: int, other: str) -> list[str]:
    theirs, ours = (
        ["-c", SCRIPT.format(size=size, other=other, imports=imports, product=product)]
        for imports, product in [("", "a @ b"), (", tensorsmith as ts", "ts.matmul(a, b)")]
    )
    cold = statistics.median(_cold(ours) for _ in range(COLD_ROUNDS))
    _run(ours)
    pairs = [(_run(theirs), _run(ours)) for _ in range(WARM_ROUNDS)]
    scipy_seconds = statistics.median(plain for (plain, _), _ in pairs)
    ratio = statistics.median(own / plain for (plain, _), (own, _) in pairs)
    kilobytes = int(pairs[0][1][1]) - int(pairs[0][0][1])
    return [f"{scipy_seconds:.2f} s", f"{ratio:.2f}", f"{kilobytes / 1e3:.0f} MB", f"{cold:.1f} s"]


def scripts(_: Versions) -> None:
    rows = [[title, *_script_row(*product)] for title, product in PRODUCTS.items()]
    print_table(
        ["Script", "On SciPy", "Ours over that", "More memory", "With an empty cache"], rows
    )


def _first_call_row(script: Path, versions: Versions) -> list[str]:
    def outcomes(*options: str) -> list[tuple[float, str]]:
        command = ["-m", "tensorsmith", "run", *options, str(script)]
        return [_run([str(script)]), *(_run(command, **each) for each in versions.values())]

    outcomes("--wait")
    rounds = [[(float(first), whole) for whole, first in outcomes()] for _ in range(WARM_ROUNDS)]
    seconds = np.array(rounds)
    added = np.median(seconds[:, 1:] - seconds[:, :1], axis=0)
    return [f"{1e3 * each:.0f} ms" for each in added.T.flat]


def first_calls(versions: Versions) -> None:
    """What `tensorsmith run` adds to a first large call with a warm cache, and to its script."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for call in CALLS:
            script = Path(folder, "script.py")
            script.write_text(FIRST_CALL.format(call=call))
            rows.append([call, *_first_call_row(script, versions)])
    headers = [f"{name}, {part}" for part in ("the call", "the script") for name in versions]
    print_table(["Added to", *headers], rows)


def hook(_: Versions) -> None:
    """Two empty environments, of which one has our start-up file."""
    with tempfile.TemporaryDirectory() as folder:
        homes = Path(folder, "without"), Path(folder, "with")
        for home in homes:
            venv.create(home, symlinks=True)
        (site,) = homes[1].glob("lib/*/site-packages")
        shutil.copy(Path(sysconfig.get_path("purelib"), "tensorsmith.pth"), site)
        pythons = [str(home / "bin" / "python") for home in homes]
        pairs = [[_run(["-c", "pass"], each)[0] for each in pythons] for _ in range(BARE_ROUNDS)]
    added = statistics.median(hooked - bare for bare, hooked in pairs)
    print(f"With TENSORSMITH unset, the hook adds {1e3 * added:.2f} ms to `python -c pass`")


def profile(versions: Versions) -> None:
    command = ["-m", "tensorsmith", "profile"]
    rounds = [[_cold(command, **each) for each in versions.values()] for _ in range(COLD_ROUNDS)]
    for name, times in zip(versions, zip(*rounds, strict=True), strict=True):
        print(f"{name}: the first `tensorsmith profile` takes {statistics.median(times):.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (scripts, first_calls, hook, profile)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", help="another version, as `releases` takes it")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    versions: Versions = {"This version": {}}
    if options.other:
        versions["The other"] = {"PYTHONPATH": options.other}
    for name in options.only:
        parts[name](versions)


if __name__ == "__main__":
    main()
