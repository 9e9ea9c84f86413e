"""Awkward models and rows, and a row-by-row oracle that shares no code with the product."""

import math
import operator
import random
import struct
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import permutations
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import strategies as st

from sparkrules import Condition, Rule, RuleModel
from sparkrules.core.types import arrow_type


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


TEXTS = [
    *(
        "",
        " ",
        "a",
        "A",
        "a ",
        "null",
        "NaN",
        "007",
        "a,b",
        "it's",
        'say "hi"',
        "back\\slash",
        "end\\",
        "a/b",
    ),
    *(
        "two\nlines",
        "tab\t\r\a",
        "${x}",
        "$${env:HOME}",
        "<b>",
        "=1+1",
        "%_",
        "%s",
        ":name",
        "?",
        "é",
        "e\u0301",
    ),
    *("中文", "😀", "\u2028", "'; DROP TABLE t; --", "*/ /*", "# [x]", "\\u0041", "`"),
]
VALUES = {
    "string": TEXTS,
    "boolean": [False, True],
    "tinyint": [-128, -1, 0, 1, 127],
    "int": [-(2**31), -7, 0, 3, 4, 2**31 - 1],
    "bigint": [-(2**63), 0, 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1],
    "float": [single(x) for x in (-math.inf, -0.0, 0.0, 0.099999994, 0.1, 0.10000001, 16777216.0, math.inf)],
    "double": [
        *(
            -math.inf,
            -1e22,
            -0.0,
            0.0,
            1.5e-7,
            math.nextafter(1.5e-7, 1),
            0.1,
            0.3,
            0.1 + 0.2,
            3.0,
            1234.5678,
        ),
        *(2.0**53, 123456789.12345679, math.inf),
    ],
    "decimal(10,2)": [Decimal(x) for x in ("-99999999.99", "0.00", "0.10", "0.11", "19.99", "100.00")],
    "date": [date(1900, 1, 1), date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1), date(9999, 12, 31)],
    "timestamp": [
        datetime(*parts, tzinfo=UTC)
        for parts in (
            (1999, 12, 31, 23),
            (2024, 3, 10, 10, 30),
            (2024, 3, 10, 10, 30, 0, 1),
            (2024, 11, 3, 9),
            (2024, 3, 31, 0, 59, 59, 999_999),
            (2024, 3, 31, 1),
            (2061, 6, 30, 22, 30),
        )
    ],
    "timestamp_ntz": [
        datetime(2024, 3, 10),
        datetime(2024, 3, 10, 2, 30),
        datetime(2024, 3, 10, 2, 30, 0, 500),
        datetime(1969, 12, 31, 23, 59, 59, 999_900),
    ],
    "duration": [
        timedelta(*parts) for parts in ((-1, 5), (0,), (0, 1, 500_000), (0, 5_400), (3,), (3, 0, 1))
    ],
    "binary": [b"", b"a", b"it's", b"\x00\xff\xf8", b"\\x41"],
}
# Bounds that no value of the column equals, or that its type cannot hold.
BETWEEN = {"tinyint": [Decimal("0.5"), 300, -300], "float": [0.1], "decimal(10,2)": [Decimal("0.105"), 10**9]}
COLUMNS = {
    "pay": "double",
    "pay.amount": "decimal(10,2)",
    "fee (eur)": "float",
    "select": "string",
    "back`tick": "bigint",
    "金额": "int",
    "${x}": "string",
    'it\'s "new"': "boolean",
    "date": "date",
    "THEN": "timestamp",
    "two\nlines": "timestamp_ntz",
    "a\\b -- c": "tinyint",
    "b": "binary",
    "waited": "duration",
    "grade": "string",
    "due": "decimal(10,2)",
    "until": "timestamp",
}
STRUCT = "the buyer"
FIELDS = {"country": "string", "age (years)": "int"}
ORDER = ("null", "a", "it's", "A", "")
ZONES = ["UTC", "Europe/Paris", "Asia/Kathmandu"]
LABEL_TYPES = ["string", "bigint", "boolean", "string", "double", "tinyint", "date", "decimal(10,2)", "float"]
BOUNDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LISTS = ["first", "tiers"]
CONFLICTS = ["first", "vote", "weighted", "counts", "tiers", "points"]


