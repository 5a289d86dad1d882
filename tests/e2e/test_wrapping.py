"""`tputop record FILE -- COMMAND`."""

import json
import os
import resource
import select
import shlex
import signal
import subprocess
import sys

import pytest
from program import NO_DETECTION, TPUTOP, environment, run, wait_for

# Notes each signal as it comes, and ends at the end of its input.
JOB = """
import os, select, signal
read_end, write_end = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(write_end)
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, lambda *_: None)
os.write(1, b"ready\\n")
while read_end in select.select([0, read_end], [], [])[0]:
    os.write(1, b"".join(b"%d\\n" % seen for seen in os.read(read_end, 99)))
print("finished", flush=True)
"""
WRAP = ["record", "run.jsonl", "--demo", "--"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}


def test_input_output_and_status_pass_through(tmp_path):
    done = run(tmp_path, *WRAP, "sh", "-c", "cat; echo err >&2; exit 7", input="in\n", status=7)
    assert done.stdout == "in\n" and done.stderr.startswith("err\n") and "chip-hours" in done.stderr
    run(tmp_path, *WRAP, "sh", "-c", "kill -9 $$", status=137)
    assert "no-such-job" in run(tmp_path, *WRAP, "./no-such-job", status=127).stderr
    assert "Permission denied" in run(tmp_path, *WRAP, "/dev/null", status=126).stderr


def test_the_job_s_arguments_and_environment_stay_out_of_the_recording(tmp_path, machine):
    job = ["sh", "-c", "until grep -q processes run.jsonl; do sleep 0.1; done", "s3cret"]
    arguments = machine(command=job, job_env={"TOKEN": "s3cret"}).arguments()
    run(tmp_path, "record", "run.jsonl", *arguments, "--", *job, env={"TOKEN": "s3cret"})
    text = (tmp_path / "run.jsonl").read_text()
    assert '"name":"sh"' in text and "command_status" in text and "s3cret" not in text


def unusual_inheritance():
    for number in (signal.SIGCHLD, signal.SIGPIPE, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGWINCH})
    resource.setrlimit(resource.RLIMIT_NOFILE, (99, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.umask(0o27)


@pytest.mark.unsanitized  # the sanitizers change limits of their own
@pytest.mark.parametrize("inheritance", [None, unusual_inheritance])
@pytest.mark.parametrize(
    "probe",
    [
        ["grep", "-E", "Sig(Blk|Ign|Pnd)|Umask", "/proc/self/status"],
        ["cat", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["printenv"],
        ["./no-shebang", "a b"],
    ],
    ids=lambda probe: probe[0],
)
def test_the_job_runs_with_no_tpu_and_as_under_env(tmp_path, keep, probe, inheritance):
    (script := tmp_path / "no-shebang").write_text('echo "$0 got $1"\n')
    script.chmod(0o755)
    options = {"preexec_fn": inheritance, "pass_fds": [keep(open(script)).fileno()]}
    done = run(tmp_path, "record", "run.jsonl", "--sysroot", tmp_path, *NO_DETECTION, "--", *probe, **options)
    expected = subprocess.check_output(["env", *probe], cwd=tmp_path, env=environment(tmp_path), text=True, **options)
    assert expected and done.stdout == expected


@pytest.mark.parametrize(
    "job, rounds",
    [("exec sleep 60", 1), ("trap 'exit 5' INT; while :; do sleep 0.1; done", 2)],
    ids=["dies", "catches"],
)
def test_an_interrupt_ends_a_shell_s_loop_only_if_it_ended_the_job(tmp_path, start, job, rounds):
    wrapped = shlex.join([TPUTOP, *WRAP, "sh", "-c", job])
    loop = f'for round in 1 2; do echo round; [ $round = 2 ] || {wrapped}; echo "status $?"; done'
    process = start("bash", "-c", loop, stderr=subprocess.PIPE, **PIPES)
    wait_for(lambda: (tmp_path / "run.jsonl").exists() and (tmp_path / "run.jsonl").read_text().count("\n") > 2)
    os.killpg(process.pid, signal.SIGINT)
    output, told = process.communicate(timeout=30)
    assert output.count("round") == rounds and ("status 5" in output) == (rounds == 2) and "chip-hours" in told
    assert "command_status" in (tmp_path / "run.jsonl").read_text()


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


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to tputop", "to the group"])
def test_every_signal_that_can_be_caught_reaches_the_job_once(start, send):
    process = start(TPUTOP, *WRAP, sys.executable, "-c", JOB, **PIPES)
    assert process.stdout.readline() == "ready\n"
    for number in sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}):
        send(process.pid, number)
        wait_for(lambda: select.select([process.stdout], [], [], 1)[0], timeout=10)
        assert process.stdout.readline() == f"{number:d}\n"
    assert process.communicate("\n", 30)[0] == "finished\n" and process.returncode == 0


def test_with_no_shell_to_tell_a_stopped_job_is_still_recorded(tmp_path, start):
    process = start(TPUTOP, *WRAP, "sh", "-c", "echo $$; kill -STOP $$; exit 7", **PIPES)
    job = int(process.stdout.readline())
    wait_for(lambda: (tmp_path / "run.jsonl").read_text().count("\n") > 3)
    os.kill(job, signal.SIGCONT)
    assert process.wait(30) == 7


def test_ctrl_c_reaches_the_job_once(pty):
    terminal = pty(*WRAP, sys.executable, "-c", JOB)
    terminal.shows("ready")
    terminal.press("\x03")
    terminal.shows("^C2")
    terminal.process.send_signal(signal.SIGUSR2)
    assert terminal.shows("12").split() == ["ready", "^C2", "12"]


def test_nohup_holds_for_both(start):
    job = JOB.replace("{signal.SIGKILL,", "{signal.SIGHUP, signal.SIGKILL,")
    process = start("nohup", TPUTOP, *WRAP, sys.executable, "-c", job, **PIPES)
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
