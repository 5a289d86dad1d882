"""Runs across restarts: from one appended log, from a log an attempt, from recordings, and by name."""

import json
from datetime import datetime, timezone

import pytest
from program import record_demo, report, run

START = 1_798_000_000
TIMES = ("productive_s", "redone_s", "down_s", "starting_s", "paused_s", "unknown_s")


def attempt_logs(spans, total):
    """Each attempt starts in 30 s, takes 2 s a step, saves for 5 s every 20 steps, and is followed by 120 s down."""
    now, logs = START, []

    def say(words):
        stamp = datetime.fromtimestamp(now, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        logs[-1] += f"{stamp} {words}\n"

    for restored, last in spans:
        logs.append("")
        if restored:
            say(f"Restoring checkpoint from /ckpt/{restored}.")
        now += 30
        for step in range(restored + 1, last + 1):
            now += 2
            say(f"step {step}/{total}: loss={1 + 300 / (99 + step):.4f}")
            if step % 20 == 0 and step < total:
                say(f"Saving checkpoint at step {step}")
            if step % 20 == 0 and step < last:
                now += 5
                say(f"[async] Finished blocking save in 5.0 seconds. Continuing save @ /ckpt/{step}.")
                say(f"Finished saving checkpoint (finalized tmp dir) to `/ckpt/{step}`.")
        now += 120
    return logs


def steps_of(seen):
    return [(each["first_step"], each["last_step"], each["checkpoint_step"]) for each in seen["attempts"]]


@pytest.mark.parametrize("appended", [True, False])
def test_a_log_that_was_killed_twice_and_once_in_a_save_is_one_run(tmp_path, appended):
    logs = attempt_logs([(0, 50), (40, 120), (100, 200)], 200)
    files = {"all.log": "".join(logs)} if appended else {f"try{n}.log": text for n, text in enumerate(logs)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    seen = report(tmp_path, *files, "--accelerator", "v5e-8")
    assert steps_of(seen) == [(1, 50, 40), (41, 120, 100), (101, 200, 180)]
    assert [each["outcome"] for each in seen["attempts"]] == ["failed", "failed", "finished"]
    goodput = seen["goodput"]
    # The log begins as its first step ends, so that step is not in it.
    assert [goodput[key] for key in TIMES] == pytest.approx([398, 60, 240, 60, 45, 0], abs=0.01)
    assert (goodput["steps_redone"], goodput["pct"]) == (30, round(100 * 398 / 803, 2))
    # Nothing shows that there was a TPU between the attempts.
    assert goodput["lost_cost_usd"] == pytest.approx((60 + 60) * 8 * 1.2 / 3600, abs=1e-4)
    assert seen["answers"]["outcome"] == (
        "Finished in 3 attempts over 13m 23s, with 50% goodput. "
        "Two restarts cost 4m down and 30 steps done twice: about $0.32."
    )
    assert seen["progress"]["step"] == 200


def test_a_save_that_was_cut_short_is_not_said_to_have_been_saved(tmp_path):
    (tmp_path / "all.log").write_text(attempt_logs([(0, 20)], 200)[0])
    text = run(tmp_path, "report", "all.log").stdout
    assert "began a checkpoint at step 20" in text and "saved a checkpoint" not in text


@pytest.mark.parametrize("form", ["text", "html"])
def test_a_log_that_stops_does_not_show_that_its_last_attempt_still_runs(tmp_path, form):
    (tmp_path / "all.log").write_text("".join(attempt_logs([(0, 50), (40, 70)], 200)))
    assert "Still running" not in run(tmp_path, "report", "all.log", "-f", form).stdout


def test_a_restart_that_only_repeats_the_last_step_is_an_attempt(tmp_path):
    (tmp_path / "all.log").write_text("".join(attempt_logs([(0, 41), (40, 200)], 200)))
    seen = report(tmp_path, "all.log")
    assert (len(seen["attempts"]), seen["goodput"]["steps_redone"]) == (2, 1)


@pytest.mark.parametrize("stride", [1, 5])
def test_a_log_that_says_nothing_of_saves_or_restores_is_one_run(tmp_path, stride):
    lines = "".join(attempt_logs([(0, 250), (200, 450), (400, 600)], 600)).splitlines(keepends=True)
    step_lines = [line for line in lines if "loss=" in line]
    (tmp_path / "all.log").write_text("".join(step_lines[stride - 1 :: stride]))
    seen = report(tmp_path, "all.log")
    assert steps_of(seen) == [(stride, 250, None), (200 + stride, 450, None), (400 + stride, 600, None)]
    assert seen["goodput"]["steps_redone"] == 100


def test_a_log_of_two_experiments_is_two_runs(tmp_path):
    (tmp_path / "all.log").write_text("".join(attempt_logs([(0, 50), (0, 200)], 200)))
    seen = report(tmp_path, "all.log")
    assert steps_of(seen) == [(1, 200, 180)] and seen["goodput"]["steps_redone"] == 0
    assert seen["answers"]["outcome"].endswith("1 other job ran and failed.")


def test_a_bar_of_loading_is_no_job_before_the_training(tmp_path):
    bars = "".join(f"\r{100 * n // 40:3}% {n}/40 [00:{n:02}<00:{40 - n:02},  1.00it/s]" for n in range(41))
    (tmp_path / "all.log").write_text(f"100% 2/2 [00:00<00:00, 266.64it/s]\n{bars}\n")
    assert len(report(tmp_path, "all.log")["jobs"]) == 1


def test_a_log_without_stamps_has_its_redone_steps_and_no_goodput(tmp_path):
    lines = "".join(attempt_logs([(0, 50), (40, 200)], 200)).splitlines()
    (tmp_path / "all.log").write_text("".join(line.split(" ", 1)[1] + "\n" for line in lines))
    goodput = report(tmp_path, "all.log")["goodput"]
    assert (goodput["steps_redone"], goodput["pct"], goodput["down_s"]) == (10, None, None)


def test_a_crash_loop_in_a_log_fails_the_report(tmp_path):
    (tmp_path / "all.log").write_text("".join(attempt_logs([(0, 50), *[(40, 55)] * 3], 200)))
    text = run(tmp_path, "report", "all.log", "--fail-on", "crash-loop", status=3).stdout
    assert "3 attempts in a row failed without a checkpoint past step 40" in text


def test_a_recording_of_a_preempted_run_gives_its_attempts_in_every_format(tmp_path):
    record_demo(tmp_path, "run.jsonl", "resumed", "25m")
    seen = report(tmp_path, "run.jsonl")
    attempts, goodput = seen["attempts"], seen["goodput"]
    assert [each["failure"] and each["failure"]["cause"] for each in attempts] == ["preempted", "preempted", None]
    assert goodput["steps_redone"] == sum(each["last_step"] - each["checkpoint_step"] for each in attempts[:-1])
    assert sum(goodput[key] for key in TIMES) == pytest.approx(seen["duration_s"], abs=0.01)
    assert sum(goodput["cost_usd"].values()) == pytest.approx(seen["cost_usd"], rel=0.001)
    assert "Two preemptions cost" in seen["answers"]["outcome"] and "is at risk" in seen["answers"]["cost"]
    assert "Where the run's time went" in run(tmp_path, "report", "run.jsonl").stdout
    page = run(tmp_path, "report", "run.jsonl", "-f", "html").stdout
    assert page.count("<title>Attempt ") == 3 and page.count('fill="var(--unused)"') == 2


def test_a_name_joins_recordings_of_jobs_that_would_not_join(tmp_path, machine):
    name = "<big> run"
    host = machine(chips=1, job=False)
    for number in (1, 2):
        host.set(job=True, command=["python3", f"stage{number}.py"])
        run(tmp_path, "record", f"{number}.jsonl", *host.arguments(), "--name", name, "-i", "200ms", "-n", "3")
        host.set(job=False)
    assert json.dumps(name) in (tmp_path / "1.jsonl").read_text()
    assert len(report(tmp_path, "1.jsonl", "2.jsonl")["attempts"]) == 2
    assert "Attempts of &#60;big&#62; run" in run(tmp_path, "report", "1.jsonl", "2.jsonl", "-f", "html").stdout
    assert "at most 63 bytes" in run(tmp_path, "record", "x.jsonl", "--name", "n" * 64, status=2).stderr


@pytest.mark.parametrize("second_name, rows", [("big", [("big", 2)]), ("small", [("big", 1), ("small", 1)])])
def test_a_job_can_be_named_in_its_own_environment(tmp_path, machine, second_name, rows):
    host = machine(chips=1, job=False)
    for number, name in enumerate(["big", second_name]):
        host.set(job=True, command=["python3", f"stage{number}.py"], job_env={"TPUTOP_RUN_NAME": name})
        run(tmp_path, "record", f"{number}.jsonl", *host.arguments(), "-i", "200ms", "-n", "3")
        host.set(job=False)
    table = json.loads(run(tmp_path, "runs", "0.jsonl", "1.jsonl", "--format", "json").stdout)
    assert [(row["name"], len(row["attempts"])) for row in table["runs"]] == rows
