"""A learner's result while it is still in bin codes, and the last checks on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.engine.statistics.coverage import ListCounts, RuleCounts
from sparkrules.models.probabilities import shrunk
from sparkrules.preparation.binned_table import BinnedTable

IsSound = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the counts that each rule decides, by rule and class, and the rules' classes: which rules may stay."""


class RuleList(NamedTuple):
    rules: Sequence[Conjunction]
    labels: Sequence[int]
    default: int
    counts: ListCounts | None = None
    """Exact, on all rows; None where they are yet to be counted."""
    conflicts: str = "first"
    points: Sequence[int] | None = None
    """Of a scorecard: the rules', and then the base points."""

    def take(self, positions: Sequence[int] | np.ndarray) -> RuleList:
        return RuleList(
            [self.rules[at] for at in positions], [self.labels[at] for at in positions], self.default
        )

    def counted(self, table: BinnedTable) -> ListCounts:
        return table.rows.aggregate(RuleCounts(self.rules)) if self.counts is None else self.counts

    def head(self, length: int, counts: ListCounts) -> RuleList:
        """The first rules. Their counts follow from the whole list's, without a pass."""
        decided = np.vstack([counts.decided[:length], counts.decided[length:].sum(axis=0)])
        return self.take(range(length))._replace(counts=ListCounts(counts.covered[:length], decided))


def is_likeliest(decided: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return decided[np.arange(len(labels)), labels] >= decided.max(axis=1)


def tidy(
    table: BinnedTable,
    found: RuleList,
    is_sound: IsSound = is_likeliest,
    class_weights: np.ndarray | float = 1.0,
    recounts: int = 3,
    keep_default_rules: bool = False,
) -> RuleList:
    """Drops rules that decide too few rows or are unsound, settles the default, and adds the counts."""
    for rounds_left in range(recounts, -1, -1):
        counts = found.counted(table)
        decided, labels = counts.decided[:-1], np.array(found.labels, int)
        stays = (decided.sum(axis=1) >= max(table.min_weight, 1)) & is_sound(decided * class_weights, labels)
        if stays.all():
            break
        # Dropping a rule hands its rows to later ones, which need a recount. Cutting the list does not.
        length = int(stays.argmin())
        is_tail = not stays[length:].any()
        found = (
            found.head(length, counts) if is_tail or not rounds_left else found.take(np.flatnonzero(stays))
        )
        if found.counts is not None:
            counts = found.counts
            break

    default = best_default(table, counts.decided[-1] * class_weights, found.default)
    length = len(found.rules)
    while length and not keep_default_rules and found.labels[length - 1] == default:
        length -= 1
    return found.head(length, counts)._replace(default=default)


def best_default(table: BinnedTable, uncovered: np.ndarray, present: int) -> int:
    """The heaviest class of the uncovered rows, other than the target. The present one wins a tie."""
    weights = np.where(np.arange(len(uncovered)) == table.target, -1, uncovered)
    return present if weights[present] == weights.max() else int(weights.argmax())


def commonest_class(table: BinnedTable) -> int:
    """Other than the target. Of equals the last, which sorting by size also puts last."""
    order = [int(label) for label in np.argsort(table.totals, kind="stable") if label != table.target]
    return order[-1] if order else 0


def sought_classes(table: BinnedTable, every_class: bool) -> tuple[int, ...]:
    """The target, or else the classes from the rarest on. The commonest, as the default, needs none."""
    if table.target is not None:
        return (table.target,)
    by_size = np.argsort(table.totals, kind="stable").tolist()
    return tuple(by_size if every_class else by_size[:-1])


def note_max_rules(table: BinnedTable) -> None:
    table.notes.append(f"The list is as long as max_rules={table.options.max_rules} allows.")


class Found(NamedTuple):
    """A rule, and what it covers of the rows it was found on."""

    rule: Conjunction
    label: int
    p: int
    n: int


def stated_rates(
    table: BinnedTable, rules: Sequence[Conjunction], counts: ListCounts, search_cost: float
) -> np.ndarray:
    """The probabilities that a model of this list will state, by deciding rule and class."""
    rows = counts.decided * (table.class_sizes.rows.sum() / counts.decided.sum())
    return shrunk(rows, rows.sum(axis=0), list(map(table.binning.most_size, rules)), search_cost)


def against_target(table: BinnedTable, by_class: np.ndarray) -> np.ndarray:
    positives = by_class[..., table.target]
    return np.stack([by_class.sum(axis=-1) - positives, positives], axis=-1)
