"""Many hosts, each with real servers at its own loopback address."""

import json
import resource
import socket
import time

import pytest
from machine import DUTY, Machine, Pod
from program import column, finding_ids, json_lines, preload, report, run, snapshot
from services import WebServer


def names(seen):
    return [host["name"] for host in seen["hosts"]]


def test_idle_and_hung_hosts_are_named(tmp_path, keep):
    pod = keep(Pod(8, odd={2: {"runtime": "hang"}, 5: {"duty": 0, "mxu": 0, "hbm_used": 0}}))
    seen = snapshot(tmp_path, *pod.arguments())
    assert names(seen) == pod.hosts and column(seen, "duty_pct", 7) == [90] * 4
    assert {finding["id"]: finding["host"] for finding in seen["findings"]} == {
        "unreachable": pod.hosts[2],
        "idle-devices": pod.hosts[5],
    }


def test_half_a_pod_that_is_dead_delays_no_other_host(keep, stream):
    pod = keep(Pod(16, odd={i: {"runtime": "hang" if i % 4 else "absent"} for i in range(0, 16, 2)}))
    live = stream(*pod.arguments())
    live.next()
    pod.usual.set(duty=33)
    seen = live.until(lambda seen: all(column(seen, "duty_pct", i) == [33] * 4 for i in range(1, 16, 2)))
    assert seen["findings"][0]["values"] == {"hosts": 8, "answering_hosts": 8}
    assert all(host["sources"][0]["ok"] for past in live.seen for host in past["hosts"][1::2])


@pytest.mark.parametrize("runtime, cause", [("absent", "no job"), ("hang", "firewall")])
def test_when_no_host_answers_the_likelier_cause_is_given(tmp_path, keep, runtime, cause):
    pod = keep(Pod(3, runtime=runtime, agent=runtime))
    assert cause in run(tmp_path, *pod.arguments(), "--once", status=1).stderr


def test_workers_come_from_the_environment_without_asking_the_metadata_server(tmp_path, keep):
    pod, metadata = keep(Pod(3)), keep(WebServer(lambda _: ""))
    env = {"TPU_WORKER_HOSTNAMES": ",".join(pod.hosts), "TPU_SKIP_MDS_QUERY": "", "GCE_METADATA_HOST": metadata.address}
    assert names(snapshot(tmp_path, *pod.sources(), "--pod", env=env)) == pod.hosts
    assert not metadata.requests


def test_workers_come_from_the_metadata_server(tmp_path, keep, machine):
    pod = keep(Pod(3))
    endpoints = ",".join(f"w-{i}:{i}:{host}" for i, host in enumerate(pod.hosts))
    metadata = keep(WebServer(lambda request: endpoints if "endpoints" in request.path else "v5litepod-12"))
    env = {"TPU_WORKER_HOSTNAMES": "WARNING: could not determine the workers", "TPU_SKIP_MDS_QUERY": ""}
    env["GCE_METADATA_HOST"] = metadata.address
    snapshot(tmp_path, *machine().arguments(), env=env)
    assert not metadata.requests
    seen = snapshot(tmp_path, *pod.sources(), "--pod", env=env)
    assert names(seen) == pod.hosts and seen["hosts"][0]["accelerator"] == "v5e"
    assert {request.headers["Metadata-Flavor"] for request in metadata.requests} == {"Google"}


def test_a_silent_metadata_server_is_one_error(tmp_path, keep):
    env = {"TPU_SKIP_MDS_QUERY": "", "GCE_METADATA_HOST": keep(WebServer(lambda _: None)).address}
    error = run(tmp_path, "--pod", "--once", env=env, status=1).stderr
    assert "--hosts" in error and error.count("\n") == 1


