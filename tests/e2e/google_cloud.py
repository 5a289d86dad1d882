"""A stand-in project of Google Cloud, which the real gcloud accepts, and stand-ins for gcloud, ssh and the workers.

The fields follow the schemas in gcloud's own clients. No real reply has been seen.
"""

import json
import os
import re
import shlex
from pathlib import Path

from program import ROOT
from services import WebServer

# conda-forge's gcloud and kubectl. The Makefile installs them.
REAL_TOOLS = Path(os.environ.get("CLOUD_ENV", ROOT / "build" / "cloud-env")) / "bin"
REAL_GCLOUD, REAL_KUBECTL = str(REAL_TOOLS / "gcloud"), str(REAL_TOOLS / "kubectl")
EAST, WEST = "us-east5-b", "us-west4-a"
TOKEN, SECRET = "t0ken-of-the-test", "s3cret-in-metadata"
PARENT = "projects/demo/locations"

GCLOUD = """echo "$*" >>"$HOME/gcloud-calls"
echo '{"credential": {"access_token": "'"$CLOUDSDK_AUTH_ACCESS_TOKEN"'"}, "configuration": {"properties": {}}}'
"""
# It stands for ssh and for kubectl exec, and runs the command in the home of the worker that an argument names.
LOGIN = """printf '%s\\n' "$(printf '%s\\t' "$@")" >>"$HOME/logins"
for word; do [ ! -d "$HOME/workers/$word" ] || worker=$HOME/workers/$word; done
[ -n "$worker" ] || { echo "${REFUSAL:-ssh: connect to host port 22: Connection timed out}" >&2; exit 255; }
exec "$worker/shell" 'sh -s tputop'
"""


def node(name, number, kind="v6e-8", workers=1, zone=EAST, **more):
    """The addresses fall as the workers rise, and the id is past what a double holds."""
    ends = [
        {"ipAddress": f"127.{number % 250}.0.{9 - i}", "accessConfig": {"externalIp": f"127.{number % 250}.1.{9 - i}"}}
        for i in range(workers)
    ]
    return {
        "name": f"{PARENT}/{zone}/nodes/{name}",
        "id": str(2**53 + number),
        "acceleratorType": kind,
        "apiVersion": "V2",
        "state": "READY",
        "health": "HEALTHY",
        "createTime": "2025-12-01T08:00:00.123456789Z",
        "networkEndpoints": ends,
        "metadata": {"startup-script": SECRET},
    } | more


def queued(name, state, **more):
    spec = {"parent": f"{PARENT}/{EAST}", "node": {"acceleratorType": "v6e-16"}} | more
    return {"name": f"{PARENT}/{EAST}/queuedResources/{name}", "state": {"state": state}, "tpu": {"nodeSpec": [spec]}}


def instance(name, number, machine="ct6e-standard-4t", group=None, **more):
    zone = f"https://www.googleapis.com/compute/v1/projects/demo/zones/{EAST}"
    items = [{"key": "startup-script", "value": SECRET}]
    if group:
        items.append({"key": "created-by", "value": f"projects/1/zones/{EAST}/instanceGroupManagers/{group}"})
    return {
        "name": name,
        "id": str(7000 + number),
        "zone": zone,
        "selfLink": f"{zone}/instances/{name}",
        "status": "RUNNING",
        "creationTimestamp": "2025-12-01T00:00:00.000-08:00",
        "machineType": f"{zone}/machineTypes/{machine}",
        "networkInterfaces": [{"networkIP": f"127.200.0.{number}"}],
        "metadata": {"items": items},
    } | more


def refusal(code, message, reason=None):
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}] if reason else []
    return code, {"error": {"code": code, "message": message, "details": details}}


def add_program(home, name, script):
    (home / "bin").mkdir(exist_ok=True)
    (home / "bin" / name).write_text(f"#!/bin/sh\n{script}")
    (home / "bin" / name).chmod(0o755)


def add_worker(home, name, machine):
    """Makes a home in which tputop sees only that stand-in machine. Gives the program that runs a command there."""
    worker = home / "workers" / name
    (worker / "tputop").mkdir(parents=True)
    words = machine.arguments()
    (worker / "tputop/config").write_text(
        "".join(f"{key[2:]} = {value}\n" for key, value in zip(words[::2], words[1::2]))
    )
    folders = " ".join(
        shlex.quote(f"{name}={worker}") for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR")
    )
    (worker / "shell").write_text(f'#!/bin/sh\nexec env TPU_SKIP_MDS_QUERY=1 {folders} sh -c "$1"\n')
    (worker / "shell").chmod(0o755)
    return worker / "shell"


