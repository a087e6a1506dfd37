"""Generated from protos/ by `nox -s schemas`. Do not edit."""

from dataclasses import dataclass

import betterproto2

from tensorsmith.schemas.message import Message


@dataclass(eq=False, repr=False)
class SourceInfo(Message):
    """
    Where in a program's source an op comes from.

    >>> SourceInfo("model.py", 12).to_json(proto_names=True)
    '{"file_name": "model.py", "line_number": 12}'
    """

    file_name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    line_number: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)
    """
    May be -1.
    """

    stack_frame: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)


@dataclass(eq=False, repr=False)
class XEvent(Message):
    """
    A span of time, or the sum of several.

    >>> event = XEvent(offset_ps=0, duration_ps=500)
    >>> event.offset_ps, event.num_occurrences
    (0, None)

    Oneofs:
        - data:
    """

    metadata_id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    offset_ps: "int | None" = betterproto2.field(
        2, betterproto2.TYPE_INT64, optional=True, group="data"
    )
    """
    From the line's start.
    """

    num_occurrences: "int | None" = betterproto2.field(
        5, betterproto2.TYPE_INT64, optional=True, group="data"
    )

    duration_ps: "int" = betterproto2.field(3, betterproto2.TYPE_INT64)

    stats: "list[XStat]" = betterproto2.field(4, betterproto2.TYPE_MESSAGE, repeated=True)


@dataclass(eq=False, repr=False)
class XEventMetadata(Message):
    """
    What all the events of one kind share.

    >>> XEventMetadata(7, "matmul").to_json()
    '{"id": "7", "name": "matmul"}'
    """

    id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    metadata: "bytes" = betterproto2.field(3, betterproto2.TYPE_BYTES)

    display_name: "str" = betterproto2.field(4, betterproto2.TYPE_STRING)

    stats: "list[XStat]" = betterproto2.field(5, betterproto2.TYPE_MESSAGE, repeated=True)

    child_id: "list[int]" = betterproto2.field(6, betterproto2.TYPE_INT64, repeated=True)


@dataclass(eq=False, repr=False)
class XLine(Message):
    """
    One timeline, such as a thread's.

    >>> line = XLine(name="main", events=[XEvent(duration_ps=500), XEvent(duration_ps=250)])
    >>> sum(event.duration_ps for event in line.events)
    750
    """

    id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    timestamp_ns: "int" = betterproto2.field(3, betterproto2.TYPE_INT64)
    """
    Its start.
    """

    events: "list[XEvent]" = betterproto2.field(4, betterproto2.TYPE_MESSAGE, repeated=True)

    duration_ps: "int" = betterproto2.field(9, betterproto2.TYPE_INT64)

    display_id: "int" = betterproto2.field(10, betterproto2.TYPE_INT64)

    display_name: "str" = betterproto2.field(11, betterproto2.TYPE_STRING)


@dataclass(eq=False, repr=False)
class XPlane(Message):
    """
    The timelines of one host or device. Each metadata's id must equal its key.

    >>> plane = XPlane(event_metadata={7: XEventMetadata(7, "matmul")})
    >>> plane.event_metadata[XEvent(metadata_id=7).metadata_id].name
    'matmul'
    """

    id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    lines: "list[XLine]" = betterproto2.field(3, betterproto2.TYPE_MESSAGE, repeated=True)

    event_metadata: "dict[int, XEventMetadata]" = betterproto2.field(
        4,
        betterproto2.TYPE_MAP,
        map_meta=betterproto2.map_meta(betterproto2.TYPE_INT64, betterproto2.TYPE_MESSAGE),
    )

    stat_metadata: "dict[int, XStatMetadata]" = betterproto2.field(
        5,
        betterproto2.TYPE_MAP,
        map_meta=betterproto2.map_meta(betterproto2.TYPE_INT64, betterproto2.TYPE_MESSAGE),
    )

    stats: "list[XStat]" = betterproto2.field(6, betterproto2.TYPE_MESSAGE, repeated=True)


