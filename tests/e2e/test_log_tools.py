"""What other tools write: tpu-info in a loop, W&B, Grafana and Metrics Explorer. Two chips, 65% busy."""

import datetime

import pytest
from program import report, run

START = 1790000000
DUTIES = [(60, 50), (80, 70), (70, 60), (90, 80)]
USED = 12 << 30


def stamp(step, spelling):
    moment = datetime.datetime.fromtimestamp(START + 30 * step, datetime.timezone.utc)
    return moment.strftime(spelling.replace("%s", str(START + 30 * step)))


def markdown(title, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([title, "", lines[0], "|" + "-----|" * len(rows[0]), *lines[1:], "", ""])


def boxed(title, rows):
    head = "┃ " + " ┃ ".join(f"\x1b[1m{cell}\x1b[0m" for cell in rows[0]) + " ┃"
    body = ["│ " + " │ ".join(map(str, row)) + " │" for row in rows[1:]]
    return "\r\n".join([f"\x1b[3m{title}\x1b[0m", "┏━━━┳━━━┓", head, "┡━━━╇━━━┩", *body, "└───┴───┘", ""])


def pasted(title, rows):
    return markdown(title, rows).replace(" ", "\xa0")


def tpu_info(duties, draw=markdown):
    chips = [[f"/dev/vfio/{i}", "TPU v6e chip", 1, 4242] for i in (0, 1)]
    usage = [[8 + 4 * i, "12.00 GiB / 31.25 GiB", f"{duty:.2f}%"] for i, duty in enumerate(duties)]
    mxu = [[i, f"{duty / 2}%"] for i, duty in enumerate(duties)]
    return (
        "Libtpu version: 0.0.19.dev20250721+nightly\n2020-01-01 00:00:00.1: W a warning from libtpu\n"
        + draw("TPU Chips", [["Chip", "Type", "Devices", "PID"], *chips])
        + draw("TPU Runtime Utilization", [["Chip", "HBM Usage (GiB)", "Duty cycle"], *usage])
        + draw("TensorCore Utilization", [["Core ID", "TensorCore Utilization"], *mxu])
        + draw("TPU HLO Queue", [["Device", "Queue Size"], [0, 7], [1, 7]])
        + draw("TPU Buffer Transfer Latency", [["Buffer Size", "P50"], ["8MB+", "108978.82 us"]])
    )


def read(home, text, name="log", options=()):
    (home / name).write_text(text)
    return report(home, name, *options)


def loop(rounds, spelling="%FT%TZ"):
    return "".join(f"{stamp(step, spelling)}\n{text}" for step, text in enumerate(rounds))


@pytest.mark.parametrize("draw", [markdown, boxed, pasted])
@pytest.mark.parametrize(
    "spelling",
    [
        "%a %b %e %T UTC %Y",
        "%a %d %b %Y %r UTC",
        "=== %FT%T+00:00 ===",
        "[%F %T] round 7",
        "Last update: %F %T UTC",
        "%s",
    ],
)
def test_tpu_info_in_a_loop(tmp_path, draw, spelling):
    rounds = [tpu_info(duties, draw) for duties in DUTIES]
    seen = read(tmp_path, loop(rounds, spelling))
    assert (seen["start"], seen["duration_s"], seen["devices"]) == ("2026-09-21T14:13:20.000Z", 90, 2)
    assert (seen["duty_mean_pct"], seen["mxu_mean_pct"], seen["cost_usd"]) == (65, 32.5, 0.135)
    assert [device["hbm_peak_bytes"] for device in seen["per_device"]] == [USED, USED]
    assert "Tables that start with the columns Device and Queue Size were not used." in seen["notes"]


def test_an_old_tpu_info_gives_a_chips_duty_once(tmp_path):
    def usage(duties):
        rows = [[i, "1.00 GiB / 15.48 GiB", "" if i % 2 else f"{duties[i // 2]}.00%"] for i in range(4)]
        return boxed("TPU Chip Utilization", [["Core ID", "Memory usage", "Duty cycle"], *rows])

    seen = read(tmp_path, loop(map(usage, DUTIES), "%T"))
    assert (seen["chips"], seen["cost_usd"]) == (2, 0.1)
    assert [device["duty_mean_pct"] for device in seen["per_device"]] == [70, 70, 60, 60]


def test_rounds_without_a_job_and_a_torn_last_one_are_missing(tmp_path):
    no_job = markdown("", [["Chip", "HBM Usage (GiB)", "Duty cycle"], [0, "N/A", "N/A"], [1, "N/A", "N/A"]])
    text = loop([no_job, "Traceback\n", *map(tpu_info, DUTIES)])
    seen = read(tmp_path, text[: text.rindex("80.00%") + 1])
    assert (seen["duration_s"], seen["duty_mean_pct"], seen["skipped"]["rows"]) == (150, 65, 1)


def test_tpu_info_without_times_is_refused(tmp_path):
    (tmp_path / "log").write_text("".join(tpu_info(duties).replace("2020-", "") for duties in DUTIES))
    assert "no line with a time" in run(tmp_path, "report", "log", status=1).stderr


def wide(header, row="{a},{b}", spelling="%F %T"):
    rows = [f"{stamp(i, spelling)},{row.format(a=a, b=b, used=USED)}\n" for i, (a, b) in enumerate(DUTIES)]
    return header + "\n" + "".join(rows)


def each(name):
    return ",".join('"' + name.replace("#", str(chip)).replace('"', '""') + '"' for chip in (0, 1))


JAVASCRIPT = "%a %b %d %Y %T GMT+0000 (Coordinated Universal Time)"
WIDE = {
    "by chip": wide("time,chip0_duty_pct,chip1_duty_pct,mem_used_mib", "{a},{b},4000"),
    "by suffix": wide("time,duty_0,duty_1"),
    "by worker": wide("time," + each("worker#_tpu0_duty")),
    "wandb system": wide(
        f"_timestamp,system.memory,{each('system.tpu.#.memoryUsage')},{each('system.tpu.#.dutyCycle')}",
        "12.5,38,38,{a},{b}",
        "%s",
    ),
    "wandb panel": wide(
        f"Relative Time (Process),{each('r-1 - system/tpu.#.dutyCycle__MIN')},{each('r-1 - system/tpu.#.dutyCycle')}",
        "1,1,{a},{b}",
        "%s",
    ),
    "grafana": "sep=,\n" + wide("Time," + each("duty_cycle #"), "{a}%,{b}%"),
    "grafana labels": wide("Time," + each('duty_cycle{accelerator_id="123-#", instance="10.0.0.1:2112"}')),
    "grafana names": wide("Time," + each('{__name__="kubernetes_io:node_accelerator_duty_cycle", device="#"}')),
    "explorer": wide("TimeSeries ID,a,b\nworker_id,0,0\naccelerator_id,0,1", spelling=JAVASCRIPT),
    "explorer resaved": wide("TIMESERIES ID,a,b\naccelerator_id,0.0,1.0", spelling=JAVASCRIPT),
    "explorer pod": wide("TimeSeries ID,a,b\nworker_id,0,1\naccelerator_id,0,0", spelling=JAVASCRIPT),
}


@pytest.mark.parametrize("form", WIDE)
def test_a_column_a_chip(tmp_path, form):
    seen = read(tmp_path, WIDE[form], "duty.csv" if "explorer" in form else "log", options=["--accelerator", "v5e"])
    assert (seen["duration_s"], seen["chips"]) == (90, 2)
    assert [device["duty_mean_pct"] for device in seen["per_device"]] == [70, 60]


def test_what_is_guessed_or_left_out_is_told(tmp_path):
    assert "Columns that were not used: mem_used_mib." in read(tmp_path, WIDE["by chip"])["notes"]
    (tmp_path / "log").write_text(WIDE["explorer"])
    assert "does not name its metric" in run(tmp_path, "report", "log", status=1).stderr
    for text in (WIDE["explorer"], wide("Time,chip 0,chip 1")):
        seen = read(tmp_path, text, "TensorCore utilization-data.csv")
        assert (seen["duty_mean_pct"], seen["mxu_mean_pct"]) == (None, 65)
        assert "by the file's name" in str(seen["notes"])


def test_a_series_that_is_sampled_at_other_times_leaves_no_gap(tmp_path):
    text = wide(f"ts,{each('system.tpu.#.dutyCycle')},{each('system.tpu.#.hbmCapacityUsage')}", "{a},{b},,", "%s")
    seen = read(tmp_path, text + "".join(f"{START + t},,,{USED},{USED}\n" for t in (10, 40, 70)))
    assert (seen["duty_mean_pct"], sum(seen["idle_histogram_s"])) == (65, 180)
    assert seen["per_device"][1]["hbm_peak_bytes"] == USED


def test_a_chips_series_may_follow_each_other(tmp_path):
    rows = [f"{stamp(i, JAVASCRIPT)},{'40,' if i < 2 else ',80'}\n" for i in range(5)]
    seen = read(tmp_path, "TimeSeries ID,a,b\naccelerator_id,7-0,7-0\n" + "".join(rows), "duty.csv")
    assert (seen["chips"], seen["duty_mean_pct"]) == (1, 60)
