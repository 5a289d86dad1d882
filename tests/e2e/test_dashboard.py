"""The dashboard and the replay, in tmux."""

import re

import pytest
import wire
from machine import DCN_LATENCY, DUTY
from program import NO_DETECTION, ROOT, TPUTOP, record_demo, report, wait_for
from terminal import Pty


def test_everything_is_there_at_80x24(machine, tmux):
    host = machine(duty=[10 * (i + 1) + 1 for i in range(8)], mxu=37)
    screen = tmux(*host.arguments()).shows(
        "37%", "python3 train.py", "runtime ok", "where core time went", "this session"
    )
    for core in range(8):
        assert re.search(rf"│ +{core} \S+ +{10 * (core + 1) + 1}% .* 37% +4\.0 / 31\.2 │", screen)
    assert "SIMULATED" not in screen


def test_a_change_a_hang_and_an_end_are_shown(machine, tmux):
    host = machine(duty=81)
    terminal = tmux(*host.arguments())
    terminal.shows("81%")
    host.set(duty=63)
    terminal.shows("63%")
    host.set(runtime="hang")
    terminal.shows("~63%", "s old")
    terminal.press("?")
    terminal.shows("Change the view")
    terminal.press("Escape")
    host.set(job=False)
    terminal.shows("Nothing is running on this TPU")
    terminal.press("q")
    terminal.shows("status 0")


def test_with_no_tpu_it_says_so(tmp_path, tmux):
    assert "SIMULATED" not in tmux("--sysroot", tmp_path, *NO_DETECTION, size=(120, 24)).shows("--demo", "status 1")


def test_keys_reach_every_view(tmux):
    terminal = tmux("--demo", "--ascii")
    for number, name in enumerate(["overview", "findings", "device", "jobs", "cores", "network", "input"], 1):
        terminal.press(str(number) if number % 2 else "Tab")
        terminal.shows(f"[{number} {name}]", "SIMULATED")
    terminal.press("1")
    terminal.press("Down", "j", "j", "Enter")
    terminal.shows("core 2 of 8")
    terminal.press("Escape")
    terminal.shows("[1 overview]")
    terminal.press("h")
    terminal.shows("idle spells")


def test_a_switches_to_ascii_and_back(tmux):
    terminal = tmux("--demo")
    terminal.shows("■■■")
    terminal.press("a")
    wait_for(lambda: (text := terminal.text()).isascii() and "q quit" in text)
    terminal.press("a")
    terminal.shows("■■■")
    plain = tmux("--demo", env={"LC_ALL": "C"})
    plain.shows("###")
    plain.press("a")
    assert plain.shows("only ASCII here").isascii()


def click(terminal, words, button=0):
    rows = terminal.shows(words).splitlines()
    row = next(index for index, text in enumerate(rows) if words in text)
    place = f"{rows[row].index(words) + 2};{row + 1}"
    terminal.press("-l", f"\x1b[<{button};{place}M" + ("" if button else f"\x1b[<0;{place}m"))


def test_the_mouse_selects_views_and_rows_and_scrolls(tmux):
    terminal = tmux("--demo=shared", "--ascii", env={"TERM": "xterm-256color"})
    click(terminal, " 5 #")
    terminal.shows("5>", "pid 5150, this session")
    click(terminal, " 5>")
    terminal.shows("[3 device]", "core 5 of 8")
    click(terminal, "4 jobs")
    terminal.shows("[4 jobs]", "process 5150")
    click(terminal, "4242 ml")
    terminal.shows("process 4242")
    click(terminal, "? help")
    terminal.shows("+ keys")
    click(terminal, "+ keys", button=65)
    wait_for(lambda: "+ keys" not in terminal.text())
    click(terminal, "Space", button=64)
    terminal.shows("+ keys")
    click(terminal, "q quit")
    terminal.shows("status 0")


def test_a_click_selects_a_pods_host_and_a_moment_of_a_replay(tmp_path, tmux):
    terminal = tmux("--demo=pod", env={"TERM": "xterm-256color"})
    click(terminal, "demo-w-1 ")
    click(terminal, "demo-w-1 ")
    terminal.shows("by core", "demo-w-1 ")
    terminal = tmux("replay", record_demo(tmp_path, "run.jsonl.zst"), "--speed", "0.01", env={"TERM": "xterm-256color"})
    terminal.shows("0s of 10m")
    terminal.press("-l", "\x1b[<0;45;23M\x1b[<0;45;23m")
    wait_for(lambda: re.search(r"5m 3[4-7]s of 10m", terminal.text()))


