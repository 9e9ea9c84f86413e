"""What each rule says of a row that meets it: its class probabilities, and its votes against other rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparkrules.model.rules import Rule

if TYPE_CHECKING:
    from sparkrules.model.rule_model import RuleModel

_VOTE_DIGITS = 15


def shares(model: RuleModel) -> np.ndarray:
    """Class probabilities of the rows each rule decides, the default last.

    A rule that has no counts is taken at its word.
    """
    amounts = np.array([_evidence(model, rule) for rule in model.rules_and_default], dtype=float)
    return amounts / amounts.sum(axis=1, keepdims=True)


def _evidence(model: RuleModel, rule: Rule) -> Sequence[float]:
    known = (rule.decided, rule.assumed, rule.covered)
    return next((counts for counts in known if counts and any(counts)), None) or _for_own_class(model, rule)


def _for_own_class(model: RuleModel, rule: Rule, amount: float = 1) -> list[float]:
    amounts = [0.0] * len(model.classes)
    amounts[model.class_positions[rule.label]] = amount
    return amounts


@dataclass(frozen=True)
class Ballot:
    """How the rules of an unordered model vote. Pandas, Spark and SQL all count by it."""

    votes: np.ndarray
    """By rule and class. Whole numbers, so that sums and ties are the same in every engine."""
    voters: dict[int, list[int]]
    """The rules that vote for each class, strongest first. A tie goes to the earlier class here."""

    @classmethod
    def of(cls, model: RuleModel) -> Ballot:
        amounts = np.array([votes_of(model, rule) for rule in model.rules], dtype=float)
        votes = _whole_numbers(amounts.reshape(len(model.rules), len(model.classes)))
        labels = np.array(model.rule_classes[:-1], dtype=int)
        voters = {}
        for position in dict.fromkeys([*labels.tolist(), *range(len(model.classes))]):
            # A class's own rules come first, so that the rule named agrees with the prediction.
            order = np.lexsort((-votes[:, position], labels != position))
            if rules := order[votes[order, position] > 0].tolist():
                voters[position] = rules
        return cls(votes, voters)


def votes_of(model: RuleModel, rule: Rule) -> Sequence[float]:
    """What the rule gives each class when a row meets it."""
    if model.conflicts == "counts":
        return rule.covered or rule.assumed or _for_own_class(model, rule)
    return _for_own_class(model, rule, 1 if rule.weight is None else rule.weight)


def _whole_numbers(amounts: np.ndarray) -> np.ndarray:
    """Scaled by a power of ten, so that the total stays exact in a double, then cut to lowest terms."""
    if not amounts.any():
        return amounts.astype(np.int64)
    exponent = min(300, _VOTE_DIGITS - math.ceil(math.log10(amounts.sum())))
    votes = np.maximum(np.rint(amounts * 10.0**exponent), amounts > 0).astype(np.int64)
    divisor = int(np.gcd.reduce(votes, axis=None))
    return votes // math.gcd(divisor, 10**_VOTE_DIGITS)
