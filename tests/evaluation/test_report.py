import json
from html.parser import HTMLParser

import pandas as pd
import pytest

from sparkrules import Condition, Rule, RuleModel
from tests.evaluation.planted import MODEL, PLANTED, planted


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


def test_the_base_points_of_a_card_are_not_shown_as_covering_some_rows():
    card = RuleModel.parse("IF x > 1 THEN +30 POINTS\nALWAYS -10 POINTS")
    rows = pd.DataFrame({"x": [2] * 23 + [0] * 54, "label": [True] * 9 + [False] * 68})
    base_row = card.evaluate(rows).to_html().partition("Always")[2].partition("</tr>")[0]
    assert Page(base_row).text.split() == ["-10", "points"]
