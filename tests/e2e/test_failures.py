"""The cause of a failure reaches snapshots, reports, hooks and webhooks, and the error's message reaches none."""

import json

from far_workers import Workers
from program import finding_ids, record_demo, report, run, wait_for
from recordings import plain_text
from services import WebServer
from talking import SECRET, Talker, at_step, steps

DISK_FULL = (
    "Traceback (most recent call last):\n"
    '  File "/work/train.py", line 90, in <module>\n    main()\n'
    '  File "/work/Saver.py", line 28, in save\n    file.write(state)\n'
    f"OSError: [Errno 28] No space left on device: '{SECRET}'\n"
)
TOLD = {"cause": "disk-full", "error": "OSError", "where": "Saver.py:28", "step": 9, "log_line": 15}


def test_a_log_on_one_host_gives_its_cause_and_a_cure_that_fits(tmp_path):
    (tmp_path / "train.log").write_text(steps(1, 9) + DISK_FULL)
    whole = report(tmp_path, "train.log")
    assert (TOLD | {"workers": [], "confirmed": True}).items() <= whole["failure"].items()
    assert "ran out of disk space at Saver.py:28. See line 15" in whole["answers"]["trouble"]
    assert "Make room" in whole["answers"]["cure"]
    for form in ("text", "json", "html"):
        assert SECRET not in run(tmp_path, "report", "train.log", "--format", form).stdout


def test_a_halt_that_only_libtpus_log_tells_of_is_the_cause(tmp_path, machine, stream, keep):
    host, driver_log = machine(job=False, agent="absent"), tmp_path / "tpu_driver.vm.ml.log.INFO.20260102-030405.7"
    output = keep((tmp_path / "train.log").open("wb"))
    job = keep(Talker(host, output, program=f"log = open('{driver_log}', 'a')")).say(steps(1, 9))
    watched = stream(*host.arguments(), "-i", "200ms")
    assert watched.until(at_step(9))["failure"] is None
    with driver_log.open("a") as log:
        log.write("E0102 03:04:05.000000 7 continuator.cc:1] 0x0x0_TC0: *** Halt is unexpected\n")
    watched.until(lambda seen: seen["failure"])
    job.end()
    failure = watched.until(lambda seen: "job-failed" in finding_ids(seen))["failure"]
    assert (failure["cause"], failure["log_line"]) == ("halted", None)


def test_hooks_and_webhooks_hear_of_a_failed_worker_while_the_pod_waits(tmp_path, stream, keep):
    pod, server = keep(Workers(tmp_path, 3, job=False)), keep(WebServer(lambda _: (204, "")))
    jobs = [worker.talker().say(steps(1, 9)) for worker in pod.all]
    hook = 'worker-failed=echo "$TPUTOP_CAUSE $TPUTOP_WORKERS" >draft; mv draft hook'
    options = ["-i", "200ms", "--on-finding", hook, "--webhook", server.url, "--record", "pod.jsonl"]
    watched = stream(*pod.arguments(), *options, env=pod.env())
    watched.until(lambda seen: all(host["jobs"] and host["jobs"][0]["progress"] for host in seen["hosts"]))
    jobs[1].say(DISK_FULL)
    seen = watched.until(lambda seen: "worker-failed" in finding_ids(seen))
    assert (TOLD | {"workers": [1], "victims": [0, 2]}).items() <= seen["failure"].items()

    def alerts():
        findings = (json.loads(request.body)["finding"] for request in server.requests)
        return [(finding["cause"], finding["workers"]) for finding in findings if finding["id"] == "worker-failed"]

    assert wait_for(alerts) == [("disk-full", [1])]
    wait_for((tmp_path / "hook").exists)
    assert (tmp_path / "hook").read_text() == "disk-full 1\n"
    assert watched.stop() == 0
    assert SECRET not in plain_text(tmp_path / "pod.jsonl")
    assert report(tmp_path, "pod.jsonl")["failure"] == seen["failure"]


def test_a_report_blames_the_failed_worker_of_an_earlier_job_and_not_the_wait_for_it(tmp_path):
    record_demo(tmp_path, "pod.jsonl", "worker-failed", "5m")
    seen = report(tmp_path, "pod.jsonl")
    assert [job["outcome"] for job in seen["jobs"]] == ["failed", "running"] and "no-progress" in finding_ids(seen)
    assert "worker 2 raised ValueError" in seen["answers"]["trouble"]
