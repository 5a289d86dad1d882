"""`tputop record FILE -- COMMAND` at a shell's prompt: keys, job control, and the terminal that the output gets."""

import os
import select
import shlex
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from program import NO_DETECTION, TPUTOP, environment, report, snapshot, wait_for
from talking import OUT_OF_MEMORY, SECRET, graft, jobs, progress, show_process, steps
from terminal import Pty

PROMPT = "prompt> "
REPORT = "run.jsonl:"
HEAD = "import os, signal, sys, time\nopen('pids', 'w').write(f'{os.getpid()} {os.getppid()}')\n"
ASK = "print('ready', flush=True)\nwhile True: print('got', input().upper())"
WAIT = "def wait(name):\n    while not os.path.exists(name): time.sleep(0.02)\n"


class Shell(Pty):
    """An interactive bash, where `$WRAP` records a command and `$JOB` runs the program that was last written."""

    def __init__(self, folder):
        self.folder = folder
        wrap = shlex.join([TPUTOP, "record", "run.jsonl", "--sysroot", str(folder), *NO_DETECTION])
        env = environment(folder, PS1=PROMPT, RECORD=wrap, WRAP=f"{wrap} --", JOB=f"{sys.executable} job.py")
        super().__init__(["bash", "--norc", "-i"], env, folder)
        self.output, self.seen = bytearray(), 0
        self.expect(PROMPT)

    def expect(self, text):
        """Waits for `text` to follow what was last expected, and returns the bytes between."""
        wanted, start, deadline = text.encode(), self.seen, time.monotonic() + 30
        searched = start
        while (end := self.output.find(wanted, searched)) < 0:
            assert time.monotonic() < deadline, f"never saw {text!r} in {self.output[start:][-2000:]!r}"
            searched = max(start, len(self.output) - len(wanted))
            if select.select([self.master], [], [], 0.1)[0]:
                self.output += os.read(self.master, 65536)
        self.seen = end + len(wanted)
        return bytes(self.output[start:end])

    def start(self, program, line="$WRAP $JOB"):
        (self.folder / "job.py").write_text(HEAD + WAIT + program)
        self.press(line + "\n")

    def answers(self, word):
        self.press(word + "\n")
        self.expect("got " + word.upper())

    def last_status(self):
        self.expect(PROMPT)
        self.press("echo status=$((1000 + $?)).\n")
        self.expect("status=1")
        status = int(self.expect("."))
        self.expect(PROMPT)
        return status

    def pids(self):
        """Of the job and of its parent."""
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]

    def allow(self, name):
        (self.folder / name).touch()


@pytest.fixture
def shell(tmp_path, keep):
    return keep(Shell(tmp_path))


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def relay_of(tputop):
    children = Path(f"/proc/{tputop}/task/{tputop}/children").read_text().split()
    [relay] = [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "output-relay\n"]
    return relay


@pytest.mark.parametrize(
    "line",
    [
        "$WRAP $JOB",
        "$WRAP timeout 60 $JOB",
        "$RECORD --log off -- timeout 60 $JOB",
        "$WRAP sh -c 'sleep 0.5; exec timeout 60 $JOB'",
        "PYTHONUNBUFFERED=1 $WRAP timeout 60 $JOB | cat",
        "bash -c '$WRAP $JOB; true'",
    ],
    ids=["plain", "own group", "log off", "own group later", "pipeline", "script"],
)
def test_keys_and_job_control_work(shell, line):
    shell.start(ASK, line)
    shell.expect("ready")
    shell.answers("first")
    job = shell.pids()[0]
    for word in ("second", "third"):
        shell.press("\x1a")
        shell.expect("Stopped")
        wait_for(lambda: state(job) == "T")
        shell.press("fg\n")
        wait_for(lambda: state(job) == "S")
        shell.answers(word)
    # Python misses a signal that comes just before it begins to read.
    wait_for(lambda: state(job) == "S")
    shell.press("\x03")
    shell.expect("KeyboardInterrupt")
    assert b"Stopped" not in shell.expect(PROMPT) and state(job) == "Z"


