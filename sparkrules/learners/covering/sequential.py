"""Sequential covering: each class in turn against the rest, a rule at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from sparkrules.core.measures import Coverage, Measure
from sparkrules.engine.statistics.histograms import Histograms
from sparkrules.learners.covering.bottom_up import BottomUp
from sparkrules.learners.covering.elimination import Retried, RuleSearch, as_rule_list, as_voters, cover
from sparkrules.learners.covering.evaluator import Evaluator, measure_named, merits
from sparkrules.learners.covering.exhaustive import Exhaustive
from sparkrules.learners.covering.pruning import Pruned
from sparkrules.learners.covering.top_down import TopDown
from sparkrules.options import CoveringOptions
from sparkrules.preparation.binned_table import BinnedTable
from sparkrules.search.passes import salts
from sparkrules.search.rule_list import Found, RuleList, is_likeliest, sought_classes, tidy
from sparkrules.search.trace import Trace
from sparkrules.search.tuning import tune_thresholds


def learn(options: CoveringOptions, table: BinnedTable, trace: Trace) -> RuleList:
    labels = sought_classes(table, options.every_class)
    measure = measure_named(options.measure)
    evaluators = [
        Evaluator(table, measure, (label,), options.evidence, table.min_weight, options.ratio)
        for label in labels
    ]
    # All searches are set up first, so that one too large is refused before any has run.
    searches = list(_searches(options, table, evaluators, trace))
    rules: list[Found] = []
    for evaluator, search in zip(evaluators, searches, strict=True):
        trace.note(f"class {trace.class_name(evaluator.labels[0])}")
        rules += cover(evaluator, search, trace, options.removes_only_positives)
    return _settled(options, table, trace, as_rule_list(table, rules))


def _searches(
    options: CoveringOptions, table: BinnedTable, evaluators: list[Evaluator], trace: Trace
) -> Iterator[RuleSearch]:
    chance, histograms = salts(options.seed), cache(lambda: table.rows.aggregate(Histograms()))
    for evaluator in evaluators:
        growing = replace(evaluator, min_weight=evaluator.min_weight * 2 / 3) if options.prune else evaluator
        search: RuleSearch
        if options.search == "exhaustive":
            search = Exhaustive(growing, trace, options, histograms()[0])
        elif options.search == "bottom-up":
            search = BottomUp(growing, trace, options.seeds, chance)
        else:
            search = TopDown(growing, trace, options.beam_width)
        if options.prune:
            search = Pruned(search, evaluator, trace, chance)
        yield Retried(search) if options.prune or options.search == "bottom-up" else search


def _settled(options: CoveringOptions, table: BinnedTable, trace: Trace, found: RuleList) -> RuleList:
    if options.order != "class":
        found = _best_first(table, found, measure_named(options.order))
    if options.is_vote:
        return as_voters(table, found)
    # Tuning seeks the fewest errors, which no other ratio asks for.
    if options.ratio == 1 and options.evidence:
        found = tune_thresholds(table, trace, found)
    is_sound = is_likeliest if options.ratio <= 1 else lambda _, labels: np.ones(len(labels), bool)
    return tidy(table, found, is_sound, keep_default_rules=options.every_class)


def _best_first(table: BinnedTable, found: RuleList, measure: Measure) -> RuleList:
    """By what each rule covers alone."""
    covered = found.counted(table).covered / table.unit
    scores = merits(measure, Coverage(covered, table.totals / table.unit, np.array(found.labels, int)))
    return found.take(np.argsort(-scores, kind="stable"))
