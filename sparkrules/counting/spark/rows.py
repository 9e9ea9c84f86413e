"""Rows in Spark. A selection is only remembered; each count is one aggregation over the partitions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.counting.divided_rows import DividedRows, Merge, Step
from sparkrules.counting.rows import Draw, Rows, Sample
from sparkrules.counting.sampling import enough_share, merge_samples
from sparkrules.counting.spark.store import Selection, SparkStore
from sparkrules.counting.threaded_rows import on_all_cores

_ROOM_FOR_COPIES = 2


class SparkRows(DividedRows):
    """Selecting rows that fit in the collect limit brings them to the driver."""

    def __init__(self, store: SparkStore, selection: Selection = ()) -> None:
        self._store, self._selection = store, selection

    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> Rows:
        rows = super().without(rules, only_class)
        if isinstance(rows, SparkRows):
            self._store.eliminate(rows._selection)
        return rows

    def by_evidence(self) -> Rows:
        """These are as many rows as before, so no pass is spent on estimating them."""
        return SparkRows(self._store, (*self._selection, methodcaller("by_evidence")))

    def sample(self, draw: Draw) -> Sample:
        """Given the sizes, a partition sends only its share of the quotas, not all that it could."""
        if draw.sizes is not None and self._store.few_copies:
            ceilings = np.minimum(_ROOM_FOR_COPIES * enough_share(draw.quotas, draw.sizes).ravel(), 1)
            sample = super().sample(draw._replace(ceilings=ceilings))
            self._store.jobs.rows_fetched += len(sample.block)
            found = np.bincount(sample.strata, minlength=len(ceilings))
            if ((found == draw.quotas.ravel()) | (ceilings == 1)).all():
                return sample
            self._store.few_copies = False
        # Each partition may fill the quotas alone, so the executors merge them all.
        merge = partial(merge_samples, draw=draw)
        sample = self._store.ask(self._selection, methodcaller("sample", draw), merge, to_driver=1)
        self._store.jobs.rows_fetched += len(sample.block)
        return sample

    def _narrowed(self, step: Step) -> Rows:
        selection = (*self._selection, step)
        if self._store.fits_on_driver(selection):
            return on_all_cores(self._store.fetch(selection))
        return SparkRows(self._store, selection)

    def _ask(self, question: Step, merge: Merge) -> Any:
        return self._store.ask(self._selection, question, merge)
