"""Recordings written by hand, and ways to look into any."""

import csv
import json
import subprocess

import pytest
from program import json_lines, run

NAMES = ["run.jsonl", "run.jsonl.zst"]
HEADER = b'{"format":"tputop-recording","version":1}\n'
both_forms = pytest.mark.parametrize("name", NAMES)


def line(**members):
    return json.dumps(members, separators=(",", ":")).encode() + b"\n"


def steady_run(seconds, duty, start=1_800_000_000):
    """One chip at one duty cycle, sampled each second."""
    host = {"name": "h", "accelerator": "v6e", "devices": [{}], "duty_pct": [duty], "read": "duty_pct"}
    opening = {"full": True, "interval_ms": 1000, "hosts": [host]}
    return HEADER + b"".join(line(time=start + s, mono=s, **({} if s % 5 else opening)) for s in range(seconds + 1))


def packed(data, *command):
    return subprocess.run(command or ["zstd"], input=data, check=True, capture_output=True).stdout


def plain_text(path):
    return subprocess.run(["zstdcat", "-f", path], check=True, capture_output=True, text=True).stdout


def replayed(home, name, *arguments):
    return json_lines(run(home, "replay", name, "-f", "json", *arguments).stdout)


def times(home, name):
    """The time of each sample, as tputop reads them."""
    rows = csv.DictReader(run(home, "replay", name, "-f", "csv").stdout.splitlines())
    # A run that is added to a sped-up demo can repeat one of its times, so samples are told apart by their first row.
    return [row["time"] for row in rows if row["device"] == "0"]


def add_samples(home, name, count=3, **options):
    return run(home, "record", name, "--demo", "-n", count, "-i", "50ms", **options)
