"""All that a learner may ask of the table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sparkrules.binning.literals import Conjunction
from sparkrules.counting.block import Block

if TYPE_CHECKING:
    from sparkrules.counting.kernels.overlaps import Overlaps

GROW, PRUNE = 0, 1
"""The sides of a split: two thirds and one third of the rows."""
NO_FACTORS = np.empty(0)


class ListCounts(NamedTuple):
    """By rule and class."""

    covered: np.ndarray
    decided: np.ndarray
    """The rows whose first rule this is; one more entry holds the rows that no rule covers."""


class AsList(NamedTuple):
    """How a list's predictions are judged."""

    default: int
    counts_as: np.ndarray
    """Per class, the prediction that is right for it. With a target, the default is for all others."""
    factors: np.ndarray
    """Per class, what its weights are multiplied by in the histograms. Or `NO_FACTORS`."""
    additions: bool
    """Whether a rule also gets histograms of columns that it does not test."""
    in_rows: bool = False
    """Whether all is counted a second time, without weights."""


class NearMisses(NamedTuple):
    """For each rule and column, a histogram of the rows that meet the rule on all other columns."""

    histograms: np.ndarray
    """By `[bin, outcome]`, placed as `near_miss_starts` says; see `near_misses` for the outcomes."""
    covered: np.ndarray
    decided: np.ndarray
    in_rows: NearMisses | None = None


class Draw(NamedTuple):
    """What to sample. A stratum is the rows of one class that some rule covers, or that none does."""

    quotas: np.ndarray
    """The most distinct rows, by `[class, covered]`."""
    salt: int
    rules: Sequence[Conjunction] = ()
    sizes: np.ndarray | None = None
    """A guess of each stratum's rows. It saves time, and changes nothing else."""
    ceilings: np.ndarray | float = 1.0
    """Per stratum, the lowest share of the keys' range, beyond which no row is looked at."""


class Sample(NamedTuple):
    block: Block
    """In an order that depends on the rows and the salt alone."""
    strata: np.ndarray
    """Per row: twice its class, plus one if a rule covers it."""
    totals: np.ndarray
    """Per stratum: the evidence of all its rows, sampled or not."""


class Rows(ABC):
    """Binned rows with integer weights. Each `count_` method is one pass, however many rules it is given."""

    @abstractmethod
    def covered_by(self, rule: Conjunction) -> Rows:
        """The rows that meet every literal."""

    @abstractmethod
    def without(self, rules: Sequence[Conjunction], only_class: int | None = None) -> Rows:
        """The rows that none of the rules covers. With `only_class`, rows of other classes all stay."""

    @abstractmethod
    def side(self, salt: int, side: int) -> Rows:
        """One side of the random split that `salt` names. Needs merged rows, or copies stay together.

        Eliminate before taking a side, not after: Spark does not store the parts of a divided row.
        """

    @abstractmethod
    def by_evidence(self) -> Rows:
        """The same rows, weighted so that the rows of one group and class add up to one row."""

    @abstractmethod
    def count_literals(self, rules: Sequence[Conjunction] = ((),), target: int | None = None) -> np.ndarray:
        """A histogram under each rule, by `[rule, bin, class]`, or `[rule, bin, target or rest]`."""

    @abstractmethod
    def count_rules(self, rules: Sequence[Conjunction]) -> ListCounts:
        """What each rule covers, alone and as part of a list."""

    @abstractmethod
    def count_unshared(self, rules: Sequence[Conjunction], target: int) -> np.ndarray:
        """The rows that one rule alone covers, by `[rule, target or rest]`."""

    @abstractmethod
    def count_overlaps(self, rules: Sequence[Conjunction]) -> Overlaps:
        """The rows by the set of rules they meet. With many rules the answer grows with the rows."""

    @abstractmethod
    def count_prefixes(
        self, rules: Sequence[Conjunction], target: int, salt: int, unless: Sequence[Conjunction] = ()
    ) -> np.ndarray:
        """By `[rule, last literal, side, target or rest]`, leaving out rows that an `unless` rule covers."""

    @abstractmethod
    def count_near_misses(
        self, rules: Sequence[Conjunction], labels: Sequence[int], as_list: AsList | None = None
    ) -> NearMisses:
        """Scores every change to one column of any rule.

        In a list, a row counts for a rule only if no earlier one takes it. Otherwise each rule stands alone,
        and its histograms leave out the rows that it covers.
        """

    @abstractmethod
    def sample(self, draw: Draw) -> Sample:
        """Distinct rows, each with all its copies."""
