"""What has broken other monitors: dropped links, stopped readers, signals, odd terminals."""

import os
import pwd
import random
import re
import shlex
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from program import PASSED_ON, TPUTOP, environment, preload, report, run, wait_for
from terminal import Pty

RECORDING = ["--demo", "--record", "run.jsonl"]


def lines_recorded(home):
    return (home / "run.jsonl").read_text().count("\n")


def left_the_screen(terminal):
    return terminal.output.rfind(b"\x1b[?1049l") > terminal.output.rfind(b"\x1b[?1049h") >= 0


def holds_the_mouse(terminal):
    switches = re.findall(rb"\x1b\[\?(?:1006;)?1000([hl])", terminal.output)
    return bool(switches) and switches[-1] == b"h"


def closed_cleanly(home):
    return report(home, "run.jsonl")["skipped"]["damaged_stretches"] == 0


@pytest.mark.parametrize("trap", ["", "trap '' HUP;"], ids=["plain", "SIGHUP ignored"])
def test_a_dropped_link_ends_it(tmp_path, keep, trap):
    terminal = keep(Pty(["sh", "-c", f'{trap} exec "$@"', "-", TPUTOP, *RECORDING], environment(tmp_path), tmp_path))
    terminal.shows("SIMULATED")
    terminal.hang_up()
    assert terminal.process.wait(30) == 0 and closed_cleanly(tmp_path)


def test_a_terminal_that_stops_reading_stops_neither_the_recording_nor_sigterm(tmp_path, pty):
    # The thread that would join the others is stuck in a write, so this way out leaves them unjoined.
    terminal = pty(*RECORDING, TSAN_OPTIONS=f"{os.environ.get('TSAN_OPTIONS', '')} report_thread_leaks=0")
    terminal.shows("SIMULATED")
    termios.tcflow(terminal.slave, termios.TCOOFF)
    before = lines_recorded(tmp_path)
    wait_for(lambda: lines_recorded(tmp_path) >= before + 4)
    terminal.process.terminate()
    assert terminal.process.wait(30) == 0 and closed_cleanly(tmp_path)
    assert terminal.modes() == terminal.first_modes


