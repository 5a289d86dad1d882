"""`serve`, and the way back through a real Prometheus."""

import json
import re
import signal
import socket
import subprocess
import time
import urllib.request
from urllib.parse import urlencode

import pytest
from program import ROOT, TPUTOP, column, run, snapshot, wait_for

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
FIGURES = ["duty_pct", "mxu_pct", "hbm_bandwidth_pct", "hbm_used_bytes", "hbm_total_bytes"]


def get(url):
    try:
        return OPENER.open(url, timeout=20).read().decode()
    except OSError:
        return ""


@pytest.fixture
def serve(start):
    def served(*arguments):
        process = start(TPUTOP, "serve", "--listen", "127.0.0.1:0", *arguments, stderr=subprocess.PIPE, text=True)
        return re.search(r"http://(\S+)/metrics", process.stderr.readline())[1]

    return served


@pytest.fixture
def prometheus(tmp_path, start, keep):
    def started(*targets):
        job = {"job_name": "tpu", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        start("prometheus", *flags, stderr=subprocess.DEVNULL)
        wait_for(lambda: get(f"http://{address}/-/ready"), 60)
        return f"http://{address}"

    return started


def query(url, expression):
    return json.loads(get(f"{url}/api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]


@pytest.mark.parametrize("scenario", ["one-core", "pod", "no-metrics"])
@pytest.mark.needs("promtool")
def test_the_page_is_clean_under_promtool(serve, scenario):
    page = get(f"http://{serve(f'--demo={scenario}')}/metrics")
    checked = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "") and 'simulated="true"' in page
    assert ("tputop_duty_cycle_ratio{" in page) == (scenario != "no-metrics")


def test_clients_cause_no_polls_and_silent_ones_hold_up_nobody(machine, serve, keep):
    host = machine(duty=81)
    address = serve(*host.arguments())
    for _ in range(200):
        keep(socket.create_connection(address.split(":"))).send(b"GET /metr")
    calls, began = len(host.calls), time.monotonic()
    assert all('device="7"} 0.81\n' in get(f"http://{address}/metrics") for _ in range(300))
    assert len(host.calls) - calls < 10 * (time.monotonic() - began + 1)


def test_after_a_stop_nothing_old_is_served_as_fresh(machine, start, keep):
    host = machine(duty=81)
    process = start(TPUTOP, "serve", "--listen", "127.0.0.1:0", *host.arguments(), stderr=subprocess.PIPE, text=True)
    address = re.search(r"http://(\S+)/metrics", process.stderr.readline())[1]
    url, signs = f"http://{address}/metrics", r'^tputop_(duty_cycle_ratio\S+ 0.81|source_up\S+"runtime"\S+ 1)$'
    assert len(re.findall(signs, get(url), re.M)) == 9
    host.set(runtime="hang")
    process.send_signal(signal.SIGSTOP)
    time.sleep(12)
    waiting = keep(socket.create_connection(address.split(":")))
    waiting.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
    process.send_signal(signal.SIGCONT)
    pages = [waiting.makefile().read(), *(time.sleep(0.1) or get(url) for _ in range(15))]
    assert all("tputop_host_info{" in page and not re.search(signs, page, re.M) for page in pages)
    host.set(runtime="ok")
    wait_for(lambda: len(re.findall(signs, get(url), re.M)) == 9)


def test_the_dashboard_shows_a_source_that_is_down_in_red():
    panels = json.loads((ROOT / "packaging" / "grafana.json").read_text())["panels"]
    [style] = [panel["fieldConfig"]["defaults"] for panel in panels if panel["title"] == "Sources up"]
    assert style["color"]["mode"] == "thresholds"
    assert [(step["value"], step["color"]) for step in style["thresholds"]["steps"]] == [(None, "red"), (1, "green")]


def test_a_port_in_use_is_one_error(tmp_path, serve):
    assert "--listen" in run(tmp_path, "serve", "--demo", "--listen", serve("--demo"), status=1).stderr


@pytest.mark.needs("prometheus")
def test_the_round_trip(tmp_path, machine, serve, prometheus):
    host = machine(duty=[11.25 * i for i in range(8)])
    real, simulated = serve(*host.arguments()), serve("--demo")
    url = prometheus(real, simulated)
    wait_for(lambda: len(query(url, "count_over_time(tputop_host_info[1m]) > 6")) == 2, 60)
    source = ["--source", f"promql={url}"]
    direct, seen = snapshot(tmp_path, *host.arguments()), snapshot(
        tmp_path, *source, "--selector", f'instance="{real}"'
    )
    assert [column(seen, figure) for figure in FIGURES] == [column(direct, figure) for figure in FIGURES]
    assert (seen["simulated"], len(seen["hosts"]), seen["hosts"][0]["accelerator"]) == (False, 1, "v6e")
    assert snapshot(tmp_path, *source)["simulated"]
    assert "selector" in run(tmp_path, *source, "--selector", 'job="x"', "--once", status=1).stderr
    assert "label matchers" in run(tmp_path, *source, "--selector", 'a="b"} or up{c="d"', status=2).stderr

    panels = json.loads((ROOT / "packaging" / "grafana.json").read_text())["panels"]
    for expression in (target["expr"] for panel in panels for target in panel.get("targets", [])):
        results = query(url, re.sub(r"\$__\w+", "1m", expression).replace("$host", ".*"))
        assert results or "tputop_finding" in expression, expression


@pytest.mark.needs("prometheus", "promtool")
def test_history_is_filled_in_from_gke_series(tmp_path, prometheus, tmux):
    now, lines = int(time.time()), []
    for name, value in {"duty_cycle_node": 42, "tensorcore_utilization_node": 17}.items():
        for device in range(4):
            labels = f'accelerator_id="99-{device}",make="cloud-tpu",model="tpu-v6e-slice",node="gke-tpu-0"'
            lines += [f"{name}{{{labels}}} {value} {at}" for at in range(now - 1200, now + 1, 30)]
    (tmp_path / "past.txt").write_text("\n".join([*lines, "# EOF\n"]))
    subprocess.run("promtool tsdb create-blocks-from openmetrics past.txt data".split(), cwd=tmp_path, check=True)
    tmux("--source", f"promql={prometheus()}").shows("gke-tpu-0", "busy 42%  MXU 17%  over 2", "idle 58%")


@pytest.mark.needs("prometheus", "promtool")
def test_families_are_read_together_each_at_its_own_pace(tmp_path, prometheus):
    now = int(time.time())
    plugin = 'duty_cycle_node{{accelerator_id="{}-0",make="cloud-tpu",node="{}"}} {}'.format
    own = 'tputop_duty_cycle_ratio{{device="0",host="{}"}} 0.5'.format
    # Each series' spacing, and the age of its last sample. The exporter on "stopped" is gone, and its plugin is not.
    series = {own("both"): (30, 0), own("vm"): (30, 0), own("stopped"): (30, 120)}
    series |= {plugin(i, node, 20): (240, 130) for i, node in enumerate(["both", "gke", "stopped"])}
    lines = [
        f"{line} {now - age_s - back * spacing_s}"
        for line, (spacing_s, age_s) in series.items()
        for back in range(4, -1, -1)
    ]
    (tmp_path / "past.txt").write_text("\n".join([*lines, "# EOF\n"]))
    subprocess.run("promtool tsdb create-blocks-from openmetrics past.txt data".split(), cwd=tmp_path, check=True)
    hosts = snapshot(tmp_path, "--source", f"promql={prometheus()}")["hosts"]
    duties = sorted((host["name"], device["duty_pct"]) for host in hosts for device in host["devices"])
    assert duties == [("both", 50), ("gke", 20), ("stopped", 20), ("vm", 50)]


@pytest.mark.needs("promtool")
def test_the_alert_rules_fire_for_real_hosts_only(tmp_path):
    series = {
        'tputop_finding{id="unused",confirmed="true",host="a",instance="real"}': "1x40",
        'tputop_finding{id="unused",confirmed="false",host="b",instance="unsure"}': "1x40",
        'tputop_finding{id="unused",confirmed="true",host="c",instance="demo"}': "1x40",
        'tputop_host_info{simulated="true",instance="demo"}': "1x40",
    }
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname, host) (ALERTS{alertstate="firing"})',
                "eval_time": "35m",
                "exp_samples": [{"labels": '{alertname="TpuUnused",host="a"}', "value": 1}],
            }
        ],
    }
    rules = str(ROOT / "packaging" / "alerts.yml")
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [rules], "tests": [test]}))
    assert subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"]).returncode == 0
