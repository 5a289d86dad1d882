"""A folder in place of a file: a history that was copied from another machine, and several recordings."""

import json
import os

from program import report, run
from recordings import HEADER, line, packed

START = 1_800_000_000


def samples(seconds, start=START, mono=0, duty=80, **host):
    """A host with one chip, once a second."""
    host = {"name": "vm", "accelerator": "v6e", "devices": [{}], "duty_pct": [duty]} | host
    return b"".join(
        line(time=start + s, mono=mono + s, full=True, interval_ms=1000, hosts=[host]) for s in range(seconds + 1)
    )


def write_history(folder, host="lost-vm", volumes=2, **fields):
    """Each volume holds 100 s."""
    folder.mkdir(parents=True)
    (folder / "lock").write_text("")
    for number in range(volumes):
        name, first = f"{number + 1:08}-20270115T080000Z.jsonl.zst", 100 * number
        mark = {"file": name, "host": host, "first_mono_ms": 1000 * first, "first_time_ms": 1000 * (START + first)}
        opening = HEADER + line(history=mark | {"previous_ms": 0, "sources": 0})
        (folder / name).write_bytes(packed(opening) + packed(samples(99, START + first, first, name=host, **fields)))


def test_a_history_copied_from_another_host_opens(tmp_path):
    write_history(tmp_path / "saved" / "lost-vm")
    for path in ("saved/lost-vm", "saved"):
        seen = report(tmp_path, path)
        assert (seen["duration_s"], seen["duty_mean_pct"]) == (199, 80)
        assert "history start" not in json.dumps(seen)
    assert report(tmp_path, "saved", "--from", "150s")["duration_s"] == 49
    assert len(run(tmp_path, "replay", "saved", "--format", "json").stdout.splitlines()) == 200


def test_a_folder_with_one_file_opens_as_that_file_and_its_pipes_are_left_alone(tmp_path):
    (tmp_path / "logs").mkdir()
    assert "logs holds no log or recording" in run(tmp_path, "report", "logs", status=1).stderr
    (tmp_path / "logs/run.jsonl").write_bytes(HEADER + samples(100))
    (tmp_path / "logs/latest").symlink_to("run.jsonl")
    (tmp_path / "logs/again").symlink_to(".")
    (tmp_path / "logs/train.py").write_text("print('Traceback (most recent call last):')\n")
    os.mkfifo(tmp_path / "logs/output")
    assert report(tmp_path, "logs") == report(tmp_path, "logs/run.jsonl")
