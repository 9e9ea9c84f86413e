"""SQL built as text, because building it a node at a time costs a call to the JVM per node."""

import re
from collections.abc import Callable, Iterable, Sequence

# One CASE of a few hundred rules overflows Spark's code generation.
RULES_PER_CASE = 50
# Engines limit the depth of an expression and the arguments of a function.
_GROUP = 32


def backticked(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def spark_text(value: str) -> str:
    """In hexadecimal wherever a quoting rule, a session setting or `${...}` substitution could alter it."""
    is_plain = value.isprintable() and not re.search(r"['\\$<>]", value)
    return f"'{value}'" if is_plain else f"CAST(X'{value.encode().hex()}' AS STRING)"


def spark_is_in(expression: str, texts: Iterable[str]) -> str:
    listed = ", ".join(map(spark_text, sorted(set(texts))))
    return f"{expression} IN ({listed})" if listed else "false"


def _grouped(terms: Sequence[str], join: Callable[[Sequence[str]], str]) -> Sequence[str]:
    while len(terms) > _GROUP:
        terms = [join(terms[start : start + _GROUP]) for start in range(0, len(terms), _GROUP)]
    return terms


def joined(operator: str, terms: Sequence[str]) -> str:
    """`a + b + ...` as a shallow tree."""
    return operator.join(_grouped(terms, lambda group: f"({operator.join(group)})"))


def call(function: str, arguments: Sequence[str], separator: str = ", ") -> str:
    """A call of an associative function such as COALESCE, with any number of arguments."""

    def join(group: Sequence[str]) -> str:
        return f"{function}({separator.join(group)})" if len(group) > 1 else group[0]

    return join(_grouped(arguments, join))


def first_of(branches: Sequence[tuple[str, str]], otherwise: str, size: int = RULES_PER_CASE) -> str:
    """The result of the first branch whose test holds."""
    if not branches:
        return otherwise
    lines = [f"  WHEN {test} THEN {result}" for test, result in branches]
    if any(result.startswith("CAST(NULL") for _, result in branches):
        size = len(lines)  # COALESCE would pass over a result that is null.
    groups = [lines[start : start + size] for start in range(0, len(lines), size)]
    groups[-1].append(f"  ELSE {otherwise}")
    return call("COALESCE", ["\n".join(["CASE", *group, "END"]) for group in groups])