@dataclass(eq=False, repr=False)
class XSpace(Message):
    """
    A whole trace.

    >>> data = XSpace([XPlane(name="/host:CPU")]).encode()
    >>> [plane.name for plane in XSpace.decode(data).planes]
    ['/host:CPU']
    """

    planes: "list[XPlane]" = betterproto2.field(1, betterproto2.TYPE_MESSAGE, repeated=True)

    errors: "list[str]" = betterproto2.field(2, betterproto2.TYPE_STRING, repeated=True)

    warnings: "list[str]" = betterproto2.field(3, betterproto2.TYPE_STRING, repeated=True)

    hostnames: "list[str]" = betterproto2.field(4, betterproto2.TYPE_STRING, repeated=True)


@dataclass(eq=False, repr=False)
class XStat(Message):
    """
    A named value.

    >>> XStat.decode(XStat(1, str_value="csr").encode())
    XStat(metadata_id=1, str_value='csr')

    Oneofs:
        - value:
    """

    metadata_id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    double_value: "float | None" = betterproto2.field(
        2, betterproto2.TYPE_DOUBLE, optional=True, group="value"
    )

    uint64_value: "int | None" = betterproto2.field(
        3, betterproto2.TYPE_UINT64, optional=True, group="value"
    )

    int64_value: "int | None" = betterproto2.field(
        4, betterproto2.TYPE_INT64, optional=True, group="value"
    )

    str_value: "str | None" = betterproto2.field(
        5, betterproto2.TYPE_STRING, optional=True, group="value"
    )

    bytes_value: "bytes | None" = betterproto2.field(
        6, betterproto2.TYPE_BYTES, optional=True, group="value"
    )

    ref_value: "int | None" = betterproto2.field(
        7, betterproto2.TYPE_UINT64, optional=True, group="value"
    )
    """
    The key of a stat metadata whose name is the text.
    """


@dataclass(eq=False, repr=False)
class XStatMetadata(Message):
    """
    The name of a kind of stat.

    >>> XStatMetadata(1, "flops").encoded_len()
    9
    """

    id: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    description: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)


@dataclass(eq=False, repr=False)
class Metrics(Message):
    """
    A node's totals with its children. The arrays run: main memory, on-chip read, on-chip write.

    >>> metrics = Metrics(bandwidth_utils=[0.5])
    >>> metrics.merge(Metrics(bandwidth_utils=[0.25]).encode())
    >>> metrics.bandwidth_utils
    [0.5, 0.25]
    """

    flops: "float" = betterproto2.field(2, betterproto2.TYPE_DOUBLE)
    """
    The share of the peak rate, at most 1, times the share of the total time.
    """

    bandwidth_utils: "list[float]" = betterproto2.field(5, betterproto2.TYPE_DOUBLE, repeated=True)
    """
    Shares of the peak bandwidth, at most 1.
    """

    raw_time: "float" = betterproto2.field(11, betterproto2.TYPE_DOUBLE)
    """
    In picoseconds.
    """

    raw_flops: "float" = betterproto2.field(12, betterproto2.TYPE_DOUBLE)

    raw_bytes_accessed_array: "list[float]" = betterproto2.field(
        15, betterproto2.TYPE_DOUBLE, repeated=True
    )

    occurrences: "int" = betterproto2.field(16, betterproto2.TYPE_UINT32)

    avg_time_ps: "float" = betterproto2.field(17, betterproto2.TYPE_DOUBLE)

    bf16_flops: "float" = betterproto2.field(18, betterproto2.TYPE_DOUBLE)

    uncapped_flops: "float" = betterproto2.field(19, betterproto2.TYPE_DOUBLE)
    """
    As flops, without the limit.
    """

    normalized_time_ps: "float" = betterproto2.field(20, betterproto2.TYPE_DOUBLE)


