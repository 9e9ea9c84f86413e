"""A whole model as one SQL expression."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparkrules.errors import InputError
from sparkrules.model.conflicts import Ballot
from sparkrules.model.rules import Rule
from sparkrules.model.scoring.fitting import fitted_conditions
from sparkrules.model.sql.dialects import SqlWriter, first_of, joined
from sparkrules.tables.types import FLOATS

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

OUTPUTS = ("prediction", "rule")


def model_sql(model: RuleModel, dialect: str, output: str) -> str:
    if output not in OUTPUTS:
        raise InputError(f"The SQL output is {' or '.join(map(repr, OUTPUTS))}, not {output!r}.")
    writer = SqlWriter(dialect)
    tests = [writer.conjunction(rule, model.columns) for rule in fitted_conditions(model, model.columns)]
    if model.conflicts == "first":
        *results, default = [_result(writer, rule, output) for rule in model.rules_and_default]
        expression = first_of(list(zip(tests, results, strict=True)), default)
    else:
        expression = _vote(model, writer, tests, output)
    # A literal such as 1.5 is a decimal in most engines.
    is_float = output == "prediction" and model.label_type in FLOATS
    return writer.cast(expression, "double") if is_float else expression


def _result(writer: SqlWriter, rule: Rule, output: str) -> str:
    return writer.text(rule.id) if output == "rule" else f"{writer.literal(rule.label)} /* {rule.id} */"


def _vote(model: RuleModel, writer: SqlWriter, tests: list[str], output: str) -> str:
    """The class with the greatest total, or its strongest voter."""
    ballot = Ballot.of(model)
    default = _result(writer, model.rules_and_default[-1], output)
    if not ballot.voters:
        return default
    # Totals past 32 bits would overflow where small literals are 32-bit integers.
    zero = "0" if ballot.votes.sum() < 2**31 else writer.cast("0", "bigint")
    candidates = []
    for position, voters in ballot.voters.items():
        terms = [
            f"CASE WHEN {tests[index]} THEN {ballot.votes[index, position]} ELSE {zero} END"
            f" /* {model.rules[index].id} */"
            for index in voters
        ]
        if output == "rule":
            *ids, last = [(tests[index], writer.text(model.rules[index].id)) for index in voters]
            result = first_of(ids, last[1]).replace("\n  ", "\n    ")
        else:
            result = writer.literal(model.classes[position])
        candidates.append((joined("\n    + ", terms), result))
    return writer.result_of_greatest(candidates, default)
