"""`tputop profile` with no path, against a stand-in profiler server. tests/jax has the real one."""

import errno
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from profiler import PACKAGES, PID, Profiler, fields, small_trace
from program import TPUTOP, preload, run, wait_for
from services import WebServer
from wire import integer


@pytest.fixture
def job(tmp_path, ports, keep):
    return keep(Profiler(tmp_path, ports))


def capture(job, *arguments, env=None, **options):
    words = ["profile", "--sysroot", job.root.path, "--yes", *arguments]
    return run(job.home, *words, env=job.env() | (env or {}), stdin=subprocess.DEVNULL, **options)


def host_level(job):
    return fields(job.requests()[-1][4])[2]


def test_it_captures_saves_where_xprof_looks_and_analyses(job):
    job.trace = small_trace(padding=9 << 20)
    done = capture(job, "--duration", "1500ms", "--format", "json")
    assert json.loads(done.stdout)["ops"][0]["source"] == "net.py:88"
    assert "Cost:" in done.stderr and "Risk:" in done.stderr
    [request], [saved] = job.requests(), job.saved()
    assert fields(request[4]) == {2: 2, 3: 1, 5: 1, 9: 1500} and request[9] == 1
    assert saved == Path(request[5].decode(), request[6].decode(), f"{socket.gethostname()}.xplane.pb")
    assert saved.read_bytes() == job.trace and f"saved {saved.relative_to(job.home)}" in done.stderr
    capture(job)
    assert len({request[6] for request in job.requests()}) == len(job.saved()) == 2
    assert job.ports.called() == {9999} and len(job.calls) == 2


def test_what_it_saves_belongs_to_the_owner_of_the_folder(job):
    if os.geteuid() == 0:
        os.chown(job.home, 1000, 1000)
    capture(job)
    made = [job.home / "plugins", *(job.home / "plugins").rglob("*")]
    assert len(made) == 4 and {path.stat().st_uid for path in made} == {job.home.stat().st_uid}


def test_a_failed_capture_removes_only_the_folders_that_it_made(job):
    (job.home / "plugins").mkdir()
    job.trace = b""
    capture(job, status=1)
    assert not list((job.home / "plugins").iterdir())


def test_without_a_terminal_it_needs_yes(job):
    done = run(job.home, "profile", "--sysroot", job.root.path, env=job.env(), input="y\n", status=2)
    assert "--yes" in done.stderr and "Risk:" in done.stderr
    assert not job.ports.called() and not (job.home / "plugins").exists()


@pytest.mark.parametrize("answer", ["y", "", "no"])
def test_nothing_connects_before_the_yes(job, pty, answer):
    terminal = pty("profile", "--sysroot", job.root.path, "--format", "text", **job.env())
    terminal.shows("Cost:", "Risk:", f"Capture 2 s from process {PID} (python3 train.py) at localhost:9999? [y/N]")
    assert not job.ports.called()
    terminal.press(answer + "\n")
    assert terminal.status() == (answer != "y")
    assert job.ports.called() == ({9999} if answer == "y" else set())


def test_a_port_that_changed_hands_during_the_question_is_not_called(job, pty):
    terminal = pty("profile", "--sysroot", job.root.path, **job.env())
    terminal.shows("[y/N]")
    job.root.remove_process(PID)
    job.root.add_process(77, ["debugger"], ports=[9999])
    terminal.press("y\n")
    assert terminal.status() == 1 and not job.ports.called()


def test_only_a_port_known_to_be_the_jobs_profiler_is_called(job):
    known = [(9012, {}), (7001, {"env": {"JAX_PROFILER_SERVER_PORT": 7001}})]
    for port, settings in [*known, (7002, {"command": ["python3", "main.py", "--jax_profiler_port=7002"]})]:
        job.start_job(port, **settings)
        capture(job)
    assert job.ports.called() == {9012, 7001, 7002}
    job.ports.log.write_text("")
    peers = [{"env": {"MASTER_PORT": 9999}}, {"command": ["python3", "t.py", "--coordinator=10.0.0.2:9999"]}]
    for port, settings in [(7003, {}), *((9999, settings) for settings in peers)]:
        job.start_job(port, **settings)
        assert capture(job, status=1).stderr.endswith("jax.profiler.start_server(9999)\n")
    job.start_job(7003)
    job.root.add_process(77, ["jupyter"], ports=[9999])
    assert "no profiler server" in capture(job, status=1).stderr
    assert "turned off" in capture(job, "--source", "profiler=off", status=1).stderr
    assert not job.ports.called()
    capture(job, "--source", "profiler=localhost:7003")
    assert job.ports.called() == {7003} and host_level(job) == 2


