"""`stacks`, `doctor` and `profile` through `--ssh`, and a pod whose worker hangs. py-spy is a stand-in."""

import json
import time

import pytest
from far_workers import Workers, all_in_sight, write_program
from google_cloud import add_program
from profiler import Profiler
from program import finding_ids, json_lines, report, run, wait_for
from talking import HEAD, steps
from test_kube_workers import jobset_pod

STEP = "main (/job/train.py:72)"
LOADER = "main (/job/train.py:71);load_batch (/job/data.py:31);wait (/usr/lib/python3.12/threading.py:327)"
SPY = """#!/bin/sh
[ "$1" = --version ] && exit
echo "$*" >>{home}/spied
for output; do :; done
[ ! -s {home}/refusal ] || {{ cat {home}/refusal >&2; exit 1; }}
cat {home}/raw >"$output"
"""
KUBECTL = """case $1 in
config) echo '{{"contexts": [{{"name": "lab"}}]}}'; exit ;;
get) exec cat {folder}/pods.json ;;
esac
while [ "$2" != -- ]; do shift; done
login={folder}/workers/$1/login
shift 2
exec sh "$login" "$@"
"""


def shows(worker, stacks):
    (worker.home / "raw").write_text("".join(f"thread (7): MainThread;{s} {n}\n" for s, n in stacks.items()))


@pytest.fixture
def workers(tmp_path, keep):
    def made(count, **options):
        pod = keep(Workers(tmp_path, count, **options))
        for worker in pod.all:
            (worker.home / "bin").mkdir()
            write_program(worker.home / "bin/py-spy", SPY.format(home=worker.home))
            worker.variables["PATH"] = f"{worker.home}/bin:{worker.variables['PATH']}"
            worker.on_login("")
            shows(worker, {STEP: 50})
        return pod

    return made


def ask(pod, command, *arguments, **options):
    return run(pod.folder.parent, command, *pod.arguments(), *arguments, env=pod.env(), **options)


def test_stacks_are_grouped_with_the_odd_worker_first(workers):
    pod = workers(3)
    shows(pod[1], {LOADER.replace("load_batch", "load\x1b[2J_batch"): 50})
    text = ask(pod, "stacks").stdout
    assert text.startswith("Worker 1 is in load?[2J_batch (data.py:31), and the other 2 likely wait for it\n")
    assert text.index("Worker 1 (w1): busy or waiting on the host") < text.index("Workers 0 and 2 (w0, w2)")
    assert "Process 4242" in ask(pod, "stacks", "--worker", "2").stdout
    assert "none of the 3 is worker 7" in ask(pod, "stacks", "--worker", "7", status=1).stderr

    for worker in pod.all:
        shows(worker, {LOADER: 48, STEP: 2} if worker is pod[2] else {LOADER: 10, STEP: 40})
    verdict = json.loads(ask(pod, "stacks", "-f", "json").stdout)["verdict"]
    assert (verdict["cause"], verdict["where"], verdict["workers"]) == ("slow", "data.py:31", [2])


def test_workers_go_by_their_own_numbers_and_one_without_a_stack_gets_its_cure(tmp_path, workers):
    pod = workers(3, job=False)
    for number, worker in enumerate(pod.all):
        worker.talker(env={"TPU_WORKER_ID": str(number), "TPU_WORKER_HOSTNAMES": "w0,w1,w2"})
    shows(pod[0], {LOADER: 50})
    (pod[1].home / "refusal").write_text("Permission Denied: Try running again with elevated permissions")
    seen = json.loads(run(tmp_path, "stacks", "--ssh", "w2,w1,w0,w9", "-f", "json", env=pod.env(), status=1).stdout)
    assert [(group["workers"], group["hosts"]) for group in seen["groups"]] == [([2], ["w2"]), ([0], ["w0"])]
    assert [unread["host"] for unread in seen["unread"]] == ["w1", "w9"] and "--sudo" in seen["unread"][0]["error"]
    assert seen["verdict"]["workers"] == []


