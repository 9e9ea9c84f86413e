from dataclasses import replace
from datetime import date
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkrules import Condition, InputError, Rule, RuleModel
from sparkrules.formats.text.document import MAX_CHARACTERS
from sparkrules.formats.text.parsing import parse_conditions
from sparkrules.models.model import Training
from tests.model import generators as g

ORDERS = pd.DataFrame(
    {"amount": [10, 200, 300, 400, 50], "country": list("aabba"), "fraud": [False, True, True, False, False]}
)
WRITTEN = """\
# Owned by the risk team
label: fraud boolean
# Large orders
big: IF amount > 100 THEN true  # agreed in March
abroad: if country = "b" then fraud = false
else false
"""
MODEL = RuleModel.parse(WRITTEN, schema=ORDERS).recount(ORDERS)
HEADER = "label: y string\nclasses: 'no', 'yes'\ncolumns: amount double, c string, d date\n"


def test_print_shows_the_header_and_each_rule_with_labelled_counts():
    lines = str(MODEL).splitlines()
    assert lines.pop(5).startswith("counts: {false: 3, true: 2} check ")
    assert lines == [
        "# Owned by the risk team",
        "label: fraud boolean",
        "classes: false, true",
        "columns: amount bigint, country string",
        "conflicts: first",
        "",
        "# Large orders",
        "# agreed in March",
        "big: IF amount > 100 THEN fraud = true  [66.7% of 3; decides {true: 2, false: 1}]",
        "abroad: IF country == 'b' THEN fraud = false  [decides {}; covers {false: 1, true: 1}]",
        "default: ELSE fraud = false  [100.0% of 2; decides {false: 2}]",
    ]


def test_training_notes_are_printed_but_do_not_affect_equality():
    training = Training("Ripper", rows=5, columns={"amount": "5 bins"}, notes=("1 row left out.\nIF x",))
    model = replace(MODEL, training=training)

    assert "note: 1 row left out.\\nIF x" in str(model)
    assert "amount: 5 bins" in str(model.training)
    assert model == MODEL == RuleModel.parse(str(model))
    assert str(RuleModel.parse(str(model))) == str(model)


def move_first_rule_down(text):
    lines = text.splitlines()
    return "\n".join([*lines[:7], lines[10], *lines[7:10], lines[11]])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("> 100", "> 250"),
        lambda text: text.replace("abroad:", "# abroad:"),
        lambda text: text.replace("default:", "IF amount < 5 THEN true\ndefault:"),
        lambda text: text.replace("decides {false: 2}", "decides {false: 200}"),
        lambda text: text.replace("conflicts: first", "conflicts: vote"),
        move_first_rule_down,
    ],
)
def test_an_edit_keeps_ids_and_comments_but_never_shows_old_counts(edit):
    edited = RuleModel.parse(edit(str(MODEL)))
    big = next(rule for rule in edited.rules if rule.id == "big")

    assert (big.comment, edited.comment) == ("Large orders\nagreed in March", "Owned by the risk team")
    assert edited.to_pandas()[["covered", "decided"]].isna().all(axis=None)
    assert "counts: none" in str(edited)
    assert "decides {true" not in str(edited)
    assert RuleModel.parse(str(edited)) == edited
    assert edited.recount(ORDERS).to_pandas()["decided"].sum() == 5


def test_an_edited_rule_keeps_its_probability_until_a_recount_makes_it_true():
    edited = RuleModel.parse(str(MODEL).replace("> 100", "> 350"))
    assert edited.transform(ORDERS)["probability"][3] == pytest.approx((2 + 2.25 / 5.5) / 4, abs=1e-4)
    assert edited.recount(ORDERS).transform(ORDERS).loc[3, ["prediction", "probability"]].tolist() == [
        True,
        pytest.approx((0 + 2.25 / 5.5) / 2),
    ]


def test_comments_ids_line_ends_and_a_byte_order_mark_are_not_edits():
    text = "\ufeff" + str(MODEL).replace("big:", "# new\n\n  large :").replace("\n", "\r\n") + "\r\n# the end"
    parsed = RuleModel.parse(text)
    assert (parsed.rules[0].id, parsed.rules[0].decided, parsed.default_comment) == (
        "large",
        (1, 2),
        "the end",
    )


