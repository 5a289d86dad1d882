"""`--ssh`: a tputop on each worker, and all of them on this machine."""

import json
import os
import re
import signal
import subprocess

import pytest
from far_workers import Workers, all_in_sight, link, write_program
from histories import History
from program import TPUTOP, column, finding_ids, json_lines, report, run, snapshot, wait_for
from recordings import HEADER, line, plain_text, replayed
from talking import HEAD, SECRET, steps
from test_prometheus import get


@pytest.fixture
def workers(tmp_path, keep):
    return lambda count=2, **options: keep(Workers(tmp_path, count, **options))


@pytest.fixture
def watch(stream):
    return lambda pod, *arguments: stream(*pod.arguments(), *arguments, env=pod.env())


def at_step(step):
    return lambda seen: (seen.get("progress") or {}).get("step") == step


def own_steps(seen):
    return [(job["progress"] or {}).get("step") for host in seen["hosts"] for job in host["jobs"]]


def all_busy(seen):
    return all(host["devices"] and None not in column(seen, "duty_pct", i) for i, host in enumerate(seen["hosts"]))


def test_a_pod_is_one_attempt_through_a_cut_link_and_in_its_replay(tmp_path, workers, watch):
    pod = workers(job=False)
    jobs = [worker.talker(arguments=[SECRET]) for worker in pod.all]
    jobs[1].say(HEAD + steps(1, 40))
    watched = watch(pod, "--record", "pod.jsonl", "--on-finding", "unused=touch fired")
    whole = watched.until(lambda seen: at_step(40)(seen) and all(host["jobs"] for host in seen["hosts"]))
    assert [host["jobs"][0]["pid"] for host in whole["hosts"]] == [job.pid for job in jobs]
    assert whole["progress"]["loss"] == 2.5 and not whole["part_of_slice"]

    pod[1].cut()
    lost = watched.until(lambda seen: link(seen, 1)["error"] == "no route to it; it may be down")
    assert lost["hosts"][1]["jobs"] == [] and column(lost, "state", 1) == ["unknown"] * 4
    assert "restart" not in json.dumps(lost["findings"])
    jobs[1].say(steps(41, 60))
    pod[1].on_login("")
    watched.until(lambda seen: at_step(60)(seen) and all_in_sight(seen))
    assert watched.stop() == 0
    wait_for(lambda: not pod[0].pids() and not pod[1].pids())

    assert not {"job-ended", "unused"} & {name for seen in watched.seen for name in finding_ids(seen)}
    assert not (tmp_path / "fired").exists()
    assert SECRET not in plain_text(tmp_path / "pod.jsonl")
    replayed = json_lines(run(tmp_path, "replay", "pod.jsonl", "-f", "json").stdout)
    assert replayed[: len(watched.seen)] == watched.seen
    assert len(report(tmp_path, "pod.jsonl")["jobs"]) == 1


def test_the_lines_of_the_open_worker_go_only_to_the_screen(tmp_path, workers, tmux):
    pod = workers(job=False)
    jobs = [worker.talker().say(f"{worker.name} says {SECRET}\n" + steps(1, 3)) for worker in pod.all]
    screen = tmux(*pod.arguments(), "--record", "pod.jsonl", env=pod.env())
    screen.shows("step 3", *(str(job.pid) for job in jobs))
    screen.press("o")
    assert "w1 says" not in screen.shows("output of w0", f"w0 says {SECRET}")
    screen.press("]")
    assert "w0 says" not in screen.shows("output of w1", f"w1 says {SECRET}")
    screen.press("q")
    wait_for(lambda: not pod[0].pids() and not pod[1].pids())
    assert SECRET not in (tmp_path / "pod.jsonl").read_text()


def test_the_calls_that_a_view_needs_go_to_the_open_worker(workers, tmux):
    pod = workers()
    screen = tmux(*pod.arguments(), env=pod.env())
    screen.shows("8 of 8 cores")
    screen.press("5")
    screen.shows("TensorCore", "w0")
    calls = [worker.machine.calls_to("runtime", "GetTpuRuntimeStatus") for worker in pod.all]
    assert calls[0] and not calls[1]


