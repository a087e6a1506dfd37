"""The disk cache, on a private copy of the package."""

import compileall
import importlib
import importlib.util
import os
import shutil
import time
from pathlib import Path

import pytest

from support import cold_cache, output_of, run_python, start_python, wait_until

PRODUCT = """
    import sys, numpy as np, scipy.sparse, tensorsmith as ts
    a = scipy.sparse.csr_array(np.array([[1, 2], [0, 3]], sys.argv[1]))
    print(ts.matmul(a, np.ones(2, sys.argv[1])).real.astype(int), end=" ")
    from tensorsmith.kernels.runtime import compiling
    print("compiled" if compiling._compiled else "loaded", *{"numba"} & set(sys.modules))
"""


@pytest.fixture
def install(tmp_path):
    for name in ("tensorsmith", "tensorsmith.kernels"):
        source = Path(importlib.import_module(name).__file__).parent
        target = tmp_path.joinpath(*name.split("."))
        shutil.copytree(
            source, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    return tmp_path


def product(install, before="", **environment):
    settings = {"PYTHONPATH": install, "NUMBA_CACHE_DIR": ""} | environment
    return run_python(f"\n    {before}{PRODUCT}", "float64", **settings)


def test_editing_a_helper_in_another_file_recompiles(install):
    assert product(install) == "[3 3] compiled"
    assert product(install) == "[3 3] loaded"
    helper = install / "tensorsmith" / "kernels" / "simd" / "vector.py"
    helper.write_text(helper.read_text().replace("builder.fmul(*", "builder.fadd(*"))
    assert product(install) == "[5 4] compiled"


def test_the_bounds_flag_has_its_own_entries(install):
    assert product(install, NUMBA_BOUNDSCHECK=0) == "[3 3] compiled"
    assert product(install, NUMBA_BOUNDSCHECK=1) == "[3 3] compiled"


def entries(folder):
    return [path for path in folder.rglob("csr_spmv_*") if not path.suffix]


@pytest.mark.parametrize(
    "damage", [lambda code: code[:40], lambda code: code[:600] + bytes(512) + code[1112:]]
)
def test_a_damaged_entry_is_replaced(install, damage):
    product(install)
    (entry,) = entries(install)
    entry.write_bytes(damage(entry.read_bytes()))
    assert product(install) == "[3 3] compiled"
    assert product(install) == "[3 3] loaded"


def test_nowhere_to_write(install):
    # Files in the folders' places stop even root, who ignores permissions.
    for folder in [path for path in install.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (home := install / "home").touch()
    assert product(install, HOME=home, XDG_CACHE_HOME=home) == "[3 3] compiled"
    assert not entries(install)


def test_processes_fill_a_cold_cache_at_once(tmp_path):
    dtypes = ["float64", "float32", "int64", "complex128"]
    for outcome in ("compiled", "loaded"):
        running = [start_python(PRODUCT, dtype, **cold_cache(tmp_path)) for dtype in dtypes]
        assert [output_of(process) for process in running] == [f"[3 3] {outcome}"] * 4
    assert len(entries(tmp_path)) == 4


def test_kernels_compile_even_where_numbas_jit_is_switched_off(install):
    assert product(install, NUMBA_DISABLE_JIT=1) == "[3 3] compiled"


@pytest.mark.parametrize(
    "obstacle",
    [
        "sys.frozen = True",
        "sys.executable = '/absent/python'",
        "sys.executable = shutil.copy(shutil.which('true'), os.environ['PYTHONPATH'] + '/python')",
    ],
)
def test_where_no_child_can_compile_the_process_does(install, obstacle):
    before = f"import os, shutil, sys; {obstacle}"
    assert product(install, before, NUMBA_DISABLE_JIT=1) == "[3 3] compiled numba"
    assert product(install, before) == "[3 3] loaded"


def test_a_child_that_prints_at_start_up_still_answers(install):
    (install / "sitecustomize.py").write_text("print('hello', end='', flush=True)")
    assert product(install) == "hello[3 3] compiled"


def test_a_read_only_cache_is_read_by_an_install_at_another_path(install, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    assert product(install, NUMBA_CACHE_DIR=cache) == "[3 3] compiled"
    assert all(entry.stat().st_mode & 0o044 == 0o044 for entry in entries(cache))
    moved = shutil.copytree(install, tmp_path_factory.mktemp("other") / "site")
    # Root may write anywhere, so the system's answer is replaced.
    read_only = "import os; os.access = lambda *_: False"
    assert product(moved, read_only, NUMBA_CACHE_DIR=cache) == "[3 3] loaded"


def test_long_unused_versions_are_removed_and_nothing_else(install, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    folders = [cache / "tensorsmith" / name for name in ("0" * 16, "1" * 16, "notes")]
    for folder, days in zip(folders, (40, 20, 40), strict=True):
        (folder / "entry").mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    product(install, NUMBA_CACHE_DIR=cache)
    assert [path.exists() for path in folders] == [False, True, True]


IMPATIENT = """
    import sys, time, numpy as np, scipy.sparse, tensorsmith as ts
    from tensorsmith.kernels.runtime import compiling
    a, refusals = scipy.sparse.eye_array(3, format="csr"), 0
    with compiling.handling_missing(compiling.start_and_refuse):
        while refusals < int(sys.argv[1]):
            try:
                print(ts.matmul(a, np.ones(3)), end=" ")
                break
            except compiling.NotReadyError:
                refusals += 1
                time.sleep(0.01)
    print(refusals > 0, "numba" in sys.modules)
"""


@pytest.mark.parametrize(
    "obstacle",
    [
        "pass",
        "import os; os.access = lambda *_: False",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))",
        "import os; os.chdir(sys.argv[2]); os.environ['NUMBA_CACHE_DIR'] = 'cache'; "
        "from tensorsmith.kernels.runtime import cache; cache.places(); os.chdir('..')",
    ],
    ids=["usual", "read-only", "full disk", "relative path"],
)
def test_a_caller_that_will_not_wait_is_refused_until_the_kernel_is_ready(install, obstacle):
    code, folder = f"\n    import sys; {obstacle}{IMPATIENT}", install / "work"
    folder.mkdir()
    settings = {"PYTHONPATH": install, "NUMBA_CACHE_DIR": folder}
    assert run_python(code, 20_000, folder, **settings) == "[1. 1. 1.] True False"
    assert not (install / "cache").exists()


def test_a_writable_folder_does_not_hide_the_packages_cache(install):
    assert product(install) == "[3 3] compiled"
    assert product(install, NUMBA_CACHE_DIR=install / "other") == "[3 3] loaded"


def test_without_a_home_no_cache_lands_in_the_working_folder(tmp_path):
    code = """
        import os, sys
        os.chdir(sys.argv[1])
        os.path.expanduser, os.access = str, lambda *_: False
        from tensorsmith.kernels.runtime import cache
        print(cache.writable_folder())
    """
    settings = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": "relative", "LOCALAPPDATA": ""}
    assert run_python(code, tmp_path, **settings) == "None"
    assert list(tmp_path.iterdir()) == []


GENERATION = "from tensorsmith.kernels.runtime import cache; print(cache.GENERATION)"


def test_the_key_has_numbas_version(tmp_path):
    version = Path(importlib.util.find_spec("numba").origin).with_name("_version.py").read_text()
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba" / "__init__.py").touch()
    keys = [run_python(GENERATION)]
    for text in version, version.replace('"version": "', '"version": "1'):
        (tmp_path / "numba" / "_version.py").write_text(text)
        keys.append(run_python(GENERATION, PYTHONPATH=tmp_path))
    assert keys[0] == keys[1] != keys[2]


def test_without_sources_the_key_has_the_helpers_code(install):
    kernels = install / "tensorsmith" / "kernels"
    compileall.compile_dir(kernels, legacy=True, quiet=1)
    helper = kernels / "sparse" / "products" / "accumulator.py"
    changed = helper.read_text().replace("WORKSPACE_GAP = 256", "WORKSPACE_GAP = 0")
    for path in list(kernels.rglob("*.py")):
        path.unlink()
    assert [product(install), product(install)] == ["[3 3] compiled", "[3 3] loaded"]
    helper.write_text(changed)
    compileall.compile_file(helper, legacy=True, quiet=1)
    helper.unlink()
    assert product(install) == "[3 3] compiled"


def test_the_command_shows_and_clears_the_cache(install):
    command = "from tensorsmith.cli import main; main()"
    settings = {"PYTHONPATH": install, "NUMBA_CACHE_DIR": install / "c", "XDG_CACHE_HOME": install}
    product(install)
    (older := install / "c" / "tensorsmith" / ("0" * 16) / "entry").parent.mkdir(parents=True)
    older.write_bytes(bytes(1000))
    (notes := older.parents[1] / "notes").touch()
    title, *_, chosen, package, _ = run_python(command, "cache", **settings).splitlines()
    assert title == f"New kernels go to {notes.parent}"
    assert chosen.split()[1:] == ["0", "0", "bytes", "1", "1.0", "kB"]
    assert package.split()[1] == "1"
    assert run_python(command, "cache", "--clear", **settings).startswith("Deleted 2 kernels")
    assert notes.exists() and not older.exists() and not entries(install)


def test_a_script_that_ends_first_does_not_wait_and_does_not_lose_the_compile(tmp_path):
    # The child is held until the script has ended and its output has been read to the end.
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "def hold(event, arguments):\n"
        "    is_numba = event == 'import' and arguments[0] == 'numba'\n"
        "    while is_numba and not os.path.exists(os.environ['GO']):\n"
        "        time.sleep(0.01)\n"
        "sys.addaudithook(hold)"
    )
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    settings = cold_cache(tmp_path) | {"PYTHONPATH": path, "GO": tmp_path / "go"}
    try:
        assert run_python(IMPATIENT, 1, **settings) == "True False"
        assert not entries(tmp_path)
    finally:
        settings["GO"].touch()
    wait_until(lambda: entries(tmp_path))
    assert run_python(IMPATIENT, 1, **settings) == "[1. 1. 1.] False False"