def test_the_same_rule_gets_the_same_id_wherever_it_stands():
    first = RuleModel.parse("IF x > 1 AND c in ('a', 'b') THEN 1\nELSE 0")
    second = RuleModel.parse(
        "IF x > 2 THEN 1\nIF c in ('b', 'a') AND x > 1.0 THEN 1\nELSE 0", "x int, c string"
    )
    assert first.rules[0].id == second.rules[1].id != second.rules[0].id


def test_copies_of_a_rule_get_distinct_ids():
    assert len({rule.id for rule in RuleModel.parse("IF x > 1 THEN 1\n" * 3 + "ELSE 0").rules}) == 3


def test_rules_without_a_header_take_types_from_their_literals():
    model = RuleModel.parse(
        "IF a > 1 AND b = 9007199254740993 AND c <> 'x' AND d < date '2024-01-31' AND e = true"
        " AND f > timestamp '2024-01-31 10:00:00+02:00' AND g > 0.12345678901234567890 THEN 7\nELSE -1"
    )
    types = ["double", "bigint", "string", "date", "boolean", "timestamp", "decimal(38,20)"]
    assert (list(model.columns.values()), model.label_type, model.classes) == (types, "bigint", (-1, 7))


def test_every_kind_of_schema_gives_the_same_model(spark):
    frame = spark.sql("SELECT CAST(1 AS DECIMAL(3,1)) x, 1 y")
    local = pd.DataFrame({"x": [Decimal("10.5")], "y": pd.Series([1], dtype="int32"), "mixed": [object()]})
    for schema in (
        frame,
        frame.schema,
        local,
        "x decimal(3, 1), y integer",
        {"x": "decimal(3,1)", "y": "int"},
    ):
        model = RuleModel.parse("IF x > 1.5 THEN y = 1\nELSE 0", schema)
        assert (model.columns, model.label_type) == ({"x": "decimal(3,1)"}, "int")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("IF amuont > 1 THEN 'yes'", "no column 'amuont'.*Did you mean 'amount'"),
        ("IF amount > 'high' THEN 'yes'", "'amount' has type double, and the text 'high'"),
        ("IF c == 7 THEN 'yes'", "'c' has type string, and 7 is not"),
        ("IF c > 'a' THEN 'yes'", "no order"),
        ("IF c == amount THEN 'yes'", "cannot be worked out from string and double"),
        ("IF d > '31/01/2024' THEN 'yes'", "not a usable date"),
        ("IF amount > THEN 'yes'", 'Expected .*a number.*found "THEN'),
        ("IF amount > 1,000 THEN 'yes'", "Expected 'AND' or 'THEN'"),
        ("IF amount > 1 OR c = 'a' THEN 'yes'", "Expected 'AND' or 'THEN'"),
        ("IF amount > 1", "found the end of the line"),
        ("IF c == 'a THEN yes", "Expected"),
        ("IF c == 'C:\\data' THEN 'yes'", "not an escape"),
        ("IF c == '\\ud800' THEN 'yes'", "not a character"),
        ("IF amount > 1 THEN 'yess'", "not one of the classes. Did you mean 'yes'"),
        ("IF amount > 1 THEN z = 'yes'", "The label is 'y'"),
        ("IF amount > 1 THEN 'yes' WEIGHT 2", "conflicts: weighted"),
        ("IF amount > 1 THEN 'yes' [decides {'yes': -1}]", "between 0"),
        ("default: IF amount > 1 THEN 'yes'", "reserved"),
        ("Note: IF amount > 1 THEN 'yes'", "reserved"),
        ("conflicts: wieghted", "Did you mean 'weighted'"),
        ("classes: 'a'", "already used on line 2"),
    ],
)
def test_an_error_names_the_line_and_the_fault(line, fault):
    with pytest.raises(InputError, match=f"^Line 4: .*{fault}"):
        RuleModel.parse(f"{HEADER}{line}\nELSE 'no'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must end with a default"),
        ("IF x > 1 THEN 1", "Line 1: .*must end with a default"),
        ("ELSE 0\nIF x > 1 THEN 1", "Line 2: No rule can follow the default"),
        ("a: IF x > 1 THEN 1\na: IF x > 2 THEN 1\nELSE 0", "Line 2: 'a' is already used on line 1"),
        ("IF x > 1 THEN 1\nIF x = 'a' THEN 1\nELSE 0", "Line 2: Column 'x' has type double"),
        ("label: y tinyint\nELSE 300", "Line 2: .*do not fit"),
        ("label: y int\nELSE 0.5", "Line 2: .*do not fit"),
        ("label: y float\nELSE 0.1", "Line 2: .*do not fit"),
        ("label: y float\nELSE 1e300", "Line 2: .*do not fit"),
        ("label: y decimal(3,1)\nELSE 0.25", "Line 2: .*do not fit"),
        ("label: y decimal(3,1)\nELSE 100", "Line 2: .*do not fit"),
        (b"ELSE 0", "not from bytes"),
    ],
)
def test_a_malformed_model_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        RuleModel.parse(text)


