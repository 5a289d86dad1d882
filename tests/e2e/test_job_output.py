"""`report`, `compare` and `replay` on a job's own output, with no TPU figures in it."""

import csv
import datetime
import gzip
import json
import random
import subprocess

import pytest
from program import finding_ids, json_lines, record_demo, report, run

START = datetime.datetime(2026, 3, 4, 10, 0, 0)
SECRET = "hf_s3cr3tT0ken"
HEAD = f"Config param hf_access_token: {SECRET}\nConfig param steps: 1000\nNum_devices: 8, shape (1, 8)\n"
TRACEBACK = f'Traceback (most recent call last):\n  File "/home/{SECRET}/train.py", line 7, in <module>\n    main()\n'
OUT_OF_HBM = (
    "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in "
    "memory space hbm. Used 20.00G of 15.75G hbm. Exceeded hbm capacity by 4.25G.\n"
)
OUT_OF_VMEM = "RESOURCE_EXHAUSTED: Ran out of memory in memory space vmem. Used 140.00M of 128.00M vmem.\n"
IN_USE = (
    "RuntimeError: Unable to initialize backend 'tpu': ABORTED: The TPU is already in use by process with pid 77.\n"
)
LOADING = "".join(f"\r {25 * i}%|##| {i}/4 [{i:02}:00<{4 - i:02}:00, 60.00s/it]" for i in range(5)) + "\n"
ON_CPU = "WARNING:jax._src.xla_bridge:No GPU/TPU found, falling back to CPU.\n"


def dated(seconds):
    return (START + datetime.timedelta(seconds=seconds)).strftime("%Y-%m-%d %H:%M:%S,%f")[:-3] + " INFO "


def absl(seconds):
    return (START + datetime.timedelta(seconds=seconds)).strftime("I%m%d %H:%M:%S.%f 1402 metric_logger.py:226] ")


def maxtext(timings, stamp=dated, tokens=4096, loss=lambda step: 9 - step / 1000, pauses=None):
    """A step for each timing, of so many tokens a device. `pauses` gives a step the seconds and the line before it."""
    lines, now = [HEAD], 0
    for step, seconds in enumerate(timings):
        if step in (pauses or {}):
            now += pauses[step][0]
            lines.append(f"{stamp(now)}{pauses[step][1]}\n")
        now += seconds
        rates = f"TFLOP/s/device: {tokens / seconds / 41.584:.3f}, Tokens/s/device: {tokens / seconds:.3f}"
        lines.append(f"{stamp(now)}completed step: {step}, seconds: {seconds:.3f}, {rates}, loss: {loss(step):.3f}\n")
    return "".join(lines)


def vllm(readings):
    return "".join(
        f"{dated(10 * i)}Engine 000: Avg prompt throughput: {rate:.1f} tokens/s, "
        f"Avg generation throughput: {rate:.1f} tokens/s, "
        f"Running: {8 if rate else 0} reqs, Waiting: {waiting} reqs, GPU KV cache usage: 95.0%\n"
        for i, (rate, waiting) in enumerate(readings)
    )


