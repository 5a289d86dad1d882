"""Finding and following the output of real processes, which would notice if they were disturbed."""

import json
import os
import subprocess
import time

import pytest
from program import finding_ids, json_lines, report, run, snapshot, wait_for
from talking import HEAD, OUT_OF_MEMORY, SECRET, Talker, at_step, graft, jobs, progress, show_process, steps
from terminal import Tmux


@pytest.fixture
def host(machine):
    return machine(job=False, chip="v5e", agent="absent")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "train.log"


@pytest.fixture
def talker(host, keep, log):
    def started(output=None, mode="wb", **options):
        return keep(Talker(host, output or keep(log.open(mode)), **options))

    return started


@pytest.fixture
def watch(host, stream):
    return lambda *arguments: stream(*host.arguments(), "--interval", "200ms", *arguments)


def once(home, host, *arguments):
    """The first snapshot of a run. A loaded machine may miss the half second that it waits for a log."""
    for _ in range(5):
        if progress(seen := snapshot(home, *host.arguments(), *arguments)):
            break
    return seen


def written(log, text):
    wait_for(lambda: log.exists() and log.read_text().endswith(text))


def filter_process(start, host, *command, **options):
    process = start(*command, **{"stdin": subprocess.PIPE} | options)
    show_process(host, process.pid)
    return process


@pytest.mark.unsanitized
def test_doctor_tells_of_formats_that_read_that_are_faulty_and_that_are_given_up(tmp_path, host, talker, log):
    folder = tmp_path / "config/tputop/formats"
    folder.mkdir(parents=True)
    slow = {"name": "slow", "lines": [{"pattern": "(a+)+b(?<loss>\\d)"}]}
    (folder / "slow.json").write_text(json.dumps(slow))
    talker().say(("a" * 60 + "cb1\n") * 20 + steps(0, 9))
    written(log, steps(9, 9))
    wait_for(lambda: "slow backtracks too much" in run(tmp_path, "--once", *host.arguments()).stdout)
    faulty = {"name": "faulty", "lines": [{"pattern": "step: (?<loss>\\d)", "samples": ["no match"]}]}
    (folder / "faulty.json").write_text(json.dumps(faulty))
    wanted = ("MaxText: progress in 10 of 30 lines", "slow backtracks too much", "faulty.json")

    def doctor_says_all():
        said = run(tmp_path, "doctor", *host.arguments()).stdout
        return all(words in said for words in wanted)

    wait_for(doctor_says_all)


@pytest.mark.unsanitized
def test_the_first_snapshot_of_a_long_run_has_its_progress(tmp_path, host, talker, log):
    talker().say(HEAD + steps(0, 9) + ("noise " * 20 + "\n") * 50_000 + steps(4000, 4100, "0102 03:04:05.000000"))
    written(log, steps(4100, 4100))
    seen = progress(once(tmp_path, host))
    assert (seen["step"], seen["total_steps"], seen["step_s"], seen["loss"]) == (4100, 5000, 0.5, 2.5)
    assert seen["age_s"] < 60
    assert "read from a file" in run(tmp_path, "doctor", *host.arguments()).stdout
    assert not progress(snapshot(tmp_path, *host.arguments(), "--log", "off"))


def test_stderr_is_read_and_the_arguments_give_the_total(tmp_path, host, talker, log, keep):
    program = f"os.write(2, {steps(1, 9).encode()})"
    talker(subprocess.DEVNULL, stderr=keep(log.open("wb")), program=program, arguments=["--max-steps", "1_200"])
    seen = progress(once(tmp_path, host))
    assert (seen["step"], seen["total_steps"]) == (9, 1200)


