"""`tputop list`, on a stand-in project."""

import csv
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from google_cloud import EAST, PARENT, REAL_GCLOUD, SECRET, TOKEN, WEST, Project, add_program, add_worker
from google_cloud import instance, logins, node, queued, refusal
from machine import DUTY
from program import environment, run, wait_for

MAINTENANCE = {"type": "SCHEDULED", "maintenanceStatus": "PENDING", "windowStartTime": "2099-01-07T04:00:00Z"}
LOGGED_OUT = """echo 'ERROR: (gcloud.config.config-helper) You do not currently have an active account selected.
  $ gcloud auth login' >&2; exit 1"""


@pytest.fixture
def project(tmp_path, keep):
    nodes = [
        node(
            "train",
            1,
            "v6e-16",
            4,
            queuedResource=f"{PARENT}/{EAST}/queuedResources/train-qr",
            upcomingMaintenance=MAINTENANCE,
        ),
        node("spot", 2, state="PREEMPTED", schedulingConfig={"spot": True}),
        node("twonets", 3, "v5p-16", 4, networkConfigs=[{"network": "a"}, {"network": "b"}]),
        node("sick", 4, "v5litepod-4", zone=WEST, health="UNHEALTHY_MAINTENANCE"),
        node("new", 5, "v99-8"),
    ]
    requests = [queued("train-qr", "ACTIVE"), queued("old-qr", "SUSPENDED"), queued("late-qr", "FAILED")]
    spot = {"scheduling": {"provisioningModel": "SPOT"}}
    instances = [instance(f"iron-{i}", i, "tpu7x-standard-4t", "iron", **spot) for i in (1, 2)]
    return keep(Project(tmp_path, nodes, requests, [instances[0], instance("web", 3, "e2-small"), instances[1]]))


def listed(project, *arguments, **options):
    return json.loads(run(project.home, "list", "--format", "json", *arguments, env=project.env, **options).stdout)


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_every_page_of_both_apis_is_listed_with_what_needs_attention_first(project):
    seen = listed(project)
    assert fields(seen["tpus"], "name", "api", "chips", "workers", "spot", "usd_per_hour", "usd_is_upper_bound") == [
        ("spot", "tpu", 8, 1, True, 0, False),
        ("sick", "tpu", 4, 1, False, 4.8, False),
        ("train", "tpu", 16, 4, False, 43.2, False),
        ("new", "tpu", None, 1, False, None, False),
        ("iron", "compute", 8, 2, True, 96, True),
        ("twonets", "tpu", 8, 2, False, 33.6, False),
    ]
    assert fields(seen["requests"], "name", "leftover") == [("late-qr", True), ("old-qr", True), ("train-qr", False)]
    assert seen["tpus"][2]["maintenance"]["start"] == "2099-01-07T04:00:00.000Z"
    assert seen["tpus"][4]["created"] == "2025-12-01T08:00:00.000Z"
    assert set(fields(seen["tpus"], "use", "duty_pct")) == {(None, None)}
    assert seen["complete"] and not project.changes() and not logins(project.home)
    assert fields(listed(project, "--zone", WEST, "--price", "0.5")["tpus"], "name", "usd_per_hour") == [("sick", 2)]


def test_text_and_csv_say_the_same_and_keep_secrets(project):
    project.lists["nodes"].append(node("=cmd; rm x\x1b[2J", 6, state="PREEMPTED"))
    text, table, data = (
        run(project.home, "list", "-f", form, env=project.env).stdout for form in ("text", "csv", "json")
    )
    assert "7 TPUs, up to $178 an hour at list prices, and 1 TPU of unknown price" in text
    assert [line.strip() for line in text.splitlines() if "gcloud" in line] == [
        f"gcloud compute tpus {what} --zone {EAST} --project demo"
        for what in ("tpu-vm delete spot", "queued-resources delete late-qr", "queued-resources delete old-qr")
    ]
    rows = list(csv.DictReader(table.splitlines()))
    assert len(rows) == 10 and not any(None in row or None in row.values() for row in rows)
    assert rows[0]["name"].startswith("'=cmd") and ("train", "43.2") in fields(rows, "name", "usd_per_hour")
    assert not any(word in text + table + data for word in (SECRET, TOKEN, "\x1b"))