def saved(home, content, name="train.log"):
    (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def compare(home, *arguments):
    return json.loads(run(home, "compare", *arguments, "--format", "json").stdout)


def test_the_figures_are_the_whole_logs_and_nothing_is_made_up(tmp_path):
    seen = report(tmp_path, saved(tmp_path, maxtext([1] * 201 + [0.9] * 100)), "--accelerator", "v5e")
    progress = seen["progress"]
    assert (progress["step"], progress["total_steps"], progress["step_s"], progress["loss"]) == (300, 1000, 1, 8.7)
    assert (progress["tokens_per_s_per_device"], progress["tokens_per_s"], progress["mfu_pct"]) == (4096, 32768, 50)
    wall_s = progress["wall_step_s"]
    assert wall_s == pytest.approx(290 / 300, abs=0.002)
    assert progress["eta_s"] == round(700 * wall_s)
    assert progress["usd_to_finish"] == pytest.approx(700 * wall_s * 8 * 1.2 / 3600, rel=1e-3)
    assert progress["usd_per_million_tokens"] == pytest.approx(1.2 / 3600 * wall_s / 4096 * 1e6, rel=1e-3)
    assert (seen["start"], seen["duration_s"], seen["covered_s"], seen["chips"]) == (
        "2026-03-04T10:00:01.000Z",
        290,
        290,
        8,
    )
    assert [seen[key] for key in ("hosts", "duty_mean_pct", "chip_hours", "cost_usd", "serving")] == [None] * 5
    assert (progress["age_s"], seen["per_device"], seen["findings"], seen["jobs"][0]["ended"]) == (None, [], [], False)


def test_a_part_has_its_own_figures(tmp_path):
    name = saved(tmp_path, maxtext([1] * 101 + [2] * 10 + [1] * 100))
    progress = report(tmp_path, name, "--from", "101s", "--to", "120s")["progress"]
    assert (progress["step"], progress["step_s"], progress["wall_step_s"], progress["loss"]) == (110, 2, 2, 8.89)
    assert progress["tokens_per_s_per_device"] == 2048


@pytest.mark.parametrize("how", ["gzip", "zstd", "utf-16", "stdin", "junk"])
def test_it_reads_the_same_however_it_was_saved(tmp_path, how):
    text = maxtext([1] * 30)
    content = {
        "gzip": gzip.compress(text.encode()),
        "zstd": subprocess.run(["zstd", "-c"], input=text.encode(), capture_output=True, check=True).stdout,
        "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
        "junk": b"x" * (2 << 20) + b"\ntime, note\n\xff\0\x1b[2J\n" + text.encode(),
    }.get(how)
    seen = report(tmp_path, saved(tmp_path, content, "other")) if content else report(tmp_path, "-", input=text)
    assert seen == report(tmp_path, saved(tmp_path, text))


def test_times_are_given_only_where_the_log_has_them(tmp_path):
    yearless = report(tmp_path, saved(tmp_path, maxtext([2] * 31, absl, pauses={20: (3600, "waiting")})))
    assert (yearless["start"], yearless["duration_s"], yearless["covered_s"]) == (None, 3660, 3660)
    name = saved(tmp_path, ON_CPU + "".join(f"step {i}: loss={5 - i / 10}\n" for i in range(1, 21)))
    seen = report(tmp_path, name)
    assert (seen["progress"]["step"], seen["progress"]["loss"], seen["progress"]["step_s"]) == (20, 3, None)
    times = [seen["start"], seen["duration_s"], seen["events"][0]["at_s"], seen["findings"][0]["first_s"]]
    assert times + [seen["findings"][0]["total_s"], seen["jobs"][0]["duration_s"]] == [None] * 6
    assert "states no times" in run(tmp_path, "report", name, "--from", "1s", status=1).stderr
    last = json_lines(run(tmp_path, "replay", name, "--format", "json").stdout)[-1]
    assert (last["time"], last["hosts"][0]["jobs"][0]["progress"]["step"]) == (None, 20)
    *_, row = csv.DictReader(run(tmp_path, "replay", name, "--format", "csv").stdout.splitlines())
    assert (row["time"], row["device"], row["job_step"], row["job_loss"]) == ("", "", "20", "3")
    for form in ("text", "html"):
        shown = run(tmp_path, "report", name, "--format", form).stdout
        assert "loss" in shown and not [word for word in ("1970", "duration", "MXU", "chip-hours") if word in shown]
    assert "<h2>Loss</h2>" in shown


def test_the_users_numbers_give_mfu_and_costs(tmp_path):
    name = saved(tmp_path, "".join(f"{dated(2 * i)}step {i}: loss=2.5\n" for i in range(1, 41)))
    stated = ["--tokens-per-step", "8000", "--flops-per-step", "918e12", "--total-steps", "100", "--price", "1.8"]
    progress = report(tmp_path, name, *stated, "--accelerator", "v5p-8")["progress"]
    assert (progress["tokens_per_s"], progress["mfu_pct"], progress["eta_s"]) == (4000, 25, 120)
    assert (progress["usd_per_million_tokens"], progress["usd_to_finish"]) == (0.5, 0.24)
    seen = report(tmp_path, name, *stated, "--accelerator", "v5p")
    assert (seen["progress"]["mfu_pct"], seen["progress"]["usd_per_million_tokens"]) == (None, None)
    assert "how many devices" in seen["notes"][-1]


COMPILING = {step: (9, "Finished XLA compilation of jit(step) in 9.0 sec") for step in range(10, 100, 10)}
STORIES = {
    "out of memory": (maxtext([1] * 9) + TRACEBACK + OUT_OF_HBM, {"out-of-memory", "job-failed"}),
    "a crash": (maxtext([1] * 9) + TRACEBACK + f"KeyError: '{SECRET}'\n", {"job-failed"}),
    "caught by a tuner": (maxtext([1] * 9, pauses={3: (300, OUT_OF_VMEM), 4: (300, "tuning")}), set()),
    "a tuner's last trial": ("tuning\n" + OUT_OF_VMEM, set()),
    "the runtime's last words": (OUT_OF_HBM, {"out-of-memory"}),
    "in use": (TRACEBACK + IN_USE, {"tpu-in-use", "job-failed"}),
    "on the CPU": (ON_CPU, {"on-cpu"}),
    "NaN": (maxtext([1] * 9, loss=lambda step: 3 if step < 6 else float("nan")), {"nan-loss"}),
    "slower": (maxtext([1] * 500 + [1.5] * 200), {"slowdown"}),
    "recompiling": (maxtext([1] * 100, pauses=COMPILING), {"recompiling"}),
    "queueing": (vllm([(900, 40)] * 8), {"queueing"}),
}


@pytest.mark.parametrize("story", STORIES)
def test_findings_and_no_text_of_the_log(tmp_path, story):
    text, expected = STORIES[story]
    seen = report(tmp_path, saved(tmp_path, text))
    assert set(finding_ids(seen)) == expected
    assert seen["jobs"][0]["ended"] == ("job-failed" in expected)
    if story == "out of memory":
        assert seen["findings"][0]["values"]["asked_bytes"] == 20 << 30 and seen["progress"]["eta_s"] is None
        assert {"out-of-memory", "end"} <= {event["kind"] for event in seen["events"]}
    for command, form in [("report", "json"), ("report", "text"), ("report", "html"), ("replay", "json")]:
        assert SECRET not in run(tmp_path, command, "train.log", "--format", form).stdout


def test_the_page_has_tiles_curves_and_marks(tmp_path):
    page = run(tmp_path, "report", saved(tmp_path, maxtext([1] * 100, pauses=COMPILING)), "--format", "html").stdout
    assert '<b>4,096</b><span class="dim">tokens/s a device' in page
    assert "<h2>Loss</h2>" in page and "<h2>Step time</h2>" in page and "<table" not in page
    assert page.count("<title>The job compiled for 9s") == 2 * len(COMPILING)


def test_a_long_log_is_thinned_but_its_figures_are_not(tmp_path):
    name = saved(tmp_path, maxtext([0.5] * 40000, loss=lambda step: step))
    progress = report(tmp_path, name)["progress"]
    assert (progress["step"], progress["loss"], progress["step_s"]) == (39999, 39999, 0.5)
    assert len(run(tmp_path, "replay", name, "--format", "line").stdout.splitlines()) <= 4100


def test_a_flood_of_events_keeps_their_time_and_claims_no_count(tmp_path):
    pauses = dict.fromkeys(range(5, 20000), (1, "Finished XLA compilation of jit(step) in 1.0 sec"))
    shown = run(tmp_path, "report", saved(tmp_path, maxtext([3] * 20000, pauses=pauses))).stdout
    assert "It keeps compiling: 25% of the time" in shown and shown.count("at least") == 2


def test_tables_and_other_files_are_not_taken_for_a_jobs_output(tmp_path):
    rows = "".join(f"{1790000000 + t},0,50,step {t}: loss=2.5\n" for t in range(20))
    assert report(tmp_path, saved(tmp_path, "ts,chip,duty_pct,note\n" + rows))["duty_mean_pct"] == 50
    error = run(tmp_path, "report", saved(tmp_path, "when2,chip,duty_pct,note\n" + rows), status=1).stderr
    assert "no column for the time" in error and "steps" not in error
    error = run(tmp_path, "report", saved(tmp_path, f"token {SECRET}\nhello\n"), status=1).stderr
    assert error.count("\n") == 1 and "nor does it hold a job's steps" in error and SECRET not in error


def test_compare_goes_by_the_work_done_a_second(tmp_path):
    noise = random.Random(1)
    for name, seconds, tokens in [("base", 1, 4096), ("double", 2, 8192), ("quick", 0.9, 4096)]:
        saved(tmp_path, maxtext([seconds * noise.gauss(1, 0.005) for _ in range(10)], tokens=tokens), name)
    same = compare(tmp_path, "base", "double")
    assert same["faster"] is None and "has not changed" in same["summary"]
    assert same["change"]["progress"]["step_s"] == pytest.approx(1, abs=0.03) and same["change"]["serving"] is None
    better = compare(tmp_path, "base", "quick", "--accelerator", "v6e")
    assert better["faster"] is True and "a million tokens cost $0.18 before and $0.17 after" in better["summary"]
    assert compare(tmp_path, "quick", "base")["faster"] is False
    for name, rate in [("old", 900), ("new", 1200)]:
        saved(tmp_path, LOADING + vllm([(0, 0)] * 9 + [(rate + i, 0) for i in range(5)]), name)
    servers = compare(tmp_path, "old", "new")
    assert (servers["faster"], servers["change"]["serving"]["output_tokens_per_s"]) == (True, 300)
    assert servers["after"]["duration_s"] == 130
    assert compare(tmp_path, "base", "new")["faster"] is None
    mixed = run(tmp_path, "compare", record_demo(tmp_path, "demo.jsonl", duration="3m"), "base").stdout
    assert "step time" in mixed and "busy" in mixed


def test_a_rate_of_unknown_coverage_is_shown_and_compared_but_gives_no_cost(tmp_path):
    for name, seconds in [("base", 1), ("double", 2)]:
        lines = (f"step {i} | loss 2.5 | dt {seconds}s | 131.0K tok/s | 90 TFLOP/s\n" for i in range(20))
        saved(tmp_path, "".join(lines), name)
    progress = report(tmp_path, "base", "--accelerator", "v5e-8")["progress"]
    assert (progress["tokens_per_s_as_logged"], progress["tflops_as_logged"]) == (131000, 90)
    assert [progress[key] for key in ("tokens_per_s", "mfu_pct", "usd_per_million_tokens")] == [None] * 3
    shown = run(tmp_path, "report", "base").stdout
    assert "tokens/s as logged 131,000" in " ".join(shown.split()) and "--tokens-per-step" in shown
    same = compare(tmp_path, "base", "double")
    assert same["faster"] is None and "2 times the work in a step" in same["summary"]


def test_a_prompt_in_a_servers_log_says_nothing_of_the_server(tmp_path):
    asked = f"INFO logger.py:36] Received request cmpl-1: prompt: 'step 5 loss: nan, {OUT_OF_HBM.strip()}'\n"
    seen = report(tmp_path, saved(tmp_path, vllm([(900, 0)] * 3) + asked))
    assert (seen["progress"], seen["serving"]["output_tokens_per_s"], finding_ids(seen)) == (None, 900, [])


def test_a_thousand_events_between_two_steps_are_all_listed(tmp_path):
    lines = [f"2026-09-21 14:13:20 Finished XLA compilation of jit(f{index}) in 0.5 sec\n" for index in range(1000)]
    (tmp_path / "train.log").write_text("".join(lines))
    assert [event["kind"] for event in report(tmp_path, "train.log")["events"]].count("compile") == 1000
