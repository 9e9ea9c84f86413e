"""How the rules that a row meets combine into a prediction.

A model's `conflicts` names its combiner, which scoring, SQL, text and evaluation ask.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from sparkrules.core.names import CONFLICTS
from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule
from sparkrules.frames.protocol import Column, Frame, Matches
from sparkrules.frames.sql.text import first_of, joined

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter
    from sparkrules.models.model import Model

_VOTE_DIGITS = 15


class Decision(NamedTuple):
    decider: Column
    """The deciding rule's position. The default comes after the last rule."""
    predicted: Column
    """The class's position."""
    probability: Callable[[int | None], Column]
    """Of the class at a position, or with None of the predicted one."""


class Combiner(ABC):
    description: ClassVar[str]
    is_ordered: ClassVar[bool] = False
    """Whether the order of the rules decides."""
    takes_weights: ClassVar[bool] = False

    def __init__(self, model: Model) -> None:
        self._model = model

    @abstractmethod
    def decide(self, frame: Frame, matches: Matches) -> Decision: ...

    @abstractmethod
    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        """`tests` holds each rule's conditions, and `output` is `prediction` or `rule`."""

    @property
    def width(self) -> int:
        """How many working columns `decide` holds at once."""
        return 1

    @cached_property
    def votes(self) -> np.ndarray:
        """By rule and class. Whole numbers, so that sums and ties are the same in every engine."""
        amounts = np.array([self._votes_of(rule) for rule in self._model.rules], dtype=float)
        return _whole_numbers(amounts.reshape(-1, len(self._model.classes)))

    @cached_property
    def shares(self) -> np.ndarray:
        """Class probabilities by deciding rule. A rule that has no counts is taken at its word."""
        rules = self._model.rules_and_default
        known = (filter(any, filter(None, (rule.decided, rule.assumed, rule.covered))) for rule in rules)
        amounts = np.array(
            [next(counts, None) or self._own(rule) for counts, rule in zip(known, rules, strict=True)], float
        )
        return amounts / amounts.sum(axis=1, keepdims=True)

    def assumed(self, rule: Rule) -> ClassCounts | None:
        """What a rule keeps of its counts to score as before. Shares, so that none takes them for rows."""
        counts = next(filter(any, filter(None, (rule.decided, rule.covered))), None)
        if rule.assumed or not counts:
            return rule.assumed
        return tuple(float(f"{count / sum(counts):.4g}") for count in counts)

    def _votes_of(self, rule: Rule) -> Sequence[float]:
        return self._own(rule, 1 if rule.weight is None else rule.weight)

    def _own(self, rule: Rule, amount: float = 1) -> list[float]:
        amounts = [0.0] * len(self._model.classes)
        amounts[self._model.class_positions[rule.label]] = amount
        return amounts

    def _by_decider(self, frame: Frame, decider: Column) -> Decision:
        take, labels = frame.functions.take, self._model.rule_classes

        def probability(position: int | None) -> Column:
            return take(
                self.shares[range(len(labels)), labels if position is None else position].tolist(), decider
            )

        return Decision(decider, take(labels, decider), probability)

    def _result_sql(self, writer: SqlWriter, rule: Rule, output: str) -> str:
        return writer.text(rule.id) if output == "rule" else f"{writer.literal(rule.label)} /* {rule.id} */"


class FirstMatch(Combiner):
    description = "The first rule that a row meets decides it."
    is_ordered = True

    def decide(self, frame: Frame, matches: Matches) -> Decision:
        return self._by_decider(frame, matches.first())

    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        *results, default = (self._result_sql(writer, rule, output) for rule in self._model.rules_and_default)
        return first_of(list(zip(tests, results, strict=True)), default)


