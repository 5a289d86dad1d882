"""Workers watched through the real ssh and sshd, all of which run on this machine."""

import shutil
import subprocess
import time
from pathlib import Path

from far_workers import Workers
from live import has_tpu
from measure import Watched, command_cost, show
from program import TPUTOP, Stream

SETTLE_S, MEASURED_S = 15, 60


def cpu_s(pids: list[int]) -> float:
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def bytes_read(pids: list[int]) -> int:
    return sum(int(Path(f"/proc/{pid}/io").read_text().split()[1]) for pid in pids)


def own_memory_mb(pids: list[int]) -> float:
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) * 1024 / 1e6


def children(pid: int) -> list[int]:
    return [int(word) for word in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]


def seconds_to_figures(home: Path, pod: Workers) -> float:
    began = time.monotonic()
    with Stream(home, *pod.arguments(), env=pod.env()) as stream:
        stream.until(lambda seen: all(host["devices"] for host in seen["hosts"]), timeout=300)
        return time.monotonic() - began


def measure_dashboard(home: Path, pod: Workers) -> None:
    count = len(pod.all)
    with Watched(home, "env", f"PATH={pod.env()['PATH']}", TPUTOP, *pod.arguments()) as watched:
        watched.until(f"{4 * count} of {4 * count} cores")
        watched.drain(SETTLE_S)
        own = [watched.terminal.process.pid]
        clients, far_ends = children(own[0]), [pid for worker in pod.all for pid in worker.pids()]
        before, bytes_before = [cpu_s(pids) for pids in (own, clients, far_ends)], bytes_read(clients)
        watched.drain(MEASURED_S)
        spent = (cpu_s(pids) - earlier for pids, earlier in zip((own, clients, far_ends), before))
        own_pct, ssh_pct, far_pct = (100 * seconds / MEASURED_S for seconds in spent)
        sent = (bytes_read(clients) - bytes_before) / MEASURED_S / count
        memory = own_memory_mb(own + clients)
    show("this machine", f"{own_pct + ssh_pct:.2f}% CPU, of which ssh {ssh_pct:.2f}%, {memory:.0f} MB")
    show("each worker", f"{far_pct / count:.3f}% CPU, {sent:.0f} B/s")


def measure_loop(home: Path, pod: Workers, command: str) -> None:
    """The CPU is that of both ends, as each sshd is its client's child."""
    loop = "".join(f"ssh {worker.name} {command} 2>/dev/null & " for worker in pod.all) + "wait"
    cost = command_cost(home, "sh", "-c", loop, **pod.env())
    show(f"one round of ssh WORKER {command}", f"{cost.wall_s:.1f} s, {cost.cpu_s:.1f} s of CPU")


def measure_loops(home: Path, pod: Workers) -> None:
    measure_loop(home, pod, "true")
    if has_tpu() and shutil.which("tpu-info"):
        measure_loop(home, pod, "tpu-info")


def workers(home: Path) -> None:
    for count in (16, 64):
        folder = home / str(count)
        folder.mkdir()
        with Workers(folder, count, jitter=4) as pod:
            pod.use_openssh()
            seconds_to_figures(folder, pod)
            show(f"{count} workers", f"all have figures in {seconds_to_figures(folder, pod):.1f} s")
            measure_dashboard(folder, pod)
            if count == 16:
                measure_loops(folder, pod)
