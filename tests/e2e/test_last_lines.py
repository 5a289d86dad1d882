"""The key `o`, which shows the last lines of a job's output, on a real terminal."""

import subprocess
import sys

import pytest
from machine import Pod
from program import record_demo, run, wait_for
from services import WebServer
from talking import HEAD, OUT_OF_MEMORY, SECRET, Talker, graft, show_process, steps
from terminal import Tmux


@pytest.fixture
def host(machine):
    return machine(job=False, chip="v5e", agent="absent")


@pytest.fixture
def talker(host, keep, tmp_path):
    return lambda name="train.log", **options: keep(Talker(host, keep((tmp_path / name).open("wb")), **options))


def opened(screen, *texts):
    screen.shows("q quit")
    screen.press("o")
    return screen.shows("Esc back", *texts)


def numbered(first, last):
    return "".join(f"line {number}.\n" for number in range(first, last + 1))


def test_it_follows_holds_still_when_scrolled_and_goes_back(host, talker, tmux):
    job = talker().say(numbered(1, 20_000))
    screen = tmux(*host.arguments())
    screen.shows("q quit")
    screen.press("4")
    screen.shows("Enter open")
    opened(screen, f"output of pid {job.pid}", "line 20000.")
    job.say("fresh\n")
    screen.shows("fresh")
    screen.press("PageUp")
    held = screen.shows("held", f"output of pid {job.pid}", "line 19970.")
    assert "fresh" not in held
    job.say(numbered(30_000, 50_000))
    screen.press("k")
    screen.shows("held", "line 19970.")
    screen.press("End")
    assert "held" not in screen.shows("line 50000.")
    screen.press("o")
    screen.shows("Enter open")
    opened(screen, "line 50000.")
    screen.press("Escape")
    screen.shows("Enter open")


def test_bars_show_their_last_frame_and_codes_stay_out(host, talker, pty):
    job = talker().say("before the bars\n" + "".join(f"\rtqdm {n:5} " + "#" * 40 for n in range(5000)) + "\n")
    job.say(
        "keras 1/3" + "\b" * 3 + "2/3" + "\b" * 3 + "3/3\r\n" + "rich 1\nrow 1\r\x1b[2K\x1b[1A\x1b[2Krich 2\nrow 2\n"
    )
    job.say("\x1b[31mred\x1b[0m \x1b]0;a title\x07\x1b]52;c;Y2xpcA==\x1b\\plain\x00\x0e \u009b\u202e 日本\n")
    job.process.stdin.write(b"bad \xff\xc3 bytes\n\x1b]never closed\n")
    job.say("x" * 100_000 + "\nunfinished")
    screen = pty(*host.arguments())
    screen.resize(160, 50)
    text = opened(screen, "before the bars", "tqdm  4999", "keras 3/3", "rich 2", "row 2", "x [...]", "unfinished")
    assert "red plain ?? 日" in text and "bad ?? bytes" in text
    assert text.count("tqdm") == text.count("rich") == 1
    assert not any(code in screen.output for code in (b"a title", b"Y2xpcA", b"\xff", b"\xc2\x9b", "\u202e".encode()))


def test_a_crash_stays_on_screen_and_is_never_the_next_jobs(host, talker, tmux):
    first = talker().say(steps(0, 3))
    screen = tmux(*host.arguments())
    opened(screen, "completed step: 3")
    first.say(OUT_OF_MEMORY).end()
    screen.shows(f"pid {first.pid}, ended", "RESOURCE_EXHAUSTED")
    second = talker("second.log").say("the second job\n")
    screen.press("4")
    screen.shows(str(second.pid))
    assert "Traceback" not in opened(screen, f"output of pid {second.pid}", "the second job")
    screen.press("o", "j")
    assert "the second job" not in opened(screen, f"pid {first.pid}, ended", "Traceback")
    screen.press("Left")
    assert "Traceback" not in screen.shows("shown only live")
    screen.press("End")
    screen.shows("Traceback")


