"""`tputop history`: the process, its files, and reading them."""

import os
import shutil
import signal
import socket
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from program import NO_DETECTION, TPUTOP, json_lines, preload, report, run, wait_for
from recordings import add_samples

QUICK = ["--demo", "-i", "50ms"]


def demo_hours(history, hours, *arguments):
    history("run", "--demo", "--speed", "100000", "--duration", f"{hours}h", *arguments)


def has_hole(seen):
    return seen["duration_s"] - seen["covered_s"] > 0.01


def damage(seen):
    return seen["skipped"]["damaged_stretches"]


def test_start_detaches_fully_and_is_harmless_twice(tmp_path, machine, history, start):
    host = machine()
    arguments = [os.path.relpath(word, tmp_path) if word == str(host.root.path) else word for word in host.arguments()]
    with open(tmp_path / "held", "w") as held:
        options = {"pass_fds": [held.fileno()], "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        starters = [start(TPUTOP, "history", "start", *arguments, umask=0, **options) for _ in range(4)]
    said = [starter.communicate(timeout=60)[0] for starter in starters]
    assert [starter.returncode for starter in starters] == [0] * 4
    assert sum("keeping 7d" in text for text in said) == 1 and sum("already running" in text for text in said) == 3
    pid = history.status()["pid"]
    assert os.getsid(pid) == pid and os.readlink(f"/proc/{pid}/cwd") == "/"
    assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)} == {"/dev/null"}
    assert not any(os.path.realpath(fd) == str(tmp_path / "held") for fd in Path(f"/proc/{pid}/fd").iterdir())
    assert "already running" in history("run", *arguments, status=1).stderr
    history.grows(1)
    assert f"running, as pid {pid}" in history("status").stdout
    folder = history.folder()
    assert folder == tmp_path / "state" / "tputop" / socket.gethostname()
    assert {path.stat().st_mode & 0o777 for path in (folder, folder.parent)} == {0o700}
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    history("stop")
    status = history.status()
    assert not status["running"] and status["bytes"] == sum(path.stat().st_size for path in history.volumes())
    assert report(tmp_path)["jobs"][0]["pid"] == host.pid


def test_a_failure_to_start_is_told(tmp_path, history):
    assert "no TPU found" in history("start", *NO_DETECTION, "--sysroot", tmp_path, status=1).stderr
    assert not history.status()["running"]
    (tmp_path / "file").touch()
    assert "cannot make" in history("start", "--demo", env={"XDG_STATE_HOME": f"{tmp_path}/file"}, status=1).stderr
    assert "start|stop|status|run" in history("begin", status=2).stderr


def test_nothing_starts_it_and_no_history_is_told_with_the_cure(tmp_path, machine, history):
    run(tmp_path, *machine().arguments(), "--once")
    for command in ("report", "replay"):
        said = run(tmp_path, command, status=2).stderr
        assert "tputop history start" in said and said.count("\n") == 1
    assert history.status()["end"] is None and "not running" in history("stop").stderr
    assert not (tmp_path / "state").exists()


def test_a_kill_leaves_it_whole_and_stop_then_signals_nobody(tmp_path, history, start):
    history("start", "--demo")
    history.grows(1)
    os.kill(history.status()["pid"], signal.SIGKILL)
    wait_for(lambda: not history.status()["running"])
    before = history.status()
    bystander = start("sleep", 60)
    (history.folder() / "lock").write_text(f'{{"pid":{bystander.pid}}}')
    assert "not running" in history("stop").stderr and bystander.poll() is None
    history("run", "--demo", "-n", 2)
    seen = report(tmp_path)
    assert seen["start"] == before["start"] and damage(seen) == 0 and has_hole(seen)
    assert seen["covered_s"] == before["recorded_s"] + 1


def test_each_sample_is_on_the_disk_at_once(history):
    history("start", "--demo")
    history.grows(2)
    wait_for(lambda: time.time() - datetime.fromisoformat(history.status()["end"]).timestamp() < 1)


