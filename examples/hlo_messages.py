"""Turn HLO text into XLA's messages, write them as a stream, and read them back."""

import io

import tensorsmith as ts
from tensorsmith.schemas import HloComputationInfo

# From JAX, this is jax.jit(f).lower(*args).compile().as_text().
HLO = """HloModule layer

%activation (p: f32[256,10]) -> f32[256,10] {
  %p = f32[256,10]{1,0} parameter(0)
  ROOT %tanh = f32[256,10]{1,0} tanh(%p)
}

ENTRY %main (x: f32[256,784], w: f32[784,10]) -> f32[256,10] {
  %x = f32[256,784]{1,0} parameter(0)
  %w = f32[784,10]{1,0} parameter(1)
  %dot = f32[256,10]{1,0} dot(%x, %w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT %out = f32[256,10]{1,0} fusion(%dot), kind=kLoop, calls=%activation
}
"""

module = ts.read_hlo(io.StringIO(HLO))
stream = io.BytesIO(b"".join(info.encode_length_delimited() for info in module.computation_infos))
for original in module.computation_infos:
    info = HloComputationInfo.decode_length_delimited(stream)
    assert info == original
    flops = sum(each.flop_count for each in info.instruction_infos)
    print(f"{info.name}: {info.encoded_len()} bytes on the wire, {flops:,.0f} flops")
print(module.report(tile=(8, 128)))
