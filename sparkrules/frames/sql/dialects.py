"""Names, values and conditions in SQL.

sqlglot spells whatever differs between dialects: quoting, escapes, types and functions. What joins
those pieces is standard SQL, written as text so that each rule keeps to one line.
"""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta

from sqlglot import Dialect, exp

from sparkrules.core.errors import InputError, suggestion
from sparkrules.core.names import SET_OPS
from sparkrules.core.rules import Condition
from sparkrules.core.terms import EQUALITY, Term, field, is_derived, op_of, tested_type
from sparkrules.core.types import FLOATS, ColumnType, Value
from sparkrules.core.values import MICROSECOND, plain_text
from sparkrules.frames.sql.templates import TEMPLATES
from sparkrules.frames.sql.terms import term_sql
from sparkrules.frames.sql.text import backticked, call, joined

DIALECTS = tuple(TEMPLATES)
_SPARKS = ("spark", "databricks")

_SAFE_DECIMAL_LENGTH = 15
_SNOWFLAKE_TYPES = {"timestamp": "timestamptz", "timestamp_ntz": "timestampntz", "duration": "interval"}
_OPERATORS = {"==": "=", "!=": "<>"}
# Engines order NaN above every number, so only these tests could wrongly pass it.
_PASSED_BY_NAN = (">", ">=", "!=", "not in", "is not null")
# Dialects disagree on escapes for control characters, and Spark substitutes `${...}` even inside quotes.
_TEXT_BREAKS = re.compile(r"([\x00-\x1f])|(?<=\$)(?=\{)")
# These engines copy the operand of a CASE into every branch, so a vote compares structs instead.
_STRUCTS = dict.fromkeys(_SPARKS, "NAMED_STRUCT('votes', {}, 'tie', {}, 'result', {})") | {
    "duckdb": "STRUCT_PACK(votes := {}, tie := {}, result := {})"
}


