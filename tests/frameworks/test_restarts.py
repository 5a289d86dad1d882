"""A real Flax and Orbax job is killed twice and restarted by a loop, with tputop watching from beside."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

from machine import Machine
from program import Stream, json_lines, report, wait_for
from talking import graft, jobs, progress
from watched_job import OFFLINE, VARIABLES

PYTHON = Path(os.environ["FRAMEWORK_ENVS"]) / "jax/bin/python"
JOB = shlex.join([*OFFLINE, str(PYTHON), str(Path(__file__).with_name("job_flax_killed.py"))])
LOOP = f"for try in 1 2 3; do {JOB} >>train.log 2>&1 && break; rm chip-given; done"


def notes_with(home, key):
    file = home / "truth.jsonl"
    whole_lines = file.read_text().rpartition("\n")[0] if file.exists() else ""
    return [note for note in json_lines(whole_lines) if key in note]


def watch_attempt(home, host, watcher, number):
    """Gives the attempt its chip, and watches until it is gone. Returns the last progress that was shown of it."""
    pid = wait_for(lambda: notes_with(home, "pid")[number:], timeout=200)[0]["pid"]
    graft(host, pid)
    watcher.until(jobs)
    (home / "chip-given").touch()
    shown = {}
    while Path(f"/proc/{pid}").exists():
        shown = progress(watcher.next()) or shown
        (home / f"seen-{pid}-{shown.get('step')}").touch()
    host.root.remove_process(pid)
    watcher.until(lambda seen: not jobs(seen))
    # The last of the output is read just after the end is seen.
    for _ in range(4):
        watcher.next()
    return shown


def end_loop(loop):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(loop.pid, signal.SIGKILL)
    loop.wait()


def test_a_job_that_is_killed_twice_is_one_run_with_the_goodput_that_it_measured(tmp_path):
    watched_from = time.time()
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(Machine(tmp_path, chip="v5e", chips=1, job=False, agent="absent"))
        watcher = stack.enter_context(Stream(tmp_path, *host.arguments(), "-i", "250ms", "--record", "watched.jsonl"))
        watcher.next()
        loop = subprocess.Popen(["sh", "-c", LOOP], cwd=tmp_path, env=os.environ | VARIABLES, start_new_session=True)
        stack.callback(end_loop, loop)
        shown = [watch_attempt(tmp_path, host, watcher, number) for number in range(3)]
        watched_until = time.time()
    # The save that was cut short must not have passed for safe.
    assert [each["checkpoint_step"] for each in shown[:2]] == [20, 40]

    for source in ("watched.jsonl", "train.log"):
        seen = report(tmp_path, source)
        steps = [(each["first_step"], each["last_step"], each["checkpoint_step"]) for each in seen["attempts"]]
        assert steps == [(1, 30, 20), (21, 60, 40), (41, 80, 80)], source
        assert [each["outcome"] for each in seen["attempts"]] == ["failed", "failed", "finished"], source
        assert seen["goodput"]["steps_redone"] == 30, source

    # On a quiet machine these bounds lie close together. A busy one stalls steps, and delays what tputop sees.
    notes = notes_with(tmp_path, "step")
    steps_s = [note["seconds"] for note in notes]
    began = notes_with(tmp_path, "pid")[0]["time"]
    least_pct = 100 * 80 * min(steps_s) / (watched_until - watched_from)
    seen = report(tmp_path, "watched.jsonl")
    first_seen_s = seen["jobs"][0]["first_s"]
    # tputop takes each redone step to have been a mean one, so a stall among them can count as productive.
    most_pct = 100 * (sum(steps_s) - 30 * min(steps_s)) / (notes[-1]["time"] - began - first_seen_s)
    assert least_pct - 1 <= seen["goodput"]["pct"] <= most_pct + 1
