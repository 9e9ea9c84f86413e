"""What every learner does around its own search: bin the table, then turn codes back into a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from sparkrules.api.rule_model import RuleModel
from sparkrules.binning.binning import ColumnBins
from sparkrules.binning.edges import Resolution
from sparkrules.core.rules import ClassCounts, Rule
from sparkrules.core.terms import is_derived
from sparkrules.core.types import Value, type_of_arrow
from sparkrules.core.values import rounded
from sparkrules.frames import open_frame
from sparkrules.models.model import Training
from sparkrules.options import Options
from sparkrules.preparation.binned_table import BinnedTable, binned_table
from sparkrules.search.rule_list import RuleList, commonest_class
from sparkrules.search.trace import Trace

_CLASSES_NAMED = 5
_DATED = "tested only for being missing: it tells when the row happened"


class Learner(Options, ABC):
    algorithm: ClassVar[str]
    search_cost: ClassVar[float]
    """See `models.probabilities`. Set so that the stated probabilities hold on the benchmark tables."""
    resolution: ClassVar[Resolution] = Resolution()
    merges_duplicates: ClassVar[bool] = True
    """Needed by a learner that splits the rows; it costs a shuffle, and repays one that takes many passes."""

    def fit(self, df: Any) -> RuleModel:
        """Learns rules from a table.

        Parameters
        ----------
        df : Spark or pandas DataFrame
            The label and the columns that rules may test, as they are: no indexing or assembling.

        Returns
        -------
        RuleModel
            The rules, with exact counts. The same rows, options and seed give the same model anywhere.
        """
        with binned_table(df, self, self.resolution, self.merges_duplicates) as table:
            trace = Trace(table)
            found = (
                self.learn(table, trace)
                if len(table.class_sizes.rows) > 1
                else RuleList([], [], commonest_class(table))
            )
            model = self._model(table, found, trace, self.record(df))
        # What each rule decides in a vote is known only by scoring the rows.
        return model.with_conflicts(self.combined_by).recount(df, self.weight) if self.is_vote else model

    @abstractmethod
    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        """The search, on a table of two or more classes."""

    def given_classes(self) -> Iterable[Value]:
        """The classes of rules that the model will hold beside those learned."""
        return ()

    def record(self, df: Any) -> Training:
        """What is known of a fit before it starts."""
        options = {option.name: _as_json(getattr(self, option.name)) for option in fields(self)}
        return Training(self.algorithm, options, open_frame(df).origin())

    def _model(self, table: BinnedTable, found: RuleList, trace: Trace, record: Training) -> RuleModel:
        classes, counts = tuple(table.class_sizes.classes.to_pylist()), found.counted(table)

        def shown(by_class: np.ndarray) -> ClassCounts:
            scale = table.class_sizes.scale
            if self.weight is None:
                return tuple((by_class // int(scale)).tolist())
            return tuple(map(rounded, (by_class / scale).tolist()))

        no_points: list[Any] = [None] * (len(found.rules) + 1)
        *points, base_points = found.points or no_points
        rules = tuple(
            Rule(
                table.binning.conditions(rule),
                classes[label],
                covered=shown(covered),
                decided=shown(decided),
                points=own,
            )
            for rule, label, own, covered, decided in zip(
                found.rules, found.labels, points, *counts, strict=False
            )
        )
        bins = table.binning.columns
        training = replace(
            record,
            rows=int(table.class_sizes.rows.sum()),
            columns=_treatments(bins),
            notes=(*table.notes, *_notes_on_classes(table, found, self.given_classes())),
            spark_passes=table.jobs.passes,
            rows_fetched=table.jobs.rows_fetched,
            trace=tuple(trace.lines),
        )
        return RuleModel(
            label=self.label,
            label_type=type_of_arrow(table.class_sizes.classes.type),
            classes=classes,
            columns={column.name: column.type for column in bins if not is_derived(column.name)},
            orders={column.name: order for column in bins if (order := column.feature.order)},
            time_zone=self.zone,
            rules=rules,
            default=classes[found.default],
            default_counts=shown(counts.decided[-1]),
            weight=self.weight,
            conflicts=found.conflicts,
            base_points=base_points,
            positive=None if table.positive is None else classes[table.positive],
            search_cost=self.search_cost,
            training=training,
        )


def _treatments(bins: Sequence[ColumnBins]) -> dict[str, str]:
    """The amounts of a column come before its codes, and describe both."""
    firsts = (next(same) for _, same in groupby(bins, key=lambda column: column.name))
    return {str(one.name): _DATED if one.feature.is_dated else one.describe() for one in firsts}


def _notes_on_classes(table: BinnedTable, found: RuleList, given: Iterable[Value]) -> list[str]:
    classes = table.class_sizes.classes.to_pylist()
    if len(classes) == 1:
        return [f"Every row has the class {classes[0]!r}, so there is nothing to tell apart."]
    if found.conflicts != "first":
        return [] if found.rules else ["No rule ranks the rows better than chance would."]
    sought = range(len(classes)) if table.target is None else [table.target]
    predicted = {*(classes[label] for label in (*found.labels, found.default)), *given}
    unpredicted = [repr(classes[label]) for label in sought if classes[label] not in predicted]
    if not unpredicted:
        return []
    more = f" and {len(unpredicted) - _CLASSES_NAMED} more" if len(unpredicted) > _CLASSES_NAMED else ""
    return [
        f"No rule was found for {', '.join(unpredicted[:_CLASSES_NAMED])}{more}. For a rare class, give "
        "CompactRules a target with min_precision or max_alert_rate, or a class_weight."
    ]


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_as_json, value))
    if isinstance(value, RuleModel):
        return [rule.id for rule in value.rules]
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and np.isfinite(value))
    )
    return value if is_plain else getattr(value, "__name__", str(value))
