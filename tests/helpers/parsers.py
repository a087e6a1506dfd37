"""What the fuzzer does with each of our parsers. Only a ValueError may come of it."""

import io
import tempfile
from pathlib import Path

import tensorsmith as ts
from tensorsmith.cli.any_file import shown_of
from tensorsmith.hlo.proto import read_proto
from tensorsmith.profiles.reading.content import unpacked
from tensorsmith.profiles.reading.files import profile_of_trace
from tensorsmith.profiles.reading.spans import Line, Trace
from tensorsmith.profiles.run import Run


def _or_none(call, *arguments, **keywords):
    """A refusal must be one short line of plain text."""
    try:
        return call(*arguments, **keywords)
    except ValueError as error:
        message = str(error)
        assert type(error).__module__.split(".")[0] in ("builtins", "tensorsmith"), repr(error)
        assert not isinstance(error, UnicodeError), repr(error)
        assert message.isprintable() and 0 < len(message) < 2000, message
        return None


def dimension(data):
    if (size := _or_none(ts.dim, data.decode(errors="replace"))) is not None:
        assert ts.dim(str(size)) == size
        _or_none(size.eval, dict.fromkeys(size.symbols, 3))


def layout(data):
    if (found := _or_none(ts.Layout.parse, data.decode(errors="replace"))) is not None:
        assert ts.Layout.parse(str(found)) == found
        _or_none(found.offset, [0] * len(found.dims))
        _or_none(found.analysis)
        found._repr_html_()


def hlo(data):
    if (module := _or_none(ts.read_hlo, io.BytesIO(data))) is not None:
        module.printer_data.encode()
        if (report := _or_none(module.report, tile=(8, 128))) is not None:
            report._repr_html_()


def hlo_proto(data):
    """As the module of a trace in which each of its instructions has an event."""
    if (graph := _or_none(read_proto, data)) is not None:
        trace = Trace(lines=[line := Line()], modules={1: ("f", data)})
        for computation in graph.computations.values():
            for name in computation.instructions:
                line.add(trace.new_label(name, {"hlo_op": name, "program_id": 1}), 0, 5)
        run = Run(profile_of_trace(trace))
        assert run.printer_data.encode() and run.op_profile.encode()
        run.report()


def profile(data):
    """Whatever `tensorsmith report` takes, packed or not."""
    if (shown := _or_none(lambda: shown_of(unpacked(data), 1.0))) is not None:
        assert "\x1b" not in "".join(map(str, shown.parts))
        with tempfile.TemporaryDirectory() as folder:
            _or_none(shown.save, Path(folder, "page.html"))


def matrix_file(data):
    if hasattr(matrix := _or_none(ts.read, io.BytesIO(data)), "check_format"):
        matrix.check_format(full_check=True)


PARSERS = {each.__name__: each for each in (dimension, layout, hlo, hlo_proto)}
PARSERS |= dict.fromkeys(("xplane", "json_profile"), profile)
PARSERS |= dict.fromkeys(("matrix_market", "edge_list", "container"), matrix_file)
