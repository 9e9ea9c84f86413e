"""Comparing new rows with those that an earlier run left."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparkrules.io.writing.formats import MICROSECONDS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def rows_beyond(frame: DataFrame, other: DataFrame, *, empty_is_null: bool = False) -> DataFrame:
    """`exceptAll`, which itself cannot compare maps. A CSV file does not tell empty text from null."""
    ours, theirs = (_numbered(one, empty_is_null) for one in (frame, other))
    return (
        ours.join(theirs.select("key", "copy"), ["key", "copy"], "left_anti")
        .drop("key", "copy")
        .toDF(*frame.columns)
    )


def _numbered(frame: DataFrame, empty_is_null: bool) -> DataFrame:
    names = [f"c{place}" for place in range(len(frame.columns))]
    cells = (
        f"nullif({name}, '') AS {name}" if empty_is_null and kind == "string" else name
        for name, (_, kind) in zip(names, frame.dtypes, strict=True)
    )
    options = ", ".join(f'"{part}"' for option in MICROSECONDS.items() for part in option)
    keyed = frame.toDF(*names).selectExpr("*", f"to_json(struct({', '.join(cells)}), map({options})) AS key")
    return keyed.selectExpr("*", "row_number() OVER (PARTITION BY key ORDER BY key) AS copy")
