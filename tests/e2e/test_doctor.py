"""The cures that `doctor` names."""

import shutil

import pytest
from program import run


def doctor(home, host):
    return " ".join(run(home, "doctor", *host.arguments()).stdout.split())


@pytest.mark.parametrize(
    "chip, driver, grouped", [("v6e", "vfio-pci", True), ("v6e", "vfio-pci", False), ("v4", "accel", True)]
)
def test_chips_without_nodes_lack_their_driver(tmp_path, machine, chip, driver, grouped):
    host = machine(chip=chip, chips=4, job=False)
    assert "driver" not in doctor(tmp_path, host)
    shutil.rmtree(host.root.path / "dev")
    for link in [] if grouped else host.root.path.glob("sys/bus/pci/devices/*/iommu_group"):
        link.unlink()
    text = doctor(tmp_path, host)
    assert f"FIX nodes 4 of 4 devices have no node in /dev: the {driver} driver" in text
    assert "image" in text and "sudo" not in text


def test_a_working_job_proves_the_driver(tmp_path, machine):
    host = machine()
    shutil.rmtree(host.root.path / "dev")
    assert "driver" not in doctor(tmp_path, host)


def test_a_job_without_metrics_is_told_how_to_serve_them(tmp_path, machine):
    text = doctor(tmp_path, machine(runtime="absent"))
    assert "TPU_RUNTIME_METRICS_PORTS=8431" in text and "DataLoader, from 0.2.17" in text


@pytest.mark.parametrize("groups", ["0::/system.slice/{}\n", "4:pids:/\n1:name=systemd:/system.slice/{}/payload\n"])
def test_the_runtime_service_is_found_by_its_cgroup(tmp_path, machine, groups):
    host = machine(job=False)
    host.root.add_process(900, ["docker"])
    for unit, found in {"my-tpu-runtime.service": False, "tpu-runtime.service": True}.items():
        host.root.write("proc/900/cgroup", groups.format(unit))
        assert ("systemctl stop tpu-runtime" in doctor(tmp_path, host)) == found


def test_more_holders_than_are_followed_are_told_of(tmp_path, machine):
    host = machine(chips=65, job=False, agent="absent")
    for device, node in enumerate(host.root.nodes):
        assert device != 64 or "limit" not in doctor(tmp_path, host)
        host.root.add_process(500 + device, ["python3"], [node])
    assert "than the limit of 64" in doctor(tmp_path, host)
