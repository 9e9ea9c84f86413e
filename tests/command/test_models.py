"""train, evaluate, show, edit and publish."""

import json
import sqlite3

import pandas as pd
import pytest

from sparkrules import RuleModel
from sparkrules.options import ALGORITHMS

TRAIN = "train ~/orders.csv --label late --exclude id --model ~/model"
EVALUATE = "evaluate ~/orders.csv --model ~/rules.txt"

pytestmark = pytest.mark.usefixtures("spark", "orders", "rules")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_train_prints_the_model_that_it_saves(command, tmp_path, algorithm):
    result = command(f"{TRAIN} --algorithm {algorithm} --where id<150")
    model = RuleModel.load(tmp_path / "model")
    assert result.out == f"{model}\n"
    assert model.columns == {"code": "string", "amount": "double"}
    assert (model.training.rows, model.training.source) == (150, f"{tmp_path}/orders.csv where id<150")


def test_train_takes_classes_in_the_type_of_the_label(command, refusal, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{int(x < 70)}\n" for x in range(100)))
    line = "train ~/t.csv --label y --model ~/model --class-weight 1=2,0=1 --target"
    assert "the label is bigint" in refusal(f"{line} one")
    command(f"{line} 1")
    assert [rule.label for rule in RuleModel.load(tmp_path / "model").rules] == [1]


def test_train_refuses_a_taken_path_and_a_misspelt_column_before_learning(refusal, rules, tmp_path):
    assert "Did you mean 'amount'?" in refusal(f"{TRAIN} --exclude amout")
    rules.save(tmp_path / "model")
    assert "--overwrite" in refusal(TRAIN)


def test_evaluate_writes_json_and_a_report(command, tmp_path):
    result = command(f"{EVALUATE} --json ~/new/e.json --report ~/e.html --value amount --min-accuracy 1")
    assert json.loads((tmp_path / "new" / "e.json").read_text())["accuracy"] == 1
    assert "agent" in result.out
    assert "amount &gt; 900" in (tmp_path / "e.html").read_text(encoding="utf-8")


def test_a_missed_threshold_exits_with_3_and_the_reason_last(command, orders, tmp_path):
    (tmp_path / "less.txt").write_text((tmp_path / "rules.txt").read_text().replace("900", "1400"))
    gate = "--baseline ~/rules.txt --json - --target yes --min-recall 0.99"
    result = command(f"evaluate ~/orders.csv --model ~/less.txt {gate}", code=3)
    missed = sum(900 < amount <= 1400 and code != "007" for _, code, amount, _ in orders)
    assert json.loads(result.out)["accuracy"] == pytest.approx(1 - missed / 200)
    assert result.last_line.startswith("Failed:")
    assert "recall" in result.last_line.lower()


def test_a_gate_on_unlabelled_rows_never_passes(refusal, tmp_path):
    (tmp_path / "t.csv").write_text("code,amount\n007,1\n")
    assert "no column 'late'" in refusal("evaluate ~/t.csv --model ~/rules.txt --min-accuracy 0.5")


def test_show_gives_each_form(command, rules):
    show = "show --model ~/rules.txt --format"
    sql = command(f"{show} sql --dialect sqlite --sql-output rule").out
    query = f"SELECT {sql} FROM (SELECT 5 AS amount, '007' AS code)"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [("agent",)]
    assert command(f"{show} json").out == rules.to_json() + "\n"
    assert command(f"{show} importance").out.split()[3:] == ["amount", "0.500", "1", "code", "0.500", "1"]
    assert "written" in command(f"{show} training").out


def test_edited_rules_are_recounted_in_their_new_order(command, orders, tmp_path):
    command("edit ~/orders.csv --rules ~/rules.txt --model ~/model")
    text = command("show --model ~/model").out.replace("> 900", "> 300")
    (tmp_path / "rules.txt").write_text(text, encoding="utf-16")
    command("edit ~/orders.csv --rules ~/rules.txt --model ~/model --overwrite --reorder accuracy")
    agent, big = RuleModel.load(tmp_path / "model").rules
    assert (agent.id, big.id) == ("agent", "big")
    assert sum(big.decided) == sum(amount > 300 and code != "007" for _, code, amount, _ in orders)
    command("edit --model ~/model --overwrite --conflicts weighted --vote-measure accuracy")
    assert RuleModel.load(tmp_path / "model").conflicts == "weighted"


def test_a_misspelt_column_in_edited_rules_is_named_with_its_line(refusal, tmp_path):
    (tmp_path / "r.txt").write_text("label: late\nif amout > 1 then 'yes'\ndefault: else 'no'\n")
    message = refusal("edit ~/orders.csv --rules ~/r.txt --model ~/model")
    assert "Line 2" in message
    assert "Did you mean 'amount'?" in message


def test_publishing_again_changes_nothing_and_never_rolls_back_unasked(command, rules, tmp_path):
    newer = rules.with_conflicts("vote")
    newer.save(tmp_path / "newer")
    for candidate in ("rules.txt", "rules.txt", "newer", "rules.txt"):
        command(f"publish --model ~/{candidate} --to ~/live")
    assert RuleModel.load(tmp_path / "live") == newer
    assert len(list((tmp_path / "live").iterdir())) == 2
    command("publish --model ~/rules.txt --to ~/live --rollback")
    assert RuleModel.load(tmp_path / "live") == rules


@pytest.mark.parametrize(
    ("usual", "slip"),
    [("good", "Good"), ("good", "good."), ("go od", "go  od"), ("caf\u00e9", "cafe\u0301")],
)
def test_a_class_spelt_in_two_ways_is_refused_by_name(command, refusal, tmp_path, usual, slip):
    labels = [usual] * 200 + ["bad"] * 200 + [slip]
    lines = (f"{x},{label}\n" for x, label in enumerate(labels))
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(lines), encoding="utf-8")
    line = "train ~/t.csv --label y --model ~/model"
    assert " and ".join(map(ascii, sorted([usual, slip]))) in refusal(line)
    command(f"{line} --types y=string")
    assert len(RuleModel.load(tmp_path / "model").classes) == 3


