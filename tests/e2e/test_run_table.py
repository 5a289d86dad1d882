"""`tputop runs` and `--run`: a row for each experiment, from logs, recordings and the history."""

import csv
import io
import json
import re
import shutil

import pytest
from histories import History
from program import json_lines, record_demo, report, run
from recordings import HEADER, line, packed
from test_runs import attempt_logs

START = 1_798_000_000


def table(home, *arguments, **options):
    return json.loads(run(home, "runs", *arguments, "-f", "json", **options).stdout)["runs"]


def experiment_log(floor, steps=60):
    return "".join(f"step {step}/{steps}: loss={floor + 2 / step:.4f}\n" for step in range(1, steps + 1))


def job(number, settings, step, loss, logged):
    figures = {"step": step, "total_steps": 40, "loss": loss, "step_s": 1, "first_step": 1, "logged": logged}
    return {"id": number, "pid": 100 + number, "name": "python3", "script": "train.py", "settings": settings} | figures


def sweep(trials, side_by_side=False):
    """A recording in which each trial, a pair of settings and a final loss, has a chip for 40 s."""
    starts = [2 + (0 if side_by_side else 50 * number) for number in range(len(trials))]
    lines = []
    for second in range(starts[-1] + 50):
        jobs, devices, duties = [], [{"chip": chip} for chip in range(4)], [0] * 4
        for number, (start, (settings, floor)) in enumerate(zip(starts, trials), 1):
            if start < second <= start + 40:
                jobs.append(job(number, settings, second - start, floor + 2 / (second - start), START + second))
                devices[number % 4]["job"], duties[number % 4] = number, 90 - number
        host = {"name": "h", "accelerator": "v6e", "devices": devices, "duty_pct": duties, "read": "duty_pct"}
        host |= {"jobs": jobs, "jobs_listed": True}
        lines.append(line(time=START + second, mono=second, full=True, interval_ms=1000, hosts=[host]))
    return HEADER + b"".join(lines)


def test_the_best_of_twenty_experiments_can_be_picked(tmp_path):
    trials = [(f"lr={n / 1000} batch=64 remat={str(n % 2 == 0).lower()}", 1 + abs(n - 13) / 10) for n in range(1, 21)]
    (tmp_path / "sweep.jsonl").write_bytes(sweep(trials))
    rows = table(tmp_path, "sweep.jsonl", "--sort", "best")
    assert (len(rows), {row["name"] for row in rows}, {row["outcome"] for row in rows}) == (
        20,
        {"train.py"},
        {"finished"},
    )
    best = rows[0]
    assert (best["number"], best["settings"], best["best_loss"]) == (13, {"lr": 0.013, "remat": False}, 1.05)
    assert best["all_settings"]["batch"] == 64 and best["progress"]["step"] == 40 and len(best["attempts"]) == 1
    assert best["cost_usd"] == pytest.approx(best["duration_s"] * 2.7 / 3600, abs=1e-5)
    first = run(tmp_path, "runs", "sweep.jsonl", "--sort", "best").stdout.splitlines()[1]
    assert first.split()[:4] == ["13", "train.py", "lr=0.013", "remat=false"] and "█" in first and "▁▁▁" in first
    assert run(tmp_path, "runs", "sweep.jsonl", "--ascii").stdout.isascii()
    cells = list(csv.DictReader(io.StringIO(run(tmp_path, "runs", "sweep.jsonl", "-f", "csv", "--sort", "lr").stdout)))
    assert (cells[12]["settings"], cells[12]["best_loss"]) == ("lr=0.013 remat=false", "1.05")
    assert "is none of number" in run(tmp_path, "runs", "sweep.jsonl", "--sort", "luck", status=2).stderr


def brief_command(final_loss):
    """A recording of a wrapped command of 4 s, whose last lines are read only as it ends."""
    lines = []
    for second in range(1, 5):
        wrapped = job(1, "", 10 * second, final_loss + 4 - second, START + second) | {"step_s": 0.1, "wrapped": True}
        host = {"name": "h", "accelerator": "v6e", "devices": [{"job": 1}], "jobs": [wrapped], "jobs_listed": True}
        ending = {"command_s": 4, "command_status": 0} if second == 4 else {}
        lines.append(line(time=START + second, mono=second, full=True, interval_ms=1000, hosts=[host], **ending))
    return HEADER + b"".join(lines)


