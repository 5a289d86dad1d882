"""Recordings that were joined, packed by other programs, damaged or made to be large."""

import json
import random
import re
import subprocess
import tarfile

import pytest
from program import ROOT, TPUTOP, environment, record_demo, report, run
from recordings import HEADER, add_samples, both_forms, line, packed, plain_text, steady_run, times

SLOW, FAST = steady_run(20, 54.5), steady_run(10, 94.9, start=1_800_000_100)


def left_open(data):
    """A frame with no end, as a recorder that was killed leaves it: one raw block."""
    return b"\x28\xb5\x2f\xfd\x04\x38" + (len(data) << 3).to_bytes(3, "little") + data


JOINS = {
    "plain": lambda a, b: a + b,
    "zst": lambda a, b: packed(a) + packed(b),
    "in one frame": lambda a, b: packed(a + b),
    "plain then zst": lambda a, b: a + packed(b),
    "zst then plain": lambda a, b: packed(a) + b,
    "killed then zst": lambda a, b: left_open(a) + packed(b),
    "killed then plain": lambda a, b: left_open(a) + b,
    "no line end": lambda a, b: a[:-1] + b,
    "torn": lambda a, b: a + b'{"time":18' + b,
    "no second header": lambda a, b: a + b[len(HEADER) :],
}


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize("runs", [(SLOW, FAST), (FAST, SLOW)], ids=["in order", "reversed"])
def test_joined_recordings_all_count_and_are_continued(tmp_path, join, runs):
    (tmp_path / "both").write_bytes(JOINS[join](*runs))
    totals = report(tmp_path, "both")
    assert (totals["covered_s"], totals["duty_mean_pct"]) == (30, 67.97)
    assert totals["skipped"]["damaged_stretches"] == (join == "torn")
    before = times(tmp_path, "both")
    add_samples(tmp_path, "both")
    assert len(before) == 32 and times(tmp_path, "both")[:-3] == before


@both_forms
def test_seeking_finds_each_of_several_joined_runs(tmp_path, tmux, name):
    runs = [("healthy", "20m"), ("host-bound", "10m"), ("healthy", "30m")]
    parts = [record_demo(tmp_path, f"{number}{name}", *settings) for number, settings in enumerate(runs)]
    (tmp_path / name).write_bytes(b"".join(part.read_bytes() for part in parts))
    # Each run follows the one before after a hole of 10 s.
    for part, start in zip(parts, (0, 1210, 1820)):
        joined = report(tmp_path, name, "--from", f"{start + 300}s", "--to", f"{start + 500}s")
        alone = report(tmp_path, part, "--from", "300s", "--to", "500s")
        assert all(joined[key] == alone[key] for key in ("start", "covered_s", "duty_mean_pct", "skipped"))
    terminal = tmux("replay", name, "--at", "28m", "--speed", "0.01")
    terminal.shows("28m of 1h", " 43% ")
    terminal.press("End")
    terminal.shows("1h 00m of 1h 00m")


@pytest.mark.parametrize("piped", [False, True], ids=["with its size", "from a pipe"])
def test_a_foreign_frame_that_is_cut_off_keeps_all_that_could_be_read(tmp_path, piped):
    source, path = record_demo(tmp_path, "run.jsonl", duration="50m"), tmp_path / "cut.zst"
    data = (packed(source.read_bytes()) if piped else packed(b"", "zstd", "-c", source))[:-3000]
    path.write_bytes(data)
    before = times(tmp_path, path)
    assert len(before) > 1000
    done = add_samples(tmp_path, path, status=0 if piped else 1)
    if piped:
        assert re.search(r"cut \d+ bytes", done.stderr) and plain_text(path)
        assert times(tmp_path, path)[:-3] == before
    else:
        assert "cut off" in done.stderr and path.read_bytes() == data


def test_a_torn_raw_block_keeps_its_whole_lines(tmp_path):
    (path := tmp_path / "run.zst").write_bytes(left_open(SLOW)[:-200])
    before = times(tmp_path, path)
    add_samples(tmp_path, path)
    assert len(before) > 15 and times(tmp_path, path)[:-3] == before and plain_text(path)


@both_forms
def test_a_repair_says_how_much_it_cut(tmp_path, name):
    path = record_demo(tmp_path, name, duration="20s")
    whole = path.read_bytes()
    path.write_bytes(whole + b'{"time":17')
    assert "cut 10 bytes" in add_samples(tmp_path, name).stderr
    assert path.read_bytes().startswith(whole) and add_samples(tmp_path, name).stderr == ""


def test_a_file_that_only_holds_a_recording_is_left_alone(tmp_path):
    for name in ("run.jsonl", "run.jsonl.zst"):
        with tarfile.open(tmp_path / f"{name}.tar", "w") as archive:
            archive.add(record_demo(tmp_path, name, duration="20s"), name)
    (tmp_path / "manual.md").write_bytes((ROOT / "docs" / "reference.md").read_bytes())
    (tmp_path / "manual.zst").write_bytes(packed(b"# Notes\n" + SLOW))
    (tmp_path / "newer").write_bytes(SLOW + FAST.replace(b'"version":1', b'"version":2'))
    for name in ("run.jsonl.tar", "run.jsonl.zst.tar", "manual.md", "manual.zst", "newer"):
        before = (tmp_path / name).read_bytes()
        assert name in add_samples(tmp_path, name, status=1).stderr
        assert (tmp_path / name).read_bytes() == before
    (tmp_path / "saved").write_bytes(b"\xef\xbb\xbf" + SLOW)
    add_samples(tmp_path, "saved")