def test_a_host_file_is_read_as_typed(tmp_path, keep):
    pod = keep(Pod(4))
    text = "# workers\r\n {} \r\n\r\n{}, {}  # two\r\n{},\r\n".format(*pod.hosts) + pod.hosts[0]
    (tmp_path / "hosts.txt").write_text(text, encoding="utf-16")
    assert names(snapshot(tmp_path, *pod.sources(), "--hosts", "@hosts.txt")) == pod.hosts


def test_too_many_hosts_are_refused(tmp_path):
    (tmp_path / "hosts.txt").write_text("\n".join(f"127.2.{i // 250}.{i % 250 + 1}" for i in range(4097)))
    assert "4096" in run(tmp_path, "--hosts", "@hosts.txt", "--once", status=2).stderr


def test_more_hosts_than_a_login_has_descriptors(tmp_path, keep):
    pod, hard = keep(Pod(100)), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard))}
    seen = snapshot(tmp_path, *pod.arguments(), **limit)
    assert all(column(seen, "duty_pct", i) == [90] * 4 for i in range(100))


def test_a_pod_is_recorded_replayed_and_reported(tmp_path, keep):
    pod = keep(Pod(4, odd={1: {"runtime": "absent"}}))
    live = run(tmp_path, *pod.arguments(), "-f", "json", "-n", "3", "--record", "pod.jsonl.zst").stdout
    assert run(tmp_path, "replay", "pod.jsonl.zst", "-f", "json").stdout == live
    assert finding_ids(json_lines(live)[-1]) == ["unreachable"]
    assert report(tmp_path, "pod.jsonl.zst")["duty_mean_pct"] == 90
    assert len(pod.usual.calls_to("agent")) <= 3


def test_the_screen_puts_outliers_first_filters_and_opens_a_host(tmux):
    terminal = tmux("--demo=pod")
    rows = [line for line in terminal.shows("outliers first").splitlines()[4:] if "demo-w-" in line]
    assert "demo-w-22" in rows[0] and "demo-w-49" in rows[1]
    terminal.press("/", "w-37", "Enter", "Enter")
    terminal.shows("demo-w-37", "1 overview")
    terminal.press("Escape")
    terminal.shows("8 pod")


def test_a_lone_worker_suggests_pod(tmp_path, machine):
    host = machine(chip="v5p", chips=4, ids=[404, 405, 412, 413])
    assert "--pod" in run(tmp_path, *host.arguments(), "--once").stdout


@pytest.mark.parametrize(
    "spellings",
    [
        "127.0.0.1 127.0.0.1:{port} http://127.0.0.1:{port} 127.0.0.1. ::ffff:127.0.0.1",
        "LocalHost localhost. 127.0.0.1 ::1 [0:0::1]:{port}",
        "worker WORKER. 127.0.0.1",
        "127.0.0.1 worker alias",
    ],
)
def test_a_host_counts_once_however_it_is_spelled(tmp_path, keep, spellings):
    pod = keep(Pod(1, odd={0: {"duty": 20}}))  # the usual worker is then at 127.0.0.1
    hosts = [*spellings.format(port=pod.ports["runtime"]).split(), pod.hosts[0]]
    env = preload("names") | {"NAMES": " worker=127.0.0.1 alias=127.0.0.1"}
    seen = snapshot(tmp_path, *pod.sources(), "--hosts", ",".join(hosts), env=env)
    assert names(seen) == [hosts[0], hosts[-1]]
    assert [column(seen, "duty_pct", i) for i in (0, 1)] == [[90] * 4, [20] * 4]


def test_another_port_is_another_host(tmp_path, machine):
    hosts = [machine().address("runtime") for _ in range(2)]
    flags = ["--source", "agent=off", "--source", "scrape=off", "--hosts", ",".join(hosts)]
    assert names(snapshot(tmp_path, *flags)) == hosts


def test_an_ipv6_address_needs_no_brackets(tmp_path, keep):
    try:
        keep(socket.create_server(("::1", 0), family=socket.AF_INET6))
    except OSError:
        pytest.skip("this machine has no IPv6")
    port = keep(Machine(None, addresses=["[::1]"])).ports["runtime"]
    flags = ["--source", f"runtime=:{port}", "--source", "agent=off", "--source", "scrape=off"]
    assert column(snapshot(tmp_path, *flags, "--hosts", "::1"), "duty_pct") == [90] * 8


