"""Sorts the tests into the stages that the Makefile runs, each of which is a marker.

Every test has exactly one of the markers in HOMES, and CI runs them all, so none can be left out. The others name parts
of `plain` that also run elsewhere.
tests/frameworks stands apart: `make test-frameworks` runs it, and CI only its JAX cases.
"""

import importlib.util
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

HOMES = {
    "plain": "needs only the packages of `make deps test`",
    "outside": "needs another project's server or tool",
    "packaged": "tests the portable file or the wheel",
    "jax": "needs JAX from PyPI",
}
# For each further marker: what it means, and the files whose tests have it.
PARTS = {
    "quick": (
        "only reads files, so `make check` runs it",
        "advice chip_counts compare docs folders job_output log_hosts log_limits log_time log_tools log_zones logs "
        "moments morning night_stories profile profile_files report_forms stored_files",
    ),
    "threads": (
        "sets threads to work together, so it runs under TSan too",
        "capture dashboard history_live hooks job_chipless job_following job_servers list pods profile_screen "
        "recording remote webhooks wrapping",
    ),
    "libraries": (
        "rests on TLS, name look-ups or terminfo, so it runs on the portable file too",
        "cloud pods terminals webhooks",
    ),
}
HOME_OF_FOLDER = {"portable": "packaged", "jax": "jax"}


def pytest_configure(config):
    # A shell starts a background command with these ignored, and every program under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    markers = HOMES | {name: meaning for name, (meaning, _) in PARTS.items()}
    markers["needs(*programs)"] = "uses these programs or Python modules, which `make deps test` does not install"
    markers["unsanitized"] = "needs the ordinary build, so the sanitizers leave it out"
    for name, meaning in markers.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    for _, files in PARTS.values():
        for name in files.split():
            if not (Path(__file__).parent / f"e2e/test_{name}.py").exists():
                raise pytest.UsageError(f"tests/conftest.py names test_{name}.py, which does not exist")


def home_of(item):
    if item.path.parent.name in HOME_OF_FOLDER:
        return HOME_OF_FOLDER[item.path.parent.name]
    return "outside" if item.get_closest_marker("needs") else "plain"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        home = home_of(item)
        item.add_marker(home)
        for name, (_, files) in PARTS.items():
            if home == "plain" and item.path.stem.removeprefix("test_") in files.split():
                item.add_marker(name)
    # A worker takes its tests in rows, so one would get all those of a file whose tests wait long.
    if "PYTEST_XDIST_WORKER" in os.environ:
        random.Random(0).shuffle(items)


def is_installed(name):
    if "/" in name:
        return shutil.which(name)
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or importlib.util.find_spec(name)


def pytest_runtest_setup(item):
    missing = [name for marker in item.iter_markers("needs") for name in marker.args if not is_installed(name)]
    if missing and os.environ.get("CI"):
        pytest.fail(f"CI must install {', '.join(missing)}")
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")
