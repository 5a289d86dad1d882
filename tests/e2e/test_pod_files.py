"""Several logs or recordings as one run: which are workers, which are attempts, and which are left out."""

import gzip
import json
import random
import subprocess

import pytest
from pod_logs import finished, interleave, killed, raised, stamp, start, steps, traceback, write
from program import json_lines, report, run
from recordings import HEADER
from test_folders import START, samples


def groups(seen):
    return {tuple(group["workers"]): group["text"] for group in seen["worker_groups"]}


def stopped(worker, odd=2):
    """All but one worker finish, so the groups show which number that one was given."""
    return start(worker) + steps(39) if worker == odd else finished(worker)


@pytest.mark.parametrize(
    "names",
    [
        [f"worker-{n}.log" for n in range(4)],
        [f"t1v-n-5a3w0b-w-{n}/train.log" for n in range(4)],
        [f"{n}.log" for n in range(4)],
        [f"train_20260921_14130{9 - n}_{n}.txt" for n in range(4)],
        ["job-0-0-t8bnc.log", "job-0-1-9fjq4.log", "job-1-0-zz2xw.log", "job-1-1-b4b4b.log"],
        [f"slice-{n // 2}/worker-{n % 2}.log" for n in range(4)],
        ["a.log", "b.log", "c.log", "d.log"],
    ],
    ids=lambda names: names[2],
)
def test_logs_that_overlap_are_workers_numbered_by_their_names(tmp_path, names):
    # JAX's own index runs the other way, and must not count.
    write(tmp_path / "logs", {name: f"JAX process: {3 - n} / 4\n" + stopped(n) for n, name in enumerate(names)})
    seen = report(tmp_path, "logs")
    assert groups(seen) == {(2,): "logged no error", (0, 1, 3): "finished"}
    assert seen["worker_groups"][0]["first_name"] == names[2]
    assert (len(seen["jobs"]), seen["progress"]["step"]) == (1, 40)
    assert any("order of their names" in note for note in seen["notes"]) == (names[0] == "a.log")


def test_logs_that_follow_one_another_are_attempts_in_order_of_time(tmp_path):
    write(tmp_path, {"1.log": finished(0, 60, first=11, at=500), "2.log": start(0) + steps(20) + traceback()})
    seen = report(tmp_path, "1.log", "2.log")
    assert [(job["outcome"], job["progress"]["step"]) for job in seen["jobs"]] == [("failed", 20), ("finished", 60)]
    assert (seen["worker_groups"], seen["duration_s"]) == ([], 549)


@pytest.mark.parametrize("appended", [True, False])
@pytest.mark.parametrize("skew", [0, 100, -7 * 3600])
def test_attempts_are_matched_across_workers_whose_clocks_differ(tmp_path, appended, skew):
    for n in range(4):
        at = skew if n == 1 else 0
        first, second = killed(n, at=at), finished(n, first=11, at=at + 140)
        files = {f"w{n}.log": first + second} if appended else {f"a/w{n}.log": first, f"b/w{n}.log": second}
        write(tmp_path / "logs", files)
    seen = report(tmp_path, "logs")
    assert [(job["outcome"], job["progress"]["step"]) for job in seen["jobs"]] == [("failed", 20), ("finished", 40)]
    assert (groups(seen), seen["duration_s"]) == ({(0, 1, 2, 3): "finished"}, 169)
    assert any("stamps of worker 1 are" in note for note in seen["notes"]) == bool(skew)


