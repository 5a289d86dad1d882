"""Files and panes that a job shares with others, repeats itself in, deletes, or loses to a hung mount."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import pytest
from program import NO_DETECTION, TPUTOP, finding_ids, preload, report, run, wait_for
from talking import HEAD, OUT_OF_MEMORY, Talker, at_step, graft, jobs, progress, show_process, steps
from terminal import Tmux

FOREIGN = "".join(f"step {step}/60 loss=0.11\n" for step in range(1, 9)) + "step 9/60 loss=nan\n" + OUT_OF_MEMORY
# A real job writes much besides its output, so counts of bytes alone do not give a stranger away.
NOISE = """
import threading, time
def noise():
    while open('/dev/null', 'w').write('x' * 9000):
        time.sleep(0.05)
threading.Thread(target=noise, daemon=True).start()
"""


@pytest.fixture
def host(machine):
    return machine(job=False, chip="v5e", agent="absent")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "train.log"


@pytest.fixture
def watch(host, stream):
    return lambda *arguments, **options: stream(*host.arguments(), "--interval", "200ms", *arguments, **options)


@pytest.fixture
def beside(host, start):
    """Starts a process that holds no chip and that tputop can see."""

    def started(*command, **options):
        process = start(*command, **{"stdin": subprocess.PIPE, "bufsize": 0} | options)
        show_process(host, process.pid)
        return process

    return started


def held(watched):
    links = []
    for link in Path(f"/proc/{watched.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(link))
    return " ".join(links)


def arrives(log, text):
    wait_for(lambda: log.exists() and text in log.read_text())


def watch_for(watched, seconds):
    until = time.monotonic() + seconds
    watched.until(lambda _: time.monotonic() > until)


def assert_nothing_foreign(watched):
    for seen in watched.seen:
        assert progress(seen).get("loss", 2.5) == 2.5 and progress(seen).get("total_steps") != 60
        assert progress(seen).get("step", 1000) >= 1000
        assert not {"nan-loss", "out-of-memory", "job-failed"} & set(finding_ids(seen))


@pytest.mark.parametrize("then", ["os.unlink('side.log')", "os.rename('side.log', 'side.log.1')", "pass"])
def test_a_side_log_that_the_job_has_closed_is_not_held(tmp_path, host, keep, watch, then):
    program = (
        f"import signal; f = open('side.log', 'w'); f.write({steps(0, 12)!r}); f.flush()\n"
        f"def leave(*_): f.close(); {then}; open('left', 'w')\nsignal.signal(10, leave)"
    )
    job, watched = keep(Talker(host, subprocess.DEVNULL, program=program, cwd=tmp_path)), watch()
    watched.until(at_step(12))
    job.process.send_signal(10)
    wait_for((tmp_path / "left").exists)
    wait_for(lambda: watched.next() and "side.log" not in held(watched), timeout=3)
    assert progress(watched.next())["step"] == 12


def test_deleted_output_is_closed_when_the_job_has_turned_elsewhere(host, keep, log, watch):
    program = "import signal; signal.signal(10, lambda *_: [os.dup2(os.open('/dev/null', 1), n) for n in (1, 2)])"
    with log.open("wb") as output:
        job, watched = keep(Talker(host, output, program=program)).say(steps(0, 9)), watch()
    watched.until(at_step(9))
    log.unlink()
    job.process.send_signal(10)
    wait_for(lambda: watched.next() and log.name not in held(watched), timeout=15)


def test_a_named_log_is_held_only_while_it_has_a_writer(log, beside, watch):
    with log.open("wb") as output:
        keeper = beside("cat", stdout=output)
    keeper.stdin.write(steps(0, 9).encode())
    watched = watch("--log", log)
    watched.until(at_step(9))
    log.unlink()
    watch_for(watched, 1.5)
    keeper.stdin.write(steps(10, 19).encode())
    watched.until(at_step(19))
    keeper.communicate()
    wait_for(lambda: watched.next() and log.name not in held(watched), timeout=15)


def test_a_named_log_with_no_writer_is_followed_and_not_held(log, watch):
    log.write_text(steps(0, 9))
    watched = watch("--log", log)
    watched.until(at_step(9))
    with log.open("a") as output:
        output.write(steps(10, 19))
    watched.until(at_step(19))
    log.unlink()
    wait_for(lambda: watched.next() and log.name not in held(watched), timeout=15)


@pytest.mark.unsanitized
def test_restarts_on_a_hung_mount_leave_no_more_threads(tmp_path, host, keep, watch):
    output, watched, counts = keep((tmp_path / "hung.log").open("ab")), watch(env=preload("hung_log")), []
    for _ in range(3):
        job = keep(Talker(host, output)).say(steps(0, 9))
        watched.until(jobs)
        watch_for(watched, 1.5)
        job.end()
        watched.until(lambda seen: not jobs(seen))
        counts.append(len(os.listdir(f"/proc/{watched.process.pid}/task")))
    wait_for(lambda: watched.next() and len(os.listdir(f"/proc/{watched.process.pid}/task")) <= counts[0], timeout=5)
    keep(Talker(host, keep((tmp_path / "sound.log").open("ab")))).say(steps(0, 7))
    watched.until(at_step(7))


@pytest.mark.parametrize("above", [0, 3000], ids=["short", "full history"])
def test_the_same_crash_twice_in_a_pane_is_seen_twice(tmp_path, keep, above):
    (tmp_path / "words").write_text(OUT_OF_MEMORY)
    record = f"{TPUTOP} record $n.jsonl {' '.join(NO_DETECTION)} -- sh -c 'sleep 1; cat words; exit 1'"
    keep(Tmux(tmp_path, ["sh", "-c", f"seq {above}; for n in 1 2; do {record}; done; touch done"]))
    wait_for((tmp_path / "done").exists)
    assert all("out-of-memory" in finding_ids(report(tmp_path, f"{n}.jsonl")) for n in (1, 2))


@pytest.mark.parametrize("frames", [0, 300])
def test_a_crash_that_repeats_an_earlier_one_is_seen_from_beside(tmp_path, host, keep, watch, frames):
    heading, rest = OUT_OF_MEMORY.split("\n", 1)
    (tmp_path / "words").write_text(heading + "\n" + '  File "a.py", line 1, in f\n' * frames + rest)
    job = 'echo $$ "$TMUX" >draft; mv draft pid; read key; cat words; echo >crashed; read key'
    pane = keep(Tmux(tmp_path, ["sh", "-c", f"cat words; sleep 0.1; sh -c '{job}'"]))
    wait_for((tmp_path / "pid").exists)
    pid, server = (tmp_path / "pid").read_text().split()
    show_process(host, server.split(",")[1])
    graft(host, pid)
    watched = watch()
    watch_for(watched, 1)
    assert "out-of-memory" not in finding_ids(watched.next())
    pane.press("Enter")
    wait_for((tmp_path / "crashed").exists)
    host.root.remove_process(pid)
    watched.until(lambda seen: "out-of-memory" in finding_ids(seen), timeout=15)


@pytest.mark.parametrize("first", ["job", "stranger"])
@pytest.mark.parametrize("way", ["file", "its tee", "the job's tee", "one pipe"])
def test_nothing_is_taken_from_a_file_that_a_stranger_writes(tmp_path, host, keep, log, beside, watch, first, way):
    def tee():
        end = beside("tee", "-a", log, stdout=subprocess.DEVNULL)
        wait_for(lambda: str(log) in subprocess.getoutput(f"ls -l /proc/{end.pid}/fd"))
        return end.stdin

    def start_stranger():
        output = own if way == "one pipe" else tee() if way == "its tee" else keep(log.open("ab"))
        stranger = beside("cat", stdout=output)
        stranger.stdin.write(FOREIGN.encode())
        arrives(log, FOREIGN)

    own = tee() if way in ("the job's tee", "one pipe") else keep(log.open("ab"))
    if first == "stranger":
        start_stranger()
    job, watched = keep(Talker(host, own, program=NOISE)).say(steps(1000, 1009)), watch()
    if first == "job":
        watched.until(at_step(1009))
        start_stranger()
        watched.until(lambda seen: not progress(seen), timeout=15)
    assert "mixed with another" in run(tmp_path, "doctor", *host.arguments()).stdout
    watch_for(watched, 1)
    assert not progress(watched.next())
    job.end()
    watched.until(lambda seen: not jobs(seen))
    assert_nothing_foreign(watched)


@pytest.mark.parametrize("when", ["last", "between", "watched"])
@pytest.mark.parametrize("program", ["", NOISE], ids=["quiet", "noisy"])
def test_nothing_is_taken_from_a_stranger_that_has_gone(host, keep, log, watch, when, program):
    foreign = steps(9000, 9003, loss="0.110") if when == "between" else FOREIGN

    def visit():
        subprocess.run(["sh", "-c", 'printf %s "$1" >>"$0"', log, foreign], check=True)

    job = keep(Talker(host, keep(log.open("ab")), program=program)).say(steps(1000, 1009))
    arrives(log, steps(1009, 1009))
    if when != "watched":
        visit()
    if when == "between":
        job.say(steps(1010, 1010))
        arrives(log, steps(1010, 1010))
    watched = watch()
    watch_for(watched, 1)
    if when == "watched":
        visit()
        watch_for(watched, 2)
    job.say(steps(1011, 1020))
    watched.until(at_step(1020))
    job.end()
    watched.until(lambda seen: not jobs(seen))
    assert_nothing_foreign(watched)


@pytest.mark.parametrize("output", [">>train.log 2>&1", "2>&1 | tee -a train.log >/dev/null"], ids=["file", "tee"])
def test_a_launcher_a_child_and_a_reader_are_no_strangers(tmp_path, start, output):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/proc").symlink_to("/proc")
    (tmp_path / "first").write_text(HEAD + steps(0, 9))
    (tmp_path / "second").write_text(steps(10, 19) + OUT_OF_MEMORY)
    (tmp_path / "job.sh").write_text("cat first; (sleep 1; echo a loader; sleep 1) & sleep 2; cat second; exit 1\n")
    record = f"{TPUTOP} record run.jsonl {' '.join(NO_DETECTION)} --sysroot root -- sh job.sh"
    script = f"date; sleep 5 & tail --pid $$ -f train.log >/dev/null & {record} & sleep 1; echo launched; wait $!"
    start("sh", "-c", f"touch train.log; sh -c '{script}' {output}").wait()
    whole = report(tmp_path, "run.jsonl")
    assert (whole["progress"]["step"], whole["progress"]["total_steps"]) == (19, 5000)
    assert "out-of-memory" in finding_ids(whole)


def test_a_launchers_other_child_is_a_stranger_once_it_writes(tmp_path, start):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/proc").symlink_to("/proc")
    (tmp_path / "own").write_text(steps(1000, 1009))
    (tmp_path / "foreign").write_text(FOREIGN)
    (tmp_path / "job.py").write_text(NOISE + "print(open('own').read(), flush=True); time.sleep(3)")
    record = f"{TPUTOP} record run.jsonl {' '.join(NO_DETECTION)} --sysroot root -- python3 job.py"
    script = f"{record} & job=$!; sleep 1.5; tail --pid $job -n 99 -f foreign & wait"
    start("sh", "-c", f"sh -c '{script}' >train.log 2>&1").wait()
    whole = report(tmp_path, "run.jsonl")
    assert not {"nan-loss", "out-of-memory"} & set(finding_ids(whole))
    assert (whole["progress"] or {}).get("total_steps") is None
