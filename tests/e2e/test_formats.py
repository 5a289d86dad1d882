"""Formats of a job's output: known and guessed figures, a user's own formats, and `tputop formats`."""

import json
import random
import re
from pathlib import Path

import pytest
from program import finding_ids, report, run

MANUAL = (Path(__file__).parents[2] / "docs/formats.md").read_text()
EXAMPLE = re.search(r"```json\n(.*?)```", MANUAL, re.S)[1]
OWN_LINES = "".join(f"[run 7] n={10 * i} xent={3 - i / 10:.3f} wall=840ms\n" for i in range(1, 7))


def lines(template, steps=range(1, 21)):
    return "".join(template.format(step=step, loss=5 - step / 100) + "\n" for step in steps)


def read(home, text, *arguments):
    (home / "train.log").write_text(text)
    return report(home, "train.log", *arguments)


def figures(home, text, *keys):
    progress = read(home, text)["progress"]
    return tuple(progress[key] for key in keys)


def format_with(home, **rule):
    (home / "own.json").write_text(json.dumps({"name": "own", "lines": [{"pattern": "n=(?<step>\\d+)"}, rule]}))
    return "own.json"


def test_a_guess_is_marked_in_every_output_and_a_known_figure_is_not(tmp_path):
    known = lines("completed step: {step}, seconds: 0.5, loss: {loss}")
    assert figures(tmp_path, known, "format", "guessed") == ("MaxText", False)
    assert "guessed" not in run(tmp_path, "report", "train.log").stdout
    assert figures(tmp_path, lines("step {step} loss {loss} step_time 0.5"), "format", "guessed") == (None, True)
    for output in ("text", "html"):
        assert "guessed" in run(tmp_path, "report", "train.log", "--format", output).stdout
    last = ("replay", "train.log", "--from", "5s", "--once", "--format")
    assert "guessed" in run(tmp_path, *last, "text").stdout
    assert re.search(r"tputop_job_progress_guessed{.*} 1\n", run(tmp_path, *last, "prometheus").stdout)
    assert re.search(r" step \d+\?", run(tmp_path, *last, "line").stdout)
    assert "job_guessed" in run(tmp_path, *last, "csv").stdout


def test_the_manuals_example_works_as_an_option_and_from_the_config(tmp_path):
    (tmp_path / "own.json").write_text("\ufeff" + EXAMPLE.replace("\n", "\r\n"))
    wanted = {"format": "my trainer", "guessed": False, "step": 60, "loss": 2.4, "step_s": 0.84}
    assert read(tmp_path, OWN_LINES, "--log-format", "own.json")["progress"].items() >= wanted.items()
    folder = tmp_path / "config/tputop/formats"
    folder.mkdir(parents=True)
    (folder / "my-trainer.json").write_text(EXAMPLE)
    assert read(tmp_path, OWN_LINES)["progress"].items() >= wanted.items()
    assert read(tmp_path, OWN_LINES, "--log-format", "own.json")["progress"].items() >= wanted.items()
    assert re.search(r"(?m)^my trainer .*my-trainer.json", run(tmp_path, "formats").stdout)
    shown = run(tmp_path, "formats", "train.log").stdout
    assert re.search(r"(?m)^my trainer +step +6 +step 60, loss 2.4, step_s 0.84$", shown)


def test_the_config_can_name_a_format_under_the_home_folder(tmp_path):
    (tmp_path / "own.json").write_text(EXAMPLE)
    (tmp_path / "config/tputop").mkdir(parents=True)
    (tmp_path / "config/tputop/config").write_text("log-format = ~/own.json\n")
    assert read(tmp_path, OWN_LINES)["progress"]["format"] == "my trainer"


def test_a_log_in_which_nothing_is_found_is_one_plain_error(tmp_path):
    (tmp_path / "train.log").write_text("hello\n")
    assert run(tmp_path, "formats", "train.log", status=1).stderr.startswith("tputop: no format finds a step")


def test_a_users_format_comes_before_a_built_in_one(tmp_path):
    own = format_with(tmp_path, pattern="Completed step: (?<step>\\d+).* aux: (?<loss>{number})")
    seen = read(tmp_path, lines("completed step: {step}, seconds: 0.5, loss: 9.0, aux: {loss}"), "--log-format", own)
    assert (seen["progress"]["format"], seen["progress"]["loss"]) == ("own", 4.8)


