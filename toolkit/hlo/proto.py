"""Reading a module from XLA's `HloProto`, into what the text reader gives."""

from collections.abc import Iterable
from typing import Any

from tensorsmith.core.text import abridged
from tensorsmith.hlo.graph import (
    Computation,
    Graph,
    Instruction,
    Origin,
    Place,
    callees_first,
    places_of_frames,
)
from tensorsmith.layout.layout import Layout
from tensorsmith.schemas import runtime

# XLA's enum PrimitiveType, from 1.
_TYPE_NAMES = """
    pred s8 s16 s32 s64 u8 u16 u32 u64 f16 f32 f64 tuple opaque c64 bf16 token c128 f8e5m2 f8e4m3fn
    s4 u4 f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz s2 u2 f8e4m3 f8e3m4 s1 u1 f4e2m1fn f8e8m0fnu buffer
    f6e3m2fn f6e2m3fn"""
_TYPES = dict(enumerate(_TYPE_NAMES.split(), 1))
# It stands for `?` among dimensions, and for `*` in a tile.
_SPECIAL_SIZE = -(2**63)
# The attributes that name an instruction's callees, in the order of the message.
_CALLEE_KEYS = {
    "async-start": ("calls",),
    "fusion": ("calls",),
    "select-and-scatter": ("select", "scatter"),
    "while": ("body", "condition"),
}
_CALLEE_LISTS = {"conditional": "branch_computations", "custom-call": "called_computations"}


def _layout(shape: Any) -> Layout:
    if (kind := _TYPES.get(shape.element_type)) is None:
        raise ValueError(f"element type {shape.element_type} is not known to this release")
    if kind == "buffer" and len(shape.tuple_shapes) == 1:
        return _layout(shape.tuple_shapes[0])
    if kind in ("tuple", "token", "opaque"):
        return Layout(kind, elements=tuple(map(_layout, shape.tuple_shapes)))
    layout = shape.layout
    return Layout(
        kind,
        tuple(None if size == _SPECIAL_SIZE else size for size in shape.dimensions),
        minor_to_major=tuple(layout.minor_to_major or reversed(range(len(shape.dimensions)))),
        tiles=tuple(
            tuple("*" if size == _SPECIAL_SIZE else size for size in tile.dimensions)
            for tile in layout.tiles
        ),
        dynamic=tuple(shape.is_dynamic_dimension),
        tail_alignment=layout.tail_padding_alignment_in_elements or 1,
        element_size_in_bits=layout.element_size_in_bits,
        memory_space=layout.memory_space,
    )


def _braced(items: Iterable[object]) -> str:
    """Nothing for no items."""
    text = ",".join(map(str, items))
    return text and f"{{{text}}}"


def _window(axes: Any) -> str:
    fields = {
        "size": ("", [f"{each.size}" for each in axes]),
        "stride": ("1", [f"{each.stride}" for each in axes]),
        "pad": ("0_0", [f"{each.padding_low}_{each.padding_high}" for each in axes]),
        "lhs_dilate": ("1", [f"{each.base_dilation}" for each in axes]),
        "rhs_dilate": ("1", [f"{each.window_dilation}" for each in axes]),
    }
    parts = [f"{key}={'x'.join(row)}" for key, (usual, row) in fields.items() if {*row} - {usual}]
    return _braced([" ".join(parts)])


def _dim_labels(numbers: Any) -> str:
    def labels(array: str, **kinds: str) -> str:
        spatial = getattr(numbers, f"{array}_spatial_dimensions")
        named = {getattr(numbers, f"{array}_{kind}_dimension"): key for key, kind in kinds.items()}
        named |= {axis: str(place) for place, axis in enumerate(spatial)}
        return "".join(named[axis] for axis in sorted(named))

    image, result = (labels(array, b="batch", f="feature") for array in ("input", "output"))
    return f"{image}_{labels('kernel', i='input_feature', o='output_feature')}->{result}"