def test_a_job_that_crashed_before_the_key_was_pressed(host, talker, tmux):
    job = talker().say(steps(0, 3))
    screen = tmux(*host.arguments())
    screen.shows("step 3")
    job.say(OUT_OF_MEMORY).end()
    screen.press("4")
    screen.shows(", ended")
    screen.press("1")
    opened(screen, f"pid {job.pid}, ended", "Traceback")


def test_behind_tee(host, keep, start, tmux, tmp_path):
    tee = start("tee", "train.log", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    wait_for((tmp_path / "train.log").exists)
    show_process(host, tee.pid)
    keep(Talker(host, tee.stdin)).say("through tee\n")
    opened(tmux(*host.arguments()), "through tee")


@pytest.mark.parametrize("way", ["pane", "relay"])
def test_on_a_terminal(host, keep, tmux, pty, tmp_path, way):
    code = (
        "import os\n"
        "open('draft', 'w').write(f'{os.getpid()} {os.getppid()} ' + os.getenv('TMUX', ',0').split(',')[1])\n"
        "os.rename('draft', 'pids')\nwhile True: print(input().upper())"
    )
    job = [sys.executable, "-c", code]
    if way == "pane":
        terminal = keep(Tmux(tmp_path, job))
    else:
        terminal = pty("record", "run.jsonl", *host.arguments(), "--", *job)
    wait_for((tmp_path / "pids").exists)
    pid, parent, server = (tmp_path / "pids").read_text().split()
    for other in {server} if way == "pane" else {parent, str(terminal.process.pid)}:
        show_process(host, other)
    graft(host, pid)
    screen = tmux(*host.arguments())
    opened(screen, f"output of pid {pid}", "has come yet" if way == "relay" else "")
    wait_for(lambda: "Looking" not in screen.text())
    terminal.press("on a terminal\n")
    screen.shows("ON A TERMINAL")


def test_it_says_why_there_are_no_lines(host, keep, tmux, tmp_path):
    opened(tmux(*host.arguments()), "There is no job")
    keep(Talker(host, subprocess.PIPE))
    opened(tmux(*host.arguments()), "goes into a pipe")
    opened(tmux(*host.arguments(), "--log", "off"), "because of --log off")
    opened(tmux(*keep(Pod(2)).arguments()), "only on its own host")
    opened(tmux("--demo"), "are simulated")
    opened(tmux("replay", record_demo(tmp_path, "demo.jsonl", duration="1m")), "A replay has no lines")


def test_lines_on_the_screen_reach_nothing_else(host, talker, tmux, keep, history, tmp_path):
    job, webhook = talker().say(HEAD + steps(0, 3)), keep(WebServer(lambda _: "ok"))
    history("start", *host.arguments())
    history.grows(1)
    hooks = ["--on-finding", "out-of-memory=env >draft; mv draft hook.txt", "--webhook", webhook.url]
    screen = tmux(*host.arguments(), "--record", "run.jsonl", *hooks)
    opened(screen, SECRET)
    texts = [run(tmp_path, *host.arguments(), "--once", "-f", kind).stdout for kind in ("json", "csv", "prometheus")]
    job.say(OUT_OF_MEMORY).end()
    screen.shows("ended", f'main("{SECRET}")')
    wait_for(lambda: (tmp_path / "hook.txt").exists() and webhook.requests)
    screen.press("q")
    texts += [screen.shows("status 0"), repr(webhook.requests)]
    history("stop")
    texts += [(tmp_path / name).read_text() for name in ("run.jsonl", "hook.txt")]
    texts += [subprocess.check_output(["zstd", "-dc", volume], text=True) for volume in history.volumes()]
    texts += [run(tmp_path, "report", "run.jsonl", "-f", kind).stdout for kind in ("text", "json", "html")]
    texts += [run(tmp_path, "replay", "run.jsonl", "-f", kind).stdout for kind in ("json", "csv", "prometheus")]
    assert history.volumes() and all(texts)
    assert not any(SECRET in text or "Traceback" in text for text in texts)
