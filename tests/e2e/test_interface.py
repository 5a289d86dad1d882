"""Options, the config file, the demo and the output formats."""

import csv
import io
import json
import subprocess

import pytest
import wire
from program import TPUTOP, finding_ids, run, snapshot


@pytest.mark.parametrize(
    "arguments, named",
    [
        ("--colour", "--colour"),
        ("frobnicate", "frobnicate"),
        ("--format xml", "xml"),
        ("--format html", "html"),
        ("-n 0", "--count"),
        ("-i soon", "soon"),
        ("--interval", "--interval"),
        ("--once=2", "--once"),
        ("--demo=nope", "nope"),
        ("--source runtime", "KIND=ADDRESS"),
        ("--source disk=x", "disk"),
        ("--price nan", "nan"),
        ("--accelerator h100", "h100"),
        ("--ignore nothing", "nothing"),
        ("--on-finding unused", "ID=COMMAND"),
        ("--webhook file:///etc/passwd", "--webhook"),
        ("--theme nope", "nope"),
        ("--selector up)or(x", "matchers"),
        ("report", "FILE"),
        ("record a b", '"b"'),
        ("serve --listen nowhere", "nowhere"),
        ("record a --once -- true", "--once"),
        ("--at 5s", "--at"),
        ("--form json", "unknown option --form"),
        ("--onc", "unknown option --onc"),
        ("--inter", "unknown option --inter"),
        ("-hx", "-hx"),
        ("-n", "--count needs a value"),
        ("--record --once", "--record needs a value"),
        ("-- --once", 'unknown command "--once"'),
        pytest.param("-i " + "x" * 1000, "is not a duration", id="a long value"),
    ],
)
def test_wrong_usage_is_one_line_that_names_it(tmp_path, arguments, named):
    demo = [] if arguments.startswith("report") else ["--demo"]
    done = run(tmp_path, *demo, *arguments.split(), status=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and named in done.stderr


@pytest.mark.parametrize("count", ["-n2", "-n=2", "-n 2", "--count=2", "--count 2", "--count 9 -n2 --"])
def test_a_value_is_read_however_it_is_attached(tmp_path, count):
    done = run(tmp_path, "--demo", "-fline", "-i10ms", *count.split(), env={"POSIXLY_CORRECT": "1"})
    assert len(done.stdout.splitlines()) == 2


def test_letters_can_be_joined(tmp_path):
    assert run(tmp_path, "-hV").stdout == run(tmp_path, "--help").stdout
    assert run(tmp_path, "-Vn3").stdout == run(tmp_path, "--version").stdout


def test_after_two_dashes_no_word_is_an_option(tmp_path):
    run(tmp_path, "record", "./-a", "--demo", "-n", "2", "-i", "10ms", env={"POSIXLY_CORRECT": "1"})
    assert "SIMULATED" in run(tmp_path, "report", "--", "-a").stdout
    assert run(tmp_path, "record", "b", "--demo", "--", "echo", "-hV", "--", "--once").stdout == "-hV -- --once\n"


def write_config(tmp_path, data):
    (tmp_path / "config/tputop").mkdir(parents=True, exist_ok=True, mode=0o700)
    (tmp_path / "config/tputop/config").write_bytes(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_config_file_is_read_as_saved_and_the_command_line_wins(tmp_path, encoding):
    write_config(tmp_path, '# mine\r\n\r\n  Ignore\t= "host-bound"  # noisy\r\nno_color = yes'.encode(encoding))
    assert finding_ids(snapshot(tmp_path, "--demo=host-bound")) == []
    assert finding_ids(snapshot(tmp_path, "--demo=host-bound", "--ignore", "stalls")) == ["host-bound"]


@pytest.mark.parametrize(
    "line", ["on-finding = unused=halt", "record = x", "format = json", "pirce = 2", "price = x", "hm"]
)
def test_a_wrong_config_line_is_named(tmp_path, line):
    write_config(tmp_path, f"ascii = true\n{line}\n".encode())
    error = run(tmp_path, "--demo", "--once", status=2).stderr
    assert "config:2:" in error and line.split()[0] in error and error.count("\n") == 1
    assert "--format" in run(tmp_path, "--help").stdout


def test_a_wrong_theme_is_named(tmp_path):
    (tmp_path / "bad.theme").write_text('theme[title]="#ffffff"\ntheme[main_fg]="#12345"\n')
    assert "bad.theme:2:" in run(tmp_path, "--demo", "--theme", "bad.theme", status=2).stderr


SCENARIOS = {"healthy": [], "one-core": ["idle-devices"], "pod": ["unreachable", "straggler"]} | {
    name: [name]
    for name in "host-bound input-bound low-mxu memory-bound stalls checkpoint-stall straggler hbm-pressure "
    "gauge-suspect unused no-metrics no-progress host-memory disk-space".split()
}
SCENARIOS |= {name: [name, "no-progress"] for name in ("slice-error", "stopped")}
SCENARIOS["slowdown"] = ["slowdown", "host-bound"]  # it slows down by waiting
SCENARIOS |= {"job-ended": ["unused", "job-ended"], "shared": ["stalls"], "server": []}
SCENARIOS |= {name: [name] for name in ("tpu-in-use", "nan-loss", "loss-diverged", "recompiling", "queueing")}
SCENARIOS |= {"on-cpu": ["on-cpu", "unused"], "job-failed": ["job-failed", *SCENARIOS["job-ended"]]}
SCENARIOS["out-of-memory"] = ["out-of-memory", *SCENARIOS["job-failed"]]
SCENARIOS |= {"resumed": [], "work-at-risk": ["work-at-risk"], "crash-loop": ["crash-loop"]}
SCENARIOS |= {"workers": [], "link-lost": ["unreachable"]}
SCENARIOS["worker-failed"] = ["worker-failed", "no-progress"]
SCENARIOS["worker-preempted"] = ["worker-failed", "unreachable", "preempted", "no-progress"]
SCENARIOS |= {"worker-stuck": ["worker-stuck", "no-progress"], "worker-slow": ["worker-stuck", *SCENARIOS["slowdown"]]}


@pytest.mark.parametrize("scenario", ["unused", "no-metrics", "tpu-in-use", "on-cpu"])
def test_a_pod_shows_what_is_wrong_with_its_workers(tmp_path, scenario):
    assert finding_ids(snapshot(tmp_path, f"--demo={scenario}:4")) == [scenario]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_scenario_shows_its_finding(tmp_path, scenario):
    assert finding_ids(snapshot(tmp_path, f"--demo={scenario}")) == SCENARIOS[scenario]


def test_the_shared_demo_gives_each_job_its_own_figures_and_findings(tmp_path):
    seen = snapshot(tmp_path, "--demo=shared")
    (host,) = seen["hosts"]
    assert [(job["pid"], job["user"]) for job in host["jobs"]] == [(4242, "ml"), (5150, "research")]
    assert [device["pid"] for device in host["devices"]] == [4242] * 4 + [5150] * 4
    assert [finding["pid"] for finding in seen["findings"]] == [5150]


@pytest.mark.parametrize("workers", [2, 16, 64])
def test_a_scenario_runs_on_any_number_of_workers_and_one_has_its_fault(tmp_path, workers):
    seen = snapshot(tmp_path, f"--demo=straggler:{workers}")
    assert len({host["jobs"][0]["pid"] for host in seen["hosts"]}) == workers
    assert finding_ids(seen) == ["straggler"]
    assert f"demo-w-{min(2, workers - 1)}" in seen["findings"][0]["summary"]


@pytest.mark.parametrize("choice", ["workers:1", "workers:257", "workers:", "workers:4x", "shared:4", "nothing:4"])
def test_a_pod_that_cannot_be_simulated_is_refused(tmp_path, choice):
    assert "2 to 256" in run(tmp_path, f"--demo={choice}", status=2).stderr


def test_the_list_has_every_scenario(tmp_path):
    assert {line.split()[0] for line in run(tmp_path, "--demo=list").stdout.splitlines()} == set(SCENARIOS)


@pytest.mark.parametrize(
    "format, mark",
    [
        ("text", "SIMULATED"),
        ("line", "SIMULATED"),
        ("json", '"simulated":true'),
        ("csv", ",true"),
        ("prometheus", 'simulated="true"'),
    ],
)
def test_the_demo_is_marked_in_every_format(tmp_path, format, mark):
    assert mark in run(tmp_path, "--demo", "--once", "-f", format).stdout


@pytest.mark.parametrize("format", ["text", "line", "json", "csv", "prometheus"])
def test_findings_are_in_every_format(tmp_path, format):
    assert "idle-devices" in run(tmp_path, "--demo=one-core", "--once", "-f", format).stdout


def test_csv_has_one_header_and_empty_cells_for_what_is_missing(tmp_path, machine):
    text = run(tmp_path, *machine(chip="v4", chips=2).arguments(), "-fcsv", "-n3", "-i", "50ms").stdout
    header = (
        "time,host,device,chip,state,duty_pct,idle_pct,mxu_pct,hbm_bandwidth_pct,hbm_used_bytes,hbm_total_bytes,pid"
    )
    assert text.startswith(f"{header},accelerator,simulated,findings,")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["device"], row["duty_pct"], row["mxu_pct"]) for row in rows] == [("0", "90", ""), ("1", "90", "")] * 3


