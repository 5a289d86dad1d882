"""The cell magic. Whatever goes wrong with tputop, the cell runs and ends as it would have without it."""

from __future__ import annotations

import ast
import asyncio
import contextlib
import inspect
import io
import os
import shlex
import signal
import time
import tokenize
import traceback
import uuid
from types import CodeType
from typing import Any, Iterator

from .printed import add_to_copy, copying
from .recorder import Recorder

# What IPython makes of a cell that begins with the magic.
MAGIC_CALL = "get_ipython().run_cell_magic('tputop', "


def split_words(line: str) -> list[str]:
    """As a shell does. shlex by itself would start a comment inside `run#1.jsonl`."""
    rest = io.StringIO(line)
    lexer = shlex.shlex(rest, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    while not line[rest.tell() :].lstrip().startswith("#") and (word := lexer.get_token()) is not None:
        words.append(word)
    return words


def ends_in_semicolon(source: str) -> bool:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    return [token.string for token in tokens if token.string.strip() and token.type != tokenize.COMMENT][-1] == ";"


def compile_cell(shell: Any, cell: str, flags: int = 0) -> list[CodeType]:
    """The cell's statements, and then its last expression if that is to be shown."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, shell.execution_count)
    with shell.compile.extra_flags(flags):
        tree = shell.transform_ast(shell.compile.ast_parse(source, name))
        has_value = tree.body and isinstance(tree.body[-1], ast.Expr) and not ends_in_semicolon(source)
        last = [shell.compile(ast.Expression(tree.body.pop().value), name, "eval")] if has_value else []
        return [shell.compile(tree, name, "exec"), *last]


def run_cell(shell: Any, cell: str) -> object:
    """Returns the last expression's value. Unlike `shell.run_cell`, it lets an error through to stop "Run All"."""
    value = None
    for code in compile_cell(shell, cell):
        value = eval(code, shell.user_global_ns, shell.user_ns)
    return value


async def await_cell(shell: Any, cell: str) -> object:
    value = None
    for code in compile_cell(shell, cell, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        value = eval(code, shell.user_global_ns, shell.user_ns)
        if code.co_flags & inspect.CO_COROUTINE:
            value = await value
    return value


def awaits(shell: Any, cell: str) -> bool:
    try:
        return bool(shell.should_run_async(cell, transformed_cell=shell.transform_cell(cell)))
    except SyntaxError:
        return False


def status_of(error: BaseException) -> int:
    """What a script that ended by this would have given its shell."""
    # A kernel interrupts a cell that awaits by cancelling it.
    if isinstance(error, (KeyboardInterrupt, asyncio.CancelledError)):
        return 128 + signal.SIGINT
    return 0 if isinstance(error, SystemExit) and not error.code else 1


class Output:
    """What tputop adds to one cell's output."""

    def __init__(self, shell: Any) -> None:
        self.publish = shell.display_pub.publish
        self.live = {"display_id": uuid.uuid4().hex}
        # IPython on a terminal would print every update.
        self.can_update = hasattr(shell, "kernel")
        if self.can_update:
            self.publish({"text/plain": "tputop is starting."}, transient=self.live)

    def update(self, text: str) -> None:
        if self.can_update:
            self.publish({"text/plain": text}, transient=self.live, update=True)

    def add(self, text: str, html: str = "") -> None:
        self.publish({"text/plain": text} | ({"text/html": html} if html else {}))


def finish(recorder: Recorder, output: Output, seconds: float, status: int) -> None:
    try:
        messages = recorder.stop(seconds, status)
        output.update(f"tputop recorded this cell in {recorder.path}" if recorder.has_sampled else "")
        if messages or not recorder.has_sampled:
            output.add(messages or "tputop: the cell ended before the first sample")
        # Else the file may hold only an earlier run.
        if recorder.has_sampled:
            output.add(recorder.report("text"), recorder.report("html"))
    except (OSError, ValueError) as error:
        output.add(f"tputop: no report: {error}")


@contextlib.contextmanager
def watching(line: str, output: Output) -> Iterator[None]:
    recorder, kernel = None, os.getpid()
    try:
        recorder = Recorder(split_words(line), output.update)
    except (OSError, ValueError, RuntimeError) as error:
        output.update("")
        output.add(f"tputop: this cell runs unwatched: {error}")
    began, status = time.monotonic(), 0
    try:
        if recorder:
            recorder.wait_for_first_snapshot()
        began = time.monotonic()
        yield
    except BaseException as error:
        status = status_of(error)
        # The kernel prints it only after the report, which should name the cause.
        if status == 1:
            add_to_copy(traceback.format_exc())
        raise
    finally:
        # A child that the cell forked leaves through here too.
        if recorder and os.getpid() == kernel:
            finish(recorder, output, time.monotonic() - began, status)


def register(shell: Any) -> None:
    def await_magic(lines: list[str]) -> list[str]:
        """IPython runs a cell in its event loop only if it sees an `await`, and the magic's cell is a string to it."""
        if len(lines) != 1 or not lines[0].startswith(MAGIC_CALL):
            return lines
        try:
            _, cell = ast.literal_eval("(" + lines[0].removeprefix(MAGIC_CALL))
        except (SyntaxError, ValueError):
            return lines
        return ["await " + lines[0]] if awaits(shell, cell) else lines

    async def watch_awaiting(line: str, cell: str) -> object:
        with copying(), watching(line, Output(shell)):
            return await await_cell(shell, cell)

    def tputop(line: str, cell: str) -> object:
        """Shows the TPU's figures while the cell runs, and a report when it ends, fails or is interrupted.

        %%tputop [--record FILE] [OPTION ...]

        The options are those of `tputop record`. The recording goes into FILE, or a new file in this folder.
        """
        if awaits(shell, cell):
            return watch_awaiting(line, cell)
        with copying(), watching(line, Output(shell)):
            return run_cell(shell, cell)

    shell.register_magic_function(tputop, "cell")
    shell.input_transformers_post.append(await_magic)
