"""`tputop list` beside gcloud's three commands, on a stand-in project that is served from this process."""

import statistics
import time
from pathlib import Path

from google_cloud import REAL_GCLOUD, Project, instance, node, queued
from measure import Watched, command_cost, show
from program import TPUTOP

GCLOUD_COMMANDS = (
    "compute tpus tpu-vm list --zone=-",
    "compute tpus queued-resources list --zone=-",
    "compute instances list --filter=machineType~'(^|/)(ct|tpu)[0-9]'",
)
# Each reply is held back this long, as a distant server's would be.
LATENCY_S = 0.1
ROUNDS = 3


def measure_project(home: Path, count: int) -> None:
    nodes = [node(f"tpu-{i}", i, "v6e-16", 4) for i in range(count * 3 // 4)]
    instances = [instance(f"vm-{i}", i) for i in range(count // 4)]
    requests = [queued(f"request-{i}", "ACTIVE") for i in range(count // 4)]
    with Project(home, nodes, requests, instances, page_size=500) as project:

        def respond_late(request: object) -> object:
            time.sleep(LATENCY_S)
            return project.respond(request)

        project.server.respond = respond_late
        gcloud = str(project.use_real_gcloud())
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(command_cost(home, TPUTOP, "list", **project.env))
            theirs.append(
                sum(command_cost(home, gcloud, *line.split(), **project.env).wall_s for line in GCLOUD_COMMANDS)
            )
        wall_s, peak_mb = statistics.median(cost.wall_s for cost in ours), max(cost.peak_mb for cost in ours)
        show(
            f"{count} TPUs",
            f"{wall_s:.2f} s, {peak_mb:.0f} MB; gcloud's three commands {statistics.median(theirs):.2f} s",
        )
        with Watched(
            home, "env", *(f"{name}={value}" for name, value in project.env.items()), TPUTOP, "list"
        ) as watched:
            watched.until("tpu-1")
            slowest_s = max(watched.press("/").until("keep") + watched.press("\r").until("sort") for _ in range(5)) / 2
            show("", f"a key in the live table {slowest_s * 1000:.1f} ms")


def listing(home: Path) -> None:
    if not Path(REAL_GCLOUD).exists():
        show("skipped", "it needs the real gcloud: make cloud-env")
        return
    for count in (8, 2000):
        measure_project(home, count)