@dataclass(eq=False, repr=False)
class Node(Message):
    """
    An op, or a group of them.

    >>> tree = Node("all", children=[Node("dot", Metrics(occurrences=2))])
    >>> tree.children[0].metrics.occurrences
    2

    Oneofs:
        - contents:
    """

    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    metrics: "Metrics | None" = betterproto2.field(2, betterproto2.TYPE_MESSAGE, optional=True)

    children: "list[Node]" = betterproto2.field(3, betterproto2.TYPE_MESSAGE, repeated=True)

    category: "InstructionCategory | None" = betterproto2.field(
        4, betterproto2.TYPE_MESSAGE, optional=True, group="contents"
    )

    xla: "XLAInstruction | None" = betterproto2.field(
        5, betterproto2.TYPE_MESSAGE, optional=True, group="contents"
    )

    num_children: "int" = betterproto2.field(6, betterproto2.TYPE_INT32)
    """
    The count before any were pruned.
    """

    program_serving_metadata: "ProgramServingMetadata | None" = betterproto2.field(
        7, betterproto2.TYPE_MESSAGE, optional=True
    )


@dataclass(eq=False, repr=False)
class InstructionCategory(Message):
    """
    Marks a node as a category by being present.

    >>> Node(category=InstructionCategory()).to_json()
    '{"category": {}}'
    """

    pass


@dataclass(eq=False, repr=False)
class ProgramServingMetadata(Message):
    """
    The model that a program serves.

    >>> ProgramServingMetadata("ranker", batch_size=8).to_json()
    '{"modelId": "ranker", "batchSize": 8}'
    """

    model_id: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    batch_size: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)

    num_batches: "int" = betterproto2.field(3, betterproto2.TYPE_INT32)


@dataclass(eq=False, repr=False)
class XLAInstruction(Message):
    """
    The instruction that a node stands for.

    >>> XLAInstruction(op="dot").layout is None
    True
    """

    op: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)
    """
    The opcode.
    """

    expression: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)
    """
    The line of HLO.
    """

    provenance: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)
    """
    The op's name in the framework that made it.
    """

    category: "str" = betterproto2.field(4, betterproto2.TYPE_STRING)

    layout: "LayoutAnalysis | None" = betterproto2.field(
        5, betterproto2.TYPE_MESSAGE, optional=True
    )
    """
    Of the main input.
    """

    computation_primitive_size: "int" = betterproto2.field(6, betterproto2.TYPE_UINT32)

    fingerprint: "int" = betterproto2.field(7, betterproto2.TYPE_UINT64)

    program_id: "int" = betterproto2.field(8, betterproto2.TYPE_UINT64)

    source_info: "SourceInfo | None" = betterproto2.field(
        9, betterproto2.TYPE_MESSAGE, optional=True
    )

    xprof_kernel_metadata: "str | None" = betterproto2.field(
        10, betterproto2.TYPE_STRING, optional=True
    )


@dataclass(eq=False, repr=False)
class LayoutAnalysis(Message):
    """
    How an array's dimensions are padded in memory.

    >>> analysis = LayoutAnalysis([Dimension(3, 128), Dimension(100, 8)])
    >>> [each.alignment for each in analysis.dimensions]
    [128, 8]
    """

    dimensions: "list[Dimension]" = betterproto2.field(1, betterproto2.TYPE_MESSAGE, repeated=True)
    """
    The most minor comes first.
    """


@dataclass(eq=False, repr=False)
class Dimension(Message):
    """
    One dimension.

    >>> Dimension(size=3, alignment=128).encode().hex()
    '0803108001'
    """

    size: "int" = betterproto2.field(1, betterproto2.TYPE_INT32)
    """
    Without padding.
    """

    alignment: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)
    """
    Storage rounds the size up to a multiple of this, unless it is 0.
    """

    semantics: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)
    """
    batch, feature, spatial or unknown_semantics.
    """