def random_rows(seed, count=200):
    rng = random.Random(seed)
    pools = {
        name: [*VALUES[kind], None, *([math.nan] if kind in ("float", "double") else [])]
        for name, kind in COLUMNS.items()
    }

    def struct():
        fields = {name: rng.choice([*VALUES[kind][:5], None]) for name, kind in FIELDS.items()}
        return {STRUCT: rng.choice([fields] * 5 + [None])}

    return [
        {"n": n} | {name: rng.choice(pool) for name, pool in pools.items()} | struct() for n in range(count)
    ]


def _clock(moment, zone):
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) if moment.tzinfo else moment


def _ratio(top, bottom, _zone):
    return None if bottom == 0 else float(top / bottom)


COUNTRY, AGE = (f"`{STRUCT}`.{name}" for name in ("country", "`age (years)`"))
_NUMBERS = [-1, 0, 0.01, 0.1, 1, 1.1, 3, 199.9]
_GAPS = [timedelta(*parts) for parts in ((-9,), (0,), (0, 0, 1), (0, 9 * 3_600), (10,), (20, 52_200))]
# Each term's text, the columns it reads, its value, and values to test it for.
TERMS = {
    COUNTRY: ([COUNTRY], lambda value, _: value, TEXTS[:5]),
    AGE: ([AGE], lambda value, _: value, VALUES["int"]),
    "hour(`THEN`)": (["THEN"], lambda at, zone: _clock(at, zone).hour, [0, 1, 3, 10, 11, 16, 23]),
    "weekday(until)": (["until"], lambda at, zone: _clock(at, zone).isoweekday(), range(1, 8)),
    "month(until)": (["until"], lambda at, zone: _clock(at, zone).month, [1, 3, 6, 7, 12]),
    "day(date)": (["date"], lambda at, _: at.day, [1, 29, 31]),
    "weekday(date)": (["date"], lambda at, _: at.isoweekday(), range(1, 8)),
    "day(`two\\nlines`)": (["two\nlines"], lambda at, _: at.day, [1, 10, 31]),
    "hour(`two\\nlines`)": (["two\nlines"], lambda at, _: at.hour, [0, 2, 3, 23]),
    "until - `THEN`": (["until", "THEN"], lambda a, b, _: a - b, _GAPS),
    "until - date": (["until", "date"], lambda a, b, zone: _clock(a, zone) - _clock(b, zone), _GAPS),
    "`two\\nlines` - `THEN`": (["two\nlines", "THEN"], lambda a, b, zone: a - _clock(b, zone), _GAPS),
    "pay / `fee (eur)`": (["pay", "fee (eur)"], _ratio, _NUMBERS),
    "`pay.amount` / due": (["pay.amount", "due"], _ratio, _NUMBERS),
    f"金额 / {AGE}": (["金额", AGE], _ratio, _NUMBERS),
    "`pay.amount` - due": (["pay.amount", "due"], lambda a, b, _: float(a - b), _NUMBERS),
    "pay - `fee (eur)`": (["pay", "fee (eur)"], lambda a, b, _: a - b, _NUMBERS),
    f"金额 - {AGE}": (["金额", AGE], lambda a, b, _: a - b, _NUMBERS),
    f"select == {COUNTRY}": (["select", COUNTRY], lambda a, b, _: a == b, [False, True]),
    "pay == 金额": (["pay", "金额"], lambda a, b, _: a == b, [False, True]),
    "due == 金额": (["due", "金额"], lambda a, b, _: a == b, [False, True]),
    "until == `THEN`": (["until", "THEN"], lambda a, b, _: a == b, [False, True]),
}