def test_outside_text_stays_text(tmp_path, machine):
    host = machine(chips=1, command=["py\x1b[31m", "#(halt)\x07\u202e"], framework="\x9b2J#(halt)")
    for format in ("text", "line", "json", "csv", "prometheus"):
        text = run(tmp_path, *host.arguments(), "--once", "-f", format).stdout
        assert not set(text) & set("\x1b\x07\x9b\u202e")
        assert format != "line" or "#" not in text


def test_a_closed_pipe_ends_a_stream_quietly(start):
    process = start(TPUTOP, "--demo", "-f", "line", "-i", "1h", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"busy" in process.stdout.readline()
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_output_that_cannot_be_written_is_an_error(start):
    with open("/dev/full", "w") as full:
        process = start(TPUTOP, "--demo", "--once", stdout=full, stderr=subprocess.PIPE)
    assert process.wait(30) == 1 and b"No space left" in process.stderr.read()


def test_metrics_of_every_kind_are_printed_by_name(tmp_path, machine):
    label = wire.attribute("n", 1)
    measures = {
        "new.text": wire.gauge("hello"),
        "new.flag": wire.gauge(True),
        "new.counter": wire.counter(7),
        "new.summary": wire.summary(4, 10.0, {0.5: 2.0}),
        "new.exponential": wire.distribution(15.0, wire.exponential(2, 2.0, 10.0), [0, 10, 0, 0]),
        "new.explicit": wire.distribution(15.0, wire.explicit([10.0, 20.0]), [0, 10, 0]),
        "new.linear": wire.distribution(15.0, wire.linear(2, 10.0, 10.0), [0, 10, 0, 0]),
        "new.empty": wire.distribution(0.0, wire.linear(2, 10.0, 10.0), []),
    }
    host = machine(metrics={name: [(label, measure)] for name, measure in measures.items()})
    listed = run(tmp_path, "metrics", *host.arguments()).stdout
    assert all(name in listed for name in measures)
    printed = json.loads(run(tmp_path, "metrics", *measures, "-f", "json", *host.arguments()).stdout)
    points = {metric["name"]: metric["points"][0] for metric in printed["metrics"]}
    assert [points[f"new.{name}"]["value"] for name in ("text", "flag", "counter")] == ["hello", True, 7]
    for kind in ("exponential", "explicit", "linear"):
        assert [points[f"new.{kind}"][key] for key in ("count", "mean", "p50", "p90")] == [10, 15, 15, 19]
    assert (points["new.empty"]["mean"], points["new.empty"]["p50"]) == (None, None)
    assert (points["new.summary"]["count"], points["new.summary"]["mean"]) == (4, 2.5)
    assert "no.such" in run(tmp_path, "metrics", "no.such", *host.arguments(), status=1).stderr
