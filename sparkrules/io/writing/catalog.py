"""What Spark's catalog says of a table, and which tables a DataFrame reads."""

from __future__ import annotations

import io
import re
from contextlib import redirect_stdout
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PART = r"(?:\w+|`(?:[^`]|``)+`)"
_TABLE_IN_PLAN = re.compile(rf"(?:SubqueryAlias|RelationV2\[.*\]) ({_PART}(?:\.{_PART})+)")


class Description(NamedTuple):
    provider: str
    location: str | None
    layout: str
    """The SQL clause that partitions or clusters a table alike, or nothing."""


def describe(spark: SparkSession, table: str) -> Description:
    rows = [(row[0], row[1]) for row in spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()]
    headings = [name for name, _ in rows]

    def section(heading: str) -> list[tuple[str, str]]:
        below = rows[headings.index(heading) + 1 :] if heading in headings else []
        entries = (row for row in below if row[0] != "# col_name")
        return list(takewhile(lambda row: row[0] and not row[0].startswith("# "), entries))

    def columns(heading: str) -> list[str]:
        return [name if name.startswith("`") else f"`{name}`" for name, _ in section(heading)]

    transforms = [transform for name, transform in section("# Partitioning") if name.startswith("Part ")]
    clauses = {
        "PARTITIONED BY": transforms or columns("# Partition Information"),
        "CLUSTER BY": columns("# Clustering Information"),
    }
    layout = " ".join(f"{clause} ({', '.join(parts)})" for clause, parts in clauses.items() if parts)
    details = dict(section("# Detailed Table Information"))
    return Description(details.get("Provider", "").lower(), details.get("Location"), layout)


def tables_read(frame: DataFrame) -> set[str]:
    """Their full names, through any depth of views. Only the printed plan tells: Iceberg lists no files."""
    with redirect_stdout(io.StringIO()) as plans:
        frame.explain(extended=True)
    analysed = plans.getvalue().partition("== Analyzed")[2].partition("== Optimized")[0]
    return set(_TABLE_IN_PLAN.findall(analysed))
