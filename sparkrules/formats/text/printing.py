"""A model as text: a header, then a line per rule. It holds all that scoring needs."""

import hashlib
from collections.abc import Iterable

from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule, outcome_text, rule_text
from sparkrules.core.spelling import name_text, value_text, visible
from sparkrules.core.terms import column_text
from sparkrules.core.values import plain_text
from sparkrules.core.zones import DEFAULT_ZONE
from sparkrules.models.checks import usual_positive
from sparkrules.models.ids import content
from sparkrules.models.model import Model


def model_text(model: Model) -> str:
    lines = [*_comment_lines(model.comment), *_header(model), ""]
    for position, rule in enumerate(model.rules_and_default):
        lines += _comment_lines(rule.comment)
        lines.append(f"{rule.id}: {weighted_statement(model, rule)}{_statistics(model, position)}")
    return "\n".join(lines)


def statement(model: Model, rule: Rule) -> str:
    if rule.id == DEFAULT_ID:
        return f"{'ELSE' if rule.points is None else 'ALWAYS'} {outcome_text(rule, model.label)}"
    return rule_text(rule, model.label)


def weighted_statement(model: Model, rule: Rule) -> str:
    return statement(model, rule) + ("" if rule.weight is None else f" WEIGHT {plain_text(rule.weight)}")


def fingerprint(model: Model) -> str:
    """Printed beside the counts, so that parsing can tell whether they belong to these rules."""
    rules = [
        (
            content(rule),
            rule.weight if rule.points is None else rule.points,
            rule.covered or rule.decided,
            rule.decided,
        )
        for rule in model.rules_and_default
    ]
    classes = [value_text(label) for label in model.classes]
    facts: tuple = (model.label, classes, model.conflicts, model.table_counts, rules)
    facts += (model.time_zone,) * model.reads_clock + tuple(sorted(model.orders.items()))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]


def _comment_lines(comment: str) -> list[str]:
    return [f"# {line}".rstrip() for line in comment.splitlines()]


def _header(model: Model) -> list[str]:
    columns = ", ".join(f"{column_text(name)} {kind}" for name, kind in model.inputs.items())
    lines = [
        f"label: {name_text(model.label)} {model.label_type}",
        f"classes: {', '.join(map(value_text, model.classes))}",
        f"columns: {columns}".rstrip(),
        f"conflicts: {model.conflicts}" + (f" by {model.vote_measure}" if model.vote_measure else ""),
        f"counts: {_counts_summary(model)}",
    ]
    if model.reads_clock or model.time_zone != DEFAULT_ZONE:
        lines.append(f"time zone: {model.time_zone}")
    if orders := [f"{column_text(name)} {_listed(order)}" for name, order in model.orders.items()]:
        lines.append(f"value order: {', '.join(orders)}")
    if model.positive is not None and (
        model.combiner.is_for_ranking
        or model.positive != usual_positive(model.classes, model.table_counts, model.default)
    ):
        lines.append(f"positive class: {value_text(model.positive)}")
    if model.base_points is not None and len(model.classes) > 2:
        lines.append(f"other class: {value_text(model.default)}")
    if model.threshold is not None:
        lines.append(f"flag from: {plain_text(model.threshold)}")
    if model.search_cost:
        lines.append(f"search cost: {plain_text(model.search_cost)}")
    return lines + [f"note: {visible(note)}" for note in (model.training.notes if model.training else ())]


def _listed(values: Iterable[str]) -> str:
    return f"({', '.join(map(value_text, values))})"


def _counts_summary(model: Model) -> str:
    if model.table_counts is None and not any(
        rule.covered or rule.decided for rule in model.rules_and_default
    ):
        return "none"
    words = [] if model.table_counts is None else [_by_class(model, model.table_counts)]
    if model.weight is not None:
        words.append(f"weighted by {name_text(model.weight)}")
    if model.counted_rows is not None:
        words.append(f"over {model.counted_rows} rows")
    return " ".join([*words, f"check {fingerprint(model)}"])


def _statistics(model: Model, position: int) -> str:
    rule, summary = model.rules_and_default[position], model.combiner.summary(position)
    parts = [summary] if summary else []
    if rule.decided is not None:
        parts.append(f"decides {_by_class(model, rule.decided)}")
    if rule.covered is not None and rule.covered != rule.decided and rule.id != DEFAULT_ID:
        parts.append(f"covers {_by_class(model, rule.covered)}")
    if rule.assumed is not None:
        parts.append(f"assumes {_by_class(model, rule.assumed)}")
    return f"  [{'; '.join(parts)}]" if parts else ""


def _by_class(model: Model, counts: ClassCounts) -> str:
    present = [(label, count) for label, count in zip(model.classes, counts, strict=True) if count]
    present.sort(key=lambda pair: -pair[1])
    return "{" + ", ".join(f"{value_text(label)}: {plain_text(count)}" for label, count in present) + "}"