@pytest.mark.parametrize("launcher", ["", "timeout 60"])
def test_a_job_goes_on_in_the_background_and_is_killed_there(shell, launcher):
    shell.start("print('ready'); wait('go'); print('went on'); wait('never')", f"$WRAP {launcher} $JOB")
    shell.expect("ready")
    shell.press("\x1a")
    assert shell.last_status() == 128 + signal.SIGTSTP
    shell.press("bg\n")
    shell.allow("go")
    shell.expect("went on")
    shell.press("kill %1\n")
    shell.expect(REPORT)
    wait_for(lambda: state(shell.pids()[0]) == "Z")


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
def test_a_job_that_stops_itself_gives_the_prompt_back(shell, number):
    shell.start(f"print('stopping'); os.kill(os.getpid(), {number:d}); sys.exit(7)")
    shell.expect("stopping")
    assert shell.last_status() == 128 + number
    shell.press("fg\n")
    assert shell.last_status() == 7


def test_the_recording_goes_on_when_only_the_job_is_continued(shell):
    shell.start("os.kill(os.getpid(), signal.SIGSTOP)")
    shell.expect("Stopped")
    os.kill(shell.pids()[0], signal.SIGCONT)
    shell.expect(REPORT)


def test_a_pager_after_a_job_with_its_own_group_gets_its_keys(shell):
    shell.start(
        "print('ready', flush=True); wait('never')",
        "$WRAP timeout 60 $JOB | sh -c 'head -n 1; sleep 0.5; head -n 1 /dev/tty | tr a-z A-Z; cat'",
    )
    shell.expect("ready")
    shell.press("word\n")
    shell.expect("WORD")
    shell.press("\x03")
    shell.expect("KeyboardInterrupt")


def test_ctrl_z_does_not_strand_a_job_that_no_shell_started(tmp_path, pty):
    terminal = pty("record", "run.jsonl", "--demo", "--", "timeout", "60", sys.executable, "-c", ASK)
    terminal.shows("ready")
    terminal.press("first\n")
    terminal.shows("got FIRST")
    terminal.press("\x1asecond\n")
    terminal.shows("got SECOND")


@pytest.mark.parametrize(
    "line, relayed",
    [
        ("$WRAP $JOB", "False True True"),
        ("$WRAP $JOB 2>errors", "False True False"),
        ("$WRAP $JOB | cat", "False False True"),
        ("$RECORD --log off -- $JOB", "False False False"),
    ],
)
def test_only_output_to_the_terminal_is_relayed(shell, line, relayed):
    user = os.ttyname(shell.slave)
    shell.start(f"print('<', *(os.isatty(fd) and os.ttyname(fd) != {user!r} for fd in range(3)), '>')", line)
    shell.expect("< ")
    assert shell.expect(" >").decode() == relayed


BYTES = """
import termios, tty
def send():
    for n in range(300): os.write(1 + n % 2, bytes(range(256)) + b'\\r\\n\\r\\r\\n\\n' * n + b'\\r')
os.write(1, b'<<<')
send()
modes = termios.tcgetattr(1)
tty.setraw(1)
send()
os.write(1, b'raw'); wait('go')
termios.tcsetattr(1, termios.TCSADRAIN, modes)
os.write(1, b'\\n>>>')
"""


def test_bytes_reach_the_screen_as_under_env_and_before_the_report(shell):
    shown = []
    for line in ("env $JOB", "$WRAP $JOB"):
        shell.start(BYTES, line)
        shell.expect("<<<")
        shown.append(shell.expect("raw"))
        shell.allow("go")
        assert shell.expect(">>>") == b"\r\n"
        assert (REPORT.encode() in shell.expect(PROMPT)) == ("WRAP" in line)
        (shell.folder / "go").unlink()
    assert shown[0] == shown[1]


