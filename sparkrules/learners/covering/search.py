"""What the covering loop asks of a search, and what it gets back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sparkrules.counting.rows import Rows
from sparkrules.learners.rules.found import Found

ATTEMPTS = 3


class Search(Protocol):
    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        """An acceptable rule, if there is one. `prior` is the rows' weight in each class."""


@dataclass(frozen=True)
class Retried:
    """For a search that depends on chance, lest one unlucky split or batch of seeds end a class."""

    search: Search

    def find(self, rows: Rows, prior: np.ndarray) -> Found | None:
        return next(filter(None, (self.search.find(rows, prior) for _ in range(ATTEMPTS))), None)
