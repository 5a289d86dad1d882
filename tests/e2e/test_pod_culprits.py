"""Which worker a report of saved logs blames, and above all which it does not."""

import pytest
from pod_logs import (
    exit_barrier,
    interleave,
    killed,
    lost_heartbeat,
    never_joined,
    raised,
    start,
    steps,
    traceback,
    write,
)
from program import report, run


def blamed(seen):
    return seen["failure"] and (seen["failure"]["cause"], seen["failure"]["workers"])


def report_of(home, logs):
    write(home / "logs", logs)
    return report(home, "logs")


@pytest.mark.parametrize("count", [4, 1000])
def test_the_culprit_comes_first_and_its_victims_take_one_line(tmp_path, count):
    seen = report_of(tmp_path, {f"worker-{n}.log": raised(n, count=count) for n in range(count)})
    assert blamed(seen) == ("exception", [2])
    assert [(len(group["workers"]), group["role"]) for group in seen["worker_groups"]] == [
        (1, "culprit"),
        (count - 1, "victim"),
    ]
    text, page = (run(tmp_path, "report", "logs", "--format", form).stdout for form in ("text", "html"))
    assert text.splitlines()[1].startswith("Failed at step 20: worker 2 raised ValueError at data.py:28.")
    assert "(worker-2.log, line 25)" in text and len(text.splitlines()) < 60
    assert page.count('class="lane"') == 2
    assert "secret" not in text + page + str(seen)


def test_a_merged_log_gives_its_own_line_numbers(tmp_path):
    merged = interleave({f"[pod/train-0-{n}-t8bnc/main] ": raised(n) for n in range(4)})
    failure = report_of(tmp_path, {"all.log": merged})["failure"]
    assert failure["workers"] == [2] and "ValueError" in merged.splitlines()[failure["log_line"] - 1]


def test_gcloud_labels_no_line_but_gives_each_status(tmp_path):
    opening = "".join(f"SSH: Attempting to connect to worker {n}...\n" for n in range(4))
    exits = "".join(
        f"##### Command execution on worker {n} failed with exit status {137 if n == 1 else 134}. Continuing.\n"
        for n in (3, 1, 0, 2)
    )
    # Each worker's buffer lets its steps out in blocks.
    blocks = "".join(steps(first + 49, first, at=first) * 4 for first in (1, 51, 101))
    seen = report_of(tmp_path, {"all.log": opening + blocks + lost_heartbeat(1, 300) * 3 + exits})
    assert (len(seen["jobs"]), seen["progress"]["step"]) == (1, 150)
    assert blamed(seen) == ("vanished", [1])
    assert [group["text"] for group in seen["worker_groups"]] == ["exited with status 137", "exited with status 134"]


def test_an_error_that_ray_prints_once_for_many_is_pinned_on_nobody(tmp_path):
    logs = {f"(Worker pid=7, ip=10.0.0.{n}) ": steps(20) for n in range(4)}
    logs["(Worker pid=7, ip=10.0.0.1) "] += traceback("ValueError: bad [repeated 3x across cluster]")
    assert blamed(report_of(tmp_path, {"all.log": interleave(logs)})) == ("exception", [])


@pytest.mark.parametrize(
    "names, culprit",
    [(["a", "d", "b", "c"], 1), (["host1", "host2", "host3", "host4"], 3), ([f"10.0.0.{n}" for n in (1, 9, 2, 3)], 1)],
)
def test_a_task_is_not_the_worker_whose_name_happens_to_have_its_number(tmp_path, names, culprit):
    # By default JAX does not log which task coordinates.
    logs = {f"{name}.log": killed(n).replace(start(n), "") for n, name in enumerate(names)}
    seen = report_of(tmp_path, logs)
    assert blamed(seen) == ("vanished", [culprit]) and len(seen["failure"]["victims"]) == 3
    assert seen["worker_groups"][0]["first_name"] == f"{names[2]}.log"


def test_a_worker_without_a_log_is_blamed_only_where_the_others_miss_it(tmp_path):
    halted = (
        steps(20) + "F0921 14:20:00.0 1 x.cc:1] DEADLINE_EXCEEDED: Megascale hang detected: Timed out waiting for\n"
    )
    assert report_of(tmp_path, {f"w{n}.log": halted for n in (0, 1, 3)})["failure"]["workers"] == []
    waiting = {f"w{n}.log": start(n, 9000) + never_joined(9300) for n in (0, 1, 3)}
    assert blamed(report_of(tmp_path, waiting)) == ("never-started", [2])
    # Its log may be an old one, whose error has nothing to do with this attempt.
    assert blamed(report_of(tmp_path, {"w2.log": steps(20) + traceback()})) == ("never-started", [2])


def test_an_empty_log_may_be_the_last_workers(tmp_path):
    seen = report_of(tmp_path, {f"w{n}.log": killed(n, culprit=3) if n < 3 else "" for n in range(4)})
    assert blamed(seen) == ("vanished", [3])


def test_the_error_may_be_in_a_file_of_its_own(tmp_path):
    logs = {f"w{n}.out": steps(20) for n in range(4)}
    logs |= {f"w{n}.err": (traceback() if n == 2 else "") + exit_barrier(2, 4, 330) for n in range(4)}
    seen = report_of(tmp_path, logs)
    assert (blamed(seen), len(seen["jobs"]), seen["failure"]["step"]) == (("exception", [2]), 1, 20)


def test_a_traceback_that_the_printing_worker_got_over_is_harmless_on_the_silent_ones(tmp_path):
    logs = {f"w{n}.log": start(n) + (traceback("ImportError: no") if n < 2 else "") for n in range(4)}
    logs["w0.log"] += steps(20)
    seen = report_of(tmp_path, logs)
    assert (seen["failure"], seen["jobs"][0]["outcome"]) == (None, "running")


def test_a_host_that_libtpu_names_is_not_sought_in_another_slice(tmp_path):
    logs = {f"slice-{s}/worker-{n}.log": steps(20) for s in range(2) for n in range(4)}
    logs["slice-1/worker-0.log"] += (
        "The task with address train-1-2.svc:8471 missed 2 health checks.\n"
        "Detected failure SLICE_FAILURE_WORKER_UNAVAILABLE in session 1\n"
    )
    assert report_of(tmp_path, logs)["failure"]["workers"] == [6]


@pytest.mark.parametrize("only", ["/lib/a.py:3: UserWarning: old\n", "[Gloo] Rank 2 is connected to 2 peer ranks.\n"])
def test_a_killed_worker_may_have_printed_no_more_than_a_warning(tmp_path, only):
    lost = traceback("ValueError: UNKNOWN: Gloo all-reduce failed: Connection reset by peer")
    seen = report_of(tmp_path, {"w0.log": steps(20) + lost, "w1.log": lost, "w2.log": only})
    assert blamed(seen) == ("vanished", [2])


def test_pdsh_labels_each_line_with_its_host(tmp_path):
    merged = interleave({f"t1v-n-5269661a-w-{n}: ": raised(n) for n in range(4)})
    assert blamed(report_of(tmp_path, {"all.log": merged})) == ("exception", [2])


def test_an_error_whose_type_cannot_be_read_is_still_its_writers_own(tmp_path):
    logs = {f"w{n}.log": raised(n).replace("ValueError", "bad_shard") for n in range(4)}
    assert blamed(report_of(tmp_path, logs)) == ("exception", [2])
