"""tputop connects only to a port that is known for its purpose."""

import os
import socket

import pytest
from program import column, run, snapshot
from shared_host import SharedHost

WELL_KNOWN = {8353, 2112, 9431, *range(8431, 8439)}


def bare_host(machine, **settings):
    """A host whose runtime answers, and whose job the test adds itself."""
    host = machine(chips=2, held=[], **settings)
    host.root.remove_process(host.pid)
    return host, ["--sysroot", host.root.path]


@pytest.mark.parametrize("command", [["--once"], ["doctor"], ["metrics"], ["-f", "line", "-n", "3"]], ids=str)
def test_a_jobs_other_ports_get_no_connection(tmp_path, machine, ports, keep, command):
    rendezvous = keep(socket.create_server(("127.0.0.1", 0)))
    rendezvous.setblocking(False)
    host, arguments = bare_host(machine)
    host.root.add_process(5000, ["python3"], host.root.nodes, ports=[rendezvous.getsockname()[1], 5678, 8430, 8439])
    run(tmp_path, *command, *arguments, env=ports.env())
    with pytest.raises(BlockingIOError):
        rendezvous.accept()
    assert 8431 in ports.called() <= WELL_KNOWN


def test_a_default_port_that_the_job_listens_on_is_read(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    host.root.add_process(5000, ["python3"], host.root.nodes, ports=[8435])
    seen = snapshot(tmp_path, *arguments, env=ports.env({8435: host.ports["runtime"]}))
    assert column(seen, "duty_pct") == [90, 90]


@pytest.mark.parametrize(
    "variable, spelling",
    [("TPU_RUNTIME_METRICS_PORTS", "{},1"), ("LIBTPU_INIT_ARGS", "--x=1 --runtime_metric_service_port={}")],
)
def test_a_port_that_the_environment_names_is_read(tmp_path, machine, ports, variable, spelling):
    host, arguments = bare_host(machine)
    port = host.ports["runtime"]
    host.root.add_process(5000, ["python3"], host.root.nodes, env={variable: spelling.format(port)}, ports=[port])
    assert column(snapshot(tmp_path, *arguments, env=ports.env()), "duty_pct") == [90, 90]


def test_a_port_that_the_arguments_name_is_read(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    port = host.ports["runtime"]
    host.root.add_process(5000, ["python3", f"--runtime_metric_service_port={port}"], host.root.nodes, ports=[port])
    assert column(snapshot(tmp_path, *arguments, env=ports.env()), "duty_pct") == [90, 90]


def test_a_port_that_libtpus_log_names_is_read(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    port, log = host.ports["runtime"], tmp_path / "tpu_driver.vm.me.log.INFO.20260331-185658.5000"
    log.write_text(f"I0331 18:56:58.690310 5000 x.cc:1] Successfully started Runtime Metric Service on port: {port}\n")
    host.root.add_process(5000, ["python3"], host.root.nodes, ports=[port])
    (host.root.path / "proc/5000/fd/9").symlink_to(log)
    assert column(snapshot(tmp_path, *arguments, env=ports.env()), "duty_pct") == [90, 90]


def test_a_port_that_one_job_names_and_another_has_gets_no_connection(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    host.root.add_process(5000, ["python3"], host.root.nodes[:1], env={"TPU_RUNTIME_METRICS_PORTS": "5678"})
    host.root.add_process(5001, ["python3"], host.root.nodes[1:], ports=[5678])
    snapshot(tmp_path, *arguments, env=ports.env())
    assert 8431 in ports.called() <= WELL_KNOWN


@pytest.mark.parametrize("environ, read", [("", True), ("\0" * 900, True), ("e=tail\0\0\0", True), ("A=1\0", False)])
def test_a_title_that_blanks_the_environment_does_not_hide_the_port(tmp_path, machine, ports, environ, read):
    host, arguments = bare_host(machine)
    port = host.ports["runtime"]
    host.root.add_process(4998, ["vllm", "serve"], env={"TPU_RUNTIME_METRICS_PORTS": port})
    host.root.add_process(4999, ["VLLM::EngineCore"], parent=4998)
    host.root.add_process(5000, ["VLLM::Worker"], host.root.nodes, parent=4999, ports=[port])
    host.root.write("/proc/5000/environ", environ)
    assert column(snapshot(tmp_path, *arguments, env=ports.env()), "duty_pct") == [90 if read else None] * 2
    assert (port in ports.called()) == read


def test_another_users_environment_names_no_port(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    host.root.add_process(4999, ["sudo"], env={"TPU_RUNTIME_METRICS_PORTS": 5678}, uid=54321)
    host.root.add_process(5000, ["VLLM::EngineCore"], host.root.nodes, parent=4999, ports=[5678])
    snapshot(tmp_path, *arguments, env=ports.env())
    assert ports.called() <= WELL_KNOWN


def test_a_listener_after_connections_is_found_as_under_gvisor(tmp_path, machine, ports):
    host, arguments = bare_host(machine)
    host.root.listen(22, 0)
    host.root.listeners += [(None, "0: 0100007F:20F3 0100007F:1F90 01 0:0 0:0 0 0 0 6999 1\n")] * 3000
    host.root.add_process(5000, ["python3"], host.root.nodes, ports=[8435])
    seen = snapshot(tmp_path, *arguments, env=ports.env({8435: host.ports["runtime"]}))
    assert column(seen, "duty_pct") == [90, 90]


def data_parallel_ranks(host, listening):
    host.add(500, command=["vllm", "serve"])
    for rank, port in enumerate(listening):
        host.add(501 + rank, [rank], port, [f"VLLM::EngineCore_DP{rank}"], parent=500)
    host.serve(8432, [70])


@pytest.mark.parametrize(
    "listening, duty", [([8432, 8432], [None, None]), ([None, 8432], [None, 70])], ids=["shared", "taken by one"]
)
@pytest.mark.parametrize("command", ["--once", "doctor"])
def test_ranks_without_a_port_of_their_own_get_a_cure(tmp_path, keep, listening, duty, command):
    host = keep(SharedHost(tmp_path, 2))
    data_parallel_ranks(host, listening)
    assert column(snapshot(tmp_path, *host.arguments(), env=host.env()), "duty_pct") == duty
    text = " ".join(run(tmp_path, command, *host.arguments(), env=host.env()).stdout.split())
    assert "--data-parallel-rank" in text and "TPU_RUNTIME_METRICS_PORTS=8432" in text


def test_a_job_whose_one_port_answers_for_all_needs_no_cure(tmp_path, keep):
    host = keep(SharedHost(tmp_path, 2))
    data_parallel_ranks(host, [8432, None])
    host.serve(8432, [70, 80])
    assert "TPU_RUNTIME_METRICS_PORTS" not in run(tmp_path, "doctor", *host.arguments(), env=host.env()).stdout


@pytest.mark.parametrize("reply, duty", [([70], [None, None]), ([70, 80], [70, 80])], ids=["one rank", "the job"])
def test_a_shared_port_whose_owners_are_not_seen_is_no_known_ranks(tmp_path, keep, reply, duty):
    host = keep(SharedHost(tmp_path, 2))
    data_parallel_ranks(host, [None, None])
    for _ in range(2):
        host.root.listen(8432, os.getuid())
    host.serve(8432, reply)
    assert column(snapshot(tmp_path, *host.arguments(), env=host.env()), "duty_pct") == duty


def test_a_profiler_port_that_ranks_share_is_named_and_not_called(tmp_path, keep):
    host = keep(SharedHost(tmp_path, 2))
    data_parallel_ranks(host, [9999, 9999])
    error = run(tmp_path, "profile", "--yes", "--sysroot", host.root.path, env=host.env(), status=1).stderr
    assert "share the profiler's port 9999" in error and not host.ports.called()


def test_the_finding_of_ranks_on_one_port_has_the_cure(tmp_path, keep):
    host = keep(SharedHost(tmp_path, 2))
    data_parallel_ranks(host, [8432, 8432])
    [finding] = snapshot(tmp_path, *host.arguments(), env=host.env())["findings"]
    assert "--data-parallel-rank" in finding["advice_steps"][0]
