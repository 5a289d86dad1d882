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
    """Splits a line as a shell does. shlex by itself would start a comment inside `run#1.jsonl`."""
    stream = io.StringIO(line)
    lexer = shlex.shlex(stream, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    while True:
        rest_is_comment = line[stream.tell() :].lstrip().startswith("#")
        word = None if rest_is_comment else lexer.get_token()
        if word is None:
            return words
        words.append(word)


def ends_in_semicolon(source: str) -> bool:
    """In a notebook, a semicolon after the last expression hides its value."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    code = [token.string for token in tokens if token.string.strip() and token.type != tokenize.COMMENT]
    return code[-1] == ";"


def compile_cell(shell: Any, cell: str, flags: int = 0) -> list[CodeType]:
    """Compiles the cell's statements, and then by itself its last expression, if the value of that is to be shown."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, shell.execution_count)
    with shell.compile.extra_flags(flags):
        tree = shell.transform_ast(shell.compile.ast_parse(source, name))
        ends_in_expression = bool(tree.body) and isinstance(tree.body[-1], ast.Expr)
        if not ends_in_expression or ends_in_semicolon(source):
            return [shell.compile(tree, name, "exec")]
        last_statement = tree.body.pop()
        expression = shell.compile(ast.Expression(last_statement.value), name, "eval")
        return [shell.compile(tree, name, "exec"), expression]


def run_cell(shell: Any, cell: str) -> object:
    """Returns the last expression's value. Unlike `shell.run_cell`, it lets an error through to stop "Run All"."""
    value = None
    for code in compile_cell(shell, cell):
        value = eval(code, shell.user_global_ns, shell.user_ns)
    return value


async def await_cell(shell: Any, cell: str) -> object:
    """Runs a cell that has an `await` outside any function, and returns the last expression's value."""
    value = None
    for code in compile_cell(shell, cell, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        value = eval(code, shell.user_global_ns, shell.user_ns)
        if code.co_flags & inspect.CO_COROUTINE:
            value = await value
    return value


def awaits(shell: Any, cell: str) -> bool:
    """Whether the cell has an `await` outside any function."""
    try:
        return bool(shell.should_run_async(cell, transformed_cell=shell.transform_cell(cell)))
    except SyntaxError:
        return False


def status_of(error: BaseException) -> int:
    """The exit status of a script that ended with this exception."""
    # A kernel interrupts a cell that awaits by cancelling it.
    if isinstance(error, (KeyboardInterrupt, asyncio.CancelledError)):
        return 128 + signal.SIGINT
    is_clean_exit = isinstance(error, SystemExit) and not error.code
    return 0 if is_clean_exit else 1


class Output:
    """What tputop adds to one cell's output: a live text that is replaced in place, and what is added below it."""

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
        forms = {"text/plain": text}
        if html:
            forms["text/html"] = html
        self.publish(forms)


def finish(recorder: Recorder, output: Output, seconds: float, status: int) -> None:
    """Stops the recorder, and shows its messages and the report."""
    try:
        messages = recorder.stop(seconds, status)
        output.update(f"tputop recorded this cell in {recorder.path}" if recorder.has_sampled else "")
        if messages or not recorder.has_sampled:
            output.add(messages or "tputop: the cell ended before the first sample")
        # Without a sample there is no report, since the file may hold only an earlier run.
        if recorder.has_sampled:
            output.add(recorder.report("text"), recorder.report("html"))
    except (OSError, ValueError) as error:
        output.add(f"tputop: no report: {error}")


@contextlib.contextmanager
def watching(line: str, output: Output) -> Iterator[None]:
    """Records while the body runs, and reports on it however it ends."""
    recorder = None
    kernel_pid = os.getpid()
    try:
        recorder = Recorder(split_words(line), output.update)
    except (OSError, ValueError, RuntimeError) as error:
        output.update("")
        output.add(f"tputop: this cell runs unwatched: {error}")
    began = time.monotonic()
    status = 0
    try:
        if recorder:
            recorder.wait_for_first_snapshot()
        began = time.monotonic()
        yield
    except BaseException as error:
        status = status_of(error)
        # The kernel prints the traceback only after the report, which needs it in order to name the cause.
        if status == 1:
            add_to_copy(traceback.format_exc())
        raise
    finally:
        # A child that the cell forked leaves through here too.
        if recorder and os.getpid() == kernel_pid:
            finish(recorder, output, time.monotonic() - began, status)


def register(shell: Any) -> None:
    def await_magic(lines: list[str]) -> list[str]:
        """Puts `await` before the magic's call if its cell awaits.

        IPython runs a cell in its event loop only if it sees an `await`, and the magic's cell is only a string to it.
        """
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
