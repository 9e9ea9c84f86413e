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
from sparkrules.model.rules import Condition
from sparkrules.model.scoring.fitting import fitted_conditions, reading_types
from sparkrules.model.scoring.masks import Masks
from sparkrules.model.scoring.outputs import Outputs
from sparkrules.model.scoring.plan import Plan, method_groups, number_at, own_method
from sparkrules.model.sql.dialects import call, joined
from sparkrules.tables.types import ColumnType, Value

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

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
        unpadded = (_unpadded(test) if test.column in plan.padded else test for test in tests)
        cheapest_first = sorted(unpadded, key=lambda test: types[test.column] == "string")
        renamed = [replace(test, column=copies[test.column]) for test in cheapest_first]
        conjunctions.append(plan.writer.conjunction(renamed, copy_types))
    return conjunctions


def _unpadded(test: Condition) -> Condition:
    """As in SQL, spaces at the end count on neither side of a comparison with a CHAR(n)."""
    return Condition.of(test.column, test.op, [str(value).rstrip(" ") for value in test.values])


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


def decide(plan: Plan, model: RuleModel, met: Sequence[str] | Masks) -> Decision:
    """From the rules' tests, or from masks that hold their results."""
    labels = model.rule_classes
    if model.conflicts == "first":
        decider = plan.add([met.first()])[0] if isinstance(met, Masks) else _add_first(plan, met)
    elif (ballot := Ballot.of(model)).voters:
        return _vote(plan, ballot, met if isinstance(met, Masks) else Masks.added(plan, met), labels[-1])
    else:
        decider = str(len(model.rules))
    return Decision(decider, number_at(labels, "INT", decider))


def _vote(plan: Plan, ballot: Ballot, masks: Masks, default: int) -> Decision:
    """Every class's voters are ranked in one list, so that one rank names both the class and the rule."""
    ranked = [(position, rule) for position, voters in ballot.voters.items() for rule in voters]
    ranks = {voter: rank for rank, voter in enumerate(ranked)}
    sums, strongest = [], []
    for position, voters in ballot.voters.items():
        sums.append(masks.total({rule: int(ballot.votes[rule, position]) for rule in voters}))
        strongest.append(masks.least({rule: ranks[position, rule] for rule in voters}, len(ranked)))
    columns = plan.add(sums + strongest)
    totals, strongest = columns[: len(sums)], columns[len(sums) :]
    (best,) = plan.add([plan.writer.greatest(totals)])
    winners = [f"IF({total} = {best}, {rank}, NULL)" for total, rank in zip(totals, strongest, strict=True)]
    (rank,) = plan.add([f"CAST({call('least', winners)} AS INT)"])
    positions, rules = zip(*ranked, (default, masks.rules), strict=True)
    return Decision(
        number_at(rules, "INT", rank),
        number_at(positions, "INT", rank),
        dict(zip(ballot.voters, totals, strict=True)),
    )


def _value_at(plan: Plan, values: Iterable[Value], column_type: ColumnType, position: str) -> str:
    return f"CAST(array({', '.join(map(plan.writer.literal, values))}) AS ARRAY<{column_type}>)[{position}]"


def score_spark(model: RuleModel, frame: DataFrame, outputs: Outputs) -> DataFrame:
    plan = Plan(frame)
    tests = rule_tests(plan, model)
    met = tests if outputs.rules_met is None else Masks.added(plan, tests)
    decision = decide(plan, model, met)
    probability, *by_class = _probabilities(plan, model, decision, bool(outputs.class_probabilities))
    expressions = [
        _value_at(plan, model.classes, model.label_type, decision.predicted),
        probability,
        *(_value_at(plan, texts, "string", decision.decider) for texts in outputs.by_rule.values()),
        *by_class,
    ]
    if isinstance(met, Masks):
        ids = [f"IF({met.any_of([at])}, '{rule.id}', NULL)" for at, rule in enumerate(model.rules)]
        expressions.append(f"array_compact(CAST(array({', '.join(ids)}) AS ARRAY<STRING>))")
    columns = [F.expr(sql).alias(name) for sql, name in zip(expressions, outputs.names, strict=True)]
    return plan.frame.select("*", *columns).drop(*plan.added)


def _probabilities(plan: Plan, model: RuleModel, decision: Decision, all_classes: bool) -> list[str]:
    """The predicted class's probability, then each class's if asked for."""
    table = shares(model)
    own = [table[position, label] for position, label in enumerate(model.rule_classes)]
    columns = [own, *(table.T if all_classes else ())]
    if not decision.totals:
        return [number_at(map(float, column), "DOUBLE", decision.decider) for column in columns]
    totals = list(decision.totals.values())
    (cast,) = plan.add([joined(" + ", totals)])
    votes = [plan.writer.greatest(totals), *(decision.totals.get(at, "0L") for at in range(len(columns) - 1))]
    return [
        f"IF({cast} = 0, {float(column[-1])!r}D, {part} / {cast})"
        for part, column in zip(votes, columns, strict=True)
    ]
