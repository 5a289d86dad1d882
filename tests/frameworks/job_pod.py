"""One worker of a multi-process JAX job on the CPU. Its arguments: WORKERS NUMBER FAULT STEP."""

import ctypes
import faulthandler
import os
import signal
import sys
import time

import jax
import numpy as np
from jax.experimental import multihost_utils

STEPS = 40
workers, number, fault, fault_step = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], int(sys.argv[4])


def read_batch(step):
    time.sleep(0.05)
    if fault == "preemption" and step == fault_step - 2:
        os.kill(os.getpid(), signal.SIGTERM)
        # JAX logs the signal from a thread of its own.
        while "SIGTERM caught" not in open(f"worker-{number}.log").read():
            time.sleep(0.05)
    if step < fault_step:
        return np.float32(1 / step)
    if fault == "exception":
        raise KeyError("a-secret-record")  # The place of "exception".
    if fault == "segfault":
        ctypes.string_at(0)  # The place of "segfault".
    if fault in ("kill", "preemption"):
        os.kill(os.getpid(), signal.SIGKILL)
    return None if fault == "early-exit" else np.float32(1 / step)


faulthandler.enable()
jax.distributed.initialize(
    "127.0.0.1:8476",
    workers,
    number,
    cluster_detection_method="deactivate",
    heartbeat_timeout_seconds=20,
    shutdown_timeout_seconds=int(os.environ["EXIT_BARRIER_S"]),
)
while not os.path.exists("watched"):
    time.sleep(0.05)
for step in range(1, STEPS + 1):
    if (batch := read_batch(step)) is None:
        break
    loss = multihost_utils.process_allgather(batch).mean()
    print(f"step {step}/{STEPS} loss {loss:.4f}", flush=True)
