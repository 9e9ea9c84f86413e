"""Votes among all the rules that a row meets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparkrules.core.rules import DEFAULT_ID, ClassCounts, Rule
from sparkrules.frames.protocol import Frame, Matches
from sparkrules.frames.sql.text import first_of, joined
from sparkrules.models.combiners.base import Combiner, Decision

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter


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

    @cached_property
    def _outcomes(self) -> dict[tuple[int, int], int]:
        """By winning class and its strongest voter. One more outcome is the default's."""
        pairs = ((position, rule) for position, rules in self._voters.items() for rule in rules)
        return {pair: outcome for outcome, pair in enumerate(pairs)}

    @cached_property
    def _deciders(self) -> np.ndarray:
        return np.array([*(rule for _, rule in self._outcomes), len(self._model.rules)])

    @cached_property
    def predictions(self) -> np.ndarray:
        if self._model.threshold is not None:
            return self._flagged(self._model.threshold)
        return np.array([*(position for position, _ in self._outcomes), self._model.rule_classes[-1]])

    def decide(self, frame: Frame, matches: Matches) -> Decision:
        f, voters, none = frame.functions, self._voters, len(self._outcomes)
        columns = frame.let(
            *(matches.total({rule: int(self.votes[rule, at]) for rule in voters[at]}) for at in voters),
            *(matches.least({rule: self._outcomes[at, rule] for rule in voters[at]}, none) for at in voters),
        )
        totals, strongest = columns[: len(voters)], columns[len(voters) :]
        (most,) = frame.let(f.greatest(totals or [0]))
        winners = [
            f.where(total == most, first, none) for total, first in zip(totals, strongest, strict=True)
        ]
        (outcome,) = frame.let(f.least(winners) if voters else matches.count() * 0)
        return Decision(outcome, f.take(self._deciders.tolist(), outcome))

    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        """The result of the strongest voter for the class with the greatest total."""
        results, candidates = self._results(writer, output, name_rules=False), []
        # Totals past 32 bits would overflow where small literals are 32-bit integers.
        zero = "0" if self.votes.sum() < 2**31 else writer.cast("0", "bigint")
        for position, voters in self._voters.items():
            terms = [
                f"CASE WHEN {tests[at]} THEN {self.votes[at, position]} ELSE {zero} END"
                f" /* {self._model.rules[at].id} */"
                for at in voters
            ]
            *branches, (_, last) = [(tests[at], results[self._outcomes[position, at]]) for at in voters]
            branches = branches if any(result != last for _, result in branches) else []
            candidates.append((joined("\n    + ", terms), first_of(branches, last).replace("\n  ", "\n    ")))
        return writer.result_of_greatest(candidates, results[-1]) if candidates else results[-1]


class WeightedVote(Vote):
    description = "Every rule that a row meets votes with its weight."
    takes_weights = True


class VoteByCounts(Vote):
    description = "Every rule that a row meets votes with its class counts."

    def assumed(self, position: int) -> ClassCounts | None:
        rule = self._model.rules_and_default[position]
        return super().assumed(position) if rule.id == DEFAULT_ID else rule.covered or rule.assumed

    def _votes_of(self, rule: Rule) -> Sequence[float]:
        return rule.covered or rule.assumed or super()._votes_of(rule)
