"""What the fuzzer does with each of our parsers. Only a ValueError may come of it."""

import io

import tensorsmith as ts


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
        _or_none(module.report, tile=(8, 128))


def matrix_market(data):
    if hasattr(matrix := _or_none(ts.read, io.BytesIO(data)), "check_format"):
        matrix.check_format(full_check=True)


PARSERS = {parser.__name__: parser for parser in (dimension, layout, hlo, matrix_market)}
