"""The report's answers, its clock times, and its ways of being asked."""
import json
import re

import pytest
from program import report, run
from recordings import HEADER, line

NIGHT = 1798149600  # 2026-12-24 22:00 UTC
TOKYO = {"TZ": "JST-9"}


def write_night(path, hosts=1):
    """An hour at 95%, a stop of half an hour, and an hour at 60%, on v5e."""
    rows = ["ts,host,device,duty_pct,hbm_used_bytes,hbm_total_bytes"]
    for second in range(0, 9001, 10):
        duty = 0 if 3600 <= second < 5400 else (95 if second < 3600 else 60) + (-1) ** (second // 10)
        for host in range(hosts):
            own = duty / 2 if host == 7 else duty
            rows += [f"{NIGHT + second},w{host},{device},{own},1000000,16909336064" for device in range(2)]
    path.write_text("\n".join(rows) + "\n")


@pytest.fixture
def night(tmp_path):
    write_night(tmp_path / "night.csv")
    return "night.csv"


def test_five_lines_answer_in_the_reader_s_zone(tmp_path, night):
    title, outcome, trouble, cost, cure = run(tmp_path, "report", night, env=TOKYO).stdout.splitlines()[:5]
    assert title == "night.csv: v5e x2, 2026-12-25 07:00 JST to 09:30"
    assert outcome.startswith("Still running at 09:30")
    assert trouble.startswith("Went wrong from 08:00") and "Work stops for 30m" in trouble
    assert cost == "That lost 1.00 chip-hours, about $1.20. In all: 5.00 chip-hours, about $6.00, 62% of it busy."
    assert cure.startswith("To do: If it waits for another host")


def test_uses_add_up_and_events_are_in_order(tmp_path, night):
    seen = report(tmp_path, night)
    uses = {"busy": 3.1, "waiting": 0.9, "stopped": 1, "starting": 0, "unused": 0, "unknown": 0}
    assert seen["chip_hours_by_use"] == pytest.approx(uses) == seen["jobs"][0]["chip_hours_by_use"]
    assert sum(seen["cost_usd_by_use"].values()) == pytest.approx(seen["cost_usd"])
    times = [event["at_s"] for event in seen["events"]]
    (stop,) = [event for event in seen["events"] if event["kind"] == "stop"]
    assert times == sorted(times) and {"stalls", "slowdown"} <= {event["finding"] for event in seen["events"]}
    assert (stop["time"], stop["duration_s"]) == ("2026-12-24T23:00:00.000Z", 1800)


def test_events_have_the_host_s_load_and_repeats_are_told_once(tmp_path):
    run(tmp_path, "record", "run.jsonl", "--demo=checkpoint-stall", "--speed", "100000", "--duration", "100m")
    stops = [event for event in report(tmp_path, "run.jsonl")["events"] if event["kind"] == "stop"]
    assert len(stops) == 20 and all(0 < stop["host_cpu_pct"] < 12 < stop["host_memory_used_mib"] for stop in stops)
    text = run(tmp_path, "report", "run.jsonl").stdout
    assert text.count("saved a checkpoint") == 1 and "19 more like it" in text


def test_a_failure_leads_the_report(tmp_path):
    run(tmp_path, "record", "run.jsonl", "--demo=out-of-memory", "--speed", "100000", "--duration", "9m")
    answers = report(tmp_path, "run.jsonl")["answers"]
    assert answers["outcome"].startswith("Failed at") and "Out of HBM" in answers["trouble"]
    assert answers["cost"].startswith("The TPU then stood unused for")


def test_no_cost_is_put_on_chips_whose_owners_cannot_be_seen(tmp_path):
    def sample(second):
        host = {"name": "h", "accelerator": "v6e", "jobs_listed": True, "scan": "partial", "devices": [{}]}
        if second < 30:
            job = {"id": 1, "pid": 7, "step": second, "total_steps": 500, "output": "file"}
            host |= {"devices": [{"pid": 7, "job": 1}], "jobs": [job], "duty_pct": [90], "read": "duty_pct"}
        return line(time=NIGHT + second, mono=second, full=True, interval_ms=1000, hosts=[host])

    (tmp_path / "run.jsonl").write_bytes(HEADER + b"".join(map(sample, range(120))))
    answers = report(tmp_path, "run.jsonl")["answers"]
    assert answers["outcome"].startswith("Likely failed") and answers["cost"].startswith("In all")


def test_fail_on_exits_3_after_the_whole_report(tmp_path, night):
    run(tmp_path, "report", night, "--fail-on", "nan-loss")
    done = run(tmp_path, "report", night, "-f", "json", "--fail-on", "stalls", "--fail-on", "nan-loss", status=3)
    assert json.loads(done.stdout)["chip_hours"] == 5 and "--fail-on stalls: Work stops" in done.stderr
    assert "stals" in run(tmp_path, "report", night, "--fail-on", "stals", status=2).stderr
    assert "never fail" in run(tmp_path, "report", night, "--fail-on", "stalls", "--ignore", "stalls", status=2).stderr


@pytest.mark.parametrize("moment", ["90m", "-1h", "08:30", "2026-12-24T23:30Z"])
def test_split_compares_two_parts(tmp_path, night, moment):
    seen = json.loads(run(tmp_path, "compare", night, f"--split={moment}", "-f", "json", env=TOKYO).stdout)
    assert (seen["before"]["duration_s"], seen["after"]["duration_s"]) == (5400, 3600)
    assert (seen["before"]["working_duty_mean_pct"], seen["after"]["duty_mean_pct"]) == (95, 60)


def test_a_split_that_cannot_be_is_told(tmp_path, night):
    assert "07:00" in run(tmp_path, "compare", night, "--split", "12:00", env=TOKYO, status=1).stderr
    assert "nothing before" in run(tmp_path, "compare", night, "--split", "0s", status=1).stderr
    assert "one file" in run(tmp_path, "compare", night, night, "--split", "1h", status=2).stderr
    assert "missing" in run(tmp_path, "compare", night, status=2).stderr


def test_many_hosts_fit_80_lines_with_the_worst_first(tmp_path):
    write_night(tmp_path / "pod.csv", hosts=24)
    lines = run(tmp_path, "report", "pod.csv").stdout.splitlines()
    assert len(lines) <= 80 and lines[lines.index("Hosts, the worst first") + 2].split()[0] == "w7"
    heat = run(tmp_path, "report", "pod.csv", "-f", "html").stdout.split('class="heat"')[1]
    rows = re.findall(r"<span>(w\d+)</span><div>(.*?)</div>", heat)
    assert len(rows) == 24 and rows[0][0] == "w7"
    assert re.findall(r"busy about (\d+)%", rows[0][1])[-1] == "30" and "busy about 0%" in rows[1][1]
