"""How a column's values are written in a text file, and the Spark SQL that reads them."""

import re
from dataclasses import dataclass

from sparkrules.core.types import INTEGERS, arrow_type, is_decimal, is_number
from sparkrules.frames.sql.text import spark_is_in, spark_text

PADDING = " \t\r\n\0\u00a0"
MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A")
MISSING_VALUE = (*MISSING_TEXT, "na", "NaN", "nan", "NULL", "null", "None", "\\N", "?", "-", ".")
"""Words that may be a category, but cannot be a number or a date."""

_WINDOWS_BREAK = "\r\n"
MINUS = "\u2212"
TIME_TYPES = ("date", "timestamp_ntz", "timestamp")
"""Each holds whatever those before it hold."""
ISO_DATE = r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
ISO_TIME = r"[T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?"
ISO_ZONE = r" ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)"
SPARK_DATE_FIELDS = {
    "%Y": "yyyy",
    "%y": "yy",
    "%m": "M",
    "%b": "MMM",
    "%B": "MMMM",
    "%d": "d",
    "%H": "H",
    "%I": "h",
    "%M": "mm",
    "%S": "ss",
    "%f": "SSSSSS",
    "%p": "a",
    "%z": "[XXX][XX]",
}


def grouping_marks(decimal: str) -> str:
    return ("," if decimal == "." else ".") + " '\u00a0\u202f"


def number_pattern(decimal: str, *, whole: bool = False, codes: bool = True) -> str:
    """A pattern for both Python and Java. Without `codes`, 007 is not a number."""
    start = f"[-+{MINUS}]?" + ("" if codes else "(?!0[0-9])")
    digits = f"([0-9]+|[1-9][0-9]{{0,2}}([{grouping_marks(decimal)}][0-9]{{3}})+)"
    if whole:
        return f"{start}{digits}([{decimal}]0*)?"
    finite = f"({digits}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"
    return f"{start}({finite}|(?i:inf|infinity))"


@dataclass(frozen=True)
class Spelling:
    type: str = "string"
    missing: tuple[str, ...] = ()
    trimmed: bool = True
    aliases: tuple[tuple[str, str], ...] = ()
    """Cells, each with the model's category that it stands for. They are neither trimmed nor missing."""
    decimal: str = "."
    codes: bool = True
    """Whether a number may have leading zeros. Where no type is given, they make a column text."""
    date_format: str = ""
    """In `strptime`'s terms. Empty for ISO 8601."""
    undecided: bool = False
    """The sample held no value, so the rest of the file has yet to tell the type."""
    verbatim: bool = False
    """A cell fits only if its value prints as it was written, as `1.10` and `+49` do not."""

    def cleaned(self, cell: str) -> str:
        """SQL for the cell without padding, and null where it is missing."""
        value = f"btrim({cell}, {spark_text(PADDING)})" if self.trimmed else cell
        if self.trimmed and self.type == "string":
            value = f"replace({value}, {spark_text(_WINDOWS_BREAK)}, chr(10))"
        kept = "".join(
            f"WHEN {cell} = {spark_text(old)} THEN {spark_text(new)} " for old, new in self.aliases
        )
        return f"CASE {kept}WHEN {spark_is_in(value, self.missing)} THEN NULL ELSE {value} END"

    def value(self, cell: str) -> str:
        """SQL for the typed value of a cleaned cell, null where it is not written this way."""
        if self.verbatim:
            value = f"try_cast({cell} AS {self.type})"
            return f"IF(CAST({value} AS STRING) = {cell}, {value}, NULL)"
        if self.type == "boolean":
            return f"try_cast({cell} AS boolean)"
        if is_number(self.type):
            return self._number(cell)
        return self._formatted_time(cell) if self.date_format else self._iso_time(cell)

    def misfit(self, cell: str) -> str:
        """SQL that is true for a cleaned cell which this spelling does not account for."""
        if self.undecided:
            return f"NOT {spark_is_in(cell, MISSING_VALUE)}"
        return f"{cell} IS NOT NULL AND ({self.value(cell)}) IS NULL"

    def _number(self, cell: str) -> str:
        whole = self.type in INTEGERS
        marks = spark_text(MINUS + self.decimal + grouping_marks(self.decimal))
        plain = f"translate({cell}, {marks}, '-.')"
        if whole:
            plain = f"substring_index({plain}, '.', 1)"
        pattern = number_pattern(self.decimal, whole=whole, codes=self.codes)
        value = f"try_cast({plain} AS {self.type})"
        if is_decimal(self.type):  # The cast would round.
            places = f"length(rtrim('0', regexp_extract({plain}, '[.]([0-9]*)', 1)))"
            exponent = f"nvl(try_cast(regexp_extract({plain}, '[eE](.*)', 1) AS BIGINT), 0)"
            value = f"IF({places} - {exponent} <= {arrow_type(self.type).scale}, {value}, NULL)"
        return _where_matching(cell, pattern, value)

    def _iso_time(self, cell: str) -> str:
        # Spark's cast would drop a time or an offset that the type has no room for.
        rest = {
            "date": "([T ]00:00(:00(\\.0+)?)?)?",
            "timestamp_ntz": f"({ISO_TIME})?",
            "timestamp": f"({ISO_TIME}({ISO_ZONE})?)?",
        }
        return _where_matching(cell, ISO_DATE + rest[self.type], f"try_cast({cell} AS {self.type})")

    def _formatted_time(self, cell: str) -> str:
        parts = filter(None, re.split("(%.)", self.date_format))
        pattern = spark_text("".join(SPARK_DATE_FIELDS.get(part) or f"'{part}'" for part in parts))
        parse = "to_timestamp" if "%z" in self.date_format else "to_timestamp_ntz"
        moment = f"{parse}({cell}, {pattern})"
        if "%y" in self.date_format:
            # Spark puts every two-digit year after 2000. POSIX, and people, put 69 to 99 before it.
            moment = f"{moment} - make_ym_interval(IF(year({moment}) > 2068, 100, 0))"
        return f"IF(try_to_timestamp({cell}, {pattern}) IS NULL, NULL, CAST({moment} AS {self.type}))"


def _where_matching(cell: str, pattern: str, value: str) -> str:
    return f"IF({cell} RLIKE {spark_text(f'^(?:{pattern})$')}, {value}, NULL)"
