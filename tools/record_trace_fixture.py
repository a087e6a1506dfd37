"""Record tests/profiles/jax_run.xplane.pb with JAX, without a trace of the machine in it."""

import tempfile
from pathlib import Path

import jax

from tensorsmith.schemas import XSpace

FIXTURE = Path(__file__).resolve().parents[1] / "tests" / "profiles" / "jax_run.xplane.pb"
# The tests know these lines by their numbers.
MODEL = """import jax, jax.numpy as jnp
def cnn(x, kernel):
    features = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME")
    return jnp.sort(x, axis=1), jnp.tanh(features)
def rnn(xs, w):
    def step(h, x):
        h = h @ w
        return jnp.tanh(h + x), None
    return jax.lax.scan(step, xs[0], xs)[0]
calls = [
    (jax.jit(cnn), jnp.ones((8, 3, 64, 64)), jnp.ones((16, 3, 3, 3))),
    (jax.jit(rnn), jnp.ones((3, 64, 128)), jnp.ones((128, 128))),
]
def run():
    for function, *arguments in calls:
        jax.block_until_ready(function(*arguments))
run()
"""

if __name__ == "__main__":
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    names: dict[str, object] = {}
    exec(compile(MODEL, "model.py", "exec"), names)
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            exec("run(); run()", names)
        (path,) = Path(folder).rglob("*.xplane.pb")
        planes = XSpace.decode(path.read_bytes()).planes
    FIXTURE.write_bytes(XSpace([each for each in planes if each.name.startswith("/")]).encode())
