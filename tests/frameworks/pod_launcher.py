"""Runs commands side by side, in new network and host name namespaces that have only a loopback.

Its one argument is a JSON object of log files and their commands. It prints the pids, and kills what is left of the
commands once its input ends.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading

SET_INTERFACE_FLAGS = 0x8914
UP = 1

with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", UP))
# Gloo listens at the address of the host's name.
socket.sethostname("localhost")
processes = []
for log, command in json.loads(sys.argv[1]).items():
    with open(log, "wb") as output:
        processes.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output))
    threading.Thread(target=processes[-1].wait).start()
print(json.dumps([process.pid for process in processes]), flush=True)
sys.stdin.read()
for process in processes:
    process.kill()
