"""The list: the kernels that each algorithm may launch, with their signatures.

An entry gives a kernel's variables, which `kernels/runtime/signature.py` describes. Those that it
leaves out are the call's `index` if they are for indices, and else its `value`.
"""

from typing import Any

import numpy as np

from tensorsmith.kernels import operators as op
from tensorsmith.kernels.mover_table import VECTOR
from tensorsmith.kernels.runtime.target import accumulator_bytes
from tensorsmith.products.masked import VECTOR_BYTES
from tensorsmith.solvers.right_sides import wide_lanes
from tensorsmith.sparse.formats.bsr import product_constants
from tensorsmith.sparse.reduce import wide_dtype
from tensorsmith.sparse.spmm import lanes_for
from tensorsmith.sparse.values import result_dtype

Variables = dict[str, Any]
# A kernel's module below `kernels` with its name, and its variables. Each is fixed, or a function
# of those before it. A tuple gives a form for each of its items, unless the call names its own.
Entry = tuple[str, Variables]


def _kernel(name: str, **variables: Any) -> Entry:
    return name, variables


def _itemsize(known: Variables) -> int:
    return np.dtype(known["value"]).itemsize


def _all_lanes(known: Variables) -> tuple[int, ...]:
    return tuple({lanes_for(1 << power, _itemsize(known)): None for power in range(1, 9)})


def _lanes_for_32_columns(known: Variables) -> int:
    return lanes_for(32, _itemsize(known))


def _right_side_lanes(known: Variables) -> tuple[int, ...]:
    return 1, wide_lanes(_itemsize(known))


def _lanes_for_a_block(known: Variables) -> int:
    return lanes_for(wide_lanes(_itemsize(known)), _itemsize(known))


def _index(known: Variables) -> Any:
    return known["index"]


def _plain_codes(known: Variables) -> tuple[Any, ...]:
    """How the tuner may store values: as they are, or as one for all."""
    return known["value"], "bool"


def _all_codes(known: Variables) -> tuple[Any, ...]:
    """The plain codes, and also values in a table or in float32."""
    return *_plain_codes(known), "uint8", "float32"


def _value_or_position(known: Variables) -> tuple[Any, ...]:
    """The tuner also converts the numbers of the entries, so that `update` can place new values."""
    return known["value"], "int32"


def _tuned_spmv(name: str) -> list[Entry]:
    return [_kernel(name, offset="uint16", code=_all_codes), _kernel(name, code=_plain_codes)]


def _krylov(*stages: str) -> list[Entry]:
    own = [_kernel(f"solvers.krylov.{name}") for name in stages]
    return [_COMBINE_VECTORS, *own, _kernel("runtime.replay:replay")]


