"""Runs real frameworks on the CPU beside tputop, and compares its figures with the truth measured inside the job."""

import getpass
import json
import os
import re
import socket
import statistics
from pathlib import Path
from typing import NamedTuple

import pytest
from program import ROOT, report
from true_figures import LAST_VALUES, TIMED, agrees, faults, given_figure
from watched_job import WAYS, WatchedJob, truth_of

ENVIRONMENTS = Path(os.environ["FRAMEWORK_ENVS"])
FIXTURES = ROOT / "tests/fixtures/frameworks"


class Case(NamedTuple):
    environment: str
    command: str
    # The figures that the job's output holds, and that tputop must therefore give.
    printed: str
    # The ways of starting it in which it prints no step until it ends.
    silent: str = ""


USUAL = "step total_steps step_s loss"
CASES = {
    "loop": Case("jax", "job_loop.py", "step total_steps loss", silent="nohup"),
    "keras-default": Case("jax", "job_keras.py default", USUAL),
    "keras-epochs": Case("jax", "job_keras.py epochs", f"{USUAL} eval_loss checkpoint_step"),
    "flax": Case("jax", "job_flax.py", f"{USUAL} checkpoint_step"),
    "transformers": Case("torch", "job_transformers.py fresh", f"{USUAL} eval_loss checkpoint_step tokens_per_s"),
    "transformers-resumed": Case("torch", "job_transformers.py resumed", USUAL),
    "trl-sft": Case("torch", "job_transformers.py sft", USUAL),
    "trl-grpo": Case("torch", "job_transformers.py grpo", f"{USUAL} reward"),
    "lightning-rich": Case("torch", "job_lightning.py rich", f"{USUAL} eval_loss", silent="file nohup"),
    "lightning-tqdm": Case("torch", "job_lightning.py tqdm", "step step_s loss eval_loss"),
    "maxtext": Case("maxtext", "job_maxtext.py", f"{USUAL} eval_loss checkpoint_step tokens_per_s"),
    "tunix": Case("maxtext", "job_tunix.py", "step step_s loss eval_loss checkpoint_step"),
}
CHOSEN = [name for name, case in CASES.items() if case.environment in os.environ["FRAMEWORKS"].split()]


def run_case(home, case, way):
    script, *arguments = case.command.split()
    python = ENVIRONMENTS / case.environment / "bin/python"
    return WatchedJob(home, python, Path(__file__).with_name(script), arguments, way)


def notes_until(notes, moment):
    """Those up to the end of the step under way, since a job may print a figure just before it notes it."""
    later_steps = (index for index, note in enumerate(notes) if "step" in note and note["time"] > moment)
    return notes[: next(later_steps, len(notes)) + 1]


def first_step(notes):
    return next(note["step"] for note in notes if "step" in note)


def true_so_far(notes):
    """For each figure, the values that a snapshot may have. It may be a few seconds old."""
    values = {name: [note[name] for note in notes if name in note] for name in LAST_VALUES}
    # A bar is drawn before its first step.
    values["step"].append(first_step(notes) - 1)
    return values | {name: [bounds] for name, bounds in truth_of(notes).items() if name in TIMED}


def false_live_figures(job):
    notes = job.notes()
    for moment, progress in job.live:
        for name, values in true_so_far(notes_until(notes, moment)).items():
            given = given_figure(progress, name)
            if given is not None and not any(agrees(name, given, true) for true in values):
                yield f"at step {progress['step']}, {name} is {given}, which had never been true"


def missing_live_figures(job):
    notes = job.notes()
    middle_steps = range(first_step(notes) + 1, truth_of(notes)["step"])
    if not any(progress.get("step") in middle_steps for _, progress in job.live):
        yield "no step is given while the job runs"
    if not any(progress.get("step_s") for _, progress in job.live):
        yield "no step time is given while the job runs"


def steady_step_faults(job):
    """With no stamps in the output, the step time must be within 5% from 15 s after the first step."""
    notes = job.notes()
    ends = [note["time"] for note in notes if "step" in note]
    true = statistics.median(later - earlier for earlier, later in zip(ends, ends[1:]))
    given = {progress.get("step_s") for moment, progress in job.live if moment >= ends[0] + 15}
    assert given, "the job was too short"
    return [f"after 15 s, step_s is {each}, not {true}" for each in given if each != pytest.approx(true, rel=0.05)]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CHOSEN)
def test_the_figures_are_true(tmp_path, name, way):
    case = CASES[name]
    job = run_case(tmp_path, case, way)
    truth, printed = truth_of(job.notes()), case.printed.split()
    found = list(false_live_figures(job))
    if way not in case.silent.split():
        found += missing_live_figures(job)
        if name == "loop":
            found += steady_step_faults(job)
    for stored in filter(Path.exists, (tmp_path / file for file in ("watched.jsonl", "run.jsonl", "train.log"))):
        reported = report(tmp_path, stored)["progress"]
        found += [f"in the report of {stored.name}, {fault}" for fault in faults(reported, truth, printed)]
    assert not found, "\n".join([f"The job's files are in {tmp_path}.", *dict.fromkeys(found)])


def without_this_machine(text, home):
    for path, stand_in in ((home, "/job"), (ENVIRONMENTS.resolve(), "/envs"), (ENVIRONMENTS, "/envs"), (ROOT, "/src")):
        text = text.replace(str(path), stand_in)
    for name, stand_in in ((socket.gethostname(), "host"), (getpass.getuser(), "user")):
        text = re.sub(rf"\b{re.escape(name)}\b", stand_in, text)
    return text


@pytest.mark.parametrize("name", CHOSEN)
def renew_fixture(tmp_path, name):
    """Only `make renew-framework-logs` collects this."""
    job = run_case(tmp_path, CASES[name], "nohup")
    # Reading it as text would turn a bar's carriage returns into newlines.
    log = (tmp_path / "train.log").read_bytes().decode()
    (FIXTURES / f"{name}.log").write_bytes(without_this_machine(log, tmp_path).encode())
    expected = {"printed": CASES[name].printed.split(), "truth": truth_of(job.notes())}
    (FIXTURES / f"{name}.json").write_text(json.dumps(expected) + "\n")
