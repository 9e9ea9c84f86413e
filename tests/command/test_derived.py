"""Derived conditions, fields and special codes through the command."""

import json

import pandas as pd
import pytest

from sparkrules import RuleModel
from tests.learners.tables import conditions

pytestmark = pytest.mark.usefixtures("spark", "events")
CONFIG = "label: y\ncodes: {buyer.score: [50, -1]}\nops: {buyer.score: ['>', '!=']}\ntime_zone: Asia/Tokyo\n"
FLAGS = "--label y --codes buyer.score=50,-1 --ops buyer.score=>,!= --time-zone Asia/Tokyo"


@pytest.fixture
def events(tmp_path):
    moments = pd.date_range("2024-01-01", periods=1_500, freq="47min", tz="Asia/Tokyo")
    rows = [{"at": at.isoformat(), "buyer": {"score": n * 37 % 60}} for n, at in enumerate(moments)]
    for row, at in zip(rows, moments, strict=True):
        row["y"] = (
            "yes" if at.hour > 20 or (row["buyer"]["score"] > 45 and row["buyer"]["score"] != 50) else "no"
        )
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "options.yaml").write_text(CONFIG)


@pytest.mark.parametrize("options", [FLAGS, "--config ~/options.yaml"])
def test_train_and_predict(command, tmp_path, options):
    printed = command(f"train ~/events.jsonl --model ~/model {options}").out
    assert conditions(RuleModel.parse(printed)) == {"hour(at) > 20", "buyer.score > 45", "buyer.score != 50"}
    command("predict ~/events.jsonl --model ~/model --output ~/scores.jsonl")
    scores = pd.read_json(tmp_path / "scores.jsonl", lines=True)
    assert scores.prediction.equals(scores.y)


def test_a_field_can_be_excluded_and_deriving_turned_off(command, refusal):
    printed = command("train ~/events.jsonl --model ~/model --label y --exclude buyer.score --no-derive").out
    assert not RuleModel.parse(printed).rules
    assert "not both" in refusal("train ~/events.jsonl --model ~/m --label y --ops < --ops at=>")
