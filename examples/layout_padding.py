"""See what tiles waste on a narrow array, choose a better axis order, and move data to it."""

import numpy as np

import tensorsmith as ts

points = np.random.default_rng(0).random((10_000, 3), np.float32)
given = ts.Layout.parse("f32[10000,3]{1,0:T(8,128)}")

for layout in given, given.least_padded():
    buffer = ts.pack(points, layout)
    assert buffer.view(np.float32)[layout.offset((1234, 2))] == points[1234, 2]
    assert np.array_equal(ts.unpack(buffer, layout), points)
    print(f"{layout}: {layout.nbytes:,} bytes, of which {layout.padding_bytes:,} are padding")
