"""The public learners: each joins its options to its algorithm."""

import inspect
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np

from sparkrules.api.fitting import Learner
from sparkrules.api.rule_model import RuleModel
from sparkrules.api.start_from import AUTO_NOTE, continue_from
from sparkrules.binning.edges import Resolution
from sparkrules.core.types import Value
from sparkrules.learners import c45rules, ripper
from sparkrules.learners.compact.fitting import Fit
from sparkrules.learners.compact.objective import SEARCH_COST, make_objective
from sparkrules.learners.compact.tiers import TierFit
from sparkrules.learners.covering import cn2, sequential
from sparkrules.options import C45Options, CN2Options, CompactOptions, CoveringOptions, Options, RipperOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.rule_list import RuleList
from sparkrules.search.trace import Trace

Documented = TypeVar("Documented", bound=type[Learner])


def _with_parameters(learner: Documented) -> Documented:
    """Completes a docstring from the options, whose text the command and Spark ML also show."""
    own_first = sorted(fields(learner), key=lambda one: one.name != "label" and hasattr(Options, one.name))
    entries = (
        f"{one.name} : {one.type}"
        + f", default={one.default!r}" * (one.name != "label")
        + "\n"
        + textwrap.indent(textwrap.fill(one.metadata["help"], 90), "    ")
        for one in own_first
    )
    section = "\n".join(["Parameters", "----------", *entries])
    learner.__doc__ = (inspect.getdoc(learner) or "").replace("Examples\n", f"{section}\n\nExamples\n")
    return learner


@_with_parameters
@dataclass(frozen=True, kw_only=True)
class CompactRules(CompactOptions, Learner):
    """The default learner: a short decision list, in a number of Spark passes that the table does not change.

    It searches for the list with the lowest loss plus a cost for each comparison. The loss is the errors or,
    for a rare class, log loss, which gives risk tiers. Rules are proposed on a sample, by iterated local
    search, and then tuned and counted on all rows.

    Examples
    --------
    >>> model = CompactRules(label="species", max_rules=2).fit(penguins)
    >>> model.evaluate(penguins).accuracy > 0.95
    True
    """

    algorithm = "compact"
    merges_duplicates = False
    resolution = Resolution(coarse=32, fine=4_096)

    search_cost = SEARCH_COST

    def fit(self, df: Any) -> RuleModel:
        def fit_the_rest(rest: Any, **changed: Any) -> RuleModel:
            return Learner.fit(replace(self, **changed), rest)

        if self.start_from is None:
            model = super().fit(df)
        else:
            model = continue_from(cast(RuleModel, self.start_from), df, self, fit_the_rest, self.record(df))
        if not model.combiner.is_for_ranking:
            return model
        cap, floor = self.max_alert_rate, self.min_precision
        if cap is None and floor is None:
            return model.combiner.cut(model, 0.5)
        return model.with_threshold(df, max_alert_rate=cap, min_precision=floor, weight=self.weight)

    def given_classes(self) -> Iterable[Value]:
        return () if self.start_from is None else [rule.label for rule in self.start_from.rules]

    def learn(self, table: BinnedTable, trace: Trace) -> RuleList:
        rows, positive = table.class_sizes.rows, table.positive
        if not self.ranks(None if positive is None else rows[positive] / rows.sum()):
            return Fit(table, self, trace).run()
        if self.objective == "auto":
            table.notes.append(AUTO_NOTE)
        objective = make_objective(replace(table, target=positive), self.group, np.ones(len(rows)))
        return TierFit(objective, self, trace).run()._replace(conflicts="tiers")


@_with_parameters
@dataclass(frozen=True, kw_only=True)
class Ripper(RipperOptions, Learner):
    """Cohen's RIPPER: each class's rules against the later classes, rarest first.

    A rule grows by FOIL gain on two thirds of the rows and is pruned on the rest.

    Examples
    --------
    >>> Ripper(label="species").fit(penguins).default
    'Adelie'
    """

    algorithm = "ripper"
    search_cost = 1.5
    learn = ripper.learn


@_with_parameters
@dataclass(frozen=True, kw_only=True)
class CN2(CN2Options, Learner):
    """A beam search for the best significant rule, which predicts the majority class of what it covers.

    Examples
    --------
    >>> CN2(label="species", ordered=False).fit(penguins).conflicts
    'counts'
    """

    algorithm = "cn2"
    search_cost = 1.5
    learn = cn2.learn


@_with_parameters
@dataclass(frozen=True, kw_only=True)
class C45Rules(C45Options, Learner):
    """Grows a gain-ratio tree, shortens each leaf's rule, and keeps each class's most telling ones.

    Examples
    --------
    >>> len(C45Rules(label="species", max_rules=2).fit(penguins).rules)
    2
    """

    algorithm = "c45rules"
    search_cost = 1.5
    learn = c45rules.learn


@_with_parameters
@dataclass(frozen=True, kw_only=True)
class SequentialCovering(CoveringOptions, Learner):
    """Finds one rule by an exhaustive, top-down or bottom-up search, removes its rows, and repeats.

    Examples
    --------
    >>> model = SequentialCovering(label="species", target="Gentoo", search="bottom-up").fit(penguins)
    >>> model.rules[0].label
    'Gentoo'
    """

    algorithm = "covering"
    search_cost = 1.5
    learn = sequential.learn
