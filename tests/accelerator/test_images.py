"""`scipy.ndimage` under the accelerator gives SciPy's bits."""

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.ndimage import gaussian_filter  # bound before any patch, as libraries do

import tensorsmith as ts
from image_calls import DTYPES, FAMILIES, MODES, outcome
from support import forced_threads, peak_bytes, teams
from tensorsmith.accelerator.ndimage import operands
from tensorsmith.windows import arrays, grid

IMAGE = np.random.default_rng(0).random((300, 260))
BYTES, SINGLES = (255 * IMAGE).astype(np.uint8), IMAGE.astype(np.float32)


def served(accelerator):
    return {row[0]: (int(row[1].replace(",", "")), row[5]) for row in accelerator.report().rows}


@pytest.fixture
def small_tiles(monkeypatch):
    for name in "_TILE_BYTES", "_WHOLE_AXIS_BYTES", "_LEAST_ROW_BYTES", "_MOST_ROW_BYTES":
        monkeypatch.setattr(grid, name, 256)
    monkeypatch.setattr(grid, "_OVER_HALO", 1)
    grid._grid_for.cache_clear()
    yield
    grid._grid_for.cache_clear()


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_the_bits_are_scipys(family, dtype, small_tiles):
    calls = []

    @given(st.integers(0, 2**32), teams)
    def compare(seed, team):
        expected = outcome(family, seed, dtype)
        with ts.accelerate(always=True) as on, forced_threads(team):
            is_same = outcome(family, seed, dtype) == expected
        assert is_same
        calls.append(any(count for count, _ in served(on).values()))

    compare()
    assert np.mean(calls) > 0.3


def compared(call, **options):
    expected = call()
    with ts.accelerate(**options or {"wait": True}) as on:
        assert np.array_equal(call(), expected, equal_nan=True)
    return served(on)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gaussian_filter(IMAGE, 3),
        lambda: ndimage.gaussian_filter(BYTES.reshape(100, 260, 3), (2, 2, 0)),
        lambda: ndimage.sobel(BYTES, 0),
        lambda: ndimage.uniform_filter(BYTES, 31),
        lambda: ndimage.median_filter(BYTES, 11),
        lambda: ndimage.median_filter(BYTES.reshape(20, 60, 65), 3),
        lambda: ndimage.white_tophat(BYTES, 41),
        lambda: ndimage.grey_closing(IMAGE, structure=-np.hypot(*np.ogrid[-3:4, -3:4])),
        lambda: ndimage.binary_opening(IMAGE > 0.1, iterations=3),
        lambda: ndimage.binary_fill_holes(IMAGE > 0.5),
        lambda: ndimage.label(IMAGE > 0.5, np.ones((3, 3)))[0],
        lambda: ndimage.distance_transform_edt(IMAGE > 0.001, (0.3, 0.1)),
        lambda: ndimage.zoom(BYTES, 1.7),
        lambda: ndimage.rotate(IMAGE, 30, order=1),
    ],
)
def test_images_of_many_tiles_are_served_by_default(call):
    rows = compared(call)
    assert rows and all(count and not reason for count, reason in rows.values())


def with_value(value):
    image = IMAGE.copy()
    image[5, 5:7] = value
    return image


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: ndimage.median_filter(with_value(np.nan), 3), "NaN"),
        (lambda: ndimage.minimum_filter(with_value([0.0, -0.0]), 3), "zeros of both signs"),
        (lambda: ndimage.maximum_filter(BYTES, 3, mode="constant", cval=0.5), "cval"),
        (lambda: ndimage.grey_dilation(BYTES, structure=np.full((3, 3), 9)), "cannot add"),
        (lambda: ndimage.grey_erosion(SINGLES, structure=np.eye(3), output=float), "float32"),
        (lambda: ndimage.sobel(BYTES.astype("i8")), "int64"),
        (lambda: ndimage.zoom(IMAGE, 1.1, order=2), "order 2"),
        (lambda: ndimage.distance_transform_edt(IMAGE > -1), "no background"),
        (lambda: ndimage.distance_transform_edt(IMAGE > 0.5, return_indices=True)[1], "indices"),
        (lambda: ndimage.binary_erosion(IMAGE > 0.01, iterations=0), "iterations"),
        (lambda: ndimage.map_coordinates(IMAGE, np.full((2, 9000), 1e12), order=1), "beyond"),
    ],
)
def test_what_cannot_be_matched_goes_to_scipy_with_the_reason(call, reason):
    assert any(reason in reasons for _, reasons in compared(call).values())