def test_steps_that_are_read_as_a_command_ends_count(tmp_path):
    (tmp_path / "brief.jsonl").write_bytes(brief_command(1))
    (row,) = table(tmp_path, "brief.jsonl")
    assert (row["attempts"][0]["last_step"], row["goodput"]["pct"]) == (40, 100)


def test_the_curve_of_a_brief_run_reaches_its_last_loss(tmp_path):
    (tmp_path / "brief.jsonl").write_bytes(b"".join(sweep([("lr=1", 1)]).splitlines(True)[:10]))
    (curve,) = re.findall("[▁-█]+", run(tmp_path, "runs", "brief.jsonl").stdout)
    assert (curve[0], curve[-1]) == ("█", "▁")


def test_a_part_that_begins_between_two_samples_never_goes_back_in_time(tmp_path):
    (tmp_path / "sweep.jsonl").write_bytes(sweep([("lr=1", 1), ("lr=2", 1)]))
    # The first job's last sample is the one before this time, so going back there would start that job again.
    seen = report(tmp_path, "sweep.jsonl", "--from", "2026-12-23T04:27:22.5Z")
    assert [each["episodes"] for each in seen["findings"] if each["id"] == "job-ended"] == [2]


def test_a_cost_on_spot_is_a_bound_that_holds_and_is_explained(tmp_path):
    (tmp_path / "spot.jsonl").write_bytes(sweep([("lr=1", 1)]).replace(b'"v6e"', b'"v5e","spot":true'))
    assert table(tmp_path, "spot.jsonl")[0]["cost_usd"] == pytest.approx(0.013, abs=0.001)
    text = run(tmp_path, "runs", "spot.jsonl").stdout
    assert "<$0.02" in text and "Spot" in text


def test_the_verdict_on_brief_runs_tells_of_their_last_losses(tmp_path):
    (tmp_path / "1.jsonl").write_bytes(brief_command(1))
    (tmp_path / "2.jsonl").write_bytes(brief_command(2))
    assert "the loss ended at 2 against 1" in " ".join(run(tmp_path, "compare", "1.jsonl", "2.jsonl").stdout.split())
    assert "the loss" not in " ".join(run(tmp_path, "compare", "1.jsonl", "1.jsonl").stdout.split())


@pytest.mark.parametrize("side_by_side", [False, True])
def test_a_chosen_run_is_reported_without_its_neighbours(tmp_path, side_by_side):
    (tmp_path / "sweep.jsonl").write_bytes(sweep([("lr=1", 3), ("lr=2", 1), ("lr=3", 2)], side_by_side))
    seen = report(tmp_path, "sweep.jsonl", "--run", 2)
    assert [(each["pid"], each["outcome"]) for each in seen["jobs"]] == [(102, "finished")]
    assert (seen["chips"], seen["duty_mean_pct"]) == (1, pytest.approx(88, abs=3))
    verdict = " ".join(run(tmp_path, "compare", "sweep.jsonl", "--run", 1, "--run", 2).stdout.split())
    assert "the loss is lower, about 1.0" in verdict
    replayed = json_lines(run(tmp_path, "replay", "sweep.jsonl", "--run", 2, "-f", "json").stdout)
    jobs = [each for moment in replayed for each in moment["hosts"][0]["jobs"] if each["pid"] == 102]
    assert [each["progress"]["step"] for each in jobs] == list(range(1, 41)) and len(replayed) <= 42


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["report", "--run", "train.py"], 1, "runs 1 and 2 are both called train.py"),
        (["report", "--run", "3"], 1, "any of the 2 runs"),
        (["compare", "--run", "1"], 2, "compare takes --run twice"),
        (["report", "--run", "1", "--from", "10s"], 2, "--run chooses the times itself"),
    ],
)
def test_a_run_that_cannot_be_chosen_gets_one_clear_error(tmp_path, arguments, status, words):
    (tmp_path / "sweep.jsonl").write_bytes(sweep([("lr=1", 3), ("lr=2", 1)]))
    assert words in run(tmp_path, *arguments, "sweep.jsonl", status=status).stderr


