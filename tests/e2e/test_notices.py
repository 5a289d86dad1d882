"""Preemption and maintenance, from a stand-in metadata server, a stand-in project and a job's log."""

import json
import signal
import subprocess
import threading
import time

import pytest
from google_cloud import Project, node
from pod_logs import killed, stamp, steps, write
from program import TPUTOP, finding_ids, preload, report, run, snapshot, wait_for
from recordings import HEADER
from services import WebServer
from test_folders import START, samples

SIGTERM = stamp(30) + "preemption_notifier.cc:90] SIGTERM caught at 2026-09-21T14:13:50.0+00:00\n"


class Metadata(WebServer):
    """A wait ends only when its key has changed, as on Google's server."""

    def __init__(self):
        self.keys = {"preempted": "FALSE", "maintenance-event": "NONE", "upcoming-maintenance": "NONE"}
        self.changed = threading.Condition()
        super().__init__(self.answer)
        self.env = {"GCE_METADATA_HOST": self.address, "TPU_SKIP_MDS_QUERY": ""}

    def tag(self, key):
        return self.keys[key].encode().hex()[:40]

    def answer(self, request):
        key, query = request.path.split("/instance/")[1], request.fields
        if key not in self.keys or request.headers["Metadata-Flavor"] != "Google":
            return 404, "no"
        with self.changed:
            if "wait_for_change" in query:
                self.changed.wait_for(lambda: self.tag(key) != query["last_etag"], int(query["timeout_sec"]))
            return 200, self.keys[key], {"ETag": self.tag(key)}

    def set(self, key, value):
        with self.changed:
            self.keys[key] = value
            self.changed.notify_all()

    def calls_for(self, key):
        return [request for request in self.requests if request.path.endswith(f"/instance/{key}")]

    def await_watcher(self, key):
        """On a busy machine tputop's first call can time out, and it then asks again only after half a minute."""
        wait_for(lambda: any("wait_for_change" in call.fields for call in self.calls_for(key)), timeout=120)


@pytest.fixture
def metadata(keep):
    return keep(Metadata())


@pytest.fixture
def vm(machine):
    host = machine()
    host.root.write("/sys/class/dmi/id/product_name", "Google Compute Engine\n")
    return host


def unpacked(path):
    """The text of a recording whose last frame may still be open."""
    return subprocess.run(["zstdcat", "-f", path], capture_output=True).stdout


def finding(seen, name):
    return next((each for each in seen["findings"] if each["id"] == name), None)


def test_a_notice_fires_the_hook_and_explains_the_jobs_end(tmp_path, vm, metadata, stream):
    hook = "preempted=echo $TPUTOP_CAUSE $TPUTOP_CONFIRMED >>fired"
    live = stream(*vm.arguments(), "-i", "100ms", "--on-finding", hook, "--record", "run.jsonl", env=metadata.env)
    metadata.await_watcher("preempted")
    calls = len(metadata.calls_for("preempted"))
    quiet = live.until(lambda _: len(live.seen) > 10)
    assert not quiet["findings"] and not quiet["cost_is_upper_bound"]
    assert len(metadata.calls_for("preempted")) == calls, "it waits, and does not poll"
    metadata.set("preempted", "TRUE")
    wait_for(lambda: (tmp_path / "fired").exists())
    vm.set(job=False)
    assert live.until(lambda seen: seen["failure"])["failure"]["cause"] == "preempted"
    assert live.stop() == 0 and (tmp_path / "fired").read_text() == "preempted true\n"
    assert "Google has preempted the TPU" in report(tmp_path, "run.jsonl")["answers"]["trouble"]


@pytest.mark.parametrize(
    "keys", [("maintenance_status", "window_start_time"), ("maintenanceStatus", "windowStartTime")]
)
def test_maintenance_is_announced_and_then_due(vm, metadata, stream, keys):
    opens = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() + 3 * 86400))
    metadata.set("upcoming-maintenance", json.dumps(dict(zip(keys, ("PENDING", opens))) | {"type": "SCHEDULED"}))
    metadata.set("maintenance-event", "MIGRATE_ON_HOST_MAINTENANCE")
    live = stream(*vm.arguments(), "-i", "100ms", env=metadata.env)
    announced = finding(live.until(lambda seen: finding(seen, "maintenance")), "maintenance")
    assert announced["severity"] == "info" and opens[:16].replace("T", " ") in announced["summary"]
    metadata.set("maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE")
    seen = live.until(lambda seen: finding(seen, "maintenance")["severity"] == "critical")
    assert "preempted" not in finding_ids(seen)


