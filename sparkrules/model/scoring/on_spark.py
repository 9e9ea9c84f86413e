"""Scoring as native Spark expressions, with no Python worker.

Expressions are SQL text, because building them a node at a time costs a call to the JVM per node.
Each step adds working columns that the next refers to, so the rules are tested once per row and every
output is a look-up by the deciding rule's position.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkrules.model.conflicts import Ballot, shares
from sparkrules.model.scoring.fitting import fitted_conditions, reading_types
from sparkrules.model.scoring.outputs import Outputs
from sparkrules.model.scoring.plan import Plan
from sparkrules.model.sql.dialects import first_of, joined
from sparkrules.tables.types import ColumnType, Value

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

RULES_PER_MASK = 32


@dataclass(frozen=True)
class Decision:
    """SQL for what a model makes of a row."""

    decider: str
    """The deciding rule's position. The default comes after the last rule."""
    predicted: str
    """The class's position."""
    totals: dict[int, str] = field(default_factory=dict)
    """In a vote, each class's votes."""


def rule_tests(plan: Plan, model: RuleModel) -> list[str]:
    types = reading_types(model, plan.found_types(list(model.columns)))
    copies = dict(zip(types, plan.read(types), strict=True))
    copy_types = {copies[name]: column_type for name, column_type in types.items()}
    return [
        plan.writer.conjunction([replace(test, column=copies[test.column]) for test in tests], copy_types)
        for tests in fitted_conditions(model, types)
    ]


def add_masks(plan: Plan, tests: Sequence[str]) -> list[str]:
    """Columns with a bit for each rule that the row meets."""
    groups = [tests[start : start + RULES_PER_MASK] for start in range(0, len(tests), RULES_PER_MASK)]
    return plan.add(
        [
            joined(" | ", [f"IF({test}, {1 << bit}L, 0L)" for bit, test in enumerate(group)])
            for group in groups
        ]
    )


def mask_tests(masks: Sequence[str], rules: int) -> list[str]:
    return [f"({masks[i // RULES_PER_MASK]} & {1 << i % RULES_PER_MASK}L) <> 0" for i in range(rules)]


def decide(plan: Plan, model: RuleModel, tests: Sequence[str]) -> Decision:
    labels = [model.class_positions[rule.label] for rule in model.rules_and_default]
    if model.conflicts != "first" and (ballot := Ballot.of(model)).voters:
        return _vote(plan, ballot, tests, labels[-1])
    branches = [(test, str(index)) for index, test in enumerate(tests) if model.conflicts == "first"]
    (decider,) = plan.add([first_of(branches, str(len(tests)))])
    return Decision(decider, _number_at(labels, "INT", decider))


def _vote(plan: Plan, ballot: Ballot, tests: Sequence[str], default: int) -> Decision:
    sums = [
        joined(" + ", [f"IF({tests[index]}, {ballot.votes[index, position]}L, 0L)" for index in voters])
        for position, voters in ballot.voters.items()
    ]
    totals = dict(zip(ballot.voters, plan.add(sums), strict=True))
    (best,) = plan.add([plan.writer.greatest(list(totals.values()))])
    winners = [(f"{total} = {best}", str(position)) for position, total in totals.items()]
    (predicted,) = plan.add([first_of([(f"{best} = 0", str(default)), *winners], str(default))])
    strongest = [
        (f"{predicted} = {position} AND {tests[index]}", str(index))
        for position, voters in ballot.voters.items()
        for index in voters
    ]
    (decider,) = plan.add([first_of(strongest, str(len(tests)))])
    return Decision(decider, predicted, totals)


def _number_at(numbers: Iterable[float], sql_type: str, position: str) -> str:
    """One literal that Spark splits while planning is much quicker to parse than thousands."""
    return f"CAST(split('{','.join(map(repr, numbers))}', ',') AS ARRAY<{sql_type}>)[{position}]"


def _value_at(plan: Plan, values: Iterable[Value], column_type: ColumnType, position: str) -> str:
    return f"CAST(array({', '.join(map(plan.writer.literal, values))}) AS ARRAY<{column_type}>)[{position}]"


def score_spark(model: RuleModel, frame: DataFrame, outputs: Outputs) -> DataFrame:
    plan = Plan(frame)
    tests = rule_tests(plan, model)
    if model.conflicts != "first" or outputs.rules_met is not None:
        tests = mask_tests(add_masks(plan, tests), len(tests))
    decision = decide(plan, model, tests)
    probability, *by_class = _probabilities(plan, model, decision, bool(outputs.class_probabilities))
    expressions = [
        _value_at(plan, model.classes, model.label_type, decision.predicted),
        probability,
        *(_value_at(plan, texts, "string", decision.decider) for texts in outputs.by_rule.values()),
        *by_class,
    ]
    if outputs.rules_met is not None:
        ids = [
            f"IF({test}, {plan.writer.text(rule.id)}, NULL)"
            for test, rule in zip(tests, model.rules, strict=True)
        ]
        expressions.append(f"array_compact(CAST(array({', '.join(ids)}) AS ARRAY<STRING>))")
    columns = [F.expr(sql).alias(name) for sql, name in zip(expressions, outputs.names, strict=True)]
    return plan.frame.select("*", *columns).drop(*plan.added)


def _probabilities(plan: Plan, model: RuleModel, decision: Decision, all_classes: bool) -> list[str]:
    """The predicted class's probability, then each class's if asked for."""
    table = shares(model)
    own = [
        table[index, model.class_positions[rule.label]] for index, rule in enumerate(model.rules_and_default)
    ]
    columns = [own, *(table.T if all_classes else ())]
    if not decision.totals:
        return [_number_at(map(float, column), "DOUBLE", decision.decider) for column in columns]
    totals = list(decision.totals.values())
    (cast,) = plan.add([joined(" + ", totals)])
    votes = [plan.writer.greatest(totals), *(decision.totals.get(at, "0L") for at in range(len(columns) - 1))]
    return [
        f"IF({cast} = 0, {float(column[-1])!r}D, {part} / {cast})"
        for part, column in zip(votes, columns, strict=True)
    ]
