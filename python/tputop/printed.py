"""A copy of what a cell prints. That goes to the notebook through no file, so tputop could not reach it otherwise.

The copy is a private file with no name, which goes when the kernel does. tputop finds it among the open files of a
job or of its parents, so that, unlike one given to `--log`, it is never taken for the output of someone else's job.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import tempfile
from typing import Any, Iterator

# src/source/job/route_search.c knows the file by this.
PREFIX = "tputop-cell-"
# tputop has read the text within seconds, and follows a file that is cut.
LIMIT_BYTES = 8 << 20


class Copy:
    def __init__(self) -> None:
        made, path = tempfile.mkstemp(prefix=PREFIX)
        try:
            # Never closed: a thread of the job's may still be writing when the number has become another file's.
            self.fd = os.open(path, os.O_WRONLY | os.O_APPEND)
        finally:
            os.close(made)
            os.unlink(path)
        self.is_in_use, self.size = False, 0

    def add(self, text: object) -> None:
        if isinstance(text, str):
            with contextlib.suppress(OSError):
                if self.size > LIMIT_BYTES:
                    self.empty()
                self.size += os.write(self.fd, text[-LIMIT_BYTES:].encode(errors="replace"))

    def empty(self) -> None:
        self.size = 0
        with contextlib.suppress(OSError):
            os.ftruncate(self.fd, 0)

    def release(self, user: int) -> None:
        # A forked child shares the file, and the cell goes on without it.
        if os.getpid() == user:
            self.is_in_use = False
            self.empty()


@functools.cache
def kernel_copy() -> Copy:
    return Copy()


def add_to_copy(text: str) -> None:
    with contextlib.suppress(OSError):
        kernel_copy().add(text)


@contextlib.contextmanager
def tapping(stream: Any, copy: Copy) -> Iterator[None]:
    """The stream stays the same object, as loggers and progress bars have kept it."""
    write, was_patched, is_tapped = stream.write, "write" in vars(stream), True

    def write_and_copy(text: Any, *more: Any, **named: Any) -> Any:
        written = write(text, *more, **named)
        if is_tapped:
            copy.add(text)
        return written

    stream.write = write_and_copy
    try:
        yield
    finally:
        is_tapped = False
        # Else the job has wrapped it in turn, as wandb does.
        if stream.write is write_and_copy:
            del stream.write
            if was_patched:
                stream.write = write


@contextlib.contextmanager
def copying() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # With no temporary folder, or a stream that takes no attribute, there is only no progress to show.
        with contextlib.suppress(OSError, AttributeError, TypeError):
            copy = kernel_copy()
            if not copy.is_in_use:
                copy.is_in_use = True
                stack.callback(copy.release, os.getpid())
                for stream in {id(stream): stream for stream in (sys.stdout, sys.stderr)}.values():
                    stack.enter_context(tapping(stream, copy))
        yield
