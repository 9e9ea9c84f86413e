"""The one pass over the rows, which gives a small table of group counts.

A group is the rows that are alike in `KEYS`. Each row is counted once with `rule` at `ALL_RULES`, and once
more for every rule that it meets.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.errors import InputError
from sparkrules.core.types import ColumnType, is_number
from sparkrules.frames.arrow.arrays import summed
from sparkrules.frames.protocol import ALL_RULES, Column, Columns, Frame, Matches
from sparkrules.models.checks import MAX_CLASSES
from sparkrules.models.model import Model
from sparkrules.models.retyping import require_comparable
from sparkrules.scoring import matcher

NO_RULE, ONE_RULE, AGREEING_RULES, CONFLICTING_RULES = range(4)  # The values of `met`.
FINE, BAD_WEIGHT, BAD_VALUE = range(3)  # The values of `fault`.
KEYS = ["rule", "decider", "outcome", "baseline", "met", "fault", "label"]
MAX_GROUPS = 2_000_000

# Sums of doubles depend on their order. So an amount is cut into its whole part and two runs of
# binary places, each a whole number, and those add up exactly.
PART_SCALE = 2.0**30
PARTS = ("whole", "high", "low")


def count_groups(model: Model, frame: Frame, amounts: Mapping[str, str], baseline: Model | None) -> pa.Table:
    """`amounts` names the columns to add up, by their role: `weight` or `value`."""
    models = [model] if baseline is None else [model, baseline]
    matchers, label_type = [matcher(one, frame) for one in models], _label_type(model, frame)
    for role, name in amounts.items():
        frame.require([name], f"{role} column")
        if (found := frame.found_type(name)) and not is_number(found):
            raise InputError(f"The {role} column {name!r} has type {found}, not a number.")
    parts: list[pa.Table] = []
    for batch in frame.batches(max(one.combiner.width for one in models)):
        matches, *of_baseline = (match(batch) for match in matchers)
        fault, sums = _amounts(batch, amounts)
        keys = {
            "baseline": baseline.combiner.decide(batch, *of_baseline).outcome if baseline else ALL_RULES,
            "fault": fault,
            "label": batch.read(model.label, label_type) if label_type else 0,
        }
        parts.append(_count(model, *matches.collapsed(keys, sums), list(sums)))
        if sum(map(len, parts)) > MAX_GROUPS:
            parts = [summed(pa.concat_tables(parts), sums)]
        require_few_classes(model, pc.count_distinct(parts[-1]["label"]).as_py())
        if len(parts[0]) > MAX_GROUPS:
            raise InputError(
                f"The rules and the values of {model.label!r} form over {MAX_GROUPS:,} combinations."
            )
    groups = pa.concat_tables(parts)
    groups = groups.filter(pc.greater(groups["rows"], 0))
    return (
        groups
        if label_type
        else groups.drop(["label"]).append_column("label", pa.nulls(len(groups), pa.int8()))
    )


def require_few_classes(model: Model, classes: int) -> None:
    if classes > MAX_CLASSES:
        raise InputError(f"The label {model.label!r} has too many values. The limit is {MAX_CLASSES:,}.")


def _label_type(model: Model, frame: Frame) -> ColumnType | None:
    """The type in which to read the label, or None if the rows have none."""
    if model.label not in frame.names:
        return None
    frame.require([model.label], "label column")
    found = frame.found_type(model.label) or model.label_type
    require_comparable(model.label, model.label_type, found)
    return found if is_number(found) else model.label_type


def _amounts(frame: Frame, amounts: Mapping[str, str]) -> tuple[Column, dict[str, Column]]:
    """Each row's fault, and what it adds to the sums. A row of weight 0 adds no row."""
    f, fault, rows, numbers = frame.functions, FINE, 1, {}
    if "value" in amounts:
        value = frame.numbers(amounts["value"], missing=0)
        is_finite = (value > -math.inf) & (value < math.inf)
        fault, numbers["value"] = f.where(is_finite, FINE, BAD_VALUE), f.where(is_finite, value, 0.0)
    if "weight" in amounts:
        weight = frame.numbers(amounts["weight"], missing=-1)
        is_usable, rows = (weight >= 0) & (weight < math.inf), f.where(weight == 0, 0, 1)
        fault, weight = f.where(is_usable, fault, BAD_WEIGHT), f.where(is_usable, weight, 0.0)
        numbers = {"weight": weight} | {role: weight * value for role, value in numbers.items()}
    sums = {"rows": rows}
    for role, rest in zip(numbers, frame.let(*numbers.values()), strict=True):
        for part in PARTS:
            sums[f"{role}_{part}"] = f.rint(rest) if part == PARTS[0] else f.as_integer(f.rint(rest))
            rest = (rest - f.rint(rest)) * PART_SCALE
    return fault, sums


def _count(model: Model, frame: Frame, matches: Matches, columns: Columns, sums: list[str]) -> pa.Table:
    f, decision = frame.functions, model.combiner.decide(frame, matches)
    rules_by_class = defaultdict(list)
    for index, position in enumerate(model.rule_classes[:-1]):
        rules_by_class[position].append(index)
    met = f.least([matches.count(), AGREEING_RULES])
    if len(rules_by_class) > 1:
        classes_met = f.sum([f.where(matches.any_of(rules), 1, 0) for rules in rules_by_class.values()])
        met = f.where(classes_met > 1, CONFLICTING_RULES, met)
    (decider,) = frame.let(decision.decider)
    keys = {"decider": decider, "fault": columns["fault"], "label": columns["label"]}
    row_keys = {"outcome": decision.outcome, "baseline": columns["baseline"], "met": met}
    return matches.sums_by_rule(keys, row_keys, {name: columns[name] for name in sums}, MAX_GROUPS)
