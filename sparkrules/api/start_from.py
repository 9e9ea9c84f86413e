"""`start_from`: keep a model's rules. A list adds rules for the other rows, and a card fits points."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sparkrules.api.rule_model import RuleModel
from sparkrules.core.errors import InputError
from sparkrules.core.rules import Rule
from sparkrules.core.values import SHARE_TOLERANCE
from sparkrules.evaluation.totals import count_totals
from sparkrules.frames import open_frame
from sparkrules.frames.protocol import Columns, Frame
from sparkrules.learners.scorecard.constraints import KEPT_PREFIX
from sparkrules.models.checks import usual_positive
from sparkrules.models.model import Model, Training
from sparkrules.options import CompactOptions, ScorecardOptions
from sparkrules.preparation.class_sizes import class_position
from sparkrules.preparation.columns import choose_columns
from sparkrules.scoring import matcher, narrowed

AUTO_NOTE = (
    "The positive class is under a tenth of the rows, so these are risk tiers, learned by log loss. "
    "with_threshold sets which are flagged, and objective='errors' seeks the fewest errors."
)
_RECOUNTS = 2
"""Of the rules kept, and of the whole list."""


def continue_from(
    start: RuleModel, df: Any, options: CompactOptions, fit: Callable[..., RuleModel], record: Training
) -> RuleModel:
    """`fit` learns from a frame, with some options changed. `record` describes the whole fit."""
    choose_columns(open_frame(df), options)
    if not start.combiner.is_ordered:
        raise InputError("start_from needs a list, not a vote. Use model.with_conflicts('first').")
    if options.max_rules is not None and len(start.rules) > options.max_rules:
        raise InputError(f"start_from has {len(start.rules)} rules, over max_rules={options.max_rules}.")
    kept = replace(start, label=options.label, conflicts="first").recount(df, options.weight)
    assert kept.table_counts is not None and kept.default_counts is not None
    rows = kept.counted_rows or int(sum(kept.table_counts))
    left = {label: count for label, count in zip(kept.classes, kept.default_counts, strict=True) if count}
    target = (
        None
        if options.target is None
        else kept.classes[class_position(kept.classes, options.target, "target")]
    )
    changed = _options_for_the_rest(options, kept, rows)
    # The objective follows from the whole table, not from the rows that are left.
    positive = usual_positive(kept.classes, kept.table_counts, kept.default) if target is None else target
    share = (
        None
        if positive is None
        else kept.table_counts[kept.class_positions[positive]] / sum(kept.table_counts)
    )
    changed["objective"], notes = "errors", []
    if options.ranks(share):
        changed |= {"objective": "log_loss", "target": (target := positive)}
        notes = [AUTO_NOTE] * (options.objective == "auto")
    elif options.max_alert_rate is not None:
        changed["max_alert_rate"] = _alert_rate_left(options.max_alert_rate, kept, target, df, options.weight)
    if not left or (target is not None and (target not in left or len(left) == 1)):
        default = _last_default(kept, left, target, may_be_target=options.max_alert_rate is None)
        note = "The rules of start_from leave no classes to tell apart, so none is added."
        return replace(kept, default=default, training=replace(record, rows=rows, notes=(note,)))

    more = fit(narrowed(df, kept, covered=False), **changed)
    assert more.training is not None
    training = replace(
        more.training,
        options=record.options,
        source=record.source,
        rows=rows,
        notes=(
            f"Kept from start_from: {len(kept.rules)} of the rules, at the top.",
            *notes,
            *more.training.notes,
        ),
        spark_passes=more.training.spark_passes and more.training.spark_passes + _RECOUNTS,
    )
    return replace(_joined(kept, more).recount(df, options.weight), training=training)


def _alert_rate_left(cap: float, kept: RuleModel, target: Any, df: Any, weight: str | None) -> float:
    """As a share of the rows that the kept rules leave."""
    by_class = [rule.decided or () for rule in kept.rules_and_default]
    *decided, left = map(
        sum, by_class if weight is None else count_totals(kept, df, weight).decided("rows").tolist()
    )
    flagged = sum(rows for rule, rows in zip(kept.rules, decided, strict=True) if rule.label == target)
    total = sum(decided) + left
    if flagged > cap * total * (1 + SHARE_TOLERANCE):
        raise InputError(
            f"The rules of start_from alone flag {flagged:,} of {total:,} rows ({flagged / total:.2%}), over "
            f"max_alert_rate={cap}. Raise the cap, or narrow those rules."
        )
    return min(max(cap * total - flagged, 0) / max(left, 1), 1)


def _last_default(kept: RuleModel, left: Mapping[Any, float], target: Any, may_be_target: bool) -> Any:
    """The commonest class among the rows left, or else in the table."""
    assert kept.table_counts is not None
    in_table = zip(kept.classes, kept.table_counts, strict=True)
    choices = {label: count for label, count in left.items() if label != target or may_be_target}
    choices = choices or {label: count for label, count in in_table if label != target}
    return max(choices, key=choices.__getitem__, default=kept.default)


def _joined(kept: RuleModel, more: RuleModel) -> RuleModel:
    taken = {rule.id for rule in kept.rules}
    added = [
        replace(rule, covered=None, decided=None, id="" if rule.id in taken else rule.id)
        for rule in more.rules
    ]
    return replace(
        kept,
        **_columns_of(kept, more),
        rules=(*kept.rules, *added),
        default=more.default,
        conflicts=more.conflicts,
        search_cost=more.search_cost,
        positive=more.positive if more.combiner.is_for_ranking else kept.positive,
    )


def _columns_of(kept: Model, learned: Model) -> dict[str, Any]:
    """What a model of the rules of both must know."""
    for name in kept.orders.keys() & learned.orders.keys():
        if kept.orders[name] != learned.orders[name]:
            raise InputError(f"start_from orders the values of {name!r} otherwise than the table does.")
    parts = {name: getattr(kept, name) | getattr(learned, name) for name in ("columns", "fields", "orders")}
    return parts | {"time_zone": learned.time_zone}


def _options_for_the_rest(options: CompactOptions, kept: RuleModel, rows: int) -> dict[str, Any]:
    """Limits on the whole list and table, restated for the added rules and the uncovered rows."""
    assert kept.default_counts is not None
    left = dict(zip(kept.classes, kept.default_counts, strict=True))
    changed: dict[str, Any] = {}
    if options.max_rules is not None:
        changed["max_rules"] = options.max_rules - len(kept.rules)
    if options.min_coverage is not None and options.min_coverage < 1:
        changed["min_coverage"] = max(options.min_coverage * rows, 1)
    if isinstance(options.class_weight, Mapping):
        named = {
            kept.classes[class_position(kept.classes, label, "class_weight")]: weight
            for label, weight in options.class_weight.items()
        }
        changed["class_weight"] = {label: weight for label, weight in named.items() if left[label]}
    return changed


def card_from(
    start: Model,
    df: Any,
    options: ScorecardOptions,
    fit: Callable[..., RuleModel],
    record: Training,
) -> RuleModel:
    """Written thresholds need not lie between bins, so each kept rule becomes a column of its own."""
    for name, size, limit in (
        ("max_size", start.size, options.max_size),
        ("max_rules", len(start.rules), options.max_rules),
    ):
        if limit is not None and size > limit:
            raise InputError(f"The rules of start_from alone take {size}, over {name}={limit}.")
    frame, names = open_frame(df), [f"{KEPT_PREFIX}{at}_" for at in range(len(start.rules))]
    match = matcher(start, frame)

    def indicators(batch: Frame) -> Columns:
        matches = match(batch)
        return {name: matches.any_of([at]) for at, name in enumerate(names)}

    features = None if options.features is None else [*options.features, *names]
    card = fit(frame.with_columns(indicators, width=1), features=features)
    if card.base_points is None:
        return card
    points = {rule.conditions[0].column: rule.points for rule in card.rules}
    kept = [
        Rule(rule.conditions, card.default, rule.id, comment=rule.comment, points=points.get(name, 0))
        for name, rule in zip(names, start.rules, strict=True)
    ]
    taken = {rule.id for rule in kept}
    added = [
        replace(rule, id="" if rule.id in taken else rule.id)
        for rule in card.rules
        if rule.conditions[0].column not in names
    ]
    assert card.training is not None
    training = replace(
        card.training,
        options=record.options,
        source=record.source,
        columns={name: how for name, how in card.training.columns.items() if name not in names},
        notes=tuple(note for note in card.training.notes if KEPT_PREFIX not in note),
        spark_passes=card.training.spark_passes and card.training.spark_passes + 1,
    )
    whole = replace(card, rules=(*kept, *added), training=training, **_columns_of(start, card))
    return whole.recount(df, options.weight)
