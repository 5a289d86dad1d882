"""How a wrapped job ended: the report, --fail-on, hooks and webhooks all give one answer."""

import json
import subprocess
import sys

import pytest
from program import NO_DETECTION, TPUTOP, environment, report, run
from recordings import HEADER, line
from services import WebServer

TRAIN = """
import os, signal, sys, time
ending, last = sys.argv[1], int(sys.argv[2])
for step in range(1, last + 1):
    print(f"step {step}/120 loss=2.5", flush=True)
time.sleep(0.3)
if ending == "crash":
    raise ValueError("bad batch")
if ending == "memory":
    raise RuntimeError("RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm. Used 40.00G of 31.25G hbm.")
if ending == "interrupt":
    raise KeyboardInterrupt
if ending == "early":
    print("Epoch 3: early stopping")
if ending == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
if ending == "hang":
    while not os.path.exists("heard"):
        time.sleep(0.2)
"""
# Like TRAIN, it stays long enough for its output to be found.
NO_TOTAL = 'import time\nfor i in (92, 93, 94): print(f"step {i} loss=2.5", flush=True)\ntime.sleep(1)'


def direct(ending, last):
    return [sys.executable, "train.py", ending, str(last)]


def behind_tee(ending, last):
    return ["sh", "-c", " ".join(direct(ending, last)) + " 2>&1 | tee train.log"]


def behind_upgraded_shell(ending, last):
    """The shell's file is deleted while it runs, as when its package is upgraded."""
    script = "exec 2>/dev/null; rm sh; sleep 1.5; " + " ".join(direct(ending, last)) + " | cat"
    return ["sh", "-c", 'cp /bin/sh . && exec ./sh -c "$0"', script]


def record(home, command, *options, status=0):
    (home / "train.py").write_text(TRAIN)
    words = [TPUTOP, "record", "run.jsonl", *NO_DETECTION, *options, "--", *command]
    with open(home / "out.log", "w") as output:
        done = subprocess.run(words, cwd=home, env=environment(home), stdout=output, stderr=output, timeout=100)
    assert done.returncode == status


@pytest.mark.parametrize(
    "command, status, lead, heard",
    [
        (direct("return", 120), 0, "Finished", []),
        (direct("return", 94), 0, "Finished", []),
        (direct("crash", 94), 1, "Failed", ["job-failed"]),
        (direct("memory", 3), 1, "Failed", ["job-failed", "out-of-memory"]),
        (direct("kill", 94), 137, "Failed", ["job-failed"]),
        (behind_tee("return", 120), 0, "Finished", []),
        (behind_tee("early", 94), 0, "Finished", []),
        (behind_upgraded_shell("kill", 94), 0, "Likely failed", ["job-failed"]),
        (behind_tee("crash", 0), 0, "Failed", ["job-failed"]),
        (behind_tee("memory", 3), 0, "Failed", ["job-failed", "out-of-memory"]),
        (behind_tee("interrupt", 94), 0, "Ended by a signal", []),
        (
            ["sh", "-c", "exec 2>/dev/null; " + " ".join(direct("kill", 94)) + " | cat"],
            0,
            "Likely failed",
            ["job-failed"],
        ),
        (
            ["sh", "-c", f"{sys.executable} -c '{NO_TOTAL}' | cat"],
            0,
            "Ended",
            [],
        ),
        (["false"], 1, "Failed", ["job-failed"]),
        (["true"], 0, "Finished", []),
    ],
)
def test_every_output_tells_the_same_ending(tmp_path, keep, command, status, lead, heard):
    slack = keep(WebServer(lambda _: "ok"))
    hooks = ["--webhook", slack.url]
    for finding in ("job-failed", "out-of-memory"):
        hooks += ["--on-finding", f"{finding}=sleep 1.5; echo $TPUTOP_FINDING >>heard"]
    (tmp_path / "heard").touch()
    record(tmp_path, command, *hooks, status=status)
    assert sorted((tmp_path / "heard").read_text().split()) == heard
    assert sorted(json.loads(post.body)["finding"]["id"] for post in slack.requests) == heard
    text = run(tmp_path, "report", "run.jsonl", "--fail-on", "job-failed", status=3 if heard else 0).stdout
    assert text.splitlines()[1].startswith(lead)
    assert f"\n{lead}" in (tmp_path / "out.log").read_text()


def test_a_hook_whose_wait_outlasts_the_command_says_that_it_did_not_fire(tmp_path):
    record(tmp_path, ["false"], "--on-finding", "job-failed:5m=touch fired", status=1)
    assert "the job-failed hook did not fire" in (tmp_path / "out.log").read_text()
    assert not (tmp_path / "fired").exists()


def test_two_commands_of_the_same_length_are_two_runs(tmp_path):
    for start, status in ((1_800_000_000, 0), (1_800_000_100, 1)):
        end = line(time=start + 2, mono=2, command_s=2, command_status=status, full=True, hosts=[{"name": "h"}])
        with open(tmp_path / "run.jsonl", "ab") as recording:
            recording.write(HEADER + end)
    assert [each["status"] for each in report(tmp_path, "run.jsonl")["runs"]] == [0, 1]


@pytest.mark.unsanitized  # it waits out the real minute, which once is enough
def test_a_job_that_hangs_sets_off_its_hook(tmp_path):
    record(tmp_path, direct("hang", 94), "--on-finding", 'no-progress=echo "$TPUTOP_SEVERITY $TPUTOP_SUMMARY" >heard')
    assert (tmp_path / "heard").read_text().startswith("warning No step for 1m")


def test_lines_that_tee_writes_to_two_files_count_once(tmp_path):
    steps = "".join(f"step {step}/120 loss=2.5\n" for step in range(1, 95))
    (tmp_path / "lines").write_text(steps + "Epoch 3: early stopping\n")
    record(tmp_path, ["sh", "-c", "(sleep 1.5; cat lines) | tee train.log"])
    outcome = run(tmp_path, "report", "run.jsonl").stdout.splitlines()[1]
    assert outcome.startswith("Finished") and "at step 94 of 120, where it stopped early" in outcome
