import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from sparkrules import Condition, InputError, Rule, RuleModel
from sparkrules.evaluation.decay import Share

PLANTED = RuleModel.parse("""
a: IF a > 0.8 THEN y = true
b: IF b > 0.7 AND c < 0.5 THEN true
c: IF c > 0.9 THEN true
d: IF d < 0.05 THEN true
ELSE false
""")


def planted(seed, rows=20_000, broken=None):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((rows, 4)), columns=list("abcd"))
    scored = PLANTED.transform(table)
    noise = np.where(scored["rule"] == broken, 0.5, 0.05)
    return table.assign(y=scored["prediction"] ^ (rng.random(rows) < noise))


MODEL = PLANTED.recount(planted(0))


def marks(result):
    return {row.id: row.status for row in result.rules[:-1].itertuples() if row.status != "steady"}


@pytest.mark.parametrize("broken", ["a", "b", "c", "d"])
def test_the_broken_rule_is_marked_and_the_others_are_not(broken):
    assert marks(MODEL.evaluate(planted(1, broken=broken))) == {broken: "decayed"}


@pytest.mark.parametrize("rows", [10, 300, 20_000])
def test_chance_alone_marks_nothing(rows):
    assert [marks(MODEL.evaluate(planted(seed, rows))) for seed in range(1, 6)] == [{}] * 5


def test_unlabelled_rows_are_compared_by_coverage_alone():
    table = planted(1).drop(columns="y")
    result = MODEL.evaluate(table.assign(a=table["a"] / 2, b=table["b"] * 0.8, d=table["d"] / 4))

    assert marks(result) == {"a": "stopped firing", "b": "fires less", "d": "fires more"}
    assert (result.accuracy, result.decayed) == (None, ["a"])
    assert result.rules["precision"].isna().all()
    assert "cannot be checked" in result.failures(min_accuracy=0.1)[0]


def test_intervals_are_wilsons():
    # Newcombe (1998), Statistics in Medicine 17, 857-872, gives these for 81 of 263.
    assert Share(81 / 263, 263).interval() == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_the_scale_of_weights_does_not_change_the_intervals():
    small, large = (
        PLANTED.recount(planted(0).assign(w=w), "w").evaluate(planted(1).assign(w=w), "w").rules
        for w in (0.01, 1e6)
    )
    pd.testing.assert_frame_equal(small.filter(like="_low"), large.filter(like="_low"))


def test_decay_that_cannot_be_checked_fails_the_gate():
    assert "no counts" in PLANTED.evaluate(planted(1, 50)).failures(max_decayed=0)[0]
    assert "not weighted" in MODEL.evaluate(planted(1, 50), weight="a").failures(max_decayed=0)[0]


def test_the_gate_gives_a_line_for_each_threshold_missed():
    result = MODEL.evaluate(planted(1, broken="a"))

    assert result.failures() == result.failures(0.8, 0.7, 0.8, max_decayed=1) == []
    assert result.failures(min_precision=0.9, target=False) == []
    accuracy, precision, decay = result.failures(0.9, 0.9, target="true", max_decayed=0)
    assert accuracy == f"The accuracy is {result.accuracy:.4f}, under the minimum of 0.9."
    assert precision.startswith("The precision of true is 0.7")
    assert decay == "Rules decayed or stopped firing: 1 (a), over the maximum of 0."


def test_a_model_that_never_predicts_a_class_fails_a_precision_floor():
    result = RuleModel.parse("ELSE y = false").evaluate(planted(1, 50))
    assert result.failures(min_precision=0.1) == [
        "The precision of true cannot be checked: it is never predicted."
    ]


@pytest.mark.parametrize("options", [{"min_accuracy": 90}, {"target": "maybe"}, {"max_decayed": -1}])
def test_an_unusable_threshold_is_refused(options):
    with pytest.raises(InputError):
        MODEL.evaluate(planted(1, 50)).failures(**options)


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


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_has_every_section_and_fetches_nothing():
    page = Page(MODEL.evaluate(planted(1, broken="b"), value="a", baseline=PLANTED.reorder([True])).to_html())

    for words in (
        "1 of 4",
        "At training",
        "What each further rule adds",
        "Confusion matrix",
        "Overlap",
        "baseline",
    ):
        assert words in page.text
    assert "svg" in page.tags
    assert not {"script", "link", "img"} & page.tags and not {"src", "href"} & page.attributes
    assert "nan" not in page.text.lower()


def test_names_and_values_stay_text_in_every_page():
    name = '"><marquee onstart=x>{{ 7 * 7 }}</title>'
    rule = Rule((Condition(name + "x", "==", name),), name, comment=name)
    model = RuleModel(
        label=name,
        label_type="string",
        classes=(name,),
        columns={name + "x": "string"},
        rules=(rule,),
        default=name,
    )
    table = pd.DataFrame({name + "x": [name, "b"], name: [name, name + "2"], name + "w": [1, 2]})
    result = model.evaluate(table, name + "w", name + "w", RuleModel.parse(f"ELSE `{name}` = '{name}'"))

    for html in (result.to_html(), result._repr_html_(), model._repr_html_()):
        page = Page(html)
        assert "marquee" not in page.tags and "onstart" not in page.attributes
        assert name in page.text


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (RuleModel.parse("ELSE y = false"), planted(1, 50)),
        (MODEL, planted(1, 50).drop(columns="y")),
        (MODEL, planted(1, 1)),
        (MODEL, planted(1, 5).assign(a=0, b=0, c=0, d=1, y=False)),
        (MODEL.with_conflicts("weighted"), planted(1, 50)),
        (RuleModel.parse("IF x > 1 THEN y = 1\nELSE 0"), pd.DataFrame({"x": range(99), "y": range(99)})),
    ],
)
def test_every_form_of_an_unusual_evaluation_can_be_written(model, table):
    result = model.evaluate(table, baseline=model)
    assert json.loads(result.to_json())["rows"] == len(table)
    for text in (str(result), result.to_html(), result._repr_html_()):
        assert f"{len(table)} rows" in text
        assert "nan%" not in text
