"""`tputop record FILE -- COMMAND`."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from program import NO_DETECTION, TPUTOP, run, wait_for

# Notes each signal as it comes, and ends at the end of its input.
JOB = """
import os, signal, sys
read_end, write_end = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(write_end)
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, lambda *_: os.write(1, b"".join(b"%d\\n" % seen for seen in os.read(read_end, 99))))
os.write(1, b"ready\\n")
sys.stdin.readline()
print("finished", flush=True)
"""
WRAP = ["record", "run.jsonl", "--demo", "--"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}


def test_input_output_and_status_pass_through(tmp_path):
    done = run(tmp_path, *WRAP, "sh", "-c", "cat; echo s3cret >&2; exit 7", input="in\n", status=7)
    assert done.stdout == "in\n" and done.stderr.startswith("s3cret\n") and "chip-hours" in done.stderr
    assert "s3cret" not in (tmp_path / "run.jsonl").read_text()
    run(tmp_path, *WRAP, "sh", "-c", "kill -9 $$", status=137)
    assert "no-such-job" in run(tmp_path, *WRAP, "./no-such-job", status=127).stderr


def without_libc_signals(text):
    """Signals 32 and 33 are glibc's own, and no program can set them."""
    return re.sub("[0-9a-f]{16}", lambda mask: hex(int(mask[0], 16) & ~(3 << 31)), text)


def test_the_job_runs_with_no_tpu_and_inherits_nothing_of_ours(tmp_path):
    probe = ["sh", "-c", "ls /proc/$$/fd; ulimit -n; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    done = run(tmp_path, "record", "run.jsonl", "--sysroot", tmp_path, *NO_DETECTION, "--", *probe)
    assert without_libc_signals(done.stdout) == without_libc_signals(subprocess.check_output(probe, text=True))


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to tputop", "to the group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_the_job_gets_each_signal_once(start, send, number):
    process = start(TPUTOP, *WRAP, sys.executable, "-c", JOB, **PIPES)
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.stdout.readline() == f"{number:d}\n"
    # tputop deals with signals in turn, so a second copy would come before this one.
    os.kill(process.pid, signal.SIGUSR2)
    assert process.stdout.readline() == f"{signal.SIGUSR2:d}\n"
    assert process.communicate("\n", 30)[0] == "finished\n" and process.returncode == 0


def test_ctrl_c_reaches_the_job_once(pty):
    terminal = pty(*WRAP, sys.executable, "-c", JOB)
    terminal.shows("ready")
    terminal.press("\x03")
    terminal.shows("^C2")
    terminal.process.send_signal(signal.SIGUSR2)
    assert terminal.shows("12").split() == ["ready", "^C2", "12"]


def test_nohup_holds_for_both(start):
    process = start("nohup", TPUTOP, *WRAP, sys.executable, "-c", JOB, **PIPES)
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGHUP)
    assert process.communicate("\n", 30)[0] == "finished\n" and process.returncode == 0


def test_the_job_survives_tputop(start):
    process = start(TPUTOP, *WRAP, sys.executable, "-c", JOB, **PIPES)
    assert process.stdout.readline() == "ready\n"
    process.kill()
    wait_for(lambda: process.poll())
    assert process.communicate("\n", 30)[0] == "finished\n"


def test_compare_speaks_of_speed_only_with_timed_commands(tmp_path, machine):
    arguments = machine().arguments()
    for name, seconds in (("slow.jsonl", "4"), ("fast.jsonl", "1")):
        run(tmp_path, "record", name, *arguments, "--", "sleep", seconds)
    run(tmp_path, "record", "plain.jsonl", *arguments, "-n", "2")

    def summary(*names):
        return json.loads(run(tmp_path, "compare", *names, "-f", "json").stdout)["summary"]

    assert "faster" in summary("slow.jsonl", "fast.jsonl")
    assert "faster" not in summary("slow.jsonl", "plain.jsonl")
