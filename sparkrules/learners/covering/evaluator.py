"""What a search asks about its candidates: how good each is, which is preferred, and which may be a rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparkrules.core import measures
from sparkrules.core.errors import InputError
from sparkrules.core.measures import MEASURES, Coverage, Measure, Numbers
from sparkrules.engine.rows import Rows
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import Found
from sparkrules.search.significance import Sides, critical_value, is_significant_gain, search_penalties
from sparkrules.search.widenings import Widenings, generalise

RULE_SHARE = 0.5
"""A rule of `k` conditions must pass `RULE_SHARE * (k + 1)` times the test of one condition."""


class CandidateCounts(NamedTuple):
    """What each of many candidates covers."""

    counts: np.ndarray
    """By candidate and class; for a evaluator of one class, the classes are it and the rest."""
    slots: np.ndarray
    """Where each candidate's own class is in its counts."""
    p: np.ndarray
    n: np.ndarray

    @property
    def sides(self) -> Sides:
        return self.p, self.n

    def take(self, index: np.ndarray) -> CandidateCounts:
        return CandidateCounts(*(field[index] for field in self))


@dataclass(frozen=True)
class Evaluator:
    """Counts are as `Rows` gives them. `prior` is the counts of all the rows being searched."""

    table: BinnedTable
    measure: Measure
    labels: tuple[int, ...]
    """The classes that a rule may predict. Of several, it takes the one it covers most of."""
    evidence: float
    min_weight: float
    max_ratio: float | None = None
    """Negatives per positive must be under this, or none. None asks only that the class is the likeliest."""
    significance: float = 1.0

    @property
    def target(self) -> int | None:
        return self.labels[0] if len(self.labels) == 1 else None

    def of_class(self, label: int) -> Evaluator:
        return replace(self, labels=(label,))

    def seen(self, by_class: np.ndarray) -> np.ndarray:
        """Counts of every class, as this evaluator tells the classes apart."""
        if self.target is None:
            return by_class
        p = by_class[..., self.target]
        return np.stack([p, by_class.sum(axis=-1) - p], axis=-1)

    def counts_of(self, counts: np.ndarray) -> CandidateCounts:
        if self.target is not None:
            return CandidateCounts(counts, np.zeros(len(counts), int), counts[:, 0], counts[:, 1])
        labels = np.array(self.labels)
        slots = labels[counts[:, labels].argmax(axis=1)]
        p = counts[np.arange(len(counts)), slots]
        return CandidateCounts(
            counts, slots, p, np.einsum("ij->i", counts) - p
        )  # Faster than sum on short rows.

    def label(self, slot: int) -> int:
        return int(slot) if self.target is None else self.target

    def scores(self, found: CandidateCounts, prior: np.ndarray) -> np.ndarray:
        unit = self.table.unit
        scores = merits(self.measure, Coverage(found.counts / unit, prior / unit, found.slots))
        if self.measure is measures.entropy:
            # Purity in another class is no merit. Such rules come last, and lead on by their accuracy.
            astray = found.p / np.maximum(found.p + found.n, 1) - 1 - np.log2(len(prior))
            scores = np.where(found.p < found.counts.max(axis=1), astray, scores)
        return scores

    @cached_property
    def penalties(self) -> np.ndarray:
        return search_penalties(self.table.binning)

    def is_worth(self, found: CandidateCounts, wide: Sides, columns: np.ndarray) -> np.ndarray:
        """Whether the condition that narrows `wide` to `found`, on each of these columns, is significant."""
        return is_significant_gain(found.sides, wide, self.table.unit, self.evidence, self.penalties[columns])

    def stands_out(
        self, found: CandidateCounts, prior: np.ndarray, lengths: Numbers, penalties: Numbers
    ) -> np.ndarray:
        """Whether whole rules are significant against all the rows being searched."""
        p, share = prior[found.slots], RULE_SHARE * (lengths + 1)
        return is_significant_gain(
            found.sides, (p, prior.sum() - p), self.table.unit, self.evidence * share, penalties
        )

    def is_large_enough(self, found: CandidateCounts) -> np.ndarray:
        return (found.p > 0) & (found.p + found.n >= self.min_weight)

    def is_accurate(self, found: CandidateCounts) -> np.ndarray:
        if self.max_ratio is None:
            return (found.counts >= found.p[:, None]).sum(axis=1) == 1
        return (found.n == 0) | (found.n / np.maximum(found.p, 1) < self.max_ratio)

    def accepts(
        self, found: CandidateCounts, lengths: Numbers, prior: np.ndarray, penalties: Numbers = 0.0
    ) -> np.ndarray:
        """`penalties` is the sum over each rule's conditions, where those were not tested one by one."""
        accepted = self.is_large_enough(found) & self.is_accurate(found)
        if self.evidence:
            accepted &= self.stands_out(found, prior, lengths, penalties)
        if self.significance < 1:
            places = np.flatnonzero(accepted)
            accepted[places] = self.is_significant(found.take(places), prior)
        return accepted

    def is_significant(self, found: CandidateCounts, prior: np.ndarray) -> np.ndarray:
        unit, classes = self.table.unit, int(np.count_nonzero(prior))
        ratios = measures.likelihood_ratio(Coverage(found.counts / unit, prior, found.slots))
        significant = ratios >= critical_value(self.significance, classes - 1)
        # Among hundreds of classes even a perfect rule fails that test. Its class against the rest may pass.
        for slot in np.unique(found.slots[~significant]) if classes > 2 else ():
            own = found.slots == slot
            counts = np.stack([found.p[own], found.n[own]], axis=1) / unit
            ratios = measures.likelihood_ratio(Coverage(counts, [prior[slot], prior.sum() - prior[slot]], 0))
            significant[own] |= ratios >= critical_value(self.significance / classes, 1)
        return significant


