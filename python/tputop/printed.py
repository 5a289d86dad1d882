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
# The file is emptied at this size. tputop has read the text within seconds, and follows a file that is cut.
LIMIT_BYTES = 8 << 20


class OutputCopy:
    """The nameless file. A kernel has one, which one cell at a time uses."""

    def __init__(self) -> None:
        first_fd, path = tempfile.mkstemp(prefix=PREFIX)
        try:
            # It is never closed, or a thread of the job's could still write when the number is another file's.
            self.fd = os.open(path, os.O_WRONLY | os.O_APPEND)
        finally:
            os.close(first_fd)
            os.unlink(path)
        self.is_in_use = False
        self.size = 0

    def add(self, text: object) -> None:
        if not isinstance(text, str):
            return
        if self.size > LIMIT_BYTES:
            self.empty()
        with contextlib.suppress(OSError):
            self.size += os.write(self.fd, text[-LIMIT_BYTES:].encode(errors="replace"))

    def empty(self) -> None:
        self.size = 0
        with contextlib.suppress(OSError):
            os.ftruncate(self.fd, 0)

    def release(self, kernel_pid: int) -> None:
        # A child that the cell forked shares the file, and must not empty it while the cell goes on.
        if os.getpid() == kernel_pid:
            self.is_in_use = False
            self.empty()


@functools.cache
def kernel_copy() -> OutputCopy:
    return OutputCopy()


def add_to_copy(text: str) -> None:
    with contextlib.suppress(OSError):
        kernel_copy().add(text)


@contextlib.contextmanager
def tapping(stream: Any, copy: OutputCopy) -> Iterator[None]:
    """Copies what is written to a stream. Only its method is replaced, as loggers and progress bars hold the stream."""
    write = stream.write
    was_patched = "write" in vars(stream)
    is_tapped = True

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
        # If the job has wrapped the method in turn, as wandb does, its wrapper is left in place.
        if stream.write is write_and_copy:
            del stream.write
            if was_patched:
                stream.write = write


@contextlib.contextmanager
def copying() -> Iterator[None]:
    """Copies standard output and standard error while the body runs, unless an outer cell does so already."""
    with contextlib.ExitStack() as stack:
        # With no temporary folder, or a stream that takes no attribute, there is only no progress to show.
        with contextlib.suppress(OSError, AttributeError, TypeError):
            copy = kernel_copy()
            if not copy.is_in_use:
                copy.is_in_use = True
                stack.callback(copy.release, os.getpid())
                stack.enter_context(tapping(sys.stdout, copy))
                if sys.stderr is not sys.stdout:
                    stack.enter_context(tapping(sys.stderr, copy))
        yield
