"""Pieces of Spark SQL. They are built as text, because a thousand columns of `Column` calls take seconds."""

from collections.abc import Iterable

from sparkrules.command.failures import REFUSAL_END, REFUSAL_START

# Always true, but the optimiser cannot know, and so moves no later filter in front of it.
OPAQUE_TRUE = "spark_partition_id() >= 0"


def text(value: str) -> str:
    """A literal in hexadecimal, which no quoting rule or variable substitution can alter."""
    return f"CAST(X'{value.encode().hex()}' AS STRING)"


def is_in(expression: str, values: Iterable[str]) -> str:
    listed = ", ".join(map(text, sorted(set(values))))
    return f"{expression} IN ({listed})" if listed else "false"


def refuse(message: str, *values: str) -> str:
    """Fails the job with what the command reports as bad input. Each `{}` quotes one of the SQL values."""
    first, *rest = map(text, f"{REFUSAL_START}{message}{REFUSAL_END}".rsplit("{}", len(values)))
    filled = (
        f"chr(39), left({value}, 80), chr(39), {part}" for value, part in zip(values, rest, strict=True)
    )
    return f"raise_error(concat({first}, {', '.join(filled)}))"