def test_a_zone_that_does_not_answer_is_named_beside_the_rest(project):
    project.unreachable = ["europe-west4-a"]
    seen = listed(project, status=1)
    assert seen["unreachable"] == ["europe-west4-a"] and not seen["complete"] and len(seen["tpus"]) == 6
    done = run(project.home, "list", env=project.env, status=1)
    assert "The list is not whole" in done.stdout and "europe-west4-a did not answer" in done.stderr


@pytest.mark.parametrize(
    "reply, status, cure",
    [
        (refusal(403, "off", "SERVICE_DISABLED"), 0, "gcloud services enable tpu.googleapis.com --project demo"),
        (refusal(403, f"denied for {TOKEN}"), 1, "needs roles/tpu.viewer"),
        (refusal(429, "Quota exceeded."), 1, "too many requests"),
        ((200, {"nextPageToken": "1"}), 1, "the same page"),
    ],
    ids=["off", "role", "429", "endless"],
)
def test_one_api_that_refuses_leaves_the_other(project, reply, status, cure):
    project.faults["/v2/"] = reply
    done = run(project.home, "list", env=project.env, status=status)
    assert "iron" in done.stdout and cure in done.stderr and TOKEN not in done.stderr


@pytest.mark.parametrize(
    "change, cure",
    [
        ({"CLOUDSDK_AUTH_ACCESS_TOKEN": "stale"}, "may have expired"),
        ({"CLOUDSDK_CORE_PROJECT": ""}, "give --project"),
        ({"PATH": "/nonexistent"}, "cannot run gcloud"),
        ({}, "do not currently have an active account selected.): run gcloud auth login"),
    ],
    ids=["expired", "project", "gcloud", "account"],
)
def test_with_no_list_at_all_there_is_one_error(project, change, cure):
    if not change:
        add_program(project.home, "gcloud", LOGGED_OUT)
    done = run(project.home, "list", env=project.env | change, status=1)
    assert not done.stdout and cure in done.stderr and done.stderr.count("\n") == 1


def test_a_token_is_not_sent_in_the_clear(project):
    # This address is not loopback's, and still leads only to the test's own server.
    endpoint = f"http://0.0.0.0:{project.server.server_port}/"
    done = run(project.home, "list", env=project.env | {"CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": endpoint}, status=1)
    assert "only over TLS" in done.stderr and not any("/v2/" in r.path for r in project.server.requests)


@pytest.fixture
def running(tmp_path, keep, machine):
    """A busy TPU, one with no job, one of which only an idle worker answers, and one that cannot be reached."""
    nodes = [node("works", 1), node("forgotten", 2), node("half", 3, "v6e-16", 2), node("walled", 4)]
    project = keep(Project(tmp_path, [*nodes, node("stopped", 5, state="STOPPED")]))
    project.add_key()
    still = {"mxu": 0, "bandwidth": 0}
    for number, state in enumerate([{"duty": 81}, still | {"job": False}, still | {"duty": 0}], 1):
        add_worker(tmp_path, f"127.{number}.1.9", machine(**state))
    return project


def test_busy_tells_idle_from_out_of_reach(running):
    tpus = listed(running, "--busy")["tpus"]
    assert fields(tpus, "name", "use", "duty_pct") == [
        ("forgotten", "no job", None),
        ("half", "unknown", None),
        ("walled", "unknown", None),
        ("works", "busy", 81),
        ("stopped", None, None),
    ]
    assert tpus[1]["note"].startswith("half-w1: ssh timed out") and tpus[3]["job"]
    assert len((running.home / "gcloud-calls").read_text().splitlines()) == 1
    assert not any("127.5.1.9" in login for login in logins(running.home))


