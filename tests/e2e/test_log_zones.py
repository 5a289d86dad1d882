"""A time without a zone is local time in every kind of input, as it is in --from, and the report says so."""

import datetime

import pytest
from program import report, run

TOKYO = {"TZ": "JST-9"}
PACIFIC = {"TZ": "PST8PDT,M3.2.0,M11.1.0"}
TEN = datetime.datetime(2026, 3, 14, 10)
MINUTES = [TEN + datetime.timedelta(minutes=n) for n in range(21)]
SPREADSHEET_DAY_0 = datetime.datetime(1899, 12, 30)


def csv(spell, header="time", times=MINUTES):
    return f"{header},duty_pct\n" + "".join(f"{spell(t)},50\n" for t in times)


def tpu_info(spell):
    return "".join(f"{spell(t)}\n| Device | Duty cycle |\n| 0 | 50% |\n" for t in MINUTES)


def job_output(spell):
    return "".join(f"{spell(t)} step {n} loss 2.5\n" for n, t in enumerate(MINUTES))


def serial_day(time):
    return (time - SPREADSHEET_DAY_0) / datetime.timedelta(days=1)


WITHOUT_ZONE = {
    "CSV": csv(str),
    "CSV backwards": csv(str, times=MINUTES[::-1]),
    "date beside time": csv(lambda t: f"{t:%F,%T}", "date,time"),
    "packed": csv(lambda t: f"{t:%Y%m%d%H%M}"),
    "a spreadsheet's days": csv(serial_day),
    "tpu-info": tpu_info(str),
    "a job's output": job_output(str),
}
IN_UTC = {
    "CSV": csv(lambda t: f"{t:%FT%TZ}"),
    "by the column's name": csv(str, "time_utc"),
    "days by the column's name": csv(serial_day, "time_utc"),
    "epoch": csv(lambda t: t.replace(tzinfo=datetime.timezone.utc).timestamp()),
    "tpu-info": tpu_info(lambda t: f"{t} UTC"),
    "a job's output": job_output(lambda t: f"{t} UTC"),
    "a job's output in GMT": job_output(lambda t: f"{t} GMT"),
}


def read(home, text, *options, env=TOKYO):
    (home / "log").write_text(text)
    return report(home, "log", *options, env=env)


@pytest.mark.parametrize("kind", WITHOUT_ZONE)
def test_a_time_without_a_zone_is_local(tmp_path, kind):
    seen = read(tmp_path, WITHOUT_ZONE[kind], "--from", "10:05", "--to", "10:15")
    assert (seen["start"], seen["duration_s"]) == ("2026-03-14T01:05:00.000Z", 600)
    assert "without a zone were read as local time, which is JST" in str(seen["notes"])


@pytest.mark.parametrize("kind", IN_UTC)
def test_a_time_with_a_zone_keeps_it(tmp_path, kind):
    assert read(tmp_path, IN_UTC[kind])["start"] == "2026-03-14T10:00:00.000Z"


def test_a_clock_without_a_date_agrees_with_from_and_to(tmp_path):
    assert read(tmp_path, csv(lambda t: f"{t:%T}"), "--from", "10:05", "--to", "10:15")["duration_s"] == 600


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("day", ["2026-03-08", "2026-11-01"])
def test_a_log_that_runs_through_a_change_of_the_clocks_cannot_be_local(tmp_path, day, order):
    times = [datetime.datetime.fromisoformat(day) + datetime.timedelta(minutes=n) for n in range(241)]
    seen = read(tmp_path, csv(str, times=times[::order]), env=PACIFIC)
    assert (seen["start"], seen["duration_s"], seen["covered_s"]) == (f"{day}T00:00:00.000Z", 14400, 14400)
    assert "read as UTC" in str(seen["notes"]) and "read as local" not in str(seen["notes"])


def test_a_local_log_may_rest_while_the_clocks_change(tmp_path):
    times = [datetime.datetime(2026, 3, day, 12, minute) for day in (7, 8) for minute in range(10)]
    assert read(tmp_path, csv(str, times=times), env=PACIFIC)["duration_s"] == 23 * 3600 + 540


def test_two_parts_from_zero_could_be_a_stopwatch(tmp_path):
    (tmp_path / "log").write_text(csv(lambda t: f"00:{t:%M}"))
    assert "name the column elapsed" in run(tmp_path, "report", "log", status=1).stderr
    assert read(tmp_path, csv(lambda t: f"00:{t:%M}", "elapsed"))["duration_s"] == 20
    assert read(tmp_path, csv(lambda t: f"{t:%H:%M}"))["duration_s"] == 1200
