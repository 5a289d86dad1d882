"""A chip of v2, v3 or 7x is two devices, so without a generation neither chips nor their cost can be told."""

import json
import re

import pytest
from program import json_lines, report, run
from recordings import HEADER, line

START = 1_800_000_000


def hour_of_rows(home, names, cells):
    """An hour at 50% busy. `cells` has each device's entry for the columns in `names`."""
    rows = [f"{START + 60 * minute},{each},50\n" for minute in range(61) for each in cells]
    (home / "log.csv").write_text(f"time,{names},duty_pct\n" + "".join(rows))
    return "log.csv"


def recording(home, *hosts_over_time):
    """Each argument is the hosts of half an hour."""
    minutes = [hosts for hosts in hosts_over_time for _ in range(30)] + [hosts_over_time[-1]]
    samples = [
        line(time=START + 60 * minute, mono=60 * minute, full=True, interval_ms=60000, hosts=hosts)
        for minute, hosts in enumerate(minutes)
    ]
    (home / "run.jsonl").write_bytes(HEADER + b"".join(samples))
    return "run.jsonl"


def host(chips, **more):
    devices = [{"chip": chip} for chip in chips]
    return {"name": "h", "devices": devices, "duty_pct": [50] * len(devices), "read": "duty_pct"} | more


def test_no_form_prices_devices_as_chips(tmp_path):
    name = hour_of_rows(tmp_path, "device", range(8))
    seen = report(tmp_path, name, "--price", "2")
    assert (seen["devices"], seen["duty_mean_pct"]) == (8, 50)
    for part in [seen, *seen["jobs"], *seen["per_host"], *seen["findings"]]:
        told = {key: value for key, value in part.items() if re.search("chip|usd", key)}
        for key, value in told.items():
            assert set(value.values() if isinstance(value, dict) else [value]) == {None}, key
    assert "up to 8.00 chip-hours" in seen["answers"]["cost"]
    for command in (["report", name], ["report", name, "-f", "html"], ["compare", name, name]):
        text = run(tmp_path, *command, "--price", "2").stdout
        assert "$" not in text and not re.search(r"(?<!up to )\b\d+\.\d+ chip-hours", text)
        assert "--accelerator" in text
    snapshots = json_lines(run(tmp_path, "replay", name, "-f", "json", "--price", "2").stdout)
    assert snapshots[-1]["hosts"][0]["chips"] is None
    assert "tputop_job_chip" not in run(tmp_path, "replay", name, "-f", "prometheus", "--at", "30m", "--once").stdout


@pytest.mark.parametrize("form", ["text", "html"])
def test_each_use_of_chip_time_gives_its_upper_bound(tmp_path, form):
    name = hour_of_rows(tmp_path, "device", range(8))
    uses = run(tmp_path, "report", name, "-f", form).stdout.split("Where the chip time went")[1]
    assert "up to 4.00 chip-hours" in uses and "-- chip-hours" not in uses


def test_the_screen_has_no_cost_either(tmp_path, tmux):
    name = hour_of_rows(tmp_path, "device", range(8))
    screen = tmux("replay", name, "--price", "2", "--at", "30m", size=(160, 50)).shows("chip-hours")
    assert "up to" in screen and "$" not in screen


@pytest.mark.parametrize(
    "names, cells, options, chips",
    [
        ("device", range(8), ["--accelerator", "v3"], 4),
        ("device", range(8), ["--accelerator", "v5e"], 8),
        ("device", range(1), [], 1),
        ("core", range(4), [], None),
        ("chip", range(4), [], 4),
        ("chip", range(8), [], None),
        ("chip,core", [f"{d // 2},{d % 2}" for d in range(8)], [], 4),
        ("chip,core", [f"{d},0" for d in range(8)], [], 8),
        ("chip,device,simulated", [f"{d},{d},false" for d in range(4)], [], None),
    ],
)
def test_chips_count_where_a_log_or_an_option_tells_them(tmp_path, names, cells, options, chips):
    seen = report(tmp_path, hour_of_rows(tmp_path, names, cells), "--price", "2", *options)
    assert (seen["chips"], seen["chip_hours"], seen["cost_usd"]) == (chips, chips, chips and 2 * chips)


PAIRED = [0, 0, 1, 1]
ON_THE_BUS = host([], devices=[{"chip": chip, "pci": f"0000:00:0{chip}.0"} for chip in range(4)])


@pytest.mark.parametrize(
    "first, second, usd",
    [
        (ON_THE_BUS, ON_THE_BUS, 8),
        (host(range(4)), host(range(4), accelerator="v5e"), 8),
        (host(range(4)), host(PAIRED, accelerator="v3"), None),
        (host(PAIRED, accelerator="v3"), host(range(4)), 4),
    ],
    ids=["an unknown kind of chip", "learnt late", "learnt too late", "forgotten"],
)
def test_a_recording_is_priced_only_for_chips_that_were_counted_rightly(tmp_path, first, second, usd):
    assert report(tmp_path, recording(tmp_path, [first], [second]), "--price", "2")["cost_usd"] == usd


def test_a_jobs_output_has_no_cost_without_a_generation(tmp_path):
    step = "completed step: {}, seconds: 1.0, TFLOP/s/device: 50.0, Tokens/s/device: 1000.0, loss: 2.0\n"
    (tmp_path / "train.log").write_text("".join(step.format(n) for n in range(30)))
    cost = "usd_per_million_tokens"
    seen = report(tmp_path, "train.log", "--price", "7.2")
    assert seen["progress"][cost] is None and "--accelerator" in json.dumps(seen["notes"])
    assert report(tmp_path, "train.log", "--price", "7.2", "--accelerator", "v3")["progress"][cost] == 1
