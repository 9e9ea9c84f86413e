"""The public learners: each joins its options to its algorithm."""

import inspect
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar, cast

import numpy as np

from sparkrules.api.fitting import Learner
from sparkrules.api.rule_model import RuleModel
from sparkrules.api.start_from import AUTO_NOTE, card_from, continue_from
from sparkrules.binning.edges import Resolution
from sparkrules.core.errors import InputError
from sparkrules.core.types import Value
from sparkrules.frames import open_frame
from sparkrules.learners import c45rules, ripper
from sparkrules.learners.compact.fitting import Fit
from sparkrules.learners.compact.tiers import SEARCH_COST, TierFit
from sparkrules.learners.covering import cn2, sequential
from sparkrules.learners.scorecard import fitting as scorecard
from sparkrules.options import (
    C45Options,
    CN2Options,
    CompactOptions,
    CoveringOptions,
    Options,
    RipperOptions,
    ScorecardOptions,
)
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.preparation.columns import choose_columns
from sparkrules.search.objective import make_objective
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

    search_cost = 2.5

    def fit(self, df: Any) -> RuleModel:
        def fit_the_rest(rest: Any, **changed: Any) -> RuleModel:
            return Learner.fit(replace(self, **changed), rest)

        if self.start_from is None:
            model = super().fit(df)
        else:
            model = continue_from(cast(RuleModel, self.start_from), df, self, fit_the_rest, self.record(df))
        if not model.combiner.is_for_ranking:
            return model
        model = replace(model, search_cost=SEARCH_COST)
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
class Scorecard(ScorecardOptions, Learner):
    """Rules with whole points, whose sum ranks the positive class: the target, or the rarer of two.

    0 points are even odds, and 20 more double them. A rule has up to three conditions. Rules are proposed on
    a sample. All rows decide which stay, their thresholds and their points, in a bounded number of passes.

    Examples
    --------
    >>> card = Scorecard(label="species", target="Gentoo", monotone={"body_mass_g": 1}).fit(penguins)
    >>> card.evaluate(penguins).auc > 0.99
    True
    """

    algorithm = "scorecard"
    search_cost = 0
    merges_duplicates = False
    resolution = Resolution(coarse=64, fine=4_096)
    learn = scorecard.learn

    def fit(self, df: Any) -> RuleModel:
        frame = open_frame(df)
        frame.require(map(frame.named, self.directed), "monotone column")
        tested = {*choose_columns(frame, self).features, *(self.start_from.inputs if self.start_from else ())}
        if idle := [name for name in self.directed if name not in tested]:
            raise InputError(f"The option monotone names {idle[0]!r}, which rules may not test.")
        if self.start_from is None:
            card = super().fit(df)
        else:
            card = card_from(
                self.start_from,
                df,
                self,
                lambda rows, **changed: Learner.fit(replace(self, **changed), rows),
                self.record(df),
            )
        if card.base_points is None:
            raise InputError(f"Every row has the class {card.default!r}, so there is nothing to score.")
        return card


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
    search_cost = 1.6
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
    search_cost = 1.2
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
    search_cost = 1.4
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
    search_cost = 1.1
    learn = sequential.learn
