"""Runs the binary under test, cut off from the machine's own settings and services."""

import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TPUTOP = os.environ.get("TPUTOP", str(ROOT / "build" / "tputop"))
# Without these tputop would try the usual ports, where no test has a server.
NO_DETECTION = ["--source", "runtime=off", "--source", "agent=off", "--source", "scrape=off"]
PASSED_ON = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS")


def environment(home, **extra):
    """A clean environment whose config, runtime and temporary folders are under `home`."""
    for folder in ("config", "run"):
        Path(home, folder).mkdir(mode=0o700, exist_ok=True)
    return (
        {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        | {"HOME": str(home), "XDG_CONFIG_HOME": f"{home}/config", "XDG_RUNTIME_DIR": f"{home}/run"}
        | {"LANG": "C.UTF-8", "TZ": "UTC", "TERM": "xterm-256color", "TPU_SKIP_MDS_QUERY": "1"}
        | extra
    )


def run(home, *arguments, status=0, env=None, timeout=60, **options):
    """Runs tputop in `home` to its end, and checks its exit status."""
    command = [TPUTOP, *map(str, arguments)]
    env = environment(home, **(env or {}))
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == status, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_for(condition, timeout=30):
    """Returns the condition's first true value. The timeout only ends a test that has failed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value
