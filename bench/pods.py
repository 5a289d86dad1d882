"""Pods of 256 and of 9,216 chips, served from this process."""

from pathlib import Path

from machine import Pod
from measure import Watched, show
from program import TPUTOP, Stream

LOGIN = ["sh", "-c", 'ulimit -Sn 1024; exec "$@"', "-"]


def measure_pod(home: Path, name: str, arguments: list[str]) -> None:
    with Watched(home, *LOGIN, TPUTOP, *arguments) as watched:
        watched.until(r"\d\d%")
        cost = watched.steady_cost(settle_s=30)
        show(name, f"{cost.cpu_pct:.2f}% CPU, {cost.peak_mb:.0f} MB, slowest key {watched.slowest_key_ms():.0f} ms")
    with Stream(home, *arguments) as stream:
        ages = [max(host["sources"][0]["age_s"] or 0 for host in stream.next()["hosts"]) for _ in range(45)]
        answering = sum(host["sources"][0]["ok"] for host in stream.seen[-1]["hosts"])
        show("", f"{answering} hosts answer, oldest reading {max(ages):.0f} s")


def pods(home: Path) -> None:
    for count in (64, 2304):
        with Pod(count, jitter=4) as pod:
            measure_pod(home, f"{4 * count} chips on {count} hosts", pod.arguments())
