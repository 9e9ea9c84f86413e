"""Pieces of Spark SQL. Readers build text, because a thousand columns of `Column` calls take seconds."""

from collections.abc import Iterable

from sparkrules.command.failures import REFUSAL_END, REFUSAL_START


def text(value: str) -> str:
    """A literal in hexadecimal, which no quoting rule or variable substitution can alter."""
    return f"CAST(X'{value.encode().hex()}' AS STRING)"


def is_in(expression: str, values: Iterable[str]) -> str:
    listed = ", ".join(map(text, sorted(set(values))))
    return f"{expression} IN ({listed})" if listed else "false"


def refuse(before: str, quoted: str, after: str) -> str:
    """Fails the job with a message around the start of a value, which the command reports as bad input."""
    start, end = text(f"{REFUSAL_START}{before}'"), text(f"'{after}{REFUSAL_END}")
    return f"raise_error(concat({start}, left({quoted}, 80), {end}))"
