"""Writes the logs that the workers of a JAX pod leave, and merges them as launchers do."""

import time

START = 1_790_000_000
FATAL = (
    "client.h:80] Terminating process because the JAX distributed service detected fatal errors. This most likely "
    "indicates that another task died; see the other task logs for more details. absl::Status: "
)


def stamp(seconds, level="I"):
    return (
        time.strftime(f"{level}%m%d %H:%M:%S", time.gmtime(START + seconds)) + f".{int(seconds % 1 * 1e6):06d} 140213 "
    )


def start(worker, at=0):
    serves = stamp(at) + "distributed.py:149] Starting JAX distributed service on [::]:8476\n" if worker == 0 else ""
    return serves + stamp(at) + "distributed.py:172] Connecting to JAX distributed service on 10.0.0.2:8476\n"


def steps(last, first=1, at=0):
    """A step a second, the first of them 10 s after `at`."""
    return "".join(
        stamp(at + 10 + step - first) + f"train.py:74] step={step} loss={9 - step / 1e6:.6f} step_time=1.000\n"
        for step in range(first, last + 1)
    )


def traceback(error="ValueError: a secret record", line=28):
    return f'Traceback (most recent call last):\n  File "/home/me/data.py", line {line}, in load\n    raise\n{error}\n'


def lost_heartbeat(task, at):
    names = f"UNAVAILABLE: The following tasks are unhealthy (stopped sending heartbeats):\n{task}\n"
    return stamp(at, "F") + FATAL + names + "The tasks have crashed.\nFatal Python error: Aborted\n"


def exit_barrier(first, count, at):
    others = "".join(f"{task}\n" for task in range(3) if task != first)
    barrier = "DEADLINE_EXCEEDED: Barrier timed out. Id: Shutdown::5375492363199136689::0.\n"
    barrier += f"# of tasks that reached the barrier: 1/{count}.\n"
    barrier += f"The first task at the barrier: {first}. Some timed out task names:\n{others}"
    return stamp(at, "F") + FATAL + barrier + "Fatal Python error: Aborted\n"


def never_joined(at):
    reason = "DEADLINE_EXCEEDED: Deadline Exceeded\n\nRPC: /xla.coordination.CoordinationService/RegisterTask\n"
    return stamp(at, "F") + FATAL + reason + "Fatal Python error: Aborted\n"


def raised(worker, culprit=2, count=4, last=20, at=0):
    """One worker raises an error, and all then time out at the exit barrier."""
    own = traceback() if worker == culprit else ""
    return start(worker, at) + steps(last, at=at) + own + exit_barrier(culprit, count, at + last + 310)


def killed(worker, culprit=2, last=20, first=1, at=0):
    """One worker's log just stops."""
    end = "" if worker == culprit else lost_heartbeat(culprit, at + last - first + 110)
    return start(worker, at) + steps(last, first, at) + end


def finished(worker, last=40, first=1, at=0):
    return start(worker, at) + steps(last, first, at) + "Training finished\n"


def write(folder, logs):
    """Takes each file's name and text."""
    for name, text in logs.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def interleave(logs):
    """Takes each worker's label and text, and gives a line of each in turn."""
    lines = {label: text.splitlines(keepends=True) for label, text in logs.items()}
    longest = max(map(len, lines.values()))
    return "".join(label + own[i] for i in range(longest) for label, own in lines.items() if i < len(own))
