"""Building a Spark query from SQL text, whatever the user's columns are called."""

from __future__ import annotations

import re
import uuid
from collections import Counter
from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkrules.errors import InputError
from sparkrules.model.sql.dialects import SqlWriter
from sparkrules.tables.frames import require_columns, spark_column, spark_types
from sparkrules.tables.types import ColumnType

# The JVM does not compile a method of over 8,000 bytes, and a comparison takes about 100.
_COMPARISONS_PER_METHOD = 48


def in_methods(terms: Sequence[str], combine: Callable[[Sequence[str]], str]) -> list[str]:
    """The terms, combined a few at a time into numeric expressions that each run as a compiled method.

    Spark generates a single Java method for a stage, and one too large to compile runs many times
    slower. But an expression that occurs twice gets a method of its own, and is still worked out once.
    """
    groups: list[list[str]] = []
    room = 0
    for term in terms:
        comparisons = 1 + term.count(" AND ") + min(term.count(", "), _COMPARISONS_PER_METHOD // 2)
        if comparisons > room:
            groups.append([])
            room = _COMPARISONS_PER_METHOD
        groups[-1].append(term)
        room -= comparisons
    return [f"least({sql}, {sql})" for sql in map(combine, groups)]


class _Writer(SqlWriter):
    def text(self, value: str) -> str:
        """Bytes wherever an escape is needed, since a session setting changes what escapes mean."""
        is_plain = value.isprintable() and not re.search(r"['\\$]", value)
        return f"'{value}'" if is_plain else f"CAST(X'{value.encode().hex()}' AS STRING)"


class Plan:
    """A DataFrame to which steps add working columns, under names that are safe in SQL."""

    def __init__(self, frame: DataFrame) -> None:
        self.frame = self._source = frame
        self.added: list[str] = []
        self.writer = _Writer("spark")
        self._stem = f"_{uuid.uuid4().hex[:8]}_"
        self._types = spark_types(frame)
        self._declared = dict(frame.dtypes)

    def found_types(self, names: Sequence[str], role: str = "column") -> dict[str, ColumnType | None]:
        """None for a column of the null type."""
        require_columns(self._source, names, role)
        spellings = Counter(name.lower() for name in self._source.columns)
        for name in names:
            if spellings[name.lower()] > 1:
                raise InputError(f"The table has columns that differ from {name!r} only by case. Rename one.")
        return {name: None if self._declared[name] == "void" else self._types[name] for name in names}

    def read(self, types: dict[str, ColumnType]) -> list[str]:
        """Working copies of the user's columns, in these types."""
        names = self._new_names(len(types))
        columns = [self._read(*source).alias(name) for source, name in zip(types.items(), names, strict=True)]
        self.frame = self.frame.select("*", *columns)
        return names

    def _read(self, name: str, column_type: ColumnType) -> Column:
        column = spark_column(name)
        if column_type == "string" and "collate" in self._declared[name]:
            return F.collate(column, "UTF8_BINARY")
        return column if self._declared[name] == column_type else column.cast(column_type)

    def add(self, expressions: Sequence[str]) -> list[str]:
        names = self._new_names(len(expressions))
        if names:
            named = (f"{sql} AS {name}" for sql, name in zip(expressions, names, strict=True))
            self.frame = self.frame.selectExpr("*", *named)
        return names

    def _new_names(self, count: int) -> list[str]:
        names = [f"{self._stem}{len(self.added) + offset}" for offset in range(count)]
        self.added += names
        return names
