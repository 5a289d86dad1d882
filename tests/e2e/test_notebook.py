"""`%%tputop` and `!tputop` in a real Jupyter kernel."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from notebook_kernel import Kernel
from program import ROOT, TPUTOP, environment, report, wait_for
from talking import SECRET, graft, steps

# A kernel passes on no sanitizer's report, and the module is the same Python in every build.
pytestmark = [pytest.mark.unsanitized, pytest.mark.needs("ipykernel", "jupyter_client")]
# Trains until the test has seen what it waits for.
TRAIN = "import os, time\nwhile not os.path.exists('enough'): time.sleep(0.05)"


@pytest.fixture
def host(tmp_path, machine):
    """A stand-in that tputop finds through its config file."""
    host, config = machine(duty=81), tmp_path / "config/tputop/config"
    flags = host.arguments()
    config.parent.mkdir(parents=True)
    config.write_text("".join(f"{name[2:]} = {value}\n" for name, value in zip(flags[::2], flags[1::2])))
    return host


@pytest.fixture
def kernel(tmp_path, host, keep):
    path = f"{Path(TPUTOP).parent}:{os.environ['PATH']}"
    env = environment(tmp_path, PATH=path, PYTHONPATH=str(ROOT / "python"), PYTHONDONTWRITEBYTECODE="1")
    kernel = keep(Kernel(sys.executable, env, tmp_path))
    assert kernel.run("%load_ext tputop").status == "ok"
    return kernel


def recorders(kernel):
    tasks = Path(f"/proc/{kernel.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def test_a_shell_escape_prints_one_snapshot(kernel):
    printed = kernel.run("!tputop").printed
    assert "81.00%" in printed and "\x1b" not in printed


def test_the_readme_s_cell_shows_figures_as_they_change_and_then_the_report(tmp_path, host, kernel):
    kernel.run("def train():\n" + re.sub("(?m)^", "    ", TRAIN))
    cell = kernel.start(re.search(r"```python\n(%%tputop.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    cell.until(lambda: "81.00%" in cell.live)
    host.set(duty=37)
    cell.until(lambda: "37.00%" in cell.live)
    assert cell.live.count("tputop  ") == 1 and not cell.pages
    (tmp_path / "enough").touch()

    assert cell.finish().status == "ok"
    [page], [recording] = cell.pages, tmp_path.glob("tputop-*.jsonl.zst")
    assert "<svg" in page and cell.live == f"tputop recorded this cell in {recording}"
    assert 37 < report(tmp_path, recording)["duty_mean_pct"] < 81
    assert not recorders(kernel)


def test_the_cell_runs_as_it_would_alone(tmp_path, kernel):
    (tmp_path / "elsewhere").mkdir()
    kernel.run("import os, signal\nbefore = [signal.getsignal(n) for n in signal.valid_signals()], dict(os.environ)")
    cell = kernel.run("%%tputop --price 1234\nx = 20\n%cd -q elsewhere\nprint('step', x)\n[x + n for n in (1, 22)]")
    assert (cell.printed, cell.value) == ("step 20\n", "[21, 42]") and re.search(r"\$1,?234", cell.pages[0])
    assert [kernel.run(f"%%tputop\n{code}").value for code in ("x;", "x;  # quiet", "x  # loud;")] == [None, None, "20"]
    after = "[signal.getsignal(n) for n in signal.valid_signals()], dict(os.environ)"
    assert kernel.run(f"x, before == ({after})").value == "(20, True)"


def test_tputop_holds_no_device_of_the_kernel_s_and_does_not_fork_its_python(tmp_path, kernel):
    # JAX warns from such a hook, and a device that another process holds is not freed when the kernel lets go.
    kernel.run("import os\nforks = []\nos.register_at_fork(before=lambda: forks.append(1))")
    kernel.run("os.set_inheritable(os.open('device', os.O_CREAT), True)")
    cell = kernel.start(f"%%tputop\n{TRAIN}\nforks")
    cell.until(lambda: "81.00%" in cell.live)
    [pid] = recorders(kernel)
    assert tmp_path / "device" not in [fd.resolve() for fd in Path(f"/proc/{pid}/fd").iterdir()]
    (tmp_path / "enough").touch()
    assert cell.finish().value == "[]"


@pytest.mark.parametrize("code, error", [("1 / 0", "ZeroDivisionError"), ("def (", "SyntaxError")])
def test_an_error_gets_its_report_and_still_fails_the_cell(kernel, code, error):
    cell = kernel.run(f"%%tputop\n{code}")
    assert cell.errors == [error] and len(cell.pages) == 1 and code in cell.traceback
    assert cell.status == "error" and not recorders(kernel)


@pytest.mark.parametrize(
    "ending, status, outcome",
    [
        ("pass", 0, "Finished"),
        ("print('Traceback (most recent call last):\\n  File \"a.py\", line 1\\nOSError: caught')", 0, "Finished"),
        ("1 / 0", 1, "Failed"),
        ("await asyncio.sleep(0); 1 / 0", 1, "Failed"),
        ("print('asleep', flush=True); time.sleep(100)", 130, "Ended by a signal"),
        ("print('asleep', flush=True)\nwhile True: await asyncio.sleep(0.1)", 130, "Ended by a signal"),
    ],
)
def test_the_report_says_how_the_cell_ended_and_when(tmp_path, host, kernel, ending, status, outcome):
    host.root.remove_process(host.pid)
    kernel.run("%%tputop\nimport asyncio, time; time.sleep(2)")
    graft(host, kernel.pid)
    began = time.monotonic()
    cell = kernel.start(f"%%tputop --record run.jsonl\ntime.sleep(2)\n{ending}")
    if status == 130:
        cell.until(lambda: "asleep" in cell.printed)
        kernel.manager.interrupt_kernel()
    cell.finish()
    took = time.monotonic() - began
    told = report(tmp_path, "run.jsonl")
    [run], answer = told["runs"], told["answers"]["outcome"]
    assert run["status"] == status and 2 <= run["duration_s"] < took
    assert answer.startswith(outcome) and float(re.search(r"after ([\d.]+)s", answer)[1]) <= run["duration_s"] + 0.5


def test_a_cell_may_await(kernel):
    kernel.run("import asyncio\nloop = asyncio.get_running_loop()")
    cell = kernel.run("%%tputop\nx = await asyncio.sleep(0, 20)\nawait asyncio.sleep(0, x + 22)")
    assert (cell.status, cell.value, len(cell.pages)) == ("ok", "42", 1)
    assert kernel.run("%%tputop\nawait asyncio.sleep(0)\nx, asyncio.get_running_loop() is loop").value == "(20, True)"
    assert kernel.run("%%tputop\n%%tputop\nawait asyncio.sleep(0, x)").value == "20"


def test_an_interrupt_reaches_the_cell_alone(host, kernel):
    sleep = "print('asleep', flush=True); time.sleep(100)"
    cell = kernel.start(f"%%tputop\nimport time\ntry: {sleep}\nexcept KeyboardInterrupt: {sleep}")
    cell.until(lambda: "asleep" in cell.printed)
    kernel.manager.interrupt_kernel()
    host.set(duty=37)
    cell.until(lambda: "37.00%" in cell.live and cell.printed.count("asleep") == 2)
    kernel.manager.interrupt_kernel()
    assert cell.finish().errors == ["KeyboardInterrupt"] and len(cell.pages) == 1 and not recorders(kernel)


@pytest.mark.parametrize(
    "line, cause",
    [
        ("--nonsense", "--nonsense"),
        ("--record", "--record"),
        ("--record no/run.zst", "no/run.zst"),
        ("--help", "Usage: tputop"),
        ("--demo=list", "low-mxu"),
        ("-- touch started", "no command"),
    ],
)
def test_the_cell_runs_though_tputop_cannot(kernel, line, cause):
    cell = kernel.run(f"%%tputop {line}\n6 * 7")
    assert (cell.status, cell.value, cell.pages, cell.live) == ("ok", "42", [], "")
    assert len(cell.notes) == 1 and cause in cell.notes[0]


def test_figures_go_when_tputop_dies_and_the_cell_goes_on(tmp_path, kernel):
    cell = kernel.start(f"%%tputop\n{TRAIN}\n6 * 7")
    cell.until(lambda: "81.00%" in cell.live)
    os.kill(*recorders(kernel), signal.SIGKILL)
    cell.until(lambda: cell.live == "tputop has stopped.")
    (tmp_path / "enough").touch()
    assert cell.finish().value == "42" and any("ended early" in note for note in cell.notes)


def test_a_kernel_that_dies_leaves_the_recording_and_no_process(tmp_path, kernel):
    cell = kernel.start(f"%%tputop --record 'my run.jsonl.zst'\n{TRAIN}")
    cell.until(lambda: "81.00%" in cell.live)
    first, [pid] = cell.live, recorders(kernel)
    cell.until(lambda: cell.live != first)  # a mean takes two samples
    os.kill(kernel.pid, signal.SIGKILL)
    wait_for(lambda: not Path(f"/proc/{pid}/exe").exists())
    assert report(tmp_path, "my run.jsonl.zst")["duty_mean_pct"] == 81


def test_a_comment_on_the_line_starts_at_a_word(tmp_path, kernel):
    assert len(kernel.run("%%tputop --record run#1.zst  # it's the baseline\n1").pages) == 1
    assert (tmp_path / "run#1.zst").exists()


def test_a_forked_child_that_leaves_the_cell_reports_nothing(kernel):
    kernel.run(
        "import os\nshell, said = get_ipython(), []\npublish = shell.display_pub.publish\n"
        "shell.display_pub.publish = lambda *data, **more: said.append(os.getpid()) or publish(*data, **more)"
    )
    cell = kernel.run(
        "shell.run_cell_magic('tputop', '', 'child = os.fork()')\n"
        "if not child: os._exit(said.count(os.getpid()))\n"
        "os.waitpid(child, 0)[1]"
    )
    assert cell.value == "0" and len(cell.pages) == 1


def copies(kernel):
    links = Path(f"/proc/{kernel.pid}/fd").iterdir()
    return [link for link in links if "tputop-cell-" in os.path.realpath(link)]


@pytest.mark.parametrize("holder", ["kernel", "command", "stranger"])
def test_what_the_cell_prints_is_the_progress_of_its_own_job_alone(tmp_path, host, kernel, holder):
    text = f"token {SECRET}\n" + steps(1, 40)
    (tmp_path / "train.py").write_text(
        f"import os\nprint(os.getpid(), {text!r}, end='', flush=True)\n{TRAIN}\n", encoding="utf-8"
    )
    cell = kernel.start("%%tputop --record run.jsonl\n" + ("!python3" if holder == "command" else "%run") + " train.py")
    cell.until(lambda: "step: 40" in cell.printed)
    pid = int(cell.printed.split()[0])
    if holder != "stranger":
        host.root.remove_process(host.pid)
        parent = pid
        while parent != kernel.pid:
            parent = int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{parent}/status").read_text())[1])
            graft(host, parent, nodes=[])
        graft(host, pid)
        cell.until(lambda: "step 40" in cell.live)
    for _ in range(2 if holder == "stranger" else 0):
        cell.until(lambda shown=cell.live: cell.live != shown)
    (tmp_path / "enough").touch()

    assert cell.finish().printed.replace("\r", "") == f"{pid} {text}"
    progress = report(tmp_path, "run.jsonl")["progress"]
    assert progress is None if holder == "stranger" else (progress["step_s"], progress["loss"]) == (0.5, 2.5)
    assert SECRET not in (tmp_path / "run.jsonl").read_text() + cell.pages[0]


def test_the_copy_of_the_output_is_private_bounded_and_gone_afterwards(tmp_path, kernel):
    kernel.run("import sys\nbefore = sys.stdout, sys.stdout.write, sys.stderr.write")
    cell = kernel.start(f"%%tputop\n%%tputop\nfor _ in range(20): print('x' * 2**20)\nprint('once')\n{TRAIN}")
    cell.until(lambda: cell.printed.endswith("once\n"))
    [copy] = copies(kernel)
    status = copy.stat()
    assert (status.st_nlink, status.st_mode & 0o77) == (0, 0) and status.st_size < 10 << 20
    assert copy.read_text().count("once") == 1
    (tmp_path / "enough").touch()

    assert len(cell.finish().printed) == 20 * (2**20 + 1) + 5
    assert kernel.run("print('later')\nbefore == (sys.stdout, sys.stdout.write, sys.stderr.write)").value == "True"
    assert copy.stat().st_size == 0