def test_a_shared_host_opens_on_the_users_own_job_and_follows_the_selection(tmux):
    terminal = tmux("--demo=shared", env={"USER": "research"})
    terminal.shows("pid 5150, this session", "finetune.py", "4242 ml")
    terminal.press("4", "k")
    terminal.shows("2 jobs running", "process 4242", "stalls")
    terminal.press("Enter")
    terminal.shows("pid 4242, this session", "train.py")


def test_costly_calls_are_made_only_while_their_view_is_open(machine, tmux):
    host = machine(latency=wire.distribution(180, wire.explicit([100, 200]), [0, 4, 6]))
    terminal = tmux(*host.arguments())
    terminal.shows("90%")
    assert not host.calls_to("runtime", "GetTpuRuntimeStatus") and DCN_LATENCY not in host.metrics_asked()
    terminal.press("6")
    terminal.shows("8MB+")
    terminal.press("5")
    terminal.shows("TensorCore")
    assert not any(call.request for call in host.calls_to("runtime", "GetTpuRuntimeStatus"))
    terminal.press("l")
    wait_for(lambda: host.calls_to("runtime", "GetTpuRuntimeStatus")[-1].request)
    terminal.press("1")
    host.set(duty=55)
    terminal.shows("1 overview", "55%")
    host.calls.clear()
    wait_for(lambda: len(host.calls_to("runtime")) > 8)
    assert not host.calls_to("runtime", "GetTpuRuntimeStatus") and DCN_LATENCY not in host.metrics_asked()


FELL = "has fallen in this job"


def test_a_latency_count_that_falls_is_not_differenced_again_in_that_job(machine, tmux):
    def latency(count):
        return wire.distribution(180, wire.explicit([100, 200]), [0, count, 0])

    host = machine(latency=latency(1000))
    terminal = tmux(*host.arguments())
    terminal.shows("90%")
    terminal.press("6")
    terminal.shows(" 1000 ")
    host.set(latency=latency(1300))
    assert FELL not in terminal.shows(" 1300 ", " 300 ", " last ")
    for count in (700, 1900):
        host.set(latency=latency(count))
        screen = terminal.shows(f" {count} ")
        assert FELL in screen and " last " not in screen and "no data" not in screen
    host.set(job=False)
    terminal.shows("Nothing is running")
    host.set(job=True, latency=latency(40))
    terminal.shows(" 40 ")
    host.set(latency=latency(65))
    assert FELL not in terminal.shows(" 65 ", " 25 ", " last ")


def test_a_loader_count_that_falls_gets_no_rate_again(machine, tmux):
    def page(count):
        return (
            f"# TYPE grain_python_reads_total counter\ngrain_python_reads_total {count}\n"
            f'# TYPE grain_python_ns histogram\ngrain_python_ns_bucket{{le="5"}} {count}\n'
            f'grain_python_ns_bucket{{le="+Inf"}} {count}\ngrain_python_ns_sum {count}\ngrain_python_ns_count {count}\n'
        )

    host = machine(page=page(1000))
    terminal = tmux(*host.arguments(), size=(80, 40))
    terminal.shows("90%")
    terminal.press("7")
    terminal.shows(" 1000 ")
    host.set(page=page(1300))
    assert FELL not in terminal.shows(" 1300 ", " rate ", "│  last ")
    for count in (700, 1900):
        host.set(page=page(count))
        screen = terminal.shows(f"│ {count} ", f"  {count} ")
        assert screen.count(FELL) == 2 and " rate " not in screen and "│  last " not in screen


def test_a_single_slice_job_gets_one_quiet_line(machine, tmux):
    terminal = tmux(*machine().arguments())
    terminal.shows("90%")
    terminal.press("6")
    terminal.shows("a single-slice job has none")


def test_it_follows_the_window_down_to_one_line(machine, tmux):
    terminal = tmux(*machine(duty=77).arguments())
    for width, height in [(200, 60), (40, 10), (30, 1), (80, 24)]:
        terminal.resize(width, height)
        wait_for(lambda: "77%" in (text := terminal.text()) and (height < 3 or len(text.split("\n")[1]) == width))


