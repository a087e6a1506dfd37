"""`map_tiles` with models as they are, each against its result on the whole image."""

import contextvars
import re
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import tensorsmith as ts
from models import MERGES, Failing, calls
from support import assert_same, assert_same_bytes, generators, peak_bytes

RNG = np.random.default_rng(0)
IMAGE, KERNELS = RNG.random((3, 38, 44)), RNG.standard_normal((3, 3, 3))
GREY = IMAGE[0]
pairs = st.tuples(st.integers(1, 9), st.integers(1, 9))


def network(x, mode="same"):
    """Three layers with a bias, so that padding the input is not the same as padding each."""
    for kernel in KERNELS:
        x = np.tanh(ndimage.correlate(x, kernel, mode="constant") + 0.3)
        x = x[1:-1, 1:-1] if mode == "valid" else x
    return x


@given(pairs, pairs, st.sampled_from([None, 4]), st.booleans(), st.sampled_from(["same", "valid"]))
def test_no_boundary_gives_a_networks_whole_result(tile, extra, batch_size, pad_tiles, mode):
    x, shapes = GREY[: 15 + extra[0], : 14 + extra[1]], set()

    def model(tiles):
        shapes.add(tiles.shape[-2:])
        return np.stack([network(t, mode) for t in tiles]) if batch_size else network(tiles, mode)

    options = {
        "batch_size": batch_size,
        "pad_tiles": pad_tiles,
        "result_halo": 3 * (mode == "same"),
    }
    assert_same(ts.map_tiles(model, x, tile, halo=3, boundary="none", **options), network(x, mode))
    assert not pad_tiles or shapes == {(tile[0] + 6, tile[1] + 6)}


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("boundary", ["none", "reflect"])
@pytest.mark.parametrize("kept", [0, 2])
def test_valid_convolutions(merge, boundary, kept):
    options = {"halo": 3 + kept, "result_halo": kept, "boundary": boundary, "merge": merge}
    actual = ts.map_tiles(lambda t: network(t, "valid"), GREY, (7, 10), **options)
    expected = network(GREY if boundary == "none" else np.pad(GREY, 3, boundary), "valid")
    np.testing.assert_allclose(actual, expected, 1e-12, strict=True)