def test_files_that_cannot_be_used_are_named_and_spoil_nothing(tmp_path):
    write(tmp_path / "logs", {f"worker-{n}.log": stopped(n) for n in range(4)})
    clean = report(tmp_path, "logs")
    write(tmp_path / "logs", {"worker-9.log": "", "README": "Run it.\n", "pip.log": traceback()})
    (tmp_path / "logs/weights.bin").write_bytes(random.Random(1).randbytes(9999))
    (tmp_path / "logs/worker-3.log.gz").write_bytes(gzip.compress(stopped(3).encode()))
    (tmp_path / "logs/worker-3.log").unlink()
    seen = report(tmp_path, "logs", "logs/gone.log")
    left_out = [note for note in seen["notes"] if note not in clean["notes"]]
    assert sorted(note.split(":")[0].split()[-1] for note in left_out) == sorted(
        ["worker-9.log", "README", "pip.log", "weights.bin", "gone.log"]
    )
    assert seen | {"notes": []} == clean | {"notes": []}
    assert "none of the 2 files" in run(tmp_path, "report", "logs/README", "logs/gone.log", status=1).stderr


@pytest.mark.parametrize(
    "label",
    [
        "[pod/train-slice-job-0-{n}-t8bnc/jax-tpu] ",
        "\x1b[36m(Worker pid=7{n}, ip=10.0.0.1{n})\x1b[0m ",
        "2026-09-21 14:13:20 10.0.80.{m} [{n}] ",
        "[worker {n}] ",
    ],
)
def test_a_merged_log_is_split_by_its_labels(tmp_path, label):
    write(tmp_path, {"all.log": interleave({label.format(n=n, m=9 - n): stopped(n) for n in (3, 0, 2, 1)})})
    assert groups(report(tmp_path, "all.log")) == {(2,): "logged no error", (0, 1, 3): "finished"}
    last = json_lines(run(tmp_path, "replay", "all.log", "--format", "json").stdout)[-1]
    assert len(last["hosts"]) == 4


def join_with_headings(folder, logs):
    write(folder, logs)
    (folder / "all.log").write_bytes(subprocess.check_output(["tail", "-n", "+1", *logs], cwd=folder))


@pytest.mark.parametrize("fault", [raised, killed])
def test_logs_under_headings_are_read_as_their_files_are(tmp_path, fault):
    logs = {f"worker-{n}.log": fault(n) for n in (3, 0, 2, 1)} | {"README": "Run it.\n"}
    join_with_headings(tmp_path, logs)
    joined, apart = report(tmp_path, "all.log"), report(tmp_path, *logs)
    assert (joined["failure"]["workers"], len(joined["jobs"])) == ([2], 1)
    assert (joined["failure"]["summary"], groups(joined)) == (apart["failure"]["summary"], groups(apart))
    assert any("Left out README" in note for note in joined["notes"])
    told = (tmp_path / "all.log").read_text().splitlines()[joined["failure"]["log_line"] - 1]
    assert told == logs[f"worker-{apart['failure']['log_worker']}.log"].splitlines()[apart["failure"]["log_line"] - 1]


def test_logs_under_headings_that_follow_one_another_are_attempts(tmp_path):
    join_with_headings(tmp_path, {"1.log": finished(0, 60, first=11, at=500), "2.log": steps(20) + traceback()})
    seen = report(tmp_path, "all.log")
    assert ([job["outcome"] for job in seen["jobs"]], seen["worker_groups"]) == (["failed", "finished"], [])


def test_workers_joined_with_no_headings_do_not_pass_for_attempts(tmp_path):
    write(tmp_path, {"all.log": "".join(map(raised, range(4))), "again.log": raised(2) + raised(2, at=400)})
    assert "tail -n +1" in run(tmp_path, "report", "all.log", status=1).stderr
    assert len(report(tmp_path, "again.log")["jobs"]) == 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: {"insertId": "a1", "textPayload": text, "timestamp": "2026-09-21T14:13:20Z"},
        lambda text: {"jsonPayload": {"message": text}, "severity": "ERROR"},
        lambda text: {"log": text + "\n", "stream": "stderr"},
    ],
    ids=["textPayload", "message", "log"],
)
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")], ids=["tight", "spaced"])
def test_logs_wrapped_in_json_give_the_same_verdict(tmp_path, wrap, separators):
    for n in range(4):
        wrapped = "".join(json.dumps(wrap(text), separators=separators) + "\n" for text in raised(n).splitlines())
        write(tmp_path, {f"plain/w{n}.log": raised(n), f"json/w{n}.log": wrapped})
    failure = report(tmp_path, "json")["failure"]
    assert (failure["error"], failure) == ("ValueError", report(tmp_path, "plain")["failure"])