def test_the_intact_frames_open_when_the_start_is_damaged(tmp_path):
    path = record_demo(tmp_path, "run.jsonl.zst", duration="1h")
    data = path.read_bytes()
    for start, least_s in ((b"x", 3600), (bytes(4096), 3400)):
        path.write_bytes(start + data[len(start) :])
        totals = report(tmp_path, path)
        assert totals["covered_s"] >= least_s and totals["skipped"]["damaged_stretches"] == 1


@pytest.mark.parametrize("command", [["pzstd", "-1", "-c"], ["zstd", "--long"], ["zstd", "--fast", "--no-check"]])
def test_other_ways_to_compress_read_the_same(tmp_path, command):
    source = record_demo(tmp_path, "run.jsonl", duration="4h")
    (tmp_path / "run.zst").write_bytes(packed(source.read_bytes(), *command))
    for part in ([], ["--from", "230m"]):
        assert report(tmp_path, "run.zst", *part) == report(tmp_path, source, *part)
    add_samples(tmp_path, "run.zst")
    assert plain_text(tmp_path / "run.zst").count('"mono"') == 4 * 3600 + 1 + 3


def full_line(hosts):
    return b'{"time":1800000021,"mono":21,"full":true,"hosts":[' + hosts + b"]}\n"


def growing_hosts():
    changes = ({"host": host, "sources": [0] * 256} for host in range(4096))
    return full_line(b"{}," * 4095 + b"{}") + b"".join(
        line(time=1800000022, mono=21 + (1 + number) / 1000, hosts=[change]) for number, change in enumerate(changes)
    )


TOO_LARGE = {
    "160 MB for a line": lambda: packed(full_line(b"{}," * 5_000_000 + b"{}")),
    "160 MB for a line once parsed": lambda: packed(full_line(b"1.5," * 4_000_000 + b"0")),
    "16 MiB for a line": lambda: packed(b'{"format":"tputop-recording","note":"' + b"x" * (40 << 20) + b'"}\n'),
    "32 levels of nesting": lambda: packed(full_line(b"[" * 10_000 + b"]" * 10_000)),
    "4,096 hosts": lambda: packed(full_line(b"{}," * 4096 + b"{}")),
    "1,024 devices a host": lambda: packed(full_line(b'{"devices":[' + b"{}," * 1024 + b"{}]}")),
    "128 MiB for a zstd window": lambda: packed(FAST, "zstd", "--long=30"),
}


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_what_is_past_a_limit_is_named_and_the_rest_opens(tmp_path, limit):
    part = TOO_LARGE[limit]()
    (tmp_path / "run.zst").write_bytes(packed(SLOW) + part + packed(FAST))
    totals = report(tmp_path, "run.zst")
    assert (totals["covered_s"], totals["skipped"]["damaged_stretches"]) == (30, 1)
    assert limit in " ".join(totals["notes"])
    for data in (part, packed(HEADER) + part):
        (tmp_path / "run.zst").write_bytes(data)
        assert limit in run(tmp_path, "report", "run.zst", status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("item", [b"{}", b"[]", b"1.5", b'{"a":1.5}', None])
def test_a_small_file_takes_little_memory(tmp_path, item):
    counts = (100_000, 165_000, 300_000, 1_100_000, 15_000_000 // len(item + b",")) if item else ()
    lines = b"".join(full_line((item + b",") * count + b"0") for count in counts) or growing_hosts()
    (tmp_path / "run.zst").write_bytes(packed(SLOW + lines))
    command = ["prlimit", "--data=200000000", TPUTOP, "report", "run.zst"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0 and "past the limit" in done.stdout, done.stderr


def test_a_reading_holds_across_the_ends_of_a_part(tmp_path):
    rows = "".join(f"2026-01-01T0{hour}:00:00Z,{duty}\n" for hour, duty in enumerate((20, 40, 80, 10)))
    (tmp_path / "log.csv").write_text("time,duty_pct\n" + rows)
    part = ["--from", "30m", "--to", "150m"]
    totals = report(tmp_path, "log.csv", *part)
    assert (totals["duration_s"], totals["chip_hours"], totals["duty_mean_pct"]) == (7200, 2, 45)
    assert json.loads(run(tmp_path, "compare", "log.csv", "log.csv", *part, "-f", "json").stdout)["after"] == totals
    assert report(tmp_path, "log.csv", "--from", "70m", "--to", "80m")["duration_s"] == 600


@pytest.mark.parametrize("seed", range(8))
def test_adjoining_parts_add_up(tmp_path, seed):
    chance, data, mono = random.Random(seed), HEADER, 0
    interval = chance.choice([1, 10, 60, 3600])
    for _ in range(200):
        host = {"name": "h", "accelerator": "v6e", "devices": [{}, {"chip": 1}], "read": "duty_pct"}
        host["duty_pct"] = [chance.randint(2, 100) for _ in range(2)]
        data += line(time=1_800_000_000 + mono, mono=mono, full=True, interval_ms=1000 * interval, hosts=[host])
        # One step in ten is a hole.
        last, mono = mono, mono + interval * chance.choice([0.5, 1, 1, 1, 1, 1, 1, 2, 3, 9])
    (tmp_path / "run.jsonl").write_bytes(data)

    def sums(start, end):
        totals = report(tmp_path, "run.jsonl", "--from", f"{start}ms", "--to", f"{end}ms")
        return [totals[key] for key in ("covered_s", "chip_hours", "idle_chip_hours", "cost_usd", "idle_cost_usd")]

    for _ in range(4):
        a, b, c = (round((third + chance.uniform(0.1, 0.9)) * last / 3 * 1000) for third in range(3))
        assert [x + y for x, y in zip(sums(a, b), sums(b, c))] == pytest.approx(sums(a, c), abs=3e-6)
