"""Each line of advice that can run on a CPU is run, as tputop words it, and has its effect."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from advice import ANY_CODE, FRAMEWORK_CODE, OTHER_TEXTS, REMEDIES, TRIED, advised, left_over, matches
from machine import Machine, Pod
from not_run import NOT_RUN
from program import TPUTOP, environment, wait_for
from services import WebServer
from sysroot import GENERATIONS, Sysroot

BIN = Path(os.environ["JAX_ENV"], "bin")
TRIALS = Path(__file__).with_name("trials.py")
EXCUSED = [re.escape(code) + r"(?:(?<==)|(?![\w-]))" for lines in NOT_RUN.values() for code in lines]
# Arguments in brackets, nested up to three deep.
CALL = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"


class Shell:
    """A user's shell, with JAX on four CPU devices and a tputop that sees only what the test gives it."""

    def __init__(self, home):
        self.home = home
        (home / "bin").mkdir()
        self.env = environment(
            home,
            PATH=f"{home}/bin:{BIN}:{os.environ['PATH']}",
            TMPDIR=str(home),
            JAX_PLATFORMS="cpu",
            XLA_FLAGS="--xla_force_host_platform_device_count=4",
        )
        self.give_tputop()

    def give_tputop(self, *arguments):
        script = self.home / "bin/tputop"
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(TPUTOP)} "$@" {shlex.join(map(str, arguments))}\n')
        script.chmod(0o755)

    def run(self, line, status=0):
        done = subprocess.run(["bash", "-c", line], env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def trial(self, name, *code, variables="", status=0):
        return self.run(f"{variables} {shlex.join(['python', str(TRIALS), name, *code])}", status)


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def each(name, pattern):
    """Runs a test for each spelling of some code."""
    return pytest.mark.parametrize(name, advised(pattern))


def test_all_code_in_the_advice_is_run_or_has_a_reason_not_to_be():
    assert left_over(REMEDIES, ANY_CODE, TRIED + EXCUSED) == []
    assert left_over(OTHER_TEXTS, FRAMEWORK_CODE, TRIED + EXCUSED) == []


def test_no_test_and_no_reason_is_for_advice_that_has_gone():
    assert [pattern for pattern in TRIED + EXCUSED if not matches(pattern)] == []


@pytest.mark.parametrize(
    "row",
    ["Try this: free -g", "Call jax.clear_caches() first.", "Set JAX_NEW=1 first.", "Pass --new, or: sudo tputop"],
)
def test_new_code_would_be_noticed(row):
    assert left_over([row], ANY_CODE, TRIED + EXCUSED) == [row]


@each("build_mesh", r"mesh = jax\..*")
@each("shard_batch", r"jax\.device_put" + CALL)
@each("constrain", r"jax\.lax\.with_sharding_constraint" + CALL)
def test_a_sharded_batch_uses_every_device_and_trains_the_same(shell, build_mesh, shard_batch, constrain):
    shell.trial("sharding", build_mesh, shard_batch, constrain)


@each("code", r"jax\.devices\(\)")
def test_the_devices_show_that_a_job_is_on_the_cpu(shell, code):
    assert "Cpu" in shell.run(f"python -c 'import jax; print({code})'").stdout


@each("code", r"sharding\.with_memory_kind" + CALL)
def test_an_offloaded_array_comes_back(shell, code):
    shell.trial("memory_kind", code)


@each("code", r"jax\.jit(?:" + CALL + ")?")
def test_a_step_compiles_and_reuses_the_memory_of_its_state(shell, code):
    shell.trial("donation", code if "(" in code else f"{code}(step, donate_argnums=0)")


@each("code", r"jax\.checkpoint" + CALL)
def test_recomputing_keeps_fewer_activations(shell, code):
    shell.trial("recomputation", code)


@each("code", r"jax\.config\.update\('jax_transfer_guard[^)]*\)")
def test_the_guard_on_copies_to_the_host_is_set(shell, code):
    shell.trial("transfer_guard", code)


@each("variables", r"JAX_LOG_COMPILES=\w+(?: \w+=\w+)*")
def test_a_recompilation_is_logged_with_its_reason(shell, variables):
    log = shell.trial("two_shapes", variables=variables).stderr
    assert len(re.findall(r"Finished XLA compilation of jit\(step\)", log)) == 2
    assert re.search(r"TRACING CACHE MISS.*i32\[12,4\].*i32\[8,4\]", log, re.S)


@each("variables", r"JAX_COMPILATION_CACHE_DIR=\S+")
def test_the_next_run_finds_what_was_compiled(shell, variables):
    first, second = (int(shell.trial("compilation_cache", variables=variables).stdout) for _ in range(2))
    assert first == 0 < second


@each("variables", r"JAX_DEBUG_NANS=\w+")
def test_the_operation_that_makes_a_nan_is_named(shell, variables):
    assert re.search(r"FloatingPointError: .*nan.* in sqrt", shell.trial("nan", variables=variables, status=1).stderr)


def two_workers(code):
    """Sixteen would take a small machine a minute to start."""
    return re.sub(r"=\d+", "=2", code)


@each("option", r"worker_count=\d+")
def test_a_data_loader_reads_in_other_processes(shell, option):
    shell.trial("loader_workers", two_workers(option))


@each("code", r"dataset\.mp_prefetch" + CALL)
def test_a_dataset_reads_in_other_processes(shell, code):
    shell.trial("dataset_workers", two_workers(code))


@each("options", r"ocp\.CheckpointManagerOptions" + CALL)
@each("wait", r"wait_until_\w+\(\)")
def test_a_save_goes_on_in_the_background(shell, options, wait):
    shell.trial("background_save", options, wait)


GRAIN_SWITCH = advised(r"ENABLE_PYGRAIN_\w+=\w+")
ORBAX_SWITCH = advised(r"ENABLE_ORBAX_\w+=\w+")
METRICS_FOLDER = advised(r"PROMETHEUS_MULTIPROC_DIR=\$\([^)]*\)")
# These name the folder and the package in words.
advised(r"PROMETHEUS_MULTIPROC_DIR=\(an empty folder\)|prometheus_client|0\.2\.17 or later")


@pytest.mark.parametrize(
    "library, variables, figure",
    [("grain", GRAIN_SWITCH + METRICS_FOLDER, "input_wait_pct"), ("orbax", ORBAX_SWITCH, "checkpoint_blocked_s")],
)
def test_tputop_reads_what_grain_and_orbax_then_report(shell, library, variables, figure):
    with Machine(shell.home) as host:
        shell.give_tputop("--sysroot", host.root.path, "--source", "runtime=off", "--source", "agent=off")
        shell.trial("telemetry", library, figure, variables=" ".join(variables))


@each("start_server", r"jax\.profiler\.start_server" + CALL)
@each("join", r"jax\.distributed\.initialize\(\)")
def test_the_profiler_answers_after_the_line_is_added(shell, join, start_server):
    shell.give_tputop("--sysroot", Sysroot(shell.home / "root", GENERATIONS["v6e"], 4).path)
    shell.trial("profiler_server", join, start_server)


@each("code", r"os\.environ\.pop" + CALL)
def test_the_variable_that_silences_libtpu_is_unset(shell, code):
    printed = shell.trial("variables", code, variables="TPU_PROCESS_ADDRESSES=local").stdout
    assert "TPU_PROCESS_ADDRESSES" not in json.loads(printed)


@each("line", r"pip install -U 'jax\[\w+\]'")
def test_the_extra_that_is_named_brings_libtpu(shell, line):
    """libtpu is not installed, as JAX would then look for a TPU."""
    extra = re.search(r"\[(\w+)\]", line)[1]
    needs = shell.run("""python -c 'from importlib.metadata import requires; print(*requires("jax"), sep="\\n")'""")
    assert re.search(f'^libtpu.*extra == "{extra}"', needs.stdout, re.M)


def start_on_free_chips(shell, line, held):
    """Runs a line that waits for chips and then starts train.py, and gives the job's environment."""
    root = Sysroot(shell.home / "root", GENERATIONS["v6e"], 4)
    root.add_process(77, ["python3"], root.nodes[:held])
    shell.give_tputop("--sysroot", root.path)
    return json.loads(shell.run(line.replace("train.py", f"{TRIALS} variables")).stdout.splitlines()[-1])


@each("line", r"chips=\$\(tputop wait --chips 1\).* train\.py")
def test_a_second_job_gets_a_free_chip_and_the_bounds_of_one_chip(shell, line):
    given = start_on_free_chips(shell, line, held=2)
    assert given["TPU_VISIBLE_CHIPS"] == "2"
    assert given["TPU_CHIPS_PER_PROCESS_BOUNDS"] == given["TPU_PROCESS_BOUNDS"] == "1,1,1"


@each("line", r"tputop wait &&.* train\.py")
def test_a_queued_job_starts_on_the_whole_host(shell, line):
    assert "TPU_VISIBLE_CHIPS" not in start_on_free_chips(shell, line, held=0)


@pytest.fixture
def job(shell):
    with subprocess.Popen([BIN / "python", TRIALS, "endless"], env=shell.env, cwd=shell.home) as process:
        try:
            wait_for((shell.home / "steps").exists, timeout=90)
            yield process
        finally:
            process.kill()


@each("resume", r"kill -\w+ PID")
@each("end", r"kill PID")
@each("look", r"tputop stacks")
def test_a_job_is_resumed_looked_at_and_ended(shell, job, resume, look, end):
    job.send_signal(signal.SIGSTOP)
    os.waitpid(job.pid, os.WUNTRACED)
    steps = (shell.home / "steps").read_text()
    shell.run(resume.replace("PID", str(job.pid)))
    wait_for(lambda: (shell.home / "steps").read_text() != steps)
    shell.give_tputop("--pid", job.pid, "--duration", "1s")
    assert "trials.py" in shell.run(look).stdout
    shell.run(end.replace("PID", str(job.pid)))
    assert job.wait(timeout=30) == -signal.SIGTERM


@each("line", r"tputop profile$")
def test_a_capture_says_what_the_job_lacks(shell, job, line):
    shell.give_tputop("--pid", job.pid, "--yes")
    assert shell.run(line, status=1).stderr.strip().endswith(tuple(matches(r"jax\.profiler\.start_server" + CALL)))


@each("line", r"tputop doctor")
def test_the_doctor_reports_on_a_worker(shell, line):
    with Machine(shell.home) as host:
        shell.give_tputop(*host.arguments())
        assert host.address("runtime") in shell.run(line).stdout


@each("option", r"--source runtime=\w+:PORT")
def test_a_runtime_on_another_port_is_read(shell, option):
    with Machine(shell.home, duty=73.0) as host:
        shell.give_tputop("--sysroot", host.root.path, "--source", "agent=off", "--source", "scrape=off")
        printed = shell.run(f"tputop --once --format json {option.replace('PORT', str(host.ports['runtime']))}").stdout
    assert json.loads(printed)["hosts"][0]["devices"][0]["duty_pct"] == 73


@each("line", r"tputop --webhook URL")
def test_a_webhook_hears_of_a_finding(shell, line):
    with Machine(shell.home, runtime="absent") as host, WebServer(lambda _: (204, "")) as server:
        shell.give_tputop(*host.arguments(), "--format", "json", "-i", "100ms")
        command = shlex.split(line.replace("URL", server.url))
        with subprocess.Popen(command, env=shell.env, stdout=subprocess.DEVNULL) as watching:
            try:
                wait_for(lambda: server.requests)
            finally:
                watching.terminate()


@each("line", r"tputop --pod")
def test_the_other_workers_are_shown(shell, line):
    with Pod(2) as pod:
        shell.give_tputop(*pod.sources(), "--once", "--format", "json")
        printed = shell.run(f"TPU_WORKER_HOSTNAMES={','.join(pod.hosts)} {line}").stdout
    assert len(json.loads(printed)["hosts"]) == 2
