"""What objects show in Jupyter, their plots, and the example notebooks."""

import ast
import html.parser
import io
import sys

import matplotlib
import nbformat
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from nbclient import NotebookClient

import tensorsmith as ts
from support import ROOT, arrays_for_format, peak_bytes, stored_positions
from tensorsmith.sparse.formats.registry import storage_of
from tensorsmith.testing import layouts, tilings

matplotlib.use("agg")
STORED = ROOT / "tests" / "profiles"
HOSTILE = "<script>$x^$</script>"


def band(size):
    return sp.diags_array([1.0, 2.0, 1.0], offsets=[-1, 0, 1], shape=(size, size), format="csr")


def recorded(scope):
    with ts.profile() as run, run.scope(scope):
        ts.transpose(np.ones((2, 3)), (1, 0))
    return run


def report_of_many(count):
    report = ts.SparseProfiler.load_report(STORED / "report_version_1.json")
    report.measurements *= count
    return report


def module_of_many(count):
    lines = "".join(f" v{k} = f32[{k + 1},3] parameter({k})\n" for k in range(count))
    return ts.read_hlo(io.StringIO(f"f {{\n{lines}}}"))


SHOWN = {
    "report": (lambda: report_of_many(1), "SciPy"),
    "long report": (lambda: report_of_many(20_000), "more records"),
    "empty report": (lambda: ts.SparseProfiler().report(), "No measurements"),
    "operator": (lambda: ts.tune(band(3000)), "8,998 entries"),
    "transpose": (lambda: ts.tune(band(9)[:4], format="csr").T, "9 x 4"),
    "tuning": (lambda: ts.tune(band(3000), columns=(1, 3)).report, "chosen"),
    "pinned tuning": (lambda: ts.tune(band(9), format="csr").report, "asked for it"),
    "ell": (lambda: ts.convert(band(9), "ell"), "padding"),
    "large sell": (lambda: ts.convert(band(10**6), "sell"), "from a sample"),
    "empty rle": (lambda: ts.convert(sp.csr_array((0, 4)), "rle"), "0 x 4"),
    "symmetric": (lambda: ts.convert(band(9), "symmetric"), "25 entries"),
    "tiles": (lambda: ts.to_tiles(np.ones((5, 7)), (2, 3)), "2 of 3, 1"),
    "vast plan": (lambda: ts.plan_tiles((2**30,) * 2, (9, 9), field=3, axes=0), "The first"),
    "scalar plan": (lambda: ts.plan_tiles((), ()), "1 tile of"),
    "layout": (lambda: ts.Layout.parse("bf16[100,3]{1,0:T(8,128)}"), "{0,1:T(8,128)}"),
    "vast layout": (lambda: ts.Layout.parse(f"u8[{2**31},{2**31}]{{1,0:T(3,3)}}"), "EB"),
    "unbounded": (lambda: ts.Layout.parse("f32[?,2]"), "unbounded"),
    "long tuple": (lambda: ts.Layout.parse(f"({'f32[3]{0:T(4)},' * 3000}token[])"), "3,001"),
    "profile": (lambda: ts.load_profile(STORED / "profile_version_1.pb"), "solve/inner"),
    "hostile profile": (lambda: recorded(HOSTILE), HOSTILE),
    "padding": (lambda: module_of_many(2000).report(tile=(8, 128)), "1,970 more"),
}


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.text, self.open_tags, self.tags = "", [], set()
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.open_tags.append(tag)
        self.tags.add(tag)

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", SHOWN)
def test_each_shows_compactly_and_plots(name):
    make, expected = SHOWN[name]
    forms, _ = DisplayFormatter().format(shown := make())
    page = Page(forms["text/html"])
    assert expected in page.text and "script" not in page.tags and not page.open_tags
    assert len(forms["text/html"]) < 150_000 and len(forms["text/plain"]) < 60_000

    ax = Figure().subplots()
    assert shown.plot(ax) is ax and (ax.has_data() or ax.texts or name.startswith("empty"))
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=20)


def test_plot_makes_a_figure_or_keeps_to_the_image_on_it():
    plan = ts.plan_tiles((10_000, 40), (4, 4))
    ax = plan.plot()
    assert ax.get_ylim() == (127.5, -0.5)
    ax.imshow(np.zeros((10_000, 40)), extent=(-0.5, 39.5, 9999.5, -0.5))
    ax.set_ylim(9999.5, -0.5)
    assert plan.plot(ax=ax).get_ylim() == (9999.5, -0.5)
    with pytest.raises(TypeError, match="ax is <Figure"):
        plan.plot(ax.figure)
    matplotlib.pyplot.close(ax.figure)


@pytest.mark.parametrize("name", ts.formats())
@given(data=st.data())
def test_a_picture_is_made_of_the_stored_positions(name, data):
    converted = ts.convert(data.draw(arrays_for_format(name)), name)
    storage = storage_of(converted)
    rows, columns = storage.positions(np.arange(storage.data.size))
    found = set(zip(rows.tolist(), columns.tolist(), strict=True))
    assert found == stored_positions(ts.convert(converted, "csr"))


@pytest.mark.parametrize("name", ["sell", "rle", "symmetric"])
def test_showing_a_matrix_takes_no_more_memory_as_it_grows(name):
    small, large = (peak_bytes(ts.convert(band(n), name)._repr_html_) for n in (10**5, 3 * 10**6))
    assert large < 1.2 * small


@given(tilings())
def test_a_plan_shades_what_tiles_share_or_skip(tiling):
    x, tile_shape, options = tiling
    plan = ts.plan_tiles(x.shape, tile_shape, **options)
    assert str(x.shape) in plan._repr_html_()
    if x.ndim == 2 and x.size:
        covers = np.zeros(x.shape, int)
        for box in plan.slices:
            covers[box] += 1
        shared, skipped = np.zeros((2, *x.shape), bool)
        for cells, layer in zip(
            (shared, skipped), plan._summary()._drawing.layers[1:], strict=False
        ):
            for left, top, width, height in layer.boxes:
                cells[top : top + height, left : left + width] = True
        assert np.array_equal(skipped, covers == 0)
        assert np.array_equal(shared & ~skipped, covers > 1)


@given(layouts())
def test_any_layout_shows(layout):
    assert str(layout) in Page(layout._repr_html_()).text


def test_a_small_layout_is_labelled_with_its_offsets():
    ax = ts.Layout.parse("f32[3,2]{0,1:T(2,2)}").plot(Figure().subplots())
    labels = {text.get_position(): text.get_text() for text in ax.texts}
    assert labels == {(0, 0): "0", (1, 0): "1", (2, 0): "4", (0, 1): "2", (1, 1): "3", (2, 1): "6"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run(path, tmp_path):
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for node in ast.walk(ast.parse("\n".join(cell.source for cell in cells)))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported - sys.stdlib_module_names <= {"matplotlib", "numpy", "scipy", "tensorsmith"}
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    assert {"text/html", "image/png"} <= {kind for each in outputs for kind in each.get("data", ())}
