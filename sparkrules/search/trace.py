"""The record, on request, of why each rule came out as it did."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sparkrules.binning.candidates import Candidates
from sparkrules.binning.literals import Conjunction
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import RuleList

CANDIDATES_SHOWN = 3


class Trace:
    """False when it is off, so that `if trace:` spares the work of describing."""

    def __init__(self, table: BinnedTable) -> None:
        self.lines: list[str] = []
        self._table = table

    def __bool__(self) -> bool:
        return self._table.options.trace

    def note(self, text: str) -> None:
        if self:
            self.lines.append(text)

    def rule(self, event: str, rule: Conjunction, p: float, n: float, score: float | None = None) -> None:
        """`p` and `n` are counts as `Rows` gives them."""
        if self:
            scale = self._table.class_sizes.scale
            scored = "" if score is None else f", score {score:.4g}"
            self.note(f"{event}: {self.words(rule)}  (p {p / scale:.10g}, n {n / scale:.10g}{scored})")

    def rules(self, event: str, found: RuleList, rows: Callable[[RuleList], np.ndarray]) -> None:
        """`rows` gives the rows that each rule decides, by class."""
        decided = rows(found) * self._table.class_sizes.scale if self else ()
        for rule, label, counts in zip(found.rules, found.labels, decided, strict=False):
            self.rule(
                f"{event}, for {self.class_name(label)}", rule, counts[label], counts.sum() - counts[label]
            )

    def candidates(self, histogram: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> None:
        """The best literals of one value in a histogram of positives and negatives."""
        coverage = self._candidates.coverage(histogram)
        scores = score(coverage)
        for index in np.argsort(-scores, kind="stable")[:CANDIDATES_SHOWN]:
            p, n = coverage[index]
            self.rule("    candidate", (self._candidates[index],), p, n, scores[index])

    def words(self, rule: Conjunction) -> str:
        return " AND ".join(map(str, self._table.binning.conditions(rule))) or "(every row)"

    def class_name(self, label: int) -> str:
        return repr(self._table.class_sizes.classes[label].as_py())

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self._table.binning)
