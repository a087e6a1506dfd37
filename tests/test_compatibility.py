"""The two promises: programs keep working, and stored files keep opening.

`public_api.txt` may gain lines, and a signature arguments with defaults. Any other change needs
its upgrade step in `CHANGELOG.md`. No stored file may change.
`python -P tests/test_compatibility.py` prints today's surface.
"""

import argparse
import dataclasses
import hashlib
import importlib
import inspect
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

import tensorsmith as ts
from tensorsmith import cli, distributed, schemas, testing
from tensorsmith.distributed.operator import DistributedOperator
from tensorsmith.schemas.generated import SavedProfile
from tensorsmith.schemas.message import Message

HERE = Path(__file__).parent
OPERATORS = ["__call__", "__enter__", "__getitem__", "__iter__", "__len__", "__matmul__"]


def signature(function):
    """Without annotations, which may be corrected."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return str(inspect.Signature(parameters))


def members(prefix, value, base=object):
    """Those that are ours, of a class or of an object with its attributes."""
    kind = value if inspect.isclass(value) else type(value)
    ours = [c for c in kind.__mro__ if "tensorsmith" in c.__module__ and c not in base.__mro__]
    names = {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}
    if value is not kind and not isinstance(value, LinearOperator):
        names |= set(getattr(value, "__dict__", ()))
    for name in sorted(name for name in names if name[0] != "_" or name in OPERATORS):
        member = getattr(kind, name, None)
        yield f"{prefix}.{name}{signature(member) if callable(member) else ''}"


def returned_objects():
    op, module = ts.tune(np.eye(2), format="csr"), io.StringIO("f {\n x = f32[] parameter(0)\n}")
    report = ts.SparseProfiler.load_report(HERE / "profiles" / "report_version_1.json")
    (accelerator := ts.accelerate()).stop()
    return {
        "accelerate()": accelerator,
        "convert()": ts.convert(np.eye(2), "rle"),
        "dim()": ts.dim("N"),
        "distribute()": DistributedOperator,
        "load_profile()": ts.load_profile(HERE / "profiles" / "profile_version_1.pb"),
        "plan_tiles()": ts.plan_tiles((2,), (1,)),
        "profile()": ts.profile(),
        "profile().report()": ts.read_hlo(io.StringIO(module.getvalue())).report(),
        "read_hlo()": ts.read_hlo(module),
        "SparseProfiler()": ts.SparseProfiler(),
        "SparseProfiler().report()": report,
        "SparseProfiler().report().machine": report.machine,
        "SparseProfiler().report().matrices[0]": report.matrices[0],
        "to_tiles()": ts.to_tiles(np.ones(2), (1,)),
        "factorize()": ts.factorize(np.eye(2)),
        "tune()": op,
        "tune().report": op.report,
        "tune().report.choices[0]": op.report.choices[0],
        "tune().report.choices[0].winner": op.report.choices[0].winner,
    }


def surface():
    yield "ts.__version__"
    for prefix, module in {"ts": ts, "distributed": distributed, "testing": testing}.items():
        for name in module.__all__:
            yield f"{prefix}.{name}{signature(value := getattr(module, name))}"
            if inspect.isclass(value) and name != "SparseProfiler":
                yield from members(f"{prefix}.{name}", value)
    for prefix, value in returned_objects().items():
        yield from members(prefix, value)
    yield from members("every message", Message)
    for name in schemas.__all__:
        if issubclass(kind := getattr(schemas, name), Message):
            fields = (
                f"{f.name}={f.metadata['betterproto'].number}" for f in dataclasses.fields(kind)
            )
            yield f"schemas.{name}: {' '.join(fields)}".rstrip()
        else:
            yield f"schemas.{name}: {kind.__base__.__name__}"
    for name in cli._COMMANDS:
        module = importlib.import_module(f"tensorsmith.cli.{name}")
        module.add_arguments(parser := argparse.ArgumentParser(name, add_help=False))
        yield " ".join(["tensorsmith", *parser.format_usage().split()[1:]])


def test_the_public_names_and_signatures_are_those_pinned():
    assert list(surface()) == (HERE / "public_api.txt").read_text(encoding="utf-8").splitlines()


STORED = {
    "profile_version_1.json": ("b92f34fb05cb", "matmul"),
    "profile_version_1.pb": ("72ad7c7bdb3e", "solve/inner"),
    "profile_version_1.xplane.pb": ("31c92259459e", "matmul"),
    "report_version_1.json": ("af1ed417a312", "vs SciPy"),
    "trace_version_1.pb": ("d277419b92e4", "100 us"),
    "report_version_2.json": ("9787823c426f", "Use csc"),
    "trace_version_2.pb": ("778f47148334", "100 us"),
}


@pytest.mark.parametrize("name", STORED)
def test_each_stored_file_is_as_it_was_saved_and_opens(name, capsys):
    path, (digest, expected) = HERE / "profiles" / name, STORED[name]
    assert hashlib.sha256(path.read_bytes()).hexdigest().startswith(digest)
    assert cli.main(["report", str(path)]) == 0
    assert expected in capsys.readouterr().out


def test_stored_files_open_whole(tmp_path):
    old = HERE / "profiles" / "profile_version_1.pb"
    ts.load_profile(old).save(new := tmp_path / "again.pb")
    assert SavedProfile.decode(new.read_bytes()) == SavedProfile.decode(old.read_bytes())
    old = old.with_name("report_version_1.json")
    ts.SparseProfiler.load_report(old).save(new := tmp_path / "again.json")
    migrated = json.loads(new.read_bytes())
    added = {"role", "origin", "columns", "scipy_format"}
    assert any(added & record["labels"].keys() for record in migrated["measurements"])
    for record in migrated["measurements"]:
        record["labels"] = {key: text for key, text in record["labels"].items() if key not in added}
    assert migrated == json.loads(old.read_bytes()) | {"version": 2}


if __name__ == "__main__":
    print(*surface(), sep="\n")
