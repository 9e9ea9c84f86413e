import json

import pandas as pd
import pytest

from sparkrules import InputError, RuleModel

ANIMALS = RuleModel.parse("""
1: IF gives_birth = 'no' AND can_fly = 'yes' THEN bird
2: IF gives_birth = 'no' AND lives_in_water = 'yes' THEN fish
3: IF gives_birth = 'yes' AND blood = 'warm' THEN mammal
4: IF gives_birth = 'no' AND can_fly = 'no' THEN reptile
5: IF lives_in_water = 'sometimes' THEN amphibian
ELSE unknown
""")
LEMUR_TURTLE_DOGFISH = pd.DataFrame(
    [("warm", "yes", "no", "no"), ("cold", "no", "no", "sometimes"), ("cold", "yes", "no", "yes")],
    columns=["blood", "gives_birth", "can_fly", "lives_in_water"],
)

# wide covers x = 1..8 (5 a, 3 b), mid covers 6..10 (4 b, 1 a), and top covers 8 (1 b).
TABLE = pd.DataFrame({"x": range(1, 13), "z": 0, "y": list("aaaaabbbbaaa")})
OVERLAPPING = RuleModel.parse("""
wide: IF x <= 8 THEN y = 'a'
mid: IF x >= 6 AND x <= 10 AND z = 0 THEN 'b'
top: IF x = 8 THEN 'b'
ELSE 'a'
""")
COUNTED = OVERLAPPING.recount(TABLE)


def ids(model):
    return [rule.id for rule in model.rules]


def at(model, x):
    return tuple(model.transform(TABLE[TABLE["x"] == x]).iloc[0][["prediction", "probability", "rule"]])


def test_the_textbook_animals_are_decided_by_their_first_rule():
    explained = ANIMALS.explain(LEMUR_TURTLE_DOGFISH, all_rules=True)
    assert explained["prediction"].tolist() == ["mammal", "reptile", "unknown"]
    assert explained["rules_met"].tolist() == [["3"], ["4", "5"], []]
    assert explained["explanation"][0] == "IF gives_birth == 'yes' AND blood == 'warm' THEN label = 'mammal'"


def test_weights_given_by_id_can_outvote_an_earlier_rule():
    scored = ANIMALS.with_conflicts("weighted", {"5": 3}).transform(LEMUR_TURTLE_DOGFISH)
    assert scored.iloc[1][["prediction", "rule"]].tolist() == ["amphibian", "5"]


def test_each_kind_of_vote_gives_the_value_worked_by_hand():
    def share(rows, of, in_table):
        """With one more row, divided as the table's 8 a and 4 b are."""
        return pytest.approx((rows + (in_table + 0.25) / 12.5) / (of + 1))

    assert at(COUNTED, 8) == ("a", share(5, 8, 8), "wide")
    assert at(COUNTED.with_conflicts("vote"), 8) == ("b", share(4, 5, 4), "mid")
    assert at(COUNTED.with_conflicts("vote"), 7) == ("a", share(5, 8, 8), "wide")
    assert at(COUNTED.with_conflicts("weighted", "accuracy"), 8) == ("b", share(1, 1, 4), "top")
    assert at(COUNTED.with_conflicts("counts"), 7) == ("b", share(4, 5, 4), "mid")
    assert at(COUNTED.with_conflicts("counts"), 12) == ("a", share(2, 2, 8), "default")


def test_rules_are_ordered_by_a_measure_a_function_or_class():
    assert ids(COUNTED.reorder("accuracy")) == ids(COUNTED.reorder("entropy")) == ["top", "mid", "wide"]
    assert ids(COUNTED.reorder("laplace")) == ["mid", "top", "wide"]
    assert ids(COUNTED.reorder(lambda c: c.p)) == ["wide", "mid", "top"]
    assert ids(COUNTED.reorder("class")) == ids(OVERLAPPING.reorder(["b"])) == ["mid", "top", "wide"]


def test_reordering_keeps_what_rules_cover_and_forgets_what_they_decide():
    reordered = COUNTED.reorder("accuracy")
    assert [(rule.covered, rule.decided) for rule in reordered.rules] == [
        ((0, 1), None),
        ((1, 4), None),
        ((5, 3), None),
    ]
    assert RuleModel.parse(str(reordered)) == reordered
    assert [rule.decided for rule in reordered.recount(TABLE).rules] == [(0, 1), (1, 3), (5, 0)]
    assert COUNTED.reorder("coverage") == COUNTED


@pytest.mark.parametrize("conflicts", ["vote", "weighted", "counts"])
def test_a_recounted_vote_has_the_counts_of_its_own_predictions(conflicts):
    model = OVERLAPPING.with_conflicts(conflicts).recount(TABLE)
    deciders = model.transform(TABLE)["rule"].tolist()

    assert [sum(rule.decided) for rule in model.rules] == [deciders.count(rule_id) for rule_id in ids(model)]
    assert model == COUNTED.with_conflicts(conflicts).recount(TABLE)
    assert model.with_conflicts("first").recount(TABLE) == COUNTED


def test_an_edited_vote_by_counts_still_votes_as_before():
    model = COUNTED.with_conflicts("counts")
    assert (
        at(RuleModel.parse(str(model).replace("<= 10", "<= 11")), 7)[::2] == at(model, 7)[::2] == ("b", "mid")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: OVERLAPPING.reorder("laplace"), "recount"),
        (lambda: COUNTED.reorder("laplase"), "Did you mean 'laplace'"),
        (lambda: COUNTED.reorder(["c"]), "not one of the classes"),
        (lambda: COUNTED.with_conflicts("votes"), "Did you mean 'vote'"),
        (lambda: COUNTED.with_conflicts("vote", "laplace"), "Only weighted voting"),
        (lambda: COUNTED.with_conflicts("weighted", "entropy"), "not 'entropy'"),
        (lambda: COUNTED.with_conflicts("weighted", {"wid": 1}), "Did you mean 'wide'"),
        (lambda: COUNTED.with_conflicts("weighted", {"wide": -1}), "between 0"),
        (lambda: COUNTED.with_conflicts("weighted", [1, 2, 3]), "not one of the measures"),
        (lambda: OVERLAPPING.with_conflicts("weighted", [1, 2, 3]), "not one of the measures"),
        (lambda: COUNTED.with_conflicts("weighted", {"wide": "high"}), "are numbers, unlike 'high'"),
        (lambda: COUNTED.to_sql("oracle"), "one of spark"),
        (lambda: COUNTED.to_sql(output="points"), "probability"),
    ],
)
def test_an_unusable_choice_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        change()


def test_importance_shares_each_rules_rows_among_its_columns():
    assert COUNTED.importance().to_numpy().tolist() == [["x", 0.9, 3], ["z", 0.1, 1]]


def test_the_table_json_and_notebook_forms_show_the_same_rules():
    table, document = COUNTED.to_pandas(), json.loads(COUNTED.to_json())

    assert table["id"].tolist() == ["wide", "mid", "top", "default"]
    assert table.loc[1, ["covered", "covered_correct", "decided", "decided_precision"]].tolist() == [
        5,
        4,
        2,
        0.5,
    ]
    assert document["rules"][0]["conditions"] == [{"column": "x", "op": "<=", "value": 8}]
    assert (document["rules"][1]["covered"], document["default"]["label"]) == ([1, 4], "a")
    assert "<td>x &lt;= 8</td>" in COUNTED._repr_html_()
