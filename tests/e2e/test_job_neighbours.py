"""Jobs that follow each other in one file, and harmless processes that write there beside a job."""

import os
import signal
import subprocess
import time

import pytest
from program import TPUTOP, finding_ids, report, wait_for
from talking import OUT_OF_MEMORY, Talker, at_step, graft, jobs, progress, show_process, steps

CHATTER = "TensorBoard 2.16 at http://localhost:6006/\n"
DOWNLOAD = "import time\nwhile open('/dev/null', 'w').write('x' * 9000): time.sleep(0.05)"


@pytest.fixture
def host(machine):
    return machine(job=False, chip="v5e", agent="absent")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "train.log"


@pytest.fixture
def recorder(host, stream):
    return lambda: stream(*host.arguments(), "--interval", "200ms", "--record", "run.jsonl")


@pytest.fixture
def beside(host, start):
    def started(*command, **options):
        process = start(*command, stdin=subprocess.PIPE, bufsize=0, **options)
        show_process(host, process.pid)
        return process

    return started


def arrives(log, text):
    wait_for(lambda: log.exists() and text in log.read_text())


def endings(home):
    whole = report(home, "run.jsonl")
    figures = [job["progress"] or {} for job in whole["jobs"]]
    return [(seen.get("step"), seen.get("loss"), job["outcome"]) for seen, job in zip(figures, whole["jobs"])]


def stop_after_last_job(watched):
    watched.until(lambda seen: not jobs(seen))
    watched.stop()


@pytest.mark.parametrize("late", [False, True], ids=["prompt", "late"])
@pytest.mark.parametrize("way", ["append", "one descriptor", "one tee"])
@pytest.mark.parametrize(
    "crash, resumed_at", [(OUT_OF_MEMORY, 0), (OUT_OF_MEMORY, 20), ("", 0)], ids=["retry", "resume", "eval"]
)
def test_jobs_back_to_back_keep_their_own_lines(
    tmp_path, host, keep, log, beside, recorder, late, way, crash, resumed_at
):
    output = keep(log.open("ab" if way == "append" else "wb"))
    if way == "one tee":
        output = beside("tee", "-a", log, stdout=subprocess.DEVNULL).stdin
    first = keep(Talker(host, output)).say(steps(0, 9))
    arrives(log, steps(9, 9))
    watched = recorder()
    watched.until(at_step(9))
    if late:
        watched.process.send_signal(signal.SIGSTOP)
    first.say(steps(10, 19) + crash).process.communicate()
    second = keep(Talker(host, keep(log.open("ab")) if way == "append" else output))
    # The stand-in's links to stdout lack the names by which a writer is known.
    (host.root.path / f"proc/{second.pid}/fd/50").symlink_to(os.readlink(f"/proc/{second.pid}/fd/1"))
    second.say(steps(resumed_at, resumed_at + 5, loss="0.500"))
    arrives(log, steps(resumed_at + 5, resumed_at + 5, loss="0.500"))
    host.root.remove_process(first.pid)
    watched.process.send_signal(signal.SIGCONT)
    watched.until(at_step(resumed_at + 5, second.pid))
    second.end()
    stop_after_last_job(watched)
    assert endings(tmp_path) == [(19, 2.5, "failed" if crash else "ended"), (resumed_at + 5, 0.5, "ended")]


def test_a_job_whose_end_the_next_has_erased_has_not_stopped_short(tmp_path, host, keep, log, recorder):
    first = keep(Talker(host, keep(log.open("wb")))).say("max_steps: 20\n" + steps(0, 9))
    watched = recorder()
    watched.until(at_step(9))
    watched.process.send_signal(signal.SIGSTOP)
    first.say(steps(10, 20)).end()
    second = keep(Talker(host, keep(log.open("wb")))).say(steps(0, 5, loss="0.500"))
    arrives(log, steps(5, 5, loss="0.500"))
    watched.process.send_signal(signal.SIGCONT)
    watched.until(at_step(5, second.pid))
    second.end()
    stop_after_last_job(watched)
    assert endings(tmp_path) == [(9, 2.5, "ended"), (5, 0.5, "ended")]


def test_a_wrapped_job_behind_tee_is_not_listed_again_as_the_command(tmp_path, host, keep, start):
    (tmp_path / "words").write_text(steps(0, 9) + OUT_OF_MEMORY)
    (tmp_path / "job.sh").write_text("echo $$ $PPID >draft; mv draft pids; read key; cat words; read key")
    script = "sh job.sh 2>&1 | tee train.log; read key"
    command = [TPUTOP, "record", "run.jsonl", *host.arguments(), "--", "sh", "-c", script]
    wrapper = start(*command, stdin=subprocess.PIPE, stdout=keep((tmp_path / "out").open("wb")), bufsize=0)
    wait_for((tmp_path / "pids").exists)
    wait_for((tmp_path / "train.log").exists)
    pid, shell = (tmp_path / "pids").read_text().split()
    for other in {shell, *open(f"/proc/{shell}/task/{shell}/children").read().split()} - {pid}:
        show_process(host, other)
    graft(host, pid)
    arrives(tmp_path / "run.jsonl", f'"pid":{pid}')
    wrapper.stdin.write(b"\n")
    time.sleep(2.5)
    wrapper.stdin.write(b"\n")
    wait_for(lambda: not os.path.exists(f"/proc/{pid}"))
    host.root.remove_process(pid)
    time.sleep(4)
    wrapper.communicate(b"\n")
    assert endings(tmp_path) == [(9, 2.5, "failed")]


@pytest.mark.parametrize("stopped", [False, True], ids=["stays", "is stopped"])
@pytest.mark.parametrize("command", [["cat"], ["python3", "-c", DOWNLOAD]], ids=["monitor", "download"])
def test_a_stranger_that_tells_of_no_progress_costs_nothing(
    tmp_path, host, keep, log, beside, recorder, command, stopped
):
    output = keep(log.open("wb"))
    job, stranger = keep(Talker(host, output)), beside(*command, stdout=output)
    watched = recorder()
    watched.until(jobs)
    for first in (0, 10):
        stranger.stdin.write(CHATTER.encode())
        job.say(steps(first, first + 9))
        watched.until(at_step(first + 9), timeout=15)
    stranger.stdin.write(CHATTER.encode())
    job.say(steps(20, 22) + OUT_OF_MEMORY).end()
    if stopped:
        stranger.kill()
    stop_after_last_job(watched)
    assert endings(tmp_path) == [(22, 2.5, "failed")]


@pytest.mark.parametrize("words", [steps(1, 5, loss="0.110"), OUT_OF_MEMORY], ids=["steps", "failure"])
def test_a_silent_job_is_not_given_a_strangers_words(host, keep, log, beside, recorder, words):
    output = keep(log.open("ab"))
    job, stranger = keep(Talker(host, output)), beside("cat", stdout=output)
    watched = recorder()
    watched.until(jobs)
    job.say("compiling\n")
    stranger.stdin.write((CHATTER + words).encode())
    until = time.monotonic() + 3
    watched.until(lambda _: time.monotonic() > until)
    assert not any(progress(seen) or "out-of-memory" in finding_ids(seen) for seen in watched.seen)
