"""What scoring, SQL, text and evaluation ask of a model's combiner.

It gives each row one of a few numbered *outcomes*, by which the row's class and probabilities are looked up.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule
from sparkrules.frames.protocol import Column, Frame, Matches
from sparkrules.models.probabilities import shrunk

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter
    from sparkrules.models.model import AnyModel, Model

_VOTE_DIGITS = 15
_LEAST_ASSUMED_SHARE = 1e-4


class Decision(NamedTuple):
    outcome: Column
    decider: Column
    """The deciding rule's position. The default comes after the last rule."""
    points: Column = None


class Combiner(ABC):
    description: ClassVar[str]
    is_ordered: ClassVar[bool] = False
    """Whether the order of the rules decides."""
    takes_weights: ClassVar[bool] = False
    takes_points: ClassVar[bool] = False
    """Whether every rule that a row meets counts, so that each is judged on all the rows it covers."""
    takes_threshold: ClassVar[bool] = True
    is_for_ranking: ClassVar[bool] = False
    """Whether the rules only say how likely the positive class is."""
    outputs: ClassVar[tuple[str, ...]] = ("prediction", "rule", "probability")
    """Of `sql`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @abstractmethod
    def decide(self, frame: Frame, matches: Matches) -> Decision: ...

    @abstractmethod
    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        """`tests` holds each rule's conditions."""

    @property
    def width(self) -> int:
        """How many working columns `decide` holds at once."""
        return 1

    def own_columns(self, explain: bool) -> Sequence[str]:
        """The columns that only this kind of model adds in scoring, or computes in its own way."""
        return ()

    def compute_own(
        self, frame: Frame, matches: Matches, decision: Decision, explain: bool
    ) -> Sequence[Column]:
        return ()

    def importance(self, position: int) -> float:
        """The rows that a rule decides. Uncounted rules weigh the same."""
        rule = self._model.rules[position]
        return sum(rule.decided or rule.covered or (1,))

    @cached_property
    def predictions(self) -> np.ndarray:
        """By outcome, the class's position."""
        return np.array(self._model.rule_classes)

    def probabilities(self, classes: np.ndarray | int) -> np.ndarray:
        """By outcome, of one class or of a class for each. NaN where a rule has no counts."""
        return self.shares[self._deciders, classes]

    def cut(self, model: AnyModel, threshold: float) -> AnyModel:
        """The model that gives the positive class from this probability on."""
        return replace(model, threshold=threshold)

    @property
    def judged_classes(self) -> Sequence[int]:
        """By rule, the class that its precision is about."""
        return self._model.rule_classes

    def summary(self, position: int) -> str | None:
        """What is printed ahead of a rule's counts."""
        decided = self._model.rules_and_default[position].decided or ()
        total = sum(decided)
        return f"{decided[self.judged_classes[position]] / total:.1%} of {total:.12g}" if total else None

    @cached_property
    def votes(self) -> np.ndarray:
        """By rule and class. Whole numbers, so that sums and ties are the same in every engine."""
        amounts = np.array([self._votes_of(rule) for rule in self._model.rules], dtype=float)
        return _whole_numbers(amounts.reshape(-1, len(self._model.classes)))

    @cached_property
    def shares(self) -> np.ndarray:
        """Class probabilities by deciding rule, the default last."""
        model, unknown = self._model, [np.nan] * len(self._model.classes)
        rules, table = (
            model.rules_and_default,
            np.array(model.table_counts or [0] * len(model.classes), float),
        )
        counts = np.array([_known_counts(rule) or unknown for rule in rules], float)
        rows_per_count = model.counted_rows / table.sum() if model.counted_rows and table.any() else 1
        sizes = [rule.size for rule in model.rules]
        shares = shrunk(counts * rows_per_count, table * rows_per_count, sizes, model.search_cost)
        for position, rule in enumerate(rules):
            if any(rule.assumed or ()) and not any(rule.decided or ()):
                assumed = np.array(rule.assumed, float)
                assumed[assumed == 0] = _LEAST_ASSUMED_SHARE * assumed.sum()
                shares[position] = assumed / assumed.sum()
        return shares

    def assumed(self, position: int) -> ClassCounts | None:
        """What a rule keeps of its counts to score as before. Shares, so that none takes them for rows."""
        if (assumed := self._model.rules_and_default[position].assumed) or np.isnan(self.shares[position, 0]):
            return assumed
        return tuple(float(f"{share:.4g}") for share in self.shares[position])

    @property
    def _deciders(self) -> np.ndarray:
        """By outcome."""
        return np.arange(len(self._model.rules) + 1)

    def _flagged(self, threshold: float) -> np.ndarray:
        """`predictions` under a threshold. An unflagged positive becomes the likeliest other class."""
        positive, shares = self._model.positive_position, self.shares[self._deciders]
        others = np.where(np.arange(shares.shape[1]) == positive, -1, np.nan_to_num(shares)).argmax(axis=1)
        return np.where(shares[:, positive] >= threshold, positive, others)

    def _votes_of(self, rule: Rule) -> Sequence[float]:
        amounts = [0.0] * len(self._model.classes)
        amounts[self._model.class_positions[rule.label]] = 1 if rule.weight is None else rule.weight
        return amounts

    def _results(self, writer: SqlWriter, output: str, name_rules: bool) -> list[str]:
        """SQL by outcome."""
        model = self._model
        ids = [model.rules_and_default[rule].id for rule in self._deciders]
        if output == "rule":
            return list(map(writer.text, ids))
        if output == "probability":
            results = list(map(writer.probability, self.probabilities(model.positive_position).tolist()))
        else:
            results = [writer.literal(model.classes[position]) for position in self.predictions]
        return [
            f"{result} /* {rule_id} */" if name_rules or rule_id == DEFAULT_ID else result
            for result, rule_id in zip(results, ids, strict=True)
        ]


def _known_counts(rule: Rule) -> ClassCounts | None:
    """Of the rows that it decides if it has any, and else of those it covers."""
    return rule.decided if any(rule.decided or ()) else rule.covered or rule.decided


def _whole_numbers(amounts: np.ndarray) -> np.ndarray:
    """Scaled by a power of ten, so that the total stays exact in a double, then cut to lowest terms."""
    if not amounts.any():
        return amounts.astype(np.int64)
    exponent = min(300, _VOTE_DIGITS - math.ceil(math.log10(amounts.sum())))
    votes = np.maximum(np.rint(amounts * 10.0**exponent), amounts > 0).astype(np.int64)
    divisor = int(np.gcd.reduce(votes, axis=None))
    return votes // math.gcd(divisor, 10**_VOTE_DIGITS)
