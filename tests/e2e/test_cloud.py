"""Cloud Monitoring, on a mock with real TLS, a fake gcloud and a mock metadata server."""

import json
import ssl
import subprocess
import time

import pytest
from program import column, environment, run, snapshot
from services import WebServer
from test_promql import chip, duties, matrix

CLOUD = ["--source", "cloud=my-project"]
GKE, TPU_VM = "kubernetes_io:node_accelerator_", "tpu_googleapis_com:accelerator_"
COMPUTE = "compute_googleapis_com:instance_tpu_accelerator_"
LATE_S = 180
# Five for GKE's figures, and two and five to find that the other families are empty.
ROUND_QUERIES = 12
# Each call gives another token.
GCLOUD = '#!/bin/sh\necho >>"$HOME/asked"\necho "s3cret-$(wc -l <"$HOME/asked")"\n'


def answer(request, node="gke-tpu-0"):
    value = {f"{GKE}duty_cycle": 42, f"{GKE}tensorcore_utilization": 17}.get(request.fields["query"].split("{")[0])
    labels = {"node_name": node, "make": "cloud-tpu", "model": "tpu-v6e-slice"}
    values = [[time.time() - LATE_S - 60 * back, str(value)] for back in range(5, -1, -1)]
    series = [{"metric": labels | {"accelerator_id": f"99-{i}"}, "values": values} for i in range(4) if value]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}})


