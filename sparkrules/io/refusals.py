"""Refusing a bad row from inside a Spark job, and reading the reason out of Spark's error."""

import re

from sparkrules.frames.sql.text import spark_text

# A reader that finds a bad row inside a Spark job wraps its message in these.
REFUSAL_START, REFUSAL_END = "<<sparkrules: ", " :sparkrules>>"
LONGEST_MESSAGE = 600

# Always true, but the optimiser cannot know, and so moves no later filter in front of it.
OPAQUE_TRUE = "spark_partition_id() >= 0"


def refuse(message: str, *values: str) -> str:
    """Fails the job with what the command reports as bad input. Each `{}` quotes one of the SQL values."""
    first, *rest = map(spark_text, f"{REFUSAL_START}{message}{REFUSAL_END}".rsplit("{}", len(values)))
    filled = (
        f"chr(39), left({value}, 80), chr(39), {part}" for value, part in zip(values, rest, strict=True)
    )
    return f"raise_error(concat({first}, {', '.join(filled)}))"


def spark_message(error: BaseException) -> str:
    """Spark's own sentence for a failure, without the plan and the stack trace around it."""
    text = str(error).strip()
    # In order: what a Python worker raised, the first of Spark's named errors, the innermost Java cause.
    worker = re.findall(r"^[\w.]*Error: .*", text, re.MULTILINE)[-1:]
    named = re.findall(r"\[[A-Z_.]{8,}\] .*", text)[:1]
    java = re.findall(r"^(?:Caused by)?: (.*)", text, re.MULTILINE)[-1:]
    line = (worker or named or java or text.splitlines() or [type(error).__name__])[0]
    return re.sub(r"\s*(SQLSTATE: \w+|; line \d+ pos \d+).*", "", line)[:LONGEST_MESSAGE].rstrip(";. ") + "."
