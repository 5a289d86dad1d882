"""What each job imports to write down its true figures, a JSON line at a time and under the names that tputop uses."""

import json
import os
import time
from pathlib import Path

step_ended = 0.0


def note(**figures):
    global step_ended
    if "step" in figures:
        step_ended = time.time()
    with open("truth.jsonl", "a") as file:
        file.write(json.dumps({"time": time.time()} | figures) + "\n")


def pad_step(seconds):
    """Makes this step last so long. A tiny model's own step is too short, and too uneven on a busy machine."""
    time.sleep(max(0, step_ended + seconds - time.time()))


def note_orbax_checkpoint(folder):
    """Orbax gives a checkpoint's folder the bare number of its step only once it is durable."""
    steps = [int(path.name) for path in Path(folder).glob("*") if path.name.isdigit()]
    if steps:
        note(checkpoint_step=max(steps))


note(pid=os.getpid(), parent=os.getppid())
# The test now looks through this process's open files to give it a chip, and they must not change meanwhile.
while not Path("chip-given").exists():
    time.sleep(0.05)
