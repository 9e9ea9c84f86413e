"""Scoring as native Spark expressions, with no Python worker.

Expressions are SQL text, because building them a node at a time costs a call to the JVM per node.
Each step adds working columns that the next refers to, so the rules are tested once per row and every
output is a look-up by the deciding rule's position.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkrules.model.conflicts import Ballot, shares
from sparkrules.model.scoring.fitting import fitted_conditions, reading_types
from sparkrules.model.scoring.outputs import Outputs
from sparkrules.model.scoring.plan import Plan, method_groups, own_method
from sparkrules.model.sql.dialects import call, joined
from sparkrules.tables.types import ColumnType, Value

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

RULES_PER_MASK = 32
# A row that one step decides skips the tests of the later steps, but each step deepens the plan.
_MAX_STEPS = 6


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
    conjunctions = []
    for tests in fitted_conditions(model, types):
        cheapest_first = sorted(tests, key=lambda test: types[test.column] == "string")
        renamed = [replace(test, column=copies[test.column]) for test in cheapest_first]
        conjunctions.append(plan.writer.conjunction(renamed, copy_types))
    return conjunctions


def add_masks(plan: Plan, tests: Sequence[str]) -> list[str]:
    """Columns with a bit for each rule that the row meets."""
    bits = [(test, 1 << index % RULES_PER_MASK) for index, test in enumerate(tests)]
    return plan.add([_sum(bits[at : at + RULES_PER_MASK]) for at in range(0, len(bits), RULES_PER_MASK)])


def _sum(amounts: Sequence[tuple[str, int]]) -> str:
    """The total of the amounts whose tests hold."""
    terms = [f"IF({test},{amount}L,0L)" for test, amount in amounts]
    return joined(" + ", [own_method(joined(" + ", group)) for group in method_groups(terms)])


def _add_first(plan: Plan, tests: Sequence[str]) -> str:
    """The position of the first test that holds, or the number of tests if none does."""
    groups = method_groups([f"WHEN {test} THEN {position}" for position, test in enumerate(tests)])
    none, per_step = len(tests), max(1, math.ceil(len(groups) / _MAX_STEPS))
    first, skip = "0", ""
    for start in range(0, len(groups), per_step):
        cases = [
            f"CASE {skip} {' '.join(group)} ELSE {none} END" for group in groups[start : start + per_step]
        ]
        (first,) = plan.add([call("least", [own_method(case) for case in cases])])
        skip = f"WHEN {first} < {none} THEN {first}"
    return first


def mask_tests(masks: Sequence[str], rules: int) -> list[str]:
    return [f"({masks[i // RULES_PER_MASK]} & {1 << i % RULES_PER_MASK}L) <> 0" for i in range(rules)]


def decide(plan: Plan, model: RuleModel, tests: Sequence[str]) -> Decision:
    labels = [model.class_positions[rule.label] for rule in model.rules_and_default]
    if model.conflicts != "first" and (ballot := Ballot.of(model)).voters:
        return _vote(plan, ballot, tests, labels[-1])
    decider = _add_first(plan, tests) if model.conflicts == "first" else str(len(tests))
    return Decision(decider, _number_at(labels, "INT", decider))


def _vote(plan: Plan, ballot: Ballot, tests: Sequence[str], default: int) -> Decision:
    sums = [
        _sum([(tests[index], ballot.votes[index, position]) for index in voters])
        for position, voters in ballot.voters.items()
    ]
    totals = dict(zip(ballot.voters, plan.add(sums), strict=True))
    (best,) = plan.add([plan.writer.greatest(list(totals.values()))])
    winner = _add_first(plan, [f"{best} = 0", *(f"{total} = {best}" for total in totals.values())])
    (predicted,) = plan.add([_number_at([default, *totals], "INT", winner)])
    voters = [(position, index) for position, indexes in ballot.voters.items() for index in indexes]
    strongest = _add_first(
        plan, [f"{predicted} = {position} AND {tests[index]}" for position, index in voters]
    )
    (decider,) = plan.add([_number_at([*(index for _, index in voters), len(tests)], "INT", strongest)])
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