def test_files_are_experiments_unless_they_are_workers_or_attempts(tmp_path):
    files = {"rank8.log": experiment_log(2), "rank16.log": experiment_log(1), "<b>.log": experiment_log(3)}
    files |= {f"pod/worker-{n}.log": experiment_log(4) for n in range(4)} | {"notes.txt": "to do\n"}
    files |= {f"long{n}.log": text for n, text in enumerate(attempt_logs([(0, 50), (40, 120)], 120))}
    for name, text in files.items():
        (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "all" / name).write_text(text)
    rows = table(tmp_path, "all", "--sort", "loss")
    assert [(row["name"], len(row["attempts"])) for row in rows] == [
        ("rank16.log", 1),
        ("rank8.log", 1),
        ("long0.log +1", 2),
        ("<b>.log", 1),
        ("pod/worker-0.log +3", 1),
    ]
    assert "Left out: all/notes.txt" in run(tmp_path, "runs", "all").stdout
    assert "<b>" not in run(tmp_path, "runs", "all", "-f", "html").stdout
    assert report(tmp_path, "all", "--run", "long0.log +1")["goodput"]["steps_redone"] == 10
    assert (
        "loss"
        not in json.loads(run(tmp_path, "compare", "all/rank8.log", "all/rank8.log", "-f", "json").stdout)["summary"]
    )


def test_a_simulated_run_is_labelled_and_its_report_agrees_with_its_row(tmp_path):
    record_demo(tmp_path, "a.jsonl", "resumed", "40m")
    [row] = table(tmp_path, "a.jsonl")
    seen = report(tmp_path, "a.jsonl", "--run", 1)
    assert row["simulated"] and (row["attempts"], row["goodput"]) == (seen["attempts"], seen["goodput"])
    assert all("SIMULATED" in run(tmp_path, "runs", "a.jsonl", "-f", form).stdout for form in ("text", "html"))


def plant_history(home, recording, seconds):
    """Makes the history's only volume the first `seconds` of a recording."""
    history = History(home)
    if not history.volumes():
        history("run", "--demo", "-n", 1)
    [volume] = history.volumes()
    mark = {"file": volume.name, "host": history.folder().name, "first_mono_ms": 0, "first_time_ms": 1000 * START}
    mark |= {"previous_ms": 0, "simulated": False}
    samples = b"".join(recording.splitlines(True)[1 : seconds + 1])
    volume.write_bytes(packed(HEADER + line(history=mark)) + packed(samples))


def test_the_historys_cache_never_changes_the_table(tmp_path):
    recording = sweep([(f"lr={n}", n) for n in range(1, 21)])
    # The first trial and the last are one run by their name.
    for pid in (101, 120):
        recording = recording.replace(b'"pid":%d,' % pid, b'"pid":%d,"run_name":"long",' % pid)
    fresh = {"XDG_CACHE_HOME": str(tmp_path / "fresh")}
    for seconds in (300, 300, 480, 733, 900, 1001):
        plant_history(tmp_path, recording, seconds)
        shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
        expected = table(tmp_path, env=fresh)
        assert table(tmp_path) == expected
    assert [len(row["attempts"]) for row in expected] == [2] + [1] * 18
    [cache] = (tmp_path / ".cache/tputop").iterdir()
    whole = cache.read_bytes()
    for damaged in (b"", whole[:-9], whole.replace(b"train.py", b"wrong.py")):
        cache.write_bytes(damaged)
        assert table(tmp_path) == expected
    assert table(tmp_path, "--price", "27")[0]["cost_usd"] == pytest.approx(10 * expected[0]["cost_usd"], rel=1e-3)
    assert [each["pid"] for each in report(tmp_path, "--run", "long")["jobs"]] == [101, 120]


def test_the_best_loss_is_found_between_two_samples(tmp_path):
    losses = [3] * 5000 + [1.25] + [1e20] * 5000
    (tmp_path / "a.log").write_text("".join(f"step {n}: loss={loss:.2f}\n" for n, loss in enumerate(losses, 1)))
    assert table(tmp_path, "a.log")[0]["best_loss"] == 1.25
