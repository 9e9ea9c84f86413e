"""Derived terms in SQL. `frames.arrow.terms` gives the same values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sparkrules.core import terms
from sparkrules.core.errors import InputError
from sparkrules.core.terms import Term
from sparkrules.core.types import FLOATS, TIMES, ColumnType

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter

_STRFTIME = {"hour": "%H", "day": "%d", "month": "%m"}


def term_sql(writer: SqlWriter, term: Term, types: Mapping[str, ColumnType], zone: str) -> str:
    """A number may come out as NaN. A gap between times is in microseconds."""
    operands = [writer.operand(name, types[name]) for name in term.operands]
    kinds = [types[name] for name in term.operands]
    if set(kinds) <= set(TIMES):
        if terms.needs_clock(term, types):
            at = kinds.index("timestamp")
            operands[at], kinds[at] = _on_the_clock(writer, operands[at], zone), "timestamp_ntz"
        return _of_times(writer, term.op, operands, kinds)
    if term.op == terms.EQUALITY and not set(kinds) & set(FLOATS):
        return f"({operands[0]} = {operands[1]})"
    left, right = (
        operand if kind == "double" else writer.cast(operand, "double")
        for operand, kind in zip(operands, kinds, strict=True)
    )
    if term.op == terms.EQUALITY:
        nans = " OR ".join(filter(None, map(writer.is_nan, operands, kinds))) or writer.literal(False)
        return f"(CASE WHEN NOT ({nans}) THEN {left} = {right} END)"
    if (scale := 10 ** terms.exact_places(kinds)) > 1:
        left, right = (f"ROUND({number} * {scale})" for number in (left, right))
    if term.op == terms.RATIO:
        return f"({left} / NULLIF({right}, 0))"
    return f"(({left} - {right}) / {scale})" if scale > 1 else f"({left} - {right})"


def _on_the_clock(writer: SqlWriter, timestamp: str, zone: str) -> str:
    if writer.templates.clock is not None:
        return writer.templates.clock.format(timestamp, zone=writer.text(zone))
    if zone != "UTC":
        raise InputError(f"{writer.dialect} knows no time zones, and the model reads times in {zone}.")
    return timestamp


def _of_times(writer: SqlWriter, op: str, operands: list[str], kinds: list[ColumnType]) -> str:
    templates = writer.templates
    if op == "weekday":
        return templates.weekday.format(*operands)
    if op in terms.TIME_PARTS:
        return templates.part.format(*operands, part=op.upper(), code=_STRFTIME[op])
    left, right = (templates.micros[kind].format(one) for one, kind in zip(operands, kinds, strict=True))
    return f"({left} {'=' if op == terms.EQUALITY else '-'} {right})"
