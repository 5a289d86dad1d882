"""Stand-in workers that tputop logs in to, through a stand-in `ssh` or through OpenSSH. Neither needs root.

with Workers(tmp_path, 2) as workers:
    run(tmp_path, *workers.arguments(), "--once", env=workers.env())
"""

import contextlib
import os
import pwd
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from machine import Machine
from program import environment
from talking import Talker

# It notes its words, and then runs the worker's own login on the command that follows the destination.
STAND_IN_SSH = """#!/bin/sh
echo "$*" >>{folder}/ssh-calls
while [ "$1" != -- ]; do shift; done
login={folder}/$2/login
[ -f "$login" ] || {{ echo "ssh: Could not resolve hostname $2: Name or service not known" >&2; exit 255; }}
shift 2
exec sh "$login" "$@"
"""


def write_program(path, text):
    """Another process writes it, as a child that this one is starting would otherwise keep it open, and so busy."""
    subprocess.run(["sh", "-c", 'cat >"$0.new" && chmod 755 "$0.new" && mv "$0.new" "$0"', path], input=text.encode())


class Worker(contextlib.ExitStack):
    """A machine with a home of its own, whose config file shows tputop that machine and nothing else."""

    def __init__(self, home, variables, **state):
        super().__init__()
        home.mkdir()
        self.name, self.home = home.name, home
        self.machine = self.enter_context(Machine(home, **{"chip": "v5e", "chips": 4} | state))
        self.variables = environment(home, TMPDIR=str(home)) | variables
        words = self.machine.arguments()
        (home / "config/tputop").mkdir()
        settings = (f"{name.removeprefix('--')} = {value}\n" for name, value in zip(words[::2], words[1::2]))
        (home / "config/tputop/config").write_text("".join(settings))
        self.on_login("")

    def on_login(self, script):
        """Sets what a login does before its command, as sshd and a .bashrc would."""
        variables = shlex.join(f"{name}={value}" for name, value in self.variables.items())
        text = f'cd {self.home}\n{script}\necho $$ >>pids\nexec env -i {variables} "$@"\n'
        write_program(self.home / "login", text)

    def fail_login(self, words):
        self.on_login(f"echo {shlex.quote(words)} >&2; exit 255")

    def pids(self):
        """Of the logins that still run."""
        noted = (self.home / "pids").read_text().split() if (self.home / "pids").exists() else []
        return [int(pid) for pid in noted if str(self.home).encode() in variables_of(pid)]

    def signal(self, number):
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def cut(self):
        self.fail_login(f"ssh: connect to host {self.name} port 22: No route to host")
        self.signal(signal.SIGKILL)

    def talker(self, **options):
        output = self.enter_context((self.home / "train.log").open("wb"))
        return self.enter_context(Talker(self.machine, output, **options))


def variables_of(pid):
    try:
        return Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return b""


class Workers(contextlib.ExitStack):
    """Workers named w0, w1 and so on. They are one slice unless `in_slice` is false, and share a cache, as over NFS."""

    def __init__(self, folder, count, in_slice=True, **state):
        super().__init__()
        self.folder = folder / "workers"
        (self.folder / "bin").mkdir(parents=True)
        self.all = []
        names = [f"w{index}" for index in range(count)]
        for index, name in enumerate(names):
            variables = {"XDG_CACHE_HOME": str(self.folder / "cache")}
            if in_slice:
                variables |= {"TPU_WORKER_HOSTNAMES": ",".join(names), "TPU_WORKER_ID": str(index)}
            self.all.append(self.enter_context(Worker(self.folder / name, variables, **state)))
        write_program(self.folder / "bin/ssh", STAND_IN_SSH.format(folder=self.folder))

    def __getitem__(self, index):
        return self.all[index]

    def use_openssh(self):
        """From now on each login starts a private sshd, which opens no port. Gives the file of known hosts."""
        folder = self.folder
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        for worker in self.all:
            (worker.home / "sshd_config").write_text(
                f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM no\n"
                f"PermitUserRC no\nSetEnv HOME={worker.home}\n"
                f"ForceCommand sh {worker.home}/login $SSH_ORIGINAL_COMMAND\n"
            )
        (folder / "known_hosts").write_text("".join(f"{w.name} {(folder / 'host.pub').read_text()}" for w in self.all))
        (folder / "ssh_config").write_text(
            f"ProxyCommand /usr/sbin/sshd -i -f {folder}/%h/sshd_config\nUser {pwd.getpwuid(os.getuid()).pw_name}\n"
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\n"
            "GlobalKnownHostsFile /dev/null\n"
        )
        write_program(folder / "bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/ssh_config "$@"\n')
        return folder / "known_hosts"

    def env(self):
        return {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"}

    def arguments(self):
        return ["--ssh", ",".join(worker.name for worker in self.all)]


def link(seen, index):
    return next(source for source in seen["hosts"][index]["sources"] if source["kind"] == "remote")


def all_in_sight(seen):
    return all(link(seen, index)["ok"] for index in range(len(seen["hosts"])))
