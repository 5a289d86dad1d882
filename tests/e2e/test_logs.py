"""Other people's CSV logs, however they were saved."""

import datetime
import gzip
import random

import pytest
from program import report, run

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


SAVED = {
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
    assert seen["cost_usd"] == pytest.approx(200 / 3600 * 1.2, abs=0.005)


def test_our_own_export_reads_back(tmp_path):
    run(tmp_path, "record", "run.jsonl", "--demo=host-bound", "--speed", "10000", "--duration", "5m")
    exported = run(tmp_path, "replay", "run.jsonl", "-f", "csv").stdout
    original, copy = report(tmp_path, "run.jsonl"), report(tmp_path, "-", input=exported)
    beyond_csv = {
        "findings": None,
        "hlo_mean_us": None,
    }  # the advice and the timing rest on figures that have no column
    assert copy | beyond_csv == original | beyond_csv
    assert [finding["id"] for finding in copy["findings"]] == ["host-bound"]


def test_a_hole_counts_for_nothing(tmp_path):
    (tmp_path / "log.csv").write_text(table(ROWS + [[row[0] + 5000, *row[1:]] for row in ROWS]))
    seen = report(tmp_path, "log.csv")
    assert (seen["duration_s"], sum(seen["idle_histogram_s"])) == (5100, 400)


def test_an_ambiguous_date_needs_an_order(tmp_path):
    (tmp_path / "log.csv").write_text(table(with_times(lambda t: t.strftime("03/04/2026 %H:%M:%S"))))
    error = run(tmp_path, "report", "log.csv", status=1).stderr
    assert "2" in error and "03/04/2026" in error and "--date-order" in error
    assert "2026-04-03" in run(tmp_path, "report", "log.csv", "--date-order", "dmy").stdout


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "empty"),
        (b"a,b\n1,2\n", "column"),
        (table().replace("20.25", "lots", 1).encode(), "lots"),
        (table().encode() + b"x" * 100000, "limit"),
        (random.Random(1).randbytes(5000), "log.csv"),
    ],
    ids=["empty", "no columns", "no number", "long line", "binary"],
)
def test_a_bad_log_gets_one_line(tmp_path, data, cause):
    (tmp_path / "log.csv").write_bytes(data)
    error = run(tmp_path, "report", "log.csv", status=1).stderr
    assert cause in error and error.count("\n") == 1
