"""Reading one line of the printed form, before any name or type is checked."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, Tree, UnexpectedInput, v_args
from lark.lexer import PatternStr

from sparkrules.core.errors import InputError
from sparkrules.core.rules import Condition
from sparkrules.core.spelling import SPACED_KEYS, unquoted
from sparkrules.core.terms import DIFFERENCE, EQUALITY, TIME_PARTS, Term, field, is_derived
from sparkrules.core.values import parse_duration, parse_moment

ByClass = list[tuple[Any, Decimal]]

_STARTS = ["label", "classes", "columns", "conflicts", "counts", "rule", "conditions", "types"]
_STARTS += [key.replace(" ", "_") for key in SPACED_KEYS]
_SPELLINGS = {"=": "==", "<>": "!="}
_TERMINALS = {
    "NAME": "a name",
    "NO_KEYWORD": "a column",
    "STRING": "text in quotes",
    "NUMBER": "a number",
    "MOMENT": "a date",
    "COMPARISON": "a comparison",
    "EQUALS": "'='",
    "CHECK": "a checksum",
    "ZONE": "a time zone",
    "$END": "the end of the line",
}


@dataclass(frozen=True)
class WrittenRule:
    conditions: tuple[Condition, ...] | None
    """None for the default."""
    label_name: str | None
    label: Any
    weight: Decimal | None
    statistics: dict[str, ByClass]
    points: Decimal | None
    """In place of a label."""


@v_args(inline=True)
class _Reader(Transformer):
    """A method per grammar rule. A line's parts come back as a tuple that ends with its comment."""

    def __default__(self, rule: str, children: list[Any], _meta: Any) -> Any:
        is_repetition = rule.startswith("_")  # Lark splices these trees into their parents.
        return Tree(rule, children) if is_repetition else tuple(children)

    def rule(self, *parts: Any) -> tuple[WrittenRule, str | None]:
        *conditions, outcome, weight, statistics, comment = parts
        (name, _, label), points = (outcome, None) if len(outcome) > 1 else ((None,) * 3, outcome[0])
        by_kind = {kind.lower(): counts for kind, counts in filter(None, statistics or ())}
        return WrittenRule(
            conditions[0] if conditions else None, name, label, weight, by_kind, points
        ), comment

    def comparison(self, column: str, op: Token, value: Any) -> Condition:
        return Condition(column, _SPELLINGS.get(op, str(op)), value)

    def comparison_of_columns(self, left: str, op: Token, right: str) -> Condition:
        if is_derived(left):
            raise InputError(f"{left} is compared with a value, not with the column {right!r}.")
        if (plain := _SPELLINGS.get(op, str(op))) in ("==", "!="):
            return Condition(Term(EQUALITY, left, right), "==", plain == "==")
        return Condition(Term(DIFFERENCE, left, right), plain, Decimal(0))

    def path(self, *names: str) -> str:
        return field(*names)

    def time_part(self, part: Token, column: str) -> Term:
        if part.lower() not in TIME_PARTS:
            raise InputError(f"The functions are {', '.join(TIME_PARTS)}, and {str(part)!r} is none of them.")
        return Term(part.lower(), column)

    def arithmetic(self, left: str, op: Token, right: str) -> Term:
        return Term(str(op), left, right)

    def membership(self, column: str, negated: Token | None, values: tuple[Any, ...]) -> Condition:
        return Condition(column, "not in" if negated else "in", values)

    def null_test(self, column: str, negated: Token | None) -> Condition:
        return Condition(column, "is not null" if negated else "is null")

    def type(self, name: Token, precision: Decimal | None, scale: Decimal | None) -> str:
        return name.lower() + ("" if precision is None else f"({precision},{scale})")

    def name(self, token: Token) -> str:
        return unquoted(token) if token.type == "QUOTED_NAME" else str(token)

    def word(self, token: Token) -> str:
        if token.lower() == "null":
            raise InputError("A class cannot be null. For the word, write 'null'.")
        return str(token)

    def text(self, token: Token) -> str:
        return unquoted(token)

    def moment(self, token: Token) -> Any:
        text = token.replace('"', "'").split("'")[1]
        try:
            moment = parse_moment(text)
        except ValueError:
            raise InputError(
                f"{text[:60]!r} is not a date such as 2024-01-31 or 2024-01-31 18:30:00."
            ) from None
        is_day = token.lower().startswith("date") and len(text) <= len("2024-01-31")
        return moment.date() if is_day else moment

    def duration(self, token: Token) -> timedelta:
        amount, unit = re.findall(r"[\d.+-]+|\w+", token)
        return parse_duration(Decimal(amount), unit)

    def binary(self, token: Token) -> bytes:
        try:
            return unquoted(token[1:]).encode("latin-1")
        except UnicodeEncodeError:
            raise InputError("Each character in b'...' is one byte, from \\u0000 to \\u00ff.") from None

    def number(self, number: Decimal) -> Decimal:
        return number

    def true(self) -> bool:
        return True

    def false(self) -> bool:
        return False

    def summary(self, *_derived_from_the_counts: Decimal) -> None:
        return None

    def NUMBER(self, token: Token) -> Decimal:
        return Decimal(str(token))


@cache
def _parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", start=_STARTS, transformer=_Reader())


def read(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        raise InputError(_complaint(text, error)) from None


def _complaint(text: str, error: Any) -> str:
    token = getattr(error, "token", None)
    at_end = token is not None and token.type == "$END"
    found = _TERMINALS["$END"] if at_end else repr(text[error.pos_in_stream :][:30])
    expected = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
    words = sorted(filter(None, map(_terminal_words, expected)))
    return f"Expected {' or '.join(words) or _TERMINALS['$END']}, but found {found}."


def _terminal_words(name: str) -> str:
    if name in _TERMINALS:
        return _TERMINALS[name]
    pattern = _parser().get_terminal(name).pattern
    return repr(pattern.value.upper()) if isinstance(pattern, PatternStr) else ""
