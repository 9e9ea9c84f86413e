import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import sparkrules
from sparkrules.command.main import sparkrules as commands
from sparkrules.options import ALGORITHMS, LEARNERS

ROOT = Path(__file__).parents[2]


@pytest.fixture
def parsed(tmp_path):
    """The options that a command would run with."""

    def parse(name, config="", *arguments):
        (tmp_path / "c.yaml").write_text(config, encoding="utf-8")
        words = [*arguments, "--config", str(tmp_path / "c.yaml")]
        return commands.commands[name].make_context(name, words, commands.make_context("", [name])).params

    return parse


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_option_of_a_learner_is_a_flag(algorithm):
    learner = getattr(sparkrules, LEARNERS[algorithm])
    flags = {parameter.name for parameter in commands.commands["train"].params}
    assert issubclass(learner, ALGORITHMS[algorithm])
    assert {field.name for field in fields(learner)} <= flags


def test_a_config_keeps_the_words_that_yaml_would_retype(parsed):
    config = "model: m\nlabel: 007\ntarget: no\nexclude: ['a, b', on]\nclass-weight: {yes: 5}\nweight:\n"
    options = parsed("train", config)
    assert (options["label"], options["target"], options["weight"]) == ("007", "no", None)
    assert (options["exclude"], options["class_weight"]) == (("a, b", "on"), {"yes": 5.0})


def test_the_command_line_wins_over_a_section_and_a_section_over_the_top(parsed):
    config = (
        "model: m\nseed: 1\nmax_rules: 1\ntrace: true\nkeep: id\ntrain: {seed: 2, max_rules: 2, progress: no}"
    )
    options = parsed("train", config, "--max-rules", "3")
    assert [options[name] for name in ("seed", "max_rules", "trace", "progress")] == [2, 3, True, False]


def test_lists_and_mappings_add_up_over_repeated_flags(parsed):
    flags = ["--exclude", "a,b", "--exclude", '"c, d"', "--types", "x=decimal(9,2),y=string"]
    options = parsed("train", "model: m", *flags, "--read-option", "url=a=1,b=2")
    assert options["exclude"] == ("a", "b", "c, d")
    assert options["types"] == {"x": "decimal(9,2)", "y": "string"}
    assert options["read_option"] == {"url": "a=1,b=2"}


@pytest.mark.parametrize("name", ["train", "evaluate", "predict"])
def test_the_example_config_serves_each_command(parsed, name):
    assert parsed(name, (ROOT / "conf" / "late_orders.yaml").read_text())["input"] == "data/orders.csv"


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("model: m\nlable: y", "line 2: there is no option 'lable' here. Did you mean 'label'?"),
        ("predict:\n  outptu: x", "line 2: there is no option 'outptu' here. Did you mean 'output'?"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is given twice"),
        ("seed: many", "line 1: seed: 'many' is not a valid integer"),
        ("label: [a, b]", "line 1: label takes one value"),
        ("label: 'open", "line 1, is not valid YAML"),
        ("- a", "expected options"),
    ],
)
def test_a_fault_in_a_config_is_named_with_its_line(refusal, tmp_path, config, named):
    (tmp_path / "c.yaml").write_text(config)
    assert named in refusal("train --config ~/c.yaml")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("trian", "Did you mean 'train'?"),
        ("train t.csv --model m --lable y", "--label"),
        ("train t.csv --model m", "--label"),
        ("train --model m --label y", "Give INPUT or --table"),
        ("train t.csv --table t --model m --label y", "not both"),
        ("train t.csv --model m --label y --algorithm riper", "Did you mean 'ripper'?"),
        ("train t.csv --model m --label y --algorithm cn2 --optimizations 1", "--algorithm ripper"),
        ("train t.csv --model m --label y --max-conditions 0", "at least 1"),
        ("train t.csv --model m --label y --types a=strng", "Did you mean 'string'?"),
        ("train t.csv --model m --label y --encoding nosuch", "no encoding"),
        ("train t.csv --model m --label y --config ~/absent.yaml", "No such file"),
        ("predict t.csv --model m", "Give --output or --output-table"),
        ("evaluate t.csv --model m --min-accuracy 80", "--min-accuracy"),
        ("evaluate t.csv --model m --json t.csv", "overlaps the input"),
        ("evaluate t.csv --model m --report ~", "Cannot write"),
    ],
)
def test_a_slip_in_the_arguments_is_refused_before_spark_is_needed(refusal, monkeypatch, line, named):
    monkeypatch.setattr("sparkrules.command.session.find_spec", lambda name: None)
    assert named in refusal(line)


def test_missing_pyspark_gets_one_line(refusal, monkeypatch):
    monkeypatch.setattr("sparkrules.command.session.find_spec", lambda name: None)
    assert "pip install pyspark" in refusal("evaluate t.csv --model m")


def test_missing_java_gets_one_line(tmp_path):
    code = "from sparkrules.command.main import run; run(['evaluate', 't.csv', '--model', 'm'])"
    result = python(code, PATH=str(tmp_path), JAVA_HOME="")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1
    assert "Install Java 17" in result.stderr


def test_help_show_and_publish_load_neither_pyspark_nor_numba(rules, tmp_path):
    result = python(
        "import sys; from sparkrules.command.main import run\n"
        "run(['train', '--help'])\n"
        f"run(['publish', '--model', {str(tmp_path / 'rules.txt')!r}, '--to', {str(tmp_path / 'live')!r}])\n"
        f"run(['show', '--model', {str(tmp_path / 'live')!r}])\n"
        "print(sorted({'pyspark', 'numba'} & set(sys.modules)))"
    )
    assert result.stdout.endswith(f"{rules}\n[]\n"), result.stderr