def _attributes(message: Any, callees: list[str]) -> dict[str, str]:
    """An instruction's attributes, as XLA prints them."""
    opcode, ragged = message.opcode, message.ragged_dot_dimension_numbers
    product = (ragged if opcode == "ragged-dot" else message).dot_dimension_numbers
    has_labels = message.HasField("convolution_dimension_numbers")
    found = {
        "kind": message.fusion_kind,
        "index": str(message.tuple_index) * (opcode == "get-tuple-element"),
        "direction": message.comparison_direction,
        "dimensions": _braced(message.dimensions) or ("{}" if opcode == "transpose" else ""),
        "window": message.HasField("window") and _window(message.window.dimensions),
        "dim_labels": has_labels and _dim_labels(message.convolution_dimension_numbers),
        "lhs_contracting_dims": _braced(product.lhs_contracting_dimensions),
        "rhs_group_dims": _braced(ragged.rhs_group_dimensions),
        "fft_length": _braced(message.fft_length),
        "custom_call_target": message.custom_call_target and f'"{message.custom_call_target}"',
    }
    names = [f"%{name}" for name in callees]
    if opcode in _CALLEE_LISTS:
        found[_CALLEE_LISTS[opcode]] = _braced(names)
    else:
        found |= zip(_CALLEE_KEYS.get(opcode, ("to_apply",)), names, strict=False)
    return {key: value for key, value in found.items() if value}


def _literal(message: Any) -> str:
    if message.opcode == "parameter":
        return str(message.parameter_number)
    if message.opcode != "constant":
        return ""
    values = [field for _, field in message.literal.ListFields()]
    return str(values[0][0]) if values and not message.shape.dimensions else "{...}"


def _places(index: Any) -> dict[int, Place]:
    files = dict(enumerate(index.file_names, 1))
    places = [Place(files.get(each.file_name_id, ""), each.line) for each in index.file_locations]
    located = dict(enumerate(places, 1))
    return places_of_frames(
        {
            number: (located.get(frame.file_location_id, Place()), frame.parent_frame_id)
            for number, frame in enumerate(index.stack_frames, 1)
        }
    )


class _Reader:
    def __init__(self, module: Any) -> None:
        self._module = module
        self._names = {each.id: each.name for each in module.computations}
        self._shapes: dict[bytes, Layout] = {}
        self._payloads = [each.decode(errors="replace") for each in module.payloads]

    def _shape(self, message: Any) -> Layout:
        if (key := message.SerializeToString()) not in self._shapes:
            self._shapes[key] = _layout(message)
        return self._shapes[key]

    def _backend_config(self, message: Any) -> str:
        payload = message.backend_config_payload
        if payload.HasField("id"):
            return str(self._payloads[payload.id])
        return str(payload.value or message.backend_config, errors="replace")

    def _instruction(self, message: Any, earlier: dict[int, Instruction]) -> Instruction:
        operands = [earlier[number] for number in message.operand_ids]
        callees = [self._names[number] for number in message.called_computation_ids]
        shape, attributes = self._shape(message.shape), _attributes(message, callees)
        literal, metadata = _literal(message), message.metadata
        arguments = literal or ", ".join(f"%{each.name}" for each in operands)
        head = f"%{message.name} = {shape} {message.opcode}({arguments})"
        return Instruction(
            message.name,
            shape,
            message.opcode,
            [each.name for each in operands],
            [each.shape for each in operands],
            literal,
            attributes | {"backend_config": self._backend_config(message)},
            callees,
            Origin(
                metadata.op_name,
                Place(metadata.source_file, metadata.source_line),
                metadata.stack_frame_id,
            ),
            ", ".join([head, *map("=".join, attributes.items())]),
        )

    def _computation(self, message: Any) -> Computation:
        found: dict[int, Instruction] = {}
        for each in message.instructions:
            found[each.id] = self._instruction(each, found)
        named = {each.name: each for each in found.values()}
        if len(named) < len(message.instructions):
            raise ValueError(f"two instructions of {abridged(message.name)} have one name or id")
        return Computation(named, found[message.root_id].name)

    def graph(self) -> Graph:
        module = self._module
        computations = {each.name: self._computation(each) for each in module.computations}
        entry, places = self._names[module.entry_computation_id], _places(module.stack_frame_index)
        return Graph(module.name, entry, callees_first(computations), places)


def read_proto(data: bytes) -> Graph:
    try:
        return _Reader(runtime.parse("HloProto", data).hlo_module).graph()
    except LookupError:
        raise ValueError("it refers to an instruction or a computation that it lacks") from None
