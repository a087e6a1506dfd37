"""JAX, xprof and PyTorch themselves, beside us in one process. `nox -s peers` installs them."""

import io
import json
import math
import os
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

import tensorsmith as ts
from foreign_arrays import USES, check_like_numpy
from support import ROOT, run_command
from tensorsmith.hlo.trip_counts import TripCounts

if not os.environ.get("TENSORSMITH_PEERS"):
    pytest.skip("the peers are installed only by `nox -s peers`", allow_module_level=True)

import jax
import jax.numpy as jnp
import torch
from jax_models import MODELS, compiled
from jaxlib._hlo import HloPrintOptions, hlo_module_from_text
from xprof.convert.raw_to_tool_data import xspace_to_tool_data


@pytest.mark.parametrize("use", USES)
def test_their_tensors_are_dense_operands(use):
    check_like_numpy(use, torch.from_numpy)
    if use != "pack":  # JAX keeps no Fortran order
        with jax.enable_x64():
            check_like_numpy(use, jnp.asarray)


@pytest.mark.parametrize(
    "size_of",
    [
        lambda n: (n - 3) // 2 + 1,
        lambda n: n + -n % 8,
        lambda n: math.ceil(n / 4),
        lambda n: math.floor((n - 5) / 3),
        lambda n: torch.sym_max(n, 30),
    ],
)
def test_dimensions_as_pytorch_exports_them(size_of):
    class Resize(torch.nn.Module):
        def forward(self, x):
            return x, x.new_ones(size_of(x.shape[0]))

    exported = torch.export.export(
        Resize(), (torch.ones(37),), dynamic_shapes=[{0: torch.export.Dim.AUTO}]
    )
    outputs = exported.graph.output_node().args[0]
    symbol, text = (str(node.meta["val"].shape[0]) for node in outputs)
    for size in range(20, 60):
        assert ts.dim(text).eval({symbol: size}) == size_of(size)


def test_a_tensor_with_gradients_is_refused_with_advice():
    with pytest.raises(TypeError, match="detach"):
        ts.transpose(torch.ones(2, 2, requires_grad=True), (1, 0))


def test_xprof_lists_our_ops(tmp_path):
    path = tmp_path / "host.xplane.pb"
    ts.load_profile(ROOT / "tests" / "profiles" / "profile_version_1.pb").save(path)
    trace, _ = xspace_to_tool_data([str(path)], "trace_viewer", {"use_saved_result": False})
    names = [event["name"] for event in json.loads(trace)["traceEvents"] if event.get("ph") == "X"]
    assert sorted(names) == ["matmul"] * 3 + ["pack", "solve", "solve/inner", "transpose"]


def model(x, w, choice):
    hidden = jnp.tanh(x @ w)
    looped = jax.lax.fori_loop(0, 5, lambda _, each: 2 * each + jnp.sin(each), hidden)
    chosen = jax.lax.cond(choice > 0, jnp.sort, lambda each: jnp.cumsum(each, 1), looped)
    return chosen, jnp.linalg.cholesky(w.T @ w), jnp.fft.fft(hidden), hidden.at[choice].add(1)


def test_a_module_that_jax_compiles_now():
    lowered = jax.jit(model).lower(jnp.ones((64, 10)), jnp.ones((10, 3)), 1)
    for text in lowered.compile().as_text(), lowered.as_text("hlo", debug_info=True):
        module = ts.read_hlo(io.StringIO(text))
        infos = [info for each in module.computation_infos for info in each.instruction_infos]
        assert len(infos) == sum(line.startswith("  ") for line in text.splitlines())
        assert 2 * 64 * 10 * 3 in [info.flop_count for info in infos if info.category == "dot"]
        assert any("test_peers.py:" in row[-1] for row in module.report(tile=(8, 128)).rows)
    with pytest.raises(ValueError, match="StableHLO"):
        ts.read_hlo(io.StringIO(lowered.as_text()))


def totals(text):
    entry = ts.read_hlo(io.StringIO(text)).computation_infos[-1].instruction_infos
    figures = [(each.flop_count, each.transcendental_count, each.bytes_accessed) for each in entry]
    return np.maximum(figures, 0).sum(0).tolist()


def xlas_totals(stage):
    return [
        stage.cost_analysis().get(key, 0) for key in ("flops", "transcendentals", "bytes accessed")
    ]


@pytest.mark.parametrize("name", MODELS)
def test_costs_agree_with_xlas_own_count(name):
    function, shapes = MODELS[name]
    lowered = jax.jit(function).lower(*map(jnp.ones, shapes))
    done = lowered.compile()
    for stage, text in (lowered, lowered.as_text("hlo")), (done, done.as_text()):
        # XLA counts one trip of a loop, and -1 for a custom call.
        with mock.patch.object(TripCounts, "of", return_value=1):
            assert totals(text) == pytest.approx(xlas_totals(stage), rel=1e-4)
        module = hlo_module_from_text(text)
        for style in HloPrintOptions.canonical(), HloPrintOptions.fingerprint():
            assert totals(module.to_string(style)) == totals(text)


def test_a_loop_is_xlas_figure_for_its_body_times_its_trips():
    done = jax.jit(lambda x: jax.lax.fori_loop(0, 37, lambda _, y: jnp.tanh(y @ y), x))
    done = done.lower(jnp.ones((100, 100))).compile()
    flops, transcendentals, _ = xlas_totals(done)
    assert totals(done.as_text())[:2] == [37 * flops, 37 * transcendentals]


def test_buffer_shapes_as_jax_prints_them():
    from jax._src.state.primitives import pin, unpin

    text = jax.jit(lambda x: unpin(pin(x))).lower(jnp.ones(2)).as_text("hlo")
    assert "b(f32[2]{0})" in text
    assert {row[2] for row in ts.read_hlo(io.StringIO(text)).report().rows} == {"8"}


def test_nibbles_are_packed_in_xlas_order():
    values = np.arange(1, 9).astype(ml_dtypes.uint4)
    theirs = jax.lax.bitcast_convert_type(jnp.asarray(values).reshape(4, 2), jnp.uint8)
    assert ts.pack(values, "u4[8]{0:E(4)}").tolist() == theirs.tolist()


@pytest.mark.parametrize("name", MODELS)
def test_a_trace_that_jax_records_now(name, capsys, tmp_path):
    done, arguments = compiled(name), [jnp.ones(shape) for shape in MODELS[name][1]]
    with jax.profiler.trace(tmp_path):
        for _ in range(3):
            jax.block_until_ready(done(*arguments))
    status, out, _ = run_command(capsys, "report", tmp_path, "--top", 999)
    assert status == 0 and "jax_models.py:" in out
    (program,) = (run := ts.load_profile(tmp_path)).op_profile.by_program.children
    flops, _, nbytes = totals(done.as_text())
    assert program.name == f"jit_{name}"
    # A loop's test and its tuples have no events.
    assert program.metrics.raw_flops == pytest.approx(3 * flops, rel=0.002)
    assert program.metrics.raw_bytes_accessed_array[0] == pytest.approx(3 * nbytes, rel=0.01)
    (packed,) = tmp_path.rglob("*.trace.json.gz")
    # Only the folder tells of the time in the pool.
    sums = (each._profile.root.total for each in (run, ts.load_profile(packed)))
    times = (total.nanoseconds - total.pool_nanoseconds for total in sums)
    assert next(times) == pytest.approx(next(times), rel=0.01)
