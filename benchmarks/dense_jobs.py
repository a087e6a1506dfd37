"""The dense jobs, and how each library does them. Moving operands into its types is not timed."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tensorsmith as ts

Call = Callable[[], Any]
Shape = tuple[int, ...]


class Job(NamedTuple):
    """`prepare(library, dtype, elements, *case)` gives the call, or None if there is none."""

    prepare: Callable[..., Call | None]
    cases: dict[str, tuple[Any, ...]]
    # The first has the right answer.
    peers: list[str]


def _sized(shape: Shape, elements: float) -> Shape:
    """Extents of -1 share out what it takes to reach about `elements`. Two or more are odd."""
    free = (elements / abs(math.prod(shape))) ** (1 / max(1, shape.count(-1)))
    return tuple(max(1, round(free)) | (shape.count(-1) > 1) if n < 0 else n for n in shape)


def sample(shape: Shape, dtype: str, elements: float = 0) -> np.ndarray:
    """Small whole numbers, which add up exactly."""
    shape = _sized(shape, elements)
    pattern = np.random.default_rng(0).integers(0, 9, 100_003).astype(dtype)
    return np.resize(pattern, math.prod(shape)).reshape(shape).copy()


def _torch(array: np.ndarray) -> Any:
    import torch

    return torch.from_numpy(array)


def _transpose(library: str, dtype: str, elements: int, shape: Shape, axes: Shape) -> Call:
    x = sample(shape, dtype, elements)
    if library == "torch":
        return _torch(x).permute(axes).contiguous
    if library == "plain copy":
        return functools.partial(
            ts.transpose, np.ascontiguousarray(x.transpose(axes)), range(x.ndim)
        )
    return (
        (lambda: x.transpose(axes).copy()) if library == "numpy" else lambda: ts.transpose(x, axes)
    )


def _numpy_windows(x: np.ndarray, letters: str, field: int, stride: int, pad: int) -> np.ndarray:
    spatial = letters.index("H"), letters.index("W")
    x = np.pad(x, [(pad * (letter in "HW"),) * 2 for letter in letters]) if pad else x
    windows = sliding_window_view(x, (field, field), spatial)
    if letters == "NCHW":
        matrix = windows[:, :, ::stride, ::stride].transpose(0, 1, 4, 5, 2, 3).copy()
        return matrix.reshape(len(x), -1, math.prod(matrix.shape[-2:]))
    matrix = windows[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3).copy()
    return matrix.reshape(len(x), math.prod(matrix.shape[1:3]), -1)


def _numpy_fold(
    w: np.ndarray, shape: Shape, letters: str, field: int, stride: int, pad: int
) -> Any:
    first = letters.index("H")
    padded = np.zeros(
        [n + 2 * pad * (c in "HW") for n, c in zip(shape, letters, strict=True)], w.dtype
    )
    rows, columns = ((n - field) // stride + 1 for n in padded.shape[first : first + 2])
    if letters == "NCHW":
        parts = w.reshape(len(w), -1, field, field, rows, columns).transpose(2, 3, 0, 1, 4, 5)
    else:
        parts = w.reshape(len(w), rows, columns, field, field, -1).transpose(3, 4, 0, 1, 2, 5)
    leading = (slice(None),) * first
    for y, x in itertools.product(range(field), repeat=2):
        box = slice(y, y + rows * stride, stride), slice(x, x + columns * stride, stride)
        padded[leading + box] += parts[y, x]
    return padded[leading + (slice(pad, -pad or None),) * 2]


def _windows(
    back: bool, library: str, dtype: str, elements: int, shape: Shape, *setting: Any
) -> Call | None:
    letters, field, stride, pad = setting
    x = sample(shape, dtype, elements * stride**2 / field**2)
    w = _numpy_windows(x, *setting) if back else None
    if library == "numpy":
        return (
            (lambda: _numpy_fold(w, x.shape, *setting))
            if back
            else lambda: _numpy_windows(x, *setting)
        )
    if library == "threaded fill":
        return _threaded_fill(_numpy_windows(x, *setting).shape, dtype)
    options = {"stride": stride, "padding": pad}
    if library == "torch":
        from torch.nn import functional

        if letters != "NCHW" or x.dtype.kind != "f":
            return None
        if back:
            return functools.partial(functional.fold, _torch(w), x.shape[2:], field, **options)
        return functools.partial(functional.unfold, _torch(x), field, **options)
    if back:
        return functools.partial(ts.fold, w, x.shape, field, data_format=letters, **options)
    return functools.partial(ts.unfold, x, field, data_format=letters, **options)


def _tiles(back: bool, library: str, dtype: str, elements: int, shape: Shape, tile: Shape) -> Call:
    x = sample(shape, dtype, elements)
    if library == "tensorsmith":
        cut = functools.partial(ts.to_tiles, x, tile, copy=True)
        return cut().untile if back else cut
    axes = (
        [slice(at, at + t) for at in range(0, n, t)] for n, t in zip(x.shape, tile, strict=True)
    )
    boxes = list(itertools.product(*axes))
    if not back:
        return lambda: [x[box].copy() for box in boxes]
    tiles = [x[box].copy() for box in boxes]

    def untile() -> np.ndarray:
        whole = np.empty_like(x)
        for box, each in zip(boxes, tiles, strict=True):
            whole[box] = each
        return whole

    return untile


def _concat(library: str, dtype: str, elements: int, widths: Shape) -> Call:
    parts = [sample((elements // sum(widths), width), dtype) for width in widths]
    return functools.partial(np.concatenate if library == "numpy" else ts.concat, parts, -1)


def _map(library: str, dtype: str, elements: int, tile: int, halo: int) -> Call:
    x = sample((-1, -1), dtype, elements)
    if library == "tensorsmith":
        return functools.partial(ts.map_tiles, np.abs, x, tile, halo=halo, boundary="reflect")
    if library == "dask":
        import dask.array

        chunked = dask.array.from_array(x, tile, name=False)
        return lambda: chunked.map_overlap(np.abs, halo, "reflect", meta=x[:0, :0]).compute()
    import tiler

    def by_tiler() -> np.ndarray:
        padded = np.pad(x, halo, "reflect")
        cutter = tiler.Tiler(padded.shape, (tile + 2 * halo,) * 2, overlap=2 * halo)
        merger = tiler.Merger(cutter, "overlap-tile", save_visits=False, data_dtype="f4")
        for number, each in cutter(padded):
            merger.add(number, np.abs(each))
        return merger.merge(
            extra_padding=[(halo, halo)] * 2, normalize_by_weights=False, dtype=dtype
        )

    return by_tiler


def _threaded_fill(shape: Shape, dtype: str) -> Call:
    """The yardstick for writing new memory: one memset for each thread."""
    team = ts.get_num_threads()
    pool = ThreadPoolExecutor(team)

    def fill() -> np.ndarray:
        result = np.empty(shape, dtype)
        list(pool.map(lambda part: part.fill(1), np.array_split(result.ravel().view("u1"), team)))
        return result

    return fill


def _onnx_expand(x: np.ndarray, shape: Shape) -> Call:
    import onnxruntime
    from onnx import helper, numpy_helper

    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [[helper.make_tensor_value_info(name, kind, None)] for name in "xy"]
    node = helper.make_node("Expand", ["x", "shape"], ["y"])
    graph = helper.make_graph(
        [node], "expand", *ends, [numpy_helper.from_array(np.array(shape), "shape")]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda: session.run(None, {"x": x})[0]


def _broadcast(library: str, dtype: str, elements: int, kept: Shape, shape: Shape) -> Call:
    shape = _sized(shape, elements)
    x = sample(tuple(n if axis in kept else 1 for axis, n in enumerate(shape)), dtype)
    if library == "torch":
        return _torch(x).expand(shape).contiguous
    if library == "onnxruntime":
        return _onnx_expand(x, shape)
    if library == "threaded fill":
        return _threaded_fill(shape, dtype)
    if library == "numpy":
        return lambda: np.broadcast_to(x, shape).copy()
    return functools.partial(ts.broadcast_to, x, shape)


def _codegen(library: str, dtype: str, _: int, kept: Shape, shape: Shape) -> Call:
    x = sample(tuple(n if axis in kept else 1 for axis, n in enumerate(shape)), dtype)
    if library == "numpy":
        return lambda: np.broadcast_to(x, shape).copy()
    planned = ts.MultiBroadcastTo(shape).codegen(x)
    return lambda: planned(x)


def _numpy_pack(x: np.ndarray, tiles: tuple[Shape, ...]) -> np.ndarray:
    """For a matrix in physical order, and a second tile that divides the first."""
    (tall, wide), (rows, columns) = tiles[0], x.shape
    x = np.pad(x, [(0, -rows % tall), (0, -columns % wide)]) if rows % tall or columns % wide else x
    pairs = tiles[1][0] if tiles[1:] else 1
    x = x.reshape(len(x) // tall, tall // pairs, pairs, -1, wide)
    return x.transpose(0, 3, 1, 4, 2).copy().reshape(-1).view(np.uint8)


def _numpy_unpack(buffer: np.ndarray, like: np.ndarray, tiles: tuple[Shape, ...]) -> np.ndarray:
    (tall, wide), (rows, columns) = tiles[0], like.shape
    pairs, down = tiles[1][0] if tiles[1:] else 1, -(-rows // tall)
    x = buffer.view(like.dtype).reshape(down, -1, tall // pairs, wide, pairs)
    return x.transpose(0, 2, 4, 1, 3).reshape(down * tall, -1)[:rows, :columns]


def _pack(back: bool, library: str, dtype: str, elements: int, shape: Shape, order: Shape) -> Call:
    """A TPU's tiles: 8 by 128 words, with narrower items of neighbouring rows sharing a word."""
    x = sample(shape, dtype, elements)
    pairs = max(1, 4 // x.itemsize)
    tiles = ((8 * pairs, 128), (pairs, 1))[: 1 + (pairs > 1)]
    layout = dataclasses.replace(ts.Layout.of(x), minor_to_major=order, tiles=tiles)
    physical = x.transpose(order[::-1])
    if not back:
        return (
            (lambda: _numpy_pack(physical, tiles))
            if library == "numpy"
            else lambda: ts.pack(x, layout)
        )
    buffer = _numpy_pack(physical, tiles)
    if library == "numpy":
        return lambda: np.ascontiguousarray(
            _numpy_unpack(buffer, physical, tiles).transpose(order[::-1])
        )
    return lambda: ts.unpack(buffer, layout)


_LAYOUTS = {
    f"{name}, {{{order[0]},{order[1]}}}": (shape, order)
    for name, shape in {"whole tiles": (4096, -1), "ragged": (-1, -1)}.items()
    for order in ((1, 0), (0, 1))
}
_BROADCASTS = {
    "row": ((1,), (-1, -1)),
    "column": ((0,), (-1, -1)),
    "3-vector": ((1,), (-1, 3)),
    "channels to NCHW": ((1,), (-1, 64, 56, 56)),
    "alternating axes": ((0, 2, 4), (-1, 14, 15, 12, 17, 16)),
}
_RANK_SIX = -1, 14, 15, 12, 17, 16
_TRANSPOSES = {
    "2-D, power of two": ((4096, -1), (1, 0)),
    "2-D, odd": ((-1, -1), (1, 0)),
    "NHWC to NCHW": ((-1, 56, 56, 64), (0, 3, 1, 2)),
    "NCHW to NHWC": ((-1, 64, 56, 56), (0, 2, 3, 1)),
    "RGB to planes": ((-1, -1, 3), (2, 0, 1)),
    "planes to RGB": ((3, -1, -1), (1, 2, 0)),
    "rank 6, reversed": (_RANK_SIX, (5, 4, 3, 2, 1, 0)),
    "rank 6, shuffled": (_RANK_SIX, (3, 0, 5, 1, 4, 2)),
}
_WINDOWS = {
    "NCHW 3x3": ((-1, 64, 56, 56), "NCHW", 3, 1, 1),
    "NCHW 7x7, stride 2": ((-1, 3, 224, 224), "NCHW", 7, 2, 3),
    "NCHW 16x16 patches": ((-1, 3, 224, 224), "NCHW", 16, 16, 0),
    "NHWC 3x3": ((-1, 56, 56, 64), "NHWC", 3, 1, 1),
    "NHWC 7x7, stride 2": ((-1, 224, 224, 3), "NHWC", 7, 2, 3),
}
_TILES = {
    "16x16": ((-1, -1), (16, 16)),
    "32x32 RGB": ((-1, -1, 3), (32, 32, 3)),
    "16x16x16": ((-1, -1, -1), (16, 16, 16)),
}
_WIDTHS = {
    "three planes": ((1, 1, 1),),
    "RGB and alpha": ((3, 1),),
    "inception": ((64, 128, 32, 32),),
    "wide": ((1000, 1500),),
}
JOBS = {
    "pack": Job(functools.partial(_pack, False), _LAYOUTS, ["numpy"]),
    "unpack": Job(functools.partial(_pack, True), _LAYOUTS, ["numpy"]),
    "broadcast_to": Job(
        _broadcast,
        _BROADCASTS,
        ["numpy", "onnxruntime", "torch", "threaded fill"],
    ),
    "codegen": Job(
        _codegen,
        {"row of 10x10": ((1,), (10, 10)), "column of 10x10": ((0,), (10, 10))},
        ["numpy"],
    ),
    "transpose": Job(_transpose, _TRANSPOSES, ["numpy", "torch", "plain copy"]),
    "unfold": Job(
        functools.partial(_windows, False), _WINDOWS, ["numpy", "torch", "threaded fill"]
    ),
    "fold": Job(functools.partial(_windows, True), _WINDOWS, ["numpy", "torch"]),
    "to_tiles": Job(functools.partial(_tiles, False), _TILES, ["numpy"]),
    "untile": Job(functools.partial(_tiles, True), _TILES, ["numpy"]),
    "concat": Job(_concat, _WIDTHS, ["numpy"]),
    "map_tiles": Job(_map, {"128, halo 8": (128, 8), "512, halo 16": (512, 16)}, ["tiler", "dask"]),
}