@pytest.mark.parametrize(
    "rule, cause",
    [
        ({"pattern": "loss (?<loss>[0-9"}, 'has a fault after "loss (?<loss>[0-9"'),
        ({"pattern": "loss (?<loss>{numbr})"}, '{numbr} is not under "parts"'),
        ({"pattern": "loss (?<los>\\d)"}, '"los"'),
        ({"pattern": "x", "kind": "stepp"}, '"stepp" is not one of'),
        ({"pattern": "x", "sample": []}, '"sample" is not a key'),
        ({"pattern": "loss (?<loss>\\d)", "samples": ["lost 2"]}, "sample 1: the pattern does not match"),
        ({"pattern": "loss (?<loss>\\d)", "samples": [{"line": "loss 2.5", "loss": 2.5}]}, "gives loss as 2, not 2.5"),
        ({"pattern": "loss (?<loss>\\d)", "never": ["val loss 2"]}, "the pattern matches it"),
        ({"pattern": "(a+)+b(?<loss>\\d)", "samples": ["a" * 60 + "cb1"]}, "backtracks"),
    ],
)
def test_a_bad_format_is_one_error_that_names_the_file_and_the_rule(tmp_path, rule, cause):
    error = run(tmp_path, "formats", "--log-format", format_with(tmp_path, **rule), status=2).stderr
    assert "own.json: rule 2: " in error and cause in error and error.count("\n") == 1


def test_a_format_that_is_not_json_is_refused_with_its_line(tmp_path):
    (tmp_path / "own.json").write_text(EXAMPLE.replace("\\\\", "\\"))
    assert "own.json:7: " in run(tmp_path, "formats", "--log-format", "own.json", status=2).stderr


def test_a_bad_format_in_the_config_does_not_keep_a_history_from_being_stopped(tmp_path):
    folder = tmp_path / "config/tputop/formats"
    folder.mkdir(parents=True)
    (folder / "two.json").write_text(EXAMPLE + EXAMPLE)
    assert "A file holds one format" in run(tmp_path, "formats", status=2).stderr
    assert "two.json" not in run(tmp_path, "history", "stop").stderr


def test_a_pattern_that_backtracks_is_given_up_and_the_log_is_still_read(tmp_path):
    own = format_with(tmp_path, pattern="(a+)+b(?<loss>\\d)")
    seen = read(tmp_path, lines("a" * 3000 + "cb1\nstep {step} loss {loss}", range(1, 201)), "--log-format", own)
    assert seen["progress"]["step"] == 200 and "own backtracks too much" in " ".join(seen["notes"])


@pytest.mark.parametrize(
    "text",
    [
        lines("step {step}, loss {loss}"),
        "step,train_loss\n" + lines("{step},{loss}"),
        "| Step | Training Loss |\n|---|---|\n" + lines("| {step} | {loss} |"),
        "step,train_loss,val_loss,lr\n" + lines("{step},{loss},,0.1"),
        lines("step {step}/90 loss {loss}") + "Validating...\n" + lines("step {step}/8 loss 7.7", range(1, 9)),
        lines("step {step} loss {loss}") + "step 20 held-out loss 3.3\nstep 20 loss 3.3 (val)\n",
        lines("iter {step}/5 loss 9.5", range(1, 6)) + lines("step {step}/90 loss {loss}"),
        lines("iter {step}/99 loss 9.5", range(1, 50))
        + "Traceback (most recent call last):\n"
        + lines("step {step} loss {loss}"),
        lines('{{"loss": {loss}, "step": {step}}}'),
        "[\n" + lines('  {{\n    "epoch": 0.5,\n    "loss": {loss},\n    "step": {step}\n  }},') + "]\n",
    ],
)
def test_the_training_is_found_in_tables_in_json_and_among_other_loops(tmp_path, text):
    assert figures(tmp_path, text, "step", "loss") == (20, 4.8)