def test_its_files_read_as_one_recording(tmp_path, history):
    arguments = ["--demo=stalls", "--speed", "100000", "--duration", "3h"]
    history("run", *arguments)
    run(tmp_path, "record", "one.jsonl.zst", *arguments)
    assert len(history.volumes()) == 4 and history.status()["recorded_s"] == 3 * 3600
    for part in ([], ["--from=-100m", "--to=170m"]):
        whole, one = report(tmp_path, *part), report(tmp_path, "one.jsonl.zst", *part)
        for field in ("duration_s", "covered_s", "chip_hours", "idle_chip_hours"):
            assert whole[field] == one[field]
        # The two were recorded a moment apart.
        assert [event | {"time": None} for event in whole["events"]] == [
            event | {"time": None} for event in one["events"]
        ]
        assert len(whole["jobs"]) == 1
    later = report(tmp_path, "--from", "130m")
    assert report(tmp_path, "--from", later["start"])["duration_s"] == later["duration_s"] == 3000
    assert report(tmp_path, history.volumes()[1])["duration_s"] == 3599


def test_it_is_trimmed_to_keep_and_only_its_own_files_go(tmp_path, history):
    demo_hours(history, 3)
    folder, (first, second, third, _) = history.folder(), history.volumes()
    add_samples(tmp_path, folder / "00000000-20200101T000000Z.jsonl.zst")
    shutil.copy(first, folder / "00000001-saved.jsonl.zst")
    (folder / "notes.txt").write_text("mine")
    os.mkfifo(folder / "00000002-pipe.jsonl.zst")
    second.write_bytes(b"\0" * 40 + second.read_bytes()[40:])
    kept = {path: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != "lock"}
    seen = report(tmp_path)
    assert has_hole(seen) and sum("Skipped" in note for note in seen["notes"]) == 5
    assert "notes.txt" in history("status").stdout
    demo_hours(history, 4, "--keep", "2h", "--yes")
    assert 2 * 3600 <= history.status()["recorded_s"] <= 2.25 * 3600
    gone = [path for path in kept if not path.exists()]
    assert len(gone) == 3 and first in gone and third in gone
    assert all(path.read_bytes() == content for path, content in kept.items() if path not in gone)


@pytest.mark.parametrize("name", ["99999999-old.jsonl.zst", "20261224-run.jsonl.zst"])
def test_a_foreign_file_with_a_high_number_loses_no_later_run(history, name):
    history("run", "--demo", "-n", 1)
    (history.folder() / name).write_text("mine")
    for _ in range(2):
        history("run", "--demo", "-n", 1)
    status = history.status()
    assert (status["files"], len(status["notes"])) == (3, 1)


def test_a_long_keep_is_remembered_and_a_short_one_is_not(history):
    for given, then_s in ((["--keep", "30d"], 30 * 86400), (["--keep", "1h"], 7 * 86400)):
        history("run", "--demo", "-n", 1, *given)
        history("run", "--demo", "-n", 1)
        assert history.status()["keep_s"] == then_s


