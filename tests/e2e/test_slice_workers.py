"""A worker of a slice, watched alone or with some of the others, and `--pod` on a worker."""

import socket

import pytest
from machine import Machine, Pod
from program import json_lines, preload, report, run, snapshot
from services import WebServer
from talking import steps

FOUR_WORKERS = {"TPU_WORKER_HOSTNAMES": "a,b,c,d", "TPU_WORKER_ID": "2"}


@pytest.fixture
def here(tmp_path, keep):
    """Makes this machine, and gives the flags that poll it and two other workers on one port."""

    def made(**state):
        local = keep(Machine(tmp_path, "v5e", 4, agent="absent", **state))
        others = ["127.1.0.1", "127.1.0.2"]
        keep(Machine(None, "v5e", 4, addresses=others, ports=local.ports, agent="absent"))
        sources = [f"runtime=ignored.invalid:{local.ports['runtime']}", "agent=off", "scrape=off"]
        return ["--sysroot", local.root.path, *(word for source in sources for word in ("--source", source))], others

    return made


@pytest.fixture
def log(tmp_path):
    (tmp_path / "train.log").write_text("Config param steps: 7220\n" + steps(1, 20))
    return ["--log", "train.log"]


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost", "me", socket.gethostname()])
def test_a_pod_has_the_job_and_progress_of_the_worker_that_it_runs_on(tmp_path, here, log, name):
    flags, others = here()
    env = {"TPU_WORKER_HOSTNAMES": f"{others[0]},{name},{others[1]}"}
    env |= preload("names") | {"NAMES": " me=127.0.0.1 localhost=127.0.0.1"}
    seen = snapshot(tmp_path, *flags, "--pod", *log, env=env)
    assert [host["name"] for host in seen["hosts"]] == [others[0], name, others[1]]
    assert [host["jobs"][0]["pid"] for host in seen["hosts"]] == [None, 4242, None]
    assert not seen["part_of_slice"] and seen["progress"]["step"] == 20
    assert seen["progress"]["tokens_per_s"] == 12 * 4096
    assert seen["progress"]["usd_to_finish"] == pytest.approx(12 * 1.2, rel=0.01)


def test_a_log_needs_this_machine_among_the_hosts(tmp_path, here, log):
    flags, others = here()
    error = run(tmp_path, *flags, "--hosts", ",".join(others), *log, "--once", status=1).stderr
    assert "none of the pod's workers" in error


def test_a_tunnel_on_a_worker_is_another_host(tmp_path, here, machine):
    flags, _ = here()
    far = machine(duty=33)
    (host,) = snapshot(tmp_path, *flags, "--hosts", far.address("runtime"))["hosts"]
    assert host["jobs"][0]["pid"] is None and host["devices"][0]["duty_pct"] == 33


def test_some_of_a_slice_give_no_cost_of_the_run(tmp_path, here, log):
    flags, others = here(job_env=FOUR_WORKERS)
    flags += ["--hosts", f"127.0.0.1,{others[0]}", *log]
    seen = json_lines(run(tmp_path, *flags, "-f", "json", "-n", "2", "--record", "two.jsonl").stdout)[-1]
    assert seen["part_of_slice"] and seen["progress"]["step"] == 20
    assert seen["progress"]["usd_to_finish"] is None and seen["progress"]["tokens_per_s"] is None
    told = report(tmp_path, "two.jsonl")
    assert told["part_of_slice"] and "on these 2 workers" in told["answers"]["cost"]


def test_polled_hosts_show_by_their_ids_that_they_are_a_part(tmp_path, keep):
    pod = keep(Pod(2, odd={1: {"ids": [12, 13, 14, 15]}}))
    assert snapshot(tmp_path, *pod.arguments())["part_of_slice"]


@pytest.mark.parametrize(
    "job_env, size, worker",
    [
        (FOUR_WORKERS, 4, 2),
        (FOUR_WORKERS | {"MEGASCALE_NUM_SLICES": "2", "MEGASCALE_SLICE_ID": "1"}, 8, 6),
        ({"TPU_WORKER_HOSTNAMES": "localhost", "TPU_WORKER_ID": "0"}, 1, None),
        ({"TPU_WORKER_HOSTNAMES": "WARNING: could not, or would not", "TPU_WORKER_ID": "x"}, None, None),
    ],
)
def test_a_job_tells_the_size_of_its_slice(tmp_path, machine, job_env, size, worker):
    seen = snapshot(tmp_path, *machine(job_env=job_env).arguments())
    assert (seen["hosts"][0]["slice_size"], seen["hosts"][0]["worker"]) == (size, worker)
    assert seen["part_of_slice"] == (worker is not None)


@pytest.mark.parametrize("workers, is_part", [("a:0:10.0.0.2,b:1:10.0.0.3", True), ("a:0:10.0.0.2", False)])
def test_worker_0_learns_of_its_slice_from_the_metadata_server(tmp_path, keep, machine, workers, is_part):
    host, metadata = machine(), keep(WebServer(lambda _: workers))
    host.root.write("/sys/class/dmi/id/product_name", "Google Compute Engine\n")
    host.root.write("/proc/sys/kernel/hostname", "t1v-n-5269661a-w-0\n")
    env = {"GCE_METADATA_HOST": metadata.address, "TPU_SKIP_MDS_QUERY": ""}
    assert snapshot(tmp_path, *host.arguments(), env=env)["part_of_slice"] == is_part
    assert sum("endpoints" in request.path for request in metadata.requests) == 1


def test_a_lone_worker_says_whose_cost_it_gives(tmp_path, machine, stream):
    host = machine(job_env=FOUR_WORKERS)
    live = stream(*host.arguments(), "--interval", "200ms", "--record", "one.jsonl")
    live.next()
    host.set(job=False)
    seen = live.until(lambda seen: any(finding["id"] == "job-ended" for finding in seen["findings"]))
    (ended,) = [finding for finding in seen["findings"] if finding["id"] == "job-ended"]
    assert seen["part_of_slice"] and "on this worker" in ended["summary"] and "on this worker" in ended["evidence"]
    assert (
        "tputop_part_of_slice 1"
        in run(tmp_path, *host.arguments(), "--once", "-f", "prometheus", env=FOUR_WORKERS).stdout
    )
