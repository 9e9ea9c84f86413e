"""Columns of a Spark frame, as SQL text."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sparkrules.core.types import ColumnType, Value
from sparkrules.frames.long_texts import LONG_BYTES, digested_sql
from sparkrules.frames.protocol import Column
from sparkrules.frames.sql.dialects import SqlWriter
from sparkrules.frames.sql.text import call, joined, spark_text


def _operator(symbol: str) -> Callable[[Sql, Column], Any]:
    return lambda left, right: Sql(f"({left} {symbol} {sql(right)})")


class Sql:
    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text

    def __invert__(self) -> Sql:
        return Sql(f"(NOT {self})")

    __add__, __sub__, __mul__, __truediv__ = map(_operator, "+-*/")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__, __and__, __or__ = map(_operator, ("=", "<>", "AND", "OR"))  # type: ignore[assignment]


def sql(column: Column) -> str:
    """Also of a plain number."""
    if isinstance(column, float):
        return f"{float(column)!r}D" if math.isfinite(column) else f"double('{column}')"
    return str(column)


class SparkWriter(SqlWriter):
    def text(self, value: str) -> str:
        return spark_text(value)


class SparkFunctions:
    writer = SparkWriter("spark")

    def where(self, condition: Column, then: Column, otherwise: Column) -> Sql:
        return Sql(f"IF({sql(condition)}, {sql(then)}, {sql(otherwise)})")

    def greatest(self, numbers: Sequence[Column]) -> Sql:
        return Sql(call("greatest", list(map(sql, numbers))))

    def least(self, numbers: Sequence[Column]) -> Sql:
        return Sql(call("least", list(map(sql, numbers))))

    def sum(self, numbers: Sequence[Column]) -> Sql:
        return Sql(f"({joined(' + ', list(map(sql, numbers)))})")

    def rint(self, number: Column) -> Sql:
        return Sql(f"rint({number})")

    def as_integer(self, number: Column) -> Sql:
        return Sql(f"bigint({number})")

    def is_present(self, values: Column) -> Sql:
        return Sql(f"({values} IS NOT NULL)")

    def digested(self, text: Column) -> Sql:
        return Sql(digested_sql(str(text)))

    def bounded(self, binary: Column) -> Sql:
        return self.where(f"length({binary}) >= {len(LONG_BYTES)}", self.writer.literal(LONG_BYTES), binary)

    def take(self, numbers: Sequence[float], position: Column) -> Sql:
        """One literal that Spark splits while planning is much quicker to parse than thousands."""
        listed = np.asarray(numbers)
        sql_type = "DOUBLE" if listed.dtype.kind == "f" else "BIGINT"
        text = ",".join(map(repr, listed.tolist()))
        taken = f"CAST(split('{text}', ',') AS ARRAY<{sql_type}>)[int({position})]"
        return Sql(f"nanvl({taken}, NULL)" if np.isnan(listed).any() else taken)

    def take_values(self, values: Sequence[Value], column_type: ColumnType, position: Column) -> Sql:
        listed = ", ".join(map(self.writer.literal, values))
        return Sql(f"CAST(array({listed}) AS ARRAY<{column_type}>)[int({position})]")

    def reasons(
        self, tenths: Sequence[Column], named: Sequence[Column], texts: Sequence[str]
    ) -> tuple[Sql, Sql]:
        pairs = (
            f"named_struct('less', -{amount}, 'at', {at})" for amount, at in zip(tenths, named, strict=True)
        )
        ranked = f"filter(sort_array(array({', '.join(pairs)})), one -> one.less < 0)"
        text = self.take_values(texts, "string", "one.at")
        listed = f"transform({ranked}, one -> named_struct('reason', {text}, 'points', -one.less / 10D))"
        words = f"transform({listed}, one -> concat(one.reason, ' (+', one.points, ')'))"
        return Sql(f"array_join({words}, '; ')"), Sql(listed)

    def look_up(self, numbers: Mapping[int, int], key: Column) -> Sql:
        keys = defaultdict(list)
        for known, number in numbers.items():
            keys[number].append(f"{known}L")
        cases = (f"WHEN {key} IN ({', '.join(alike)}) THEN {number}L" for number, alike in keys.items())
        return Sql(f"CASE {' '.join(cases)} END")