@pytest.mark.parametrize("launcher", ["", "timeout 60"])
def test_the_job_is_told_of_the_size(shell, launcher):
    tell = "def tell(*_): os.write(1, b'size %d %d.' % tuple(os.get_terminal_size(1)))\n"
    shell.start(tell + "signal.signal(signal.SIGWINCH, tell); tell()\n" + ASK, f"$WRAP {launcher} $JOB")
    shell.expect("size 80 24.")
    shell.answers("first")
    for width in range(90, 100):
        shell.resize(width, 30)
        shell.expect(f"size {width} 30.")


def test_pdb_edits_lines_and_getpass_hides_them(shell):
    shell.start("import getpass, pdb\nword = getpass.getpass()\npdb.set_trace()\nprint('left', len(word))")
    shell.expect("Password:")
    shell.press("s3cret\n")
    assert b"s3cret" not in shell.expect("(Pdb)")
    shell.press(" 6 * 7\x01p\n")
    shell.expect("42\r\n(Pdb)")
    shell.press("c\n")
    shell.expect("left 6")
    assert shell.last_status() == 0


CURSES = """
import curses
def main(screen):
    key = ''
    while key != 'q':
        screen.erase()
        for row in range(3): screen.addstr(row + 2, 10, f'row {row}')
        screen.addstr(0, 0, f'{screen.getmaxyx()} after {key}.')
        if (pressed := screen.getkey()) != 'KEY_RESIZE': key = pressed
curses.wrapper(main)
print('ready'); wait('go')
"""


def test_a_full_screen_program_gets_keys_and_gives_the_modes_back(shell):
    shell.start(CURSES)
    shell.shows("(24, 80) after .")
    shell.press("\x1bOA")
    assert shell.shows("after KEY_UP.").splitlines()[2:5] == [f"{'':10}row {row}".ljust(80) for row in range(3)]
    shell.resize(100, 30)
    shell.shows("(30, 100)")
    shell.press("\x1a")
    shell.expect("Stopped")
    shell.press("fg\n")
    shell.expect("row 2")
    shell.press("x")
    shell.shows("after x.")
    shell.press("q")
    shell.expect("ready")
    # The relay passes on the output that it holds before it turns carriage returns on again.
    wait_for(lambda: shell.modes() == shell.first_modes)


def test_less_reads_its_keys(shell):
    shell.press("$WRAP sh -c 'seq 1000 | less; exit 7'\n")
    shell.expect("23\r\n")
    shell.press("G")
    shell.expect("1000\r\n")
    shell.press("q")
    assert shell.last_status() == 7


def test_a_line_and_its_end_can_be_read_from_stderr(shell):
    shell.start("print('ready')\nwhile line := os.read(2, 99): print('got', line.decode().upper())\nsys.exit(7)")
    shell.expect("ready")
    shell.answers("first")
    shell.press("\x04")
    assert shell.last_status() == 7


def test_what_is_typed_ahead_is_left_for_the_shell(shell):
    shell.start("print('ready'); wait('go'); time.sleep(0.3)")
    shell.expect("ready")
    shell.press("echo $((6 * 7))th\n")
    shell.allow("go")
    shell.expect("42th")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_job_loses_nothing_with_tputop(shell, number):
    notes = "for n in signal.valid_signals() - {9, 19}: signal.signal(n, lambda n, _: print('signal', n))\n"
    shell.start(notes + "print('ready'); wait('go')\nfor n in range(50000): print('line', n)\nprint('finished')")
    shell.expect("ready")
    tputop = shell.pids()[1]
    relay = relay_of(tputop)
    os.kill(tputop, number)
    assert b"signal" not in shell.expect(PROMPT)
    shell.allow("go")
    assert shell.expect("finished") == b"".join(b"line %d\r\n" % n for n in range(50000))
    wait_for(lambda: state(relay) == "Z")


