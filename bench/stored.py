"""Recordings of a week and of ten: size, replay, report, and the rules' share of the work. And logs."""

import os
import shutil
import time
from pathlib import Path

import pod_logs
from measure import Watched, command_cost, show
from program import TPUTOP, run

POSITION = r"\d[dhms] of \d"


def report_cost(home: Path, *arguments: str) -> tuple[float, float]:
    cost = command_cost(home, TPUTOP, "report", *arguments)
    return cost.wall_s, cost.peak_mb


def slowest_seek_s(watched: Watched) -> float:
    times = []
    for key in ["\x1b[F", *"<<<<<", "\x1b[H", *">>>>>>>>>>", *"<,<"]:
        times.append(watched.repainted(key)[0])
        watched.drain(0.03)
    return max(times)


def replay(home: Path, name: str, days: int, reading_s: float) -> None:
    with Watched(home, TPUTOP, "replay", name, "--at", f"{days // 2}d") as watched:
        first_s = watched.until(POSITION)
        watched.press(" ").until("paused")
        early_s = slowest_seek_s(watched)
        watched.drain(2 * reading_s)
        seeks = f"slowest seek {early_s:.3f} s at once, {slowest_seek_s(watched):.3f} s later"
        show(f"{days} days: replay", f"first frame {first_s:.3f} s, {seeks}, {watched.memory_mb():.1f} MB")


def logs(home: Path) -> None:
    """Eight hosts at a time, each for 200 s, so the time should grow as the number of hosts does."""
    for hosts in (100, 400, 1600):
        polls = ((1790000000 + 25 * host + t, host, t % 90) for host in range(hosts) for t in range(200))
        rows = (f"{ts},h{host},{chip},{duty}\n" for ts, host, duty in polls for chip in range(4))
        (home / "log.csv").write_text("ts,host,chip,duty_pct\n" + "".join(rows))
        seconds, peak_mb = min(report_cost(home, "log.csv") for _ in range(3))
        show(f"CSV, {hosts} hosts come and go", f"{seconds:.2f} s, {peak_mb:.1f} MB, {hosts * 800} rows")


def output(home: Path) -> None:
    """A trainer's output in which every line is a step, which is the most work a byte."""
    for steps in (500_000, 5_000_000):
        with open(home / "train.log", "w") as log:
            for step in range(steps):
                stamp = time.strftime("I%m%d %H:%M:%S", time.gmtime(1790000000 + step // 2))
                log.write(
                    f"{stamp}.{step % 2 * 500000:06d} 140213 metric_logger.py:226] completed step: {step}, "
                    f"seconds: 0.{497 + step % 7}, TFLOP/s/device: 98.{step % 997}, Tokens/s/device: 81{step % 89}.25, "
                    f"total_weights: 32768, loss: {9 - step / steps:.3f}\n"
                )
        size_mb = os.path.getsize(home / "train.log") / 1e6
        seconds, peak_mb = min(report_cost(home, "train.log") for _ in range(3))
        show(f"a job's output, {size_mb:.0f} MB", f"{size_mb / seconds:.0f} MB/s, {peak_mb:.1f} MB")


def attempts(home: Path) -> None:
    """One appended log, in which each attempt restores a checkpoint, saves the next, and loses ten steps."""
    for count in (100, 1000):
        lines = []
        for restored in range(0, 20 * count, 20):
            lines.append(f"Restoring checkpoint from /ckpt/{restored}.")
            for step in range(restored + 1, restored + 31):
                lines.append(f"step {step}/100000: loss=2.5")
                if step == restored + 20:
                    lines.append(f"Finished saving checkpoint (finalized tmp dir) to `/ckpt/{step}`.")
        stamps = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1790000000 + 2 * n)) for n in range(len(lines)))
        (home / "train.log").write_text("".join(f"{stamp} {line}\n" for stamp, line in zip(stamps, lines)))
        assert f"in attempt {count}," in run(home, "report", "train.log").stdout
        cost = min(command_cost(home, TPUTOP, "report", "train.log") for _ in range(3))
        show(f"a log of {count} attempts", f"{cost.wall_s:.3f} s, {cost.cpu_s:.3f} s of CPU, {cost.peak_mb:.1f} MB")


def workers(home: Path) -> None:
    """Every line is a step. One worker raises an error, and the rest time out at the exit barrier."""
    for count, steps in ((64, 24_000), (64, 240_000), (1000, 50)):
        folder = home / f"{count}-{steps}"
        folder.mkdir()
        progress = pod_logs.steps(steps)
        for worker in range(count):
            ending = (pod_logs.traceback() if worker == 2 else "") + pod_logs.exit_barrier(2, count, steps + 310)
            (folder / f"worker-{worker}.log").write_text(pod_logs.start(worker) + progress + ending)
        cost = min(command_cost(home, TPUTOP, "report", folder.name) for _ in range(3))
        size = f"{count} logs of {len(progress) / 1e6:.3g} MB"
        show(size, f"{cost.wall_s:.2f} s, {cost.cpu_s:.2f} s of CPU, {cost.peak_mb:.1f} MB")
        shutil.rmtree(folder)


def recordings(home: Path) -> None:
    no_rules = run(home, "--ignore", "?", status=2).stderr.split("none of ")[1].split(";")[0].strip()
    for days in (7, 70):
        name = f"{days}.jsonl.zst"
        run(home, "record", name, "--demo=stalls", "--speed", "1000000", "--duration", f"{days}d", timeout=3600)
        seconds, peak_mb = min(report_cost(home, name) for _ in range(3))
        bare_s = min(report_cost(home, name, "--ignore", no_rules)[0] for _ in range(3))
        show(f"{days} days: report", f"{seconds:.2f} s, {peak_mb:.1f} MB")
        show(f"{days} days: rules", f"{(seconds - bare_s) / (days * 86400) * 1e6:.2f} µs a sample")
        replay(home, name, days, seconds)
    # Live, each second is flushed by itself, which compresses worse than a simulated week does.
    run(home, "record", "day.zst", "--demo", "--speed", "500", "--duration", "6h", timeout=3600)
    show("a day, flushed each second", f"{4 * os.path.getsize(home / 'day.zst') / 1e6:.2f} MB")
