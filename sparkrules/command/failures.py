"""Turning any failure into one line and an exit code."""

import re

import click

from sparkrules.core.errors import LASTING_STORAGE_FAULT, InputError, StorageError, storage_failure
from sparkrules.io.refusals import LONGEST_MESSAGE, REFUSAL_END, REFUSAL_START, spark_message

FAILED, BAD_INPUT, GATE_FAILED, INTERRUPTED = 1, 2, 3, 130


# What Spark says when the fault is in the data or the options, so that a retry cannot help.
_BAD_INPUT = re.compile(
    r"ParseException|NumberFormatException|DateTimeException|SparkUpgradeException|DATA_SOURCE_NOT_FOUND"
    r"|DIVIDE_BY_ZERO|not a Parquet file|can not read class|Malformed ORC|Not a valid ORC|[Nn]ot a gzip"
    r"|PARQUET_COLUMN_DATA_TYPE_MISMATCH|Parquet column cannot be converted|UnsupportedCharsetException"
)
# These too, unless they only wrap an outage.
_USUALLY_BAD_INPUT = re.compile(
    r"AnalysisException|IllegalArgumentException|TextParsingException|MALFORMED_RECORD"
    r"|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE_SCHEMAS"
)
_OUTAGE = re.compile(
    r"java\.io\.(Interrupted)?IOException|java\.net\.(Socket|Connect|UnknownHost|NoRouteToHost)\w*Exception"
    r"|hadoop\.ipc\.\w+Exception|hadoop\.fs\.s3a\.AWS\w+Exception|BlockMissingException"
    r"|TTransportException|Unable to instantiate \S*MetaStoreClient"
)
_ADVICE = {
    "COLUMN_ALREADY_EXISTS": "Spark takes names that differ only by case for the same.",
    "TIMESTAMP(NANOS": "Spark has no nanosecond times. In pandas, save with coerce_timestamps='us'.",
    "Relative path in absolute URI": "Hadoop allows no pattern such as * in a path that holds a colon.",
}
_JVM_ENDED = "Spark's JVM has ended, most likely for lack of memory. Raise spark.driver.memory."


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
    if isinstance(error, StorageError):
        return FAILED, text
    if isinstance(error, ConnectionRefusedError) or type(error).__name__ == "Py4JNetworkError":
        return FAILED, _JVM_ENDED
    if isinstance(error, OSError):
        return _cause(
            storage_failure(f"{error.strerror or error}: {error.filename or ''}".rstrip(": "), error)
        )
    if type(error).__module__.startswith(("pyspark", "py4j")):
        return _spark_cause(error)
    return (
        FAILED,
        f"{type(error).__name__}: {text[:LONGEST_MESSAGE]} (run with --verbose for the stack trace)",
    )


def _spark_cause(error: BaseException) -> tuple[int, str]:
    text = f"{type(error).__name__} {error}"
    message = " ".join([spark_message(error), *(advice for sign, advice in _ADVICE.items() if sign in text)])
    if _BAD_INPUT.search(text) or LASTING_STORAGE_FAULT.search(text):
        return BAD_INPUT, message
    if outage := _OUTAGE.search(text):
        said = text[outage.start() :].partition("\n")[0][:LONGEST_MESSAGE].rstrip(". ")
        return FAILED, f"The storage failed: {said}. Run with --verbose for Spark's log."
    if _USUALLY_BAD_INPUT.search(text):
        return BAD_INPUT, message
    return FAILED, f"Spark failed: {message} Run with --verbose for its log."


def _one_line(message: str) -> str:
    """Also keeps a cell's control characters from driving the terminal."""
    joined = " ".join(line.strip() for line in message.splitlines())
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in joined)