@pytest.fixture
def cloud(tmp_path, keep):
    """Starts the mock, and gives it with the environment that points tputop at it."""
    certify = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem -subj /O=x"
    )
    command = ["openssl", *certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    (tmp_path / "gcloud").write_text(GCLOUD)
    (tmp_path / "gcloud").chmod(0o755)

    def started(respond=answer):
        server = keep(WebServer(respond, tls=tls))
        return server, {
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING": server.url,
            "CURL_CA_BUNDLE": str(tmp_path / "cert.pem"),
            "PATH": f"{tmp_path}:{environment(tmp_path)['PATH']}",
        }

    return started


def tokens(server):
    return {request.headers["Authorization"] for request in server.requests}


def test_figures_come_with_their_lateness_and_no_token(tmp_path, cloud):
    server, env = cloud()
    done = run(tmp_path, *CLOUD, "-f", "json", "-n", "3", "--record", "run.jsonl", env=env)
    seen = json.loads(done.stdout.splitlines()[0])
    assert (column(seen, "duty_pct"), column(seen, "mxu_pct")) == ([42] * 4, [17] * 4)
    assert column(seen, "hbm_used_bytes") == [None] * 4 and seen["hosts"][0]["sources"][0]["age_s"] > LATE_S - 30
    assert len(server.requests) == ROUND_QUERIES and tokens(server) == {"Bearer s3cret-1"}
    assert server.requests[0].path == "/v1/projects/my-project/location/global/prometheus/api/v1/query"
    assert "s3cret" not in done.stdout + done.stderr + (tmp_path / "run.jsonl").read_text()


def test_the_screen_says_how_late_it_is(cloud, tmux):
    tmux(*CLOUD, env=cloud()[1]).shows("42%", "cloud ok, 3m old")


def test_an_expired_token_is_replaced(tmp_path, cloud):
    server, env = cloud(lambda request: (401, "") if request.headers["Authorization"][-1] == "1" else answer(request))
    assert column(snapshot(tmp_path, *CLOUD, env=env), "duty_pct") == [42] * 4
    assert tokens(server) == {"Bearer s3cret-1", "Bearer s3cret-2"}


def test_without_gcloud_the_metadata_server_gives_the_token(tmp_path, cloud, keep):
    server, env = cloud()
    (tmp_path / "gcloud").write_text("#!/bin/sh\nexit 1\n")
    assert "gcloud auth login" in run(tmp_path, *CLOUD, "--once", env=env, status=1).stderr
    metadata = keep(WebServer(lambda _: '{"access_token": "from-metadata", "expires_in": 3599}'))
    snapshot(tmp_path, *CLOUD, env=env | {"TPU_SKIP_MDS_QUERY": "true", "GCE_METADATA_HOST": metadata.address})
    assert tokens(server) == {"Bearer from-metadata"}


@pytest.mark.parametrize("status", [429, 503])
def test_a_passing_failure_is_retried(tmp_path, cloud, status):
    server, env = cloud(lambda request: (status, "") if len(server.requests) == 2 else answer(request))
    assert column(snapshot(tmp_path, *CLOUD, env=env), "mxu_pct") == [17] * 4
    assert len(server.requests) == ROUND_QUERIES + 1


FAILURES = {
    "gcloud auth login": (401, ""),
    "roles/monitoring.viewer": (403, "{}"),
    "HTTP 403: Request had insufficient authentication scopes.": (
        403,
        '{"error": {"code": 403, "message": "Request had insufficient authentication scopes."}}',
    ),
    "too many requests": (429, "", {"Retry-After": 60}),
    "bad token ********": (400, '{"error": {"message": "bad token s3cret-1 \\u001b[2J"}}'),
    "no TPU series": '{"status": "success", "data": {"resultType": "matrix", "result": []}}',
    "not an answer": "<html>",
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failure_is_one_line_with_its_cause(tmp_path, cloud, cause):
    error = run(tmp_path, *CLOUD, "--once", env=cloud(lambda _: FAILURES[cause])[1], status=1).stderr
    assert cause in error and error.count("\n") == 1 and "s3cret" not in error and "\x1b" not in error


def test_the_token_goes_nowhere_else(tmp_path, cloud, keep):
    plain = keep(WebServer(answer))
    server, env = cloud(lambda _: (302, "", {"Location": plain.url}))
    run(tmp_path, *CLOUD, "--once", env=env | {"CURL_CA_BUNDLE": ""}, status=1)
    assert not server.requests
    run(tmp_path, *CLOUD, "--once", env=env | {"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING": plain.url}, status=1)
    run(tmp_path, *CLOUD, "--once", env=env, status=1)
    assert server.requests and not plain.requests


def test_a_token_past_its_limit_is_named(tmp_path, cloud):
    (tmp_path / "gcloud").write_text(f"#!/bin/sh\necho {'x' * 9000}\n")
    assert "limit of 8 KiB" in run(tmp_path, *CLOUD, "--once", env=cloud()[1], status=1).stderr


def test_tpus_made_through_compute_engine_are_found_by_their_memory_alone(tmp_path, cloud):
    def respond(request):
        found = request.fields["query"].startswith("compute_googleapis_com:instance_tpu_accelerator_memory_used{")
        series = {"metric": {"instance_id": "77", "accelerator_id": "77-0"}, "values": [[time.time(), "1024"]]}
        return json.dumps({"status": "success", "data": {"result": [series] if found else []}})

    seen = snapshot(tmp_path, *CLOUD, env=cloud(respond)[1])
    assert (seen["hosts"][0]["name"], column(seen, "hbm_used_bytes"), column(seen, "duty_pct")) == (
        "77",
        [1024],
        [None],
    )


def test_every_family_is_read_and_a_node_is_not_also_an_instance(tmp_path, cloud):
    figures = {
        f"{GKE}duty_cycle": [chip(10, "11", node_name="gke-a")],
        f"{TPU_VM}duty_cycle": [chip(20, "22", worker_id="0"), chip(30, "33", worker_id="0")],
        f"{COMPUTE}duty_cycle": [chip(99, "11", instance_id="11"), chip(40, "44", instance_id="44")],
    }
    seen = snapshot(tmp_path, *CLOUD, env=cloud(lambda request: matrix(request, figures))[1])
    assert duties(seen) == {"gke-a": [10], "22/0": [20], "33/0": [30], "44": [40]}


def test_a_family_that_is_refused_costs_only_a_warning(tmp_path, cloud):
    refusal = (400, '{"error": {"message": "no such metric"}}')
    env = cloud(lambda request: refusal if request.fields["query"].startswith(TPU_VM) else answer(request))[1]
    seen = snapshot(tmp_path, *CLOUD, env=env)
    [told] = seen["hosts"][0]["sources"]
    assert column(seen, "duty_pct") == [42] * 4 and told["ok"] and "no such metric" in told["error"]
