"""One row a device, for every shape of host."""

import grpc
import pytest
import wire
from machine import DUTY, HBM_USED, JOB_PID
from program import NO_DETECTION, column, finding_ids, json_lines, report, run, snapshot
from sysroot import GENERATIONS, Sysroot


def test_every_field_of_a_snapshot(tmp_path, machine):
    host = machine(chip="v6e", chips=1, duty=92.0912, mxu=79.16, bandwidth=58.06, hbm_used=135183872)
    seen = snapshot(tmp_path, *host.arguments())
    assert (seen["schema"], seen["simulated"], seen["findings"]) == (1, False, [])
    assert (seen["hosts"][0]["accelerator"], seen["hosts"][0]["chips"]) == ("v6e", 1)
    expected = {"index": 0, "chip": 0, "runtime_id": 0, "state": "working", "pid": JOB_PID, "suspect": False}
    expected |= {"duty_pct": 92.09, "idle_pct": 7.91, "mxu_pct": 79.16, "hbm_bandwidth_pct": 58.06}
    expected |= {"hbm_used_bytes": 135183872, "hbm_total_bytes": 33550237184}
    assert expected.items() <= seen["hosts"][0]["devices"][0].items()
    assert [(s["kind"], s["ok"], s["error"]) for s in seen["hosts"][0]["sources"]] == [
        ("runtime", True, None),
        ("agent", True, None),
    ]


@pytest.mark.parametrize(
    "chip, devices", [("v2", 8), ("v3", 8), ("v4", 4), ("v5e", 4), ("v5p", 4), ("v6e", 4), ("7x", 8)]
)
def test_each_generation_is_known_without_a_job(tmp_path, machine, chip, devices):
    seen = snapshot(tmp_path, *machine(chip=chip, chips=4, job=False, mxu=0, bandwidth=0).arguments())
    assert (seen["hosts"][0]["accelerator"], seen["hosts"][0]["chips"]) == (chip, 4)
    assert column(seen, "state") == ["free"] * devices
    assert column(seen, "duty_pct") == [None] * devices
    assert [(f["id"], f["confirmed"]) for f in seen["findings"]] == [("unused", True)]


def test_v3_has_a_duty_cycle_a_chip(tmp_path, machine):
    seen = snapshot(tmp_path, *machine(chip="v3", chips=2, duty=[51, 52], duty_ids=[0, 1]).arguments())
    assert column(seen, "duty_pct") == [51, 51, 52, 52]
    assert column(seen, "chip") == [0, 0, 1, 1]
    assert column(seen, "mxu_pct") == [None] * 4


def test_slice_wide_ids_are_ranked(tmp_path, machine):
    host = machine(chip="v5p", chips=4, ids=[413, 412, 405, 404], duty=[94, 93, 92, 91])
    seen = snapshot(tmp_path, *host.arguments())
    assert column(seen, "runtime_id") == [404, 405, 412, 413]
    assert column(seen, "duty_pct") == [91, 92, 93, 94]
    assert "--pod" in run(tmp_path, *host.arguments()).stdout


def test_7x_keeps_points_with_the_same_id(tmp_path, machine):
    host = machine(chip="7x", chips=2, ids=[0, 0, 1, 1], duty=[41, 42, 43, 44], mxu=[21, 22])
    seen = snapshot(tmp_path, *host.arguments())
    assert column(seen, "duty_pct") == [41, 42, 43, 44]
    assert column(seen, "mxu_pct") == [21, 21, 22, 22]


def test_7x_twins_that_change_places_stay_on_their_cores(machine, stream):
    host = machine(chip="7x", chips=1, ids=[0, 0], duty=[90, 0], hbm_used=[60 << 30, 62 << 30])
    live = stream(*host.arguments())
    live.next()
    host.set(duty=[0, 91], hbm_used=[62 << 30, 60 << 30])
    live.until(lambda s: 91 in column(s, "duty_pct"))
    assert column(live.next(), "duty_pct") == [91, 0]
    assert column(live.next(), "hbm_used_bytes") == [60 << 30, 62 << 30]


@pytest.mark.parametrize("entries", [[20, 30, 20, 40, 50, 30, 50, 40], [20, 30, 20, 40, 50, 30]], ids=str)
def test_7x_equal_entries_of_the_agent_are_one_chips(tmp_path, machine, entries):
    seen = snapshot(tmp_path, *machine(chip="7x", chips=4, mxu=entries).arguments())
    assert column(seen, "mxu_pct") == [20, 20, 30, 30, 40, 40, 50, 50]


def test_a_cores_error_text_is_shown_and_is_no_finding(tmp_path, machine, tmux):
    host = machine(chips=1, core_error="no compiler metadata")
    screen = tmux(*host.arguments(), "--record", "run.jsonl", size=(160, 30))
    screen.shows("90%")
    screen.press("5")
    screen.shows("no compiler metadata")
    screen.press("q")
    screen.shows("status 0")
    assert "an error on core" not in (tmp_path / "run.jsonl").read_text()
    assert report(tmp_path, "run.jsonl")["findings"] == []


