import contextlib
import subprocess

import pytest
from histories import History
from machine import Machine
from program import TPUTOP, Stream, environment
from services import Ports
from terminal import Pty, Tmux


@pytest.fixture
def keep():
    """Enters a context manager, and leaves it when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def machine(tmp_path, keep):
    return lambda **settings: keep(Machine(tmp_path, **settings))


@pytest.fixture
def history(tmp_path, keep):
    return keep(History(tmp_path))


@pytest.fixture
def ports(tmp_path, keep):
    return keep(Ports(tmp_path))


@pytest.fixture
def start(tmp_path, keep):
    """Starts any program in the test's folder, and kills it when the test ends."""

    def started(*command, env=None, **options):
        environ = environment(tmp_path, **(env or {}))
        process = keep(subprocess.Popen(list(map(str, command)), env=environ, cwd=tmp_path, **options))
        keep(contextlib.ExitStack()).callback(process.kill)
        return process

    return started


@pytest.fixture
def stream(tmp_path, keep):
    return lambda *arguments, **options: keep(Stream(tmp_path, *arguments, **options))


@pytest.fixture
def tmux(tmp_path, keep):
    return lambda *arguments, **options: keep(Tmux(tmp_path, [TPUTOP, *arguments], **options))


@pytest.fixture
def pty(tmp_path, keep):
    return lambda *arguments, **env: keep(Pty([TPUTOP, *arguments], environment(tmp_path, **env), tmp_path))
