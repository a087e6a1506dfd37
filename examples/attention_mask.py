"""Check an attention mask's shapes before any data exists, then build it for two batch sizes."""

import numpy as np

import tensorsmith as ts

# B sequences of T new tokens attend to themselves and to P cached ones, in 8 heads.
scores = ("B", 8, "T", "P+T")
padding, causal = ("B", 1, 1, "T+P"), ("T", "T+P")
assert ts.broadcast_shapes(scores, padding, causal) == ts.broadcast_shapes(scores)

to_scores = ts.MultiBroadcastTo(scores)
print("The mask is", to_scores.output_facts(ts.Fact(bool, padding)))
print("It costs", to_scores.cost())
try:
    to_scores.output_facts(ts.Fact(bool, ("B", 4, 1, "P+T")))
except ValueError as error:
    print("A mask for 4 heads is caught:", error)

decoding = to_scores.concretize_dims({"T": 4, "P": 12})
for batch in (2, 32):
    lengths = np.random.default_rng(batch).integers(1, 17, batch)
    keep = (np.arange(16) < lengths[:, None])[:, None, None]
    build = decoding.codegen(keep, {"B": batch})
    mask = build(keep)
    assert np.array_equal(mask, np.broadcast_to(keep, (batch, 8, 4, 16)))
    print(f"B={batch}: {keep.shape} became {mask.shape}")