def test_a_pinned_job_is_placed_by_its_nodes(tmp_path, machine):
    host = machine(chip="v5e", chips=4, held=[2, 3], ids=[0, 1], duty=[70, 80], mxu=[40, 41, 0, 0])
    seen = snapshot(tmp_path, *host.arguments())
    assert column(seen, "duty_pct") == [None, None, 70, 80]
    assert column(seen, "mxu_pct") == [0, 0, 40, 41]
    assert column(seen, "state") == ["free", "free", "working", "working"]
    assert finding_ids(seen) == ["idle-devices"]


def test_a_chip_without_a_name_is_shown(tmp_path, machine):
    assert column(snapshot(tmp_path, *machine(chip="unnamed", chips=2).arguments()), "duty_pct") == [90, 90]


@pytest.mark.parametrize(
    "chip, name, chips", [("8t", "8t", [0, 1]), ("8i", "8i", [0, 0, 1, 1]), ("future", "8i", [0, 0, 1, 1])]
)
def test_the_eighth_generation_is_known_by_its_pci_id(tmp_path, machine, chip, name, chips):
    seen = snapshot(tmp_path, *machine(chip=chip, chips=2).arguments())
    assert (seen["hosts"][0]["accelerator"], column(seen, "chip")) == (name, chips)
    assert column(seen, "duty_pct") == [90] * len(chips)


@pytest.mark.parametrize("name, device_peak", [("tpu8i", 550.5), ("v8i", 550.5), ("TPU8t", 996.1), ("8t-16", 996.1)])
def test_the_eighth_generation_has_a_peak_and_no_cost_unless_a_price_is_given(tmp_path, name, device_peak):
    line = "completed step: {}, seconds: 1.0, TFLOP/s/device: 200.0, Tokens/s/device: 1000.0, loss: 2.0\n"
    (tmp_path / "train.log").write_text("".join(map(line.format, range(20))))

    def progress(*options):
        text = run(tmp_path, "replay", "train.log", "-f", "json", "--accelerator", name, *options).stdout
        return json_lines(text)[-1]["hosts"][0]["jobs"][0]["progress"]

    assert progress()["mfu_pct"] == pytest.approx(100 * 200 / device_peak, abs=0.1)
    assert progress()["usd_per_million_tokens"] is None
    assert progress("--price", "10")["usd_per_million_tokens"] > 0


def test_an_agents_reply_past_the_limit_is_named(tmp_path, machine):
    seen = snapshot(tmp_path, *machine(chips=1, mxu=[45.0] * 1025).arguments())
    assert column(seen, "mxu_pct") == [None] and "limit of 1024 devices" in seen["hosts"][0]["mxu_missing"]


@pytest.mark.parametrize(
    "metric, field", [(HBM_USED, "hbm_used_bytes"), ("tpu.runtime.hbm.utilization.percent", "hbm_bandwidth_pct")]
)
def test_any_metric_of_the_runtime_past_the_limit_is_named(machine, stream, metric, field):
    rows = [(wire.attribute("device-id", i), wire.gauge(50)) for i in range(1025)]
    host = machine(chips=1, agent="absent", metrics={metric: rows})
    live = stream(*host.arguments())
    live.until(lambda _: host.metrics_asked().count(DUTY) > 1)
    seen = live.next()
    assert (column(seen, "duty_pct"), column(seen, field)) == ([90], [None])
    assert "limit of 1024 devices" in seen["hosts"][0]["sources"][0]["error"]


def test_a_list_of_metrics_past_the_limit_is_named(tmp_path, machine):
    host = machine(chips=1, agent="absent", metrics={f"metric.{i}": [] for i in range(2049)})
    assert "limit of 2048 metrics" in run(tmp_path, "metrics", *host.arguments(), status=1).stderr


def test_every_chip_in_sysfs_is_shown_up_to_a_limit_that_is_named(tmp_path):
    root = Sysroot(tmp_path / "root", GENERATIONS["v6e"], 1024)
    arguments = ["--sysroot", root.path, *NO_DETECTION]
    assert len(column(snapshot(tmp_path, *arguments), "chip")) == 1024
    root.add_pci("0001:00:00.0", GENERATIONS["v6e"].pci_device, "0x0000", 5000)
    for command in (["--once", *arguments], ["stacks", *arguments[:2]]):
        assert "limit of 1024 devices" in run(tmp_path, *command, status=1).stderr


def test_a_container_is_not_called_free(tmp_path, machine):
    seen = snapshot(tmp_path, *machine(chips=2, container=True, job=False, agent="absent").arguments())
    assert column(seen, "state") == ["unknown"] * 2
    assert [(f["id"], f["confirmed"]) for f in seen["findings"]] == [("unused", False)]


