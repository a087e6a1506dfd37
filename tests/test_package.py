import doctest
import importlib
import pkgutil
import re
import subprocess
import sys

import pytest

import tensorsmith as ts
from support import ROOT, run_python


def test_importing_loads_nothing_heavy():
    code = """
        import sys, tensorsmith as ts
        print([name for name in ("numba", "scipy", "matplotlib") if name in sys.modules])
        ts.matmul(ts.to_sparse([[1.0]]), [1.0])
        print([name for name in ("rich", "jinja2", "matplotlib") if name in sys.modules])
    """
    assert run_python(code) == "[]\n[]"


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(ts, name).__doc__ for name in ts.__all__)
    assert not hasattr(ts, "absent")


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(ts.__path__, "tensorsmith.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 5
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_manual_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {})
    prose = re.sub(r"`[^`\n]*`", "", page.read_text())
    for link in re.findall(r"\]\(([^)#]+)", prose):
        assert (page.parent / link).exists()


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples_run(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"\d", done.stdout)