@dataclass(eq=False, repr=False)
class Profile(Message):
    """
    The same ops, grouped in several ways.

    >>> Profile.from_json('{"byCategory": {"name": "all"}}').by_category
    Node(name='all')
    """

    by_category: "Node | None" = betterproto2.field(1, betterproto2.TYPE_MESSAGE, optional=True)

    by_program: "Node | None" = betterproto2.field(4, betterproto2.TYPE_MESSAGE, optional=True)

    device_type: "str" = betterproto2.field(5, betterproto2.TYPE_STRING)
    """
    TPU, GPU or CPU_ONLY.
    """

    by_category_exclude_idle: "Node | None" = betterproto2.field(
        6, betterproto2.TYPE_MESSAGE, optional=True
    )

    by_program_exclude_idle: "Node | None" = betterproto2.field(
        7, betterproto2.TYPE_MESSAGE, optional=True
    )

    by_provenance: "Node | None" = betterproto2.field(8, betterproto2.TYPE_MESSAGE, optional=True)

    by_provenance_exclude_idle: "Node | None" = betterproto2.field(
        9, betterproto2.TYPE_MESSAGE, optional=True
    )

    agg_dvfs_time_scale_multiplier: "float" = betterproto2.field(10, betterproto2.TYPE_DOUBLE)
    """
    Normalized time over raw time.
    """


@dataclass(eq=False, repr=False)
class OtherCost(Message):
    """
    A function that was not served, with the FILE:LINE and the text of the user's line for it.
    """

    function: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    seconds: "float" = betterproto2.field(2, betterproto2.TYPE_DOUBLE)

    source: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)

    code: "str" = betterproto2.field(4, betterproto2.TYPE_STRING)


@dataclass(eq=False, repr=False)
class ProgramTimes(Message):
    """
    Where all of a program's time went, by samples of its stack.
    """

    passed_seconds: "float" = betterproto2.field(1, betterproto2.TYPE_DOUBLE)

    busy_seconds: "float" = betterproto2.field(2, betterproto2.TYPE_DOUBLE)
    """
    Of all processes together.
    """

    served_seconds: "float" = betterproto2.field(3, betterproto2.TYPE_DOUBLE)

    costs: "list[OtherCost]" = betterproto2.field(4, betterproto2.TYPE_MESSAGE, repeated=True)

    findings: "list[str]" = betterproto2.field(5, betterproto2.TYPE_STRING, repeated=True)


@dataclass(eq=False, repr=False)
class RecordedOp(Message):
    """
    More about the instruction whose counter is at profile_index. Figures are for all its calls.
    """

    profile_index: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    function: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    calls: "int" = betterproto2.field(3, betterproto2.TYPE_INT64)

    flops: "float" = betterproto2.field(4, betterproto2.TYPE_DOUBLE)

    operands: "list[str]" = betterproto2.field(5, betterproto2.TYPE_STRING, repeated=True)
    """
    As shape text, in which a comment gives any form that XLA lacks.
    """

    result: "str" = betterproto2.field(6, betterproto2.TYPE_STRING)

    layout: "LayoutAnalysis | None" = betterproto2.field(
        7, betterproto2.TYPE_MESSAGE, optional=True
    )
    """
    Of the first operand.
    """

    traced: "TracedOp | None" = betterproto2.field(8, betterproto2.TYPE_MESSAGE, optional=True)

    source_file: "str" = betterproto2.field(9, betterproto2.TYPE_STRING)
    """
    Of a recorded call: the user's line from which it took the most time.
    """

    source_line: "int" = betterproto2.field(10, betterproto2.TYPE_INT32)


@dataclass(eq=False, repr=False)
class Recording(Message):
    """
    What XLA's messages have no place for.
    """

    processor: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    threads: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)

    bandwidth: "float" = betterproto2.field(3, betterproto2.TYPE_DOUBLE)
    """
    Bytes a second from main memory, and float64 operations a second. 0 is unknown.
    """

    peak_flops: "float" = betterproto2.field(4, betterproto2.TYPE_DOUBLE)

    ops: "list[RecordedOp]" = betterproto2.field(5, betterproto2.TYPE_MESSAGE, repeated=True)

    start_ns: "int" = betterproto2.field(6, betterproto2.TYPE_INT64)
    """
    Nanoseconds from the Unix epoch to the start.
    """

    timelines: "list[Timeline]" = betterproto2.field(7, betterproto2.TYPE_MESSAGE, repeated=True)

    dropped_spans: "int" = betterproto2.field(8, betterproto2.TYPE_INT64)
    """
    Calls that are counted, but came too late for a timeline.
    """

    trace: "TraceFacts | None" = betterproto2.field(9, betterproto2.TYPE_MESSAGE, optional=True)
    """
    Set if the profile was made from another program's trace.
    """

    notes: "list[str]" = betterproto2.field(10, betterproto2.TYPE_STRING, repeated=True)
    """
    What the reader of a recording's report should know.
    """

    program: "ProgramTimes | None" = betterproto2.field(
        11, betterproto2.TYPE_MESSAGE, optional=True
    )
    """
    Set if `tensorsmith run` made the recording.
    """


