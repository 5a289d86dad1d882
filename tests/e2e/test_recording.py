import html
import json
import signal
import subprocess

import pytest
from program import ROOT, TPUTOP, column, json_lines, record_demo, report, run, wait_for
from recordings import NAMES, plain_text, replayed

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize("name", NAMES)
def test_a_replay_gives_what_was_seen_live_with_its_gaps(tmp_path, machine, stream, name):
    host = machine(chips=2, command=["python3", "--key", "s3cret"], job_env={"TOKEN": "s3cret"}, jitter=3)
    live = stream(*host.arguments(), "--record", name)
    live.next()
    host.set(runtime="error")
    live.until(lambda s: column(s, "duty_pct") == [None, None])
    host.set(runtime="ok")
    live.until(lambda s: None not in column(s, "duty_pct"))
    assert live.stop() == 0
    assert replayed(tmp_path, name)[: len(live.seen)] == live.seen
    text = plain_text(tmp_path / name)
    assert json_lines(text)[0] == {"format": "tputop-recording", "version": 1}
    assert '"name":"python3"' in text and "s3cret" not in text
    subprocess.run(["jq", "-e", "."], input=text, text=True, check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("name", ["version-1.jsonl", "version-1.jsonl.zst"])
def test_version_1_opens_whole(tmp_path, name):
    expected = json.loads((FIXTURES / "version-1.expected.json").read_text())
    snapshots = replayed(tmp_path, FIXTURES / name)
    assert [[s["time"], column(s, "duty_pct"), column(s, "mxu_pct"), column(s, "pid")] for s in snapshots] == expected
    assert run(tmp_path, "replay", FIXTURES / name, "-f", "line").stderr == ""


@pytest.mark.parametrize("name", NAMES)
def test_a_killed_recording_is_repaired_and_continued(tmp_path, stream, name):
    live = stream("--demo", "--record", name, "-i", "100ms")
    live.until(lambda _: len(live.seen) == 5)
    wait_for(lambda: len(replayed(tmp_path, name)) >= 5)
    live.stop(signal.SIGKILL)
    before = [s["time"] for s in replayed(tmp_path, name)]
    with open(tmp_path / name, "ab") as file:
        file.write(b'{"time":17')
    run(tmp_path, "record", name, "--demo", "-n", "3", "-i", "50ms")
    after = [s["time"] for s in replayed(tmp_path, name)]
    assert len(before) >= 5 and after[:-3] == before
    assert len([line for line in json_lines(plain_text(tmp_path / name)) if "time" in line]) == len(after)


def test_another_file_and_a_second_writer_are_refused(tmp_path, stream):
    (tmp_path / "notes.txt").write_text("my thesis\n")
    assert "notes.txt" in run(tmp_path, "record", "notes.txt", "--demo", status=1).stderr
    assert (tmp_path / "notes.txt").read_text() == "my thesis\n"
    stream("--demo", "--record", "run.jsonl").next()
    assert "another tputop" in run(tmp_path, "record", "run.jsonl", "--demo", status=1).stderr


def test_unknown_fields_are_ignored_and_a_newer_version_is_refused(tmp_path):
    path = record_demo(tmp_path, "run.jsonl", duration="20s")
    expected, lines = report(tmp_path, path), json_lines(path.read_text())
    assert expected["covered_s"] == 20
    path.write_text("".join(json.dumps(line | {"new": [{}]}) + "\r\n" for line in lines))
    assert report(tmp_path, path) == expected
    path.write_text(newer := path.read_text().replace('"version": 1', '"version": 2'))
    for command in (["report", path], ["record", path, "--demo"]):
        assert "version 2" in run(tmp_path, *command, status=1).stderr
    assert path.read_text() == newer


@pytest.mark.parametrize("name", NAMES)
def test_damage_is_skipped_and_counted(tmp_path, name):
    path = record_demo(tmp_path, name, duration="1h")
    whole, data = replayed(tmp_path, name, "-i", "1m"), bytearray(path.read_bytes())
    stretch = data.index(b"\x28\xb5\x2f\xfd" if name.endswith(".zst") else b'"full"', len(data) // 2)
    data[stretch + 50 : stretch + 350] = bytes(300)
    path.write_bytes(data)
    assert "1 damaged" in run(tmp_path, "report", name).stdout
    assert report(tmp_path, name)["duration_s"] == 3600
    assert len(replayed(tmp_path, name, "-i", "1m")) >= len(whole) - 11


def test_a_full_disk_is_reported_and_stops_nothing(tmp_path):
    done = run(tmp_path, "--demo", "--record", "/dev/full", "-f", "line", "-n", "5", "-i", "50ms", status=1)
    assert len(done.stdout.splitlines()) == 5 and "No space left" in done.stderr
    done = run(tmp_path, "record", "/dev/full", "--demo", "--", "sh", "-c", "sleep 0.3; echo done")
    assert done.stdout == "done\n" and "No space left" in done.stderr


def test_a_report_adds_up_and_takes_a_part(tmp_path):
    path = record_demo(tmp_path, "run.jsonl", "host-bound", "30m")
    whole = report(tmp_path, path, "--price", "2")
    assert (whole["simulated"], whole["duration_s"], whole["chips"], whole["chip_hours"], whole["cost_usd"]) == (
        True,
        1800,
        8,
        4,
        8,
    )
    assert whole["idle_chip_hours"] == pytest.approx(4 * (1 - whole["duty_mean_pct"] / 100), abs=0.001)
    assert sum(whole["idle_histogram_s"]) == pytest.approx(8 * 1800)
    assert [finding["id"] for finding in whole["findings"]] == ["host-bound"]
    assert report(tmp_path, path, "--from", "5m", "--to", "15m")["duration_s"] == 600
    assert len(replayed(tmp_path, path, "--from", "5m", "--to", "6m", "-i", "10s")) == 7
    assert "past its end" in run(tmp_path, "report", path, "--from", "1h", status=1).stderr


def test_the_html_report_needs_nothing_else_and_escapes_names(tmp_path):
    page = run(tmp_path, "report", record_demo(tmp_path, "<script>.jsonl", "stalls", "30m"), "-f", "html").stdout
    assert "<svg" in page and "SIMULATED" in page and "<script>.jsonl" in html.unescape(page)
    assert not any(word in page for word in ("<script", "src=", "<link", "url("))


def test_compare_says_what_changed_or_that_nothing_did(tmp_path):
    slow, fast = record_demo(tmp_path, "a.jsonl", "host-bound"), record_demo(tmp_path, "b.jsonl")
    result = json.loads(run(tmp_path, "compare", slow, fast, "-f", "json").stdout)
    assert result["before"] == report(tmp_path, slow)
    change = result["after"]["duty_mean_pct"] - result["before"]["duty_mean_pct"]
    assert result["change"]["duty_mean_pct"] == pytest.approx(change) and change > 30
    assert "noise" not in result["summary"]
    assert "noise" in run(tmp_path, "compare", slow, slow).stdout


def test_a_suspend_is_a_hole(tmp_path, start):
    process = start(TPUTOP, "record", "run.jsonl", "--demo", "--speed", "1", "-i", "100ms")
    path = tmp_path / "run.jsonl"
    wait_for(lambda: path.exists() and path.read_text().count("\n") > 3)
    process.send_signal(signal.SIGSTOP)
    subprocess.run(["sleep", "12"])
    lines = path.read_text().count("\n")
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: path.read_text().count("\n") > lines + 3)
    process.terminate()
    assert process.wait(30) == 0
    totals = report(tmp_path, path)
    assert totals["duration_s"] - sum(totals["idle_histogram_s"]) / 8 > 11


@pytest.mark.unsanitized
@pytest.mark.needs("faketime")
def test_a_clock_that_jumps_moves_only_the_timestamps(tmp_path, stream):
    (clock := tmp_path / "clock").write_text("+0d")
    library = subprocess.run(["faketime", "-f", "+0", "printenv", "LD_PRELOAD"], capture_output=True, text=True).stdout
    env = {"LD_PRELOAD": library.strip(), "FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1"}
    live = stream("--demo", "--record", "run.jsonl", "-i", "100ms", env=env | {"FAKETIME_DONT_FAKE_MONOTONIC": "1"})
    first = live.next()["time"]
    (tmp_path / "new").write_text("-400d")
    (tmp_path / "new").rename(clock)
    live.until(lambda s: s["time"][:4] < first[:4])
    assert live.stop() == 0
    assert 0 < report(tmp_path, "run.jsonl")["duration_s"] < 600
    assert len(replayed(tmp_path, "run.jsonl")) >= len(live.seen)


def test_a_dash_is_standard_output(tmp_path, start):
    (tmp_path / "piped.jsonl").write_text(run(tmp_path, "record", "-", "--demo", "-n", 3, "-i", "50ms").stdout)
    with open(tmp_path / "piped.jsonl", "a") as file:
        assert start(TPUTOP, "record", "-", "--demo", "-n", 2, "-i", "50ms", stdout=file).wait(30) == 0
    assert len(replayed(tmp_path, "piped.jsonl")) == 5 and not (tmp_path / "-").exists()


def test_recording_to_standard_output_ends_with_its_reader(start):
    process = start(TPUTOP, "record", "-", "--demo", "-i", "50ms", stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(30) == 1


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "out"])
@pytest.mark.parametrize("words", ["record {} -- touch ran", "record {} -n 1 -f json", "--record {} --once"])
def test_nothing_else_is_mixed_into_a_recording(tmp_path, start, name, words):
    with open(tmp_path / "out", "w") as file:
        process = start(TPUTOP, "--demo", *words.format(name).split(), stdout=file, stderr=subprocess.PIPE)
    assert b"would be mixed" in process.communicate(timeout=30)[1] and process.returncode == 2
    assert not (tmp_path / "out").read_text() and not (tmp_path / "ran").exists()
