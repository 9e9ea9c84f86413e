"""Rows in Spark. A selection is only remembered; each count is one aggregation over the partitions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.counting.overlaps import Overlaps, merge_overlaps
from sparkrules.counting.rows import AsList, ListCounts, NearMisses, Rows, Sample
from sparkrules.counting.sampling import enough_share, merge_samples
from sparkrules.counting.spark_store import Selection, SparkStore

_ROOM_FOR_COPIES = 2


class SparkRows(Rows):
    """Selecting rows that fit in the collect limit brings them to the driver."""

    def __init__(self, store: SparkStore, selection: Selection = ()) -> None:
        self._store, self._selection = store, selection

    def covered_by(self, rule: Conjunction) -> Rows:
        return self._narrowed("covered_by", rule)

    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> Rows:
        rows = self._narrowed("without", tuple(rules), only_class)
        if isinstance(rows, SparkRows):
            self._store.eliminate(rows._selection)
        return rows

    def side(self, salt: int, side: int) -> Rows:
        return self._narrowed("side", salt, side)

    def by_evidence(self) -> Rows:
        return SparkRows(self._store, (*self._selection, methodcaller("by_evidence")))

    def count_literals(self, rules: Sequence[Conjunction] = ((),), target: int | None = None) -> np.ndarray:
        return self._sum("count_literals", rules, target)

    def count_rules(self, rules: Sequence[Conjunction]) -> ListCounts:
        return self._sum("count_rules", rules)

    def count_overlaps(self, rules: Sequence[Conjunction]) -> Overlaps:
        return self._store.ask(self._selection, methodcaller("count_overlaps", rules), merge_overlaps)

    def count_prefixes(
        self, rules: Sequence[Conjunction], target: int, salt: int, unless: Sequence[Conjunction] = ()
    ) -> np.ndarray:
        return self._sum("count_prefixes", rules, target, salt, unless)

    def count_near_misses(
        self,
        rules: Sequence[Conjunction],
        labels: Sequence[int],
        as_list: AsList | None = None,
    ) -> NearMisses:
        return self._sum("count_near_misses", rules, labels, as_list)

    def sample(
        self, quotas: np.ndarray, salt: int, rules: Sequence[Conjunction] = (), sizes: np.ndarray | None = None
    ) -> Sample:
        """Knowing the sizes, a partition sends only its share of the quotas, rather than all that it could."""
        if sizes is not None and self._store.few_copies:
            ceilings = np.minimum(_ROOM_FOR_COPIES * enough_share(quotas, sizes).ravel(), 1)
            sample = self._sample_under(ceilings, quotas, salt, rules)
            found = np.bincount(sample.strata, minlength=quotas.size)
            if ((found == quotas.ravel()) | (ceilings == 1)).all():
                return sample
            self._store.few_copies = False
        return self._sample_under(1.0, quotas, salt, rules)

    def _sample_under(
        self, ceilings: np.ndarray | float, quotas: np.ndarray, salt: int, rules: Sequence[Conjunction]
    ) -> Sample:
        question = methodcaller("sample_under", ceilings, quotas, salt, rules)
        merge = partial(merge_samples, quotas=quotas, salt=salt)
        sample = self._store.ask(self._selection, question, merge)
        self._store.jobs.rows_fetched += len(sample.block)
        return sample

    def _narrowed(self, method: str, *arguments: Any) -> Rows:
        selection: Selection = (*self._selection, methodcaller(method, *arguments))
        if self._store.fits_on_driver(selection):
            return self._store.fetch(selection)
        return SparkRows(self._store, selection)

    def _sum(self, method: str, *arguments: Any) -> Any:
        return self._store.ask(self._selection, methodcaller(method, *arguments), _add)


def _add(first: Any, second: Any) -> Any:
    return type(first)(*map(np.add, first, second)) if isinstance(first, tuple) else first + second
