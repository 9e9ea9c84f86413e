"""A Spark DataFrame, to which each step adds working columns under names that are safe in SQL."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkrules.core.rules import Condition
from sparkrules.core.terms import Term, is_derived, tested_type
from sparkrules.core.types import FLOATS, ColumnType, Value, arrow_type
from sparkrules.frames.arrow.arrays import standardize
from sparkrules.frames.long_texts import digested_sql, texts_among
from sparkrules.frames.protocol import Column, Columns, Frame, Matches
from sparkrules.frames.spark.expressions import SparkFunctions, Sql, sql
from sparkrules.frames.spark.mapping import collect_arrow
from sparkrules.frames.spark.matches import SparkMatches
from sparkrules.frames.spark.schema import columns_and_fields, is_padded, type_of_spark
from sparkrules.frames.sql.terms import term_sql
from sparkrules.frames.sql.text import backticked, spark_is_in


class SparkFrame(Frame):
    is_remote = True
    functions: SparkFunctions = SparkFunctions()

    def __init__(self, df: DataFrame) -> None:
        self.df = self._source = df
        self.names, self._schema = df.columns, columns_and_fields(df.schema)
        self.padded = {name for name, column in self._schema.items() if is_padded(column)}
        self._types = {name: type_of_spark(column) for name, column in self._schema.items()}
        self._declared = {name: column.dataType.simpleString() for name, column in self._schema.items()}
        self._stem, self._added = f"_{uuid.uuid4().hex[:8]}_", 0

    def origin(self) -> str:
        try:
            files = sorted(self._source.inputFiles())
        except Exception:  # Some catalogs forbid listing files; the rules do not depend on it.
            files = []
        if len(files) > 1:
            return f"{len(files):,} files, from {files[0]} to {files[-1]}"
        return files[0] if files else "a Spark DataFrame"

    def type_of(self, name: str) -> ColumnType:
        return self._types[name]

    def keys_of(self, name: str) -> Sequence[str]:
        return getattr(self._schema[name].dataType, "names", ())

    def found_type(self, name: str) -> ColumnType | None:
        return None if self._declared[name] == "void" else self._types[name]

    def read(self, name: str, column_type: ColumnType | None = None, *, keep_nan: bool = False) -> Sql:
        column = self.functions.writer.name(str(name) if name in self.names else name)
        column_type = column_type or self._types[name]
        if column_type == "string" and "collate" in self._declared[name]:  # It would change equality.
            column = f"({column} COLLATE UTF8_BINARY)"
        elif self._declared[name] != column_type:
            column = (
                f"CAST({column} AS {'INTERVAL DAY TO SECOND' if column_type == 'duration' else column_type})"
            )
        if name in self.padded:
            return Sql(f"rtrim({column})")
        return Sql(
            f"IF(isnan({column}), NULL, {column})" if column_type in FLOATS and not keep_nan else column
        )

    def numbers(self, name: str, missing: float) -> Sql:
        return Sql(f"coalesce({self.read(name, 'double')}, {sql(float(missing))})")

    def match(
        self, rules: Sequence[Sequence[Condition]], types: Mapping[str, ColumnType], zone: str
    ) -> Matches:
        read = self.let(*(self.read(name, kind, keep_nan=True) for name, kind in types.items()))
        copies = dict(zip(types, map(str, read), strict=True))
        copy_types = {copies[name]: column_type for name, column_type in types.items()}
        tested = dict.fromkeys(condition.column for rule in rules for condition in rule)
        derived = {
            term: Term(term.op, *map(copies.__getitem__, term.operands))
            for term in tested
            if isinstance(term, Term) and is_derived(term)
        }
        writer = self.functions.writer
        computed = self.let(*(term_sql(writer, term, copy_types, zone) for term in derived.values()))
        for term, copy in zip(derived, map(str, computed), strict=True):
            copies[term], copy_types[copy] = copy, tested_type(term, types).replace("duration", "bigint")

        def on_copy(condition: Condition) -> Condition:
            values: Sequence[Value] = condition.values
            if condition.column in self.padded:  # As in SQL, spaces at the end count on neither side.
                values = [str(value).rstrip(" ") for value in values]
            return Condition.of(copies[condition.column], condition.op, values)

        cheapest_first = (sorted(rule, key=lambda one: types.get(one.column) == "string") for rule in rules)
        return SparkMatches(
            self, [writer.conjunction([*map(on_copy, rule)], copy_types, zone) for rule in cheapest_first]
        )

    def hashes(self, names: Sequence[str], seed: int) -> Sql:
        from sparkrules.frames.row_hash import row_hash_sql  # Here, since scoring must not wait for numba.

        hashed = row_hash_sql({backticked(name): self._types[name] for name in names}, seed)
        # Spark cannot push a filter past the partition's id. If it could, it would copy each column's
        # expression into one method too long for the JVM to compile, which runs five times slower.
        return self.let(Sql(f"IF({self.partition()} < 0, NULL, {hashed})"))[0]

    def group_sizes(self, group: str, within: str) -> Sql:
        group, within = backticked(group), backticked(within)
        # Rows without a group are spread out, or one task would get them all.
        spread = f"IF({group} IS NULL, xxhash64({', '.join(map(backticked, self.names))}), NULL)"
        return Sql(f"IF({group} IS NULL, 1, count(*) OVER (PARTITION BY {group}, {within}, {spread}))")

    def partition(self) -> Sql:
        return Sql("spark_partition_id()")

    def let(self, *columns: Column) -> list[Sql]:
        names = [f"{self._stem}{self._added + offset}" for offset in range(len(columns))]
        if names:
            self.df = self.df.selectExpr("*", *_named(dict(zip(names, columns, strict=True))))
            self._added += len(names)
        return list(map(Sql, names))

    def select(self, columns: Columns, where: Column = None) -> SparkFrame:
        return SparkFrame(
            (self.df if where is None else self.df.where(str(where))).selectExpr(*_named(columns))
        )

    def group(self, keys: Columns, sums: Columns, maxima: Columns | None = None) -> SparkFrame:
        maxima = maxima or {}
        aggregates = [(F.max if name in maxima else F.sum)(name).alias(name) for name in (*sums, *maxima)]
        return SparkFrame(
            self.df.selectExpr(*_named({**keys, **sums, **maxima})).groupBy(*keys).agg(*aggregates)
        )

    def fetch(self, limit: int | None = None) -> dict[str, pa.Array]:
        table = collect_arrow(self.df if limit is None else self.df.limit(limit))
        return {name: standardize(table[name]) for name in self.names}

    def collect(self, limit: int) -> pa.Table:
        """Slower than `fetch`, but starts no Python worker on Spark 3.5."""
        rows, arrays = self.df.limit(limit).collect(), {}
        for position, name in enumerate(self.names):
            values, column_type = [row[position] for row in rows], self._types[name]
            if column_type == "timestamp":  # Spark hands these over in local time, without a zone.
                values = [moment and moment.astimezone(UTC) for moment in values]
            arrays[name] = pa.array(values, arrow_type(column_type))
        return pa.table(arrays)

    def long_texts(self, digests: Mapping[str, Collection[str]]) -> dict[str, pa.Array]:
        texts = (
            f"IF({spark_is_in(digested_sql(str(self.read(name))), wanted)}, {self.read(name)}, NULL)"
            for name, wanted in digests.items()
        )
        stacked = self.df.selectExpr(f"explode(array({', '.join(texts)})) AS text")
        found = SparkFrame(stacked.where("text IS NOT NULL").distinct()).fetch()["text"]
        return {name: texts_among(found, wanted) for name, wanted in digests.items()}

    def with_columns(self, compute: Callable[[Frame], Columns], width: int) -> DataFrame:
        added = [F.expr(sql(column)).alias(name) for name, column in compute(self).items()]
        return self.df.select("*", *added).drop(*(f"{self._stem}{index}" for index in range(self._added)))


def _named(columns: Columns) -> list[str]:
    return [f"{sql(column)} AS {backticked(name)}" for name, column in columns.items()]