@pytest.mark.parametrize("limit", ["unlimited", "100"])
def test_a_flood_is_shown_whole_and_kept_within_bounds(shell, limit):
    flood = "for n in range(1500): os.write(1, b'x' * 9999 + b'\\n')\n"
    shell.start(f"print('ready')\n{flood}print('finished'); wait('go')", f"ulimit -f {limit}; $WRAP $JOB")
    shell.expect("ready\r\n")
    assert Counter(shell.expect("\r\nfinished").split(b"\r\n")) == {b"x" * 9999: 1500}
    links = Path(f"/proc/{shell.pids()[1]}/fd").iterdir()
    copy = next(link for link in links if "memfd:tputop-terminal" in os.path.realpath(link))
    assert copy.stat().st_blocks * 512 < 11 << 20 and b"finished" in copy.read_bytes()[-20:]


def test_ctrl_c_ends_the_wait_for_a_slow_hook(shell):
    hook = "job-failed=until [ -e done ]; do sleep 0.1; done"
    shell.press(f"$RECORD --on-finding '{hook}' -- false\n")
    try:
        shell.expect("Ctrl-C ends the wait")
        shell.press("\x03")
        assert b"the wait for hooks was interrupted" in shell.expect(REPORT)
        assert shell.last_status() == 1
    finally:
        shell.allow("done")


def test_the_ctrl_c_that_ends_the_job_does_not_end_the_wait(shell):
    program = "signal.signal(signal.SIGINT, lambda *_: os._exit(1))\n" + ASK
    shell.start(program, "$RECORD --on-finding 'job-failed=sleep 2; touch heard' -- $JOB")
    shell.expect("ready")
    shell.press("\x03")
    shell.expect(REPORT)
    assert (shell.folder / "heard").exists()


def test_a_child_that_lingers_keeps_its_output_and_not_the_prompt(shell):
    shell.start("if os.fork(): sys.exit(7)\nwait('go'); print('still here')")
    assert shell.last_status() == 7
    shell.allow("go")
    shell.expect("still here")


def test_a_child_that_floods_does_not_hold_the_report(shell):
    shell.start("if os.fork(): sys.exit(7)\nwhile not os.path.exists('go'): print('x' * 999)\nprint('finished')")
    shell.expect(REPORT)
    shell.allow("go")
    shell.expect("finished")


HANG_UP = """
signal.signal(signal.SIGHUP, lambda *_: open('hung up', 'w'))
print('ready'); wait('hung up')
try:
    while True: os.write(1, b'.'); time.sleep(0.02)
except OSError as error:
    open('error', 'w').write(error.strerror)
"""


@pytest.mark.parametrize("line", ["env $JOB", "$WRAP $JOB"])
def test_a_hang_up_gives_the_signal_and_then_errors(tmp_path, shell, line):
    shell.start(HANG_UP, line)
    shell.expect("ready")
    shell.hang_up()
    wait_for(lambda: all(state(pid) == "Z" for pid in shell.pids()))
    assert (tmp_path / "error").read_text() == "Input/output error"
    assert "env" in line or "command_status" in (tmp_path / "run.jsonl").read_text()


def figures(folder):
    told = report(folder, "run.jsonl")["progress"]
    return told and (told["step"], told["step_s"], told["loss"])


@pytest.mark.parametrize(
    "line",
    ["$WRAP $JOB", "$WRAP timeout 60 $JOB", "$WRAP sh -c '$JOB 2>&1 | tee train.log'", "$WRAP sh -c '$JOB | cat'"],
    ids=["plain", "own group", "tee", "filter"],
)
def test_steps_and_loss_are_read_and_no_text_is_stored(tmp_path, shell, line):
    first, last = f"token {SECRET}\n" + steps(1, 20), steps(21, 40)
    shell.start(f"print({first!r}, end='', flush=True); time.sleep(1.5); print({last!r}, end='')", line)
    assert shell.last_status() == 0 and figures(tmp_path) == (40, 0.5, 2.5)
    stored = {path.name for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()}
    assert stored <= {"job.py", "train.log"}


