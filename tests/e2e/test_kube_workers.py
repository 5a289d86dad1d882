"""--kube, with a stand-in for kubectl, and with the real one on a stand-in API server."""

import json
import os
from urllib.parse import urlsplit

import pytest
from google_cloud import LOGIN, REAL_KUBECTL, SECRET, add_program, add_worker, logins
from program import column, run, wait_for
from services import WebServer

JOBSET, LWS = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"
KUBECTL = f"""case $1 in
config) echo '{{"contexts": [{{"name": "lab"}}]}}'; exit ;;
get) exec cat "$HOME/pods.json" ;;
esac
{LOGIN}"""


def pod(name, labels, annotations=None, phase="Running", chips="4"):
    containers = [
        {"name": "sidecar"},
        {"name": "jax", "resources": {"limits": {"google.com/tpu": chips}}, "env": [{"name": "KEY", "value": SECRET}]},
    ]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "ml", "labels": labels, "annotations": annotations or {}},
        "spec": {"containers": containers},
        "status": {"phase": phase},
    }


def jobset_pod(name, job, index, attempt=0, **more):
    labels = {"jobset-name": "train", "replicatedjob-name": "slice", "job-index": job, "restart-attempt": attempt}
    annotations = {"batch.kubernetes.io/job-completion-index": str(index)}
    return pod(name, {JOBSET + key: str(value) for key, value in labels.items()}, annotations, **more)


@pytest.fixture
def cluster(tmp_path):
    """Sets the pods that kubectl lists, and gives the environment."""
    add_program(tmp_path, "kubectl", KUBECTL)

    def with_pods(*pods):
        (tmp_path / "new.json").write_text(json.dumps({"items": pods}))
        (tmp_path / "new.json").rename(tmp_path / "pods.json")
        return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    return with_pods


def workers(seen):
    return [(host["name"], host["worker"]) for host in seen["hosts"]]


def test_a_jobset_has_one_pod_in_each_place(tmp_path, cluster, machine, stream):
    env = cluster(
        jobset_pod("other-slice", 10, 0, 1),
        jobset_pod("waits", 2, 10, 1, phase="Pending"),
        jobset_pod("earlier", 2, 2, 0),
        jobset_pod("first", 2, 2, 1),
        jobset_pod("head", 0, 0, 1, chips="0"),
    )
    add_worker(tmp_path, "first", machine(duty=55))
    seen = stream("--kube", "train", env=env).until(lambda seen: column(seen, "duty_pct")[:1] == [55])
    assert workers(seen) == [("first", 2), ("waits", 10), ("other-slice", 0)] and SECRET not in json.dumps(seen)
    words = "exec --stdin --context=lab --namespace ml --container jax first -- sh -s tputop"
    assert words.split() in logins(tmp_path)


def test_a_restarted_jobset_is_followed_to_its_new_pods(tmp_path, cluster, machine, stream):
    add_worker(tmp_path, "new", machine(duty=55))
    running = stream("--kube", "train", env=cluster(jobset_pod("gone", 0, 0)))
    assert running.next()["hosts"][0]["name"] == "gone"
    cluster(jobset_pod("gone", 0, 0, phase="Failed"), jobset_pod("new", 0, 0, attempt=1))
    seen = running.until(lambda seen: column(seen, "duty_pct")[:1] == [55])
    assert [host["name"] for host in seen["hosts"]] == ["new"]


@pytest.mark.parametrize(
    "pods, words",
    [
        ([], "no pod belongs to train in the namespace default"),
        ([jobset_pod("a", 0, 0, chips="0")], "asks for google.com/tpu"),
        ([jobset_pod("a", 0, 0, phase="Failed")], "kubectl logs a"),
        ([jobset_pod("--as=admin", 0, 0)], "passes to no command"),
    ],
    ids=["none", "chipless", "ended", "option"],
)
def test_what_cannot_be_watched_says_why(tmp_path, cluster, pods, words):
    assert words in run(tmp_path, "--kube", "train", "--once", env=cluster(*pods), status=1).stderr
    assert not logins(tmp_path)


def answer_as_api_server(request, pods):
    """It lets pods be listed in one namespace, and refuses to run anything in them."""
    kinds = [{"name": "pods", "singularName": "pod", "namespaced": True, "kind": "Pod", "verbs": ["get", "list"]}]
    key, _, value = request.fields.get("labelSelector", "").partition("=")
    chosen = [pod for pod in pods if pod["metadata"]["labels"].get(key) == value]
    replies = {
        "/api": {"kind": "APIVersions", "versions": ["v1"]},
        "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": []},
        "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": kinds},
        "/api/v1/namespaces/ml/pods": {"kind": "PodList", "apiVersion": "v1", "items": chosen},
    } | {f"/api/v1/namespaces/ml/pods/{pod['metadata']['name']}": pod for pod in pods}
    refusal = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "code": 403}
    reply = replies.get(urlsplit(request.path).path, refusal | {"message": "this is forbidden"})
    return reply.get("code", 200), json.dumps(reply), {"Content-Type": "application/json"}


@pytest.mark.needs(REAL_KUBECTL)
def test_the_real_kubectl_takes_the_calls(tmp_path, keep, stream):
    pods = [
        pod(f"serve-{i}", {LWS + "name": "serve", LWS + "group-index": "0", LWS + "worker-index": str(i)})
        for i in (1, 0)
    ]
    server = keep(WebServer(lambda request: answer_as_api_server(request, pods)))
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server.url}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "namespace": "other"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    add_program(tmp_path, "kubectl", f'exec "{REAL_KUBECTL}" "$@"\n')
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "KUBECONFIG": str(tmp_path / "kubeconfig")}
    assert "needs list on pods" in run(tmp_path, "--kube", "serve", "--once", env=env, status=1).stderr

    running = stream("--kube", "serve", "--namespace", "ml", env=env)
    seen = running.until(lambda seen: "forbidden" in (seen["hosts"][0]["sources"][-1]["error"] or ""))
    assert workers(seen) == [("serve-0", 0), ("serve-1", 1)]
    call = wait_for(lambda: [request for request in server.requests if request.path.endswith("/serve-1/exec")])[0]
    assert call.fields == {"container": "jax", "command": "tputop", "stdin": "true", "stdout": "true", "stderr": "true"}
