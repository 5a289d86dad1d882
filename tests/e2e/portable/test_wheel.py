"""The wheel, a git URL and the source archive, installed as a user would, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from notebook_kernel import Kernel
from program import ROOT, TPUTOP, environment

PORTABLE = Path(TPUTOP).parent
PIP = ["-m", "pip", "install", "--no-index", "--no-cache-dir"]


@pytest.fixture
def output(tmp_path):
    # With the libraries that are built already, an install from source only compiles tputop, and that quickly.
    libraries = os.environ.get("PORTABLE_LIBRARIES", str(PORTABLE / "libraries"))
    env = environment(tmp_path, PORTABLE_LIBRARIES=libraries, CFLAGS="-O0")
    return lambda *command, **more: subprocess.check_output(command, env=env | more, cwd=tmp_path, text=True)


@pytest.fixture
def wheel():
    [wheel] = PORTABLE.parent.glob("tputop-*-py3-none-manylinux_2_34_*.whl")
    return wheel


@pytest.fixture
def python(tmp_path, output):
    """That of a new environment, which sees the system's pip and Jupyter. Its commands are not on PATH."""
    output(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "my env")
    return tmp_path / "my env/bin/python"


def test_pip_gives_the_command_and_the_magic_and_takes_them_away(tmp_path, output, wheel, python, keep):
    output(python, *PIP, wheel)
    command = python.with_name("tputop")
    assert command.read_bytes() == Path(TPUTOP).read_bytes() and "SIMULATED" in output(command, "--demo")
    assert "SIMULATED" in output(python, "-m", "tputop", "--demo")
    assert list(python.parents[1].glob("lib/*/site-packages/tputop/py.typed"))

    kernel = keep(Kernel(python, environment(tmp_path), tmp_path))
    kernel.run("%load_ext tputop")
    assert "SIMULATED" in kernel.run("%%tputop --demo\npass").pages[0]

    output(python, "-m", "pip", "uninstall", "--yes", "tputop")
    assert not list(python.parents[1].rglob("*tputop*"))


@pytest.mark.parametrize("place", ["--user", "--target=packages", "--prefix=prefix"])
def test_the_module_finds_its_own_command_wherever_pip_put_it(tmp_path, output, wheel, place):
    output(sys.executable, *PIP, place, wheel, PIP_BREAK_SYSTEM_PACKAGES="1")
    [module] = tmp_path.rglob("tputop/py.typed")
    found = output(sys.executable, "-c", "import tputop; print(tputop.executable())", PYTHONPATH=str(module.parents[1]))
    assert found.startswith(f"{tmp_path}/") and "SIMULATED" in output(found.strip(), "--demo")


def test_pipx(tmp_path, output, wheel):
    # pipx would otherwise fetch a newer pip for itself.
    output(sys.executable, "-m", "venv", ".local/pipx/shared")
    output(sys.executable, "-m", "pipx", "install", wheel, PIP_NO_INDEX="1")
    assert "SIMULATED" in output(tmp_path / ".local/bin/tputop", "--demo")


@pytest.mark.needs("uvx")
def test_uvx(output, wheel):
    assert "SIMULATED" in output("uvx", "--offline", "--python", sys.executable, "--from", wheel, "tputop", "--demo")


@pytest.mark.timeout(900)
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.parametrize("source", ["git", "archive"])
def test_pip_builds_the_last_commit(tmp_path, output, python, source):
    if source == "git":
        output("git", "clone", "--quiet", "--bare", ROOT, "tputop.git")
        output(python, *PIP, f"git+file://{tmp_path}/tputop.git")
    else:
        output("make", "-C", ROOT, f"BUILD={tmp_path}", "dist")
        output(python, *PIP, *tmp_path.glob("tputop-*.tar.gz"))
    assert "SIMULATED" in output(python, "-m", "tputop", "--demo")
    assert "libcurl" not in output("ldd", python.with_name("tputop"))
