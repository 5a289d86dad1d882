"""Of a job's command line, only its program, its script and its settings leave the interactive screen."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from machine import JOB_PID
from program import run, snapshot

SECRET = "s3cret"
DIGITS = "4111111111111111"
PYTHON = "/usr/bin/python3.11"
# The words, the file that runs, and what may be shown.
COMMANDS = [
    (["python3", "train.py"], PYTHON, "python3 train.py"),
    (["python3", "train.py", f"--token={SECRET}", "--pin", DIGITS], PYTHON, "python3 train.py ..."),
    (["python3", f"/home/{SECRET}/train.py", f"{SECRET}.py"], PYTHON, "python3 train.py ..."),
    (["python3", "-u", "-X", f"{SECRET}.py", f"-W{SECRET}", "train.py"], PYTHON, "python3 train.py ..."),
    (["python3", "-uW", SECRET, "--", "train.py"], PYTHON, "python3 train.py ..."),
    (["python3", "-um", "maxtext.train", f"token={SECRET}"], PYTHON, "python3 -m maxtext.train ..."),
    (["python3", "-mmaxtext.train"], PYTHON, "python3 -m maxtext.train"),
    (["python3", "-c", SECRET], PYTHON, "python3 ..."),
    (["python3", f"-Bclogin('{SECRET}')", f"{SECRET}.py"], PYTHON, "python3 ..."),
    (["python3", "-", SECRET], PYTHON, "python3 ..."),
    (["python3", f"https://me:{SECRET}@example.com/{SECRET}"], PYTHON, "python3 ..."),
    (["python3", f"TOKEN=a/{SECRET}"], PYTHON, "python3 ..."),
    (["python-runner", SECRET], "/bin/python-runner", "python-runner ..."),
    (["sh", "-ec", SECRET], "/bin/dash", "sh ..."),
    (["bash", "run.sh", SECRET], "/bin/bash", "bash run.sh ..."),
    (["env", f"TOKEN={SECRET}", "python3", "train.py"], "/bin/env", "env ..."),
    (["trainer", "--key", f"{SECRET}.py"], "/bin/trainer", "trainer ..."),
    ([f"train {SECRET}", "", ""], PYTHON, "python3.11"),
    ([f"job-{SECRET}", "", ""], PYTHON, "python3.11"),
    ([f"python3 {SECRET} --key a/{SECRET}"], PYTHON, "python3"),
    ([f"train:{SECRET}"], None, "train"),
    ([f"ray::{SECRET}", ""], PYTHON, "ray"),
    ([f"VLLM::EngineCore {SECRET}", ""], PYTHON, "VLLM::EngineCore"),
]


def job(machine, words, file, **settings):
    host = machine(chips=2, command=words, held=[0], **settings)
    if file:
        (host.root.path / f"proc/{JOB_PID}/exe").symlink_to(file)
    return host


@pytest.mark.parametrize("words, file, shown", COMMANDS, ids=[" ".join(words) for words, _, _ in COMMANDS])
def test_arguments_are_left_out_of_what_is_printed_and_stored(tmp_path, machine, ports, words, file, shown):
    host = job(machine, words, file, runtime="absent")
    root = ["--sysroot", host.root.path]
    text = run(tmp_path, *host.arguments(), "--once", "--record", "run.jsonl").stdout
    doctor = run(tmp_path, "doctor", *host.arguments()).stdout
    profile = run(tmp_path, "profile", "--yes", *root, env=ports.env(), status=1).stderr
    host.root.add_process(5000, ["python3", "other.py"], host.root.nodes[1:])
    choice = run(tmp_path, "stacks", *root, status=1).stderr
    texts = [text, doctor, profile, choice, (tmp_path / "run.jsonl").read_text()]
    texts += [run(tmp_path, *host.arguments(), "--once", "-f", form).stdout for form in ("json", "csv", "prometheus")]
    assert [text for text in texts if SECRET in text or DIGITS in text] == []
    assert f"  {shown}\n" in text.replace("  (its parent has gone)", "") and f": {shown}\n" in doctor
    assert f"({shown})" in profile and f"({shown})" in choice


def test_only_numbers_booleans_and_a_runs_name_are_kept_as_settings(tmp_path, machine):
    kept = ["--lr", "3e-4", "--warm=-1", "model.depth=12", "--fast", "--remat", "False", "run_name=wide", "--lr=1e-3"]
    secrets = ["--pin", "1234", "--api-key=1234", "DB_PASSWORD=1234", "-p", "1234", "-q=1234", "--token", f"--{SECRET}"]
    secrets += ["--card", DIGITS, "--data", SECRET, f"{SECRET}{DIGITS}=1", "--aB3dE", "--", "1234"]
    host = job(machine, ["python3", "train.py", *kept, *secrets], PYTHON)
    run(tmp_path, "record", "run.jsonl", *host.arguments(), "-n", 2)
    [row] = json.loads(run(tmp_path, "runs", "run.jsonl", "-f", "json").stdout)["runs"]
    assert row["all_settings"] == {
        "warm": -1,
        "model.depth": 12,
        "fast": True,
        "remat": False,
        "run_name": "wide",
        "lr": 0.001,
    }
    assert row["name"] == "wide"


def test_a_launchers_arguments_are_left_out_too(tmp_path, machine):
    host = machine(chips=2, job=False)
    host.root.add_process(400, [f"launch {SECRET}", ""])
    for rank, node in enumerate(host.root.nodes):
        host.root.add_process(401 + rank, ["python3", "train.py"], [node], parent=400)
    [listed] = snapshot(tmp_path, *host.arguments())["hosts"][0]["jobs"]
    assert (listed["pid"], listed["name"]) == (400, "launch")


def test_a_real_process_is_named_by_its_script_and_not_by_a_title(tmp_path, machine, start):
    script = tmp_path / "train"
    script.write_text(
        f"#!{sys.executable}\nimport sys\n"
        "if sys.argv[1:]:\n    open('/proc/self/comm', 'w').write(sys.argv[1])\nprint(flush=True)\ninput()\n"
    )
    script.chmod(0o755)
    names = []
    for title in ([], [SECRET]):
        host = machine(chips=1, job=False)
        process = start(script, *title, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        host.root.add_process(process.pid, ["unused"], host.root.nodes)
        for name in ("stat", "cmdline", "exe"):
            link = host.root.path / f"proc/{process.pid}/{name}"
            link.unlink(missing_ok=True)
            real = Path(f"/proc/{process.pid}/{name}")
            link.symlink_to(real.resolve())
        names += [listed["name"] for listed in snapshot(tmp_path, *host.arguments())["hosts"][0]["jobs"]]
    assert names[0] == "train" and names[1].startswith("python")


def test_the_screen_still_shows_the_arguments(machine, tmux):
    terminal = tmux(*job(machine, ["python3", "train.py", "--batch", "64"], PYTHON).arguments())
    terminal.shows("busy")
    terminal.press("4")
    terminal.shows("train.py --batch 64")