def test_the_end_on_every_worker_fires_one_hook(tmp_path, workers, watch):
    pod = workers(3, job=False)
    jobs = [worker.talker().say(steps(1, 5)) for worker in pod.all]
    watched = watch(pod, "--on-finding", "job-ended=echo fired >>hook")
    watched.until(lambda seen: at_step(5)(seen) and all(host["jobs"] for host in seen["hosts"]))
    for job in jobs:
        job.end()
    watched.until(lambda seen: (tmp_path / "hook").exists() and not any(host["jobs"] for host in seen["hosts"]))
    assert watched.stop() == 0
    assert (tmp_path / "hook").read_text() == "fired\n"


def test_log_formats_are_sent_and_a_workers_own_are_read(tmp_path, workers, watch):
    def write_format(path, word):
        rule = {"kind": "step", "pattern": word + r" (?<step>\d+)", "samples": [{"line": f"{word} 1", "step": 1}]}
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"name": word, "lines": [rule]}, indent=1))

    pod = workers(in_slice=False, job=False)
    write_format(tmp_path / "mine.json", "lap")
    write_format(pod[1].home / "config/tputop/formats/own.json", "round")
    pod[0].talker().say("lap 6\nlap 7\n")
    pod[1].talker().say("round 8\nround 9\n")
    seen = watch(pod, "--log-format", "mine.json").until(lambda seen: own_steps(seen) == [7, 9])
    assert [host["jobs"][0]["progress"]["format"] for host in seen["hosts"]] == ["lap", "round"]


def test_the_program_is_sent_once_to_a_private_folder(tmp_path, workers):
    pod = workers(1, duty=81)
    pod[0].on_login("echo 'Welcome!'; printf '{no line end'; echo 'you have mail' >&2")
    assert column(snapshot(tmp_path, *pod.arguments(), env=pod.env()), "duty_pct") == [81] * 4
    [copy] = pod.folder.glob("cache/tputop-remote/tputop-*/tputop")
    sent = copy.stat()
    assert copy.parents[1].stat().st_mode & 0o777 == 0o700
    snapshot(tmp_path, *pod.arguments(), env=pod.env())
    assert (copy.stat().st_ino, copy.stat().st_mtime_ns) == (sent.st_ino, sent.st_mtime_ns)


def test_another_kind_of_machine_uses_its_own_tputop_or_says_how_to_get_one(tmp_path, workers):
    pod = workers(1, duty=81)
    own = pod[0].home / "bin"
    own.mkdir()
    write_program(own / "uname", "#!/bin/sh\necho Linux riscv64\n")
    pod[0].variables["PATH"] = f"{own}:/usr/bin:/bin"
    pod[0].on_login("")
    if not any(os.path.exists(f"{prefix}/bin/tputop") for prefix in ("/usr", "/usr/local")):
        error = run(tmp_path, *pod.arguments(), "--once", env=pod.env(), status=1).stderr
        assert "w0: this tputop cannot run on its Linux riscv64" in error and "pipx install tputop" in error
    (own / "tputop").symlink_to(TPUTOP)
    assert column(snapshot(tmp_path, *pod.arguments(), env=pod.env()), "duty_pct") == [81] * 4
    assert not (pod.folder / "cache").exists()


def test_a_home_that_cannot_be_written_is_passed_over_and_sudo_is_used(tmp_path, workers):
    pod = workers(1, duty=81)
    (pod.folder / "cache").write_text("a file is in the way")
    write_program(pod[0].home / "sudo", '#!/bin/sh\necho "flag $1" >sudo-was-used\nshift\nexec "$@"\n')
    pod[0].variables["PATH"] = f"{pod[0].home}:/usr/bin:/bin"
    pod[0].on_login("")
    assert column(snapshot(tmp_path, *pod.arguments(), "--sudo", env=pod.env()), "duty_pct") == [81] * 4
    assert list(pod[0].home.glob("run/tputop-remote/tputop-*/tputop"))
    assert (pod[0].home / "sudo-was-used").read_text() == "flag -n\n"
    write_program(pod[0].home / "sudo", "#!/bin/sh\necho 'sudo: a password is required' >&2\nexit 1\n")
    error = run(tmp_path, *pod.arguments(), "--sudo", "--once", env=pod.env(), status=1).stderr
    assert "--sudo cannot be used there: a password is required" in error


def test_a_report_says_why_no_worker_was_ever_in_sight(tmp_path):
    refused = {"kind": "remote", "address": "w0", "health": "error", "error": "--sudo cannot be used there"}
    hosts = [{"name": "w0", "sources": [refused]}]
    samples = (line(time=1_800_000_000 + s, mono=s, full=True, interval_ms=1000, hosts=hosts) for s in range(5))
    (tmp_path / "a.jsonl").write_bytes(HEADER + b"".join(samples))
    assert "no worker was ever in sight. w0: --sudo cannot be used there." in run(tmp_path, "report", "a.jsonl").stdout