@pytest.mark.parametrize(("dtype", "fill"), [("f4", -np.inf), ("u1", 255), ("S2", b"ab"), ("?", 1)])
def test_a_constant_has_a_value(dtype, fill):
    x = (GREY * 2 // 1).astype(dtype)
    actual = ts.map_tiles(
        lambda t: t[:-4, 4:], x, 8, halo=2, result_halo=0, boundary="constant", fill=fill
    )
    assert_same(actual, np.pad(x, 2, constant_values=fill)[:-4, 4:])


@pytest.mark.parametrize("merge", ["crop", "gaussian"])
@pytest.mark.parametrize("batch_size", [None, 3])
@pytest.mark.parametrize(
    ("fn", "x", "options"),
    [
        (lambda t: t.argmax(-3), IMAGE, {"axes": (1, 2)}),
        (lambda t: np.stack([t, 2 * t, -t], -1), GREY, {}),
        (lambda t: t[..., None, :, :], GREY, {}),
        (lambda t: np.moveaxis(t, -3, -1), IMAGE, {"axes": (1, 2), "result_axes": (0, 1)}),
        (lambda t: t.swapaxes(-1, -2), GREY, {"result_axes": (-1, -2)}),
        (lambda t: t.swapaxes(-1, -2), GREY, {"axes": (1, 0), "result_axes": (0, 1)}),
    ],
)
def test_untiled_axes_come_go_and_move(fn, x, options, batch_size, merge):
    actual = ts.map_tiles(fn, x, (9, 14), halo=2, merge=merge, batch_size=batch_size, **options)
    np.testing.assert_allclose(actual, fn(x), 1e-12, strict=True)


def test_axes_that_extents_do_not_tell_apart_are_never_guessed():
    def colour(tile):
        return np.stack([tile, 2 * tile, -tile], -1)

    with pytest.raises(ValueError, match="give result_axes"):
        ts.map_tiles(colour, GREY, 3)
    assert_same(ts.map_tiles(colour, GREY, 3, result_axes=(0, 1)), colour(GREY))
    assert_same(ts.map_tiles(colour, GREY, 3, out=np.empty((38, 44, 3))), colour(GREY))


def test_a_tensor_keeps_the_letters_that_still_hold():
    x = ts.Tensor(IMAGE, data_format="CHW")
    assert ts.map_tiles(lambda t: t.argmax(0), x, 16).data_format == "HW"
    assert ts.map_tiles(lambda t: t[None], x, 16).data_format is None


@pytest.mark.parametrize("merge", MERGES)
def test_several_inputs_and_outputs_at_different_scales(merge):
    def model(image, mask):
        masked = image * mask
        return masked.argmax(0), masked[:, ::2, ::2], masked.sum(0).repeat(3, 1)

    mask, coarse = GREY > 0.3, np.empty((3, 19, 22), "f4")
    options = {"outputs": 3, "scale": [1, 0.5, (1, 3)], "out": (None, coarse, None), "merge": merge}
    actual = ts.map_tiles(model, IMAGE, 10, halo=2, axes=(1, 2), others=[mask], **options)
    assert type(actual) is tuple and actual[1] is coarse
    for each, expected in zip(actual, model(IMAGE, mask), strict=True):
        np.testing.assert_allclose(each, expected, 1e-6)


def test_sequences_of_planes_are_still_one_array():
    with pytest.raises(TypeError, match="the rest as others"):
        ts.map_tiles(lambda image, mask: image * mask, (GREY, GREY), 9)
    assert_same(ts.map_tiles(lambda t: (t[1], t[0]), tuple(IMAGE), 9, axes=(1, 2)), IMAGE[1::-1])


@given(pairs, pairs, generators, st.sampled_from(["gaussian", "function", "array"]), st.booleans())
def test_a_window_weighs_each_tile(tile, halo, rng, kind, is_clipped):
    x, extents = GREY[:7, :13], np.add(tile, np.multiply(halo, 2))
    merge, window = kind, np.outer(*[signal.windows.gaussian(n, n / 8) for n in extents])
    if kind == "function":
        merge, window = np.hamming, np.outer(*map(np.hamming, extents))
    elif kind == "array":
        merge = window = rng.random(extents)
    sums, weights = np.zeros((2, 60, 60))

    def noise(t, position):
        result, origin = rng.random(t.shape), np.add(position.origin, halo)
        box = tuple(map(slice, origin, origin + t.shape))
        skipped = origin - np.multiply(position.place, tile)
        own = window[tuple(map(slice, skipped, skipped + t.shape))]
        sums[box] += own * result
        weights[box] += own
        return result

    options = {"merge": merge, "boundary": "none" if is_clipped else "edge", "with_position": True}
    actual = ts.map_tiles(noise, x, tile, halo=halo, **options)
    inside = tuple(map(slice, halo, np.add(halo, x.shape)))
    np.testing.assert_allclose(actual, sums[inside] / weights[inside], 1e-12)


@pytest.mark.parametrize("window", [np.pad(np.ones(8), 2), np.pad(np.ones((8, 8)), 2)])
def test_what_has_no_weight_does_not_count(window):
    def spoil_the_halo(tile):
        return np.pad(tile[2:-2, 2:-2], 2, constant_values=np.nan)

    assert_same(ts.map_tiles(spoil_the_halo, GREY, 8, halo=2, merge=window, boundary="edge"), GREY)
    narrow = window * np.pad(np.ones(2), 5)
    np.testing.assert_allclose(ts.map_tiles(np.copy, GREY, 8, halo=2, merge=narrow), GREY, 1e-12)


@pytest.mark.parametrize("merge", ["crop", "blend"])
@pytest.mark.parametrize(
    ("source", "dest"), [("f8", "f2"), ("i8", "u1"), ("u1", "f4"), ("f4", ">c16")]
)
def test_out_gets_the_result_cast(source, dest, merge):
    def fn(tile):
        return (100 * tile + tile[0, 0] * 9).astype(source)

    out = ts.map_tiles(fn, GREY, 9, halo=2, merge=merge, out=np.empty(GREY.shape, dest))
    assert_same(out, ts.map_tiles(fn, GREY, 9, halo=2, merge=merge).astype(dest))


def test_a_position_says_where_the_tile_is():
    seen = []
    options = {"halo": 2, "axes": (1, 2), "with_position": True, "boundary": "reflect"}
    ts.map_tiles(lambda t, at: seen.append((t, at)) or t, IMAGE, (20, 16), **options)
    assert [at.number for _, at in seen] == list(range(6))
    tile, at = seen[2]
    assert (at.place, at.origin) == ((0, 0, 2), (0, -2, 30))
    assert_same(tile[:, 2:-2, 2:-2], IMAGE[at.core])


@given(calls(), st.integers(2, 4))
def test_workers_and_batches_change_no_bit(call, workers):
    fn, image, mask, options = call
    actual = ts.map_tiles(fn, image, others=[mask], workers=workers, **options)
    expected = ts.map_tiles(fn, image, others=[mask], **options | {"batch_size": None})
    for pair in zip(actual, expected, strict=True):
        assert_same_bytes(*pair)


def test_workers_run_at_once_in_the_callers_context_and_may_reuse_a_buffer():
    meeting, own, threads = threading.Barrier(3, timeout=60), threading.local(), set()
    (factor := contextvars.ContextVar("factor")).set(2)

    def model(tile):
        meeting.wait()
        threads.add(threading.current_thread())
        return np.multiply(tile, factor.get(), out=vars(own).setdefault("buffer", tile))

    with ts.profile() as run:
        assert_same(ts.map_tiles(model, np.arange(60), 2, workers=3), 2 * np.arange(60))
        ts.map_tiles(ts.transpose, np.arange(60), 2, workers=3)
    assert len(threads) == 3 and not any(thread.is_alive() for thread in threads)
    infos = run.printer_data.computation_infos[-1].instruction_infos
    assert {info.category for info in infos} == {"map_tiles"}


def test_a_slow_tile_lets_no_results_pile_up():
    def slow_at_first(tile, position):
        time.sleep(0.1 * (not position.number))
        return tile

    x, out = np.ones((2, 200, 10_000))
    options = {"with_position": True, "workers": 2, "out": out}
    assert peak_bytes(lambda: ts.map_tiles(slow_at_first, x, (1, 10_000), **options)) < 12 * 80_000


def test_batches_are_full_although_edge_tiles_differ():
    sizes = []
    ts.map_tiles(lambda t: sizes.append(len(t)) or t, np.ones((16, 201)), 2, batch_size=8)
    assert sizes == [8] * 101


@given(calls(), st.data())
def test_a_failed_run_goes_on_to_the_same_bits(call, data):
    fn, image, mask, options = call
    numbers = []
    expected = ts.map_tiles(
        lambda *tiles: numbers.append(tiles[-1].number) or fn(*tiles),
        image,
        others=[mask],
        **options | {"batch_size": None},
    )
    options |= {"others": [mask], "out": [np.full_like(each, np.nan) for each in expected]}
    start = 0
    for number in sorted(data.draw(st.sets(st.sampled_from(numbers), min_size=1, max_size=2))):
        with pytest.raises(ZeroDivisionError) as raised:
            workers = data.draw(st.integers(1, 2))
            ts.map_tiles(Failing(fn, number), image, start=start, workers=workers, **options)
        start = raised.value.start_tile
        assert start == number or (options["batch_size"] and start < number)
        assert raised.value.__notes__[-1].endswith(f"start={start}")
        options["batch_size"] = data.draw(st.sampled_from([None, 2]))
    for pair in zip(ts.map_tiles(fn, image, start=start, **options), expected, strict=True):
        assert_same_bytes(*pair)


@pytest.mark.parametrize(("merge", "first"), [("crop", 7), ("blend", 6)])
def test_going_on_after_an_interrupt_repeats_only_what_overlaps(merge, first):
    x, seen = np.arange(40.0), []
    options = {"halo": 1, "merge": merge, "with_position": True, "out": np.zeros(40)}
    with pytest.raises(KeyboardInterrupt) as raised:
        ts.map_tiles(Failing(lambda t, _: -t, 7, KeyboardInterrupt), x, 4, **options)
    start = raised.value.start_tile
    out = ts.map_tiles(lambda t, at: seen.append(at.number) or -t, x, 4, start=start, **options)
    assert np.allclose(out, -x) and seen == list(range(first, 10))


def test_no_tile_gives_empty_results():
    first, second = ts.map_tiles(
        divmod, np.ones((0, 4)), 2, others=[np.ones((0, 4))], outputs=2, scale=[1, 2]
    )
    assert (first.shape, second.shape) == ((0, 4), (0, 8))


X, SHARED = np.ones((6, 9)), np.ones((6, 9))


def twice(tile):
    return tile, tile


@pytest.mark.parametrize(
    ("error", "message", "fn", "options"),
    [
        (ValueError, "needs boundary='constant'", np.abs, {"fill": 1}),
        (TypeError, "fill is 'a'", np.abs, {"fill": "a", "boundary": "constant"}),
        (ValueError, "but halo is only 1", np.abs, {"halo": 1, "result_halo": 2}),
        (ValueError, "expected (4, 4) on axes (0, 1)", np.abs, {"halo": 1, "result_halo": 0}),
        (ValueError, "see scale, result_halo", lambda t: t[1:-1, 1:-1], {"halo": 1}),
        (
            ValueError,
            "needs at least 8",
            np.abs,
            {"boundary": "none", "halo": 2, "pad_tiles": True},
        ),
        (ValueError, "needs at least 7", np.abs, {"boundary": "none", "halo": 3, "result_halo": 0}),
        (
            ValueError,
            "the same for all",
            twice,
            {"boundary": "none", "halo": 1, "result_halo": [0, 1], "outputs": 2},
        ),
        (ValueError, "on axes (0, 0)", np.abs, {"result_axes": (0, 0)}),
        (ValueError, "on axes (0, 2)", np.abs, {"result_axes": (0, 2)}),
        (ValueError, "give outputs=2", twice, {}),
        (ValueError, "2 results, but outputs is 3", twice, {"outputs": 3}),
        (TypeError, "expected a tuple or list of 2", np.abs, {"outputs": 2}),
        (ValueError, "as output 1 for tile 0", twice, {"outputs": 2, "scale": [1, 2]}),
        (ValueError, "an entry for 2 outputs", twice, {"outputs": 2, "scale": [1, 1, 1]}),
        (TypeError, "one for each output", twice, {"outputs": 2, "out": SHARED}),
        (ValueError, "in the same place", twice, {"outputs": 2, "out": (SHARED, SHARED)}),
        (TypeError, "others is a ndarray", np.add, {"others": X}),
        (ValueError, "others[0] has shape (6, 8)", np.add, {"others": [X[:, 1:]]}),
        (ValueError, "only one choice", np.add, {"others": [np.ones((6, 9, 9))]}),
        (ValueError, "expected (4, 4), as a tile's", np.abs, {"merge": np.ones((3, 3))}),
        (ValueError, "none negative", np.abs, {"merge": -np.ones(4)}),
        (ValueError, "not all zero", np.abs, {"merge": np.zeros}),
        (ValueError, "finite", np.abs, {"merge": np.full(4, np.nan)}),
        (TypeError, "merge gives 3", np.abs, {"merge": 3}),
        (TypeError, "does not cast", np.abs, {"out": X.astype(int)}),
        (TypeError, "does not cast", lambda t: t.astype("S3"), {"out": X.astype("S2")}),
        (ValueError, "-1, which uint8 cannot", lambda t: -t.astype(int), {"out": X.astype("u1")}),
        (ValueError, "float16 cannot hold", lambda t: t * 1e9, {"out": X.astype("f2")}),
        (ValueError, "the result has (6, 9, 1)", np.atleast_3d, {"out": np.ones((6, 9, 2))}),
        (ValueError, "workers is 0", np.abs, {"workers": 0}),
        (ValueError, "start is 6, expected 0 to 5", np.abs, {"start": 6, "out": SHARED}),
        (ValueError, "out is None", np.abs, {"start": 1}),
        (ValueError, "out overlaps x", np.abs, {"start": 1, "out": X}),
    ],
)
def test_refusals(error, message, fn, options):
    with pytest.raises(error, match=re.escape(message)):
        ts.map_tiles(fn, X, 4, **options)