def _condition(pick):
    column = pick([*COLUMNS, *COLUMNS, *TERMS])
    kind = COLUMNS.get(column)
    pool = VALUES[kind] + BETWEEN.get(kind, []) if kind else TERMS[column][2]
    ordered = [] if isinstance(pool[0], str | bool | bytes) and column != "grade" else list(BOUNDS)
    op = pick(
        ["==", "!="] if "==" in column else [*ordered, "==", "!=", "in", "not in", "is null", "is not null"]
    )
    if column == "grade" and op in BOUNDS:
        pool = ORDER
    if op.endswith("in"):
        return Condition(
            column, op, tuple(dict.fromkeys(pick(pool) for _ in range(pick(range(1, len(pool))))))
        )
    return Condition(column, op, None if op.startswith("is") else pick(pool))


def _model(pick, label_type, conflicts, rules, conditions):
    pool = sorted(set(VALUES[label_type]))
    classes = sorted(pool.pop(pick(range(len(pool)))) for _ in range(min(len(pool), 4)))

    positive, other = pick(list(permutations(classes, 2)))
    is_card = conflicts == "points"

    def rule():
        decided = [pick([0, 1, 2, 5]) for _ in classes]
        return Rule(
            tuple(_condition(pick) for _ in range(pick(range(conditions[0], conditions[1] + 1)))),
            pick(classes),
            covered=tuple(count + pick([0, 0.5, 3]) for count in decided),
            decided=tuple(decided),
            weight=pick([0, 0.1, 0.2, 0.3, 1, 2.5]),
            comment=pick(["", "why: it's <b>known</b>\nsecond # line"]),
            points=pick([-700, -31, -1, 0, 7, 20, 20, 700]) if is_card else None,
        )

    return RuleModel(
        label="is.bad",
        label_type=label_type,
        classes=tuple(classes),
        columns=COLUMNS,
        fields=dict(zip((COUNTRY, AGE), FIELDS.values(), strict=True)),
        orders={"grade": ORDER},
        time_zone=pick(ZONES),
        rules=tuple(rule() for _ in range(rules)),
        default=other,
        default_counts=tuple(pick(range(1, 10)) for _ in classes),
        conflicts=conflicts,
        positive=positive,
        base_points=pick([-40, 0, 3]) if is_card else None,
        threshold=pick([None, 0.3]) if is_card else None,
        search_cost=pick([0, 1.5]),
    )


@st.composite
def models(draw, most_rules=12):
    def pick(choices):
        return draw(st.sampled_from(choices))

    return _model(pick, pick(LABEL_TYPES), pick(CONFLICTS), pick(range(most_rules, -1, -1)), (1, 3))


def random_model(seed, rules=12, conflicts=None, conditions=(1, 3)):
    """One fixed example, for a test that is too slow or too large to be a property."""
    conflicts = conflicts or CONFLICTS[seed % len(CONFLICTS)]
    return _model(
        random.Random(seed).choice, LABEL_TYPES[seed % len(LABEL_TYPES)], conflicts, rules, conditions
    )


def model_of_every_term(zone):
    """A card on which each rule has points of its own, so that a total tells which were met."""
    conditions = [
        Condition(term, "==" if isinstance(value, str | bool) else op, value)
        for term, (_, _, values) in TERMS.items()
        for value in values
        for op in ("==", ">")
    ]
    card = random_model(0, rules=200, conflicts="points")
    rules = tuple(Rule((one,), card.default, points=points) for points, one in enumerate(conditions, 1))
    return replace(card, rules=rules, base_points=0, time_zone=zone)


def arrow_table(rows):
    columns, fields = (
        [(name, arrow_type(kind)) for name, kind in some.items()] for some in (COLUMNS, FIELDS)
    )
    schema = pa.schema([("n", pa.int64()), *columns, (STRUCT, pa.struct(fields))])
    return pa.Table.from_pylist(rows, schema)


def pandas_frame(rows):
    return arrow_table(rows).to_pandas(integer_object_nulls=True)