def test_newer_builds_do_not_push_py_spy_off_a_worker(tmp_path, workers):
    pod = workers(1)
    cache = pod.folder / "cache/tputop-remote"
    for age, name in enumerate(["tputop-a", "tputop-b", "tputop-c", "tputop-d", "py-spy-a"]):
        (cache / name).mkdir(parents=True)
        os.utime(cache / name, (1000 - age, 1000 - age))
    snapshot(tmp_path, *pod.arguments(), env=pod.env())
    assert [(cache / name).exists() for name in ("tputop-c", "tputop-d", "py-spy-a")] == [True, False, True]


STARTED = "printf '@tputop hello\\n@tputop ready sent\\n'"


def sends(command):
    return f"{STARTED}; {command}; cat >/dev/null"


def sends_host(**host):
    return sends(f"echo '{json.dumps({'time': 1, 'mono': 1, 'full': True, 'hosts': [host]})}'")


FAULTS = {
    "echo 'me@w: Permission denied (publickey).' >&2; exit 255": "login refused; check the user and the key",
    "echo 'me@w: Permission denied (publickey,password).' >&2; exit 255": "it asks for a password",
    f"echo {SECRET}; echo {SECRET} >&2; exit 3": "the login ended with status 3 before tputop could start",
    "exec yes": "its login prints more than the limit of 1 MiB",
    sends("head -c 2000000 /dev/zero"): "a line past the limit of 1 MiB",
    sends("echo '{\"mono\":'"): "a damaged line",
    sends('echo \'{"format":"tputop-recording","version":9}\''): "a newer format",
    sends_host(devices=[{}] * 65): "more than the limit of 64 devices",
}


def test_each_fault_is_one_line_and_holds_up_no_other_worker(workers, watch):
    pod = workers(len(FAULTS) + 2, duty=81)
    for worker, script in zip(pod.all[2:], FAULTS):
        worker.on_login(script)
    pod[1].on_login("cat >/dev/null")

    def all_told(seen):
        return all(words in link(seen, i)["error"] for i, words in enumerate(FAULTS.values(), 2))

    seen = watch(pod).until(lambda seen: all_told(seen) and column(seen, "duty_pct") == [81] * 4)
    assert not link(seen, 1)["ok"] and SECRET not in json.dumps(seen)


def test_a_wrong_clock_moves_no_time(workers, watch):
    pod = workers(1)
    job = {"id": 1, "pid": 7, "started": 400, "step": 5, "logged": 900, "output": "file"}
    host = {"jobs_listed": True, "jobs": [job], "devices": [{"job": 1}], "duty_pct": [90]}
    first = json.dumps({"time": 1000, "mono": 77000, "full": True, "interval_ms": 1000, "hosts": [host]})
    later = 'for s in $(seq 100 199); do sleep 1; echo "{\\"time\\":10${s#1}.5,\\"mono\\":770${s#1}.5}"; done'
    pod[0].on_login(sends(f"echo '{first}'; {later}"))
    seen = watch(pod).until(at_step(5))
    assert 90 <= seen["progress"]["age_s"] < 1000


def test_the_last_words_of_a_job_count_though_they_come_with_its_end(tmp_path, workers, watch):
    def sample(second, step):
        jobs = [{"id": 1, "pid": 7, "step": step, "total_steps": 50, "output": "file"}] if step else []
        host = {"jobs_listed": True, "jobs": jobs, "devices": [{"job": len(jobs)}]}
        return json.dumps({"time": second, "mono": second, "full": True, "interval_ms": 1000, "hosts": [host]}) + "\n"

    pod = workers(1)
    (pod[0].home / "first").write_text(sample(1, 5))
    (pod[0].home / "burst").write_text(sample(999, 50) + sample(1000, None))
    later = 'for s in $(seq 1001 1100); do sleep 1; echo "{\\"time\\":$s,\\"mono\\":$s}" || exit; done'
    pod[0].on_login(sends(f"cat first; until [ -e go ]; do sleep 0.1; done; cat burst; {later}"))
    watched = watch(pod, "--record", "pod.jsonl")
    watched.until(at_step(5))
    (pod[0].home / "go").touch()
    watched.until(lambda seen: {"job-ended", "job-failed"} & set(finding_ids(seen)))
    assert watched.stop() == 0
    assert [job["outcome"] for job in report(tmp_path, "pod.jsonl")["jobs"]] == ["finished"]