@dataclass(eq=False, repr=False)
class SavedProfile(Message):
    """
    An HloExecutionProfileData whose cycles are nanoseconds, with a field that XLA's readers skip.
    """

    printer_data: "HloProfilePrinterData | None" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, optional=True
    )

    profile_counters: "list[int]" = betterproto2.field(2, betterproto2.TYPE_INT64, repeated=True)

    recording: "Recording | None" = betterproto2.field(
        1000, betterproto2.TYPE_MESSAGE, optional=True
    )


@dataclass(eq=False, repr=False)
class Timeline(Message):
    """
    One thread's calls and scopes, each with its counter's place and nanoseconds from the start.
    """

    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    profile_indices: "list[int]" = betterproto2.field(2, betterproto2.TYPE_INT64, repeated=True)

    starts: "list[int]" = betterproto2.field(3, betterproto2.TYPE_INT64, repeated=True)

    durations: "list[int]" = betterproto2.field(4, betterproto2.TYPE_INT64, repeated=True)


@dataclass(eq=False, repr=False)
class TracedOp(Message):
    """
    More about an op of a trace.
    """

    opcode: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    op_name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    source_file: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)

    source_line: "int" = betterproto2.field(4, betterproto2.TYPE_INT32)

    program_id: "int" = betterproto2.field(5, betterproto2.TYPE_UINT64)

    pool_nanoseconds: "int" = betterproto2.field(6, betterproto2.TYPE_INT64)
    """
    From the ends of its events until XLA's thread pool had finished the work. From format
    version 2 on, the op's counter includes this.
    """

    padding_bytes: "int" = betterproto2.field(7, betterproto2.TYPE_INT64)
    """
    Of one call's result. -1 is unknown.
    """

    description: "str" = betterproto2.field(8, betterproto2.TYPE_STRING)
    """
    What the trace says of its shapes, if it has no module.
    """

    nearby_source: "str" = betterproto2.field(9, betterproto2.TYPE_STRING)
    """
    If the compiler has left it no source line, FILE:LINE of an op that takes its result.
    """


@dataclass(eq=False, repr=False)
class TraceFacts(Message):
    device_type: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)
    """
    TPU, GPU or CPU_ONLY.
    """

    notes: "list[str]" = betterproto2.field(2, betterproto2.TYPE_STRING, repeated=True)
    """
    What the reader of a report should know.
    """


@dataclass(eq=False, repr=False)
class ConvolutionDimensionNumbers(Message):
    kernel_input_feature_dimension: "int" = betterproto2.field(3, betterproto2.TYPE_INT64)

    kernel_output_feature_dimension: "int" = betterproto2.field(4, betterproto2.TYPE_INT64)

    kernel_spatial_dimensions: "list[int]" = betterproto2.field(
        6, betterproto2.TYPE_INT64, repeated=True
    )

    input_batch_dimension: "int" = betterproto2.field(7, betterproto2.TYPE_INT64)

    input_feature_dimension: "int" = betterproto2.field(8, betterproto2.TYPE_INT64)

    output_batch_dimension: "int" = betterproto2.field(9, betterproto2.TYPE_INT64)

    output_feature_dimension: "int" = betterproto2.field(10, betterproto2.TYPE_INT64)

    input_spatial_dimensions: "list[int]" = betterproto2.field(
        11, betterproto2.TYPE_INT64, repeated=True
    )

    output_spatial_dimensions: "list[int]" = betterproto2.field(
        12, betterproto2.TYPE_INT64, repeated=True
    )