def test_once_reads_each_host_once(tmp_path, keep):
    pod = keep(Pod(300, odd={0: {"runtime": "hang", "agent": "hang"}}))
    seen = snapshot(tmp_path, *pod.arguments())
    assert sum(host["sources"][0]["ok"] for host in seen["hosts"]) == 299
    assert pod.usual.metrics_asked().count(DUTY) == 299


# The leak checker needs descriptors of its own when the program ends.
@pytest.mark.parametrize("most", [pytest.param(5, marks=pytest.mark.unsanitized), 8, 11])
def test_too_few_descriptors_are_named_as_the_cause(tmp_path, machine, most):
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))}
    error = run(tmp_path, *machine().arguments(), "--once", status=1, **limit).stderr
    assert f"limit of {most} " in error and "ulimit -n" in error


def test_in_kubernetes_a_pod_without_mxu_points_to_the_nodes(tmp_path, keep):
    pod = keep(Pod(2))
    flags = ["--pod", "--source", f"runtime=:{pod.ports['runtime']}", "--source", "scrape=off"]
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "TPU_WORKER_HOSTNAMES": ",".join(pod.hosts)}
    for text in (
        snapshot(tmp_path, *flags, env=env)["hosts"][0]["mxu_missing"],
        run(tmp_path, "doctor", *flags, env=env).stdout,
    ):
        assert "--hosts" in text and "--source cloud=" in text and "scrape=" not in text


@pytest.mark.parametrize("count", [9, 80])
def test_the_text_of_any_pod_is_short_and_has_the_outliers_first(tmp_path, keep, count):
    odd = {count - 1: {"runtime": "absent"}, count - 2: {"duty": [90, 55, 90, 90]}, count - 3: {"duty": 100}}
    pod = keep(Pod(count, odd=odd))
    lines = run(tmp_path, *pod.arguments(), "--once").stdout.splitlines()
    listed = [line.split()[0] for line in lines if line.startswith("127.")]
    assert len(lines) <= 80 and listed[:3] == pod.hosts[:-4:-1]
    text = " ".join(" ".join(lines).split())
    assert "unreachable (critical)" in text and "--format json" in text
    assert (f"{count - len(listed)} more hosts" in text) == (len(listed) < count)
    assert len(run(tmp_path, *pod.arguments(), "--once", "-f", "csv").stdout.splitlines()) > 4 * (count - 1)


def test_the_text_of_a_small_pod_has_every_core(tmp_path, keep):
    pod = keep(Pod(3, odd={2: {"duty": 55}}))
    text = run(tmp_path, *pod.arguments(), "--once").stdout
    assert text.count("working") >= 12 and text.index(f"\n{pod.hosts[2]} ") < text.index(f"\n{pod.hosts[0]} ")


def test_the_text_of_a_fleet_with_a_finding_on_every_host_is_short(tmp_path, keep):
    def answer(request):
        name, now = "tputop_duty_cycle_ratio", int(time.time())
        series = [
            {
                "metric": {"__name__": name, "host": f"node-{host}", "device": str(device)},
                "values": [[at, duty] for at in range(now - 300, now + 1, 15)],
            }
            for host in range(200)
            for device, duty in enumerate(["0.9", "0"])
            if name in request.fields["query"]
        ]
        return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}})

    source = ["--source", f"promql={keep(WebServer(answer)).url}"]
    assert finding_ids(snapshot(tmp_path, *source)).count("idle-devices") == 200
    text = run(tmp_path, *source, "--once").stdout
    assert len(text.splitlines()) <= 80 and text.count("idle-devices (") == 1
    assert "more findings:" in text and "idle-devices x199" in text and "--selector" in text
