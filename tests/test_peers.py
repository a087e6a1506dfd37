"""JAX, xprof and PyTorch themselves, beside us in one process. `nox -s peers` installs them."""

import io
import json
import os

import ml_dtypes
import numpy as np
import pytest

import tensorsmith as ts
from foreign_arrays import USES, check_like_numpy
from support import ROOT, run_command

if not os.environ.get("TENSORSMITH_PEERS"):
    pytest.skip("the peers are installed only by `nox -s peers`", allow_module_level=True)

import jax
import jax.numpy as jnp
import torch
from xprof.convert.raw_to_tool_data import xspace_to_tool_data


@pytest.mark.parametrize("use", USES)
def test_their_tensors_are_dense_operands(use):
    check_like_numpy(use, torch.from_numpy)
    if use != "pack":  # JAX keeps no Fortran order
        with jax.enable_x64():
            check_like_numpy(use, jnp.asarray)


def test_a_tensor_with_gradients_is_refused_with_advice():
    with pytest.raises(TypeError, match="detach"):
        ts.transpose(torch.ones(2, 2, requires_grad=True), (1, 0))


def test_xprof_lists_our_ops(tmp_path):
    path = tmp_path / "host.xplane.pb"
    ts.load_profile(ROOT / "tests" / "profiling" / "profile_version_1.pb").save(path)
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


def test_flops_agree_with_xlas_own_count():
    def layer(x, w, kernel):
        features = jax.lax.conv_general_dilated(x, kernel, (2, 1), "VALID", feature_group_count=2)
        return jnp.exp(features @ w).sum(1) + 1

    lowered = jax.jit(layer).lower(jnp.ones((2, 4, 9, 7)), jnp.ones((5, 3)), jnp.ones((6, 2, 3, 3)))
    entry = ts.read_hlo(io.StringIO(lowered.as_text("hlo"))).computation_infos[-1].instruction_infos
    theirs = lowered.cost_analysis()
    assert sum(info.flop_count for info in entry) == theirs["flops"]
    assert sum(info.transcendental_count for info in entry) == theirs["transcendentals"]


def test_nibbles_are_packed_in_xlas_order():
    values = np.arange(1, 9).astype(ml_dtypes.uint4)
    theirs = jax.lax.bitcast_convert_type(jnp.asarray(values).reshape(4, 2), jnp.uint8)
    assert ts.pack(values, "u4[8]{0:E(4)}").tolist() == theirs.tolist()


def test_a_trace_that_jax_records_now(capsys, tmp_path):
    with jax.profiler.trace(tmp_path):
        jax.jit(lambda x: jnp.tanh(x @ x))(jnp.ones((64, 64))).block_until_ready()
    status, out, _ = run_command(capsys, "report", *tmp_path.rglob("*.xplane.pb"))
    assert status == 0 and "jit__lambda" in out
