"""`tputop stacks`, against a stand-in for py-spy. tests/jax has the real one."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from program import TPUTOP, run, wait_for
from sysroot import GENERATIONS, Sysroot

LIB = "/opt/env/lib/python3.12/site-packages"
SPY = f"""#!{sys.executable}
import json, os, sys, time
words, plan = sys.argv[1:], json.load(open(os.path.dirname(__file__) + "/plan"))
try:
    json.dump(words, open(os.path.dirname(__file__) + "/words", "w"))
    time.sleep(plan["sleep"])
except KeyboardInterrupt:
    pass
print("py-spy> Sampling process 47 times a second for 10 seconds.")
open(words[words.index("--output") + 1], "w").write(plan["raw"])
sys.exit(plan["error"] or 0)
"""


class Host:
    def __init__(self, home):
        self.home, self.bin = home, home / "bin"
        self.root = Sysroot(home / "root", GENERATIONS["v6e"], 4)
        self.root.add_process(4242, ["python3", "train.py"], self.root.nodes[:2])
        self.root.write("/proc/4242/maps", f"7f00-7f01 r-xp 0 08:01 9 {LIB}/jaxlib/_jax.so\n")
        self.bin.mkdir()
        (self.bin / "py-spy").write_text(SPY)
        (self.bin / "py-spy").chmod(0o755)
        self.arguments = ["stacks", "--sysroot", self.root.path]
        self.shows({"main (/job/train.py:9)": 10})

    def shows(self, stacks, other_threads="", error=None, sleep=0):
        raw = "".join(f"thread (7): MainThread;{stack} {count}\n" for stack, count in stacks.items()) + other_threads
        (self.bin / "plan").write_text(json.dumps({"raw": raw, "error": error, "sleep": sleep}))

    def run(self, *arguments, env=None, **options):
        return run(self.home, *self.arguments, *arguments, env={"PATH": str(self.bin)} | (env or {}), **options)

    def seen(self, *arguments):
        return json.loads(self.run("--format", "json", *arguments).stdout)

    def words(self):
        return json.loads((self.bin / "words").read_text())

    def source(self, text, changed=False):
        self.root.write("/proc/4242/root/job/train.py", text)
        os.utime(self.root.path / "proc/4242/root/job/train.py", None if changed else (0, 0))


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def under_main(*frames, line=9):
    spelled = (f"{function} ({file if file[0] == '/' else LIB + '/' + file}:5)" for function, file in frames)
    return ";".join([f"main (/job/train.py:{line})", *spelled])


LOADER = under_main(("__next__", "grain/_src/python/data_loader.py"), ("get", "/usr/lib/python3.12/queue.py"))
FETCH = ("_value", "jax/_src/array.py")


def test_it_names_the_loader_the_line_and_the_cure_and_never_pauses_the_job(host):
    busy_elsewhere = f"thread (8): saver;{under_main(('save', 'orbax/checkpoint/checkpointer.py'))} 900\n"
    host.shows({LOADER: 70, under_main(FETCH, line=2): 30}, busy_elsewhere)
    host.source("\nprint(loss)\n" + "\n" * 6 + "    batch = next(batches)\n")
    text = host.run("--duration", "1500ms").stdout
    assert "70%  in the loader" in text and "30%  copying to the host" in text and "saving" not in text
    assert "train.py:9 in main: in the loader\n          batch = next(batches)\n" in text
    assert "spends 70% of its time in the loader, most of all at train.py:9" in text and "worker_count=16" in text
    words = host.words()
    assert {"--nonblocking", "--idle"} <= set(words) and "--native" not in words
    assert [words[words.index(option) + 1] for option in ("--pid", "--duration")] == ["4242", "2"]


STACKS = [
    ("save", [("save", "orbax/checkpoint/checkpoint_manager.py"), ("device_get", "jax/_src/api.py"), FETCH]),
    ("compile", [("cache_miss", "jax/_src/pjit.py"), ("backend_compile_and_load", "jax/_src/compiler.py")]),
    ("compile", [("trace_to_jaxpr_dynamic", "jax/_src/interpreters/partial_eval.py"), ("loss", "/job/model.py")]),
    ("loader", [("__iter__", "tqdm/std.py"), ("__next__", "torch/utils/data/dataloader.py"), ("read", "/job/a.py")]),
    ("dispatch", [("next", "torch_xla/distributed/parallel_loader.py"), ("sync", "torch_xla/torch_xla.py")]),
    ("to_host", [("info", "/usr/lib/python3.12/logging/__init__.py"), ("__format__", "jax/_src/array.py"), FETCH]),
    ("device_wait", [("block_until_ready", "jax/_src/api.py")]),
    ("to_device", [("device_put", "jax/_src/api.py")]),
    ("logging", [("log", "wandb/sdk/wandb_run.py")]),
    ("other", [("_run_job", "wandb/agents/pyagent.py"), ("train", "/job/sweep.py")]),
    ("other", [("augment", "/job/datasets/images.py")]),
]


def test_each_stack_counts_as_one_thing_and_has_advice_of_its_own(host):
    for activity, frames in STACKS:
        host.shows({under_main(*frames): 10})
        seen = host.seen()
        assert seen["activities"][0] == {"name": activity, "time_pct": 100}, frames
        assert seen["verdict"]["advice"] and "tputop stacks" not in seen["verdict"]["advice"]
        assert bool(seen["verdict"]["advice_steps"]) == (activity not in ("device_wait", "other"))


def test_a_native_call_is_told_by_its_line_unless_the_file_has_changed(host):
    host.shows({under_main(line=1): 6, under_main(line=2): 4})
    host.source("total += loss.item()\nwork()  # not loss.item()\n")
    assert [line["activity"] for line in host.seen()["lines"]] == ["to_host", "other"]
    host.source("total += loss.item()\n", changed=True)
    assert [(line["activity"], line["code"]) for line in host.seen()["lines"]] == [("other", None)] * 2


def test_a_pipe_in_place_of_a_source_file_is_not_opened_and_names_stay_text(host):
    host.source("")
    (host.root.path / "proc/4242/root/job/train.py").unlink()
    os.mkfifo(host.root.path / "proc/4242/root/job/train.py")
    host.shows({under_main(): 1, "f\x1b[2J (/job/a (1).py:3)": 2})
    assert "a (1).py:3 in f?[2J" in host.run().stdout


def test_of_several_jobs_it_takes_the_users_own_or_the_one_named(host):
    host.root.add_process(5000, ["python3", "other.py"], host.root.nodes[2:3], uid=os.getuid() + 1)
    assert host.seen()["pid"] == 4242 and host.seen("--pid", "5000")["pid"] == 5000
    host.root.add_process(6000, ["vllm", "serve", "m"])
    host.root.add_process(6001, ["VLLM::EngineCore"], host.root.nodes[3:], parent=6000)
    assert "--pid 4242 (python3 train.py) or --pid 5000" in host.run(status=1).stderr
    assert host.seen("--pid", "6000")["pid"] == 6001
    assert "there is no process 77" in host.run("--pid", "77", status=1).stderr


def test_what_stands_in_the_way_is_named_with_its_cure(host):
    host.shows({}, error="Permission Denied: Try running again with elevated permissions")
    assert ('sudo env "PATH=$PATH" tputop stacks' if os.geteuid() else "SYS_PTRACE") in host.run(status=1).stderr
    host.shows({}, error="Error: Failed to find python version from target process\n\nStack backtrace:")
    assert "pip install -U py-spy" in host.run(status=1).stderr
    host.shows({})
    assert "never saw the main thread" in host.run(status=1).stderr
    (host.bin / "py-spy").unlink()
    assert "pip install py-spy" in host.run(status=1).stderr
    assert 'sudo env "PATH=$PATH"' in host.run(status=1, env={"SUDO_USER": "ml"}).stderr
    host.root.remove_process(4242)
    assert "no job holds a TPU" in host.run(status=1).stderr


def test_ctrl_c_keeps_what_was_sampled(host, start):
    host.shows({LOADER: 5}, sleep=600)
    process = start(TPUTOP, *host.arguments, "--duration", "10m", env={"PATH": str(host.bin)}, stdout=subprocess.PIPE)
    wait_for((host.bin / "words").exists)
    process.send_signal(signal.SIGINT)
    assert b"100%  in the loader" in process.communicate(timeout=30)[0] and process.returncode == 0


def test_a_verdict_on_a_handful_of_samples_says_so(host):
    host.shows({"main (/job/train.py:9)": 1})
    text = host.run().stdout
    assert ": 1 sample of its" in text and "Only 1 sample, too few to judge by" in text


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_py_spy_and_its_children_end_with_tputop(host, start):
    pids = host.home / "pids"
    script = f"#!/bin/sh\ntrap '' HUP TERM INT IO\n/bin/sleep 20 & echo $$ $! >{pids}\nwait\n"
    (host.bin / "py-spy").write_text(script)
    process = start(TPUTOP, *host.arguments, env={"PATH": str(host.bin)})
    children = wait_for(lambda: pids.exists() and pids.read_text().split())
    assert all(map(is_running, children))
    # A helper is tied to tputop just after its start, and on a busy machine the script can get this far first.
    lifeline = Path(f"/proc/{children[0]}/fdinfo/3")
    wait_for(lambda: int(lifeline.read_text().split("flags:")[1].split()[0], 8) & os.O_ASYNC)
    process.kill()
    wait_for(lambda: not any(map(is_running, children)), timeout=5)


@pytest.mark.parametrize("state", "Tt")
def test_a_stopped_process_is_said_to_be_and_its_line_is_not_blamed(host, state):
    host.shows({LOADER: 47})
    host.root.write("/proc/4242/stat", (host.root.path / "proc/4242/stat").read_text().replace(") S ", f") {state} "))
    text, seen = host.run().stdout, host.seen()
    assert "Process 4242 is stopped" in text and "train.py:9" in text and "loader" not in text
    assert seen["stopped_pct"] == 100 and not seen["verdict"]["advice_steps"]


def test_a_process_that_stops_while_it_is_sampled_is_said_to(host, start):
    host.shows({LOADER: 47}, sleep=2)
    process = start(TPUTOP, *host.arguments, env={"PATH": str(host.bin)}, stdout=subprocess.PIPE)
    wait_for((host.bin / "words").exists)
    host.root.write("/proc/4242/stat", (host.root.path / "proc/4242/stat").read_text().replace(") S ", ") T "))
    assert b"Process 4242 was stopped for" in process.communicate(timeout=30)[0]


PYTHON = "/usr/lib/python3.12"
WAIT = ("wait", f"{PYTHON}/threading.py")
LAUNCHERS = {
    "torch_xla": [("_run_thread_per_device", "torch_xla/_internal/pjrt.py"), WAIT],
    "join": [("join", f"{PYTHON}/threading.py")],
    "asyncio": [("run_forever", f"{PYTHON}/asyncio/base_events.py"), ("select", f"{PYTHON}/selectors.py")],
    "ray": [("main_loop", "ray/_private/worker.py")],
    "wandb": [("_run_jobs_from_queue", "wandb/agents/pyagent.py"), ("join", f"{PYTHON}/threading.py")],
    "sleep": [],
}
THREADS = (
    f"thread (8): monitor;run ({LIB}/tqdm/_monitor.py:60);wait ({PYTHON}/threading.py:5) 100\n"
    "thread (9): heartbeat;beat (/job/train.py:3) 100\n"
    f"thread (10): pool_0;{LOADER} 70\nthread (10): pool_0;{under_main(FETCH, line=2)} 30\n"
    f"thread (11): prefetch;read (/job/data.py:4);__next__ ({LIB}/torch/utils/data/dataloader.py:7) 100\n"
)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_where_the_main_thread_only_waits_the_jobs_thread_is_counted(host, launcher):
    host.source("time.sleep(1)\n" if launcher == "sleep" else "launch(main)\n")
    host.shows({under_main(*LAUNCHERS[launcher], line=1): 100}, THREADS)
    seen = host.seen()
    assert (seen["thread"], seen["samples"]) == ("pool_0", 100)
    assert [(line["line"], line["time_pct"]) for line in seen["lines"]] == [(9, 70), (2, 30)]
    assert "working thread spends 70% of its time in the loader, most of all at train.py:9" in host.run().stdout


@pytest.mark.parametrize(
    "stacks",
    [
        {under_main(("get", f"{PYTHON}/queue.py"), WAIT, line=1): 100},
        {under_main(("result", f"{PYTHON}/concurrent/futures/_base.py"), WAIT, line=1): 90, under_main(line=4): 10},
    ],
    ids=["queue", "future"],
)
def test_a_main_thread_that_waits_for_its_input_is_still_counted(host, stacks):
    host.shows(stacks, THREADS)
    seen = host.seen()
    assert (seen["thread"], seen["lines"][0]["line"]) == (None, 1)


PYTHON = "/usr/lib/python3.12"
WAITS = ("wait", f"{PYTHON}/threading.py")
PLACES = [
    ("host", "", [("load_batch", "/job/data.py"), WAITS]),
    ("host", "", [("get", "requests/api.py"), ("readinto", f"{PYTHON}/socket.py")]),
    ("host", "time.sleep(1e6)", []),
    ("host", "while not ready: pass", []),
    ("host", "", [("cache_miss", "jax/_src/pjit.py"), ("backend_compile_and_load", "jax/_src/compiler.py")]),
    ("device", "", [FETCH]),
    ("device", "", [("load_batch", "/job/data.py"), ("device_put", "jax/_src/api.py")]),
    ("device", "print(loss.item())", []),
    ("barrier", "", [("sync_global_devices", "jax/experimental/multihost_utils.py"), FETCH]),
    ("unknown", "state, loss = train_step(state, pos.T)", []),
    ("unknown", "", [("fit", "keras/src/backend/jax/trainer.py")]),
    ("unknown", "", [("wait_until_finished", "orbax/checkpoint/checkpoint_manager.py"), WAITS]),
]


@pytest.mark.parametrize("kind, code, frames", PLACES)
def test_only_a_place_that_needs_no_other_worker_is_the_hosts(host, kind, code, frames):
    host.shows({under_main(*frames, line=1): 20})
    host.source(code + "\n")
    place = host.seen()["place"]
    assert (place["kind"], place["host_pct"]) == (kind, 100 if kind == "host" else 0)


def test_to_wait_for_a_thread_that_waits_for_the_tpu_is_not_the_hosts_doing(host):
    logger = f"thread (8): logger;write (/job/log.py:3);_value ({LIB}/jax/_src/array.py:5) 20\n"
    host.shows({under_main(("put", f"{PYTHON}/queue.py"), WAITS): 20}, logger)
    assert host.seen()["place"]["kind"] == "unknown"


def test_a_main_thread_that_is_stuck_keeps_its_place_beside_a_helper_that_waits(host):
    host.shows({under_main(WAITS): 20}, f"thread (8): beat;beat (/job/beat.py:3);wait ({PYTHON}/threading.py:5) 20\n")
    assert host.seen()["place"]["most"] == {"function": "main", "file": "train.py", "line": 9}
