"""A model server's metrics page, which is called only where the job is known to be one and listens there."""

import time

import pytest
from program import NO_DETECTION, run, snapshot
from services import WebServer
from talking import jobs


def vllm_page(_):
    seconds = time.monotonic()
    series = {"prompt_tokens_total": 5000 * seconds, "generation_tokens_total": 800 * seconds}
    series |= {"num_requests_running": 51, "num_requests_waiting": 87, "kv_cache_usage_perc": 0.99}
    return "".join(f'vllm:{name}{{engine="0"}} {value}\n' for name, value in series.items())


@pytest.fixture
def server(keep):
    return keep(WebServer(vllm_page))


def serving_machine(machine, server, command, listens=True):
    host, port = machine(job=False), server.server_port
    host.root.add_process(900, [*command, "--port", str(port)], host.root.nodes, ports=[port] * listens)
    return host


def test_a_vllm_job_is_found_with_no_flag(machine, server, stream):
    watched = stream(*serving_machine(machine, server, ["python3", "/usr/bin/vllm", "serve", "m"]).arguments())
    (job,) = jobs(watched.until(lambda seen: (jobs(seen)[0]["serving"] or {}).get("output_tokens_per_s")))
    serving = job["serving"]
    assert (job["kind"], serving["running"], serving["waiting"], serving["kv_cache_pct"]) == ("serving", 51, 87, 99)
    assert serving["output_tokens_per_s"] == pytest.approx(800, rel=0.5)
    assert serving["ttft_p99_s"] is None and {request.path for request in server.requests} == {"/metrics"}


@pytest.mark.parametrize(
    "command, listens, flags",
    [
        (["python3", "train.py"], True, []),
        (["vllm", "bench", "serve"], True, []),
        (["vllm", "serve", "m"], False, []),
        (["vllm", "serve", "m"], True, ["--source", "server=off"]),
    ],
)
def test_no_other_port_is_called(tmp_path, machine, server, command, listens, flags):
    host = serving_machine(machine, server, command, listens)
    run(tmp_path, *host.arguments(), *flags, "--format", "json", "--count", "2")
    assert not server.requests


def test_a_named_server_needs_no_tpu_and_does_not_answer_for_one(tmp_path, machine, server):
    named = ["--source", f"server={server.url}/metrics"]
    (job,) = jobs(snapshot(tmp_path, *NO_DETECTION, "--sysroot", tmp_path, *named))
    assert (job["devices"], job["serving"]["waiting"]) == ([], 87)
    assert "gives no metrics" in run(tmp_path, *machine(runtime="absent").arguments(), *named, "--once").stdout


@pytest.mark.parametrize("engines", [4096, 5000])
def test_a_page_past_a_limit_is_refused_by_name_and_never_summed_in_part(tmp_path, machine, keep, engines):
    page = "".join(f'vllm:num_requests_waiting{{engine="{engine}"}} 1\n' for engine in range(engines))
    server = keep(WebServer(lambda _: page))
    seen = snapshot(tmp_path, *machine().arguments(), "--source", f"server={server.url}/metrics")
    waiting = [job["serving"]["waiting"] for job in jobs(seen) if job["serving"]]
    assert waiting == ([4096] if engines == 4096 else [])
    assert ("limit of 4096 points" in str(seen)) == (engines > 4096)