def test_rewinding_shows_the_past_while_collection_goes_on(machine, tmux):
    host = machine(duty=81)
    terminal = tmux(*host.arguments())
    terminal.shows("81%")
    host.set(duty=63)
    terminal.shows(" 63% ")
    terminal.press("Space", "Home")
    terminal.shows("PAUSED", " 81% ")
    host.set(duty=47)
    asked = host.metrics_asked().count(DUTY)
    wait_for(lambda: host.metrics_asked().count(DUTY) > asked + 1)
    assert " 47% " not in terminal.shows("PAUSED", " 81% ")
    terminal.press("End")
    assert "PAUSED" not in terminal.shows(" 47% ")


def test_r_saves_the_history_so_far(tmp_path, tmux):
    terminal = tmux("--demo")
    terminal.shows("SIMULATED")
    terminal.press("r")
    terminal.shows("REC")
    terminal.press("q")
    terminal.shows("status 0")
    [recording] = tmp_path.glob("tputop-*.jsonl.zst")
    seen = report(tmp_path, recording)
    assert seen["duration_s"] >= 1800 and seen["simulated"]


def test_a_replay_seeks_steps_and_jumps_to_findings(tmp_path, tmux):
    terminal = tmux("replay", record_demo(tmp_path, "run.jsonl.zst", "stalls", "30m"), "--at", "5m", "--speed", "0.01")
    terminal.shows("5m of 30m", "All is well", "REPLAY")
    terminal.press("Space", "Right", "Right", ",")
    terminal.shows("5m 19s of 30m")
    wait_for(lambda: "▲" in terminal.text().splitlines()[-2])
    terminal.press("n")
    terminal.shows("Work stops for 30s")
    terminal.press("End")
    terminal.shows("30m of 30m")
    terminal.press("Home")
    terminal.shows(" 0s of 30m")
    terminal.press("Space", *"+" * 16)
    terminal.shows("30m of 30m")


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_a_replay_follows_a_file_that_grows(tmp_path, machine, start, tmux, name):
    host = machine(duty=81)
    start(TPUTOP, "record", name, *host.arguments())
    wait_for(lambda: (tmp_path / name).exists() and (tmp_path / name).stat().st_size > 300)
    terminal = tmux("replay", name)
    terminal.shows(" 81% ")
    host.set(duty=63)
    terminal.shows(" 63% ")


def test_themes_change_the_colours_and_no_color_removes_them(tmp_path, tmux):
    folder = tmp_path / "config" / "btop" / "themes"
    folder.mkdir(parents=True)
    (folder / "mine.theme").write_text('# btop\ntheme[cpu_box]="#ff0000" # red\ntheme[proc_misc]="#00ff00"\n')
    terminal = tmux("--demo", "--theme", "mine", env={"TERM": "tmux-256color"})
    terminal.shows("SIMULATED")
    assert "38;5;196m" in terminal.run("capture-pane", "-pe")
    frames = set()
    for theme in sorted((ROOT / "themes").glob("*.theme")):
        terminal.press("t")
        terminal.shows(f"theme: {theme.stem}")
        frames.add(terminal.run("capture-pane", "-pe").split("╭")[0].splitlines()[-1])
    assert len(frames) > 3 and not any("38;5;196m" in frame for frame in frames)
    plain = tmux("--demo", env={"NO_COLOR": "1"})
    plain.shows("SIMULATED")
    assert not re.search(r"[\[;](3[0-8]|4[0-8]|9[0-7])[;m]", plain.run("capture-pane", "-pe"))


def test_odd_characters_in_a_name_leave_the_frame_whole(machine, tmux):
    terminal = tmux(*machine(command=["python3", "訓練e\u0301\x1b[2J\x1b]0;x\x07.py" + "語" * 40]).arguments())
    terminal.shows("訓練e\u0301?[2J")
    [line] = [line for line in terminal.text().splitlines() if "訓練" in line]
    assert line.endswith("┤") and len(line) - 1 + sum(ord(c) > 0x3000 for c in line) == 80


def test_it_outlasts_detach_and_attach(machine, tmux, keep, tmp_path):
    host = machine(duty=81)
    terminal = tmux(*host.arguments())
    for duty, size in [(63, (100, 30)), (47, (60, 20))]:
        host.set(duty=duty)
        client = keep(Pty([*terminal.command, "attach"], terminal.env, tmp_path, size))
        client.shows(f" {duty}% ")
        client.press("\x02d")
        assert client.status() == 0
