import doctest
import gzip
import importlib
import importlib.metadata
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import tensorsmith as ts
from support import ROOT, run_command, run_python


def test_importing_loads_nothing_heavy():
    code = """
        import sys, tensorsmith as ts
        print([name for name in ("numba", "scipy", "matplotlib") if name in sys.modules])
        ts.matmul(ts.to_sparse([[1.0]]), [1.0])
        print([name for name in ("rich", "jinja2", "matplotlib") if name in sys.modules])
    """
    assert run_python(code) == "[]\n[]"


@pytest.mark.parametrize("package", ["", ".distributed", ".schemas", ".testing"])
def test_every_public_name_loads_and_has_an_example(package):
    module = importlib.import_module(f"tensorsmith{package}")
    assert [name for name in module.__all__ if ">>>" not in getattr(module, name).__doc__] == []
    assert not hasattr(module, "absent")


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(ts.__path__, "tensorsmith.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 5
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_manual_snippets_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL)
    assert {language for language, _ in blocks} <= {"python", "sh"}
    names = {"__name__": "__main__"}
    (script := tmp_path / "page.py").write_text(
        "\n".join(code for language, code in blocks if language == "python")
    )
    exec(compile(script.read_text(), script, "exec"), names)
    for name in [name for name in names if name.startswith("test_")]:
        names[name]()

    # The files that the manual's commands name. The README's own commands are those of CI.
    shutil.copy(ROOT / "tests" / "hlo" / "tiled.hlo.txt", "module.hlo.txt")
    with gzip.open("matrix.mtx.gz", "wt") as file:
        file.write("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 3\n")
    for line in "".join(code for language, code in blocks if language == "sh").splitlines():
        program, *arguments = shlex.split(line)
        if page.name != "README.md":
            assert program == "tensorsmith" and run_command(capsys, *arguments)[0] == 0

    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for link in re.findall(r"\]\(([^)#]+)", prose):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"\d", done.stdout)


def test_no_planner_or_launcher_imports_numba():
    code = """
        import importlib, pkgutil, sys, tensorsmith as ts
        for module in pkgutil.walk_packages(ts.__path__, "tensorsmith."):
            if not any(part in module.name for part in (".codegen.", ".simd.", "__main__")):
                importlib.import_module(module.name)
        print("tensorsmith.kernels.sparse.products.csr_spmv" in sys.modules, "numba" in sys.modules)
    """
    assert run_python(code) == "True False"


def test_the_version_is_the_installed_one():
    assert ts.__version__ == importlib.metadata.version("tensorsmith")


def test_our_formats_multiply_before_matmul_was_ever_named():
    assert run_python("import tensorsmith as ts; print(ts.to_sparse([[2]], 'rle') @ [3])") == "[6]"


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"::: tensorsmith\.(\w+)", (ROOT / "docs" / "reference.md").read_text())
    assert sorted(listed) == sorted([*ts.__all__, "distributed", "schemas", "testing"])