def test_one_idle_reading_is_no_verdict(tmp_path, keep, machine):
    project = keep(Project(tmp_path, [node("pauses", 1), node("sleeps", 2)]))
    project.add_key()
    pauses, sleeps = (machine(duty=0, mxu=0, bandwidth=0) for _ in range(2))
    add_worker(tmp_path, "127.1.1.9", pauses)
    add_worker(tmp_path, "127.2.1.9", sleeps)
    with ThreadPoolExecutor() as pool:
        listing = pool.submit(listed, project, "--busy")
        wait_for(lambda: DUTY in pauses.metrics_asked() or listing.done(), 60)
        pauses.set(duty=81)
    assert fields(listing.result()["tpus"], "name", "use") == [("sleeps", "idle"), ("pauses", "busy")]


def test_the_live_table_filters_opens_a_tpu_and_comes_back(running, pty):
    terminal = pty("list", **running.env)
    terminal.shows("5 TPUs", "forgotten")
    terminal.press("/stopp\r\r")
    terminal.shows("1 of 5 TPUs", "nothing to watch")
    assert not logins(running.home)
    terminal.press("/" + "\x7f" * 5 + "works\r\r")
    terminal.shows(" 81% ", "Esc list")
    terminal.press("\x1b")
    terminal.shows("1 of 5 TPUs")
    terminal.press("/" + "\x7f" * 5 + "\rb")
    terminal.shows("1 TPU doing nothing for $21.60 an hour", "unknown", "81%")
    running.faults["/"] = refusal(403, "denied")
    terminal.press("r")
    terminal.shows("This list is old", "roles/tpu.viewer", "forgotten")
    terminal.press("q")
    assert terminal.status() == 0 and terminal.modes() == terminal.first_modes


def test_the_demo_is_labelled_sorts_and_can_be_left_from_a_dashboard(pty):
    terminal = pty("list", "--demo")
    terminal.shows("SIMULATED", "gcloud compute tpus tpu-vm delete sweep-3")
    terminal.press("?")
    terminal.shows("Sort by the next column", "Esc back")
    terminal.press("?s")
    screen = terminal.shows("by name", "billed as", "/ filter")
    assert screen.index("finetune") < screen.index("notebook") < screen.index("sweep-3")
    terminal.press("\r")
    terminal.shows("SIMULATED", "Esc list")
    terminal.press("q")
    assert terminal.status() == 0 and terminal.modes() == terminal.first_modes


def test_a_live_table_that_cannot_start_leaves_its_error(project, pty):
    terminal = pty("list", **project.env | {"CLOUDSDK_CORE_PROJECT": ""})
    assert terminal.status() == 1 and b"no project is chosen" in terminal.output


def test_the_live_table_can_be_left_while_the_cloud_hangs(project, pty):
    project.server.respond = lambda request: None
    terminal = pty("list", **project.env)
    terminal.shows("Asking Google Cloud")
    wait_for(lambda: project.server.requests)
    terminal.press("sb\r/x\rq")
    assert terminal.status() == 0 and terminal.modes() == terminal.first_modes


@pytest.mark.needs(REAL_GCLOUD)
def test_it_agrees_with_the_real_gcloud(project):
    gcloud, env = project.use_real_gcloud(), environment(project.home, **project.env)

    def rows(*words):
        done = subprocess.run([gcloud, "compute", *words], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return sorted(tuple(line.split("\t")) for line in done.stdout.splitlines())

    seen = listed(project)
    nodes = [tpu for tpu in seen["tpus"] if tpu["api"] == "tpu"]
    columns = "name.basename(),name.segment(3),acceleratorType,state,health"
    ours = fields(nodes, "name", "zone", "accelerator", "state", "health")
    assert rows("tpus", "tpu-vm", "list", "--zone=-", f"--format=value({columns})") == sorted(ours)
    requests = rows("tpus", "queued-resources", "list", "--zone=-", "--format=value(name.basename(),state.state)")
    assert requests == sorted(fields(seen["requests"], "name", "state"))
    vms = rows("instances", "list", "--filter=machineType~'(^|/)(ct|tpu)[0-9]'", "--format=value(name)")
    assert len(vms) == sum(tpu["workers"] for tpu in seen["tpus"] if tpu["api"] == "compute")
    assert not any(TOKEN in log.read_text() for log in project.home.rglob("*.log"))