def preference(scores: np.ndarray, found: CandidateCounts, columns: np.ndarray | None = None) -> np.ndarray:
    """Best first: by score, then accuracy, then rows covered, then the user's order of columns."""
    covered = found.p + found.n
    keys = (-covered, -found.p / np.maximum(covered, 1), -scores)
    return np.lexsort(keys if columns is None else (columns, *keys))


def measure_named(measure: str | Measure) -> Measure:
    return measure if callable(measure) else MEASURES[measure]


def merits(measure: Measure, covered: Coverage) -> np.ndarray:
    """Rounded, so that rules tie where only floating point would tell them apart."""
    rules = len(covered.by_class)
    try:
        scores = np.broadcast_to(measures.merit(measure, covered), rules)
    except (TypeError, ValueError) as error:
        raise InputError(
            "A measure takes one Coverage, whose p, n, P and N are arrays, and returns a number for each "
            f"rule, as `lambda c: c.p - 2 * c.n` does. This one failed: {error}"
        ) from error
    return np.round(scores.astype(float), 12)


def widened(rows: Rows, evaluator: Evaluator, rules: Sequence[Found], prior: np.ndarray) -> list[Found]:
    """Drops or widens conditions while the rule stays acceptable, and gets better or not significantly worse.

    `evaluator` and `prior` are of the rules' one class.
    """

    def choose(steps: Widenings) -> tuple[np.ndarray, list[np.ndarray]]:
        after, before = evaluator.counts_of(steps.after), evaluator.counts_of(steps.before)
        scores, margin = evaluator.scores(after, prior), after.p - after.n
        is_no_loss = ~evaluator.is_worth(before, after.sides, steps.columns) & (margin >= before.p - before.n)
        is_better = scores > evaluator.scores(before, prior)
        keys = [~is_better, np.where(is_better, -scores, 0), -margin, ~steps.is_drop]
        return evaluator.is_accurate(after) & (is_better | is_no_loss), keys

    return generalise(evaluator.table.binning, rows, rules, choose, thresholds=True)
