import random
from dataclasses import dataclass

import pytest

from sparkrules import RuleModel
from sparkrules.command.main import main

RULES = """
label: late string
columns: amount double, code string
big: if amount > 900 then 'yes'
agent: if code == '007' then 'yes'
default: else 'no'
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def last_line(self):
        return self.err.splitlines()[-1]


@pytest.fixture
def command(capsys, tmp_path):
    """Runs the command in this process. In a string, `~` stands for the test's folder."""

    def run(line, *more, code=0):
        words = [word.replace("~", str(tmp_path)) for word in line.split()]
        result = Result(main([*words, *map(str, more)]), *capsys.readouterr())
        assert result.code == code, result.err
        assert "Traceback" not in result.err
        return result

    return run


@pytest.fixture
def refusal(command):
    """The one line with which the command refuses."""
    return lambda line, *more: command(line, *more, code=2).last_line


@pytest.fixture
def orders(tmp_path):
    """Rows of orders.csv: late over 900, and for the code 007."""
    draw = random.Random(0)
    rows = [(id, draw.choice(["007", "012", "100"]), draw.randrange(3000) / 2) for id in range(200)]
    rows = [(*row, "yes" if row[2] > 900 or row[1] == "007" else "no") for row in rows]
    lines = ["id,code,amount,late", *(",".join(map(str, row)) for row in rows)]
    (tmp_path / "orders.csv").write_text("\n".join(lines) + "\n")
    return rows


@pytest.fixture
def rules(tmp_path):
    """The model in rules.txt, which is right on every one of the orders."""
    (tmp_path / "rules.txt").write_text(RULES)
    return RuleModel.parse(RULES)
