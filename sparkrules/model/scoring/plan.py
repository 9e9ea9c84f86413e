"""Building a Spark query from SQL text, whatever the user's columns are called."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable, Sequence

from pyspark.sql import DataFrame

from sparkrules.model.sql.dialects import SqlWriter
from sparkrules.tables.frames import padded_columns, require_columns, spark_types
from sparkrules.tables.types import ColumnType

# The JVM does not compile a method of over 8,000 bytes, and a comparison takes about 100.
_COMPARISONS_PER_METHOD = 48


def own_method(number: str) -> str:
    """The same numeric expression, in a form that Spark compiles as a Java method of its own.

    Spark generates a single method for a stage, and one too large to compile runs many times slower.
    But an expression that occurs twice gets its own method, and is still worked out once.
    """
    return f"least({number}, {number})"


def method_groups(terms: Sequence[str]) -> list[list[str]]:
    """The terms in runs that are each small enough for one method."""
    groups: list[list[str]] = []
    room = 0
    for term in terms:
        comparisons = 1 + term.count(" AND ") + min(term.count(", "), _COMPARISONS_PER_METHOD // 2)
        if comparisons > room:
            groups.append([])
            room = _COMPARISONS_PER_METHOD
        groups[-1].append(term)
        room -= comparisons
    return groups


def number_at(numbers: Iterable[float], sql_type: str, position: str) -> str:
    """A look-up. One literal that Spark splits while planning is much quicker to parse than thousands."""
    return f"CAST(split('{','.join(map(repr, numbers))}', ',') AS ARRAY<{sql_type}>)[{position}]"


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
        self.padded = padded_columns(frame)

    def found_types(self, names: Sequence[str], role: str = "column") -> dict[str, ColumnType | None]:
        """None for a column of the null type."""
        require_columns(self._source, names, role)
        return {name: None if self._declared[name] == "void" else self._types[name] for name in names}

    def read(self, types: dict[str, ColumnType]) -> list[str]:
        """Working copies of the user's columns, in these types."""
        return self.add([self._read(name, column_type) for name, column_type in types.items()])

    def _read(self, name: str, column_type: ColumnType) -> str:
        column = f"rtrim({self.writer.name(name)})" if name in self.padded else self.writer.name(name)
        if column_type == "string" and "collate" in self._declared[name]:
            return f"{column} COLLATE UTF8_BINARY"
        return column if self._declared[name] == column_type else f"CAST({column} AS {column_type})"

    def add(self, expressions: Sequence[str]) -> list[str]:
        names = [f"{self._stem}{len(self.added) + offset}" for offset in range(len(expressions))]
        if names:
            named = (f"{sql} AS {name}" for sql, name in zip(expressions, names, strict=True))
            self.frame = self.frame.selectExpr("*", *named)
            self.added += names
        return names