@pytest.mark.parametrize("how", ["q", "\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_leaving_restores_the_terminal(pty, how):
    terminal = pty("--demo")
    terminal.shows("SIMULATED")
    assert terminal.modes() != terminal.first_modes and holds_the_mouse(terminal)
    terminal.press(how) if isinstance(how, str) else terminal.process.send_signal(how)
    assert terminal.status() == 0
    assert terminal.modes() == terminal.first_modes and left_the_screen(terminal)
    terminal.text()
    assert not terminal.screen.cursor.hidden and not holds_the_mouse(terminal)


@pytest.mark.parametrize(
    "how", [getattr(signal, f"SIG{name}") for name in "SEGV ABRT BUS TRAP SYS XCPU USR1 ALRM RTMIN".split()]
)
def test_a_crash_restores_the_terminal(tmp_path, keep, how):
    terminal = keep(Pty(["sh", "-c", 'ulimit -c 0; exec "$@"', "-", TPUTOP, "--demo"], environment(tmp_path), tmp_path))
    terminal.shows("SIMULATED", "q quit")
    assert holds_the_mouse(terminal)
    # A sanitizer would report the crash that is asked for here.
    if b"san_" in Path(TPUTOP).read_bytes():
        pytest.skip("a sanitizer owns these signals")
    terminal.process.send_signal(how)
    assert terminal.status() == -how
    assert terminal.modes() == terminal.first_modes and left_the_screen(terminal) and not holds_the_mouse(terminal)


@pytest.mark.unsanitized
@pytest.mark.parametrize("thread", ["main", "other"])
@pytest.mark.parametrize("end, status", [("memory", 1), ("exit", 7), ("fault", -11), ("overflow", -11)])
def test_a_fatal_end_in_any_thread_restores_the_terminal(tmp_path, keep, thread, end, status):
    env = environment(tmp_path, FATAL_END=end, FATAL_THREAD=thread, **preload("fatal"))
    terminal = keep(Pty(["sh", "-c", 'ulimit -c 0; ulimit -s 8192; exec "$@"', "-", TPUTOP, "--demo"], env, tmp_path))
    terminal.shows("SIMULATED", "q quit")
    (tmp_path / "fatal").touch()
    terminal.resize(200, 60)
    assert terminal.status() == status
    assert terminal.modes() == terminal.first_modes and left_the_screen(terminal) and not holds_the_mouse(terminal)
    assert (b"out of memory" in terminal.output.rpartition(b"\x1b[?1049l")[2]) == (end == "memory")


@pytest.mark.parametrize("from_config", [False, True])
def test_the_mouse_can_be_left_to_the_terminal(tmp_path, pty, from_config):
    if from_config:
        (tmp_path / "config" / "tputop").mkdir(parents=True)
        (tmp_path / "config" / "tputop" / "config").write_text("mouse = off\n")
    terminal = pty("--demo", *([] if from_config else ["--mouse", "off"]))
    terminal.shows("SIMULATED", "q quit")
    assert b"1000h" not in terminal.output


def test_ctrl_z_and_fg(tmp_path, keep):
    shell = keep(Pty(["sh", "-i"], environment(tmp_path, PS1="prompt>"), tmp_path))
    shell.shows("prompt>")
    modes = shell.modes()
    shell.press(f"{shlex.quote(TPUTOP)} --demo\n")
    shell.shows("SIMULATED")
    shell.press("\x1a")
    shell.shows("Stopped")
    assert shell.modes() == modes and left_the_screen(shell) and not holds_the_mouse(shell)
    shell.screen.reset()
    shell.press('fg; echo "status $?"\n')
    shell.shows("SIMULATED", "this session")
    shell.press("?")
    shell.shows("Change the view")
    assert holds_the_mouse(shell)
    shell.press("q")
    shell.shows("status 0")
    assert shell.modes() == modes and not holds_the_mouse(shell)


ODD_TERMINALS = {
    "unknown TERM": ({"TERM": "no-such-terminal"}, True),
    "empty TERM": ({"TERM": ""}, True),
    "vt100": ({"TERM": "vt100"}, False),
    "screen": ({"TERM": "screen"}, True),
    "16 colours": ({"TERM": "xterm-16color"}, True),
    "linux": ({"TERM": "linux"}, True),
    "C locale": ({"LC_ALL": "C"}, False),
    "missing UTF-8 locale": ({"LANG": "xx_XX.UTF-8"}, True),
    "missing Latin-1 locale": ({"LANG": "xx_XX.ISO-8859-1"}, False),
}


@pytest.mark.parametrize("name", ODD_TERMINALS)
def test_it_is_readable_on(tmux, name):
    env, unicode = ODD_TERMINALS[name]
    screen = tmux("--demo", env=env).shows("SIMULATED", "All is well", "q quit")
    assert screen.isascii() != unicode and screen.count("/ 31.2") == 8
    assert {len(line) for line in screen.splitlines()[1:]} == {80}


def test_a_dumb_terminal_gets_one_snapshot(pty):
    terminal = pty("--demo", TERM="dumb")
    assert terminal.status() == 0 and b"SIMULATED" in terminal.output and b"\x1b" not in terminal.output


def test_storms_of_resizes_and_keys(pty):
    terminal, dice = pty("--demo=pod"), random.Random(7)
    terminal.shows("SIMULATED")
    for _ in range(400):
        terminal.resize(dice.choice([1, 2, dice.randint(1, 250)]), dice.choice([1, 2, dice.randint(1, 70)]))
        terminal.press(dice.choice("12345678jk[]zhmsta,.<>pn+- \t\r"))
        terminal.read(0.002)
    terminal.parsed = len(terminal.output)
    terminal.resize(80, 24)
    terminal.screen.reset()
    terminal.press("1\x0c")
    terminal.shows("SIMULATED", "1 overview")
    terminal.press("q")
    assert terminal.status() == 0


@pytest.fixture
def ssh(tmp_path):
    """The start of a command that logs in to a private sshd, which runs for that one connection."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    elif not re.search(r" /dev/pts devpts \S*gid=", Path("/proc/mounts").read_text()):
        pytest.skip("only root's sshd can hand out a terminal where /dev/pts is mounted without a group")
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nUsePAM no\n"
    )
    options = {
        "ProxyCommand": f"/usr/sbin/sshd -i -f {tmp_path}/sshd_config",
        "StrictHostKeyChecking": "no",
        "UserKnownHostsFile": "/dev/null",
        "BatchMode": "yes",
    }
    flags = [f"-o{name}={value}" for name, value in options.items()]
    return ["ssh", "-qtt", "-F", "/dev/null", "-i", "user", *flags, f"{pwd.getpwuid(os.getuid()).pw_name}@127.0.0.1"]


@pytest.mark.needs("ssh", "sshd")
def test_through_openssh_until_the_link_drops(tmp_path, keep, machine, ssh):
    env = environment(tmp_path)
    passed = [f"{name}={env[name]}" for name in (*PASSED_ON, "LANG", "HOME", "XDG_RUNTIME_DIR") if name in env]
    command = shlex.join(["env", *passed, TPUTOP, *machine(duty=81).arguments(), *RECORDING[1:]])
    remote = f"cd {shlex.quote(str(tmp_path))}; trap '' HUP; {command}; echo $? >status"
    terminal = keep(Pty([*ssh, remote], env, tmp_path))
    terminal.shows(" 81% ")
    terminal.press("4")
    terminal.shows("1 job running")
    terminal.process.kill()
    wait_for(lambda: (tmp_path / "status").exists() and (tmp_path / "status").read_text())
    assert (tmp_path / "status").read_text() == "0\n" and closed_cleanly(tmp_path)


@pytest.mark.needs("ssh", "sshd")
def test_the_history_outlives_the_login_and_tells_the_story_of_a_job(tmp_path, keep, machine, history, ssh):
    host, env = machine(job=False, duty=81), environment(tmp_path)
    passed = [f"{name}={value}" for name, value in env.items()]
    terminal = keep(
        Pty([*ssh, shlex.join(["env", *passed, TPUTOP, "history", "start", *host.arguments()])], env, tmp_path)
    )
    terminal.shows("keeping 7d")
    assert terminal.process.wait(30) == 0
    history.grows(1)
    host.set(job=True)
    pid = host.pid
    wait_for(lambda: any(job["duty_mean_pct"] for job in report(tmp_path)["jobs"]))
    host.set(job=False)
    wait_for(
        lambda: [event["kind"] for event in report(tmp_path)["events"] if not event["finding"]] == ["start", "end"]
    )
    (job,) = report(tmp_path)["jobs"]
    assert job["pid"] == pid and job["duty_mean_pct"] == 81


def test_figures_that_were_shown_are_recorded_though_a_source_had_yet_to_answer(tmp_path, machine, pty):
    terminal = pty(*machine(duty=81, agent="hang").arguments(), "--record", "run.jsonl")
    terminal.shows("81%")
    terminal.hang_up()
    terminal.process.wait()
    assert '"duty_pct":81' in run(tmp_path, "replay", "run.jsonl", "--format", "json").stdout