def test_a_silent_link_is_out_of_sight_and_kill_9_leaves_nothing(workers, watch):
    pod = workers(duty=81)
    watched = watch(pod)
    watched.until(all_busy)
    pod[0].signal(signal.SIGSTOP)
    seen = watched.until(lambda seen: link(seen, 0)["error"] == "the link has gone silent")
    assert column(seen, "duty_pct") == [None] * 4
    watched.stop(signal.SIGKILL)
    wait_for(lambda: not pod[0].pids() and not pod[1].pids())


def test_unrelated_machines_are_not_summed_and_a_lost_one_has_not_ended(tmp_path, workers, watch):
    pod = workers(in_slice=False, job=False)
    for worker, last in zip(pod.all, (10, 900)):
        worker.talker().say("Config param steps: 5000\n" + steps(1, last))

    watched = watch(pod, "--record", "fleet.jsonl")
    assert "progress" not in watched.until(lambda seen: own_steps(seen) == [10, 900])
    pod[0].cut()
    watched.until(lambda seen: not link(seen, 0)["ok"])
    pod[0].on_login("")
    watched.until(lambda seen: own_steps(seen) == [10, 900])
    assert watched.stop() == 0
    told = report(tmp_path, "fleet.jsonl")
    assert not {"start", "end"} & {event["kind"] for event in told["events"]} and len(told["jobs"]) == 2


def test_a_fleet_tells_of_a_host_that_is_out_of_sight(workers, watch):
    pod = workers(in_slice=False, duty=81)
    watched = watch(pod)
    assert "progress" not in watched.until(all_busy)
    pod[0].cut()
    watched.until(lambda seen: "unreachable" in finding_ids(seen))


@pytest.mark.parametrize("silent_from, is_blamed", [((10, 14), False), ((10, 40), True)])
def test_links_that_fall_silent_together_blame_no_worker(tmp_path, silent_from, is_blamed):
    def host(index, second):
        silent_s = max(second - silent_from[index], 0)
        source = {"kind": "remote", "health": "timeout" if silent_s > 10 else "ok"}
        figures = {} if silent_s > 10 else {"duty_pct": [90]}
        link_facts = {"sources": [source], "age_s": {"source0": silent_s}}
        return {"host": index, "name": f"w{index}", "devices": [{}]} | link_facts | figures

    hosts = ([host(0, second), host(1, second)] for second in range(30))
    samples = (
        line(time=1000 + s, mono=1000 + s, full=True, interval_ms=1000, scope="pod", hosts=h)
        for s, h in enumerate(hosts)
    )
    (tmp_path / "pod.jsonl").write_bytes(HEADER + b"".join(samples))
    assert any("unreachable" in finding_ids(seen) for seen in replayed(tmp_path, "pod.jsonl")) == is_blamed


@pytest.mark.parametrize("slices, is_one_job", [("1", False), ("2", True)])
def test_workers_of_two_slices_are_one_job_only_in_a_multislice(workers, watch, slices, is_one_job):
    pod = workers(in_slice=False, job=False)
    for index, worker in enumerate(pod.all):
        names = f"slice{index}-0,slice{index}-1"
        role = {"TPU_WORKER_HOSTNAMES": names, "TPU_WORKER_ID": str(index), "MEGASCALE_SLICE_ID": str(index)}
        worker.talker(env=role | {"MEGASCALE_NUM_SLICES": slices}).say(steps(1, 10))
    seen = watch(pod).until(lambda seen: own_steps(seen) == [10, 10])
    assert ("progress" in seen) == is_one_job


