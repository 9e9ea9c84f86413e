from sparkrules import RuleModel
from tests.evaluation.planted import MODEL, planted


def test_a_baseline_gives_the_rules_that_differ_and_the_rows_gained_and_lost():
    candidate = RuleModel.parse("""
    c: IF c > 0.9 THEN y = true
    a: IF a > 0.8 THEN true
    relearned: IF b > 0.6 AND c < 0.5 THEN true
    e: IF d > 0.99 THEN true
    ELSE false
    """)
    table = planted(1)
    comparison = candidate.evaluate(table, baseline=MODEL).baseline
    new, old = (model.transform(table)["prediction"] for model in (candidate, MODEL))

    changes = dict(zip(comparison.rules["id"], comparison.rules["change"], strict=True))
    assert changes == {"c": "moved", "relearned": "changed", "e": "added", "d": "removed"}
    gained, lost = new & ~old, old & ~new
    assert comparison.classes.iloc[1, 1:].tolist() == [
        *(gained.sum(), (gained & table["y"]).sum(), lost.sum(), (lost & table["y"]).sum())
    ]
    assert (comparison.accuracy, comparison.changed_rows) == ((old == table["y"]).mean(), (new != old).sum())


def test_several_rules_that_differ_only_in_their_values_all_find_their_earlier_selves():
    text = "IF a > {} AND b < 0.2 THEN y = true\nIF a > {} AND b < 0.6 THEN true\nELSE false"
    old, new = RuleModel.parse(text.format(0.5, 0.8)), RuleModel.parse(text.format(0.51, 0.81))
    changes = new.evaluate(planted(1, 50), baseline=old).baseline.rules

    assert changes["change"].tolist() == ["changed", "changed"]
    assert [before[:10] for before in changes["before"]] == ["IF a > 0.5", "IF a > 0.8"]
