"""Which lines of a JAX program take its time? Give the folder of `jax.profiler.trace`."""

import sys
from collections import Counter
from pathlib import Path

import tensorsmith as ts

SAMPLE = Path(__file__).resolve().parents[1] / "tests" / "profiles" / "jax_run.xplane.pb"

run = ts.load_profile(sys.argv[1] if len(sys.argv) > 1 else SAMPLE)
print(run.report(), end="\n\n")

# The report has the time by line. The same from the messages, with the flops beside it:
milliseconds, flops = Counter(), Counter()
for program in run.op_profile.by_program.children:
    for op in program.children:
        source = op.xla.source_info
        line = f"{source.file_name}:{source.line_number}" if source else "(added by the compiler)"
        milliseconds[line] += op.metrics.raw_time / 1e9  # with its time in XLA's pool
        flops[line] += op.metrics.raw_flops
for line, time in milliseconds.most_common(5):
    print(f"{time:8.3f} ms {flops[line]:14,.0f} flops  {line}")

run.save("jax_run.html")