@pytest.mark.parametrize("filters", [0, 2])
def test_a_job_behind_tee_loses_no_line(host, talker, log, start, watch, tmp_path, keep, filters):
    end = filter_process(start, host, "tee", log, stdout=keep((tmp_path / "screen").open("wb")))
    for _ in range(filters):
        before, end = end, filter_process(start, host, "cat", stdout=end.stdin)
        before.stdin.close()
    wait_for(log.exists)
    job, watched = talker(end.stdin), watch()
    for step in range(0, 200, 20):
        job.say(steps(step, step + 19))
        watched.next()
    watched.until(at_step(199))
    assert log.read_text() == (tmp_path / "screen").read_text() == steps(0, 199)


def test_a_pipe_is_left_to_its_reader_and_the_cure_is_given(tmp_path, host, talker, watch):
    job = talker(subprocess.PIPE).say(steps(0, 40))
    watched = watch()
    for _ in range(8):
        assert not progress(watched.next())
    pipe = os.readlink(f"/proc/{job.pid}/fd/1")
    assert pipe not in subprocess.getoutput(f"ls -l /proc/{watched.process.pid}/fd")
    assert "--log FILE" in run(tmp_path, "doctor", *host.arguments()).stdout
    job.end()
    assert job.process.stdout.read().decode() == steps(0, 40)


def test_a_pane_is_read_and_typed_keys_reach_the_job(tmp_path, host, watch, keep):
    (tmp_path / "earlier").write_text(steps(700, 720) + OUT_OF_MEMORY)
    (tmp_path / "job.py").write_text(
        "import os, sys\nopen('pid', 'w').write(f'{os.getpid()} {os.environ[\"TMUX\"].split(\",\")[1]}')\n"
        "for line in sys.stdin:\n    open('keys', 'a').write(line)\n    print(open(line.strip()).read(), end='')\n"
    )
    (tmp_path / "first").write_text(steps(0, 20))
    (tmp_path / "second").write_text(steps(21, 30))
    pane = keep(Tmux(tmp_path, ["sh", "-c", "cat earlier; exec python3 job.py"]))
    pid, server = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().split())
    show_process(host, server)
    graft(host, pid)
    watched = watch()
    assert not progress(watched.next())
    for name, step in (("first", 20), ("second", 30)):
        pane.press(name, "Enter")
        assert progress(watched.until(at_step(step)))["step_s"] == 0.5
    assert (tmp_path / "keys").read_text() == "first\nsecond\n"
    assert pane.run("list-buffers") == ""
    assert all(progress(seen).get("step", 0) <= 30 for seen in watched.seen)


def test_a_bare_terminal_keeps_its_keys(tmp_path, host, talker):
    master, slave = os.openpty()
    talker(slave)
    os.write(master, b"typed\n")
    assert "goes to a terminal" in run(tmp_path, "doctor", *host.arguments()).stdout
    assert os.read(slave, 100) == b"typed\n"
    os.close(master)
    os.close(slave)


def test_another_log_of_the_job_is_read_where_its_output_is_not(tmp_path, host, talker):
    program = f"f = open('{tmp_path}/output.log', 'w'); f.write({steps(0, 12)!r}); f.flush()"
    talker(subprocess.PIPE, program=program)
    assert progress(once(tmp_path, host))["step"] == 12


@pytest.mark.parametrize("how", ["rename", "delete", "cut", "cut and append", "reopen"])
def test_rotation_is_followed(tmp_path, talker, log, watch, how):
    reopen = "import signal; signal.signal(10, lambda *_: [os.dup2(os.open('train.log', 0o101), 1), os.dup2(1, 2)])"
    job = talker(mode="ab" if how == "cut and append" else "wb", program=reopen, cwd=tmp_path).say(steps(0, 20))
    watched = watch()
    watched.until(at_step(20))
    if how == "delete":
        log.unlink()
    elif how.startswith("cut"):
        os.truncate(log, 0)
    else:
        log.rename(tmp_path / "train.log.1")
    if how == "reopen":
        job.process.send_signal(10)
        wait_for(lambda: os.readlink(f"/proc/{job.pid}/fd/2") == str(log))
    job.say(steps(21, 30))
    assert progress(watched.until(at_step(30)))["step_s"] == 0.5


