"""Lists, in which the first rule that a row meets decides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sparkrules.core.spelling import percent
from sparkrules.frames.protocol import Frame, Matches
from sparkrules.frames.sql.text import first_of
from sparkrules.models.combiners.base import Combiner, Decision

if TYPE_CHECKING:
    from sparkrules.frames.sql.dialects import SqlWriter
    from sparkrules.models.model import AnyModel


class FirstMatch(Combiner):
    description = "The first rule that a row meets decides it."
    is_ordered, takes_threshold = True, False

    def decide(self, frame: Frame, matches: Matches) -> Decision:
        return Decision(first := matches.first(), first)

    def sql(self, writer: SqlWriter, tests: Sequence[str], output: str) -> str:
        *results, default = self._results(writer, output, name_rules=True)
        return first_of(list(zip(tests, results, strict=True)), default)

    def cut(self, model: AnyModel, threshold: float) -> AnyModel:
        """A list shows its cut in what each rule predicts."""
        *labels, default = (model.classes[position] for position in self._flagged(threshold))
        rules = (replace(rule, label=label) for rule, label in zip(model.rules, labels, strict=True))
        return replace(model, rules=tuple(rules), default=default)


class Tiers(FirstMatch):
    description = "The first rule that a row meets gives its risk."
    is_for_ranking = True

    @property
    def judged_classes(self) -> Sequence[int]:
        return [self._model.positive_position] * (len(self._model.rules) + 1)

    def summary(self, position: int) -> str | None:
        table, positive = self._model.table_counts, self._model.positive_position
        if not table or not table[positive] or np.isnan(rate := self.shares[position, positive]):
            return None
        return f"rate {percent(rate)}, lift {float(f'{rate * sum(table) / table[positive]:.2g}'):g}"
