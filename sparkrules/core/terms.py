"""Terms: what a condition tests where that is not a column as it stands, such as `hour(at)` or `a / b`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.spelling import name_text, unquoted
from sparkrules.core.types import INTEGERS, TIMES, ColumnType, arrow_type, is_decimal, is_number

FIELD, RATIO, DIFFERENCE, EQUALITY = ".", "/", "-", "=="
PAIRS = (RATIO, DIFFERENCE, EQUALITY)
TIME_PARTS = ("hour", "weekday", "day", "month")

_MOST_EXACT_PLACES = 8
_NAME = r"[^\W\d]\w*|`(?:[^`\\]|\\.)*`"
_PATH = rf"(?:{_NAME})(?:\.(?:{_NAME}))*"
_PRINTED = re.compile(rf"({'|'.join(TIME_PARTS)})\(({_PATH})\)|({_PATH})(?: ({'|'.join(PAIRS)}) ({_PATH}))?")


class Term(str):
    """It is its own printed text, so it can stand wherever a column's name does.

    A field's operands are the names along its path. Any other term's are columns or fields.
    """

    op: str
    operands: tuple[str, ...]

    def __new__(cls, op: str, *operands: str) -> Term:
        words = list(map(column_text, operands))
        joint = op if op == FIELD else f" {op} "
        term = super().__new__(cls, f"{op}({words[0]})" if op in TIME_PARTS else joint.join(words))
        term.op, term.operands = op, operands
        return term

    def __getnewargs__(self) -> Any:
        return (self.op, *self.operands)


def column_text(column: str) -> str:
    return str(column) if isinstance(column, Term) else name_text(column)


def op_of(column: str) -> str | None:
    return column.op if isinstance(column, Term) else None


def is_derived(column: str) -> bool:
    """Whether it is worked out, rather than read as a column or a field is."""
    return op_of(column) not in (None, FIELD)


def path_of(column: str) -> tuple[str, ...]:
    """The table's own column, and then the fields within it."""
    return column.operands if isinstance(column, Term) else (column,)


def field(*path: str) -> str:
    return Term(FIELD, *path) if len(path) > 1 else path[0]


def inputs_of(tested: Iterable[str]) -> list[str]:
    """The columns and fields that must be read."""
    names = (one.operands if isinstance(one, Term) and is_derived(one) else [one] for one in tested)
    return list({(name, op_of(name)): name for some in names for name in some}.values())


def resolved(name: str, columns: Collection[str]) -> str:
    """The column of this name if there is one, or else the term that prints so."""
    if isinstance(name, Term) or name in columns or not (printed := _PRINTED.fullmatch(name)):
        return name
    part, of, left, op, right = printed.groups()
    operands = [
        field(*(unquoted(word) if word[0] == "`" else word for word in re.findall(_NAME, path)))
        for path in (of, left, right)
        if path
    ]
    return Term(part or op, *operands) if part or op else operands[0]


def tested_type(column: str, types: Mapping[str, ColumnType]) -> ColumnType:
    """Of a column or a term, given the types of the columns and fields."""
    for name in inputs_of([column]):
        if name not in types:
            raise InputError(f"There is no column {name!r}.{suggestion(name, types)}")
    if not (isinstance(column, Term) and is_derived(column)):
        return types[column]
    given = [types[name] for name in column.operands]
    are_numbers, are_times = all(map(is_number, given)), set(given) <= set(TIMES)
    if column.op in TIME_PARTS and are_times and (column.op, *given) != ("hour", "date"):
        return "int"
    if column.op in (RATIO, DIFFERENCE) and are_numbers:
        return "double"
    if column.op == DIFFERENCE and are_times:
        return "duration"
    if column.op == EQUALITY and (are_numbers or are_times or given[0] == given[1]):
        return "boolean"
    raise InputError(f"{column} cannot be worked out from {' and '.join(given)}.")


def needs_clock(term: Term, types: Mapping[str, ColumnType]) -> bool:
    """Whether it reads a timestamp as a clock in the model's time zone shows it. Two timestamps need none."""
    return [types[name] for name in term.operands].count("timestamp") == 1


def exact_places(types: Collection[ColumnType]) -> int:
    """Decimals are first made whole by so many places, or 0.30 - 0.20 would fall short of 0.10."""
    places = max((arrow_type(kind).scale for kind in types if is_decimal(kind)), default=0)
    are_exact = all(kind in INTEGERS or is_decimal(kind) for kind in types)
    return places if are_exact and places <= _MOST_EXACT_PLACES else 0
