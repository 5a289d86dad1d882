"""Real terminals: tmux, and a bare pty for what tmux would hide."""

import contextlib
import fcntl
import os
import select
import shlex
import struct
import subprocess
import tempfile
import termios

import pyte
from program import environment, wait_for


class Screen:
    def shows(self, *texts):
        """Waits until the screen has all of these, and returns it."""

        def complete():
            screen = self.text()
            return all(text in screen for text in texts) and screen

        try:
            return wait_for(complete)
        except AssertionError:
            raise AssertionError(f"never saw {texts} in:\n{self.text()}") from None


class Tmux(Screen):
    def __init__(self, home, command, size=(80, 24), env=None):
        self.folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder.name}/socket"]
        self.env = environment(home)
        line = shlex.join(["env", *(f"{name}={value}" for name, value in (env or {}).items()), *map(str, command)])
        self.run("new-session", "-d", "-c", home, "-x", size[0], "-y", size[1], f'{line}; echo "status $?"; cat')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("kill-server")
        self.folder.cleanup()

    def run(self, *words):
        command = [*self.command, *map(str, words)]
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True).stdout

    def text(self):
        return self.run("capture-pane", "-p")

    def press(self, *keys):
        self.run("send-keys", *keys)

    def resize(self, width, height):
        self.run("resize-window", "-x", width, "-y", height)


class Pty(Screen):
    """Runs a command as the session leader on a new terminal. Nothing is read unless a method asks."""

    def __init__(self, command, env, folder, size=(80, 24)):
        self.master, self.slave = os.openpty()
        self.screen, self.output = pyte.Screen(*size), b""
        self.parser, self.parsed = pyte.ByteStream(self.screen), 0
        self.resize(*size)
        self.first_modes = self.modes()
        # pyte does not know xterm's sequence for repeats.
        env = env | {"TERM": "screen-256color"} if env.get("TERM") == "xterm-256color" else env
        ends = {name: self.slave for name in ("stdin", "stdout", "stderr")}
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], env=env, cwd=folder, **ends)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        for fd in (self.master, self.slave):
            if fd is not None:
                os.close(fd)
        self.master = self.slave = None

    def modes(self):
        return termios.tcgetattr(self.master)

    def resize(self, width, height):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))
        self.screen.resize(height, width)

    def read(self, timeout=0.0):
        """Takes in what has come, and says whether anything had."""
        before, poller = len(self.output), select.poll()
        poller.register(self.master, select.POLLIN)
        with contextlib.suppress(OSError):
            while poller.poll(timeout * 1000) and (chunk := os.read(self.master, 65536)):
                self.output += chunk
                timeout = 0
        return len(self.output) > before

    def text(self):
        self.read()
        self.parser.feed(self.output[self.parsed :])
        self.parsed = len(self.output)
        return "\n".join(self.screen.display)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def status(self):
        wait_for(lambda: not self.read() and self.process.poll() is not None)
        self.read()
        return self.process.returncode