@pytest.mark.parametrize("in_slice", [True, False])
def test_a_job_that_ends_out_of_sight_has_not_failed(tmp_path, workers, watch, in_slice):
    pod = workers(in_slice=in_slice, job=False)
    jobs = [worker.talker().say("Config param steps: 50\n" + steps(1, 10)) for worker in pod.all]
    watched = watch(pod, "--record", "pod.jsonl")
    watched.until(lambda seen: own_steps(seen) == [10, 10])
    for worker in pod.all:
        worker.cut()
    watched.until(lambda seen: not link(seen, 0)["ok"] and not link(seen, 1)["ok"])
    for worker, job in zip(pod.all, jobs):
        job.say(steps(11, 50)).end()
        worker.on_login("")
    ended = watched.until(lambda seen: all_in_sight(seen) and {"job-ended", "job-failed"} & set(finding_ids(seen)))
    assert watched.stop() == 0
    assert re.search("Ended out of sight: .* ran for at least", json.dumps(ended["findings"]))
    told = report(tmp_path, "pod.jsonl")
    assert {job["outcome"] for job in told["jobs"]} == {"ended"}
    assert re.match("Ended out of sight after .* after at least .* last seen at step 10", told["answers"]["outcome"])
    assert {event["step"] for event in told["events"] if event["kind"] == "end"} == {None}


def test_a_workers_history_gives_the_recent_past(tmp_path, workers, keep, tmux):
    pod = workers(duty=97)
    for worker in pod.all:
        keep(History(worker.home)).plant([], 3600)
    screen = tmux(*pod.arguments(), env=pod.env(), size=(160, 50))
    wait_for(lambda: re.search(r"busy 97% .* over 1\dm", screen.text()), 60)
    assert "Too early" in snapshot(tmp_path, *pod.arguments(), "--no-history", env=pod.env())["verdict"]


def test_the_history_and_serve_keep_all_workers_here(tmp_path, workers, machine, history, start):
    pod = workers(duty=81)
    history.plant(machine(duty=5).arguments(), 600)
    assert "Too early" in snapshot(tmp_path, *pod.arguments(), env=pod.env())["verdict"]
    history("run", *pod.arguments(), "-n", 2, env=pod.env())
    last = json_lines(run(tmp_path, "replay", "-f", "json", "--from=-1s").stdout)[-1]
    assert [host["name"] for host in last["hosts"]] == ["w0", "w1"]

    words = ["serve", "--listen", "127.0.0.1:0", *pod.arguments()]
    server = start(TPUTOP, *words, env=pod.env(), stderr=subprocess.PIPE, text=True)
    url = re.search(r"http://\S+/metrics", server.stderr.readline())[0]
    wait_for(lambda: 'tputop_duty_cycle_ratio{host="w1",device="3"} 0.81' in get(url), 60)


@pytest.mark.parametrize(
    "words, error",
    [
        (["--ssh=-oProxyCommand=x"], "is not HOST, USER@HOST or ssh://HOST:PORT"),
        (["--ssh", "a;b"], "is not HOST"),
        (["--ssh", f"me:{SECRET}@a"], "cannot hold a password"),
        (["--ssh", "a", "--pod"], "--pod does not go with"),
        (["--ssh", "a", "--source", "runtime=127.0.0.1:1"], "does not reach the workers"),
        (["--sudo"], "--sudo is for remote workers"),
    ],
)
def test_bad_options_run_no_ssh(tmp_path, workers, words, error):
    pod = workers(0)
    said = run(tmp_path, *words, "--once", env=pod.env(), status=2).stderr
    assert error in said and SECRET not in said and not (pod.folder / "ssh-calls").exists()


def test_a_list_in_a_file_and_workers_that_all_fail(tmp_path, workers):
    pod = workers(0)
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfgone-0, gone-1 # spares\r\ngone-0\r\n")
    said = run(tmp_path, "--ssh", "@list", "--once", env=pod.env(), status=1).stderr
    assert said == "tputop: no worker can be reached; gone-0: no such host name\n"


@pytest.mark.needs("ssh", "sshd")
def test_through_openssh_with_a_banner_and_a_changed_key(workers, watch):
    pod = workers(3, duty=81)
    known_hosts = pod.use_openssh()
    (pod.folder / "banner").write_text("Authorised use only\n")
    with (pod[0].home / "sshd_config").open("a") as config:
        config.write(f"Banner {pod.folder}/banner\n")
    lines = known_hosts.read_text().splitlines(keepends=True)
    known_hosts.write_text(lines[0] + "w1 " + (pod.folder / "user.pub").read_text())
    watched = watch(pod)
    watched.until(
        lambda seen: column(seen, "duty_pct") == [81] * 4
        and "its host key has changed" in link(seen, 1)["error"]
        and "its host key is not known yet" in link(seen, 2)["error"]
    )
    assert pod[0].pids()
    watched.stop(signal.SIGKILL)
    wait_for(lambda: not pod[0].pids())
