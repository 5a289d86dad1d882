"""A `tputop record` beside the kernel, which hands over each snapshot as text."""

from __future__ import annotations

import argparse
import contextlib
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
# Each snapshot begins with a line that starts like this.
SNAPSHOT_START = b"tputop  "
READ_BYTES = 1 << 20
MESSAGES_LIMIT_BYTES = 1 << 16
# A recording holds only samples, so these options must be given to the report too.
REPORT_OPTIONS = ("--price", "--accelerator", "--ignore", "--tokens-per-step", "--flops-per-step", "--total-steps")


class Parser(argparse.ArgumentParser):
    """Raises an error where argparse would end the kernel."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def new_recording_path() -> Path:
    """An unused name in the working folder, or in the temporary one if that cannot be written."""
    folder = Path.cwd() if os.access(".", os.W_OK) else Path(tempfile.gettempdir())
    stamp = time.strftime("%Y%m%d-%H%M%S")
    path = folder / f"tputop-{stamp}.jsonl.zst"
    number = 2
    while path.exists():
        path = folder / f"tputop-{stamp}-{number}.jsonl.zst"
        number += 1
    return path


def split_options(words: list[str]) -> tuple[Path | None, list[str], list[str]]:
    """Splits the magic's words into the file of --record, the options that the report needs too, and the rest."""
    if "--" in words:
        raise ValueError("the cell is what runs, so its line takes no command")
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--record", type=Path)
    for option in REPORT_OPTIONS:
        # Each is collected as one word, in the form --option=value.
        parser.add_argument(option, action="append", dest="for_report", default=[], type=f"{option}={{}}".format)
    known, others = parser.parse_known_args(words)
    return known.record, known.for_report, others


def last_snapshot(output: bytes) -> bytes:
    """Drops all that comes before the start of the last snapshot."""
    return output[output.rfind(b"\n" + SNAPSHOT_START) + 1 :]


def whole_lines(output: bytes) -> str:
    return output[: output.rfind(b"\n") + 1].decode(errors="replace").rstrip()


class Recorder:
    """The tputop process that records one cell, and the thread that reads its snapshots."""

    def __init__(self, words: list[str], show: Callable[[str], None]) -> None:
        """Starts recording with tputop's options in `words`. `show` is called on another thread."""
        path, self.report_options, other_options = split_options(words)
        # The path is made absolute, since the cell may change the working folder.
        self.path = (path or new_recording_path()).expanduser().absolute()
        self.show = show
        self.has_sampled = False
        self.other_output = ""
        self.has_answered = threading.Event()
        self.errors = tempfile.TemporaryFile()
        options = ["--interval", INTERVAL, *self.report_options, *other_options, "--format", "text"]
        # It has a session of its own, so that an interrupt which the cell survives does not end the recording. If the
        # kernel dies, tputop sees the pipe close and finishes the file.
        self.process = subprocess.Popen(
            [executable(), "record", str(self.path), *options],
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
            while chunk := pipe.read(READ_BYTES):
                newest = last_snapshot(newest + chunk)
                # An option such as --help prints something else.
                if not newest.startswith(SNAPSHOT_START):
                    self.other_output = whole_lines(newest)
                    continue
                self.show(whole_lines(newest))
                self.has_sampled = True
                self.has_answered.set()
        self.show(self.messages() or "tputop has stopped.")
        self.has_answered.set()

    def messages(self) -> str:
        """What tputop has printed on its standard error."""
        return os.pread(self.errors.fileno(), MESSAGES_LIMIT_BYTES, 0).decode(errors="replace").rstrip()

    def stop(self, seconds: float, status: int) -> str:
        """Ends the recording with the cell's run time and status, and returns tputop's warnings and errors."""
        notes = []
        if self.has_sampled and self.process.poll() is not None:
            notes.append("tputop ended early, so its report covers only part of the cell.")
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
        """The report on the recording, as "text" or "html"."""
        command = [executable(), "report", str(self.path), *self.report_options, "--format", form]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise OSError(done.stderr.strip().removeprefix("tputop: "))
        return done.stdout
