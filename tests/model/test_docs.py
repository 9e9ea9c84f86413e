"""The examples in the pages on models, SQL and evaluation run, and print what the pages show."""

import re
from pathlib import Path

import pandas as pd

from sparkrules import RuleModel


def block(page, language):
    text = Path(__file__).parents[2].joinpath("docs", page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)\n```", text, re.DOTALL)[0]


def test_the_examples_give_the_output_shown():
    orders = {
        "amount": [10, 200, 300, 400, 50],
        "country": list("aabba"),
        "fraud": [False, True, True, False, False],
    }
    names = {"RuleModel": RuleModel, "df": pd.DataFrame(orders)}
    exec(block("models.md", "python"), names)
    exec(block("evaluation.md", "python"), names)

    assert str(names["model"]) == block("models.md", "text")
    assert names["model"].to_sql("postgres") == block("sql.md", "sql")
    assert names["edited"].rules[0].decided == (1, 1)
    assert names["reasons"] == ["The precision of true is 0.6667, under the minimum of 0.8."]