def test_damage_within_a_file_costs_only_that_stretch(tmp_path, history):
    demo_hours(history, 3)
    volume = history.volumes()[1]
    content = bytearray(volume.read_bytes())
    content[len(content) // 2] ^= 0xFF
    volume.write_bytes(content)
    seen = report(tmp_path)
    assert damage(seen) == 1 and seen["duration_s"] == 3 * 3600 and seen["covered_s"] > 2.8 * 3600


@pytest.mark.parametrize("ended_s", [400 * 86400, -400 * 86400])
def test_a_clock_that_jumps_deletes_nothing(tmp_path, machine, history, ended_s):
    arguments = machine().arguments()
    history.plant(arguments, 2 * 3600, ended_s)
    history("run", *arguments, "-n", 2, "--keep", "1d")
    seen = report(tmp_path)
    assert len(history.volumes()) == 4 and seen["covered_s"] >= 2 * 3600 + 1 and has_hole(seen)


def test_a_demo_neither_displaces_nor_joins_real_runs(tmp_path, machine, history):
    arguments = machine().arguments()
    history.plant(arguments, 600)
    demo_hours(history, 2, "--keep", "10m")
    seen, status = report(tmp_path), history.status()
    assert not seen["simulated"] and seen["covered_s"] == 600 and "simulated runs are left out" in seen["notes"][0]
    assert not status["simulated"] and status["recorded_s"] == 600
    assert not json_lines(run(tmp_path, "replay", "--once", "-f", "json").stdout)[0]["simulated"]
    history("run", *arguments, "-n", 1)
    seen = report(tmp_path)
    assert not seen["simulated"] and 600 <= seen["covered_s"] <= seen["duration_s"] < 1800


def test_a_home_that_hosts_share_mixes_nothing_up(tmp_path, history):
    other = preload("history") | {"SHIM_HOST": "../other"}
    history("start", *QUICK)
    history("run", "--demo", "--speed", "100000", "--duration", "1h", env=other)
    (theirs,) = (tmp_path / "state" / "tputop" / "_._other").glob("00000002-*")
    assert report(tmp_path, env=other)["duration_s"] == 3600 and history.status()["running"]
    shutil.copy(theirs, history.folder())
    seen = report(tmp_path)
    assert seen["duration_s"] < 600 and any("another host's" in note for note in seen["notes"])


def test_it_stops_short_of_a_full_disk_and_resumes(tmp_path, history):
    history("start", *QUICK, env=preload("history") | {"SHIM_FULL_WHILE": f"{tmp_path}/full"})
    (tmp_path / "full").touch()
    paused = wait_for(lambda: (status := history.status())["paused"] and status)
    assert "free" in paused["message"] and "cannot write" in history("status").stdout
    assert history.status()["bytes"] == paused["bytes"]
    (tmp_path / "full").unlink()
    history.grows(0.5)
    assert not history.status()["paused"] and not has_hole(report(tmp_path))


def test_a_write_that_fails_is_made_good(tmp_path, history):
    history("start", *QUICK)
    subprocess.run(["prlimit", "--pid", str(pid := history.status()["pid"]), "--fsize=100:"], check=True)
    wait_for(lambda: '"paused":true' in (history.folder() / "lock").read_text())
    subprocess.run(["prlimit", "--pid", str(pid), "--fsize=unlimited:"], check=True)
    history.grows(1)
    seen = report(tmp_path)
    assert not has_hole(seen) and not damage(seen) and not history.status()["notes"]


def test_it_goes_on_when_its_folder_is_deleted(history):
    history("start", *QUICK)
    pid, folder = history.status()["pid"], history.folder()
    os.kill(pid, signal.SIGSTOP)
    shutil.rmtree(folder.parent, ignore_errors=True)
    os.kill(pid, signal.SIGCONT)
    history.grows(0.2)
    assert history.status()["pid"] == pid


def test_a_replay_opens_on_all_of_it_and_follows_it_into_new_files(tmp_path, history, tmux):
    demo_hours(history, 2)
    terminal = tmux("replay", size=(120, 40))
    terminal.shows("2h 00m of 2h 00m", "whole run")
    demo_hours(history, 2)
    terminal.shows("of 4h 00m")
    terminal.press("Home")
    terminal.shows("s of 4h 00m")
    (first,) = json_lines(run(tmp_path, "replay", "--once", "-f", "json").stdout)
    assert first["time"] == history.status()["start"]


def test_it_runs_hooks_and_status_tells_of_their_failure(machine, history):
    host = machine()
    history("start", *host.arguments(), "--on-finding", "job-ended=echo no luck >&2; false")
    host.set(job=False)
    wait_for(lambda: "no luck" in (history.status()["message"] or ""))
