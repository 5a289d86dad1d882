"""What servers of Prometheus' query API answer when all is not well, on a mock."""

import json
import re
import time

import pytest
from program import column, run, snapshot
from services import WebServer


def span_s(request):
    return int(re.search(r"\[(\d+)s\]$", request.fields["query"])[1])


def matrix(request, figures, **more):
    """`figures` has, for a metric's name, each series' labels and value."""
    rows = figures.get(re.match(r"[\w:]+", request.fields["query"])[0], [])
    series = [{"metric": labels, "values": [[time.time(), str(value)]]} for labels, value in rows]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}} | more)


def gke(values):
    return [({"node": "n", "accelerator_id": f"7-{i}"}, value) for i, value in enumerate(values)]


BUSY = {"duty_cycle_node": gke([42, 43])}


@pytest.fixture
def source(keep):
    return lambda respond: ["--source", f"promql={keep(WebServer(respond)).url}"]


@pytest.mark.parametrize("status, longest_s", [(422, 600), (400, 60), (413, 200), (503, 600)])
def test_a_query_that_is_too_large_is_made_smaller(tmp_path, source, status, longest_s):
    refusal = (status, '{"status": "error", "error": "query processing would load too many samples"}')
    flags = source(lambda request: refusal if span_s(request) > longest_s else matrix(request, BUSY))
    assert column(snapshot(tmp_path, *flags), "duty_pct") == [42, 43]