def test_a_loop_that_follows_the_training_leaves_no_figures_until_the_training_goes_on(tmp_path):
    text = lines("step {step} loss {loss}") + lines("probe iter {step} loss 0.01", range(500, 510))
    assert read(tmp_path, text)["progress"] is None
    assert figures(tmp_path, text + "step 21 loss 4.79\n", "step", "loss") == (21, 4.79)


def test_a_step_time_that_the_stamps_contradict_gives_way_to_them(tmp_path):
    text = lines("2026-03-04 10:00:{step:02}.000 step {step} loss {loss} step_time 3ms tok/s 900000")
    assert figures(tmp_path, text, "step_s", "step_s_overruled", "tokens_per_s_as_logged") == (1, True, None)


def test_dates_that_turn_out_to_have_their_day_first_are_all_read_so(tmp_path):
    before = lines("02/03/2026 23:59:{step:02} step {step} loss {loss}", range(30, 60))
    after = lines("03/03/2026 00:00:{step:02} step 1{step:02} loss {loss}", range(5))
    for text, options in ((before + after, ()), (before, ("--date-order", "dmy"))):
        (tmp_path / "train.log").write_text(text)
        assert "2026-03-02 23:59" in run(tmp_path, "report", "train.log", *options).stdout


def test_evaluation_loss_reward_and_the_last_whole_checkpoint(tmp_path):
    text = lines("step {step} loss {loss} reward -0.{step}") + "step 20 val_loss 5.5\n"
    saves = "Saving checkpoint at step 10\nFinished save in 0.1 seconds @ /ckpt/10\nSaving checkpoint at step 20\n"
    assert figures(tmp_path, text + saves, "loss", "eval_loss", "reward", "checkpoint_step") == (4.8, 5.5, -0.2, 10)


def test_a_job_has_finished_at_its_last_step_or_an_early_stop(tmp_path):
    def outcome(steps, last_line=""):
        return read(tmp_path, lines("step {step}/20 loss {loss} step_time 9", steps) + last_line)["jobs"][0]["outcome"]

    assert (outcome(range(1, 21)), outcome(range(20)), outcome(range(1, 20))) == ("finished", "finished", "running")
    assert outcome(range(1, 9), "Early stopping.\n") == "finished"


FALLING = [3 - step / 50 for step in range(40)]
DICE = random.Random(1)
NOISY = [DICE.lognormvariate(0, 1) for _ in range(3000)]


@pytest.mark.parametrize(
    "losses, diverged",
    [
        (FALLING + [25 + step % 3 for step in range(20)], True),
        (FALLING + [10.825] * 20, True),
        (FALLING + [2.2 * 1.2**step for step in range(40)], True),
        (FALLING + [25 + step for step in range(20)] + FALLING[-10:], False),
        (NOISY, False),
        ([0.4 / epoch * step for epoch in (1, 2, 3) for step in range(1, 101)], False),
        (FALLING + [9000] + FALLING[-10:], False),
        (FALLING + [30 * 0.93**step for step in range(30)], False),
        ([0.001 * (-1) ** step for step in range(30)] + [2 + step / 100 for step in range(20)], False),
        ([0.002 + step % 2 / 1000 for step in range(30)] + [0.3 + step / 100 for step in range(20)], False),
        ([5 * (1 - 0.98**step) for step in range(1, 200)], False),
    ],
)
def test_a_loss_has_diverged_only_when_it_stays_far_above_its_level(tmp_path, losses, diverged):
    text = "".join(f"completed step: {step}, seconds: 1.0, loss: {loss:.4f}\n" for step, loss in enumerate(losses))
    assert finding_ids(read(tmp_path, text)) == ["loss-diverged"] * diverged


def test_a_new_run_has_not_diverged(tmp_path):
    first = "".join(f"step {step} loss {0.5 - step / 1000}\n" for step in range(40))
    assert finding_ids(read(tmp_path, first + lines("step {step} loss {loss}"))) == []


@pytest.mark.parametrize(
    "template, confirmed", [("completed step: {step}, seconds: 1.0, loss: nan", True), ("step {step} loss nan", False)]
)
def test_a_guess_confirms_no_finding(tmp_path, template, confirmed):
    [finding] = read(tmp_path, lines(template))["findings"]
    assert (finding["id"], finding["confirmed"]) == ("nan-loss", confirmed)
