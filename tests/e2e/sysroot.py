"""What a TPU host shows in /sys, /dev and /proc, as a tree of plain files for --sysroot."""

import itertools
import os
import shutil
from typing import NamedTuple


class Generation(NamedTuple):
    pci_device: str
    pci_subsystem: str
    pci_functions: int
    devices_per_chip: int
    vfio: bool
    hbm_bytes: int


GENERATIONS = {
    "v2": Generation("0x0027", "0x004e", 1, 2, False, 8 << 30),
    "v3": Generation("0x0027", "0x004f", 1, 2, False, 16 << 30),
    "v4": Generation("0x005e", "0x0000", 1, 1, False, 31488 << 20),
    "v5e": Generation("0x0063", "0x0000", 1, 1, True, 16909332480),
    "v5p": Generation("0x0062", "0x00ad", 1, 1, True, 102803439616),
    "v6e": Generation("0x006f", "0x00d1", 1, 1, True, 33550237184),
    "7x": Generation("0x0076", "0x00f2", 2, 2, True, 97014 << 20),
    "8t": Generation("0x007c", "0x0000", 1, 1, True, 231 * 10**9),
    "8i": Generation("0x0083", "0x0000", 2, 2, True, 309 * 10**9 // 2),
    "future": Generation("0x0083", "0x0000", 1, 2, True, 309 * 10**9 // 2),  # an 8i, should it have one PCI function
    "unnamed": Generation("0x0056", "0x0000", 1, 1, True, 200 << 30),
}


class Sysroot:
    def __init__(self, path, generation, chips, container=False):
        self.path = path
        self.nodes, self.listeners, self.inodes = [], [], itertools.count(7000)
        self.add_pci("0000:00:03.0", "0x0042", "0x0058", None)  # the network card has the same vendor
        for chip in range(chips):
            for function in range(generation.pci_functions):
                group = function * chips + chip
                address = f"0000:00:{4 + chip:02x}.{function}"
                self.add_pci(address, generation.pci_device, generation.pci_subsystem, group)
                self.nodes.append(f"/dev/vfio/{group}" if generation.vfio else f"/dev/accel{group}")
                self.write(self.nodes[-1], "")
        self.write("/proc/stat", "cpu  100 0 100 800 0 0 0 0\n")
        self.write("/proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 50331648 kB\n")
        (path / "tmp").mkdir()
        self.add_process(1, ["init"])
        if not container:
            self.add_process(2, ["kthreadd"])

    def write(self, name, text):
        file = self.path / name.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_name(".draft").write_text(text)
        file.with_name(".draft").replace(file)

    def add_pci(self, address, device, subsystem, group):
        folder = f"sys/bus/pci/devices/{address}"
        for name, value in {
            "vendor": "0x1ae0",
            "device": device,
            "subsystem_device": subsystem,
            "numa_node": 0,
        }.items():
            self.write(f"{folder}/{name}", f"{value}\n")
        if group is not None:
            (self.path / folder / "iommu_group").symlink_to(f"../../../kernel/iommu_groups/{group}")

    def add_process(self, pid, command, nodes=(), parent=1, env=None, ports=(), uid=None, started=100):
        """A process that holds `nodes` open and listens on `ports`, by default this user's. It appears all at once."""
        draft, uid = f"proc/draft-{pid}", os.getuid() if uid is None else uid
        self.write(f"{draft}/comm", f"{command[0][:15]}\n")
        self.write(f"{draft}/cmdline", "".join(f"{word}\0" for word in command))
        self.write(f"{draft}/environ", "".join(f"{name}={value}\0" for name, value in (env or {}).items()))
        self.write(f"{draft}/status", f"Name:\tjob\nUid:\t{uid}\n")
        stat = f"{pid} ({command[0][:15]}) S {parent} {pid} {'0 ' * 8}50 50 0 0 20 0 1 0 {started} 0 25600\n"
        self.write(f"{draft}/stat", stat)
        sockets = [f"socket:[{self.listen(port, uid, pid)}]" for port in ports]
        (self.path / draft / "fd").mkdir()
        for fd, target in enumerate(["/dev/null", *nodes, *sockets]):
            (self.path / draft / "fd" / str(fd)).symlink_to(target)
        (self.path / draft).rename(self.path / "proc" / str(pid))
        self.touch(nodes)

    def listen(self, port, uid, pid=None):
        """Adds a listening socket, and gives its inode. Without a pid, no process is seen to have it."""
        inode = next(self.inodes)
        self.listeners.append((pid, f"0: 00000000:{port:04X} 00000000:0000 0A 0:0 0:0 0 {uid} 0 {inode} 1\n"))
        self.write_listeners()
        return inode

    def write_listeners(self):
        heading = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode\n"
        self.write("/proc/net/tcp", heading + "".join(row for _, row in self.listeners))

    def set_cpu(self, pid, own_ticks, children_ticks=0):
        head, _, tail = (self.path / f"proc/{pid}/stat").read_text().rpartition(") ")
        fields = tail.split()
        fields[11:15] = map(str, (own_ticks, 0, children_ticks, 0))
        self.write(f"proc/{pid}/stat", f"{head}) {' '.join(fields)}\n")

    def remove_process(self, pid):
        (self.path / "proc" / str(pid)).rename(self.path / "proc" / "gone")
        shutil.rmtree(self.path / "proc" / "gone")
        self.listeners = [listener for listener in self.listeners if listener[0] != pid]
        self.write_listeners()
        self.touch(self.nodes)

    def touch(self, nodes):
        """Raises the inotify events that a job's opening or closing of its devices would."""
        for node in nodes:
            (self.path / node.lstrip("/")).read_bytes()
