"""Advice fits the place, live and in a replay, and is a list in every format."""

import html
import re
from pathlib import Path

import pytest
from machine import Pod
from program import ROOT, TPUTOP, record_demo, report, run, snapshot

PLACES = [
    ("mine", {}, "instances stop NAME --zone ZONE"),
    ("t1v-n-5269661a-w-0", {}, "tpu-vm stop NAME --zone ZONE"),
    ("t1v-n-5269661a-w-10", {}, "tpu-vm delete NAME --zone ZONE"),
    ("t1v-n-5269661a-w-0", {"TPU_WORKER_HOSTNAMES": "127.0.0.1,127.0.0.2"}, "tpu-vm delete NAME --zone ZONE"),
    ("gke-tpu-1a2b", {}, "--num-nodes 0"),
    ("trainer-0", {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}, "--num-nodes 0"),
    ("4f1c2d", {"KAGGLE_KERNEL_RUN_TYPE": "Interactive", "COLAB_RELEASE_TAG": "release"}, "stop the session"),
    ("4f1c2d", {"COLAB_RELEASE_TAG": "release"}, "runtime.unassign()"),
]


@pytest.mark.parametrize("name, env, way", PLACES, ids=str)
def test_the_way_to_stop_fits_the_place_and_is_recorded(tmp_path, machine, name, env, way):
    host = machine(chips=1, job=False, agent="absent")
    host.root.write("/proc/sys/kernel/hostname", f"{name}\n")
    (live,) = snapshot(tmp_path, *host.arguments(), "--record", "run.jsonl", env=env)["findings"]
    # A host that gives no sign of its kind may be the TPU API's too.
    ways = {way, "tpu-vm stop NAME --zone ZONE"} if name == "mine" else {way}
    assert {words for *_, words in PLACES if words in live["advice"]} == ways
    assert snapshot(tmp_path, "replay", "run.jsonl")["findings"][0]["advice_steps"] == live["advice_steps"]


def test_a_worker_has_an_index_only_from_the_slices_own_list(tmp_path, keep):
    pod = keep(Pod(2))
    env = {"TPU_WORKER_HOSTNAMES": f"{pod.hosts[0]},127.9.9.9,{pod.hosts[1]}"}
    seen = snapshot(tmp_path, *pod.sources(), "--pod", "--record", "run.jsonl", env=env)
    assert [host["worker"] for host in seen["hosts"]] == [0, 1, 2]
    (finding,) = [finding for finding in seen["findings"] if finding["id"] == "unreachable"]
    assert "127.9.9.9 (worker 1)" in finding["summary"] and "--worker=N" in finding["advice_steps"][0]
    assert "127.9.9.9 (worker 1)" in run(tmp_path, "replay", "run.jsonl", "--once").stdout
    named = snapshot(tmp_path, *pod.sources(), "--hosts", ",".join(pod.hosts), env=env)
    assert [host["worker"] for host in named["hosts"]] == [None, None]


def test_every_format_has_the_same_numbered_steps(tmp_path):
    file = record_demo(tmp_path, "run.jsonl", "one-core", "2m")
    (finding,) = [finding for finding in report(tmp_path, file)["findings"] if finding["id"] == "idle-devices"]
    steps = finding["advice_steps"]
    assert len(steps) > 1 and finding["advice"] == " ".join(f"{i}. {step}" for i, step in enumerate(steps, 1))
    assert finding["advice"] in " ".join(run(tmp_path, "report", file).stdout.split())
    items = re.findall("<li>(.*?)</li>", run(tmp_path, "report", file, "--format", "html").stdout)
    assert steps == [html.unescape(item) for item in items][: len(steps)]


def test_no_message_cites_a_page_of_the_docs():
    """An install by pip has none of them."""
    pages = "|".join(page.stem for page in (ROOT / "docs").glob("*.md"))
    assert re.findall(rf"\b(?:{pages})\.md\b".encode(), Path(TPUTOP).read_bytes()) == []
