"""A `tputop record` beside the kernel, which hands over each snapshot as text."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable, NoReturn

from .command import executable

INTERVAL = "2s"
FIRST_SNAPSHOT_WAIT_S = 2
# tputop waits up to 20 s for the hooks that the cell's end has fired.
STOP_WAIT_S = 30
# src/cli/cell.h says what tputop does with this.
KERNEL_VARIABLE = "TPUTOP_CELL_KERNEL"
SNAPSHOT_START = b"\ntputop  "
# A recording holds samples, so the report must be told these again.
REPORT_OPTIONS = ("--price", "--accelerator", "--ignore", "--tokens-per-step", "--flops-per-step", "--total-steps")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def new_recording() -> Path:
    folder = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.gettempdir())
    stamp = time.strftime("%Y%m%d-%H%M%S")
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (folder / f"tputop-{stamp}{ending}.jsonl.zst" for ending in endings)
    return next(path for path in paths if not path.exists())


class Recorder:
    def __init__(self, words: list[str], show: Callable[[str], None]) -> None:
        """Starts recording with tputop's options in `words`. `show` is called on another thread."""
        if "--" in words:
            raise ValueError("the cell is what runs, so its line takes no command")
        parser = Parser(add_help=False, allow_abbrev=False)
        parser.add_argument("--record", type=Path)
        for option in REPORT_OPTIONS:
            parser.add_argument(option, action="append", dest="shared", default=[], type=f"{option}={{}}".format)
        own, others = parser.parse_known_args(words)
        # Absolute, as the cell may change the folder.
        self.path: Path = (own.record or new_recording()).expanduser().absolute()
        self.report_options: list[str] = own.shared
        self.show = show
        self.has_sampled = False
        self.other_output = ""
        self.has_answered = threading.Event()
        self.errors = tempfile.TemporaryFile()
        # In a session of its own, so that an interrupt which the cell survives does not end the recording. If the
        # kernel dies, tputop sees the pipe close and finishes the file.
        self.process = subprocess.Popen(
            [executable(), "record", str(self.path), "--interval", INTERVAL, *own.shared, *others, "--format", "text"],
            env=os.environ | {KERNEL_VARIABLE: str(os.getpid())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            bufsize=0,
            start_new_session=True,
        )
        self.reader = threading.Thread(target=self.read_snapshots, name="tputop", daemon=True)
        self.reader.start()

    def wait_for_first_snapshot(self) -> None:
        self.has_answered.wait(FIRST_SNAPSHOT_WAIT_S)

    def read_snapshots(self) -> None:
        assert self.process.stdout
        newest = b""
        with self.process.stdout as pipe:
            # While the cell holds the interpreter's lock, snapshots pile up. Only the last is worth showing.
            while chunk := pipe.read(1 << 20):
                newest += chunk
                newest = newest[newest.rfind(SNAPSHOT_START) + 1 :]
                text = newest[: newest.rfind(b"\n") + 1].decode(errors="replace").rstrip()
                if not newest.startswith(SNAPSHOT_START[1:]):
                    self.other_output = text  # of --help, say
                    continue
                self.show(text)
                self.has_sampled = True
                self.has_answered.set()
        self.show(self.messages() or "tputop has stopped.")
        self.has_answered.set()

    def messages(self) -> str:
        return os.pread(self.errors.fileno(), 1 << 16, 0).decode(errors="replace").rstrip()

    def stop(self, seconds: float, status: int) -> str:
        """Ends the recording with the cell's run time and status, and returns tputop's warnings and errors."""
        ending = "tputop ended early, so its report covers only part of the cell."
        notes = [ending] if self.has_sampled and self.process.poll() is not None else []
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(f"{seconds:.3f} {status}".encode())
        try:
            self.process.wait(STOP_WAIT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.reader.join(STOP_WAIT_S)
        with self.errors:
            return "\n".join([self.other_output, self.messages(), *notes]).strip()

    def report(self, form: str) -> str:
        command = [executable(), "report", str(self.path), *self.report_options, "--format", form]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise OSError(done.stderr.strip().removeprefix("tputop: "))
        return done.stdout
