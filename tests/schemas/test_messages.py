import copy
import dataclasses
import io
import json
import pickle
import re

import betterproto2
import numpy as np
import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

from support import run_python, shared_cases
from tensorsmith import schemas
from tensorsmith.schemas import (
    DecodeError,
    Dimension,
    EncodeError,
    HloComputationInfo,
    HloInstructionInfo,
    HloProfilePrinterData,
    InstructionCategory,
    Metrics,
    Node,
    XEvent,
    XLAInstruction,
    XSpace,
    runtime,
)
from tensorsmith.testing import messages

CLASSES = [getattr(schemas, name) for name in schemas.__all__ if "Error" not in name]


def read_stream(kind, data):
    stream, found = io.BytesIO(data), []
    try:
        while True:
            found.append(kind.decode_length_delimited(stream))
    except EOFError:
        return found


@pytest.mark.parametrize("case", shared_cases("xla/messages.json"))
def test_case(case):
    kind, data = getattr(schemas, case["type"].split(".")[-1]), bytes.fromhex(case["hex"])
    assert runtime.schema(kind.__name__).google.DESCRIPTOR.full_name == case["type"]
    if case["kind"] == "malformed_delimited":
        with pytest.raises(DecodeError):
            read_stream(kind, data)
    elif case["kind"] == "malformed":
        message = kind()
        for read in kind.decode, kind.parse, message.merge:
            with pytest.raises(DecodeError):
                read(data)
        assert message == kind()
    elif case["kind"] == "delimited":
        found = read_stream(kind, data)
        assert found == [kind.from_json(json.dumps(each)) for each in case["json"]]
        assert b"".join(each.encode_length_delimited() for each in found) == data
    else:
        message = kind()
        for part in case.get("inputs", [case["hex"]]):
            message.merge(bytes.fromhex(part))
        assert json.loads(message.to_json(proto_names=True)) == case["json"]
        copies = message.clone(), copy.copy(message), pickle.loads(pickle.dumps(message))
        for each in message, kind.decode(data), *copies:
            assert each.encode().hex() == case.get("out_hex", case["hex"])


def keywords_of(value):
    """What builds the same message in Google's runtime."""
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: keywords_of(getattr(value, field.name)) for field in fields}
    if isinstance(value, dict):
        return {key: keywords_of(item) for key, item in value.items()}
    return [keywords_of(item) for item in value] if isinstance(value, list) else value


def contents(value):
    if dataclasses.is_dataclass(value):
        return type(value), [contents(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, dict):
        return {key: contents(item) for key, item in value.items()}
    return [contents(item) for item in value] if isinstance(value, list) else repr(value)


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), st.sampled_from(CLASSES))
def test_our_bytes_and_googles_agree_in_both_directions(data, kind):
    ours, more = data.draw(messages(kind)), data.draw(messages(kind))
    theirs = runtime.schema(kind.__name__).google(**keywords_of(ours))
    assert ours.encode() == bytes(ours) == theirs.SerializeToString(deterministic=True)
    assert ours.encoded_len() == theirs.ByteSize()
    assert contents(kind.decode(theirs.SerializeToString())) == contents(ours)
    assert (
        kind.from_json(json_format.MessageToJson(theirs)) == kind.from_json(ours.to_json()) == ours
    )
    theirs.MergeFromString(more.encode())
    by_fields = ours.clone()
    for field in betterproto2.parse_fields(more.encode()):
        by_fields.merge_field(
            field.number, field.wire_type, field.raw[betterproto2.decode_varint(field.raw, 0)[1] :]
        )
    ours.merge_length_delimited(io.BytesIO(more.encode_length_delimited()))
    assert ours.encode() == by_fields.encode() == theirs.SerializeToString(deterministic=True)


@given(messages(Node), st.data())
def test_damaged_bytes_decode_or_leave_the_message_as_it_was(message, data):
    before = message.encode()
    at = data.draw(st.integers(0, len(before)))
    try:
        message.merge(before[:at] + data.draw(st.binary(max_size=3)))
    except DecodeError:
        assert message.encode() == before
    else:
        assert Node.decode(message.encode()) == message


@pytest.mark.parametrize("value", [np.finfo("f4").max, np.finfo("f4").min])
def test_the_largest_float_comes_back_from_json(value):
    message = HloComputationInfo(instruction_infos=[HloInstructionInfo(flop_count=float(value))])
    assert HloComputationInfo.from_json(message.to_json()) == message
    with pytest.raises(DecodeError):
        HloInstructionInfo.from_json('{"flopCount": 3.5e38}')


def test_a_negative_zero_shows_since_it_is_encoded():
    assert repr(Metrics(flops=-0.0, raw_time=0.0)) == "Metrics(flops=-0.0)"


