"""Other people's CSV logs, however they were saved."""

import datetime
import gzip
import random
import subprocess

import pytest
from program import preload, report, run

START = 1790000000  # 21 September, so that day and month cannot be confused
HEADER = ["ts", "chip", "duty_cycle_pct", "mem_used_mib", "mem_total_mib"]
ROWS = [
    [START + t, chip, 80.5 + t // 5 % 2 if chip else 20.25, 1024 * (1 + chip), 16126]
    for t in range(101)
    for chip in (0, 1)
]


def table(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def with_times(spell, rows=ROWS):
    return [[spell(datetime.datetime.fromtimestamp(row[0], datetime.timezone.utc)), *row[1:]] for row in rows]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def with_notes(notes, at):
    """A column of notes at that place, which is empty but for the rows that are given."""
    rows = [[*row[:at], notes.get(i, ""), *row[at:]] for i, row in enumerate(ROWS)]
    return table(rows, [*HEADER[:at], "note", *HEADER[at:]]).encode()


def melted(names=HEADER[2:], header=("ts", "chip", "metric", "value")):
    """A row a figure, in order of time."""
    return [[*row[:2], name, row[2 + i]] for row in ROWS for i, name in enumerate(names)], header


SAVED = {
    "a row a figure": table(*melted()).encode(),
    "a row a figure, by metric": table(sorted(melted()[0], key=lambda row: row[2]), melted()[1]).encode(),
    "a row a figure, with units": table(
        *melted(["duty_cycle,%", "hbm_used,MiB", "hbm_total,MiB"], ["Time", "Device", "Name", "Unit", "Value"])
    ).encode(),
    "a row a figure, among others": table(
        [[START, 0, "utilization", 3], [START, "", "mem_used_mib", 9], [START, 0, "phase", "train"], *melted()[0]],
        melted()[1],
    ).encode(),
    "a row a series": table(
        [[t, f"tpu{chip}_{name}", value] for t, chip, name, value in melted()[0]], ["timestamp", "key", "value"]
    ).encode(),
    "zstd": zstd(table().encode()),
    "two zstd frames": zstd(table(ROWS[:50]).encode()) + zstd(table(ROWS[50:]).encode()),
    "utf-16 in zstd": zstd(b"\xfe\xff" + table().encode("utf-16-be")),
    "old mac": table().replace("\n", "\r").encode() + b"\x1a",
    "aligned with spaces": table(separator="   ").encode(),
    "joined, with other columns": (table(ROWS[:50]) + table([r[::-1] for r in ROWS[50:]], HEADER[::-1])).encode(),
    "twice": table(ROWS + ROWS).encode(),
    "newest first": table(ROWS[::-1]).encode(),
    "300 columns": table([[0] * 300 + row for row in ROWS], [f"x{i}" for i in range(300)] + HEADER).encode(),
    "open quotes": with_notes({4: '"warm up', 90: '"again', 91: 'a 5" disk'}, 5),
    "open quote before the figures": with_notes({4: '"warm up', 201: '"done'}, 1),
    "quote that a later note would close": with_notes({4: '"warm up', 90: 'a disk of 5"'}, 5),
    "note of three lines": with_notes({4: '"one, ""two""\n\nthree"'}, 1),
    "MB for MiB": table(header=[name.replace("mib", "mb") for name in HEADER]).encode(),
    "MB with thousands": table(header=[name.replace("mib", "mb") for name in HEADER])
    .replace("16126", '"16,126"')
    .encode(),
    "clean": table().encode(),
    "gzip": gzip.compress(table().encode()),
    "windows": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 tabs": table(separator="\t").encode("utf-16"),
    "decimal commas": table(separator=";").replace(".", ",").encode(),
    "titles and empty rows": ("My run\n\n" + table().replace("\n", "\n,,,,\n")).encode(),
    "shuffled": table(random.Random(1).sample(ROWS, len(ROWS))).encode(),
    "quoted": table([[f'"{cell}"' for cell in row] for row in ROWS]).encode(),
    "milliseconds": table([[row[0] * 1000, *row[1:]] for row in ROWS]).encode(),
    "iso": table(with_times(datetime.datetime.isoformat)).encode(),
    "american": table(with_times(lambda t: t.strftime("%m/%d/%Y %I:%M:%S %p"))).encode(),
    "host spellings": table(
        [[*row, ["vm", "VM", "vm."][i % 3], "4.242"] for i, row in enumerate(ROWS)], [*HEADER, "host", "pid"]
    ).encode(),
    "other names": table(
        [[*row[:2], f"{row[2]}%", row[3] << 20, row[4] << 20] for row in ROWS],
        ["Timestamp", "Device", "Duty Cycle (%)", "hbm_used_bytes", "hbm_total_bytes"],
    ).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_figures(tmp_path, form):
    (tmp_path / "log.csv").write_bytes(SAVED[form])
    seen = report(tmp_path, "log.csv")
    assert (seen["duration_s"], seen["devices"], seen["mxu_mean_pct"], seen["simulated"]) == (100, 2, None, False)
    assert seen["duty_mean_pct"] == pytest.approx((20.25 + 81) / 2, abs=0.006)
    assert seen["idle_histogram_s"] == [0, 100, 0, 0, 0, 0, 0, 100, 0, 0]
    assert seen["cost_usd"] == pytest.approx(200 / 3600 * 1.2, abs=1e-6)
    assert (seen["start"], seen["skipped"]["rows"]) == ("2026-09-21T14:13:20.000Z", 0)
    assert [device["hbm_peak_bytes"] for device in seen["per_device"]] == [1 << 30, 2 << 30]


@pytest.mark.parametrize(
    "spelling, hours",
    [
        ("%a %b %e %H:%M:%S PDT %Y", -7),
        ("%a %d %b %Y %I:%M:%S %p CEST", 2),
        ("%a %b %e %H:%M:%S +03 %Y", 3),
        ("%a, %d %b %Y %H:%M:%S -0330", -3.5),
        ("%a %b %d %Y %H:%M:%S GMT+0900 (Japan Standard Time)", 9),
        ("%Y-%m-%d %H:%M:%S,000+05:30", 5.5),
        ("%B %dst, %Y at %H:%M:%S GMT+2", 2),
        ("%d.%m.%y %H:%M:%S", 0),
        ("%Y%m%d%H%M%S", 0),
        ("%Y%m%dT%H%M%SZ", 0),
        ("%Y%m%d_%H%M%S", 0),
    ],
)
def test_each_spelling_gives_the_same_time(tmp_path, spelling, hours):
    rows = with_times(lambda t: (t + datetime.timedelta(hours=hours)).strftime(spelling))
    (tmp_path / "log.csv").write_text(table(rows, separator=";"))
    seen = report(tmp_path, "log.csv")
    assert (seen["start"], seen["duration_s"]) == ("2026-09-21T14:13:20.000Z", 100)


@pytest.mark.parametrize("name", ["CST", "IST"])
def test_only_tz_settles_a_name_of_several_zones(tmp_path, name):
    (tmp_path / "log.csv").write_text(table(with_times(lambda t: t.strftime(f"%F %T {name}"))))
    assert "set TZ" in run(tmp_path, "report", "log.csv", status=1).stderr
    assert report(tmp_path, "log.csv", env={"TZ": f"{name}-8"})["start"] == "2026-09-21T06:13:20.000Z"


@pytest.mark.parametrize(
    "name, times, seconds",
    [
        ("elapsed", ["59:00", "59:30", "60:00"], 60),
        ("elapsed", ["23:59:00", "1 day, 0:00:00", "1-00:01:00"], 120),
        ("elapsed_min", [0, 1, 2], 120),
        ("time", ["23:59", "00:00", "00:01"], 120),
        ("timestamp", [202612251255, 202612251300, 202612251305], 600),
        ("date", [20261130, 20261201, 20261202], 2 * 86400),
        ("date", ["30.11.26", "01.12.26", "02.12.26"], 2 * 86400),
        ("time", [46286.5, 46286.53125, 46286.5625], 5400),
    ],
)
def test_times_count_in_their_own_unit(tmp_path, name, times, seconds):
    (tmp_path / "log.csv").write_text(table([[time, 50] for time in times], [name, "duty_pct"], ";"))
    seen = report(tmp_path, "log.csv")
    assert (seen["duration_s"], seen["covered_s"], seen["duty_mean_pct"]) == (seconds, seconds, 50)


@pytest.mark.parametrize("total_mib, usd", [(16126, 1.2), (32510, 3.22), (31488, 3.22), (15854, 2), (16384, None)])
def test_a_size_of_hbm_that_comes_late_prices_the_whole_log(tmp_path, total_mib, usd):
    rows = [[START + 1200 * i, 0, 50, 0, total_mib if i > 1 else 0] for i in range(4)]
    (tmp_path / "log.csv").write_text(table(rows))
    assert report(tmp_path, "log.csv")["cost_usd"] == usd


def test_minus_one_is_missing_and_other_columns_are_named(tmp_path):
    header = ["ts", "tpu_duty_cycle_pct", "tensorcore_util_pct", "hbm_bw_util_pct", "loss", "tpu_type", "phase"]
    rows = [[START + 5 * i, duty, -1, 75, 2.5, "v6e", "train"] for i, duty in enumerate([-1, 60, 80, 70])]
    (tmp_path / "log.csv").write_text(table(rows, header))
    seen = report(tmp_path, "log.csv")
    assert (seen["duty_mean_pct"], seen["mxu_mean_pct"], seen["cost_usd"]) == (70, None, 0.01125)
    assert "Columns that were not used: loss, phase." in seen["notes"]
    replayed = run(tmp_path, "replay", "log.csv", "-f", "json")
    assert '"hbm_bandwidth_pct":75' in replayed.stdout and "loss, phase" in replayed.stderr


def test_a_row_a_figure_may_have_its_own_time_and_no_value(tmp_path):
    def rows(t):
        figures = [("duty_cycle", "" if t == 30 else 60), ("loss", 2), ("mxu", 30), ("hbm_used_gib", 1)]
        return [[t + i / 1000, 0, *figure] for i, figure in enumerate(figures)]

    polls = [row for t in range(0, 101, 10) for row in rows(t)]
    for order in (polls, sorted(polls, key=lambda row: row[2])):
        (tmp_path / "log.csv").write_text(table(order, ["elapsed", "chip", "metric", "value"]))
        seen = report(tmp_path, "log.csv")
        assert (seen["covered_s"], sum(seen["idle_histogram_s"])) == pytest.approx((100, 90), abs=0.1)
        assert (seen["duty_mean_pct"], seen["mxu_mean_pct"]) == (60, 30)
        assert "Metrics that were not used: loss." in seen["notes"]


@pytest.mark.parametrize("header, cells", [("chip,memory", "0,85%"), ("cpu_pct,memory_used_mb", "5,850")])
def test_a_share_or_the_hosts_memory_is_no_size_of_hbm(tmp_path, header, cells):
    (tmp_path / "log.csv").write_text(table([[START + t, 50, cells] for t in range(3)], ["ts", "duty_pct", header]))
    seen = report(tmp_path, "log.csv")
    assert (seen["duty_mean_pct"], seen["per_device"][0]["hbm_peak_bytes"]) == (50, None)
    assert "memory" in str(seen["notes"])


def test_one_devices_log_needs_no_word_of_tpus(tmp_path):
    (tmp_path / "log.csv").write_text(table([[t, 50, 16126] for t in (0, 3600)], ["ts", "util", "mem_total_mib"]))
    assert report(tmp_path, "log.csv")["cost_usd"] == 1.2


def test_cores_are_counted_within_their_chips(tmp_path):
    rows = [[START + t + chip / 4, chip, core, 20 + 20 * chip] for t in (0, 10) for chip in range(4) for core in (0, 1)]
    (tmp_path / "log.csv").write_text(table(rows, ["ts", "chip", "core", "duty_pct"]))
    seen = report(tmp_path, "log.csv")
    assert (seen["chips"], seen["devices"], seen["duty_mean_pct"]) == (4, 8, 50)


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_cut_in_compressed_data_is_told(tmp_path, pack):
    rng = random.Random(1)
    whole = pack(table([[START + t, rng.random(), 55] for t in range(20000)], ["ts", "loss", "duty_pct"]).encode())
    (tmp_path / "log").write_bytes(whole[: len(whole) * 3 // 4])
    seen = report(tmp_path, "log")
    assert 5000 < seen["duration_s"] < 19000 and seen["duty_mean_pct"] == 55
    assert "log is cut off" in str(seen["notes"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd, lambda data: data.decode().encode("utf-16")])
def test_a_read_error_is_not_the_end(tmp_path, pack):
    rng = random.Random(1)
    rows = [[START + t, rng.randbytes(60).hex(), 55] for t in range(30000)]
    (tmp_path / "log").write_bytes(pack(table(rows, ["ts", "note", "duty_pct"]).encode()))
    faulty = preload("bad_sector") | {"BAD_SECTOR": str((tmp_path / "log").stat().st_size - 1000)}
    assert "cannot read log: Input/output error" in run(tmp_path, "report", "log", env=faulty, status=1).stderr


def test_our_own_export_reads_back(tmp_path):
    run(tmp_path, "record", "run.jsonl", "--demo=host-bound", "--speed", "10000", "--duration", "5m")
    exported = run(tmp_path, "replay", "run.jsonl", "-f", "csv").stdout
    original, copy = report(tmp_path, "run.jsonl"), report(tmp_path, "-", input=exported)
    assert "host_cpu_pct" in exported and "job_duty_pct" in exported
    # Only the devices' main figures are read back: not the host's signals, who runs the job, or what it logs.
    unread = {"findings": None, "hlo_mean_us": None, "progress": None, "events": None, "answers": None}
    unread |= {"goodput": None}
    original["notes"].remove("The job's log shows no finished save, so the work at risk is not known.")
    for seen in (original, copy):
        seen["attempts"][0] |= dict.fromkeys(["first_step", "last_step", "steps_redone"])
        seen["per_host"][0] |= {"mean": None, "peak": None}
        seen["jobs"][0] |= dict.fromkeys(["pid", "user", "name", "framework", "kind", "progress"])
    assert copy | unread == original | unread
    assert [finding["id"] for finding in copy["findings"]] == ["host-bound"]


@pytest.mark.parametrize("pack, tail", [(bytes, "1,8"), (lambda data: gzip.compress(data)[:-8], "1,80.5,1024,16")])
def test_a_torn_last_row_is_skipped(tmp_path, pack, tail):
    (tmp_path / "log").write_bytes(pack(f"{table()}ts,a footer\n{START + 101},{tail}".encode()))
    seen = report(tmp_path, "log")
    assert (seen["duration_s"], seen["skipped"]["rows"]) == (100, 2)


def test_a_hole_counts_for_nothing(tmp_path):
    (tmp_path / "log.csv").write_text(table(ROWS + [[row[0] + 5000, *row[1:]] for row in ROWS]))
    seen = report(tmp_path, "log.csv")
    assert (seen["duration_s"], sum(seen["idle_histogram_s"])) == (5100, 400)


def test_an_ambiguous_date_needs_an_order(tmp_path):
    (tmp_path / "log.csv").write_text(table(with_times(lambda t: t.strftime("03/04/2026 %H:%M:%S"))))
    error = run(tmp_path, "report", "log.csv", status=1).stderr
    assert 'log.csv line 2: "03/04/2026 14:13:20"' in error and "--date-order" in error
    for order, day in [("dmy", "2026-04-03"), ("mdy", "2026-03-04")]:
        assert report(tmp_path, "log.csv", "--date-order", order)["start"] == f"{day}T14:13:20.000Z"


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "log.csv is empty"),
        (b"a,b\n1,2\n", "neither a tputop recording nor a CSV log"),
        (b"ts,loss\n1,2\n", "line 1: no column for the duty cycle"),
        (b"step,duty_pct\n1,2\n", "line 1: no column for the time"),
        (b"ts,duty,duty\n1,2,3\n", 'two columns could be "duty"'),
        (b"timestamp, index, utilization.gpu [%], memory.used [MiB]\n1, 0, 60 %, 9 MiB\n", "no TPU figure"),
        (table().replace("20.25", "lots", 1).encode(), 'line 2: "lots" in column "duty_cycle_pct" is not a number'),
        (table().replace("20.25", "-2", 1).encode(), "is not from 0 to 100%"),
        (b"ts,cpu_utilization,memory_used_mb\n1,2,300\n", "no TPU figure"),
        (b"ts,cpu,idle\n1,all,30\n", "no TPU figure"),
        (b"ts,metric,value\n1,loss,2\n1,memory_used_mb,300\n", "no TPU figure among its metrics: loss, memory_used"),
        (table(melted()[0][:3] * 2 + [[START, 0, "duty_cycle_pct", 7]], melted()[1]).encode(), "column is missing"),
        (b"ts,duty_pct\n1,5 B\n", "is a size, not a percentage"),
        (b"ts,duty_pct\n1%,5\n", "is not a time"),
        (b"ts,duty\n1,0.5\n2,0.7\n", "a percentage or a fraction"),
        (b"ts,duty\n1,5\n2,7,5\n", "line 3 has 3 cells"),
        (b"time,duty\n13/01/2026 10:00,5\n01/14/2026 10:00,5\n", "day and month in another order"),
        (b"time,duty\n13:20.5,5\n", "is not a time"),
        (b"time,duty\n2026-02-30 10:00:00,5\n", "is not a time"),
        (b"time,duty\n2026-02-03 10:00:00 XYZT,5\n", "a zone that tputop does not know"),
        (table().encode() + b"x" * 100000, "line 204 is longer than the limit of 64 KiB"),
        (b"x" * 2000000, "line 1 is longer than the limit of 1 MiB"),
        (gzip.compress(table().encode())[:-8] + bytes(8), "its gzip data is damaged"),
        (random.Random(1).randbytes(5000), "log.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_log_gets_one_line(tmp_path, data, cause):
    (tmp_path / "log.csv").write_bytes(data)
    error = run(tmp_path, "report", "log.csv", status=1).stderr
    assert cause in error and error.count("\n") == 1
