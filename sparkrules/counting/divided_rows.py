"""Rows in several parts. Each part answers as a `MemoryRows`, and the answers are merged."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.counting.kernels.overlaps import Overlaps, merge_overlaps
from sparkrules.counting.memory_rows import MemoryRows
from sparkrules.counting.rows import AsList, Draw, ListCounts, NearMisses, Rows, Sample
from sparkrules.counting.sampling import merge_samples

Step = Callable[[MemoryRows], Any]
Merge = Callable[[Any, Any], Any]


class DividedRows(Rows):
    @abstractmethod
    def _narrowed(self, step: Step) -> Rows:
        """The rows that a step leaves of each part."""

    @abstractmethod
    def _ask(self, question: Step, merge: Merge) -> Any:
        """One pass over the parts."""

    def covered_by(self, rule: Conjunction) -> Rows:
        return self._narrowed(methodcaller("covered_by", rule))

    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> Rows:
        return self._narrowed(methodcaller("without", tuple(rules), only_class))

    def side(self, salt: int, side: int) -> Rows:
        return self._narrowed(methodcaller("side", salt, side))

    def by_evidence(self) -> Rows:
        return self._narrowed(methodcaller("by_evidence"))

    def count_literals(self, rules: Sequence[Conjunction] = ((),), target: int | None = None) -> np.ndarray:
        return self._sum("count_literals", rules, target)

    def count_rules(self, rules: Sequence[Conjunction]) -> ListCounts:
        return self._sum("count_rules", rules)

    def count_unshared(self, rules: Sequence[Conjunction], target: int) -> np.ndarray:
        return self._sum("count_unshared", rules, target)

    def count_overlaps(self, rules: Sequence[Conjunction]) -> Overlaps:
        return self._ask(methodcaller("count_overlaps", rules), merge_overlaps)

    def count_prefixes(
        self, rules: Sequence[Conjunction], target: int, salt: int, unless: Sequence[Conjunction] = ()
    ) -> np.ndarray:
        return self._sum("count_prefixes", rules, target, salt, unless)

    def count_near_misses(
        self, rules: Sequence[Conjunction], labels: Sequence[int], as_list: AsList | None = None
    ) -> NearMisses:
        return self._sum("count_near_misses", rules, labels, as_list)

    def sample(self, draw: Draw) -> Sample:
        return self._ask(methodcaller("sample", draw), partial(merge_samples, draw=draw))

    def _sum(self, method: str, *arguments: Any) -> Any:
        return self._ask(methodcaller(method, *arguments), _add)


def _add(first: Any, second: Any) -> Any:
    """In place, since an answer may take many megabytes."""
    if isinstance(first, tuple):
        return type(first)(*map(_add, first, second))
    return None if first is None else np.add(first, second, out=first)