FAILURES = {
    "HTTP 422: too many samples": (422, '{"status": "error", "error": "too many samples"}'),
    "HTTP 503: the store is loading": (503, "the store is loading\n", {"Retry-After": 60}),
    "HTTP 502: Bad Gateway": (502, "<html><head><title>Bad Gateway</title></head></html>", {"Retry-After": 60}),
    "warns: a store is down": '{"status": "success", "data": {"result": []}, "warnings": ["a store is down"]}',
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_is_told_in_the_servers_words(tmp_path, source, cause):
    assert cause in run(tmp_path, *source(lambda _: FAILURES[cause]), "--once", status=1).stderr


def test_a_warning_comes_with_the_figures(tmp_path, source):
    flags = source(lambda request: matrix(request, BUSY, warnings=["partial response"]))
    seen = snapshot(tmp_path, *flags)
    [told] = seen["hosts"][0]["sources"]
    assert column(seen, "duty_pct") == [42, 43] and told["ok"] and "partial response" in told["error"]
    assert all("partial response" in run(tmp_path, *flags, command).stdout for command in ("--once", "doctor"))


def test_duty_under_the_local_numbering_is_no_device(tmp_path, source):
    figures = {"duty_cycle_node": gke([0, 0, 91, 92]), "tensorcore_utilization_node": gke([41, 42])}
    assert column(snapshot(tmp_path, *source(lambda request: matrix(request, figures))), "duty_pct") == [91, 92]


def test_rays_series_are_found(tmp_path, source):
    figures = {"ray_tpu_duty_cycle": [({"ip": "10.0.0.9", "TpuDeviceName": "9-0", "TpuType": "tpu-v6e-slice"}, 80)]}
    seen = snapshot(tmp_path, *source(lambda request: matrix(request, figures)))
    assert (seen["hosts"][0]["name"], column(seen, "duty_pct")) == ("10.0.0.9", [80])


def test_input_past_a_limit_is_refused_by_its_name(tmp_path, source):
    flags, selector = source(lambda request: matrix(request, BUSY)), 'a="' + "x" * 1996 + '"'
    run(tmp_path, *flags, "--selector", selector, "--once")
    assert "limit of 2000 bytes" in run(tmp_path, *flags, "--selector", selector + " ", status=2).stderr
    assert "label matchers" in run(tmp_path, *flags, "--selector", selector[:-1], status=2).stderr
    assert "limit of 2016 bytes" in run(tmp_path, flags[0], flags[1] + "/x" * 1000, status=2).stderr


def test_more_devices_than_a_host_may_have_are_refused(tmp_path, source):
    def serving(rows):
        return source(lambda request: matrix(request, {"duty_cycle_node": rows, "memory_used_node": rows}))

    full, shared_chip = gke([50] * 1024), gke([50])
    other_host = [({"node": "o", "accelerator_id": "7-0"}, 50)]
    seen = snapshot(tmp_path, *serving(full + shared_chip + other_host))
    assert [len(host["devices"]) for host in seen["hosts"]] == [1024, 1]
    assert "limit of 1024 devices a host" in run(tmp_path, *serving(gke([50] * 1025)), "--once", status=1).stderr


def chip(duty, instance_id, /, **labels):
    return {"accelerator_id": f"{instance_id}-0"} | labels, duty


def own(host, **labels):
    return {"host": host, "device": "0"} | labels, 0.5


def ray(duty, instance_id, ip, **labels):
    return {"TpuDeviceName": f"{instance_id}-0", "ip": ip} | labels, duty


def duties(seen):
    return {host["name"]: [device["duty_pct"] for device in host["devices"]] for host in seen["hosts"]}


OWN, NODE, RAY = "tputop_duty_cycle_ratio", "duty_cycle_node", "ray_tpu_duty_cycle"
MIXTURES = {
    "a name in another spelling": (
        {OWN: [own("A.c.project.internal")], NODE: [chip(99, "1", node="a"), chip(20, "2", node="b")]},
        {"A.c.project.internal": [50], "b": [20]},
    ),
    "an address with another port": (
        {
            OWN: [own("a", instance="10.0.0.1:9432")],
            NODE: [chip(99, "1", instance="10.0.0.1:2112"), chip(20, "2", instance="10.0.0.2:2112")],
        },
        {"a": [50], "10.0.0.2:2112": [20]},
    ),
    "a pod on a node": (
        {OWN: [own("job-0", pod="job-0", node="a")], NODE: [chip(99, "1", node="a"), chip(20, "2", node="b")]},
        {"job-0": [50], "b": [20]},
    ),
    "one exporter for other hosts": (
        {
            OWN: [own("10.0.0.1", instance="10.0.0.3:9432"), own("10.0.0.2", instance="10.0.0.3:9432")],
            NODE: [
                chip(99, "1", node="a", instance="10.0.0.1:2112"),
                chip(30, "3", node="c", instance="10.0.0.3:2112"),
            ],
        },
        {"10.0.0.1": [50], "10.0.0.2": [50], "c": [30]},
    ),
    "the plugin's twins": (
        {NODE: [chip(10, "1", node="a")], "duty_cycle": [chip(99, "1", node="a"), chip(20, "2", node="b")]},
        {"a": [10], "b": [20]},
    ),
    "a third family that links two": (
        {OWN: [own("a")], NODE: [chip(99, "1", node="a")], RAY: [ray(98, "1", "10.8.0.1"), ray(20, "2", "10.8.0.2")]},
        {"a": [50], "10.8.0.2": [20]},
    ),
    "an exporter that sees no device": (
        {"tputop_host_info": [({"host": "a"}, 1)], NODE: [chip(10, "1", node="a")]},
        {"a": [10]},
    ),
}


@pytest.mark.parametrize("mixture", MIXTURES)
def test_every_family_is_read_and_each_host_counts_once(tmp_path, source, mixture):
    figures, expected = MIXTURES[mixture]
    seen = snapshot(tmp_path, *source(lambda request: matrix(request, figures)))
    assert duties(seen) == expected and not seen["hosts"][0]["sources"][0]["error"]


@pytest.mark.parametrize(
    "figures",
    [
        {OWN: [own("a")], RAY: [ray(99, "1", "10.0.0.1")]},
        {OWN: [own("a", pod="a", instance="10.8.0.1:9432")], NODE: [chip(99, "1", node="n", instance="10.0.0.1:2112")]},
    ],
)
def test_a_host_that_may_be_a_double_is_left_out_and_that_is_said(tmp_path, source, figures):
    flags = source(lambda request: matrix(request, figures))
    assert duties(snapshot(tmp_path, *flags)) == {"a": [50]}
    assert "1 host left out" in run(tmp_path, *flags, "--once").stdout


def test_the_limit_of_hosts_is_for_all_families_together(tmp_path, source):
    def serving(first):
        nodes = [chip(50, i, node=f"n{i}") for i in range(first, first + 3000)]
        figures = {OWN: [own(f"n{i}") for i in range(3000)], NODE: nodes}
        return source(lambda request: matrix(request, figures))

    assert len(snapshot(tmp_path, *serving(1096))["hosts"]) == 4096
    assert "limit of 4096 hosts" in run(tmp_path, *serving(1097), "--once", status=1).stderr


def test_an_empty_family_is_asked_seldom_and_found_when_it_comes(keep, stream):
    figures = dict(BUSY)
    server = keep(WebServer(lambda request: matrix(request, figures)))
    running = stream("--source", f"promql={server.url}")
    running.until(lambda seen: "n" in duties(seen))
    figures[RAY] = [ray(20, "2", "10.0.0.2")]
    running.until(lambda seen: duties(seen) == {"n": [42, 43], "10.0.0.2": [20]}, 90)
    names = [re.match(r"[\w:]+", request.fields["query"])[0] for request in server.requests]
    assert (names.count(NODE), names.count(RAY)) == (6, 2)


def test_a_round_that_finds_nothing_asks_each_family_once(keep, stream):
    figures = dict(BUSY)
    server = keep(WebServer(lambda request: matrix(request, figures)))
    running = stream("--source", f"promql={server.url}")
    running.until(lambda seen: "n" in duties(seen))
    figures.clear()
    running.until(lambda seen: "no TPU series" in json.dumps(seen), 60)
    names = [re.match(r"[\w:]+", request.fields["query"])[0] for request in server.requests]
    assert (names.count(NODE), names.count(RAY)) == (2, 2)
