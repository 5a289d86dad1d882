"""--tpu, on a stand-in project."""

import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest
from far_workers import write_program
from google_cloud import EAST, GCLOUD, PARENT, REAL_GCLOUD, WEST, Project, add_program, add_worker
from google_cloud import instance, logins, node, queued
from histories import History
from program import column, environment, json_lines, run, snapshot, wait_for

SLICE = {"multisliceNode": True, "queuedResource": f"{PARENT}/{EAST}/queuedResources/multi-qr"}


@pytest.fixture
def project(tmp_path, keep):
    nodes = [
        node("train", 1, "v6e-16", 2),
        node("twonets", 2, "v6e-16", 4, networkConfigs=[{"network": "a"}, {"network": "b"}]),
        node("multi-10", 3, **SLICE),
        node("multi-2", 4, **SLICE),
        node("twin", 5),
        node("twin", 6, zone=WEST),
        node("near", 9, zone="us-central1-ai1a"),
        node("near", 10, zone="us-central1-a"),
        node("spot", 7, state="PREEMPTED"),
        node("odd", 8, networkEndpoints=[{"ipAddress": "-oProxyCommand=x"}]),
    ]
    instances = [instance(f"iron-{i}", i, group="iron") for i in (2, 1)]
    return keep(Project(tmp_path, nodes, [queued("later", "WAITING_FOR_RESOURCES")], instances))


def link_errors(seen):
    return [source["error"] for host in seen["hosts"] for source in host["sources"] if source["kind"] == "remote"]


def tried(project, stream, *arguments, **env):
    """With no worker that answers: a snapshot, and the arguments of a login to each address."""
    running = stream("--tpu", *arguments, env=project.env | env)
    seen = running.until(lambda seen: all(link_errors(seen)))
    assert running.stop() == 0 and not project.changes()
    return seen, {login[login.index("--") + 1]: login for login in logins(project.home)}


def test_the_workers_keep_the_order_of_the_cloud(project, machine):
    project.add_key()
    add_worker(project.home, "127.1.1.9", machine(duty=70))
    add_worker(project.home, "127.1.1.8", machine(duty=71))
    seen = snapshot(project.home, "--tpu", "train", env=project.env)
    assert [(host["name"], host["worker"]) for host in seen["hosts"]] == [("train-w0", 0), ("train-w1", 1)]
    assert [column(seen, "duty_pct", host)[0] for host in (0, 1)] == [70, 71]


