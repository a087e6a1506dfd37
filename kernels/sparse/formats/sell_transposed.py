"""The transpose of sliced ELL times a dense operand, in the chunks of the scatter kernels."""

from tensorsmith.kernels.partition import even_share, pass_width, row_of_entry, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Indices,
    Offsets,
    Values,
    ValuesOut,
    Words,
)
from tensorsmith.kernels.simd import (
    add,
    add_to_ends,
    clear,
    each_lane,
    indices_at,
    lanes_longer,
    load,
    load_ends,
    multiply_add,
    pick,
    prefetch,
    window,
    within,
    zeros,
)
from tensorsmith.kernels.sparse.formats.sell_convert import BASE, FULL_STEPS, HEADER, SLICE
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.sparse.products.scatter_spmm import open_rows
from tensorsmith.kernels.status import OK

_AHEAD = 256
# So many steps of a slice stay in the first cache while each of its rows passes over them.
_STRETCH = 128


@kernel
def sell_transposed_spmv(
    task: int,
    rows: Indices,
    lengths: Indices,
    headers: Indices,
    starts: Words,
    offsets: Offsets,
    data: Values,
    x: Values,
    y: ValuesOut,
    parts: ValuesOut,
) -> int:
    """One chunk of steps' share of A.T @ x. Chunks may part within a slice."""
    chunk, chunks, _ = my_share(task)
    sums = part_of(y, parts, chunk)
    clear(sums)
    slices = starts.size - 1
    if starts[slices] > _STRETCH * slices:  # one slice may hold most entries
        first, last = even_share(starts[slices], chunk, chunks)
    else:
        top, bottom = rows_of_chunk(starts, chunk, chunks)
        first, last = starts[top], starts[bottom]
    final = row_of_entry(starts, last - 1) if first < last else -1
    for number in range(row_of_entry(starts, first), final + 1):
        header, at = window(headers, number * HEADER, HEADER), starts[number] * SLICE
        near = window(sums, header[BASE], sums.size - header[BASE])
        own, steps, entries = window(lengths, number * SLICE, SLICE), 0, 0
        for lane in range(SLICE):
            steps, entries = max(steps, own[lane]), entries + own[lane]
        # Steps are taken whole until they are mostly padding. Long rows that share their columns
        # are taken apart too, since each addition would wait for the one before.
        whole = steps if 3 * entries >= 2 * SLICE * steps else header[FULL_STEPS]
        if (
            steps > _STRETCH
            and offsets[at + _STRETCH * SLICE] == offsets[at + _STRETCH * SLICE + 1]
        ):
            whole = 0
        skipped, steps = max(0, first - starts[number]), min(steps, last - starts[number])
        at, whole = at + skipped * SLICE, max(skipped, min(whole, steps))
        factors = pick(x, indices_at(rows, number * SLICE, SLICE))
        for step in range(skipped, whole):
            prefetch(data, at + _AHEAD)
            products = multiply_add(zeros(y, SLICE), load(data, at, SLICE), factors)
            if step >= header[FULL_STEPS]:
                products = lanes_longer(products, load(lengths, number * SLICE, SLICE), step)
            # Two rows may share a column, so the lanes are added one by one.
            for product in each_lane(products):
                near[offsets[at]] = add(near[offsets[at]], product)
                at += 1
        while whole < steps:
            for lane in range(SLICE):
                slot, end = at + lane, at + min(_STRETCH, min(own[lane], steps) - whole) * SLICE
                factor = x[rows[number * SLICE + lane]] if slot < end else x[0]
                while slot < end:
                    near[offsets[slot]] = multiply_add(near[offsets[slot]], data[slot], factor)
                    slot += SLICE
            at, whole = at + _STRETCH * SLICE, whole + _STRETCH
    return OK


@kernel
def sell_transposed_spmm(
    task: int,
    rows: Indices,
    lengths: Indices,
    headers: Indices,
    starts: Words,
    offsets: Offsets,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    parts: ValuesOut,
    bounds: Words,
    lanes: Constant,
) -> int:
    """One chunk's share of A.T @ x for a C-ordered x and `width >= lanes`."""
    chunk, chunks, _ = my_share(task)
    ranges, x_rows = bounds.size + 1, x.size // width
    sums, top, height = open_rows(y, parts, bounds, width, chunk)
    first, last = rows_of_chunk(starts, chunk // ranges, chunks // ranges)
    for position in range(first * SLICE, last * SLICE if last * SLICE < x_rows else x_rows):
        number, source = position // SLICE, rows[position] * width
        start, base = starts[number] * SLICE + position % SLICE, headers[number * HEADER + BASE]
        left, end = 0, start + lengths[position] * SLICE
        while start < end and base + offsets[start] < top:
            start += SLICE
        while left < width and start < end and within(base + offsets[start] - top, height):
            right = left + pass_width(width - left, lanes) - lanes
            ends, at = load_ends(x, source + left, source + right, lanes), start
            while at < end and base + offsets[at] < top + height:
                target = (base + offsets[at]) * width
                add_to_ends(sums, target + left, target + right, data[at], ends)
                at += SLICE
            left = right + lanes
    return OK
