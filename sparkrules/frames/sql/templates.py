"""Times, fields and bytes in each SQL dialect.

sqlglot translates these loosely: weekdays start on other days, and the session's time zone gets in.
"""

from typing import NamedTuple

from sparkrules.core.types import ColumnType


class Templates(NamedTuple):
    clock: str | None
    """A timestamp as a clock in `{zone}` shows it. None where the engine knows no zones."""
    weekday: str
    """From 1 for Monday."""
    micros: dict[ColumnType, str]
    """A time as microseconds since 1970, and a duration as microseconds."""
    hex: str
    field: str = "{0}.{name}"
    part: str = "EXTRACT({part} FROM {0})"


def _for_all_times(template: str, **own: str) -> dict[ColumnType, str]:
    return dict.fromkeys(("date", "timestamp", "timestamp_ntz", "duration"), template) | own


_SPARK = Templates(
    clock="(TIMESTAMP_NTZ '1970-01-01 00:00:00'"
    " + INTERVAL '0.000001' SECOND * UNIX_MICROS(FROM_UTC_TIMESTAMP({0}, {zone})))",
    weekday="(WEEKDAY({0}) + 1)",
    micros={
        "date": "(UNIX_DATE({0}) * 86400000000L)",
        "timestamp": "UNIX_MICROS({0})",
        # From its fields, because `timestampdiff` goes through the session's time zone and its gaps.
        "timestamp_ntz": "(((UNIX_DATE(DATE({0})) * 24L + HOUR({0})) * 60 + MINUTE({0})) * 60000000"
        " + BIGINT(EXTRACT(SECOND FROM {0}) * 1000000))",
        "duration": "BIGINT(CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(19, 6)) * 1000000)",
    },
    hex="X'{0}'",
)
# SQLite would round the fraction of a second, and so turn 23:59:59.9999 into the next day.
_WHOLE_SECONDS = "SUBSTR({0}, 1, 19)"

TEMPLATES = {
    "spark": _SPARK,
    "databricks": _SPARK,
    "postgres": Templates(
        clock="({0} AT TIME ZONE {zone})",
        weekday="EXTRACT(ISODOW FROM {0})",
        micros=_for_all_times("(EXTRACT(EPOCH FROM {0}) * 1000000)"),
        hex="DECODE('{0}', 'hex')",
        field="({0}).{name}",
    ),
    "duckdb": Templates(
        clock="({0} AT TIME ZONE {zone})",
        weekday="ISODOW({0})",
        micros=_for_all_times("EPOCH_US({0})"),
        hex="UNHEX('{0}')",
        field="({0}).{name}",
    ),
    "sqlite": Templates(
        clock=None,
        weekday=f"((STRFTIME('%w', {_WHOLE_SECONDS}) + 6) % 7 + 1)",
        micros=_for_all_times(
            f"(STRFTIME('%s', {_WHOLE_SECONDS}) * 1000000"
            " + CAST(ROUND(('0' || SUBSTR({0}, 20)) * 1000000) AS INTEGER))",
            duration="ROUND({0} * 1000000)",
        ),
        hex="X'{0}'",
        field="JSON_EXTRACT({0}, '$.' || JSON_QUOTE({text}))",
        part=f"CAST(STRFTIME('{{code}}', {_WHOLE_SECONDS}) AS INTEGER)",
    ),
    "snowflake": Templates(
        clock="CAST(CONVERT_TIMEZONE({zone}, {0}) AS TIMESTAMP_NTZ)",
        weekday="DAYOFWEEKISO({0})",
        micros=_for_all_times(
            "DATE_PART(EPOCH_MICROSECOND, {0})",
            date="DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))",
            duration="DATE_PART(EPOCH_MICROSECOND, TO_TIMESTAMP_NTZ(0) + {0})",
        ),
        hex="X'{0}'",
        field="GET({0}, {text})",
    ),
    "bigquery": Templates(
        clock="DATETIME({0}, {zone})",
        weekday="(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",
        micros=_for_all_times(
            "UNIX_MICROS(TIMESTAMP({0}))",
            timestamp="UNIX_MICROS({0})",
            duration="UNIX_MICROS(TIMESTAMP_MICROS(0) + {0})",
        ),
        hex="FROM_HEX('{0}')",
    ),
}