def logins(home):
    """The arguments of each login so far."""
    path = home / "logins"
    return [line.split("\t")[:-1] for line in path.read_text().splitlines()] if path.exists() else []


class Project:
    """The project `demo`. `faults` gives the reply to any path that holds one of its keys. A context manager."""

    def __init__(self, home, nodes=(), requests=(), instances=(), page_size=2):
        self.home, self.page_size = home, page_size
        self.lists = {"nodes": list(nodes), "queuedResources": list(requests)}
        self.instances, self.unreachable, self.faults, self.metadata = list(instances), [], {}, {}
        self.server = WebServer(self.respond)
        add_program(home, "gcloud", GCLOUD)
        add_program(home, "ssh", LOGIN)
        self.env = {
            "PATH": f"{home}/bin:{os.environ['PATH']}",
            "LOGNAME": "ada",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": f"{self.server.url}/",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_OSLOGIN": f"{self.server.url}/",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": f"{self.server.url}/compute/v1/",
            "CLOUDSDK_AUTH_ACCESS_TOKEN": TOKEN,
            "CLOUDSDK_CORE_ACCOUNT": "ada@example.com",
            "CLOUDSDK_CORE_PROJECT": "demo",
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_CORE_DISABLE_PROMPTS": "true",
            "CLOUDSDK_SURVEY_DISABLE_PROMPTS": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.server_close()

    def use_real_gcloud(self):
        add_program(self.home, "gcloud", f'CLOUDSDK_PYTHON="{REAL_TOOLS}/python3" exec "{REAL_GCLOUD}" "$@"\n')
        return self.home / "bin/gcloud"

    def add_key(self):
        """Stands for the key of a first `gcloud ... ssh`."""
        (self.home / ".ssh").mkdir()
        (self.home / ".ssh/google_compute_engine").write_text("private\n")
        (self.home / ".ssh/google_compute_engine.pub").write_text("ssh-rsa AAAAKEY ada@laptop\n")

    def changes(self):
        """The requests that were not reads."""
        return [r for r in self.server.requests if r.method != "GET" and not r.path.endswith(":getGuestAttributes")]

    def respond(self, request):
        status, reply = self.answer(request.path, int(request.fields.get("pageToken", 0)))
        if request.headers.get("Authorization", request.headers.get("authorization")) != f"Bearer {TOKEN}":
            status, reply = refusal(401, "Request had invalid authentication credentials.")
        return status, json.dumps(reply), {"Content-Type": "application/json"}

    def page(self, items, start):
        end = start + self.page_size
        return items[start:end], {"nextPageToken": str(end)} if end < len(items) else {}

    def answer_of_tpu_api(self, zone, kind, name, verb, start):
        items = [item for item in self.lists[kind] if zone == "-" or f"/locations/{zone}/" in item["name"]]
        if not name:
            page, more = self.page(items, start)
            return 200, {kind: page} | more | ({} if start else {"unreachable": self.unreachable})
        found = [item for item in items if item["name"].endswith(f"/{name}")]
        if not found:
            return refusal(404, "no such resource")
        if not verb:
            return 200, found[0]
        pairs = [
            {"ssh-ed25519": f"AAAAC3NzaC1lZDI1NTE5AAAAIKey+/{i}", "hostname": f"t1v-n-0a1b-w-{i}"}
            for i in range(len(found[0]["networkEndpoints"]))
        ]
        lists = [[{"key": key, "value": value} for key, value in pair.items()] for pair in pairs]
        return 200, {"guestAttributes": [{"queryValue": {"items": items}} for items in lists]}

    def answer(self, path, start):
        for part, reply in self.faults.items():
            if part in path:
                return reply
        if found := re.fullmatch(rf"/v2/{PARENT}/([^/]+)/(nodes|queuedResources)/?([^/:]*)(:.*)?", path):
            return self.answer_of_tpu_api(*found.groups(), start)
        if path == "/compute/v1/projects/demo/aggregated/instances":
            # Compute Engine's first page can be empty, though more follow.
            page, more = self.page([None] * self.page_size + self.instances, start)
            scope = {"instances": page} if start else {"warning": {"code": "NO_RESULTS_ON_PAGE"}}
            return 200, {"items": {f"zones/{EAST}": scope}} | more
        if path == "/compute/v1/projects/demo":
            items = [{"key": key, "value": value} for key, value in self.metadata.items()]
            return 200, {"name": "demo", "commonInstanceMetadata": {"items": items}}
        if path == "/v1/users/ada@example.com/loginProfile":
            return 200, {"posixAccounts": [{"username": "other"}, {"username": "ada_example_com", "primary": True}]}
        return refusal(404, f"no {path}")
