"""The columns that `transform` and `explain` add, whichever kind of frame they go on."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sparkrules.errors import InputError
from sparkrules.model.text.printing import statement
from sparkrules.model.values import plain_text
from sparkrules.tables.frames import column_names, is_spark

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel


@dataclass(frozen=True)
class Outputs:
    prediction: str
    probability: str
    by_rule: dict[str, list[str]]
    """Text columns: a value for each deciding rule, the default last."""
    class_probabilities: list[str]
    rules_met: str | None

    @property
    def names(self) -> list[str]:
        last = [] if self.rules_met is None else [self.rules_met]
        return [self.prediction, self.probability, *self.by_rule, *self.class_probabilities, *last]


def score(
    model: RuleModel,
    frame: Any,
    prefix: str,
    *,
    all_classes: bool = False,
    explain: bool = False,
    all_rules: bool = False,
) -> Any:
    on_spark = is_spark(frame)
    by_rule = {f"{prefix}rule": [rule.id for rule in model.rules_and_default]}
    if explain:
        by_rule[f"{prefix}explanation"] = [statement(model, rule) for rule in model.rules_and_default]
    outputs = Outputs(
        f"{prefix}prediction",
        f"{prefix}probability",
        by_rule,
        _class_columns(model, prefix) if all_classes else [],
        f"{prefix}rules_met" if all_rules else None,
    )
    require_free(outputs.names, frame)
    if on_spark:
        from sparkrules.model.scoring.on_spark import score_spark

        return score_spark(model, frame, outputs)
    from sparkrules.model.scoring.on_pandas import score_pandas

    return score_pandas(model, frame, outputs)


def _class_columns(model: RuleModel, prefix: str) -> list[str]:
    """Spark cannot tell names apart by case alone, so such classes also get their position."""
    names = [f"{prefix}probability_{plain_text(label)}" for label in model.classes]
    while len(uses := Counter(name.lower() for name in names)) < len(names):
        names = [f"{name}_{at}" if uses[name.lower()] > 1 else name for at, name in enumerate(names)]
    return names


def require_free(names: list[str], frame: Any) -> None:
    """Refuses to hide a column. Spark takes names that differ only by case for the same."""
    present = {name.lower(): name for name in column_names(frame)}
    for name in names:
        if name.lower() in present:
            raise InputError(
                f"The table already has a column {present[name.lower()]!r}. Drop or rename it, or give the"
                " new columns a prefix, such as prefix='new_' (--prefix new_)."
            )
