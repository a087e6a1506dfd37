"""Run a model that takes exactly 8x3x128x128 over an image of any size. Needs onnx and onnxruntime.

The model stands in for a trained one: a 3x3 convolution and a pixel shuffle, to 8x5x256x256.
"""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import tensorsmith as ts

rng = np.random.default_rng(0)
WEIGHTS = numpy_helper.from_array(rng.standard_normal((20, 3, 3, 3), np.float32), "weights")


def load_model(shape: tuple[int, ...]) -> onnxruntime.InferenceSession:
    nodes = [
        helper.make_node("Conv", ["x", "weights"], ["features"], pads=[1, 1, 1, 1]),
        helper.make_node("DepthToSpace", ["features"], ["y"], blocksize=2),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "upscale", [x], [y], [WEIGHTS])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return onnxruntime.InferenceSession(model.SerializeToString())


photo = rng.random((501, 333, 3), np.float32)
planes = ts.transpose(photo, (2, 0, 1))
model = load_model((8, 3, 128, 128))

upscaled = ts.map_tiles(
    lambda batch: model.run(None, {"x": batch})[0],
    planes,
    (120, 120),
    halo=4,
    axes=(1, 2),
    boundary="constant",
    batch_size=8,
    pad_tiles=True,
    scale=2,
)

(at_once,) = load_model((1, *planes.shape)).run(None, {"x": planes[None]})
np.testing.assert_allclose(upscaled, at_once[0], atol=1e-5)
print(f"{planes.shape} became {upscaled.shape}, the same as from one run on the whole image.")