@pytest.mark.parametrize(
    "arguments, names, addresses",
    [
        (["twonets", "--internal-ip"], ["twonets-w0", "twonets-w1"], {"127.2.0.9", "127.2.0.7"}),
        (["multi-qr"], ["multi-2-w0", "multi-10-w0"], {"127.3.1.9", "127.4.1.9"}),
        (["multi"], ["multi-2-w0", "multi-10-w0"], {"127.3.1.9", "127.4.1.9"}),
        (["twin", "--zone", WEST], ["twin-w0"], {"127.6.1.9"}),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_what_a_name_stands_for(project, stream, arguments, names, addresses):
    project.add_key()
    seen, by_address = tried(project, stream, *arguments)
    assert [host["name"] for host in seen["hosts"]] == names and set(by_address) == addresses
    assert "--tunnel-through-iap" in link_errors(seen)[0]


def test_a_compute_engine_slice_takes_os_login_and_iap_and_guesses_no_number(project, stream):
    project.add_key()
    project.metadata["enable-oslogin"] = "TRUE"
    seen, by_address = tried(project, stream, "iron", REFUSAL="Permission denied (publickey).")
    assert [(host["name"], host["worker"]) for host in seen["hosts"]] == [("iron-1", None), ("iron-2", None)]
    login = by_address["127.200.0.1"]
    assert {"ada_example_com", "HostKeyAlias=compute.7001"} <= set(login)
    assert any(word.startswith("ProxyCommand=gcloud compute start-iap-tunnel iron-1 %p") for word in login)
    assert link_errors(seen)[0].endswith(f"gcloud compute ssh iron-1 --zone {EAST} --project demo --command true")


def test_a_refused_key_gives_the_login_that_would_add_it_unless_it_is_there(project):
    project.add_key()
    env = project.env | {"REFUSAL": "ada@host: Permission denied (publickey)."}
    command = f"gcloud compute tpus tpu-vm ssh train --zone {EAST} --project demo --command true"
    assert command in run(project.home, "--tpu", "train", "--once", env=env, status=1).stderr
    project.metadata["ssh-keys"] = "bob:ssh-rsa OTHER bob\nada:ssh-rsa AAAAKEY ada@laptop"
    assert "ssh-add" in run(project.home, "--tpu", "train", "--once", env=env, status=1).stderr


def test_a_tunnel_that_fails_is_not_taken_for_a_restart(project, stream):
    project.add_key()
    words = "ERROR: (gcloud.compute.start-iap-tunnel) Error while connecting [4033: 'not authorized'].\n"
    seen, _ = tried(project, stream, "iron", REFUSAL=words + "Connection closed by remote host")
    assert "not authorized" in link_errors(seen)[0] and "roles/iap" in link_errors(seen)[0]


@pytest.mark.parametrize(
    "name, words",
    [
        ("train", f"gcloud compute tpus tpu-vm ssh train --zone {EAST} --project demo --command true"),
        ("twin", "choose one with --zone"),
        ("near", "each of us-central1-ai1a, us-central1-a: choose one"),
        ("spot", "PREEMPTED, and cannot run again"),
        ("later", "is WAITING_FOR_RESOURCES and has no TPU"),
        ("typo", "there is no TPU named typo in demo"),
        ("odd", "has no address"),
    ],
    ids=lambda value: value.split()[0],
)
def test_what_cannot_be_watched_says_why_and_changes_nothing(project, name, words):
    if name == "odd":
        project.add_key()
    assert words in run(project.home, "--tpu", name, "--once", env=project.env, status=1).stderr
    assert (project.home / ".ssh").exists() == (name == "odd")
    assert not project.changes() and not logins(project.home)


@pytest.mark.parametrize(
    "arguments",
    ["--tpu a/../b", "--tpu a --zone $(x)", "--tpu a --kube b", "--zone z", "--namespace n", "list --demo=pod"],
)
def test_options_that_make_no_sense_are_refused(project, arguments):
    assert run(project.home, *arguments.split(), env=project.env, status=2).stderr.count("\n") == 1
    assert not project.server.requests


def make_key(path):
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


@pytest.mark.needs("ssh", "sshd")
def test_through_a_tunnel_to_openssh_until_the_host_key_changes(tmp_path, project, machine, stream):
    # ssh would split or expand this folder's name, if it were passed on as it is.
    home = tmp_path / "a 100% home"
    home.mkdir()
    make_key(home / ".ssh/google_compute_engine")
    make_key(tmp_path / "host")
    (tmp_path / "allowed").write_text((home / ".ssh/google_compute_engine.pub").read_text())
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    shell = add_worker(tmp_path, "only", machine(duty=64))
    (tmp_path / "sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/allowed\nStrictModes no\nUsePAM no\n"
        f'ForceCommand {shell} "$SSH_ORIGINAL_COMMAND"\n'
    )
    tunnel = f'[ "$2 $3" != "start-iap-tunnel t1v-n-0a1b-w-0" ] || exec /usr/sbin/sshd -i -f {tmp_path}/sshd_config\n'
    add_program(tmp_path, "gcloud", tunnel + GCLOUD)
    add_program(tmp_path, "ssh", 'exec /usr/bin/ssh -F /dev/null "$@"\n')
    env = project.env | {"HOME": str(home), "LOGNAME": pwd.getpwuid(os.getuid()).pw_name}
    arguments = ["--tpu", "twin", "--zone", EAST, "--tunnel-through-iap"]
    assert column(snapshot(tmp_path, *arguments, env=env), "duty_pct")[0] == 64
    known = (home / ".ssh/google_compute_known_hosts").read_text()
    make_key(tmp_path / "host")
    seen = stream(*arguments, env=env).until(lambda seen: all(link_errors(seen)))
    assert "host key has changed" in link_errors(seen)[0]
    assert (home / ".ssh/google_compute_known_hosts").read_text() == known


@pytest.mark.needs("ssh", "sshd")
def test_a_history_follows_a_tpu_that_is_made_again_with_new_addresses_and_keys(tmp_path, project, machine, keep):
    make_key(tmp_path / ".ssh/google_compute_engine")
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    add_program(tmp_path, "ssh", f'exec /usr/bin/ssh -F /dev/null -o "ProxyCommand={tmp_path}/workers/%h/sshd" "$@"\n')

    def create(number, duty):
        shell = add_worker(tmp_path, f"127.{number}.1.9", machine(duty=duty))
        vm = shell.parent
        make_key(vm / "host")
        (vm / "sshd_config").write_text(
            f"HostKey {vm}/host\nAuthorizedKeysFile {tmp_path}/.ssh/google_compute_engine.pub\nStrictModes no\n"
            f'UsePAM no\nForceCommand echo $$ >{vm}/pid; exec {shell} "$SSH_ORIGINAL_COMMAND"\n'
        )
        write_program(vm / "sshd", f"#!/bin/sh\nexec /usr/sbin/sshd -i -f {vm}/sshd_config\n")
        project.lists["nodes"] = [node("phoenix", number)]
        return vm

    def stored():
        return json_lines(run(tmp_path, "replay", "-f", "json").stdout)

    def duties():
        return {duty for seen in stored() for duty in column(seen, "duty_pct")}

    first = create(1, duty=31)
    history = keep(History(tmp_path))
    history("start", "--tpu", "phoenix", env=project.env | {"LOGNAME": pwd.getpwuid(os.getuid()).pw_name})
    wait_for(lambda: history.status()["recorded_s"], 60)
    project.lists["nodes"] = []
    (first / "sshd").unlink()
    os.killpg(os.getpgid(int((first / "pid").read_text())), signal.SIGKILL)
    wait_for(lambda: "no TPU" in (link_errors(stored()[-1])[0] or ""), 60)
    create(2, duty=72)
    wait_for(lambda: 72 in duties(), 90)
    assert duties() == {31, None, 72} and not project.changes()
    assert len((tmp_path / ".ssh/google_compute_known_hosts").read_text().splitlines()) == 2


@pytest.mark.needs(REAL_GCLOUD, "ssh-keygen")
def test_the_logins_are_those_of_the_real_gcloud(project, stream):
    make_key(project.home / ".ssh/google_compute_engine")
    gcloud = project.use_real_gcloud()
    _, by_address = tried(project, stream, "twonets")
    words = f"compute tpus tpu-vm ssh twonets --zone={EAST} --worker=all --dry-run --command=true".split()
    done = subprocess.run(
        [gcloud, *words], env=environment(project.home, **project.env), capture_output=True, text=True
    )
    lines = [line.split() for line in done.stdout.splitlines()]
    assert len(lines) == len(by_address) == 2, done.stderr
    for line in lines:
        user, address = line[line.index("--") - 1].split("@")
        theirs = {word for word in line if "=" in word and not word.startswith("StrictHostKeyChecking")}
        theirs |= {user, f"IdentityFile={line[line.index('-i') + 1]}"}
        assert theirs <= {word.replace('"', "") for word in by_address[address]}
