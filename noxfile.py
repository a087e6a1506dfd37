"""Tests, linters and benchmarks. Each session works on a built wheel, as users get it."""

import shutil
import tempfile
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
LINTERS = ["ruff", "mypy", "imports"]
FUZZED = (
    *("dimension", "layout", "hlo", "hlo_proto", "xplane", "json_profile"),
    *("matrix_market", "edge_list", "container"),
)
SCIPY_TESTS = (
    *("scipy.sparse.tests", "scipy.sparse.linalg", "scipy.sparse.csgraph"),
    *("scipy.integrate._ivp", "scipy.ndimage"),
)
# The first three start no other Python, which an emulated one cannot.
PORTABLE_TESTS = (
    "tests/test_platform.py",
    "tests/kernels/test_launcher.py",
    "tests/kernels/test_adapters.py",
    *(f"tests/kernels/test_{name}.py" for name in ("cache", "children", "processes", "threads")),
)
THOROUGH = {"TENSORSMITH_THOROUGH": "1"}

nox.options.default_venv_backend = "venv"
nox.options.sessions = ["tests", *LINTERS, "wheel"]


def _wheel(session: nox.Session) -> str:
    """Build the wheel from the sdist, since a direct build would ship stale files from build/."""
    folder = Path(session.create_tmp()) / "dist"
    shutil.rmtree(folder, ignore_errors=True)
    session.install("build")
    session.run("python", "-m", "build", "--outdir", str(folder), str(ROOT), silent=True)
    (wheel,) = folder.glob("*.whl")
    return str(wheel)


def _install(session: nox.Session, extras: str = "", *tools: str) -> None:
    wheel = _wheel(session)
    session.install(f"{wheel}[{extras}]" if extras else wheel, *tools)
    session.install("--force-reinstall", "--no-deps", wheel)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, and the examples of the docstrings and the manual."""
    _install(session, "test")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session
def thorough(session: nox.Session) -> None:
    """The same in more dtypes, and with the slowest tests, which CI has no time for."""
    _install(session, "test")
    session.run("pytest", "-n", "auto", *session.posargs, env=THOROUGH)


@nox.session
def bounds(session: nox.Session) -> None:
    """The tests of the kernels with bounds checks, for which all must be compiled again."""
    _install(session, "test")
    with tempfile.TemporaryDirectory() as cache:
        checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
        session.run("pytest", "-n", "auto", "-m", "kernels", *session.posargs, env=checked)


@nox.session
def ruff(session: nox.Session) -> None:
    session.install("ruff")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def schemas(session: nox.Session) -> None:
    """Generate the dataclasses from the .proto files, or with `-- --check` fail if they differ."""
    session.install("betterproto2_compiler==0.10.1", "grpcio-tools")
    session.run("python", "tools/generate_schemas.py", *session.posargs)


@nox.session
def peers(session: nox.Session) -> None:
    """The tests that need JAX, xprof and PyTorch, which are too large for every run."""
    _install(session, "test", "jax", "torch", "xprof")
    session.run("pytest", "tests/test_peers.py", env={"TENSORSMITH_PEERS": "1"})


@nox.session
@nox.parametrize(
    ("version", "python_version"),
    [("scipy==1.16.0", "3.11"), ("scipy", "3.14")],
    ids=["oldest", "newest"],
)
def scipy(session: nox.Session, version: str, python_version: str) -> None:
    """SciPy's own tests of what we serve, with every call served that can be, and ours of that."""
    python = str(_conda_python(session, f"python={python_version}", "pip") / "bin" / "python")
    packages = f"{_wheel(session)}[testing]", version, "pytest"
    session.run(python, "-m", "pip", "install", "-q", *packages, external=True)
    parts = "answers", "graphs", "images", "iterative", "solvers"
    ours = (f"tests/accelerator/test_{name}.py" for name in parts)
    session.run(python, "-Pm", "pytest", *ours, env=THOROUGH, external=True)
    served = "-m", "tensorsmith", "run", "--always", "-m", "pytest", "-q", "-p", "scipy_suite"
    suite = "--pyargs", *(session.posargs or SCIPY_TESTS), "-m", "not slow"
    # Outside the checkout, whose settings would turn SciPy's own warnings into errors.
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        helpers = {"PYTHONPATH": str(ROOT / "tests" / "helpers")}
        session.run(python, *served, *suite, env=helpers, external=True)