class Vote(Combiner):
    description = "Every rule that a row meets has one vote."

    @property
    def width(self) -> int:
        return 2 * len(self._model.classes)

    @cached_property
    def _voters(self) -> dict[int, list[int]]:
        """The rules that vote for each class, strongest first. A tie goes to the earlier class here."""
        labels, voters = np.array(self._model.rule_classes[:-1], dtype=int), {}
        for position in dict.fromkeys([*labels.tolist(), *range(len(self._model.classes))]):
            # A class's own rules come first, so that the rule named agrees with the prediction.
            order = np.lexsort((-self.votes[:, position], labels != position))
            if rules := order[self.votes[order, position] > 0].tolist():
                voters[position] = rules
        return voters

    def decide(self, frame: Frame, matches: Matches) -> Decision:
        """Every class's voters are ranked in one list, so that one rank names both the class and the rule."""
        f, model, voters = frame.functions, self._model, self._voters
        if not voters:
            return self._by_decider(frame, matches.count() * 0 + len(model.rules))
        ranked = [(position, rule) for position, rules in voters.items() for rule in rules]
        ranks, none = {voter: rank for rank, voter in enumerate(ranked)}, len(ranked)
        columns = frame.let(
            *(matches.total({rule: int(self.votes[rule, at]) for rule in voters[at]}) for at in voters),
            *(matches.least({rule: ranks[at, rule] for rule in voters[at]}, none) for at in voters),
        )
        totals, strongest = columns[: len(voters)], columns[len(voters) :]
        most, cast = frame.let(f.greatest(totals), f.sum(totals))
        winners = [f.where(total == most, rank, none) for total, rank in zip(totals, strongest, strict=True)]
        (rank,) = frame.let(f.least(winners))
        positions, rules = zip(*ranked, (model.rule_classes[-1], len(model.rules)), strict=True)
        by_class = dict(zip(voters, totals, strict=True))

        def probability(position: int | None) -> Column:
            votes = most if position is None else by_class.get(position, cast * 0)
            of_default = float(self.shares[-1, model.rule_classes[-1] if position is None else position])
            return f.where(cast == 0, of_default, votes / f.greatest([cast, 1]))

        return Decision(f.take(rules, rank), f.take(positions, rank), probability)

    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        """The class with the greatest total, or its strongest voter."""
        model = self._model
        default = self._result_sql(writer, model.rules_and_default[-1], output)
        # Totals past 32 bits would overflow where small literals are 32-bit integers.
        zero = "0" if self.votes.sum() < 2**31 else writer.cast("0", "bigint")
        candidates = []
        for position, voters in self._voters.items():
            terms = [
                f"CASE WHEN {tests[at]} THEN {self.votes[at, position]} ELSE {zero} END"
                f" /* {model.rules[at].id} */"
                for at in voters
            ]
            if output == "rule":
                *ids, last = [(tests[at], writer.text(model.rules[at].id)) for at in voters]
                result = first_of(ids, last[1]).replace("\n  ", "\n    ")
            else:
                result = writer.literal(model.classes[position])
            candidates.append((joined("\n    + ", terms), result))
        return writer.result_of_greatest(candidates, default) if candidates else default


class WeightedVote(Vote):
    description = "Every rule that a row meets votes with its weight."
    takes_weights = True


class VoteByCounts(Vote):
    description = "Every rule that a row meets votes with its class counts."

    def assumed(self, rule: Rule) -> ClassCounts | None:
        return super().assumed(rule) if rule.id == DEFAULT_ID else rule.covered or rule.assumed

    def _votes_of(self, rule: Rule) -> Sequence[float]:
        return rule.covered or rule.assumed or self._own(rule)


COMBINERS: dict[str, type[Combiner]] = dict(
    zip(CONFLICTS, (FirstMatch, Vote, WeightedVote, VoteByCounts), strict=True)
)


def _whole_numbers(amounts: np.ndarray) -> np.ndarray:
    """Scaled by a power of ten, so that the total stays exact in a double, then cut to lowest terms."""
    if not amounts.any():
        return amounts.astype(np.int64)
    exponent = min(300, _VOTE_DIGITS - math.ceil(math.log10(amounts.sum())))
    votes = np.maximum(np.rint(amounts * 10.0**exponent), amounts > 0).astype(np.int64)
    divisor = int(np.gcd.reduce(votes, axis=None))
    return votes // math.gcd(divisor, 10**_VOTE_DIGITS)
