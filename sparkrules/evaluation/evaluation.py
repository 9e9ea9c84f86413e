"""What `model.evaluate` returns, worked out from the totals."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sparkrules.core.errors import suggestion
from sparkrules.core.names import RARE_SHARE
from sparkrules.core.spelling import value_text
from sparkrules.core.types import Value
from sparkrules.evaluation import breakdowns, decay, gate, printing
from sparkrules.evaluation.comparison import Comparison, compare, require_baseline
from sparkrules.evaluation.counting import AGREEING_RULES, CONFLICTING_RULES, NO_RULE
from sparkrules.evaluation.ranking import Ranking, rank, require_cost
from sparkrules.evaluation.totals import Totals, count_totals
from sparkrules.frames import open_frame
from sparkrules.models.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Ranking):
    """Counts are sums of weights where `weight` is given. A share of nothing is NaN, and null in JSON."""

    model: Model
    weight: str | None
    value: str | None
    alert_cost: float | None
    rows: int
    total: float
    """The rows, or their weight."""
    accuracy: float | None
    """None for rows without labels."""
    labels: tuple[Value, ...]
    """The model's classes, then any others met."""
    confusion: pd.DataFrame
    """A row per actual class and a column per predicted class. Empty for rows without labels."""
    classes: pd.DataFrame
    rules: pd.DataFrame
    """A row per rule, then the default. `covered_...` is the rule alone, `decided_...` as the decider."""
    overlap: pd.DataFrame
    """The `rows` that meet `rule` but are `decided_by` another, the largest first."""
    uncovered: float
    """Rows that meet no rule."""
    several: float
    """Rows that meet more than one rule."""
    conflicting: float
    """Rows that meet rules for different classes."""
    baseline: Comparison | None
    notes: tuple[str, ...]

    @property
    def mutually_exclusive(self) -> bool:
        return not self.several

    @property
    def exhaustive(self) -> bool:
        return not self.uncovered

    @property
    def decayed(self) -> list[str]:
        """The ids of the rules that have decayed or stopped firing."""
        return self.rules["id"][self.rules["status"].isin(decay.ALARMS)].tolist()

    def failures(
        self,
        min_accuracy: float | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        target: Any = None,
        max_decayed: int | None = None,
        *,
        min_auc: float | None = None,
        min_average_precision: float | None = None,
        min_ks: float | None = None,
        max_log_loss: float | None = None,
        max_brier: float | None = None,
    ) -> list[str]:
        """A line for each threshold missed. Precision and recall are `target`'s, or else every class's."""
        limits = {"min_accuracy": min_accuracy, "min_precision": min_precision, "min_recall": min_recall}
        limits |= {"min_auc": min_auc, "min_average_precision": min_average_precision, "min_ks": min_ks}
        limits |= {"max_log_loss": max_log_loss, "max_brier": max_brier}
        return gate.failures(self, limits, target, max_decayed)

    @property
    def is_about_a_rare_class(self) -> bool:
        """Then accuracy says little, and the summaries lead with what was caught."""
        if self.accuracy is None or self.model.positive is None:
            return False
        share = self.classes["actual"][self.model.positive_position] / self.total
        return self.model.combiner.is_for_ranking or share < RARE_SHARE

    def __repr__(self) -> str:
        return printing.evaluation_text(self)

    def _repr_html_(self) -> str:
        return printing.notebook_html(self)

    def to_json(self) -> str:
        return printing.evaluation_json(self)

    def to_html(self) -> str:
        """One self-contained page, with no script and nothing fetched."""
        from sparkrules.evaluation.report import report_html

        return report_html(self)


def evaluate(
    model: Model,
    frame: Any,
    weight: str | None,
    value: str | None,
    baseline: Model | None,
    alert_cost: float | None,
) -> Evaluation:
    require_cost(alert_cost)
    if baseline is not None:
        require_baseline(model, baseline)
    counts = count_totals(model, frame, weight, value, baseline)
    groups = counts.each_row
    return Evaluation(
        **vars(rank(model, counts, alert_cost)),
        alert_cost=alert_cost,
        model=model,
        weight=weight,
        value=value,
        rows=int(groups["rows"].sum()),
        total=counts.confusion().sum().item(),
        accuracy=counts.accuracy(),
        labels=counts.classes,
        confusion=breakdowns.confusion_table(counts),
        classes=breakdowns.class_table(counts),
        rules=pd.concat([breakdowns.rule_table(model, counts), decay.watch(model, counts, weight)], axis=1),
        overlap=breakdowns.overlap_table(model, counts),
        uncovered=groups["weight"][groups["met"] == NO_RULE].sum().item(),
        several=groups["weight"][groups["met"] >= AGREEING_RULES].sum().item(),
        conflicting=groups["weight"][groups["met"] == CONFLICTING_RULES].sum().item(),
        baseline=None if baseline is None else compare(model, baseline, counts),
        notes=_notes(model, counts, weight, open_frame(frame).names, baseline),
    )


def _notes(
    model: Model, counts: Totals, weight: str | None, columns: list[str], baseline: Model | None
) -> tuple[str, ...]:
    notes = []
    if not counts.labelled:
        hint = "" if model.label in columns else suggestion(model.label, columns)
        notes.append(f"The rows have no label {model.label!r}, so only coverage is measured.{hint}")
    if counts.left_out:
        notes.append(f"Rows left out because they have no label: {counts.left_out:,}.")
    seen = counts.confusion("rows").sum(axis=1)
    unknown = [
        value_text(label) for at, label in enumerate(counts.classes) if at >= len(model.classes) and seen[at]
    ]
    if unknown:
        notes.append(f"The rows have classes that the model does not know: {printing.first_few(unknown)}.")
    if cause := decay.why_not_comparable(model, weight):
        notes.append(f"Rules are not compared with training, because {cause}.")
    if baseline is not None and baseline.conflicts != model.conflicts:
        notes.append(
            f"The baseline settles conflicts by {baseline.conflicts!r}, this model by {model.conflicts!r}."
        )
    return tuple(notes)