def test_a_schema_catches_a_misspelt_column_and_a_wrong_header():
    with pytest.raises(InputError, match=r"Line 1: The schema has no column 'amont'.*'amount'"):
        RuleModel.parse("IF amont > 1 THEN true\nELSE false", ORDERS)
    with pytest.raises(InputError, match="Line 10: Column 'amount' is bigint in the header but string"):
        RuleModel.parse(str(MODEL), ORDERS.astype(str))


def test_text_past_a_limit_is_refused():
    with pytest.raises(InputError, match="limited to 5,000,000 characters"):
        RuleModel.parse(" " * (MAX_CHARACTERS + 1))
    with pytest.raises(InputError, match="at most 10,000 rules"):
        RuleModel.parse("IF true THEN 1\n" * 10_001 + "ELSE 0")
    with pytest.raises(InputError, match="at most 2,000 conditions"):
        RuleModel.parse(f"IF {' AND '.join(['x > 1'] * 2001)} THEN 1\nELSE 0")


def test_a_bare_list_of_conditions_parses():
    tests = parse_conditions("x > 3 and d not in ('2024-01-31')", {"x": "int", "d": "date"})
    assert tests == (Condition("x", ">", 3), Condition("d", "not in", (date(2024, 1, 31),)))
    with pytest.raises(InputError, match="no column 'amuont'"):
        parse_conditions("amuont > 3", ORDERS)


@pytest.mark.parametrize(
    "name", [*g.TEXTS, "none", "by", "weight", "date", "inf", "If", "1st", "check", "\u017f"]
)
def test_any_name_survives_printing(name):
    rule = Rule((Condition(name, "==", name),), name, covered=(1,), decided=(1,))
    fields = {"label_type": "string", "classes": (name,), "columns": {name: "string"}, "default_counts": (0,)}
    model = RuleModel(label=name, rules=(rule,), default=name, weight=name, **fields)
    assert RuleModel.parse(str(model)) == model


JUNK = [
    *"'\"`\\[]{}():,#;\n\0\ud800-.e",
    " inf ",
    "1e999",
    "9" * 500,
    " null ",
    " true ",
    "decimal(99,0)",
    " THEN ",
]


@settings(max_examples=600)
@given(seed=st.integers(0, 8), has_header=st.booleans(), data=st.data())
def test_any_text_gives_a_working_model_or_an_input_error(seed, has_header, data):
    text = str(g.random_model(seed, rules=3))
    text = text if has_header else text.split("\n\n")[1]
    places = st.integers(0, len(text))
    copied = st.builds(lambda start, length: text[start : start + length], places, st.integers(0, 20))
    edits = st.tuples(places, st.sampled_from(JUNK) | copied | st.text(max_size=3), st.integers(0, 5))
    for at, piece, removed in data.draw(st.lists(edits, max_size=3)):
        text = text[:at] + piece + text[at + removed :]
    try:
        model = RuleModel.parse(text)
    except InputError:
        return
    assert RuleModel.parse(str(model)) == model
    assert model.to_sql("duckdb")
    assert model.to_json().encode()
