"""The history deletes and drops nothing unasked, and tells what it could not write."""

import os
import resource
import signal
import subprocess
from datetime import datetime

import pytest
from program import NO_DETECTION, TPUTOP, json_lines, preload, report, run, wait_for
from recordings import HEADER, add_samples, line, packed, plain_text, steady_run

DAY_S = 86400
QUICK = ["--demo", "-i", "50ms"]


def plant_days(history, days):
    """Files as the first release wrote them, which state no keep. Each claims half a day."""
    folder = history.folder()
    folder.mkdir(parents=True, mode=0o700)
    for index in range(2 * days):
        name, at = f"{index + 1:08}-20200101T000000Z.jsonl.zst", index * DAY_S // 2
        times = {"first_mono_ms": 1000 * at, "first_time_ms": 1000 * (1_600_000_000 + at), "previous_ms": 500 * DAY_S}
        mark = line(history={"file": name, "host": folder.name, "sources": 1, "simulated": False} | times)
        sample = line(time=1_600_000_000 + at, mono=at, full=True, interval_ms=1000, hosts=[{"name": "h"}])
        (folder / name).write_bytes(packed(HEADER + mark) + packed(sample))
    return set(history.volumes())


def configure(home, text):
    (home / "config" / "tputop").mkdir(parents=True, exist_ok=True)
    (home / "config" / "tputop" / "config").write_text(text)


@pytest.mark.parametrize("number", ["30", "1.5", "30 "])
def test_a_keep_needs_a_unit(tmp_path, history, number):
    assert "needs a unit" in history("run", "--demo", "-n", 1, "--keep", number, status=2).stderr
    configure(tmp_path, f"keep = {number}\n")
    assert "config:1: keep" in history("run", "--demo", "-n", 1, status=2).stderr
    configure(tmp_path, "")


def test_the_wait_of_a_hook_needs_a_unit(tmp_path):
    assert "needs a unit" in run(tmp_path, "--demo", "--once", "--on-finding", "unused:30=true", status=2).stderr
    run(tmp_path, "--demo", "--once", "--on-finding", "unused:0=true")


@pytest.mark.parametrize("action", ["start", "run"])
@pytest.mark.parametrize("shorter", ["1m", "8d"])
def test_a_keep_that_would_delete_needs_yes(tmp_path, machine, history, action, shorter):
    once = [*machine().arguments(), "-n", 1]
    planted = plant_days(history, 10)
    history("run", *once, "--keep", "30d")
    assert "--yes" in history(action, *once, "--keep", shorter, status=1).stderr
    configure(tmp_path, f"keep = {shorter}\n")
    assert "--yes" in history(action, *once, status=1).stderr
    assert planted <= set(history.volumes()) and history.status()["keep_s"] == 30 * DAY_S
    history("run", *once, "--yes")
    assert min(planted) not in history.volumes()
    # What time alone deletes needs no leave.
    history("run", *once)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("upset", ["demo", "no lock"])
def test_a_plain_start_forgets_no_long_keep(machine, history, upset, stated):
    once = [*machine().arguments(), "-n", 1]
    planted = plant_days(history, 10)
    if stated:
        history("run", *once, "--keep", "30d")
    if upset == "demo":
        history("run", "--demo", "-n", 1, "--keep", "1h")
    else:
        (history.folder() / "lock").unlink(missing_ok=True)
    history("run", *once)
    assert planted <= set(history.volumes()) and history.status()["keep_s"] == (30 if stated else 10) * DAY_S


def test_a_long_keep_has_room_to_match(history):
    history("run", "--demo", "-n", 1, "--keep", "70d")
    assert history.status()["limit_bytes"] == 10 * (256 << 20)


def test_a_demo_that_fills_the_room_displaces_no_real_run(machine, history):
    planted = plant_days(history, 2)
    history("run", "--demo", "-n", 1)
    demo = history.volumes()[-1]
    history("run", "--demo", "-n", 1)
    os.truncate(demo, 300 << 20)
    history("run", *machine().arguments(), "-n", 1)
    assert planted <= set(history.volumes()) and not demo.exists()


def test_it_does_not_start_on_a_full_disk(tmp_path, history):
    (tmp_path / "full").touch()
    env = preload("history") | {"SHIM_FULL_WHILE": f"{tmp_path}/full"}
    assert "not written" in history("start", "--demo", env=env, status=1).stderr
    assert not history.status()["running"]


def test_a_stop_writes_what_waited_for_room(tmp_path, history):
    history("start", *QUICK, env=preload("history") | {"SHIM_FULL_WHILE": f"{tmp_path}/full"})
    (tmp_path / "full").touch()
    paused = wait_for(lambda: (status := history.status())["paused"] and status)
    assert "cannot write" in history("start", *QUICK, status=1).stderr
    history("stop")
    assert history.status()["recorded_s"] > paused["recorded_s"]


def test_a_stop_that_cannot_write_says_so_and_fails(history):
    history("start", "--demo=pod", "-i", "50ms")
    pid = history.status()["pid"]
    # The lock stays within this size, and no file of samples does.
    wait_for(lambda: history.volumes()[-1].stat().st_size > 2048)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2048, 2048))
    wait_for(lambda: history.status()["paused"])
    assert "was not written" in history("stop", status=1).stderr