@pytest.mark.parametrize("greeting", ["", "starting\n"])
def test_an_earlier_run_in_the_same_file_is_not_this_jobs(talker, log, watch, greeting):
    log.write_text(HEAD + steps(0, 900) + OUT_OF_MEMORY)
    time.sleep(0.1)  # the clocks of files and of processes tick every 10 ms
    job = talker(mode="ab").say(greeting)
    written(log, greeting)
    watched = watch()
    for _ in range(5):
        assert not progress(watched.next())
    job.say(steps(0, 9))
    assert progress(watched.until(at_step(9)))["total_steps"] is None
    job.end()
    assert "job-failed" not in finding_ids(watched.until(lambda seen: not jobs(seen)))


def test_a_file_that_two_jobs_write_is_nobodys(tmp_path, host, talker, log, watch, keep):
    first = talker(mode="ab", nodes=[0]).say(steps(0, 20))
    watched = watch()
    watched.until(at_step(20, first.pid))
    second = talker(mode="ab", nodes=[1]).say(steps(500, 520))
    alone = talker(keep((tmp_path / "own.log").open("wb")), nodes=[2]).say(steps(0, 7))
    watched.until(lambda seen: at_step(7, alone.pid)(seen) and not progress(seen, first.pid))
    assert not progress(watched.next(), second.pid)
    assert run(tmp_path, "doctor", *host.arguments()).stdout.count("mixed with another") == 2


def test_a_flood_is_skipped_and_its_end_is_read(talker, watch):
    job, watched = talker().say(steps(0, 9)), watch()
    watched.until(at_step(9))
    job.say(("x" * 99 + "\n") * 400_000 + steps(10, 30))
    watched.until(at_step(30))
    read = open(f"/proc/{watched.process.pid}/io").read().split()[1]
    assert int(read) < 30e6


def test_a_crash_behind_tee_is_told_and_replayed_without_the_logs_text(tmp_path, host, talker, log, start, watch):
    tee = filter_process(start, host, "tee", log, stdout=subprocess.DEVNULL)
    wait_for(log.exists)
    job = talker(tee.stdin).say(HEAD + steps(0, 20))
    watched = watch("--record", "run.jsonl")
    watched.until(at_step(20))
    job.say("Finished XLA compilation of jit(train_step) in 1.5 sec\n" + steps(21, 22) + OUT_OF_MEMORY).end()
    watched.until(lambda seen: {"out-of-memory", "job-failed"} <= set(finding_ids(seen)) and not jobs(seen))
    watched.stop()
    assert all("job-failed" in finding_ids(seen) for seen in watched.seen if "unused" in finding_ids(seen))
    replayed = run(tmp_path, "replay", "run.jsonl", "--format", "json").stdout
    for live, again in zip(watched.seen, json_lines(replayed)):
        assert jobs(live) == jobs(again)
        assert live["findings"] == again["findings"]
    whole = report(tmp_path, "run.jsonl")
    assert whole["progress"]["step"] == 22
    assert [event["kind"] for event in whole["events"]].count("compile") == 1
    exports = [run(tmp_path, "replay", "run.jsonl", "--format", kind).stdout for kind in ("text", "csv", "prometheus")]
    exports += [replayed, json.dumps([whole, watched.seen]), (tmp_path / "run.jsonl").read_text()]
    assert not any(SECRET in text or "train_step" in text for text in exports)


def test_a_recording_that_is_stopped_ends_on_the_jobs_latest_whole_line(tmp_path, host, talker, log, stream):
    job = talker().say(steps(0, 30))
    recorder = stream("record", "run.jsonl", *host.arguments())
    recorder.until(at_step(30))
    job.say(steps(31, 40) + "completed step: 4")
    written(log, "step: 4")
    recorder.stop()
    [seen] = report(tmp_path, "run.jsonl")["jobs"]
    assert (seen["progress"]["step"], seen["ended"]) == (40, False)
