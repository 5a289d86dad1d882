"""A file that is past a limit is refused by that limit's name, or the report says what was left out."""

import pytest
from program import report, run
from recordings import HEADER, line

START = 1_800_000_000
TITLES = "".join(f"note {n}\n" for n in range(250))
SMALL_CSV = f"time,device,duty_pct\n{START},0,90\n{START + 5},0,90\n"
MANY = range(1500)


def table(header, rows):
    return "\n".join([header, *rows]) + "\n"


def wide(names, first="time", labels=()):
    rows = [",".join([str(START + step), *["50"] * len(names)]) for step in (0, 5)]
    return table(",".join([first, *names]), [*labels, *rows])


def tpu_info(header, row, count):
    return "".join(table(f"{START + step}\n{header}", map(row.format, range(count))) for step in (0, 5))


def duty_table(count):
    return tpu_info("| Device | HBM usage | Duty cycle |", "| {} | 1 GiB / 16 GiB | 50% |", count)


def explorer(count):
    return wide(["s"] * count, "TimeSeries ID", [",".join(["accelerator_id", *map(str, range(count))])])


def recording(*hosts):
    return (HEADER + line(time=START, mono=0, full=True, interval_ms=1000, hosts=hosts)).decode()


DEVICES = "limit of 1024 devices a host"
REFUSED = {
    "a late header": (TITLES + SMALL_CSV, "limit of 200 lines"),
    "a late header after a title like one": ("time,of day\n" + TITLES + SMALL_CSV, "limit of 200 lines"),
    "a late Metrics Explorer header": (TITLES + explorer(2), "limit of 200 lines"),
    "a late tpu-info table": (TITLES * 9 + duty_table(2), "within 2000"),
    "a row a device": (table("time,device,duty_pct", (f"{START},{d},50" for d in MANY)), DEVICES),
    "a row a figure": (table("time,chip,metric,value", (f"{START},{d},duty_pct,50" for d in MANY)), DEVICES),
    "a column a chip": (wide([f"chip{d}_duty_pct" for d in MANY]), DEVICES),
    "a series a chip": (wide([f'"duty_cycle{{accelerator_id=""{d}""}}"' for d in MANY]), DEVICES),
    "Metrics Explorer's series": (explorer(1500), DEVICES),
    "tpu-info's figures": (duty_table(1500), DEVICES),
    "tpu-info's chips": (tpu_info("| Chip | Type | Devices |", "| {} | TPU v5e chip | 1 |", 1500), DEVICES),
    "a recording's devices": (recording({"name": "h", "devices": [{}] * 1500}), DEVICES),
    "a recording's hosts": (recording(*({"host": n} for n in range(5000))), "limit of 4096 hosts"),
    "hosts": (table("time,host,duty_pct", (f"{START},h{n},50" for n in range(5000))), "limit of 4096 hosts"),
    "all devices": (
        table("time,host,device,duty_pct", (f"{START},h{n // 1000},{n % 1000},50" for n in range(66000))),
        "limit of 65536 devices",
    ),
    "a long row": (SMALL_CSV + f"{START + 9},0,90{' ' * 70000}\n", "limit of 64 KiB"),
    "a long first row": (f"time,device,duty_pct\n{START},0,90{' ' * 70000}\n", "limit of 64 KiB"),
    "a long title": ("x" * (2 << 20) + "\n" + SMALL_CSV, "limit of 1 MiB"),
    "a long quoted cell": (
        f'time,duty_pct,note\n{START},90,"' + "some words\n" * 7000 + f'"\n{START + 5},90,\n',
        "limit of 64 KiB",
    ),
    "long host names": (
        table("time,host,duty_pct", (f"{START + n},{'h' * 300}{n % 2},50" for n in range(9))),
        "limit of 255 bytes",
    ),
    "many years": (f"time,duty_pct\n{START},90\n{START + 500_000_000},90\n", "limit of 12 years"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_the_refusal_names_the_limit(tmp_path, case):
    text, limit = REFUSED[case]
    (tmp_path / "duty.log").write_text(text)
    error = run(tmp_path, "report", "duty.log", status=1).stderr.replace(",", "")
    assert limit in error
    assert "late" in case or "title" in case or "nor does it" not in error


def test_a_file_at_the_limits_is_read(tmp_path):
    (tmp_path / "log").write_text("note\n" * 199 + wide([f"chip{d}_duty_pct" for d in range(1024)]))
    assert report(tmp_path, "log")["devices"] == 1024
    (tmp_path / "log").write_text(duty_table(1024))
    assert report(tmp_path, "log")["devices"] == 1024


def test_notes_past_their_limit_are_not_dropped_in_silence(tmp_path):
    tables = "".join(f"| Kind {letter} | Count |\n" for letter in "abcdefghijklmnopqrst")
    (tmp_path / "log").write_text(duty_table(2) + tables)
    notes = " ".join(report(tmp_path, "log")["notes"])
    assert "Kind a" in notes and "more notes" in notes
