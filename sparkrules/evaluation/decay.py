"""Each rule on new rows beside the same rule at training, and whether the difference is real.

Coverage is of the rule alone. Precision is on the rows it decides, so that a broken rule does not
drag down the rules that overlap it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import pandas as pd

from sparkrules.evaluation.totals import Totals
from sparkrules.models.model import Model

STEADY, NOT_COMPARED = "steady", "not compared"
ALARMS = DECAYED, STOPPED = "decayed", "stopped firing"
SHIFTS = FIRES_LESS, FIRES_MORE = "fires less", "fires more"

_INTERVAL_ALPHA = 0.05
# A gate may run daily, so the chance of any false mark in one evaluation is kept lower.
_MARK_ALPHA = 0.01
# On a large table every difference is significant, so a change must also be large enough to matter.
_PRECISION_LOSS = 0.02
_COVERAGE_FACTOR = 1.5
_STOPPED_FACTOR = 10


@dataclass(frozen=True)
class Share:
    """A proportion and the number of rows it was seen on."""

    value: float
    rows: float

    @classmethod
    def of(cls, part: float, whole: float, rows: float) -> Share:
        return cls(min(part / whole, 1.0) if whole else math.nan, rows)

    def interval(self, alpha: float = _INTERVAL_ALPHA) -> tuple[float, float]:
        """Wilson's, which holds for few rows and at 0 and 1."""
        if math.isnan(self.value):
            return math.nan, math.nan
        spread = NormalDist().inv_cdf(1 - alpha / 2) ** 2 / self.rows
        centre = self.value + spread / 2
        half = math.sqrt(spread * (self.value * (1 - self.value) + spread / 4))
        return max(0.0, (centre - half) / (1 + spread)), min(1.0, (centre + half) / (1 + spread))

    def bounds(self, alpha: float) -> tuple[float, float]:
        """With a continuity correction, without which one error in three rows could mark a rule."""
        if math.isnan(self.value):
            return math.nan, math.nan
        slack = 0.5 / self.rows
        low, high = (Share(min(max(self.value + by, 0), 1), self.rows) for by in (-slack, slack))
        return low.interval(alpha)[0], high.interval(alpha)[1]


_UNKNOWN = Share(math.nan, 0)


def why_not_comparable(model: Model, weight: str | None) -> str | None:
    if not model.is_counted:
        return "the model has no counts (recount it on its training rows)"
    if (model.weight is None) != (weight is None):
        how = "were not weighted" if model.weight is None else f"were weighted by {model.weight!r}"
        return f"the model's counts {how}, unlike these (evaluate with the same weights)"
    return None


def watch(model: Model, counts: Totals, weight: str | None) -> pd.DataFrame:
    """A row per rule and one for the default."""
    comparable = why_not_comparable(model, weight) is None
    # A reordered model knows only what its rules cover, so then both sides are judged by that.
    by_decided = not model.combiner.takes_points and (
        not comparable or all(rule.decided for rule in model.rules)
    )
    covered = counts.covered().sum(axis=1)
    judged = counts.decided if by_decided else counts.covered
    by_class, judged_rows = judged(), judged("rows").sum(axis=1)
    total, rows = counts.each_row[["weight", "rows"]].sum()
    # The level is shared among the rules, so that a long list raises no more false alarms.
    alpha = _MARK_ALPHA / max(len(model.rules), 1)
    records = []
    for index, position in enumerate(model.combiner.judged_classes):
        coverage = Share.of(covered[index], total, rows)
        precision = Share.of(by_class[index, position], by_class[index].sum(), judged_rows[index])
        now = (coverage, precision if counts.labelled else _UNKNOWN)
        then = _at_training(model, index, by_decided) if comparable else (_UNKNOWN, _UNKNOWN)
        status = NOT_COMPARED
        if comparable and index < len(model.rules):
            # A rule that lowers the score has decayed when its rows have become riskier.
            lowers = model.combiner.takes_points and model.rules[index].label != model.positive
            old, new = (
                Share(1 - share.value, share.rows) if lowers else share for share in (then[1], now[1])
            )
            status = _status(then[0], old, now[0], new, alpha)
        records.append(_record(*now, prefix="") | _record(*then, prefix="training_") | {"status": status})
    return pd.DataFrame(records)


def _at_training(model: Model, index: int, by_decided: bool) -> tuple[Share, Share]:
    rule, total = model.rules_and_default[index], sum(model.table_counts or ())
    judged = rule.decided if by_decided else rule.covered
    if not (total and judged and rule.covered):
        return _UNKNOWN, _UNKNOWN
    rows = model.counted_rows or total
    precision = Share.of(
        judged[model.combiner.judged_classes[index]], sum(judged), rows * sum(judged) / total
    )
    return Share.of(sum(rule.covered), total, rows), precision


def _record(coverage: Share, precision: Share, prefix: str) -> dict[str, Any]:
    record = {}
    for name, share in ((f"{prefix}coverage", coverage), (f"{prefix}precision", precision)):
        record[name] = share.value
        record[f"{name}_low"], record[f"{name}_high"] = share.interval()
    return record


def _status(
    old_coverage: Share, old_precision: Share, coverage: Share, precision: Share, alpha: float
) -> str:
    (old_low, old_high), (low, high) = old_coverage.bounds(alpha), coverage.bounds(alpha)
    silent = coverage.value == 0 and (1 - old_low) ** coverage.rows < alpha
    if silent or high * _STOPPED_FACTOR < old_low:
        return STOPPED
    if _least_loss(old_precision, precision, alpha) > _PRECISION_LOSS * old_precision.value:
        return DECAYED
    if high * _COVERAGE_FACTOR < old_low:
        return FIRES_LESS
    return FIRES_MORE if low > old_high * _COVERAGE_FACTOR else STEADY


def _least_loss(before: Share, after: Share, alpha: float) -> float:
    """The lower end of Newcombe's interval for the difference."""
    margin = math.hypot(before.value - before.bounds(alpha)[0], after.bounds(alpha)[1] - after.value)
    return before.value - after.value - margin