def test_they_are_read_in_tmux_too(tmp_path, tmux):
    job = [sys.executable, "-c", f"print({steps(1, 40)!r})"]
    tmux("record", "run.jsonl", "--sysroot", tmp_path, *NO_DETECTION, "--", *job).shows("status 0")
    assert figures(tmp_path) == (40, 0.5, 2.5)


def test_tqdm_fills_the_width_and_is_read(tmp_path, shell):
    shell.resize(120, 24)
    shell.start("from tqdm import trange\nfor _ in trange(30, desc='Training', postfix='loss=1.25'): time.sleep(0.05)")
    assert len(shell.expect("\r\n\r\n" + REPORT).decode().split("\r")[-1].rstrip()) in (119, 120)
    assert figures(tmp_path)[::2] == (30, 1.25)


@pytest.mark.parametrize("flood", [0, 12000])
def test_the_last_lines_are_read_before_the_report(tmp_path, shell, flood):
    shell.start(f"for _ in range({flood}): print('x' * 999)\nsys.exit({steps(1, 9) + OUT_OF_MEMORY!r})")
    shell.expect(REPORT)
    assert "out-of-memory" in [event["kind"] for event in report(tmp_path, "run.jsonl")["events"]]


def hold_chips(shell, host):
    job, parent = shell.pids()
    # The copy of the output is found among the open files of the job's ancestors.
    while parent != shell.process.pid:
        show_process(host, parent)
        parent = int(Path(f"/proc/{parent}/stat").read_text().rpartition(") ")[2].split()[1])
    host.root.remove_process(host.pid)
    graft(host, job)
    terminal = os.readlink(f"/proc/{job}/fd/1")
    for fd in "12":
        (link := host.root.path / f"proc/{job}/fd/{fd}").unlink()
        link.symlink_to(terminal)


def test_a_holder_is_read_by_its_wrapper_and_by_another_tputop(tmp_path, shell, machine):
    host = machine()
    program = f"print('ready'); wait('go'); print({steps(1, 40)!r}); wait('end'); print({steps(41, 50)!r})"
    shell.start(program, shlex.join([TPUTOP, "record", "run.jsonl", *host.arguments()]) + " -- $JOB")
    shell.expect("ready")
    hold_chips(shell, host)
    wait_for(lambda: f'"pid":{shell.pids()[0]}' in (tmp_path / "run.jsonl").read_text())
    shell.allow("go")
    shell.expect("step: 40")
    assert progress(snapshot(tmp_path, *host.arguments()))["step"] == 40
    shell.allow("end")
    assert shell.last_status() == 0 and figures(tmp_path) == (50, 0.5, 2.5)


def test_another_process_of_the_command_gives_a_holder_no_figures(tmp_path, shell, machine):
    host = machine()
    (tmp_path / "other.py").write_text(f"import os, time\n{WAIT}wait('go'); print({steps(1, 40)!r}); wait('end')")
    shell.start("print('ready'); wait('end')", f"$WRAP sh -c '{sys.executable} other.py & $JOB; wait'")
    shell.expect("ready")
    hold_chips(shell, host)
    launcher = shell.pids()[1]
    for child in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
        if int(child) != shell.pids()[0]:
            show_process(host, child)
    shell.allow("go")
    shell.expect("step: 40")
    [job] = jobs(snapshot(tmp_path, *host.arguments()))
    assert (job["log"]["output"], job["progress"]) == ("shared", None)


def test_lines_that_tee_puts_in_a_file_and_on_the_terminal_are_read_once(tmp_path, shell):
    # With no time in the lines, the step time comes from when they arrive, which a second reading would spoil.
    shell.start(
        "for n in range(1, 66): print(f'step {n}/65 loss=2.5', flush=True); time.sleep(0.2)",
        "$WRAP sh -c '$JOB | tee train.log'",
    )
    assert shell.last_status() == 0 and figures(tmp_path)[1]