@dataclass(eq=False, repr=False)
class DotDimensionNumbers(Message):
    lhs_contracting_dimensions: "list[int]" = betterproto2.field(
        1, betterproto2.TYPE_INT64, repeated=True
    )


@dataclass(eq=False, repr=False)
class HloComputationProto(Message):
    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    instructions: "list[HloInstructionProto]" = betterproto2.field(
        2, betterproto2.TYPE_MESSAGE, repeated=True
    )
    """
    Each comes after its operands.
    """

    id: "int" = betterproto2.field(5, betterproto2.TYPE_INT64)

    root_id: "int" = betterproto2.field(6, betterproto2.TYPE_INT64)


@dataclass(eq=False, repr=False)
class HloExecutionProfileData(Message):
    """
    Counters of cycles, with what they mean.

    >>> HloExecutionProfileData(profile_counters=[300, 1]).encode().hex()
    '1203ac0201'
    """

    printer_data: "HloProfilePrinterData | None" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, optional=True
    )

    profile_counters: "list[int]" = betterproto2.field(2, betterproto2.TYPE_INT64, repeated=True)


@dataclass(eq=False, repr=False)
class HloInstructionProto(Message):
    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    opcode: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    shape: "ShapeProto | None" = betterproto2.field(3, betterproto2.TYPE_MESSAGE, optional=True)

    metadata: "OpMetadata | None" = betterproto2.field(7, betterproto2.TYPE_MESSAGE, optional=True)

    literal: "LiteralProto | None" = betterproto2.field(8, betterproto2.TYPE_MESSAGE, optional=True)

    parameter_number: "int" = betterproto2.field(9, betterproto2.TYPE_INT64)

    fusion_kind: "str" = betterproto2.field(11, betterproto2.TYPE_STRING)

    tuple_index: "int" = betterproto2.field(13, betterproto2.TYPE_INT64)

    dimensions: "list[int]" = betterproto2.field(14, betterproto2.TYPE_INT64, repeated=True)

    window: "Window | None" = betterproto2.field(15, betterproto2.TYPE_MESSAGE, optional=True)

    convolution_dimension_numbers: "ConvolutionDimensionNumbers | None" = betterproto2.field(
        16, betterproto2.TYPE_MESSAGE, optional=True
    )

    custom_call_target: "str" = betterproto2.field(28, betterproto2.TYPE_STRING)

    dot_dimension_numbers: "DotDimensionNumbers | None" = betterproto2.field(
        30, betterproto2.TYPE_MESSAGE, optional=True
    )

    fft_length: "list[int]" = betterproto2.field(32, betterproto2.TYPE_INT64, repeated=True)

    id: "int" = betterproto2.field(35, betterproto2.TYPE_INT64)

    operand_ids: "list[int]" = betterproto2.field(36, betterproto2.TYPE_INT64, repeated=True)

    called_computation_ids: "list[int]" = betterproto2.field(
        38, betterproto2.TYPE_INT64, repeated=True
    )

    backend_config: "bytes" = betterproto2.field(43, betterproto2.TYPE_BYTES)

    comparison_direction: "str" = betterproto2.field(63, betterproto2.TYPE_STRING)

    ragged_dot_dimension_numbers: "RaggedDotDimensionNumbers | None" = betterproto2.field(
        90, betterproto2.TYPE_MESSAGE, optional=True
    )

    backend_config_payload: "Payload | None" = betterproto2.field(
        99, betterproto2.TYPE_MESSAGE, optional=True
    )


@dataclass(eq=False, repr=False)
class HloModuleProto(Message):
    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    computations: "list[HloComputationProto]" = betterproto2.field(
        3, betterproto2.TYPE_MESSAGE, repeated=True
    )

    entry_computation_id: "int" = betterproto2.field(6, betterproto2.TYPE_INT64)

    stack_frame_index: "StackFrameIndexProto | None" = betterproto2.field(
        17, betterproto2.TYPE_MESSAGE, optional=True
    )

    payloads: "list[bytes]" = betterproto2.field(22, betterproto2.TYPE_BYTES, repeated=True)
    """
    The values that instructions share.
    """


