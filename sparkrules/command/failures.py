"""Turning any failure into one line and an exit code."""

from __future__ import annotations

import re

import click

from sparkrules.errors import InputError

FAILED, BAD_INPUT, GATE_FAILED, INTERRUPTED = 1, 2, 3, 130

# A reader that finds a bad row inside a Spark job wraps its message in these.
REFUSAL_START, REFUSAL_END = "<<sparkrules: ", " :sparkrules>>"

# What Spark raises when the fault is in the data or the options, so that a retry cannot help.
_BAD_INPUT = re.compile(
    r"AnalysisException|ParseException|IllegalArgumentException|NumberFormatException|DateTimeException"
    r"|SparkUpgradeException|TextParsingException|DATA_SOURCE_NOT_FOUND|MALFORMED_RECORD|DIVIDE_BY_ZERO"
    r"|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE_SCHEMAS|not a Parquet file|Malformed ORC|Not a valid ORC"
    r"|PARQUET_COLUMN_DATA_TYPE_MISMATCH|Parquet column cannot be converted|No FileSystem for scheme"
    r"|ClassNotFoundException|UnsupportedCharsetException|Permission denied|Not a gzip|not a gzip"
)
_LONGEST = 600


class GateFailed(Exception):
    """A model missed a threshold that the user set."""


def describe(error: BaseException) -> tuple[int, str]:
    """The exit code and the last line of a command that ended with this error."""
    if _was_interrupted(error):
        return INTERRUPTED, "Interrupted."
    if isinstance(error, GateFailed):
        return GATE_FAILED, _one_line(f"Failed: {error}")
    code, message = _cause(error)
    return code, _one_line(f"Error: {message}")


def _was_interrupted(error: BaseException | None) -> bool:
    """Cleaning up after Ctrl-C can fail in turn."""
    return isinstance(error, KeyboardInterrupt) or (error is not None and _was_interrupted(error.__context__))


def _cause(error: BaseException) -> tuple[int, str]:
    if isinstance(error, click.ClickException):
        return BAD_INPUT, error.format_message()
    text = str(error)
    if refusal := re.search(f"{REFUSAL_START}(.*?){REFUSAL_END}", text, re.DOTALL):
        return BAD_INPUT, refusal[1]
    if isinstance(error, InputError):
        return BAD_INPUT, text
    if isinstance(error, PermissionError | FileNotFoundError | FileExistsError | NotADirectoryError):
        return BAD_INPUT, f"{error.strerror}: {error.filename}"
    if type(error).__module__.startswith(("pyspark", "py4j")):
        if _BAD_INPUT.search(type(error).__name__ + text):
            return BAD_INPUT, spark_message(error)
        return FAILED, f"Spark failed: {spark_message(error)} Run with --verbose for its log."
    return FAILED, f"{type(error).__name__}: {text[:_LONGEST]} (run with --verbose for the stack trace)"


def spark_message(error: BaseException) -> str:
    """Spark's own sentence for a failure, without the plan and the stack trace around it."""
    text = str(error).strip()
    # In order: what a Python worker raised, the first of Spark's named errors, the innermost Java cause.
    worker = re.findall(r"^[\w.]*Error: .*", text, re.MULTILINE)[-1:]
    named = re.findall(r"\[[A-Z_.]{8,}\] .*", text)[:1]
    java = re.findall(r"^(?:Caused by)?: (.*)", text, re.MULTILINE)[-1:]
    line = (worker or named or java or text.splitlines() or [type(error).__name__])[0]
    return re.sub(r"\s*(SQLSTATE: \w+|; line \d+ pos \d+).*", "", line)[:_LONGEST].rstrip(";. ") + "."


def _one_line(message: str) -> str:
    """Also keeps a cell's control characters from driving the terminal."""
    joined = " ".join(line.strip() for line in message.splitlines())
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in joined)
