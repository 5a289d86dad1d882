"""Webhooks, hook commands and the credentials of sources stay out of `ps`, errors and recordings."""

import subprocess
from pathlib import Path

import pytest
from program import NO_DETECTION, TPUTOP, run, wait_for
from services import WebServer

ONE_CORE = {"chips": 2, "duty": [90, 0], "hbm_used": [1 << 30, 0], "mxu": [40, 0]}
URL = "http://127.0.0.1:1/s3cret"
SECRETS = [
    *("--webhook", URL, f"--webhook={URL}"),
    *("--on-finding", f"stalls=curl {URL}"),
    *("--source", "scrape=http://me:s3cret@127.0.0.1:1/", "--source=server=http://127.0.0.1:1/?key=s3cret"),
]


def command_lines(pid):
    """Of a process and all under it."""
    children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return [Path(f"/proc/{pid}/cmdline").read_text()] + [text for child in children for text in command_lines(child)]


def test_a_history_shows_no_secret(history):
    history("start", "--demo", *SECRETS)
    (shown,) = command_lines(history.status()["pid"])
    assert "--webhook" in shown and "s3cret" not in shown + history("status").stdout


def test_no_process_beside_a_wrapped_command_shows_a_secret(tmp_path, start):
    job = ["sh", "-c", "env >seen; touch ready; read word"]
    process = start(TPUTOP, "record", "run.jsonl", "--demo", *SECRETS, "--", *job, stdin=subprocess.PIPE)
    wait_for((tmp_path / "ready").exists)
    shown = command_lines(process.pid)
    assert len(shown) > 1 and "s3cret" not in "".join(shown) + (tmp_path / "seen").read_text()
    process.communicate(b"\n", timeout=30)


@pytest.mark.parametrize("way", ["word", "file", "variable", "file in the variable"])
def test_a_webhook_arrives_however_it_is_given(tmp_path, machine, keep, stream, way):
    server = keep(WebServer(lambda _: "ok"))
    url = f"ntfy+{server.url}/s3cret"
    (tmp_path / "urls").write_text(f"# The team's channel\r\n\r\n {url}\r\n")
    arguments, variable = {
        "word": (["--webhook", url], "the command line wins"),
        "file": (["--webhook", "@urls"], ""),
        "variable": ([], url),
        "file in the variable": ([], "@urls"),
    }[way]
    live = stream(*machine(**ONE_CORE).arguments(), "-i", "100ms", *arguments, env={"TPUTOP_WEBHOOK": variable})
    live.until(lambda _: server.requests, timeout=15)
    assert [request.path for request in server.requests] == ["/s3cret"]


def test_the_variable_troubles_no_command_that_fires_no_hook(tmp_path, history):
    env = {"TPUTOP_WEBHOOK": "s3cret"}
    said = run(tmp_path, "--demo", "--once", env=env, status=2).stderr
    assert "TPUTOP_WEBHOOK" in said and "s3cret" not in said
    history("stop", env=env)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--webhook", "@bad"],
        ["--webhook", "@empty"],
        ["--webhook", f"@{URL}"],
        ["--webhook", URL, URL],
        ["history", "start", "--on-finding", "stalls=curl", URL],
        ["--on-finding", "curl -H s3cret a=b"],
        ["--source", "runtime=me:s3cret@127.0.0.1:1"],
        ["--source", "profiler=me:s3cret@127.0.0.1:1"],
        ["TOKEN=s3cret", "python", "train.py"],
        ["record", "run.jsonl", "TOKEN=s3cret", "python", "train.py"],
        ["record", "run.jsonl", "python train.py --token s3cret"],
        ["record", "run.jsonl", "mysql", "-ps3cret"],
        ["history", "TOKEN=s3cret"],
        ["--hosts", "http://me@127.0.0.1:1/?key=s3cret"],
    ],
)
def test_an_error_repeats_no_secret(tmp_path, arguments):
    (tmp_path / "bad").write_text("s3cret\n")
    (tmp_path / "empty").touch()
    assert "s3cret" not in run(tmp_path, "--demo", *arguments, status=2).stderr


@pytest.mark.parametrize(
    "word, named", [("TOKEN=s3cret", "TOKEN=..."), ("python train.py --token s3cret", "python ..."), (URL, "(a URL)")]
)
def test_a_command_that_cannot_run_is_named_without_its_secret(tmp_path, word, named):
    said = run(tmp_path, "record", "run.jsonl", "--demo", "--", word, "true", status=127).stderr
    assert f"cannot run {named}: " in said and "s3cret" not in said


def test_a_file_that_cannot_run_is_named_whole(tmp_path):
    (tmp_path / "train lr=1.sh").touch()
    said = run(tmp_path, "record", "run.jsonl", "--demo", "--", "./train lr=1.sh", status=126).stderr
    assert "cannot run ./train lr=1.sh: " in said


@pytest.mark.parametrize("line", [URL, f"{URL}?key=1", f"webhook {URL}", f"webhook: {URL}?key=1", "token s3cret"])
def test_a_wrong_config_line_repeats_no_secret(tmp_path, line):
    (tmp_path / "config/tputop").mkdir(parents=True, exist_ok=True)
    (tmp_path / "config/tputop/config").write_text(line)
    said = run(tmp_path, "--demo", "--once", status=2).stderr
    assert "config:1:" in said and "s3cret" not in said


@pytest.mark.parametrize("command", [["report"], ["replay"], ["profile"], ["compare", "before.jsonl"], ["record"]])
def test_a_signed_url_in_place_of_a_file_is_not_repeated(tmp_path, command):
    said = run(tmp_path, *command, "https://127.0.0.1:1/run.jsonl?X-Goog-Signature=s3cret", status=2).stderr
    assert "not a URL" in said and "s3cret" not in said


@pytest.mark.parametrize("source", ["scrape={}/metrics?key=s3cret%2Dkey", "promql={}"])
def test_a_source_that_quotes_its_credentials_gets_them_into_no_recording(tmp_path, machine, keep, source):
    server = keep(WebServer(lambda request: (403, f"No entry for s3cret-word to {request.path[:40]}")))
    address = source.format(f"http://me:s3cret-word@{server.address}")
    others = machine().arguments() if "scrape" in source else NO_DETECTION
    done = run(tmp_path, *others, "--source", address, "--record", "run.jsonl", "-n", 2, "-f", "json")
    recorded = (tmp_path / "run.jsonl").read_text()
    assert "No entry" in recorded and "s3cret" not in recorded + done.stdout + done.stderr


def test_a_hook_shows_its_command_neither_while_it_runs_nor_when_it_fails(tmp_path, machine, history):
    hook = f"idle-devices=cat /proc/$$/cmdline >seen; env >>seen; echo no way to '{URL}' >&2; false"
    history("start", *machine(**ONE_CORE).arguments(), "-i", "100ms", "--on-finding", hook)
    wait_for(lambda: "no way to" in (history.status()["message"] or ""))
    assert "s3cret" not in history("status").stdout + (tmp_path / "seen").read_text()