def test_evaluate_refuses_another_spelling_of_a_class_of_the_model(refusal, tmp_path):
    (tmp_path / "t.csv").write_text("code,amount,late\n007,1,Yes\n1,1,no\n")
    assert "'Yes' and 'yes'" in refusal("evaluate ~/t.csv --model ~/rules.txt")


def test_a_rollback_over_a_damaged_live_model_really_happens(command, refusal, rules, tmp_path):
    for model in (rules, rules.with_conflicts("vote")):
        model.save(tmp_path / "live", overwrite=True)
    newest = max((tmp_path / "live").glob("*/*.parquet"))
    newest.write_bytes(b"")
    assert "--rollback" in refusal("publish --model ~/rules.txt --to ~/live")
    command("publish --model ~/rules.txt --to ~/live --rollback")
    assert RuleModel.load(tmp_path / "live") == rules


@pytest.mark.parametrize("option", ["--report ~/e.pdf", "--json ~/e.xlsx"])
def test_a_report_is_not_given_the_ending_of_another_format(refusal, option):
    assert option.rpartition(".")[2] in refusal(f"{EVALUATE} {option}")


def test_a_card_is_trained_from_a_config_file_cut_and_gated(command, orders, tmp_path):
    (tmp_path / "card.yaml").write_text(
        "algorithm: scorecard\nlabel: late\ntarget: yes\nexclude: [id]\nmonotone: {amount: 1}\n"
    )
    assert " POINTS" in command("train ~/orders.csv --config ~/card.yaml --model ~/card").out
    command("edit ~/orders.csv --model ~/card --overwrite --max-alert-rate 0.3")
    command("predict ~/orders.csv --model ~/card --output ~/out.csv --explain")
    scored = pd.read_csv(tmp_path / "out.csv")
    flagged = scored["prediction"] == "yes"
    assert 0 < flagged.mean() <= 0.3
    assert scored["points"][flagged].min() > scored["points"][~flagged].max()
    command("evaluate ~/orders.csv --model ~/card --min-auc 0.99")
    assert (
        "log loss" in command("evaluate ~/orders.csv --model ~/card --max-log-loss 0.0001", code=3).last_line
    )