def nested(levels):
    node = Node(name="leaf")
    for _ in range(levels):
        node = Node(children=[node])
    return node


def test_the_deepest_message_works_everywhere():
    node = nested(100)
    assert Node.decode(node.encode()) == Node.from_json(node.to_json()) == node.clone() == node
    assert len(repr(node)) < 200
    with pytest.raises(DecodeError):
        Node.from_json(f'{{"children": [{node.to_json()}]}}')


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (Dimension(size=2**31), "Dimension.size is 2147483648"),
        (Dimension(size=1.0), "size is 1.0"),
        (Dimension(size=None), "size is None"),
        (Dimension(semantics="\ud800"), "semantics"),
        (Metrics(occurrences=-1), "occurrences is -1"),
        (Metrics(bandwidth_utils=["1"]), "bandwidth_utils"),
        (Metrics(bandwidth_utils=None), "bandwidth_utils is None"),
        (HloInstructionInfo(flop_count=1e40), "32-bit float"),
        (HloInstructionInfo(7), "long_name is 7"),
        (HloComputationInfo(instruction_infos=[Node()]), "expected HloInstructionInfo"),
        (HloProfilePrinterData(extra_metrics={1: 1}), "extra_metrics"),
        (XSpace(errors="abc"), "expected a list"),
        (XEvent(offset_ps=0, num_occurrences=0), "only one"),
        (Node(category=InstructionCategory(), xla=XLAInstruction()), "only one"),
        (nested(101), "over 100 deep"),
    ],
    ids=range(15),
)
def test_a_value_that_does_not_fit_its_field(message, cause):
    stream = io.BytesIO()
    for write in message.encode, message.to_json, lambda: message.encode_raw(stream):
        with pytest.raises(EncodeError, match=re.escape(cause)):
            write()
    assert not stream.getvalue()


@pytest.mark.parametrize(
    "text", ["", "[]", '{"time": 1}', '{"occurrences": -1}', "[" * 10**5], ids=range(5)
)
def test_bad_json(text):
    with pytest.raises(DecodeError):
        Metrics.from_json(text)


@pytest.mark.parametrize(
    "data", [b"\x80", b"\xff" * 11, b"\xff" * 9 + b"\x01", b"\xff\xff\xff\x7f"]
)
def test_a_damaged_length_is_not_a_clean_end(data):
    with pytest.raises(DecodeError) as raised:
        Node.decode_length_delimited(data)
    assert not isinstance(raised.value, EOFError)


def test_merge_field_reads_one_field_and_no_more():
    message, stream = HloComputationInfo(), io.BytesIO(bytes.fromhex("0807 1b1c a401 ff"))
    message.merge_field(20, 3, stream)
    assert (message.encode().hex(), stream.read()) == ("a30108071b1ca401", b"\xff")
    for number, wire_type in (0, 0), (1, 4), (1, 7), (1, 8), (1, 2), (2**29, 0):
        with pytest.raises(DecodeError):
            message.merge_field(number, wire_type, b"\x05")


def test_equality_copies_and_defaults():
    message = HloComputationInfo(
        "a", instruction_infos=[HloInstructionInfo(flop_count=0.1, optimal_seconds=np.nan)]
    )
    assert message == HloComputationInfo.decode(message.encode()) != HloComputationInfo("a")
    assert Node() != Node.decode(b"\xa0\x06\x05") and Node() != Metrics()
    other = HloComputationInfo.decode(b"\xa0\x06\x05")
    other.clone_from(message)
    assert other == message
    other.instruction_infos[0].category = "changed"
    assert other != message
    other.clear()
    assert (
        contents(other)
        == contents(HloComputationInfo())
        == contents(HloComputationInfo.decode(b""))
    )
    assert repr(message) == (
        "HloComputationInfo(name='a', instruction_infos="
        "[HloInstructionInfo(flop_count=0.1, optimal_seconds=nan)])"
    )


def test_our_descriptors_stay_out_of_the_default_pool():
    code = """
        import sys
        from google.protobuf import descriptor_pb2, descriptor_pool
        from tensorsmith.schemas import XSpace
        XSpace(errors=["before"]).encode()
        theirs = descriptor_pb2.FileDescriptorProto(name="xplane.proto")
        theirs.package = "tensorflow.profiler"
        theirs.message_type.add(name="XSpace")
        descriptor_pool.Default().AddSerializedFile(theirs.SerializeToString())
        print(XSpace.decode(XSpace(errors=["after"]).encode()).errors, "numba" in sys.modules)
    """
    assert run_python(code) == "['after'] False"