def _dia_lanes(known: Variables) -> int:
    return min(32, accumulator_bytes() // _itemsize(known))


def _result_of_operator(known: Variables) -> Any:
    return result_dtype(known["operator"], np.dtype(known.get("result", known["value"])))


def _wide_sum(known: Variables) -> tuple[Any]:
    return (wide_dtype(np.dtype(known["value"]) if known["terms"] == op.VALUES else _INT64),)


def _row_sum(known: Variables) -> tuple[Any]:
    return ({op.VALUES: known["value"], op.NONZEROS: _INT64}.get(known["terms"], known["index"]),)


_INT64 = np.dtype(np.int64)
_TERMS = op.VALUES, op.NONZEROS, op.ENTRIES
_ARITHMETIC = op.ADD, op.SUBTRACT, op.MULTIPLY
_UNARY = op.NEGATIVE, op.ABSOLUTE, op.SQUARE, op.SQRT

_COPY_BLOCKS = _kernel("dense.strided_copy:copy_blocks")
_CHECK = _kernel("sparse.structure.validate:check_compressed")
_CHECK_ORDER = _kernel("sparse.structure.select:check_order")
_CHECK_COORDINATES = _kernel("sparse.structure.validate:check_coordinates")
_COUNT_NONZEROS = _kernel("sparse.reductions.sums:count_nonzeros")
_ADD_PARTS = _kernel("sparse.partial_sums:add_parts")
_TO_C_ORDER = _kernel("sparse.products.operand_order:fortran_to_c")
_CUT_PIECES = _kernel("sparse.pieces:cut_pieces")
_PIECES = _CUT_PIECES, _kernel("sparse.pieces:join_pieces")
_DIAGONAL = _kernel("sparse.structure.diagonal:read_diagonal")
_COUNT_PRODUCTS = _kernel("sparse.products.spgemm_count:count_spgemm")
_CSR_TIMES_DENSE = _kernel("sparse.products.csr_spmm:csr_spmm", lanes=_all_lanes)
_CSC_TIMES_DENSE = _kernel("sparse.products.scatter_spmm:csc_spmm", lanes=_all_lanes)
_COMBINE_VECTORS = _kernel("solvers.krylov.steps:combine_vectors")
_TRACE_ORIGINS = _kernel("graphs.paths:trace_origins")
_FIND_ROW_STARTS = _kernel("sparse.structure.row_indices:compress_rows", item=_index)

ALGORITHMS: dict[str, list[Entry]] = {
    "threads": [_kernel("runtime.job_board:post_or_serve")],
    # Products with a dense operand
    "csr @ vector": [_kernel("sparse.products.csr_spmv:csr_spmv")],
    "csc @ vector": [
        _kernel("sparse.products.scatter_spmv:csc_spmv", fetch_ahead=(0, 1)),
        _ADD_PARTS,
    ],
    "coo @ vector": [_kernel("sparse.products.scatter_spmv:coo_spmv"), _ADD_PARTS],
    "bsr @ vector": [
        _kernel(
            "sparse.formats.bsr_product:bsr_spmv", tile_rows=(2,), tile_columns=(2,), lanes=(4,)
        )
    ],
    "dia @ vector": [_kernel("sparse.formats.dia_product:dia_spmv", lanes=_dia_lanes)],
    "csr @ dense": [_CSR_TIMES_DENSE, _TO_C_ORDER],
    "csc @ dense": [_CSC_TIMES_DENSE, _ADD_PARTS],
    "coo @ dense": [
        _kernel("sparse.products.scatter_spmm:coo_spmm", lanes=_all_lanes),
        *(_COUNT_NONZEROS, _CHECK_ORDER, _FIND_ROW_STARTS),
        *(_CSR_TIMES_DENSE, _CSC_TIMES_DENSE, _TO_C_ORDER, _ADD_PARTS),
    ],
    "bsr @ dense": [
        _kernel(
            "sparse.formats.bsr_product:bsr_spmm",
            tile_rows=(2,),
            lanes=lambda known: (product_constants((2, 2), 32, _itemsize(known))["lanes"],),
        ),
        _TO_C_ORDER,
    ],
    "dia @ dense": [_kernel("sparse.formats.dia_product:dia_spmm", lanes=_all_lanes), _TO_C_ORDER],
    # Products of two sparse matrices
    "csr @ csr": [
        *(_CHECK, _COUNT_PRODUCTS, _kernel("sparse.products.spgemm_fill:fill_spgemm")),
        *(_DIAGONAL, _kernel("sparse.products.diagonal_scaling:scale_by_diagonal")),
        _kernel("sparse.structure.validate:check_rows"),
    ],
    "bsr @ bsr": [
        *(_CHECK, _COUNT_PRODUCTS),
        _kernel("sparse.products.bsr_spgemm:fill_bsr_spgemm", rows=(2,), inner=(2,), columns=(2,)),
    ],
    "into dense or under a mask": [
        _kernel("sparse.products.spgemm_dense:scatter_into_rows"),
        _kernel("sparse.products.masked:mask_by_dots"),
        _kernel("sparse.products.masked:mask_by_scatter"),
    ],
    "dense under a mask": [
        _kernel("sparse.products.masked:sddmm", lanes=lambda k: VECTOR_BYTES // _itemsize(k))
    ],
    # Conversions
    "regroup": [
        _CHECK,
        _kernel("sparse.structure.regroup:count_keys", bucketed=(0, 1)),
        _kernel("sparse.structure.regroup:total_counts"),
        _kernel("sparse.structure.regroup:start_cursors"),
        _kernel("sparse.structure.regroup:place_entries", offset="uint16", bucketed=(0, 1)),
        _kernel("sparse.structure.buckets:order_buckets", offset="uint16"),
    ],
    "compress": [_CHECK_COORDINATES, _kernel("sparse.structure.row_indices:compress_rows")],
    "expand rows": [_CHECK, _kernel("sparse.structure.row_indices:expand_rows")],
    "split blocks": [_CHECK, _kernel("sparse.formats.bsr_convert:split_blocks")],
    "csr to dense": [_kernel("sparse.structure.to_dense:spread_compressed")],
    "coo to dense": [_kernel("sparse.structure.to_dense:spread_coordinates")],
    "from dense": [
        _kernel("sparse.structure.from_dense:mark_real"),
        _kernel("sparse.structure.from_dense:collect_marked", new="int32"),
    ],
    "complex from dense": [
        _kernel("sparse.structure.from_dense:mark_complex"),
        _kernel("sparse.structure.from_dense:collect_marked", new="int32"),
    ],
    "narrow coordinates": [
        _kernel("sparse.structure.validate:check_coordinates", index="int64"),
        _kernel(
            "dense.elementwise:map_values",
            number="int64",
            result="int32",
            code="int32",
            operator=op.IDENTITY,
        ),
    ],
    # The order of entries
    "check order": [_CHECK_ORDER],
    "check coordinates": [_CHECK_COORDINATES],
    "sort": [
        _CHECK,
        _kernel("sparse.structure.sort_rows:longest_row"),
        _kernel("sparse.structure.sort_rows:sort_rows"),
    ],
    "sum duplicates": [
        *_PIECES,
        _kernel("sparse.structure.sum_duplicates:sum_neighbours"),
        _kernel("sparse.structure.sum_duplicates:sum_by_column"),
    ],
    "drop zeros": [
        *(_COUNT_NONZEROS, _CHECK, *_PIECES),
        _kernel("sparse.structure.filter_entries:keep_nonzero"),
    ],
    # Selections
    "take rows": [_kernel("sparse.structure.take:take_rows")],
    "take columns": [
        *(_CHECK, _CHECK_ORDER, _FIND_ROW_STARTS),
        _kernel("sparse.structure.take:take_columns"),
    ],
    "keep columns": [_CHECK, *_PIECES, _kernel("sparse.structure.filter_entries:keep_columns")],
    "diagonal": [_DIAGONAL],
    # One matrix from several
    "kronecker": [_CHECK_COORDINATES, _kernel("sparse.structure.kronecker:kronecker_entries")],
    "stack": [_CHECK, _kernel("sparse.structure.append_rows:append_rows")],
    # Entry by entry
    "copy": [
        _kernel(
            "dense.elementwise:map_values",
            number="uint8",
            result="uint8",
            code="uint8",
            operator=op.IDENTITY,
        )
    ],
    "map": [
        _kernel(
            "dense.elementwise:map_values",
            operator=(*_UNARY, op.MULTIPLY, op.NOT_EQUAL, op.GREATER),
            code=_result_of_operator,
        )
    ],
    "combine": [
        _CHECK,
        _CUT_PIECES,
        _kernel(
            "sparse.elementwise.merge:merge_entries",
            operator=_ARITHMETIC,
            result=_result_of_operator,
        ),
        _kernel("sparse.pieces:join_pieces", operator=_ARITHMETIC, item=_result_of_operator),
        _kernel(
            "sparse.elementwise.by_column:combine_by_column",
            operator=_ARITHMETIC,
            result=_result_of_operator,
        ),
    ],
    "multiply by lookup": [
        _CHECK_ORDER,
        _kernel("sparse.elementwise.by_column:multiply_by_lookup"),
    ],
    "scale": [
        _kernel("sparse.elementwise.scale:scale_rows"),
        _kernel("sparse.elementwise.scale:scale_by_key"),
    ],
    # Along an axis
    "count nonzeros": [_COUNT_NONZEROS],
    "sum rows": [_kernel("sparse.reductions.sums:sum_each_row", terms=_TERMS, sum=_row_sum)],
    "sum all": [
        _kernel(
            "sparse.reductions.sums:sum_each_row",
            index="int64",
            terms=(op.VALUES, op.NONZEROS),
            sum=_wide_sum,
        )
    ],
    "sum by key": [
        _CHECK,
        _kernel("sparse.reductions.sums:sum_by_key", terms=_TERMS, sum=_wide_sum),
        _kernel(
            "sparse.partial_sums:add_parts", terms=_TERMS, sum=_wide_sum, value=lambda k: k["sum"]
        ),
    ],
    "extremes": [
        _CHECK_ORDER,
        _kernel("sparse.reductions.extremes:row_extremes", operator=(op.MAXIMUM, op.MINIMUM)),
        _kernel("sparse.reductions.extremes:extremes_by_key", operator=(op.MAXIMUM, op.MINIMUM)),
    ],
    # Our other formats: there, back, and times a vector on either side
    "bsr": [
        _kernel("sparse.formats.bsr_convert:merge_rows", item=_value_or_position, new="int32"),
        _kernel("sparse.formats.bsr_convert:merge_rows"),
        _kernel("sparse.formats.bsr_transposed:bsr_transposed_spmv", index="int32", lanes=2),
    ],
    "dia": [
        _kernel("sparse.formats.dia_convert:mark_diagonals"),
        _kernel("sparse.formats.dia_convert:fill_diagonals", item=_value_or_position),
        _kernel("sparse.formats.dia_convert:list_diagonals", new="int32"),
    ],
    "rle": [
        _kernel("sparse.formats.rle:count_runs"),
        _kernel("sparse.formats.rle:fill_runs", item=_value_or_position),
        _kernel("sparse.formats.rle:expand_runs", new="int32"),
        _kernel("sparse.formats.rle:rle_spmv"),
        _kernel("sparse.formats.rle_transposed:rle_transposed_spmv"),
    ],
    "sell and ell": [
        _kernel("sparse.formats.sell_convert:order_rows"),
        _kernel("sparse.formats.sell_convert:describe_slices"),
        _kernel(
            "sparse.formats.sell_convert:fill_slices", item=_value_or_position, offset="uint16"
        ),
        _kernel("sparse.formats.sell_convert:fill_slices", item="int32"),
        _kernel("sparse.formats.sell_convert:count_rows", new="int32"),
        _kernel("sparse.formats.sell_convert:empty_slices", offset="uint16", new="int32"),
        _kernel("sparse.formats.sell_transposed:sell_transposed_spmv", offset="uint16"),
        *_tuned_spmv("sparse.formats.sell_product:sell_spmv"),
    ],
    "symmetric": [
        _kernel("sparse.structure.select:select_entries", item=_value_or_position),
        _kernel("sparse.formats.symmetry:find_differences"),
        _kernel("sparse.formats.symmetry:join_triangles", new="int32"),
        *_tuned_spmv("sparse.formats.symmetric_product:symmetric_spmv"),
    ],
    # The tuner's usual choices beside those
    "tune": [
        _kernel("sparse.formats.value_codes:find_distinct", index=("uint32", "uint64")),
        _kernel("sparse.formats.value_codes:encode_by_table", index=("uint32", "uint64")),
        _kernel("sparse.formats.value_codes:narrow_floats", value="float64", code="float32"),
        _kernel("sparse.structure.numbering:take_numbered", index="int32", item=_all_codes),
        _kernel("sparse.formats.narrow_csr:narrow_rows", offset="uint16"),
        *_tuned_spmv("sparse.formats.narrow_csr:narrow_csr_spmv"),
        _kernel("sparse.formats.tiled_coo:sort_into_tiles", item="int32", offset="uint32"),
        _kernel("sparse.formats.tiled_coo:tiled_coo_spmv", offset="uint32", code=_plain_codes),
        _kernel("sparse.formats.dia_product:dia_spmv", code=("uint8", "float32"), lanes=_dia_lanes),
        _kernel("sparse.formats.rle:rle_spmm", lanes=_lanes_for_32_columns),
        _kernel(
            "sparse.formats.sell_product:sell_spmm", offset="uint16", lanes=_lanes_for_32_columns
        ),
        _kernel(
            "sparse.formats.symmetric_product:symmetric_spmm",
            lanes=lambda known: lanes_for(32, 2 * _itemsize(known)),
        ),
    ],
    # The direct solver
    "factorize": [
        _kernel("solvers.numeric.factor:factor_fronts"),
        _kernel("solvers.ordering.dissect:dissect_parts"),
        _kernel("solvers.ordering.minimum_degree:order_by_degree"),
        _kernel("solvers.ordering.twins:hash_neighbours"),
        _kernel("solvers.ordering.twins:group_twins"),
        _kernel("solvers.ordering.twins:contract_groups"),
        _kernel("solvers.symbolic.borders:find_borders"),
        _kernel("solvers.symbolic.amalgamate:amalgamate"),
        _kernel("solvers.symbolic.amalgamate:sort_into_fronts"),
        _kernel("solvers.symbolic.rows:find_rows"),
        _kernel("solvers.symbolic.tree:link_children"),
        _kernel("solvers.symbolic.tree:cut_jobs"),
        _kernel("solvers.symbolic.tree:place_updates"),
        _kernel("solvers.numeric.places:find_places"),
        _kernel("solvers.mirror:find_mirrors"),
        _kernel("solvers.mirror:compare_mirrors"),
        _kernel("solvers.matching:match_rows"),
        _kernel("solvers.singletons:peel_singletons"),
        _kernel("sparse.structure.numbering:take_numbered", index="int32"),
    ],
    "solve with fronts": [
        _kernel("solvers.numeric.solve:solve_fronts", lanes=_right_side_lanes),
        _kernel("solvers.residual:find_residual", lanes=_right_side_lanes),
        _kernel("solvers.singletons:solve_singletons", lanes=_right_side_lanes),
        _kernel("sparse.products.csr_spmm:csr_spmm", lanes=_lanes_for_a_block),
        _COPY_BLOCKS,
    ],
    "triangular solve": [
        _kernel("solvers.triangular:substitute_rows", lanes=_right_side_lanes),
        _kernel("solvers.triangular:substitute_columns", lanes=_right_side_lanes),
        _COPY_BLOCKS,
    ],
    # Iterative methods
    "combine vectors": [_COMBINE_VECTORS],
    "cg": _krylov("cg:turn", "cg:descend"),
    "bicgstab": _krylov("bicgstab:turn", "bicgstab:descend", "bicgstab:stabilize"),
    "gmres": _krylov("gmres:extend", "gmres:update_solution"),
    "minres": _krylov("minres:orthogonalize", "minres:advance"),
    "lsqr": _krylov("bidiagonal:extend_left", "lsqr:advance"),
    "lsmr": _krylov("bidiagonal:extend_left", "lsmr:advance"),
    "taylor series": _krylov("taylor:add_term", "taylor:sum_series"),
    # Graphs
    "weighted paths": [_CHECK, _kernel("graphs.paths:search_weighted"), _TRACE_ORIGINS],
    "unweighted paths": [_CHECK, _kernel("graphs.paths:search_unweighted"), _TRACE_ORIGINS],
    "both directions": [_kernel("graphs.undirected:join_directions")],
    "weak components": [
        _kernel("graphs.components:join_along_edges"),
        _kernel("graphs.components:number_components"),
    ],
    # Windows over images
    "correlate": [_kernel("windows.correlate:correlate_tiles")],
    "filter lines": [_kernel("windows.lines:filter_lines")],
    "select": [
        _kernel("windows.select:select_in_tiles"),
        _kernel("windows.select:find_unordered", index=("uint32", "uint64")),
    ],
    "components": [
        _kernel(f"windows.runs:{name}")
        for name in ("pack_rows", "join_runs", "number_groups", "mark_seeded", "paint_runs")
    ],
    "distances": [
        _kernel(f"windows.distances:measure_{which}_axis") for which in ("first", "next", "last")
    ],
    "zoom": [_kernel("windows.zoom:tabulate_taps"), _kernel("windows.zoom:zoom_rows", taps=(2,))],
    "warp": [_kernel("windows.warp:warp_blocks", code=("float64",), rank=(2,), order=(1,))],
    # Dense arrays, files, and the machine's limits
    "dense copies": [
        _COPY_BLOCKS,
        _kernel("dense.concat:joined_extent"),
        _kernel("dense.concat:join_rows"),
    ],
    "fold": [
        _kernel(
            "dense.fold:fold_bands",
            lanes=lambda known: VECTOR // _itemsize(known),
            few_lanes=lambda known: known["lanes"] // 4,
        )
    ],
    "read text": [_kernel("text.scan_lines:scan_lines", index="uint16")],
    "measure the machine": [
        _kernel("dense.bandwidth:sum_words"),
        _kernel(
            "dense.peak:repeat_multiply_add",
            value="float64",
            lanes=lambda _: accumulator_bytes() // 8,
        ),
    ],
}

_FLOATS, _COUNTS, _WIDTHS = ("float64", "float32"), ("int64", "int32", "bool"), ("int32", "int64")
# Too rare for `warmup`, or wanted there only as the rows below say.
_NOT_FOR_ALL_FLOATS = (
    *("coo @ dense", "dia @ dense", "bsr @ vector", "bsr @ dense", "bsr @ bsr", "split blocks"),
    "complex from dense",
    *("components", "zoom", "warp", "minres"),
)
_CONVERSIONS = "regroup", "compress", "expand rows", "sort", "sum duplicates"
_WITH_DENSE = "csr to dense", "coo to dense", "from dense", "into dense or under a mask"

# What `warmup` compiles: algorithms, and the variables to combine for them.
COMMON: list[tuple[tuple[str, ...], Variables]] = [
    (
        tuple(name for name in ALGORITHMS if name not in _NOT_FOR_ALL_FLOATS),
        {"value": _FLOATS, "index": _WIDTHS},
    ),
    (("bsr @ vector", "bsr @ dense", "split blocks"), {"value": _FLOATS, "index": "int32"}),
    (
        ("csr @ vector", "coo @ vector", *_WITH_DENSE),
        {"value": _COUNTS, "index": _WIDTHS},
    ),
    (("csc @ vector",), {"value": _COUNTS, "index": _WIDTHS, "fetch_ahead": 0}),
    # Unlike the accelerator, `matmul` and `convert` give 32-bit indices where those suffice.
    (
        (*_CONVERSIONS, "csr @ csr"),
        {"value": (*_FLOATS, *_COUNTS), "index": _WIDTHS, "new": "int32"},
    ),
    (("minres",), {"value": "float64"}),
    (("drop zeros",), {"value": "bool", "index": _WIDTHS}),
    (("scale",), {"value": "float32", "result": "float64", "index": _WIDTHS}),
    (("map",), {"value": "float32", "operator": op.LOG1P}),
    (("map",), {"value": "float32", "result": "float64", "operator": op.IDENTITY}),
    (("map",), {"value": "float64", "result": "float32", "operator": op.IDENTITY}),
    (("map",), {"value": "int32", "result": "int64", "operator": op.IDENTITY}),
]
