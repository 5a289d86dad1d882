"""Measures tputop and prints the figures. docs/performance.md gives the method."""

import os
import re
import sys
import tempfile
from pathlib import Path

import following
import kept
import live
import pods
import profiles
import projects
import remote
import stored

PARTS = {
    "dashboard": live.dashboard,
    "jobs": live.jobs,
    "response": live.response,
    "month": live.month,
    "following": following.output,
    "recordings": stored.recordings,
    "history": kept.history,
    "runs": kept.week_of_runs,
    "logs": stored.logs,
    "output": stored.output,
    "attempts": stored.attempts,
    "workers": stored.workers,
    "pods": pods.pods,
    "remote": remote.workers,
    "profiles": profiles.analysis,
    "list": projects.listing,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no such part: {', '.join(unknown)}; there are {', '.join(PARTS)}")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{os.cpu_count()} cores of {model[1] if model else 'an unknown CPU'}")
    for name in names or PARTS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