def test_the_workers_of_a_multislice_jobset_are_counted_on_through_its_slices(tmp_path, workers):
    pod = workers(4)
    shows(pod[3], {LOADER: 50})
    (tmp_path / "pods.json").write_text(json.dumps({"items": [jobset_pod(f"w{n}", n // 2, n % 2) for n in range(4)]}))
    add_program(tmp_path, "kubectl", KUBECTL.format(folder=tmp_path))
    env = {"PATH": f"{tmp_path}/bin:{pod.env()['PATH']}"}
    seen = json.loads(run(tmp_path, "stacks", "--kube", "train", "-f", "json", env=env).stdout)
    assert (seen["verdict"]["workers"], seen["groups"][0]["hosts"]) == ([3], ["w3"])
    assert "in the loader" in run(tmp_path, "stacks", "--kube", "train", "--worker", "3", env=env).stdout
    assert "4 of 4 answer" in run(tmp_path, "doctor", "--kube", "train", env=env).stdout


def test_doctor_lists_what_differs_between_workers(workers):
    pod = workers(3)
    pod[2].machine.set(job=False)
    text = ask(pod, "doctor").stdout
    assert "3 of 3 answer" in text and "same chips        4 v5e cores on every worker" in text
    (line,) = [line for line in text.splitlines() if line.startswith("FIX  job")]
    assert "differs: none" in line and "on w2; python3 on w0, w1" in line


def test_a_profile_is_captured_on_one_worker_and_only_after_a_yes(tmp_path, workers, ports, keep):
    pod = workers(2)
    (tmp_path / "job").mkdir()
    job = keep(Profiler(tmp_path / "job", ports))
    (pod[1].home / "config/tputop/config").write_text(f"sysroot = {job.root.path}\n")
    pod[1].variables |= job.env()
    pod[1].on_login("")
    refused = ask(pod, "profile", "--worker", "1", input="y\n", status=2).stderr
    assert "Risk:" in refused and "needs --yes" in refused
    assert "It would capture 2 s from process" in ask(pod, "profile", "--worker", "1", "--dry-run").stdout
    assert "turned off" in ask(pod, "profile", "--worker", "1", "--yes", "--source", "profiler=off", status=1).stderr
    assert "w0: " in ask(pod, "profile", "--yes", status=1).stderr
    assert not job.ports.called()
    done = ask(pod, "profile", "--worker", "1", "--yes", "-f", "json")
    assert json.loads(done.stdout)["ops"][0]["source"] == "net.py:88" and "w1: saved plugins/profile/" in done.stderr
    assert len(list(pod[1].home.glob("plugins/profile/*/*.xplane.pb"))) == len(job.requests()) == 1


@pytest.mark.timeout(400)
@pytest.mark.unsanitized  # it waits out the real minute, which once is enough
def test_a_hung_pod_names_its_worker_live_and_in_its_replay(tmp_path, workers, stream):
    pod = workers(3, job=False)
    jobs = [worker.talker() for worker in pod.all]
    shows(pod[1], {LOADER: 14})
    jobs[0].say(HEAD + steps(1, 20))
    hook = 'worker-stuck=echo "$TPUTOP_CAUSE $TPUTOP_WORKERS" >>heard'
    live = stream(*pod.arguments(), "--record", "pod.jsonl", "--on-finding", hook, env=pod.env())
    for last in (20, 22, 24):
        live.until(lambda seen: all_in_sight(seen) and (seen["progress"] or {}).get("step") == last)
        time.sleep(1)
        jobs[0].say(steps(last + 1, last + 2))
    assert not list(pod.folder.glob("*/spied"))

    seen = live.until(lambda seen: (seen["failure"] or {}).get("confirmed"), timeout=300)
    assert finding_ids(seen)[:2] == ["worker-stuck", "no-progress"]
    assert seen["verdict"].endswith(": worker 1 is in load_batch (data.py:31), and the other 2 wait for it")
    expected = {"cause": "blocked", "where": "data.py:31", "step": 26, "workers": [1], "victims": [0, 2]}
    assert expected.items() <= seen["failure"].items()
    wait_for(lambda: (tmp_path / "heard").exists() and (tmp_path / "heard").read_text() == "blocked 1\n")
    live.stop()
    assert all("--nonblocking" in call for call in (pod[1].home / "spied").read_text().splitlines())
    replayed = json_lines(run(tmp_path, "replay", "pod.jsonl", "-f", "json").stdout)
    assert expected.items() <= replayed[-1]["failure"].items()
    assert expected.items() <= report(tmp_path, "pod.jsonl")["failure"].items()
    assert "worker 1 is in load_batch" in report(tmp_path, "pod.jsonl")["answers"]["trouble"]