def test_figures_beside_a_message_in_json_still_count(tmp_path):
    lines = [json.dumps({"message": "trained", "step": step, "loss": 9 - step / 8}) for step in range(1, 21)]
    write(tmp_path, {"a.log": "\n".join(lines) + "\n"})
    assert report(tmp_path, "a.log")["progress"]["step"] == 20


def test_a_log_that_stops_at_a_warning_has_one_verdict_in_every_form(tmp_path):
    write(tmp_path, {"a.log": "UserWarning: TPU backend initialization is taking more than 60.0 seconds.\n"})
    verdict = report(tmp_path, "a.log")["failure"]["summary"]
    for form in ("text", "html"):
        shown = run(tmp_path, "report", "a.log", "--format", form).stdout
        assert verdict in shown and "No findings" not in shown


def test_an_error_that_a_tuner_catches_is_no_verdict_in_any_form(tmp_path):
    write(tmp_path, {"a.log": "RESOURCE_EXHAUSTED: Ran out of memory in memory space vmem while allocating\n"})
    assert report(tmp_path, "a.log")["failure"] is None
    assert "No findings" in run(tmp_path, "report", "a.log").stdout


@pytest.mark.parametrize("last_pace_s", [5, 1])
@pytest.mark.parametrize("rate", ["", " tokens/s={}"])
def test_the_time_left_goes_by_a_slowdown_only_while_that_lasts(tmp_path, last_pace_s, rate):
    paces = [1] * 600 + [5] * 60 + [last_pace_s] * 300
    lines = [
        f"{stamp(sum(paces[:step]))}train.py:7] step {step}/1960 loss=2.5{rate.format(5000 / pace_s)}\n"
        for step, pace_s in enumerate(paces, 1)
    ]
    write(tmp_path, {"a.log": "".join(lines)})
    pace_s = 5 if last_pace_s == 5 else sum(paces) / len(paces)
    assert report(tmp_path, "a.log")["progress"]["eta_s"] == pytest.approx(1000 * pace_s, rel=0.01)


def test_a_log_whose_steps_are_the_launchers_own_stays_whole(tmp_path):
    write(tmp_path, {"all.log": "".join(f"(Worker pid=7, ip=10.0.0.{n}) ready\n" for n in range(4)) + steps(30)})
    seen = report(tmp_path, "all.log")
    assert (seen["worker_groups"], seen["progress"]["step"]) == ([], 30)


def test_recordings_made_together_are_a_pod_and_the_others_follow_on(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(HEADER + samples(100, name="first", duty=80))
    (tmp_path / "b.jsonl").write_bytes(HEADER + samples(50, mono=7000, name="second", duty=20))
    (tmp_path / "later.jsonl").write_bytes(HEADER + samples(100, start=START + 400, name="first", duty=40))
    pod = report(tmp_path, "a.jsonl", "b.jsonl")
    assert [(each["host"], each["duty_mean_pct"]) for each in pod["per_device"]] == [("first", 80), ("second", 20)]
    assert (pod["duration_s"], len(pod["jobs"])) == (100, 1)
    # A reading does not outlast its recording.
    last = json_lines(run(tmp_path, "replay", "a.jsonl", "b.jsonl", "--format", "json").stdout)[-1]
    assert [host["devices"][0]["duty_pct"] for host in last["hosts"]] == [80, None]
    chain = report(tmp_path, "later.jsonl", "a.jsonl")
    assert (chain["duration_s"], chain["covered_s"], chain["duty_mean_pct"], chain["hosts"]) == (500, 200, 60, 1)
    # A copy must not double the bill.
    (tmp_path / "copy.jsonl").write_bytes((tmp_path / "a.jsonl").read_bytes())
    assert report(tmp_path, "a.jsonl", "copy.jsonl")["chip_hours"] == report(tmp_path, "a.jsonl")["chip_hours"]