def spark_frame(spark, rows):
    fields = ", ".join(f"`{name}`: {kind}" for name, kind in FIELDS.items())
    columns = {"n": "bigint"} | COLUMNS | {"waited": "interval day to second", STRUCT: f"struct<{fields}>"}
    schema = ", ".join(f"c{index} {kind}" for index, kind in enumerate(columns.values()))
    return spark.createDataFrame([tuple(row.values()) for row in rows], schema).toDF(*columns)


def value_of(row, column, zone):
    if column in row:
        return row[column]
    row = row | dict(zip((COUNTRY, AGE), (row[STRUCT] or dict.fromkeys(FIELDS)).values(), strict=True))
    names, function, _ = TERMS[column]
    operands = [row[name] for name in names]
    return None if any(one is None or one != one for one in operands) else function(*operands, zone)


def meets(row, test, zone="UTC"):
    value = value_of(row, test.column, zone)
    if value is None or value != value:
        return test.op == "is null"
    bound = test.value
    if test.column == "grade" and test.op in BOUNDS:
        return value in ORDER and BOUNDS[test.op](ORDER.index(value), ORDER.index(bound))
    if COLUMNS.get(test.column) == "float" and bound is not None:
        # On a float column, 0.1 names the float that prints as 0.1.
        bound = tuple(map(single, bound)) if isinstance(bound, tuple) else single(bound)
    return {
        "is null": lambda: False,
        "is not null": lambda: True,
        "in": lambda: value in bound,
        "not in": lambda: value not in bound,
        "==": lambda: value == bound,
        "!=": lambda: value != bound,
    }.get(test.op, lambda: BOUNDS[test.op](value, bound))()


def rules_met(model, row):
    return [
        rule for rule in model.rules if all(meets(row, test, model.time_zone) for test in rule.conditions)
    ]


def vote(model, rule, label):
    if model.conflicts == "counts":
        return Fraction(str(rule.covered[model.classes.index(label)]))
    return Fraction(str(rule.weight if model.conflicts == "weighted" else 1)) * (rule.label == label)


def chance(card, row):
    points = card.base_points + sum(rule.points for rule in rules_met(card, row))
    return 1 / (1 + 2 ** (-max(-1000, min(points, 1000)) / 20))


def decide(model, row):
    """The prediction and the deciding rule's id, as docs/models.md defines them."""
    met = rules_met(model, row)
    if model.conflicts == "points":
        strongest = max(met, key=lambda rule: rule.points, default=None)
        is_flagged = chance(model, row) >= (model.threshold or 0.5)
        return (
            model.positive if is_flagged else model.default,
            strongest.id if met and strongest.points > 0 else "default",
        )
    if model.conflicts in LISTS:
        return (met[0].label, met[0].id) if met else (model.default, "default")
    by_first_rule = dict.fromkeys([*(rule.label for rule in model.rules), *model.classes])
    winner = max(by_first_rule, key=lambda label: sum(vote(model, rule, label) for rule in met))
    voters = [rule for rule in met if vote(model, rule, winner)]
    if not voters:
        return model.default, "default"
    return winner, max(voters, key=lambda rule: (rule.label == winner, vote(model, rule, winner))).id


def expected(model, rows):
    return [decide(model, row) for row in rows]


def select_both(model, dialect):
    """A query of table `t` for the prediction and the deciding rule."""
    return f"SELECT {model.to_sql(dialect)}, {model.to_sql(dialect, output='rule')} FROM t ORDER BY n"


def select_points(model, dialect):
    return f"SELECT {model.to_sql(dialect, output='points')} FROM t ORDER BY n"


def select_probability(model, dialect):
    return f"SELECT {model.to_sql(dialect, output='probability')} FROM t ORDER BY n"


def probabilities(model, rows):
    """Of the positive class, as one-column rows. Only a card's are worked out here."""
    if model.conflicts == "points":
        found = [chance(model, row) for row in rows]
    else:
        (found,) = model.transform(pandas_frame(rows)).filter(like="probability_").to_numpy().T
    return [(pytest.approx(value, rel=1e-12, abs=0),) for value in found]


def double_quoted(name):
    return '"' + name.replace('"', '""') + '"'
