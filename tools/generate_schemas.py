"""Write generated.py and descriptors.binpb from the .proto files, or with --check compare them.

betterproto2's compiler writes a package for each proto package and joins nested names. Its classes
are gathered here in one module, under their short names and on our own base class.
"""

import ast
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet

PROTOS = Path(__file__).resolve().parents[1] / "schemas" / "protos"
HEADER = '''"""Generated from protos/ by `nox -s schemas`. Do not edit."""

from dataclasses import dataclass

import betterproto2

from tensorsmith.schemas.message import Message
'''


def _short_names(messages: Iterable[Any], outer: str = "") -> Iterator[tuple[str, str]]:
    for message in messages:
        joined = f"{outer}{message.name}".lower()
        yield joined, message.name
        yield from _short_names(message.nested_type, joined)


def generate(folder: Path) -> dict[str, bytes]:
    descriptors = folder / "descriptors.binpb"
    outputs = f"--python_betterproto2_out={folder}", f"--descriptor_set_out={descriptors}"
    protos = sorted(path.name for path in PROTOS.glob("*.proto"))
    protoc = sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports"
    subprocess.run([*protoc, *outputs, *protos], cwd=PROTOS, check=True, capture_output=True)
    files = FileDescriptorSet.FromString(descriptors.read_bytes()).file
    short = dict(pair for file in files for pair in _short_names(file.message_type))

    classes = []
    for module in sorted(folder.rglob("__init__.py")):
        source = module.read_text(encoding="utf-8")
        found = (node for node in ast.parse(source).body if isinstance(node, ast.ClassDef))
        classes += [ast.get_source_segment(source, node) for node in found]
    text = "".join(f"\n\n@dataclass(eq=False, repr=False)\n{each}\n" for each in classes)
    text = re.sub(r"\w+__\.", "", text.replace("(betterproto2.Message)", "(Message)"))
    text = re.sub(
        r'(?<=class )\w+|(?<=["\[ ])[A-Z]\w+(?=\]| \|)', lambda name: short[name[0].lower()], text
    )
    ruff = sys.executable, "-m", "ruff", "format", "--stdin-filename", "generated.py"
    done = subprocess.run(
        ruff, input=(HEADER + text).encode(), cwd=PROTOS, check=True, capture_output=True
    )
    return {"generated.py": done.stdout, descriptors.name: descriptors.read_bytes()}


def _meaning(name: str, content: bytes) -> str | bytes:
    """Another version of the formatter may break lines elsewhere."""
    return ast.dump(ast.parse(content)) if name.endswith(".py") else content


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in generate(Path(scratch)).items():
            if "--check" not in sys.argv:
                (PROTOS.parent / name).write_bytes(content)
            elif _meaning(name, (PROTOS.parent / name).read_bytes()) != _meaning(name, content):
                sys.exit(f"schemas/{name} differs from the .proto files: run nox -s schemas")
