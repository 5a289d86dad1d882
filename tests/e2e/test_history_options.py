"""What the options of `history start` mean once it has detached, and beside a history that already runs."""

import os

import pytest
from program import NO_DETECTION, report, wait_for

RUNNING = ["--demo", "--price", "2", "--on-finding", "stalls=echo s3cret", "--webhook", "http://127.0.0.1:1/s3cret"]
CHANGES = [
    ["--on-finding", "unused=true"],
    ["--webhook", "http://127.0.0.1:1/s3cret-too"],
    ["--keep", "30d"],
    ["--price", "3"],
    ["--log", "train.log"],
    ["--interval", "5s"],
    ["--ignore", "low-mxu"],
    ["--source", "scrape=http://me:s3cret@127.0.0.1:1/"],
    ["--total-steps", "100"],
    ["--demo=stalls"],
]


def test_a_second_start_is_refused_if_an_option_differs(history):
    history("start", *RUNNING)
    pid = history.status()["pid"]
    for change in CHANGES:
        said = history("start", *RUNNING, *change, status=1).stderr
        assert f"differs in {change[0].partition('=')[0]};" in said and "s3cret" not in said
    assert "differs in --on-finding, --webhook;" in history("start", *RUNNING[:3], status=1).stderr
    history("start", *RUNNING[3:], "--price=2.0", "--demo=healthy", "--keep", "1w", "--ascii")
    assert history.status()["pid"] == pid and "s3cret" not in (history.folder() / "lock").read_text()


def test_a_second_start_is_refused_if_a_file_of_webhooks_has_changed(tmp_path, history):
    (tmp_path / "urls").write_text("http://127.0.0.1:1/old\n")
    history("start", "--demo", "--webhook", "@urls")
    (tmp_path / "urls").write_text("http://127.0.0.1:1/new\n")
    assert "--webhook" in history("start", "--demo", "--webhook", "@urls", status=1).stderr


@pytest.mark.parametrize("configured", [False, True])
def test_a_relative_log_is_the_users(tmp_path, machine, history, configured):
    (tmp_path / "train.log").write_text("".join(f"step {step} loss=2.5\n" for step in range(1, 21)))
    (tmp_path / "config" / "tputop").mkdir(parents=True)
    (tmp_path / "config" / "tputop" / "config").write_text("log = train.log\n" if configured else "")
    history("start", *machine().arguments(), *([] if configured else ["--log", "train.log"]))
    assert os.readlink(f"/proc/{history.status()['pid']}/cwd") == "/"
    wait_for(lambda: (report(tmp_path)["progress"] or {}).get("step") == 20, timeout=15)


def test_a_hook_runs_in_the_folder_of_the_start(tmp_path, machine, history):
    host = machine()
    history("start", *host.arguments(), "--on-finding", f"job-ended=pwd >{tmp_path}/where")
    host.set(job=False)
    where = tmp_path / "where"
    assert wait_for(lambda: where.exists() and where.read_text()) == f"{tmp_path}\n"


def test_a_relative_socket_keeps_its_folder(tmp_path, history):
    history("start", "--demo", *NO_DETECTION, "--source", "runtime=unix:run/socket")
    assert os.readlink(f"/proc/{history.status()['pid']}/cwd") == str(tmp_path)