@dataclass(eq=False, repr=False)
class HloProfilePrinterData(Message):
    """
    What a profile's counters mean. It holds no measurement itself.

    >>> data = HloProfilePrinterData([HloComputationInfo("main")], entry_computation="main")
    >>> HloProfilePrinterData.decode(data.encode()).computation_infos[0].name
    'main'
    """

    computation_infos: "list[HloComputationInfo]" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, repeated=True
    )

    profile_counters_size: "int" = betterproto2.field(2, betterproto2.TYPE_INT64)

    extra_metrics: "dict[str, int]" = betterproto2.field(
        3,
        betterproto2.TYPE_MAP,
        map_meta=betterproto2.map_meta(betterproto2.TYPE_STRING, betterproto2.TYPE_INT64),
    )
    """
    For each name, the place of a counter.
    """

    entry_computation: "str" = betterproto2.field(4, betterproto2.TYPE_STRING)


@dataclass(eq=False, repr=False)
class HloComputationInfo(Message):
    """
    One computation and its instructions.

    >>> info = HloComputationInfo("main", instruction_infos=[HloInstructionInfo(flop_count=8)])
    >>> HloComputationInfo.decode(info.encode()) == info
    True
    """

    name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)

    profile_index: "int" = betterproto2.field(2, betterproto2.TYPE_INT64)
    """
    The place of the counter of its total.
    """

    instruction_infos: "list[HloInstructionInfo]" = betterproto2.field(
        3, betterproto2.TYPE_MESSAGE, repeated=True
    )


@dataclass(eq=False, repr=False)
class HloInstructionInfo(Message):
    """
    One instruction and its costs. A cost of -1 is unknown.

    >>> HloInstructionInfo(category="dot", flop_count=128).to_json()
    '{"category": "dot", "flopCount": 128.0}'
    """

    long_name: "str" = betterproto2.field(1, betterproto2.TYPE_STRING)
    """
    The whole line of HLO.
    """

    short_name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)
    """
    The line without its operands' names.
    """

    category: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)

    flop_count: "float" = betterproto2.field(4, betterproto2.TYPE_FLOAT)

    transcendental_count: "float" = betterproto2.field(5, betterproto2.TYPE_FLOAT)

    optimal_seconds: "float" = betterproto2.field(7, betterproto2.TYPE_FLOAT)
    """
    The least time that the machine could take.
    """

    profile_index: "int" = betterproto2.field(8, betterproto2.TYPE_INT64)
    """
    The place of its counter.
    """

    bytes_accessed: "int" = betterproto2.field(9, betterproto2.TYPE_INT64)


@dataclass(eq=False, repr=False)
class HloProto(Message):
    hlo_module: "HloModuleProto | None" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, optional=True
    )


@dataclass(eq=False, repr=False)
class LayoutProto(Message):
    minor_to_major: "list[int]" = betterproto2.field(1, betterproto2.TYPE_INT64, repeated=True)

    tiles: "list[TileProto]" = betterproto2.field(6, betterproto2.TYPE_MESSAGE, repeated=True)

    element_size_in_bits: "int" = betterproto2.field(7, betterproto2.TYPE_INT64)

    memory_space: "int" = betterproto2.field(8, betterproto2.TYPE_INT64)

    tail_padding_alignment_in_elements: "int" = betterproto2.field(16, betterproto2.TYPE_INT64)


@dataclass(eq=False, repr=False)
class LiteralProto(Message):
    """
    Only the integers that a loop may count with.
    """

    s32s: "list[int]" = betterproto2.field(4, betterproto2.TYPE_INT32, repeated=True)

    s64s: "list[int]" = betterproto2.field(5, betterproto2.TYPE_INT64, repeated=True)

    u32s: "list[int]" = betterproto2.field(6, betterproto2.TYPE_UINT32, repeated=True)

    u64s: "list[int]" = betterproto2.field(7, betterproto2.TYPE_UINT64, repeated=True)


