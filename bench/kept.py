"""The history: what keeping it costs, and what a week of it costs the dashboard and the report."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from following import printing
from histories import History
from live import CROWD, FIGURES
from machine import Machine
from measure import Watched, command_cost, show
from program import TPUTOP, run
from stored import report_cost

WEEK_S = 7 * 86400
# Long enough for a recording's stretches, which start short, to have grown.
SETTLE_S = MEASURE_S = 300


def keeping(name: str, home: Path, machine: Machine) -> None:
    kept = History(home)
    with Watched(home, TPUTOP, "history", "run", *machine.arguments()) as watched:
        watched.drain(SETTLE_S)
        before = kept.status()["bytes"]
        cost = watched.steady_cost(0, MEASURE_S)
        day_mb = (kept.status()["bytes"] - before) * 86400 / MEASURE_S / 1e6
        show(name, f"{cost.cpu_pct:.3f}% CPU, {cost.peak_mb:.1f} MB, {day_mb:.2f} MB a day")
        kept("stop")


def simulated_days(home: Path, kept: History) -> None:
    with Watched(home, TPUTOP, "history", "run", "--demo=stalls", "--speed", "2000") as watched:
        before = kept.status()
        for hours in (3, 24):
            while (now := kept.status())["recorded_s"] - before["recorded_s"] < hours * 3600:
                watched.drain(0.5)
            show(f"simulated, after {hours} h", f"{watched.memory_mb():.1f} MB")
        rate = (now["bytes"] - before["bytes"]) / (now["recorded_s"] - before["recorded_s"])
        show("simulated, a day", f"{rate * 86400 / 1e6:.2f} MB")


def first_figures_s(home: Path, *arguments: str) -> float:
    with Watched(home, TPUTOP, *arguments) as watched:
        return watched.until(FIGURES)


def once_s(home: Path, *arguments: str) -> float:
    began = time.monotonic()
    run(home, *arguments, "--once")
    return time.monotonic() - began


def week(home: Path, kept: History, machine: Machine) -> None:
    kept.draw_out(WEEK_S)
    for name, flags in (("a week", machine.arguments()), ("--no-history", [*machine.arguments(), "--no-history"])):
        first_s = min(first_figures_s(home, *flags) for _ in range(3))
        once = min(once_s(home, *flags) for _ in range(3))
        show(f"{name}: first figures", f"{first_s:.3f} s; --once {once:.3f} s")
    with Watched(home, TPUTOP, *machine.arguments()) as watched:
        watched.drain(5)
        show("a week: the dashboard's start", f"{watched.cpu_s():.2f} s of CPU, {watched.memory_mb():.1f} MB")
    show("a week: replay's first frame", f"{min(first_figures_s(home, 'replay') for _ in range(3)):.3f} s")
    seconds, peak_mb = min(report_cost(home) for _ in range(3))
    show("a week: report", f"{seconds:.2f} s, {peak_mb:.1f} MB")


def runs_s(home: Path, *arguments: str) -> float:
    return command_cost(home, TPUTOP, *arguments).wall_s


def week_of_runs(home: Path) -> None:
    """The simulated job begins a new run each day."""
    simulate = ["history", "run", "--demo", "--speed", "1000000", "--duration"]
    run(home, *simulate, "6d12h", timeout=3600)
    show("a week: runs, the first time", f"{runs_s(home, 'runs'):.2f} s")
    show("a week: runs, again", f"{runs_s(home, 'runs'):.2f} s")
    show("a week: report --run of a day", f"{min(runs_s(home, 'report', '--run', '3') for _ in range(3)):.2f} s")
    run(home, *simulate, "1m", timeout=3600)
    show("a week: runs, once it has grown", f"{runs_s(home, 'runs'):.2f} s")


def history(home: Path) -> None:
    quiet, logging, demo = homes = [home / name for name in ("quiet", "logging", "demo")]
    for folder in homes:
        folder.mkdir()
    with Machine(quiet, jitter=4) as machine, printing(logging, 0.5, "") as talking, ThreadPoolExecutor() as pool:
        for pid in range(10_000, 10_000 + CROWD):
            machine.root.add_process(pid, ["sleep"])
        list(pool.map(keeping, ("keeping it", "with two steps logged a second"), homes, (machine, talking)))
        week(logging, History(logging), talking)
    simulated_days(demo, History(demo))