def test_each_framework_is_given_its_line(job):
    job.start_job(7003, maps=f"7f02-7f03 r-xp 0 08:01 9 {PACKAGES}/_XLAC.cpython-312-x86_64-linux-gnu.so\n")
    assert capture(job, status=1).stderr.endswith("server = xp.start_server(9012)\n")
    job.start_job(7003, command=["vllm", "serve", "m"])
    assert capture(job, status=1).stderr.endswith("USE_JAX_PROFILER_SERVER=True\n")


def test_the_host_is_traced_only_with_a_jaxlib_known_to_be_safe(job):
    unsafe = [["0.7.2"], ["0.8.3"], ["0.9.0.dev20260101"], [], ["0.6.2", "0.10.2"]]
    for versions, level in [*((v, 0) for v in unsafe), (["0.9.0"], 2), (["0.10.2"], 2), (["1.0.0"], 2)]:
        job.start_job(9999, jaxlibs=versions)
        assert ("host is not traced" in capture(job).stderr) == (level == 0) and host_level(job) == level, versions
    for library in ("jaxlib/libjax_common.so (deleted)", "_XLAC.cpython-312-x86_64-linux-gnu.so"):
        job.start_job(9999, maps=f"7f02-7f03 r-xp 0 08:01 9 {PACKAGES}/{library}\n")
        capture(job)
        assert host_level(job) == 0
    job.start_job(9999)
    capture(job, "--source", f"profiler={job.address}")  # as through a tunnel: the job does not listen there
    assert host_level(job) == 0


def test_an_old_jaxlib_writes_the_file_itself(job):
    def write(request, trace):
        Path(*(request[n].decode() for n in (5, 6)), request[7].decode() + ".xplane.pb").write_bytes(trace)
        return b""

    job.reply = lambda request: write(request, job.trace)
    assert "net.py:88" in capture(job).stdout
    assert [path.read_bytes() for path in job.saved()] == [job.trace]
    job.reply = lambda request: write(request, b"")
    assert "overflows" in capture(job, status=1).stderr


def test_each_failure_has_its_message_and_leaves_nothing(job, keep):
    for reply, words in [
        (("INTERNAL", "Another profiling session active."), "being profiled already"),
        (("INTERNAL", "/x/y; Permission denied"), "folder that its user can write to"),
        (("INTERNAL", "out of \x1b[2J luck"), "failed: out of ?[2J luck (gRPC status 13)"),
        (("UNIMPLEMENTED", ""), "a gRPC server, but no profiler"),
        (integer(7, 1), "recorded nothing"),
        (b"", "writes it on its own host"),
        (b"\x42\xff\x7f", "malformed"),
    ]:
        job.reply = lambda request: reply
        message = capture(job, status=1).stderr.splitlines()[-1]
        assert words in message and not (job.home / "plugins").exists()
    web = keep(WebServer(lambda request: "hello"))
    assert "not its profiler" in capture(job, "--source", f"profiler={web.address}", status=1).stderr
    job.server.stop(0).wait()
    assert "nothing listens at localhost:9999" in capture(job, status=1).stderr
    assert "a minute at most" in capture(job, "--duration", "2m", status=2).stderr
    assert "leave out the path" in capture(job, "a.xplane.pb", "--duration", "1s", status=2).stderr
    assert "not HOST:PORT" in capture(job, "--source", "profiler=a b:c", status=2).stderr


def test_a_folder_that_cannot_be_written_is_found_out_first(job):
    (job.home / "plugins").touch()
    assert "could not be saved in ./plugins/profile" in capture(job, status=1).stderr
    assert not job.ports.called()


def test_a_disk_that_fills_loses_no_trace(job):
    job.trace = small_trace(padding=1 << 20)
    fault = {"FAULT_CALL": "write", "FAULT_FILE": ".part", "FAULT_NTH": "3", "FAULT": str(errno.ENOSPC)}
    done = capture(job, env=preload("ports", "faults") | fault | {"TMPDIR": str(job.home)})
    [moved] = job.home.glob("tputop-*.xplane.pb")
    assert moved.read_bytes() == job.trace and f"move it from {moved}" in done.stderr and "net.py:88" in done.stdout


@pytest.mark.parametrize("waits", [True, "forever"])
def test_ctrl_c_ends_the_session_and_keeps_its_trace_and_a_second_gives_up(job, start, waits):
    job.waits = waits
    words = ["profile", "--sysroot", job.root.path, "--yes", "--duration", "1m"]
    process = start(TPUTOP, *words, env=job.env(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    [request] = wait_for(job.requests)
    process.send_signal(signal.SIGINT)
    assert wait_for(lambda: job.requests("Terminate")) == [{1: request[6]}]
    if waits == "forever":
        process.send_signal(signal.SIGINT)
    out, errors = process.communicate(timeout=30)
    if waits == "forever":
        assert process.returncode == 1 and "given up" in errors and not job.saved()
    else:
        assert process.returncode == 0 and "net.py:88" in out and job.saved()[0].read_bytes() == job.trace
