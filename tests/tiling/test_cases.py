"""SMAUG's own results, corrected where it is wrong."""

import math

import numpy as np
import pytest

import tensorsmith as ts
from support import shared_cases


def counting(shape, start=0, **options):
    return ts.Tensor(np.arange(start, start + math.prod(shape)).reshape(shape), **options)


def blank(case):
    return ts.Tensor(np.full(case["dest_shape"], -1), alignment=case["dest_alignment"])


def labelled(case, shape=None, start=0):
    options = {"data_format": case["layout"], "alignment": case["alignment"]}
    return counting(shape or case["shape"], start, **options)


def content(tensor):
    return {"shape": tensor.shape, "data": np.ravel(tensor), "storage": tensor.storage}


def geometry(tiles):
    return {"grid": tiles.grid, "origins": list(tiles.origins), "shapes": list(tiles.shapes)}


def tile(case):
    x, options = labelled(case), {}
    if "field" in case:
        padding = {"SAME": "same_smaug", "VALID": "valid"}[case["padding"]]
        options = {"field": case["field"], "stride": case["stride"], "padding": padding}
    views, copies = (ts.to_tiles(x, case["tile"], copy=copy, **options) for copy in (False, True))
    assert list(views.output_shape) == case.get("output_shape", case["shape"])
    assert [each.storage.tolist() for each in views] == [each.storage.tolist() for each in copies]
    sums = [np.sum(each) for each in copies]
    return geometry(views) | {"sums": sums, "aliases_input": views[0] is x}


def tile_per_batch(case):
    tiles = ts.to_tiles_per_batch(labelled(case), case["tile"])
    return geometry(tiles) | {"data": [np.ravel(each).tolist() for each in tiles]}


def flatten(case):
    cut = {"tile": ts.to_tiles, "per_batch": ts.to_tiles_per_batch}[case["tiling"]]
    return content(ts.flatten_tiles(cut(labelled(case), case["tile"]), blank(case)))


def concat(case):
    parts = [labelled(case, *pair) for pair in zip(case["shapes"], case["starts"], strict=True)]
    return content(ts.concat(parts, case["axis"]))


def copy(case):
    place = "offset" if case["kind"] == "copy_raw" else "origin"
    source = counting(case["src_shape"], alignment=case["src_alignment"])
    arguments = case[f"dest_{place}"], case[f"src_{place}"], case.get("size", case.get("count"))
    return content(getattr(ts, case["kind"])(blank(case), source, *arguments))


def print_shape(case):
    shape = ts.TensorShape(case["shape"], alignment=case["alignment"])
    return {"text": str(shape), "storage_size": shape.storage_size}


def print_index(case):
    shape = ts.TensorShape(case["shape"], alignment=case["alignment"])
    (index,) = (each for each in shape.indices() if list(each) == case["index"])
    return {"text": str(index), "offset": shape.offset(index)}


def print_tensor(case):
    values = np.array(case.get("values", range(math.prod(case["shape"]))), case["dtype"])
    options = {"name": case["name"], "alignment": case["alignment"]}
    return {"text": str(ts.Tensor(values.reshape(case["shape"]), **options))}


tile_stride_padding = tile
copy_region = copy_data = copy_raw = copy


@pytest.mark.parametrize("case", shared_cases("tiling.json"))
def test_case(case):
    actual = globals()[case["kind"]](case)
    for key, expected in case.get("correct", case["expect"]).items():
        assert (
            actual[key]
            if key == "data" and "tile_" in case["kind"]
            else np.array(actual[key]).tolist()
        ) == expected, key