class SqlWriter:
    def __init__(self, dialect: str) -> None:
        self.dialect = str(dialect).lower().replace("postgresql", "postgres")
        if self.dialect not in DIALECTS:
            raise InputError(
                f"The SQL dialect is one of {', '.join(DIALECTS)}, not {dialect!r}."
                + suggestion(dialect, DIALECTS)
            )
        self._generator = Dialect.get_or_raise(self.dialect).generator()
        self.templates = TEMPLATES[self.dialect]

    def _sql(self, expression: exp.Expr) -> str:
        return self._generator.generate(expression, copy=False)

    def name(self, column: str) -> str:
        if isinstance(column, Term):
            *parent, key = column.operands
            if self.dialect in _SPARKS and "${" in key:
                return f"{self.name(field(*parent))}[{self.text(key)}]"
            return self.templates.field.format(
                self.name(field(*parent)), name=self.name(key), text=self.text(key)
            )
        if self.dialect == "bigquery" and re.search(r"[`\\.\x00-\x1f]", column):
            raise InputError(f"BigQuery does not allow the column name {column!r}.")
        if self.dialect == "sqlite":  # It reads a double-quoted name that is no column as a string.
            return backticked(column)
        quoted = self._sql(exp.to_identifier(column, quoted=True))
        return f"IDENTIFIER({self.text(quoted)})" if self.dialect in _SPARKS and "${" in column else quoted

    def text(self, value: str) -> str:
        effective_rows = _TEXT_BREAKS.split(value)
        terms = [
            self._sql(exp.func("CHR", ord(piece)) if index % 2 else exp.Literal.string(piece))
            for index, piece in enumerate(effective_rows)
            if piece or len(effective_rows) == 1
        ]
        return f"({joined(' || ', terms)})" if len(terms) > 1 else terms[0]

    def cast(self, operand: str, type_name: str) -> str:
        return f"CAST({operand} AS {self._sql(exp.DataType.build(type_name))})"

    def literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return self._sql(exp.Boolean(this=value))
        if isinstance(value, date):
            return self._moment(value)
        if isinstance(value, timedelta):  # Engines agree on little about intervals.
            return str(value // MICROSECOND)
        if isinstance(value, bytes):
            return self.templates.hex.format(value.hex())
        return self._double(value) if isinstance(value, float) else plain_text(value)

    def probability(self, value: float) -> str:
        """Always with an exponent, so that no engine takes it for a decimal. NaN is null."""
        if math.isnan(value):
            return self.cast("NULL", "double")
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def _double(self, value: float) -> str:
        digits = plain_text(value)
        if math.isinf(value):
            if self.dialect == "sqlite":
                return digits.replace("inf", "9e999")
            return self.cast(self.text(digits), "double")
        # Without an exponent a literal is a decimal, and a long one can round to the wrong double.
        return digits if "e" in digits or len(digits) <= _SAFE_DECIMAL_LENGTH else digits + "e0"

    def _moment(self, value: date) -> str:
        if self.dialect == "sqlite":
            return self.text(plain_text(value).removesuffix("+00:00"))
        if not isinstance(value, datetime):
            type_name = "date"
        elif self.dialect in _SPARKS:
            type_name = "timestampltz" if value.tzinfo else "timestampntz"
        else:
            type_name = "timestamptz" if value.tzinfo else "timestamp"
        return self.cast(self.text(plain_text(value)), type_name)

    def greatest(self, arguments: Sequence[str], separator: str = ", ") -> str:
        return call("MAX" if self.dialect == "sqlite" else "GREATEST", arguments, separator)

    def result_of_greatest(self, candidates: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The result paired with the greatest total above 0. A tie goes to the earlier pair."""
        if struct := _STRUCTS.get(self.dialect):
            pairs = enumerate([("0", otherwise), *candidates])
            structs = [struct.format(total, -place, result) for place, (total, result) in pairs]
            return "(" + self.greatest(structs, separator=",\n  ") + ").result"
        greatest = self.greatest([total for total, _ in candidates], separator=",\n    ")
        branches = [f"  WHEN {total}\n  THEN {result}" for total, result in candidates]
        return "\n".join([f"CASE {greatest}", f"  WHEN 0 THEN {otherwise}", *branches, "END"])

    def operand(self, column: str, column_type: ColumnType) -> str:
        """A column or a field. Snowflake's fields have no type of their own."""
        if self.dialect != "snowflake" or not isinstance(column, Term):
            return self.name(column)
        return self.cast(self.name(column), _SNOWFLAKE_TYPES.get(column_type, column_type))

    def conjunction(self, conditions: Sequence[Condition], types: Mapping[str, ColumnType], zone: str) -> str:
        """True where a row meets every test. Elsewhere it is false or null."""
        tested = {condition.column: self._tested(condition.column, types, zone) for condition in conditions}
        terms = [self._condition(condition, *tested[condition.column]) for condition in conditions]
        guarded = dict.fromkeys(
            condition.column for condition in conditions if condition.op in _PASSED_BY_NAN
        )
        terms += [f"NOT {nan}" for name in guarded if (nan := self.is_nan(*tested[name]))]
        return joined(" AND ", terms) or self.literal(True)

    def _tested(self, column: str, types: Mapping[str, ColumnType], zone: str) -> tuple[str, ColumnType]:
        column_type = tested_type(column, types)
        if isinstance(column, Term) and is_derived(column):
            return term_sql(self, column, types, zone), column_type
        template = self.templates.micros["duration"] if column_type == "duration" else "{}"
        return template.format(self.operand(column, column_type)), column_type

    def _condition(self, condition: Condition, column: str, column_type: ColumnType) -> str:
        if condition.op == "is null" and (nan := self.is_nan(column, column_type)):
            return f"({column} IS NULL OR {nan})"
        if condition.value is None:
            return f"{column} {condition.op.upper()}"
        if not condition.values:
            return self.literal(False)
        if op_of(condition.column) == EQUALITY:
            return column if condition.value else f"NOT {column}"
        if column_type == "float":
            column = self.cast(column, "double")
        values = ", ".join(map(self.literal, condition.values))
        if condition.op not in SET_OPS:
            return f"{column} {_OPERATORS.get(condition.op, condition.op)} {values}"
        # A long list becomes a hash set, in which negative zero is not zero.
        operand = f"{column} + 0" if column_type in FLOATS and 0 in condition.values else column
        return f"{operand} {condition.op.upper()} ({values})"

    def is_nan(self, number: str, column_type: ColumnType) -> str | None:
        if column_type not in FLOATS or self.dialect == "sqlite":  # SQLite stores NaN as null.
            return None
        if self.dialect in ("postgres", "snowflake"):
            return f"({number} = {self.cast(self.text('NaN'), 'double')})"
        return f"{'IS_NAN' if self.dialect == 'bigquery' else 'ISNAN'}({number})"
