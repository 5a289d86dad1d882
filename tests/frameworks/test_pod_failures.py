"""Breaks one worker of a real multi-process JAX job, and has tputop name it: live, in a replay and from the logs."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from far_workers import Workers
from program import Stream, environment, finding_ids, json_lines, report, run, wait_for
from recordings import plain_text
from talking import graft

JOB = Path(__file__).with_name("job_pod.py")
PYTHON = Path(os.environ["FRAMEWORK_ENVS"]) / "jax/bin/python"
ISOLATED = ["unshare", "--map-root-user", "--net", "--uts", sys.executable, JOB.with_name("pod_launcher.py")]
WORKERS = 3
CAUSES = {
    "exception": "exception",
    "segfault": "crash",
    "kill": "vanished",
    "preemption": "preempted",
    "early-exit": "uneven-steps",
}
# Another seed, or more faults, make a wider trial.
CHANCE = random.Random(int(os.environ.get("POD_SEED", "4")))
FAULTS = CHANCE.sample(sorted(CAUSES), int(os.environ.get("POD_FAULTS", "3")))
CASES = [(fault, CHANCE.randrange(WORKERS), CHANCE.randrange(8, 30)) for fault in FAULTS]

pytestmark = pytest.mark.skipif("jax" not in os.environ["FRAMEWORKS"].split(), reason="needs the jax environment")


def launch(folder, fault, culprit, step):
    faults = [fault if number == culprit else "none" for number in range(WORKERS)]
    commands = {
        f"worker-{number}.log": list(map(str, [PYTHON, JOB, WORKERS, number, faults[number], step]))
        for number in range(WORKERS)
    }
    # A worker that leaves early says nothing until the barrier runs out. In any other case it never runs out.
    barrier_s = "5" if fault == "early-exit" else "1000"
    env = environment(folder.parent, JAX_PLATFORMS="cpu", OMP_NUM_THREADS="1", EXIT_BARRIER_S=barrier_s)
    command = [*ISOLATED, json.dumps(commands)]
    return subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def place_of(fault):
    lines = enumerate(JOB.read_text().splitlines(), 1)
    return next((f"{JOB.name}:{number}" for number, line in lines if f'The place of "{fault}"' in line), None)


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("fault, culprit, step", CASES)
def test_the_worker_that_broke_the_pod_is_named(tmp_path, fault, culprit, step):
    logs = tmp_path / "logs"
    logs.mkdir()
    truth = {"cause": CAUSES[fault], "where": place_of(fault), "workers": [culprit]}
    truth["victims"] = [number for number in range(WORKERS) if number != culprit]
    hook = 'worker-failed=echo "$TPUTOP_WORKERS" >draft; mv draft hook'

    def is_true(seen):
        return truth.items() <= (seen["failure"] or {}).items()

    with Workers(tmp_path, WORKERS, job=False) as pod, launch(logs, fault, culprit, step) as launcher:
        holders = dict(zip(json.loads(launcher.stdout.readline()), pod.all))
        pids = list(holders)
        for pid, worker in holders.items():
            graft(worker.machine, pid)

        def is_named(seen):
            for pid in [pid for pid in holders if not is_running(pid)]:
                holders.pop(pid).machine.root.remove_process(pid)
            return is_true(seen) and "worker-failed" in finding_ids(seen)

        options = ["-i", "500ms", "--record", "pod.jsonl", "--on-finding", hook]
        with Stream(tmp_path, *pod.arguments(), *options, env=pod.env()) as watcher:
            watcher.until(lambda seen: all(host["jobs"] for host in seen["hosts"]), timeout=120)
            (logs / "watched").touch()
            named = watcher.until(is_named, timeout=240)
            wait_for((tmp_path / "hook").exists)
        if fault == "exception":
            assert all(map(is_running, pids)), "the pod is still at its barrier"
        else:
            wait_for(lambda: not any(map(is_running, pids)), timeout=120)

    assert named["progress"]["eta_s"] is None
    assert {tuple(seen["failure"]["workers"]) for seen in watcher.seen if seen["failure"]} <= {(), (culprit,)}
    assert (tmp_path / "hook").read_text() == f"{culprit}\n"
    assert any(map(is_true, json_lines(run(tmp_path, "replay", "pod.jsonl", "-f", "json").stdout)))
    assert "a-secret-record" not in plain_text(tmp_path / "pod.jsonl")
    from_logs = report(tmp_path, *sorted(logs.glob("*.log")))
    assert is_true(from_logs) and from_logs["failure"]["step"] == step - 1, from_logs["failure"]
    if fault == "exception":
        for failure in (named["failure"], from_logs["failure"]):
            line = (logs / f"worker-{culprit}.log").read_text().splitlines()[failure["log_line"] - 1]
            assert failure["error"] == "KeyError" and line.startswith("KeyError: ")