@dataclass(eq=False, repr=False)
class OpMetadata(Message):
    op_name: "str" = betterproto2.field(2, betterproto2.TYPE_STRING)

    source_file: "str" = betterproto2.field(3, betterproto2.TYPE_STRING)

    source_line: "int" = betterproto2.field(4, betterproto2.TYPE_INT32)

    stack_frame_id: "int" = betterproto2.field(15, betterproto2.TYPE_INT32)


@dataclass(eq=False, repr=False)
class Payload(Message):
    """
    A value, or its place among the module's payloads.

    Oneofs:
        - source:
    """

    value: "bytes | None" = betterproto2.field(
        1, betterproto2.TYPE_BYTES, optional=True, group="source"
    )

    id: "int | None" = betterproto2.field(2, betterproto2.TYPE_INT64, optional=True, group="source")


@dataclass(eq=False, repr=False)
class RaggedDotDimensionNumbers(Message):
    dot_dimension_numbers: "DotDimensionNumbers | None" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, optional=True
    )

    rhs_group_dimensions: "list[int]" = betterproto2.field(
        3, betterproto2.TYPE_INT64, repeated=True
    )


@dataclass(eq=False, repr=False)
class ShapeProto(Message):
    element_type: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)
    """
    XLA's enum PrimitiveType.
    """

    dimensions: "list[int]" = betterproto2.field(3, betterproto2.TYPE_INT64, repeated=True)

    tuple_shapes: "list[ShapeProto]" = betterproto2.field(
        4, betterproto2.TYPE_MESSAGE, repeated=True
    )

    layout: "LayoutProto | None" = betterproto2.field(5, betterproto2.TYPE_MESSAGE, optional=True)

    is_dynamic_dimension: "list[bool]" = betterproto2.field(
        6, betterproto2.TYPE_BOOL, repeated=True
    )


@dataclass(eq=False, repr=False)
class StackFrameIndexProto(Message):
    """
    Ids count from 1, and 0 is none.
    """

    file_names: "list[str]" = betterproto2.field(1, betterproto2.TYPE_STRING, repeated=True)

    file_locations: "list[FileLocation]" = betterproto2.field(
        3, betterproto2.TYPE_MESSAGE, repeated=True
    )

    stack_frames: "list[StackFrame]" = betterproto2.field(
        4, betterproto2.TYPE_MESSAGE, repeated=True
    )


@dataclass(eq=False, repr=False)
class FileLocation(Message):
    file_name_id: "int" = betterproto2.field(1, betterproto2.TYPE_INT32)

    line: "int" = betterproto2.field(3, betterproto2.TYPE_INT32)


@dataclass(eq=False, repr=False)
class StackFrame(Message):
    file_location_id: "int" = betterproto2.field(1, betterproto2.TYPE_INT32)

    parent_frame_id: "int" = betterproto2.field(2, betterproto2.TYPE_INT32)


@dataclass(eq=False, repr=False)
class TileProto(Message):
    dimensions: "list[int]" = betterproto2.field(1, betterproto2.TYPE_INT64, repeated=True)


@dataclass(eq=False, repr=False)
class Window(Message):
    dimensions: "list[WindowDimension]" = betterproto2.field(
        1, betterproto2.TYPE_MESSAGE, repeated=True
    )


@dataclass(eq=False, repr=False)
class WindowDimension(Message):
    size: "int" = betterproto2.field(1, betterproto2.TYPE_INT64)

    stride: "int" = betterproto2.field(2, betterproto2.TYPE_INT64)

    padding_low: "int" = betterproto2.field(3, betterproto2.TYPE_INT64)

    padding_high: "int" = betterproto2.field(4, betterproto2.TYPE_INT64)

    window_dilation: "int" = betterproto2.field(5, betterproto2.TYPE_INT64)

    base_dilation: "int" = betterproto2.field(6, betterproto2.TYPE_INT64)