@pytest.mark.parametrize(
    "key, value", [("scheduling/preemptible", "TRUE"), ("attributes/tpu-env", "A: 'b'\nPREEMPTIBLE: 'true'")]
)
def test_dollars_on_spot_are_an_upper_bound_unless_the_price_is_given(tmp_path, vm, metadata, stream, key, value):
    metadata.set(key, value)
    live = stream(*vm.arguments(), "-i", "100ms", "--record", "run.jsonl", env=metadata.env)
    live.until(lambda seen: seen["cost_is_upper_bound"] and len(live.seen) > 3)
    assert live.stop() == 0
    assert report(tmp_path, "run.jsonl")["cost_is_upper_bound"]
    assert "every cost is an upper bound" in run(tmp_path, "report", "run.jsonl").stdout
    assert not report(tmp_path, "run.jsonl", "--price", "1")["cost_is_upper_bound"]


def test_only_a_vm_of_googles_asks_and_a_silent_server_raises_nothing(tmp_path, vm, keep):
    silent = keep(WebServer(lambda _: None))
    env = {"GCE_METADATA_HOST": silent.address}
    snapshot(tmp_path, *vm.arguments(), env=env)
    assert not silent.requests
    assert not snapshot(tmp_path, *vm.arguments(), env=env | {"TPU_SKIP_MDS_QUERY": ""})["findings"]


def test_the_cloud_says_why_a_tpu_has_gone(tmp_path, keep, stream):
    tpu = node("train", 1, schedulingConfig={"spot": True})
    project = keep(Project(tmp_path, [tpu], [], []))
    project.add_key()
    live = stream("--tpu", "train", env=project.env)
    assert live.next()["cost_is_upper_bound"] and not finding(live.seen[0], "preempted")
    tpu["state"] = "PREEMPTED"
    assert finding(live.until(lambda seen: finding(seen, "preempted")), "preempted")["confirmed"]


@pytest.mark.parametrize("preempted", [True, False])
def test_a_recording_that_ends_on_a_notice_explains_the_restart(tmp_path, preempted):
    for name, begins, notice in (("lost", START, preempted), ("new", START + 900, False)):
        job = {"id": 1, "pid": begins % 9999, "run_name": "train", "step": begins - START + 1}
        host = {"name": name, "jobs_listed": True, "jobs": [job], "spot": True, "preempted": notice}
        (tmp_path / f"{name}.jsonl").write_bytes(HEADER + samples(20, start=begins, **host))
    first, _ = report(tmp_path, "lost.jsonl", "new.jsonl")["attempts"]
    assert (first["failure"] and first["failure"]["cause"]) == ("preempted" if preempted else None)


def test_a_log_shows_a_preemption_only_if_the_worker_then_goes(tmp_path):
    write(tmp_path / "went", {f"w{n}.log": killed(n) + SIGTERM * (n == 2) for n in range(4)})
    seen = report(tmp_path, "went")
    assert finding(seen, "preempted")["summary"].startswith("Likely preempted: worker 2")
    write(tmp_path, {"on.log": steps(20) + SIGTERM + steps(40, first=21, at=21)})
    assert not finding(report(tmp_path, "on.log"), "preempted")


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_a_recording_in_a_bucket_is_stored_while_it_grows_and_at_a_notice(tmp_path, vm, metadata, start, name):
    env = metadata.env | preload("bucket") | {"BUCKET_FILE": name, "BUCKET_OBJECT": "stored"}
    recorder = start(TPUTOP, "record", name, *vm.arguments(), "-i", "100ms", env=env)
    metadata.await_watcher("preempted")
    wait_for(lambda: (tmp_path / "stored").exists())
    metadata.set("preempted", "TRUE")
    # The first copy may have no sample yet, which report would refuse.
    wait_for(lambda: b'"preempted":true' in unpacked(tmp_path / "stored"), timeout=25)
    assert finding(report(tmp_path, "stored"), "preempted")
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(30) == 0 and report(tmp_path, name)["skipped"]["damaged_stretches"] == 0