def is_sealed(path):
    return subprocess.run(["zstd", "-tq", path], capture_output=True).returncode == 0


@pytest.mark.parametrize("torn_bytes", [0, 3])
def test_a_killed_file_is_sealed_by_the_next_start(tmp_path, history, torn_bytes):
    history("start", *QUICK)
    history.grows(0.5)
    os.kill(history.status()["pid"], signal.SIGKILL)
    wait_for(lambda: not history.status()["running"])
    (killed,) = history.volumes()
    os.truncate(killed, killed.stat().st_size - torn_bytes)
    before = report(tmp_path, killed)
    assert not is_sealed(killed)
    history("run", "--demo", "-n", 1)
    after = report(tmp_path, killed)
    assert is_sealed(killed) and after["duration_s"] == before["duration_s"]
    assert not after["skipped"]["damaged_stretches"]


def test_a_killed_recording_is_sealed_when_it_is_continued(tmp_path, start):
    path = tmp_path / "run.jsonl.zst"
    process = start(TPUTOP, "record", path, *QUICK)
    wait_for(lambda: path.exists() and path.stat().st_size > 2000)
    process.kill()
    process.wait()
    assert not is_sealed(path)
    add_samples(tmp_path, path)
    assert is_sealed(path)


@pytest.mark.parametrize("file", [[], ["run.jsonl"], ["run.jsonl.zst"]])
def test_each_later_run_is_marked(tmp_path, history, file):
    for _ in range(3):
        run(tmp_path, *(["record", *file] if file else ["history", "run"]), *QUICK, "-n", 3)
    text = "".join(plain_text(tmp_path / path) for path in file or history.volumes())
    assert text.count('{"new_run":true}') == 2 and not report(tmp_path, *file)["skipped"]["damaged_stretches"]


@pytest.mark.parametrize("file", [[], ["run.jsonl"], ["run.jsonl.zst"]])
def test_a_restart_is_a_hole_of_its_true_length(tmp_path, history, file):
    for _ in range(4):
        run(tmp_path, *(["record", *file] if file else ["history", "run"]), *QUICK, "-n", 3)
    seen, samples = report(tmp_path, *file), json_lines(run(tmp_path, "replay", *file, "-f", "json").stdout)
    stamps = [datetime.fromisoformat(s["time"]) for s in samples]
    assert seen["duration_s"] == pytest.approx((stamps[-1] - stamps[0]).total_seconds(), abs=1.5)
    assert seen["covered_s"] < seen["duration_s"]


def test_joined_runs_lie_as_far_apart_as_they_were(tmp_path):
    (tmp_path / "both").write_bytes(steady_run(10, 50) + steady_run(10, 50, start=1_800_000_012))
    seen = report(tmp_path, "both")
    assert (seen["duration_s"], seen["covered_s"]) == (22, 20)


@pytest.fixture
def users_home(tmp_path):
    """A folder that is not root's."""
    home = tmp_path / "user"
    home.mkdir()
    if os.geteuid() == 0:
        os.chown(home, 1000, 1000)
    return home


@pytest.mark.parametrize("state", ["", "state"])
def test_roots_history_is_not_in_the_users_home(tmp_path, history, users_home, state):
    env = preload("history") | {"SHIM_ROOT_HOME": f"{tmp_path}/root", "HOME": str(users_home)}
    env["XDG_STATE_HOME"] = state and f"{users_home}/{state}"
    assert f"{tmp_path}/root/.local/state/tputop/" in history("status", env=env).stdout
    # A user who only plays root is refused the folder, once that is made.
    history("run", "--demo", "-n", 1, env=env, status=int(os.geteuid() != 0))
    assert not list(users_home.iterdir())


def test_a_recording_belongs_to_the_owner_of_its_folder(tmp_path, users_home):
    add_samples(tmp_path, users_home / "run.jsonl")
    assert (users_home / "run.jsonl").stat().st_uid == users_home.stat().st_uid


def test_text_that_was_added_to_a_recording_is_not_cut(tmp_path):
    (tmp_path / "run.jsonl").write_bytes(steady_run(3, 50) + b"the run with the new loader")
    add_samples(tmp_path, "run.jsonl")
    assert b"\nthe run with the new loader\n" in (tmp_path / "run.jsonl").read_bytes()


@pytest.mark.parametrize("command", [["replay", "-f", "csv"], ["report"], ["compare", "run.jsonl"]])
def test_no_output_goes_onto_its_own_input(tmp_path, start, command):
    (tmp_path / "run.jsonl").write_bytes(whole := steady_run(30, 50))
    (tmp_path / "link").symlink_to("run.jsonl")
    with open(tmp_path / "run.jsonl", "ab") as output:
        assert start(TPUTOP, *command, "link", stdout=output).wait(30) == 2
    assert (tmp_path / "run.jsonl").read_bytes() == whole


@pytest.mark.parametrize("log", ["train.log", "link"])
def test_no_recording_goes_onto_the_jobs_log(tmp_path, log):
    (tmp_path / "train.log").touch()
    (tmp_path / "link").symlink_to("train.log")
    said = run(tmp_path, "record", "train.log", "--log", log, "-n", 1, *NO_DETECTION, status=2).stderr
    assert "the job's log" in said and not (tmp_path / "train.log").read_bytes()
