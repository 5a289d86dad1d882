"""`make install` and the .deb."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from program import ROOT, TPUTOP, environment, run

pytestmark = pytest.mark.unsanitized


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*words):
    return output("make", "-C", ROOT, f"BUILD={Path(TPUTOP).parent}", *words)


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.needs("man", "zsh")
def test_install_manual_completions_and_uninstall(tmp_path):
    settings, prefix = [f"DESTDIR={tmp_path}/my stage", "PREFIX=/opt/t"], tmp_path / "my stage/opt/t"
    make("install", *settings)
    assert "SIMULATED" in output(prefix / "bin/tputop", "--demo", "--theme", "ember", env=environment(tmp_path))
    assert "=/opt/t/bin/tputop serve" in (prefix / "lib/systemd/system/tputop.service").read_text()
    assert "=/opt/t/bin/tputop history run" in (prefix / "lib/systemd/user/tputop-history.service").read_text()

    options = set(re.findall(r"--[a-z][a-z-]+", run(tmp_path, "--help").stdout))
    manual = output("man", "--warnings", "-l", prefix / "share/man/man1/tputop.1", env=environment(tmp_path, LANG="C"))
    zsh = prefix / "share/zsh/site-functions/_tputop"
    output("zsh", "-n", zsh)
    assert len(options) > 25 and all(option in manual and option in zsh.read_text() for option in options)
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tputop; echo "${COMPREPLY[@]}"'
    for typed, completed in {"rep": "replay report", "--sp": "--speed --split", "--theme mi": "midnight"}.items():
        bash = ["bash", "-c", script, prefix / "share/bash-completion/completions/tputop", "tputop"]
        assert output(*bash, *typed.split()).split() == completed.split()

    make("uninstall", *settings)
    assert not files(prefix)


@pytest.mark.needs("systemd-analyze")
def test_the_unit_and_the_documented_hook_are_a_pair(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    unit = tmp_path / "lib/systemd/system/tputop.service"

    user_unit = ["systemd-analyze", "verify", "--man=no", tmp_path / "lib/systemd/user/tputop-history.service"]
    assert "tputop" not in subprocess.run(user_unit, capture_output=True, text=True, check=True).stderr

    def sandbox():
        checked = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
        assert checked.returncode == 0 and "tputop" not in checked.stderr
        rows = json.loads(output("systemd-analyze", "security", "--offline=true", "--json=short", unit))
        walls = ("UserOrDynamicUser", "PrivateTmp", "NoNewPrivileges", "CapabilityBoundingSet_CAP_SYS_ADMIN")
        return [row["set"] for row in rows if row["json_field"] in walls]

    assert sandbox() == [True] * 4
    unit.with_suffix(".service.d").mkdir()
    shutil.copy(tmp_path / "share/tputop/hooks.conf", unit.with_suffix(".service.d"))
    assert sandbox() == [False] * 4
    # systemd takes the outer quotes off as it reads the file, and the inner ones as it splits the words.
    [value] = shlex.split(re.search(r"^TPUTOP_OPTIONS=(.*)", (ROOT / "docs/findings.md").read_text(), re.M)[1])
    flags = ["--demo", "-n", "1", "--listen", "127.0.0.1:0"]
    assert "hooks never fire in the demo" in run(tmp_path, "serve", *shlex.split(value), *flags).stderr


@pytest.mark.needs("dpkg-shlibdeps")
def test_the_deb_names_its_libraries_and_runs(tmp_path):
    make("deb")
    [package] = Path(TPUTOP).parent.glob("tputop_*.deb")
    depends = output("dpkg-deb", "-f", package, "Depends")
    assert all(name in depends for name in ("libcurl", "libncursesw", "libjson-c", "libzstd", "libmicrohttpd"))
    output("dpkg-deb", "-x", package, tmp_path)
    assert "SIMULATED" in output(tmp_path / "usr/bin/tputop", "--demo", env=environment(tmp_path), cwd=tmp_path)