def test_no_tpu_is_one_line_and_never_the_demo(tmp_path):
    done = run(tmp_path, "--sysroot", tmp_path, *NO_DETECTION, "--record", "run.jsonl", "--once", status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "--demo" in done.stderr
    assert not (tmp_path / "run.jsonl").exists()


def test_impossible_numbers_are_missing(tmp_path, machine):
    host = machine(chips=4, duty=[float("nan"), -5, 250, 100.01], hbm_total=[0, 1 << 34, 1 << 34, 1 << 34])
    seen = snapshot(tmp_path, *host.arguments())
    assert column(seen, "duty_pct") == [None, None, None, 100]
    assert column(seen, "hbm_total_bytes")[0] is None


GOOD_REPLY = wire.metric_reply(DUTY, [(wire.attribute("device-id", 0), wire.gauge(50.0))], 1)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"runtime": "garbage"}, "malformed"),
        ({"metrics": {DUTY: GOOD_REPLY[:-3]}}, "malformed"),
        ({"metrics": {DUTY: GOOD_REPLY + wire.nested(15, bytes(5 << 20))}}, "4 MiB"),
        ({"ids": list(range(4096))}, "limit of 1024 devices"),
        ({"ids": list(range(4097))}, "limit of 4096 points"),
        ({"runtime": "hang"}, "no answer"),
        ({"runtime": "error:\x1b[2Jboom"}, "boom"),
    ],
    ids=["garbage", "cut", "oversized", "devices", "points", "hang", "escape"],
)
def test_a_bad_reply_never_becomes_a_number(tmp_path, machine, settings, cause):
    host = machine(chips=1, **settings)
    seen = snapshot(tmp_path, *host.arguments())
    runtime = seen["hosts"][0]["sources"][0]
    assert column(seen, "duty_pct") == [None]
    assert not runtime["ok"] and cause in runtime["error"] and "\x1b" not in runtime["error"]


def test_one_failing_metric_leaves_the_source_ok(tmp_path, machine):
    seen = snapshot(tmp_path, *machine(chips=1, metrics={HBM_USED: grpc.StatusCode.UNAVAILABLE}).arguments())
    assert seen["hosts"][0]["sources"][0]["ok"]
    assert (column(seen, "duty_pct"), column(seen, "hbm_used_bytes")) == ([90], [None])


def test_proxy_variables_do_not_capture_calls(tmp_path, machine):
    host = machine(chips=1)
    proxy = f"http://{machine(job=False).address('runtime')}"
    assert column(snapshot(tmp_path, *host.arguments(), env={"http_proxy": proxy, "ALL_PROXY": proxy}), "duty_pct") == [
        90
    ]


def test_a_hang_and_a_restart_leave_honest_gaps(machine, stream):
    host = machine(chips=2)
    live = stream(*host.arguments())
    live.until(lambda s: column(s, "duty_pct") == [90, 90])
    host.set(runtime="hang")
    assert live.until(lambda s: not s["hosts"][0]["sources"][0]["ok"])["hosts"][0]["devices"][0]["duty_pct"] is None
    host.set(runtime="ok", duty=70)
    live.until(lambda s: column(s, "duty_pct") == [70, 70])
    host.set(job=False)
    assert column(live.until(lambda s: finding_ids(s) == ["unused", "job-ended"]), "mxu_pct") == [None, None]
    host.set(job=True, duty=60)
    live.until(lambda s: column(s, "duty_pct") == [60, 60] and column(s, "pid") == [JOB_PID + 1] * 2)


def test_descriptors_do_not_grow_with_restarts(machine, stream):
    host = machine(chips=2)
    live, counts = stream(*host.arguments(), "-i", "200ms"), []
    for duty in range(50, 55):
        host.set(job=True, duty=duty)
        live.until(lambda s: column(s, "duty_pct") == [duty] * 2)
        host.set(job=False)
        live.until(lambda s: finding_ids(s)[:1] == ["unused"])
        counts.append(min(live.descriptors() for _ in range(3) if live.next()))
    assert counts[-1] <= counts[0] + 1


def test_doctor_names_the_job_and_the_cure(tmp_path, machine):
    host = machine(chip="v5e", runtime="absent", job_env={"TPU_PROCESS_ADDRESSES": "local"})
    text = run(tmp_path, "doctor", *host.arguments()).stdout
    assert f"pid {JOB_PID}" in text and "python3 train.py" in text and "TPU_PROCESS_ADDRESSES=local" in text


def test_doctor_sees_a_leftover_lock_and_no_tpu(tmp_path, machine):
    host = machine(job=False)
    host.root.write("/tmp/libtpu_lockfile", "")
    assert "sudo rm /tmp/libtpu_lockfile" in run(tmp_path, "doctor", *host.arguments()).stdout
    assert "no TPU" in run(tmp_path, "doctor", "--sysroot", tmp_path, *NO_DETECTION, status=1).stdout
