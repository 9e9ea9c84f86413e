"""Growing rules by FOIL gain on one side of a split, while covered rows are taken away."""

from collections.abc import Iterator

import numpy as np

from sparkrules.binning.literals import LITERAL_WIDTH, Conjunction, as_literal
from sparkrules.core import measures
from sparkrules.engine.filters import CoveredBy, Uncovered
from sparkrules.engine.rows import Rows
from sparkrules.engine.splits import GROW, Side
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.best_literal import NO_SEED, best_literal
from sparkrules.search.criterion import make_criterion
from sparkrules.search.trace import Trace

GROWING = "growing a rule"
"""The trace has this line for each new rule, replacement and revision."""
MIN_POSITIVES = 2
_POSITIVES_TO_KEEP_A_SPLIT = 1_000
"""With so many to grow on, one split is as good as the next, and keeping it saves a pass for each rule."""


class Grower:
    def __init__(
        self, table: BinnedTable, trace: Trace, label: int, left: Rows, salts: Iterator[int]
    ) -> None:
        self.left = left
        self._salt: int | None = None
        self._table, self._trace, self._label, self._salts = table, trace, label, salts
        # Growing sees two thirds of the rows.
        least = table.min_weight * 2 / 3
        self._criterion = make_criterion(
            table.unit, foil=True, min_positives=MIN_POSITIVES * table.unit, min_weight=least
        )
        self._histograms: dict[Conjunction, np.ndarray] = {}
        """Of the growing side, under the rules that growth has passed through."""

    @property
    def salt(self) -> int:
        """Names the present split."""
        if self._salt is None:
            self._salt = next(self._salts)
        return self._salt

    def grown(self, rule: Conjunction = ()) -> Conjunction:
        self._trace.note(GROWING)
        binning, found = self._table.binning, np.empty(LITERAL_WIDTH, np.int64)
        scan = binning.layout.offsets, binning.flags, binning.value_bits, self._criterion, NO_SEED, 0.0, found
        rows, negatives = None, 1
        while negatives and len(rule) != self._table.options.max_conditions:
            # Only the first histogram is known without the rows, which later steps need anyway.
            if rule or () not in self._histograms:
                rows = self._covered_by(rule) if rows is None else rows.select(CoveredBy(rule[-1:]))
                self._histograms[rule] = self._count(rows)
            histogram = self._histograms[rule]
            gain, positives, negatives = best_literal(histogram, *scan)
            if not positives:
                break
            rule += (as_literal(found),)
            if self._trace:
                self._trace_candidates(histogram)
                self._trace.rule("  grown to", rule, positives, negatives, gain)
        return rule

    def remove(self, rule: Conjunction) -> None:
        """The next rule's first histogram is this rule's, less the rows that go."""
        before = self._histograms.get(())
        if before is not None and self._totals(before)[0] >= _POSITIVES_TO_KEEP_A_SPLIT * self._table.unit:
            gone = self._histograms[rule] if rule in self._histograms else self._count(self._covered_by(rule))
            self._histograms = {(): before - gone}
        else:
            self.split_again()
        self.left = self.left.select(Uncovered((rule,)))

    def split_again(self) -> None:
        self._salt, self._histograms = None, {}

    def _covered_by(self, rule: Conjunction) -> Rows:
        return (self.left.select(CoveredBy(rule)) if rule else self.left).select(Side(self.salt, GROW))

    def _count(self, rows: Rows) -> np.ndarray:
        return rows.aggregate(Histograms(target=self._label))[0]

    def _totals(self, histogram: np.ndarray) -> np.ndarray:
        return histogram[self._table.binning.layout.bins_of(0)].sum(axis=0)

    def _trace_candidates(self, histogram: np.ndarray) -> None:
        unit, before = self._table.unit, self._totals(histogram)

        def gain(covered: np.ndarray) -> np.ndarray:
            return measures.merit(measures.foil_gain, measures.Coverage(covered / unit, before / unit, 0))

        self._trace.candidates(histogram, gain)
