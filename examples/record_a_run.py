"""Record a small pipeline, print where the time went, and save it for a browser and for xprof."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

import tensorsmith as ts

rng = np.random.default_rng(0)
photos = rng.random((16, 128, 128, 3), np.float32)
graph = sp.random_array((20_000, 20_000), density=0.001, format="csr", rng=rng)

with ts.profile() as run:
    with run.scope("images"):
        planes = ts.transpose(photos, (0, 3, 1, 2))
        ts.fold(ts.unfold(planes, 3, padding="same"), planes.shape, 3, padding="same")
        ts.pack(photos[0], "f32[128,128,3]{2,1,0:T(8,128)}")
    with run.scope("power iteration"):
        x = np.ones(20_000)
        for _ in range(50):
            x = ts.matmul(graph, x)
            x /= np.linalg.norm(x)

print(run.report())
logs = Path("logs/plugins/profile/run1")
logs.mkdir(parents=True, exist_ok=True)
for path in "run.pb", "run.html", logs / "host.xplane.pb":
    run.save(path)
assert ts.load_profile("run.pb").printer_data == run.printer_data
print("Open run.html, or start `xprof --logdir logs`.")
