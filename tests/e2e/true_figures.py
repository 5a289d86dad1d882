"""Compares tputop's figures for a job with the truth that was measured inside the job.

The truth gives each figure a number, or the two bounds of what was measured.
"""

import math

LAST_VALUES = ("step", "total_steps", "loss", "eval_loss", "reward", "checkpoint_step")
TIMED = ("step_s", "tokens_per_s")
TIMING_TOLERANCE = 0.1
PRINTED_WITH_FEW_DIGITS = ("loss", "eval_loss", "reward")


def agrees(name, given, true):
    if true is None:
        return False
    if name in TIMED:
        low, high = true
        return low * (1 - TIMING_TOLERANCE) <= given <= high * (1 + TIMING_TOLERANCE)
    if name in PRINTED_WITH_FEW_DIGITS:
        return math.isclose(float(given), true, rel_tol=1e-3, abs_tol=6e-4)
    return given == true


def given_figure(progress, name):
    """Every job here has one device, so its rate is the same whatever tputop takes it to cover."""
    fields = [name, f"{name}_as_logged"]
    if name == "tokens_per_s":
        fields.insert(0, "tokens_per_s_per_device")
    return next((progress[field] for field in fields if progress.get(field) is not None), None)


def faults(progress, truth, printed):
    """A figure that the job printed must be given, and every figure that is given must be true."""
    assert set(printed) <= truth.keys(), "the job did not note every figure that it prints"
    found = []
    for name in dict.fromkeys([*LAST_VALUES, *truth]):
        given, true = given_figure(progress or {}, name), truth.get(name)
        missed = given is None and name in printed
        if missed or (given is not None and not agrees(name, given, true)):
            found.append(f"{name} is {given}, and should be {true}")
    return found
