"""`compare` tells a lasting change whatever its shape, and gives changes of percentages in points."""

import json
import random
import re

import pytest
from program import record_demo, run

SHAPES = {
    "two levels": ([95], [95, 59]),
    "two lower levels": ([95], [88, 66]),
    "a fall that ends": ([95], [59, 95]),
    "a late fall": ([95], [95, 95, 95, 23]),
    "stairs": ([95], [90, 77, 64]),
    "a slope": ([95], list(range(95, 58, -1))),
    "two levels in each half": ([97, 93], [88, 66]),
}


def split_summary(home, halves, minutes=60, sigma=1.0):
    """Each half is a list of levels, which share its time evenly. There is a row every 10 s."""
    noise, rows = random.Random(1), 6 * minutes
    levels = [half[row * len(half) // rows] for half in halves for row in range(rows)]
    lines = [f"{1_800_000_000 + 10 * n},0,{min(noise.gauss(pct, sigma), 100):.1f}\n" for n, pct in enumerate(levels)]
    (home / "log.csv").write_text("time,device,duty_pct\n" + "".join(lines))
    return json.loads(run(home, "compare", "log.csv", "--split", f"{minutes}m", "-f", "json").stdout)["summary"]


@pytest.mark.parametrize("minutes, sigma", [(10, 0), (10, 1), (60, 3), (600, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_lasting_change_is_told_either_way(tmp_path, shape, minutes, sigma):
    assert re.match(r"Busy fell from 9\d\.\d% to 7\d", split_summary(tmp_path, SHAPES[shape], minutes, sigma))
    assert re.match(r"Busy rose from 7\d\.\d% to 9\d", split_summary(tmp_path, SHAPES[shape][::-1], minutes, sigma))


def test_a_large_difference_that_cannot_be_told_is_not_said_to_be_within_the_noise(tmp_path):
    assert split_summary(tmp_path, ([95, 40], [30, 85])).startswith("The runs vary too much to tell")


def test_a_percentage_changes_by_points(tmp_path):
    slow, fast = record_demo(tmp_path, "a.jsonl", "host-bound"), record_demo(tmp_path, "b.jsonl")
    rows = re.findall(r"^  (.*?) +([\d.]+)% +([\d.]+)% +(.*)$", run(tmp_path, "compare", slow, fast).stdout, re.M)
    assert {"busy", "MXU", "MFU"} <= {row[0] for row in rows}
    for _, before, after, change in rows:
        assert float(change.removesuffix(" points")) == pytest.approx(float(after) - float(before), abs=0.11)