@nox.session
def large(session: nox.Session) -> None:
    """The tests past 2^31 entries, which need 21 GB of memory."""
    _install(session, "test")
    session.run("pytest", "tests/test_large.py", env={"TENSORSMITH_LARGE": "1"})


@nox.session
@nox.parametrize("parser", FUZZED)
def fuzz(session: nox.Session, parser: str) -> None:
    """Five minutes of Atheris on a parser, or as libFuzzer's options after `--` say."""
    _install(session, "", "atheris", "pytest")
    options = "-max_total_time=300", *session.posargs
    session.run("python", "tests/helpers/fuzz.py", parser, "build/fuzz", *options)


def _conda_python(session: nox.Session, *specification: str) -> Path:
    """A Python from conda-forge, by `micromamba`."""
    prefix = Path(session.create_tmp()).resolve() / "python"
    create = "micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"
    session.run(*create, *specification, external=True)
    return prefix


@nox.session
@nox.parametrize("build", ["3.15.*=*_cp315", "3.14.*=*_cp314t"], ids=["newest", "free-threaded"])
def pythons(session: nox.Session, build: str) -> None:
    """The short suite and the tests of the runtime, on another Python."""
    python = str(_conda_python(session, f"python={build}", "pip") / "bin" / "python")
    packages = f"{_wheel(session)}[testing]", "pytest", "pytest-xdist"
    session.run(python, "-m", "pip", "install", "-q", *packages, external=True)
    session.run(python, "-Pm", "pytest", "-n", "auto", *PORTABLE_TESTS, external=True)


@nox.session
def aarch64(session: nox.Session) -> None:
    """The short suite under emulation.

    It needs Debian's qemu-user-static, libc6-arm64-cross, libstdc++6-arm64-cross and
    libgcc-s1-arm64-cross.
    """
    prefix = _conda_python(session, "--platform", "linux-aarch64", "python=3.13")
    site, system = prefix / "lib" / "python3.13" / "site-packages", "/usr/aarch64-linux-gnu"
    tags = (f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014"))
    options = "--only-binary=:all:", "--python-version=3.13", f"--target={site}", *tags
    session.install("--upgrade", *options, f"{_wheel(session)}[testing]", "pytest")
    emulator = "qemu-aarch64-static", "-L", system, "-cpu", "neoverse-n1"
    libraries = "-E", f"LD_LIBRARY_PATH={prefix}/lib:{system}/lib"
    python = str(prefix / "bin" / "python3.13")
    session.run(*emulator, *libraries, python, "-Pm", "pytest", *PORTABLE_TESTS[:3], external=True)


@nox.session
def mypy(session: nox.Session) -> None:
    _install(session, "plot,testing", "mypy", "--no-compile")
    session.run("mypy", "-p", "tensorsmith")
    # As a user has it, with SciPy's stubs and without our settings.
    session.install("scipy-stubs")
    session.run("mypy", "--config-file=", "--strict", "tests/types/usage.py")


@nox.session
def docs(session: nox.Session) -> None:
    """The manual as a site in build/site, with the reference from the docstrings."""
    # markdown-pycon, which shows the docstrings' examples, fails with later extensions.
    tools = "mkdocs<2", "mkdocstrings[python]", "markdown-pycon", "pymdown-extensions<11"
    _install(session, "", *tools)
    session.run("mkdocs", "build", "--strict")


@nox.session
def imports(session: nox.Session) -> None:
    session.install("import-linter")
    session.install("--force-reinstall", "--no-deps", _wheel(session))
    session.run("lint-imports", "--no-cache")


@nox.session
def wheel(session: nox.Session) -> None:
    """The main job, from a wheel with no extras, outside the checkout."""
    _install(session)
    real = ROOT.parent / "shared" / "matrices" / "bcsstk16.mtx.gz"
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        files = [str(real)] if real.exists() else []
        session.run("tensorsmith", "profile", *files, "--output", "report.html")
        if "Use " not in Path("report.html").read_text(encoding="utf-8"):
            session.error("the report recommends no format")


@nox.session
def benchmarks(session: nox.Session) -> None:
    """A script of benchmarks/ with arguments, as in `nox -s benchmarks -- sparse_race --busy`."""
    _install(session, "bench")
    script, *arguments = session.posargs or ["sparse_race"]
    session.run("python", f"benchmarks/{script}.py", *arguments)