def test_an_output_that_overlaps_the_input_is_left_to_scipy():
    def shifted_in_place():
        image = IMAGE.copy()
        return ndimage.uniform_filter1d(image[1:], 5, 0, image[:-1])

    assert "overlaps" in compared(shifted_in_place)["uniform filter"][1]


def test_another_build_of_scipy_keeps_its_own_arithmetic(monkeypatch):
    assert not operands._fuses() and operands._casts_as_we_do()
    monkeypatch.setattr(operands, "_fuses", lambda: True)
    assert "fuses" in compared(lambda: ndimage.sobel(IMAGE))["linear filter"][1]
    monkeypatch.setattr(operands, "_casts_as_we_do", lambda: False)
    assert "casts" in compared(lambda: ndimage.uniform_filter(BYTES))["uniform filter"][1]
    assert compared(lambda: ndimage.median_filter(BYTES, 3))["median, rank filter"][0] == 1


def test_few_long_lines_take_no_large_workspace(monkeypatch):
    monkeypatch.setattr(arrays, "_MODEST_BYTES", 1 << 20)
    monkeypatch.setattr(grid, "_MOST_IN_PLACE_BYTES", 1 << 18)
    signals = np.resize(IMAGE, (200_000, 3))
    assert (
        "too long"
        in compared(lambda: ndimage.uniform_filter1d(signals, 9, 0), always=True)["uniform filter"][
            1
        ]
    )
    assert compared(lambda: ndimage.gaussian_filter1d(x := signals.copy(), 2, 0, output=x))
    with ts.accelerate(wait=True):
        assert peak_bytes(lambda: ndimage.gaussian_filter1d(signals, 2, 0)) < 1.2 * signals.nbytes


def test_inside_the_threads_of_map_tiles():
    def smooth(tile):
        return ndimage.median_filter(ndimage.gaussian_filter(tile, 1), 3)

    expected = smooth(image := np.tile(BYTES, (3, 3)))
    with ts.accelerate(wait=True) as on:
        assert np.array_equal(ts.map_tiles(smooth, image, 260, halo=5, workers=3), expected)
    assert served(on)["linear filter"][0] >= 18


@pytest.mark.parametrize("mode", MODES)
def test_the_splines_of_short_lines(mode):
    """Only there does the far end show, which SciPy has treated in two ways."""
    for length in 2, 3, 7:
        lines = IMAGE[:length]
        assert compared(lambda lines=lines: ndimage.spline_filter(lines, mode=mode), always=True)


def test_a_table_of_scipys_functions_knows_ours():
    table = {ndimage.distance_transform_edt: "known"}
    with ts.accelerate():
        assert table[ndimage.distance_transform_edt] == "known"


def test_small_images_stay_with_scipy():
    assert compared(lambda: ndimage.gaussian_filter(IMAGE[:50, :50], 1))["linear filter"][0] == 0


def test_under_an_untested_scipy_the_first_calls_are_compared(monkeypatch):
    ts.accelerate().stop()
    monkeypatch.setattr(scipy, "__version__", "9.0.0.dev0")
    for name, call in (
        ("linear filter", lambda: ndimage.correlate1d(IMAGE, [1, 2, 4])),
        ("label", lambda: ndimage.label(IMAGE > 0.5)[0]),
        ("binary morphology", lambda: ndimage.binary_erosion(IMAGE > 0.2)),
        ("distance transform", lambda: ndimage.distance_transform_edt(IMAGE > 0.2)),
    ):
        assert compared(lambda call=call: [call() for _ in range(3)])[name][0] == 2
