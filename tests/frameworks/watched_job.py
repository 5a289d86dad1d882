"""Runs a job to its end as the holder of a stand-in's chip, with tputop watching from beside."""

import contextlib
import os
import shlex
import signal
import statistics
import time

from machine import Machine
from program import NO_DETECTION, TPUTOP, Stream, json_lines, wait_for
from talking import graft, jobs, progress, show_process
from terminal import Tmux
from true_figures import LAST_VALUES

# What a user types in a tmux pane to start a job in each way.
WAYS = {
    "file": "PYTHONUNBUFFERED=1 {job} >train.log 2>&1",
    "nohup": "nohup {job} >train.log 2>&1",
    "tmux": "{job}",
    "wrapped": f"{shlex.join([TPUTOP, 'record', 'run.jsonl', *NO_DETECTION])} -- {{job}}",
}
# Some frameworks ask a cloud's metadata server or a model hub as they start, so a job has no network at all.
OFFLINE = ["unshare", "--map-current-user", "--net"]
VARIABLES = {
    "JAX_PLATFORMS": "cpu",
    "KERAS_BACKEND": "jax",
    "HF_HUB_OFFLINE": "1",
    "DECOUPLE_GCLOUD": "TRUE",
    "OMP_NUM_THREADS": "1",
}


def truth_of(notes):
    """The figures that these notes add up to. A step's time lies between the quartiles of those measured."""
    last = {name: value for note in notes for name, value in note.items()}
    truth = {name: last[name] for name in LAST_VALUES if name in last}
    ends = [note["time"] for note in notes if "step" in note]
    if len(ends) < 3:
        return truth
    low, _, high = statistics.quantiles([later - earlier for earlier, later in zip(ends, ends[1:])])
    truth["step_s"] = [low, high]
    if "tokens_per_step" in last:
        truth["tokens_per_s"] = [last["tokens_per_step"] / high, last["tokens_per_step"] / low]
    return truth


class WatchedJob:
    """`live` has the time and the progress of each snapshot while the job ran. The watcher records watched.jsonl."""

    def __init__(self, home, python, script, arguments, way):
        self.home, self.live = home, []
        job = shlex.join([*OFFLINE, str(python), str(script), *arguments])
        line = f'echo "$TMUX" >tmux; {WAYS[way].format(job=job)}; echo $? >draft; mv draft status'
        with contextlib.ExitStack() as stack:
            host = stack.enter_context(Machine(home, chip="v5e", chips=1, job=False, agent="absent"))
            watcher = stack.enter_context(Stream(home, *host.arguments(), "-i", "500ms", "--record", "watched.jsonl"))
            pane = stack.enter_context(Tmux(home, ["sh", "-c", line], size=(160, 50), env=VARIABLES))
            pid = self.give_chip(host, pane)
            stack.callback(self.kill_if_running, pid)
            while not self.has_ended():
                seen = watcher.next()
                self.live.append((time.time(), progress(seen)))
            assert (home / "status").read_text() == "0\n", self.output(pane)
            host.root.remove_process(pid)
            watcher.until(lambda seen: not jobs(seen))
            # The last of the output is read just after the end is seen.
            for _ in range(4):
                watcher.next()
            (home / "pane.txt").write_text(pane.run("capture-pane", "-p", "-J", "-S", "-"))

    def give_chip(self, host, pane):
        wait_for(lambda: self.notes() or self.has_ended(), timeout=200)
        assert not self.has_ended(), self.output(pane)
        first = self.notes()[0]
        show_process(host, (self.home / "tmux").read_text().split(",")[1])
        show_process(host, first["parent"])
        graft(host, first["pid"])
        (self.home / "chip-given").touch()
        return first["pid"]

    def has_ended(self):
        return (self.home / "status").exists()

    def kill_if_running(self, pid):
        """A job under nohup would outlive its pane."""
        if not self.has_ended():
            os.kill(pid, signal.SIGKILL)

    def output(self, pane):
        log = self.home / "train.log"
        return log.read_text()[-4000:] if log.exists() else pane.text()

    def notes(self):
        file = self.home / "truth.jsonl"
        whole_lines = file.read_text().rpartition("\n")[0] if file.exists() else ""
        return json_lines(whole_lines)
